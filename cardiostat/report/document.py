"""Results, tables, figures and text, numbered into one document."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from platform import python_version
from typing import Any

from cardiostat.core.errors import OptionError
from cardiostat.core.files import PathLike, format_of, write_file
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.result import Result
from cardiostat.core.table import Table
from cardiostat.core.version import __version__
from cardiostat.core.words import join
from cardiostat.report.blocks import Block, Bullets, Heading, Paragraph, Picture
from cardiostat.tables.layout import printable

_WRITERS = {".docx": "word:to_word", ".html": "html:to_html"}
_LIBRARIES = ("NumPy", "SciPy", "pandas", "scikit-learn")


def _as_text(block: Block) -> str:
    match block:
        case Table():
            return block.to_text()
        case Heading():
            return f"{printable(block.text)}\n{'═' * len(block.text)}"
        case Bullets():
            return "\n".join(
                textwrap.fill(printable(item), 100, initial_indent="• ", subsequent_indent="  ") for item in block.items
            )
        case Paragraph():
            return textwrap.fill(printable(block.text), 100)
    return ""


@dataclass(frozen=True, repr=False)
class Report:
    """A document. Printing it shows its text and tables; ``save`` writes its figures too."""

    title: str
    blocks: tuple[Block, ...]
    results: tuple[Result, ...]
    findings: tuple[Finding, ...]

    def save(self, path: PathLike) -> Path:
        """Write Word or self-contained HTML, by the path's suffix."""
        write = resolve_name("cardiostat.report." + _WRITERS[format_of(path, _WRITERS, "A report")])
        return write_file(path, write(self.title, self.blocks))

    def reworded(self, change: Callable[[str], str]) -> "Report":
        """The report with ``change`` applied to its findings and lists, which is where advice stands."""

        def reword(block: Block) -> Block:
            if isinstance(block, Table):
                return replace(block, findings=tuple(replace(f, message=change(f.message)) for f in block.findings))
            return Bullets(tuple(map(change, block.items))) if isinstance(block, Bullets) else block

        return replace(self, blocks=tuple(map(reword, self.blocks)))

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, (printable(self.title), *map(_as_text, self.blocks))))

    def _repr_html_(self) -> str:
        from cardiostat.report.html import to_fragment

        return to_fragment(self.title, self.blocks)


def _numbered(items: Iterable[Any], found_in: dict[Finding, list[int]]) -> Iterator[Block]:
    """Fills ``found_in`` with the tables that each finding belongs to, unless a list has stated it already."""
    tables, figures, said = count(1), count(1), set()
    for item in items:
        if isinstance(item, Result | Table):
            table, number = item.table() if isinstance(item, Result) else item, next(tables)
            new = tuple(
                finding for finding in table.findings if finding not in found_in and finding.message not in said
            )
            for finding in table.findings:
                if finding.message not in said:
                    found_in.setdefault(finding, []).append(number)
            yield replace(table, caption=f"Table {number}. {table.caption}".strip(), findings=new)
        elif hasattr(item, "savefig"):
            yield Picture(item, f"Figure {next(figures)}. {getattr(item, 'caption', '')}".strip())
        elif isinstance(item, str):
            yield Heading(item[2:]) if item.startswith("# ") else Paragraph(item)
        elif isinstance(item, list) and all(isinstance(text, str) for text in item):
            said.update(item)
            yield Bullets(tuple(item))
        else:
            raise OptionError(f"A report takes results, tables, figures and text, not {type(item).__name__}.")


def report(*items: Any, title: str = "Statistical report") -> Report:
    """Number results, tables and figures into one document, followed by their findings and their methods.

    A string is a paragraph, or a heading if it starts with ``"# "``; a list of strings is a bulleted list.

    >>> import cardiostat as cs
    >>> print(cs.report("# Patients", cs.table1("~ age | cad", cs.datasets.cleveland())))
    Statistical report
    ...
    Table 1. Characteristics by coronary artery disease
    ...
    """
    findings: dict[Finding, list[int]] = {}
    blocks = list(_numbered(items, findings))
    results = tuple(item for item in items if isinstance(item, Result))
    if findings:
        notes = (f"Table{'s' * (len(tables) > 1)} {join(tables)}. {finding}" for finding, tables in findings.items())
        blocks += [Heading("Notes on validity"), Bullets(tuple(notes))]
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    software = f"Analyses used cardiostat {__version__} on Python {python_version()} ({libraries})."
    blocks += [
        Heading("Statistical methods"),
        *map(Paragraph, dict.fromkeys(r.methods() for r in results)),
        Paragraph(software),
    ]
    every = distinct(finding for item in items if isinstance(item, Result | Table) for finding in item.findings)
    return Report(title, tuple(blocks), results, every)
