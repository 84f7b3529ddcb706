"""The table that results hand out: ``core``'s table, joined to the renderers of this layer."""

from pathlib import Path
from pkgutil import resolve_name

from cardiostat.core.files import PathLike, format_of, write_file
from cardiostat.core.table import Table
from cardiostat.tables.layout import lay_out
from cardiostat.tables.markdown import to_markdown
from cardiostat.tables.text import to_text

# Named, not imported, so that printing a table does not load Word's libraries.
_RENDERERS = {".docx": "word:to_word", ".html": "html:to_page", ".md": "markdown:to_markdown", ".txt": "text:to_text"}


class RenderedTable(Table):
    def to_text(self) -> str:
        return to_text(lay_out(self))

    def to_html(self) -> str:
        from cardiostat.tables.html import to_fragment

        return to_fragment(lay_out(self))

    def to_markdown(self) -> str:
        return to_markdown(lay_out(self))

    def save(self, path: PathLike) -> Path:
        render = resolve_name("cardiostat.tables." + _RENDERERS[format_of(path, _RENDERERS, "A table")])
        return write_file(path, render(lay_out(self)))
