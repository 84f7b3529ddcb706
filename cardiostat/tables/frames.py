"""A frame of the user's own summary numbers as a table."""

from numbers import Real

import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.errors import OptionError
from cardiostat.core.numbers import Count, Number, PValue, decimals_for, with_interval
from cardiostat.core.table import Cell, Row, Table, cell, header
from cardiostat.tables.rendered import RenderedTable

MOST_ROWS = 5_000
LIMITS = ["conf_low", "conf_high"]


def _cells(name: str, values: pd.Series, frame: pd.DataFrame, digits: int | None) -> list[Cell]:
    if values.dtype.kind not in "iuf":
        return [
            Cell() if pd.isna(x) else cell(Number(float(x), digits or 2) if isinstance(x, float) else str(x))
            for x in values
        ]
    numbers = values.astype(float)
    if name in ("p_value", "q_value"):
        return [cell(PValue(p)) for p in numbers]
    decimals = decimals_for(numbers.abs().max(), 3) if digits is None else digits
    if name == "estimate" and set(LIMITS) <= set(frame):
        return [
            cell(*with_interval(x, low, high, decimals))
            for x, low, high in frame[[name, *LIMITS]].astype(float).to_numpy()
        ]
    return [cell(Count(x) if values.dtype.kind != "f" else Number(x, decimals)) for x in numbers]


@checked
def as_table(frame: pd.DataFrame, caption: str = "", *, notes: str = "", digits: int | None = None) -> Table:
    """Your own summary numbers as a table for any format or report. It prints every row, so give it no patients.

    ``estimate``, ``conf_low`` and ``conf_high`` become one column, and ``p_value`` is printed as a p-value.

    >>> frame = pd.DataFrame({"Site": ["North"], "estimate": 0.812, "conf_low": 0.7, "conf_high": 0.9})
    >>> as_table(frame).inline("North")
    '0.812 (0.700 to 0.900)'
    """
    if not isinstance(frame, pd.DataFrame) or not 0 < len(frame) <= MOST_ROWS or not frame.shape[1]:
        raise OptionError(f"A table takes a DataFrame of 1 to {MOST_ROWS:,} rows, such as a result's tidy().")
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    joined = {"estimate", *LIMITS} <= set(frame)
    shown = [(name, values) for name, values in frame.items() if not (joined and name in LIMITS)]
    titles = {"p_value": "p", "q_value": "q", "estimate": "Estimate (interval)" if joined else "Estimate"}
    headers = tuple(
        header(titles.get(name, name), align="center" if all(isinstance(x, Real) for x in values) else "left")
        for name, values in shown
    )
    rows = tuple(map(Row, zip(*(_cells(name, values, frame, digits) for name, values in shown), strict=True)))
    return RenderedTable(headers, rows, caption, (notes,) * bool(notes))
