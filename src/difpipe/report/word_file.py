"""Headings, paragraphs and tables as a Word file, in named styles that a programme's template can restyle."""

import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.shared import Inches, Pt, RGBColor
from docx.table import _Row

TEXT_WIDTH, MARGIN, WIDEST_FIGURE, NARROWEST_LABEL = 6.5, 1.0, 0.95, 2.0  # Inches, on US Letter.
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Row = Sequence[str]


class WordFile:
    def __init__(self, title: str) -> None:
        self._document = document = docx.Document()
        self._n_tables = 0
        properties, section = document.core_properties, document.sections[0]
        properties.title, properties.author, properties.comments = _legal(title)[:255], "difpipe", ""
        section.left_margin = section.right_margin = Inches(MARGIN)
        document.styles["Normal"].font.name = "Calibri"
        caption = document.styles["Caption"]
        caption.font.size, caption.font.color.rgb = Pt(10), RGBColor(0, 0, 0)
        layout = caption.paragraph_format
        layout.keep_with_next, layout.space_before, layout.space_after = True, Pt(12), Pt(4)
        self._styles = {
            (figure, heading): self._cell_style(figure, heading)
            for figure in (False, True)
            for heading in (False, True)
        }
        document.add_heading(_legal(title), 1)

    def _cell_style(self, figure: bool, heading: bool) -> str:
        name = f"Table {'Figure' if figure else 'Label'}{' Heading' * heading}"
        style = self._document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size, style.font.bold = self._document.styles["Normal"], Pt(9), heading
        layout = style.paragraph_format
        layout.space_before, layout.space_after, layout.line_spacing = Pt(1), Pt(1), 1
        layout.keep_with_next = heading
        layout.alignment = WD_ALIGN_PARAGRAPH.RIGHT if figure else WD_ALIGN_PARAGRAPH.LEFT
        return str(style.style_id)

    def heading(self, text: str, level: int = 2) -> None:
        self._document.add_heading(_legal(text), level)

    def paragraph(self, text: str) -> None:
        self._document.add_paragraph(_legal(text)).paragraph_format.space_before = Pt(6)

    def table(self, caption: str, header: Row, rows: Iterable[Row]) -> None:
        """A row is a label and its figures. A label alone heads the rows below it."""
        self._n_tables += 1
        self._document.add_paragraph(_legal(f"Table {self._n_tables}. {caption}"), "Caption")
        table = self._document.add_table(0, len(header), "Table Grid")
        table.autofit = False
        width = min(WIDEST_FIGURE, (TEXT_WIDTH - NARROWEST_LABEL) / (len(header) - 1))
        for place, column in enumerate(table.columns):
            column.width = Inches(width if place else TEXT_WIDTH - width * (len(header) - 1))
        top = table.add_row()
        self._fill(top, header, heading=True)
        top._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # Repeats it on every page.
        for texts in rows:
            row = table.add_row()
            if len(texts) == 1:
                row.cells[0].merge(row.cells[-1])
            self._fill(row, texts, heading=len(texts) == 1)

    def _fill(self, row: _Row, texts: Row, heading: bool) -> None:
        for place, (cell, text) in enumerate(zip(row.cells, texts, strict=False)):
            paragraph = cell.paragraphs[0]
            # By its id: `paragraph.style` searches all styles for each cell.
            paragraph._p.style = self._styles[place > 0, heading]
            paragraph.add_run(_legal(text))

    def content(self) -> bytes:
        """Packed again without the time, so that the same results give the same bytes."""
        dated, undated = BytesIO(), BytesIO()
        self._document.save(dated)
        with ZipFile(dated) as source, ZipFile(undated, "w") as target:
            for name in source.namelist():
                target.writestr(ZipInfo(name), source.read(name), ZIP_DEFLATED)
        return undated.getvalue()


def _legal(text: str) -> str:
    return NOT_IN_XML.sub("\ufffd", text)
