"""Results, tables, figures and text, numbered into one document."""

import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from platform import python_version
from typing import Any

from cardiostat.core.arguments import checked
from cardiostat.core.disclosure import any_small, discreet, without_small_counts, without_statistics
from cardiostat.core.errors import OptionError, check_choice
from cardiostat.core.files import PathLike, check_writable, format_of, write_file
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.result import Result
from cardiostat.core.style import Style, get_style
from cardiostat.core.table import Account, Table
from cardiostat.core.terminal import for_terminal
from cardiostat.core.version import __version__
from cardiostat.core.words import as_list, join
from cardiostat.report.blocks import Block, Bullets, Heading, Paragraph, Picture
from cardiostat.report.checklists import CHECKLISTS, called_for, checklist
from cardiostat.report.seal import sealed
from cardiostat.tables.layout import printable

_WRITERS = {".docx": "word:to_word", ".html": "html:to_html", ".tex": "latex:to_latex"}
# A module, and its name in print. One that was never imported did not run.
_LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "pandas": "pandas", "sklearn": "scikit-learn"}
_LIBRARIES |= {name: name for name in ("statsmodels", "xgboost", "shap", "svy", "torch")}
_IMPUTED = ("Missing values were imputed ", "Amounts were drawn ")
_SENTENCE_END = re.compile(r"(?<=[^ ~]\.) (?=[A-Z])")


def _as_text(block: Block) -> str:
    match block:
        case Table():
            return repr(block)
        case Heading():
            return f"{printable(block.text)}\n{'═' * len(block.text)}"
        case Bullets():
            return "\n".join(
                textwrap.fill(printable(item), 100, initial_indent="• ", subsequent_indent="  ") for item in block.items
            )
        case Paragraph():
            return textwrap.fill(printable(block.text), 100)
    return ""


@checked
@dataclass(frozen=True, repr=False)
class Report:
    """A document. Printing it shows its text and tables; ``save`` writes its figures and checklists too."""

    title: str
    blocks: tuple[Block, ...]
    results: tuple[Result, ...]
    findings: tuple[Finding, ...]
    paragraphs: tuple[str, ...] = ()
    checklists: tuple[Table, ...] = ()

    def methods(self) -> str:
        """The statistical methods, from what ran."""
        return "\n\n".join(self.paragraphs)

    def _whole(self) -> tuple[Block, ...]:
        return (*self.blocks, *[Heading("Reporting checklists")] * bool(self.checklists), *self.checklists)

    def save(self, path: PathLike) -> Path:
        """Write Word, self-contained HTML, or LaTeX with its figures beside it, by the path's suffix."""
        suffix = format_of(path, _WRITERS, "A report")
        write = resolve_name("cardiostat.report." + _WRITERS[suffix])
        if suffix != ".tex":
            return write_file(path, sealed(write(self.title, self._whole()), suffix))
        files = list(write(self.title, self._whole(), Path(path)))
        for name, _ in files:
            check_writable(name)
        return [write_file(*file) for file in files][-1]

    def reworded(self, change: Callable[[str], str]) -> "Report":
        """The report with ``change`` applied to its findings and lists, which is where advice stands."""

        def reword(block: Block) -> Block:
            if isinstance(block, Table):
                return block.reworded(change)
            return Bullets(tuple(map(change, block.items))) if isinstance(block, Bullets) else block

        return replace(self, blocks=tuple(map(reword, self.blocks)))

    def __repr__(self) -> str:
        return for_terminal("\n\n".join(filter(None, (printable(self.title), *map(_as_text, self.blocks)))))

    def _repr_html_(self) -> str:
        from cardiostat.report.html import to_fragment

        return to_fragment(self.title, self._whole())


@dataclass
class _Ledger:
    """Numbers the tables and figures, and notes what each says about itself. ``style`` None leaves each its own."""

    style: Style | None
    counts: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    accounts: list[tuple[str, Account]] = field(default_factory=list)
    findings: dict[Finding, list[str]] = field(default_factory=dict)
    said: set[str] = field(default_factory=set)
    hide_below: int = 0

    def _enter(self, kind: str, accounts: Iterable[Account], findings: Iterable[Finding]) -> str:
        self.counts[kind] += 1
        place = f"{kind} {self.counts[kind]}"
        self.accounts += [(place, account) for account in accounts]
        for finding in findings:
            if finding.message not in self.said and (kind == "Table" or finding not in self.findings):
                self.findings.setdefault(finding, []).append(place)
        return place

    def text(self, text: str) -> str:
        return text if self.style is None else without_small_counts(self.style.text(text), self.style.hide_below)

    def _table(self, table: Table) -> Table:
        own = table.style if self.style is None else self.style
        own = replace(own, hide_below=max(own.hide_below, table.style.hide_below))
        self.hide_below = max(self.hide_below, own.hide_below)
        findings = tuple(discreet(finding, own.hide_below, table.group_sizes) for finding in table.findings)
        new = tuple(f for f in findings if f not in self.findings and f.message not in self.said)
        place = self._enter("Table", table.accounts, findings)
        return replace(table, caption=f"{place}. {table.caption}".strip(), findings=new, style=own)

    def _picture(self, figure: Any) -> Picture:
        accounts, limit = getattr(figure, "accounts", ()), self.style.hide_below if self.style else 0
        place = self._enter("Figure", accounts, (discreet(f, limit) for own in accounts for f in own.findings))
        shown = figure.in_style(self.style) if self.style and hasattr(figure, "in_style") else figure
        return Picture(shown, f"{place}. {getattr(figure, 'caption', '')}".strip())

    def blocks(self, items: Iterable[Any]) -> Iterator[Block]:
        for item in items:
            if isinstance(item, Result | Table):
                yield self._table(item.table() if isinstance(item, Result) else item)
            elif hasattr(item, "savefig"):
                yield self._picture(item)
            elif isinstance(item, str):
                yield Heading(item[2:]) if item.startswith("# ") else Paragraph(self.text(item))
            elif isinstance(item, list) and all(isinstance(text, str) for text in item):
                self.said.update(item)
                yield Bullets(tuple(map(self.text, item)))
            else:
                raise OptionError(f"A report takes results, tables, figures and text, not {type(item).__name__}.")

    def _methods_of(self, account: Account) -> str:
        """Under the highest limit of any table, since the methods speak of them all."""
        text = without_small_counts(account.methods, self.hide_below)
        return without_statistics(text) if any_small(account.group_sizes, self.hide_below) else text

    def methods(self) -> Iterator[str]:
        """A paragraph for each analysis. Where several share an event or imputations, that is named once."""
        texts = list(dict.fromkeys(self._methods_of(account) for _, account in self.accounts))
        events = {s for text in texts for s in _SENTENCE_END.split(text) if s.startswith("The event is ")}
        shared = events.pop() if len(events) == 1 else ""
        imputations = {s for text in texts for s in _SENTENCE_END.split(text) if s.startswith(_IMPUTED[0])}
        said = {shared}
        for text in (own for own in texts if not any(own != other and own in other for other in texts)):
            sentences = [s for s in _SENTENCE_END.split(text) if s not in said]
            said.update(s for s in sentences if len(imputations) == 1 and s.startswith(_IMPUTED))
            yield self.text(" ".join(sentences))
        loaded = {name: sys.modules[module] for module, name in _LIBRARIES.items() if module in sys.modules}
        versions = ", ".join(f"{name} {getattr(own, '__version__', '')}".strip() for name, own in loaded.items())
        yield f"{shared} Analyses used cardiostat {__version__} on Python {python_version()} ({versions}).".strip()

    def places(self) -> dict[str, list[str]]:
        places: dict[str, list[str]] = {"methods": ["Statistical methods"]} if self.accounts else {}
        for place, account in self.accounts:
            for topic in account.topics:
                places.setdefault(topic, []).append(place)
        return places


@checked
def report(
    *items: Any,
    title: str = "Statistical report",
    style: str | Style | None = None,
    checklists: bool | str | Iterable[str] = True,
) -> Report:
    """Number results, tables and figures into one document, with their findings, their methods and checklists.

    A string is a paragraph, or a heading if it starts with ``"# "``; a list of strings is a bulleted list. ``style``
    prints every table and figure in one :func:`style`. ``checklists`` is ``"strobe"``, ``"tripod"``, both or False;
    by default the results decide.

    >>> import cardiostat as cs
    >>> print(cs.report("# Patients", cs.table1("~ age | cad", cs.datasets.cleveland()), style="jama"))
    Statistical report
    ...
    Table 1. Characteristics by coronary artery disease
    ...
    """
    ledger = _Ledger(None if style is None else get_style(style))
    blocks = list(ledger.blocks(items))
    if ledger.findings:
        notes = (f"{join(places)}. {finding.message}" for finding, places in ledger.findings.items())
        blocks += [Heading("Notes on validity"), Bullets(tuple(notes))]
    paragraphs, places = tuple(ledger.methods()), ledger.places()
    names = (
        called_for(places) * checklists if isinstance(checklists, bool) else [x.lower() for x in as_list(checklists)]
    )
    for name in names:
        check_choice("A checklist", name, CHECKLISTS)
    return Report(
        title,
        (*blocks, Heading("Statistical methods"), *map(Paragraph, paragraphs)),
        tuple(item for item in items if isinstance(item, Result)),
        distinct(finding for _, account in ledger.accounts for finding in account.findings),
        paragraphs,
        tuple(checklist(name, places) for name in names),
    )
