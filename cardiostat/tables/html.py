"""Tables as HTML."""

from cardiostat.tables.layout import Layout
from cardiostat.tables.templating import fill


def style_sheet() -> str:
    return fill("table.css")


def table_element(layout: Layout) -> str:
    return fill("table.html", table=layout)


def to_fragment(layout: Layout) -> str:
    return f"<style>\n{style_sheet()}\n</style>\n{table_element(layout)}"


def to_page(layout: Layout) -> str:
    return fill("page.html", title=layout.caption, body=to_fragment(layout))
