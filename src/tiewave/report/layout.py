"""A table of finished text in each format. Every cell is escaped here, and nowhere else."""

import re
import textwrap
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape

import numpy as np
from rich.cells import cell_len, set_cell_size

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    # After a line break, LaTeX would read these as the break's own arguments.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_LATEX_SIZES = "", r"\small", r"\footnotesize", r"\scriptsize"


def number(value: float | None, digits: int = 3) -> str:
    """A number for a table: blank if there is none, and never a small number rounded to nothing."""
    if value is None or np.isnan(value):
        return ""
    if value and np.isfinite(value) and not 0.5 * 10.0**-digits <= abs(value) < 1e9:
        return f"{value:.1e}"
    return f"{value:.{digits}f}"


def rounded(value: float | None, digits: int = 2) -> str:
    """A number whose size matters only to these digits, such as a t-ratio or a share."""
    return "" if value is None or np.isnan(value) else f"{round(value, digits) + 0.0:.{digits}f}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else rounded(value, 3)


def stars(value: float) -> str:
    return "*" * sum(value < level for level in (0.05, 0.01, 0.001))


def one_line(text: str) -> str:
    """Without line ends, and without the control characters that a terminal or Word would act on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]+", " ", text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$])", r"\\\1", escape(one_line(text), quote=False))


def _latex(text: str) -> str:
    text = "".join(_LATEX.get(sign, sign) for sign in one_line(text))
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text)


@dataclass(frozen=True)
class Table:
    """The first `text_columns` are set left and the others right. A rule stands above each row in `rules`."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    notes: Sequence[str] = ()
    text_columns: int = 1
    rules: Sequence[int] = ()
    also_left: Sequence[int] = ()  # further columns that are set left

    @property
    def _all_rows(self) -> list[Sequence[str]]:
        return [self.header, *self.rows] if self.header else list(self.rows)

    @cached_property
    def _is_text(self) -> list[bool]:
        return [
            k < self.text_columns or k in self.also_left
            for k in range(max(map(len, self._all_rows), default=0))
        ]

    @cached_property
    def _widths(self) -> list[int]:
        """Of each column, in characters."""
        return [max(cell_len(one_line(c)) for c in column) for column in zip(*self._all_rows, strict=True)]

    def text(self) -> str:
        rows, widths = [[one_line(cell) for cell in row] for row in self._all_rows], self._widths
        rule = "-" * (sum(widths) + 2 * len(widths) - 2)
        ruled = {0, 1, *(row + 1 for row in self.rules)} if self.header else set(self.rules)
        lines = [one_line(self.title)] if self.title else []
        for index, row in enumerate(rows):
            cells = (
                set_cell_size(cell, width) if is_text else " " * (width - cell_len(cell)) + cell
                for cell, width, is_text in zip(row, widths, self._is_text, strict=True)
            )
            lines += [rule] * (index in ruled) + ["  ".join(cells).rstrip()]
        lines += [rule] * bool(self.header)
        return "\n".join(lines + [textwrap.fill(one_line(note), 100) for note in self.notes])

    def html(self) -> str:
        styles = [
            f"text-align:{'left' if is_text else 'right'}" + ";white-space:nowrap" * (k >= self.text_columns)
            for k, is_text in enumerate(self._is_text)
        ]

        def line(tag: str, row: Sequence[str], ruled: bool = False) -> str:
            # On a narrow screen an interval goes under its estimate in one piece.
            texts = (re.sub(r"(?<=\d), (?=-?[\d.]+\]$)", ",&nbsp;", escape(cell)) for cell in row)
            cells = "".join(
                f'<{tag} style="{style}">{text}</{tag}>' for text, style in zip(texts, styles, strict=True)
            )
            return ('<tr style="border-top:1px solid #999">' if ruled else "<tr>") + cells + "</tr>"

        parts = ['<div class="tiewave tex2jax_ignore mathjax_ignore">']
        parts += [f'<p class="title"><b>{escape(self.title)}</b></p>'] * bool(self.title)
        if self.rows:
            parts += ['<div style="overflow-x:auto"><table style="border-collapse:collapse">']
            parts += [f"<thead>{line('th', self.header)}</thead>"] if self.header else []
            parts += ["<tbody>", *(line("td", row, k in self.rules) for k, row in enumerate(self.rows))]
            parts += ["</tbody></table></div>"]
        return "\n".join([*parts, *(f'<p class="note">{escape(note)}</p>' for note in self.notes), "</div>"])

    def markdown(self) -> str:
        head, *body = (map(_markdown, row) for row in [self.header or [""] * len(self._is_text), *self.rows])
        sides = (":--" if is_text else "--:" for is_text in self._is_text)
        grid = "\n".join(f"| {' | '.join(row)} |" for row in [head, sides, *body])
        title = [f"**{_markdown(self.title)}**"] * bool(self.title)
        return "\n\n".join([*title, *[grid] * bool(self.rows), *map(_markdown, self.notes)])

    def latex(self) -> str:
        """Needs \\usepackage{booktabs}."""
        lines = [r"\begin{table}", r"\centering"] + [rf"\caption{{{_latex(self.title)}}}"] * bool(self.title)
        if self.rows:
            sides = "".join("l" if is_text else "r" for is_text in self._is_text)
            # A wide table gets smaller type, and what is still too much goes into both margins alike.
            size = _LATEX_SIZES[bisect([70, 85, 100], sum(self._widths) + 2 * len(sides))]
            lines += [rf"\centerline{{{size}\setlength{{\tabcolsep}}{{0.45em}}%"]
            lines += [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
            lines += [" & ".join(map(_latex, self.header)) + r" \\", r"\midrule"] * bool(self.header)
            for index, row in enumerate(self.rows):
                lines += [r"\midrule"] * (index in self.rules) + [" & ".join(map(_latex, row)) + r" \\"]
            lines += [r"\bottomrule", r"\end{tabular}}", r"\smallskip"]
        lines += [rf"\par{{\footnotesize {_latex(note)}}}" for note in self.notes]
        return "\n".join([*lines, r"\end{table}"])


class Printable:
    """A result that shows itself as tables, in a terminal, a notebook or a manuscript."""

    def tables(self) -> Sequence[Table]:
        raise NotImplementedError

    def to_text(self) -> str:
        return "\n\n".join(table.text() for table in self.tables())

    def to_markdown(self) -> str:
        return "\n\n".join(table.markdown() for table in self.tables())

    def to_html(self) -> str:
        return "\n".join(table.html() for table in self.tables())

    def to_latex(self) -> str:
        return "\n\n".join(table.latex() for table in self.tables())

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()


class Printout(Printable):
    """Tables and nothing more."""

    def __init__(self, *tables: Table) -> None:
        self._tables = tables

    def tables(self) -> Sequence[Table]:
        return self._tables
