"""The table that results hand out: ``core``'s table, joined to the renderers of this layer."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Self

from cardiostat.core.arguments import checked
from cardiostat.core.files import PathLike, format_of, write_file
from cardiostat.core.style import Style, get_style
from cardiostat.core.table import Table
from cardiostat.tables import editing
from cardiostat.tables.inline import inline
from cardiostat.tables.layout import lay_out
from cardiostat.tables.markdown import to_markdown
from cardiostat.tables.text import to_terminal, to_text

# Named, not imported, so that printing a table does not load Word's libraries.
_RENDERERS = {
    ".docx": "word:to_word",
    ".tex": "latex:to_latex",
    ".html": "html:to_page",
    ".xlsx": "spreadsheet:to_excel",
    ".md": "markdown:to_markdown",
    ".csv": "spreadsheet:to_csv",
    ".txt": "text:to_text",
}


@checked
class RenderedTable(Table):
    def to_text(self) -> str:
        return to_text(lay_out(self))

    def __repr__(self) -> str:
        return to_terminal(lay_out(self))

    def to_html(self) -> str:
        from cardiostat.tables.html import to_fragment

        return to_fragment(lay_out(self))

    def to_markdown(self) -> str:
        return to_markdown(lay_out(self))

    def to_latex(self) -> str:
        from cardiostat.tables.latex import to_latex

        return to_latex(lay_out(self))

    def save(self, path: PathLike, style: str | Style | None = None) -> Path:
        render = resolve_name("cardiostat.tables." + _RENDERERS[format_of(path, _RENDERERS, "A table")])
        return write_file(path, render(lay_out(replace(self, style=get_style(style or self.style)))))

    def rename(self, names: Mapping[str, str]) -> Self:
        return editing.rename(self, names)

    def footnote(self, text: str, *, row: str | None = None, column: str | None = None) -> Self:
        return editing.footnote(self, text, row, column)

    def bold_p(self, below: float = 0.05) -> Self:
        return editing.bold_p(self, below)

    def inline(self, *names: object, style: str | Style | None = None) -> str:
        return inline(self, names, get_style(style or self.style))
