"""Tables as native, editable Word tables."""

from datetime import UTC, datetime
from io import BytesIO
from typing import Any

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.shared import Cm, Mm, Pt, RGBColor

from cardiostat.tables.fit import CELL_MARGIN, INDENT, ROWS_ON_ONE_PAGE, fit_to_page
from cardiostat.tables.layout import Layout
from cardiostat.tables.templating import fill

TWIPS = 20
# Name: size, bold, space before, space after.
_STYLES = {
    "Normal": (10, False, 0, 6),
    "Title": (18, True, 0, 10),
    "Heading 1": (13, True, 16, 6),
    "Caption": (9.5, True, 14, 4),
    "Figure Caption": (9, False, 0, 12),
    "Table Text": (9, False, 1.5, 1.5),
    "Table Note": (8, False, 3, 0),
}


def new_document(title: str) -> Document:
    """An empty A4 document in plain black type."""
    document = docx.Document()
    for name, (size, bold, before, after) in _STYLES.items():
        known = name in document.styles
        style: Any = document.styles[name] if known else document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        # The template's theme fonts and coloured rules would override ours.
        for element in style.element.xpath(".//w:rFonts | .//w:pBdr"):
            element.getparent().remove(element)
        style.font.name, style.font.size, style.font.bold = "Arial", Pt(size), bold
        style.font.color.rgb = RGBColor(0, 0, 0)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.15 if name == "Normal" else 1.0
    section = document.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Cm(2)
    about = document.core_properties
    about.title, about.author, about.comments = title[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    return document


def orient(document: Document, landscape: bool) -> None:
    """Go on in portrait or landscape, on a new page if that is a change."""
    section = document.sections[-1]
    if landscape == (section.orientation == WD_ORIENT.LANDSCAPE):
        return
    if document.paragraphs:
        section = document.add_section()
    section.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
    section.page_width, section.page_height = section.page_height, section.page_width


def add_table(document: Document, layout: Layout) -> None:
    fit = fit_to_page(layout)
    orient(document, fit.landscape)
    caption = document.add_paragraph(layout.caption, "Caption")
    caption.paragraph_format.keep_with_next = True
    # One parse of the whole table: python-docx's cell-by-cell API takes quadratic time.
    xml = fill(
        "table.xml",
        table=layout,
        widths=[int(width * TWIPS) for width in fit.widths],
        half_points=int(2 * fit.font_size),
        margin=int(CELL_MARGIN * TWIPS),
        indent=int(INDENT * TWIPS),
        one_page=len(layout.lines) <= ROWS_ON_ONE_PAGE,
    )
    caption._p.addnext(parse_xml(xml))
    for note in layout.footnotes:
        paragraph = document.add_paragraph(style="Table Note")
        paragraph.paragraph_format.keep_with_next = note is not layout.footnotes[-1]
        if note.marks:
            paragraph.add_run(note.marks + " ").font.superscript = True
        paragraph.add_run(note.text)
    document.add_paragraph(style="Table Note")


def document_bytes(document: Document) -> bytes:
    buffer = BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def to_word(layout: Layout) -> bytes:
    document = new_document(layout.caption)
    add_table(document, layout)
    return document_bytes(document)
