"""A document as one self-contained HTML file."""

from base64 import b64encode
from collections.abc import Sequence

from cardiostat.core.table import Table
from cardiostat.report.blocks import Block, Picture
from cardiostat.tables.html import style_sheet, table_element
from cardiostat.tables.layout import lay_out
from cardiostat.tables.templating import fill


def _prepared(block: Block) -> tuple[str, Block, str]:
    if isinstance(block, Table):
        return "Table", block, table_element(lay_out(block))
    return type(block).__name__, block, b64encode(block.png).decode() if isinstance(block, Picture) else ""


def to_fragment(title: str, blocks: Sequence[Block]) -> str:
    return fill("report.html", "cardiostat.report", title=title, blocks=map(_prepared, blocks), tables=style_sheet())


def to_html(title: str, blocks: Sequence[Block]) -> str:
    return fill("page.html", title=title, body=to_fragment(title, blocks))
