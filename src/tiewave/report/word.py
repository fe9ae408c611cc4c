"""A table as a Word document."""

from io import BytesIO

import numpy as np
from docx import Document
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Pt

from tiewave.report.layout import Table, one_line

# In points: the text's width on an upright and a turned page, the page's margins, and those of a cell.
_UPRIGHT, _TURNED, _MARGIN, _PADDING = 468, 648, 72, 12
_CHARACTER = 0.58  # its width, in units of the type's size


def _fitting_size(table: Table, room: int) -> float:
    """The largest type, in half points, in which no cell wraps."""
    return int(2 * (room - _PADDING * len(table._widths)) / (_CHARACTER * sum(table._widths))) / 2


def word_document(table: Table) -> bytes:
    """Columns are as wide as their contents. A wide table gets smaller type, and then a turned page."""
    document = Document()
    page, room = document.sections[0], _UPRIGHT if _fitting_size(table, _UPRIGHT) >= 8 else _TURNED
    page.left_margin = page.right_margin = Pt(_MARGIN)
    if room == _TURNED:
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    size = float(np.clip(_fitting_size(table, room), 7, 10))
    document.styles["Normal"].font.size = Pt(size)
    widths = np.array(table._widths) * _CHARACTER * size + _PADDING
    widths[0] = max(min(widths[0], room - widths[1:].sum()), widths[0] / 2)  # names may wrap, numbers not
    widths *= min(room / widths.sum(), 1)
    if table.title:
        document.add_paragraph(one_line(table.title), "Caption")
    grid, rows = document.add_table(0, len(widths)), table._all_rows
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Pt(width)
    ruled = {0, 1, *(row + 1 for row in table.rules)}
    for index, row in enumerate(rows):
        sides = ["top"] * (index in ruled) + ["bottom"] * (index == len(rows) - 1)
        borders = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)
        for cell, text, is_text in zip(grid.add_row().cells, row, table._is_text, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph.text = one_line(text)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if is_text else WD_ALIGN_PARAGRAPH.RIGHT
            paragraph.paragraph_format.space_after = 0
            cell._tc.get_or_add_tcPr().append(
                parse_xml(f"<w:tcBorders {nsdecls('w')}>{borders}</w:tcBorders>")
            )
    for note in table.notes:
        document.add_paragraph(one_line(note))
    content = BytesIO()
    document.save(content)
    return content.getvalue()
