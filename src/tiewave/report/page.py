"""One self-contained web page: no script, and nothing to fetch."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from tiewave.report.figures import Drawing, svg
from tiewave.report.layout import Table

# A paragraph, a table, some figures, or several of these side by side as far as they fit.
Part = str | Table | Mapping[str, Drawing] | Sequence["Part"]


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


def page(title: str, subtitle: str, formula: str, sections: Sequence[Section]) -> str:
    from jinja2 import Environment

    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["table"] = lambda part: isinstance(part, Table)
    template = environment.from_string(
        files("tiewave.report").joinpath("page.html").read_text(encoding="utf-8")
    )
    return template.render(
        title=title,
        subtitle=subtitle,
        formula="\n".join(line.strip() for line in formula.strip().splitlines()),
        sections=sections,
        image=lambda name, draw: b64encode(svg(name, draw)).decode(),
    )
