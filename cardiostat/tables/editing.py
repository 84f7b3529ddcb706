"""Changing a table's words and emphasis, and joining tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from cardiostat.core.arguments import checked
from cardiostat.core.errors import OptionError, check_fraction, suggest
from cardiostat.core.finding import distinct
from cardiostat.core.numbers import PValue
from cardiostat.core.result import Result
from cardiostat.core.table import Cell, Header, Row, Table, cell

T = TypeVar("T", bound=Table)
Tables = Mapping[str, Result | Table] | Sequence[Result | Table]


def label(own: Cell) -> str:
    """A cell's leading words: a group's name without its N."""
    return own.parts[0] if own.parts and isinstance(own.parts[0], str) else ""


def _row_names(row: Row) -> list[str]:
    """Its label; and the column's name, if it is a variable's own row."""
    return [label(row.cells[0]), *(row.key[:1] if not any(row.key[1:]) or not row.indent else ())]


def _check_known(wanted: Iterable[str], known: Iterable[str], what: str) -> None:
    names = [name for name in known if name]
    if unknown := [name for name in wanted if name not in names]:
        raise OptionError(f"The table has no {what} '{unknown[0]}'.{suggest(unknown[0], names)}")


def rename(table: T, names: Mapping[str, str]) -> T:
    titles = [text for head in table.headers for text in (label(head.title), head.spanner)]
    _check_known(names, [*titles, *(name for row in table.rows for name in _row_names(row))], "label")

    def renamed(own: Cell, known: Iterable[str]) -> Cell:
        new = next((names[name] for name in known if name in names), None)
        return own if new is None else replace(own, parts=(str(new), *own.parts[1:]))

    headers = tuple(
        replace(head, title=renamed(head.title, [label(head.title)]), spanner=names.get(head.spanner, head.spanner))
        for head in table.headers
    )
    rows = tuple(replace(row, cells=(renamed(row.cells[0], _row_names(row)), *row.cells[1:])) for row in table.rows)
    return replace(table, headers=headers, rows=rows)


def footnote(table: T, text: str, row: str | None, column: str | None) -> T:
    if row is None and column is None:
        return replace(table, notes=(*table.notes, text))

    def noted(own: Cell, wanted: bool) -> Cell:
        return replace(own, notes=(*own.notes, text)) if wanted else own

    titles = [(label(head.title), head.spanner) for head in table.headers]
    _check_known(filter(None, [column]), (name for pair in titles for name in pair), "column")
    _check_known(filter(None, [row]), (name for own in table.rows for name in _row_names(own)), "row")
    places = [0] if column is None else [index for index, pair in enumerate(titles) if column in pair]
    if row is None:
        return replace(
            table, headers=tuple(replace(h, title=noted(h.title, k in places)) for k, h in enumerate(table.headers))
        )
    rows = tuple(
        replace(own, cells=tuple(noted(c, k in places) for k, c in enumerate(own.cells)))
        if row in _row_names(own)
        else own
        for own in table.rows
    )
    return replace(table, rows=rows)


def bold_p(table: T, below: float) -> T:
    check_fraction("below", below)

    def marked(own: Cell) -> Cell:
        return replace(own, bold=True) if any(isinstance(p, PValue) and p.value < below for p in own.parts) else own

    return replace(table, rows=tuple(replace(row, cells=tuple(map(marked, row.cells))) for row in table.rows))


def _named(tables: Tables) -> list[tuple[str, Table]]:
    pairs = (
        list(tables.items())
        if isinstance(tables, Mapping)
        else [("", t) for t in tables]
        if isinstance(tables, Sequence)
        else []
    )
    if not pairs or not all(isinstance(table, Result | Table) for _, table in pairs):
        raise OptionError('Pass a list of results or tables, or a mapping such as {"Men": first, "Women": second}.')
    return [(str(name), table.table() if isinstance(table, Result) else table) for name, table in pairs]


def _joined(tables: Sequence[Table], headers: Iterable[Header], rows: Iterable[Row]) -> Table:
    return replace(
        tables[0],
        style=replace(tables[0].style, hide_below=max(table.style.hide_below for table in tables)),
        headers=tuple(headers),
        rows=tuple(rows),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        findings=distinct(finding for table in tables for finding in table.findings),
        accounts=tuple(account for table in tables for account in table.accounts),
    )


def _by_path(table: Table) -> dict[tuple, Row]:
    """Each row by its label and those of the rows that it is indented under, so that a unit must match too."""
    found: dict[tuple, Row] = {}
    above: list[str] = []
    for row in table.rows:
        above[row.indent :] = [label(row.cells[0])]
        path = (row.key[:1], *above)
        while path in found:
            path = (*path, "")
        found[path] = row
    return found


@checked
def merge_tables(tables: Tables) -> Table:
    """Tables side by side, under their names. Rows are joined by variable and label, never by position.

    >>> import cardiostat as cs
    >>> d = cs.datasets.cleveland()
    >>> by_sex = {"Men": d.exclude('sex == "female"'), "Women": d.exclude('sex == "male"')}
    >>> merged = cs.merge_tables({name: cs.table1("~ age", own) for name, own in by_sex.items()})
    >>> merged.inline("age", "Women")
    '55.7 (9.4)'
    """
    named = _named(tables)
    own_rows, order = [_by_path(table) for _, table in named], list[tuple]()
    for rows in own_rows:
        place = -1
        for path in rows:
            if path in order:
                place = order.index(path)
                continue
            # A new row follows the last one of its own variable, and does not part another from its levels.
            place += 1
            while place < len(order) and len(order[place]) > len(path):
                place += 1
            order.insert(place, path)
    headers = [named[0][1].headers[0]] + [
        replace(head, spanner=": ".join(filter(None, (name, head.spanner))))
        for name, table in named
        for head in table.headers[1:]
    ]

    def merged(path: tuple) -> Row:
        first = next(rows[path] for rows in own_rows if path in rows)
        cells = [first.cells[0]]
        for rows, (_, table) in zip(own_rows, named, strict=True):
            own = rows[path].cells[1:] if path in rows else ()
            cells += [*own, *[Cell()] * (len(table.headers) - 1 - len(own))]
        return replace(first, cells=tuple(cells))

    return _joined([table for _, table in named], headers, map(merged, order))


@checked
def stack_tables(tables: Tables) -> Table:
    """Tables with the same columns, one under another, each headed by its name.

    >>> import cardiostat as cs
    >>> d = cs.datasets.cleveland()
    >>> stacked = cs.stack_tables({"Disease": cs.glm("cad ~ sex", d), "Angina": cs.glm("exang ~ sex", d)})
    >>> stacked.inline("Disease", "male")
    'OR 3.57 (95% CI 2.10 to 6.07; p < 0.001)'
    """
    named = _named(tables)
    first = named[0][1]
    titles = [[(head.spanner, label(head.title)) for head in table.headers[1:]] for _, table in named]
    if other := next((own for own in titles if own != titles[0]), None):
        shown = (", ".join(" ".join(pair).strip() for pair in own) for own in (titles[0], other))
        raise OptionError("Tables to stack need the same columns, not ({}) and ({}). Try merge_tables.".format(*shown))
    # A group's N belongs to its own table, so where they differ they move from the header into each part.
    apart = any(
        a.title.parts != b.title.parts for _, t in named for a, b in zip(t.headers[1:], first.headers[1:], strict=True)
    )
    rows = []
    for name, table in named:
        sizes = [
            replace(
                h.title, parts=tuple(p.strip("\n") if isinstance(p, str) else p for p in h.title.parts[1:]), notes=()
            )
            for h in table.headers[1:]
        ]
        if name or apart:
            rows.append(Row((cell(name), *(sizes if apart else ())), heading=True, key=(name,)))
        rows += [replace(row, indent=row.indent + bool(name)) for row in table.rows]
    headers = [replace(h, title=Cell(h.title.parts[:1], h.title.notes)) if apart else h for h in first.headers]
    return _joined([table for _, table in named], headers, rows)
