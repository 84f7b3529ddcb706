"""A document as a Word file."""

from collections.abc import Sequence
from io import BytesIO

from docx.document import Document
from docx.shared import Inches

from cardiostat.core.table import Table
from cardiostat.report.blocks import Block, Bullets, Heading, Paragraph, Picture
from cardiostat.tables.fit import fit_to_page
from cardiostat.tables.layout import lay_out, printable
from cardiostat.tables.word import add_table, document_bytes, new_document, orient


def _add_picture(document: Document, picture: Picture) -> None:
    paragraph = document.add_paragraph()
    paragraph.add_run().add_picture(BytesIO(picture.png), width=Inches(picture.width_on_page))
    paragraph.paragraph_format.keep_with_next = True
    paragraph.paragraph_format.line_spacing = 1.0
    document.add_paragraph(printable(picture.caption), "Figure Caption")


def to_word(title: str, blocks: Sequence[Block]) -> bytes:
    document = new_document(printable(title))
    document.add_paragraph(printable(title), "Title")
    for block, following in zip(blocks, (*blocks[1:], None), strict=True):
        if isinstance(block, Table):
            add_table(document, lay_out(block))
            continue
        # A heading turns with the wide table that it introduces.
        orient(
            document,
            isinstance(block, Heading) and isinstance(following, Table) and fit_to_page(lay_out(following)).landscape,
        )
        match block:
            case Heading():
                document.add_paragraph(printable(block.text), "Heading 1")
            case Paragraph():
                document.add_paragraph(printable(block.text))
            case Bullets():
                for item in block.items:
                    document.add_paragraph(printable(item), "List Bullet")
            case Picture():
                _add_picture(document, block)
    return document_bytes(document)
