"""Columns for cleaning, which may also look at identifiers, dates and text."""

from dataclasses import replace
from typing import Any

import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.data.cleaning.dates import IN_UTC, is_date, on_one_clock, with_dates
from cardiostat.data.cohort import Cohort
from cardiostat.data.column import Column, factor
from cardiostat.data.encode import distinct_texts
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.terms import read_expression
from cardiostat.data.scope import Scope
from cardiostat.data.times import local_times, utc_times
from cardiostat.data.variable import ANALYSABLE, Kind


class CleaningScope(Scope):
    """Dates count in days; identifiers and text are categories with any number of levels."""

    def __init__(self, cohort: Cohort, weights: Array | None = None, is_raw: bool = False) -> None:
        super().__init__(cohort)
        self.weights, self.is_raw = weights, is_raw

    def _encode(self, name: str, kind: str | None) -> Column:
        """With remarks as they were typed, since what cleaning makes of them goes back into the data."""
        return self.cohort.encoded(name, kind)

    def column(self, name: str, kind: str | None = None) -> Column:
        read_clock = utc_times if name.endswith(IN_UTC) else local_times
        name = name.removesuffix(IN_UTC)
        variable, series = self.variable(name), self.cohort.data[name]
        if variable.kind == "date" and series.dtype.kind in "iuf" and series.min() > 1e7:
            series = series.astype("Int64").astype("string")  # 20240301
        if variable.kind in ANALYSABLE or series.dtype.kind in "iuf":
            return super().column(name, kind)
        if variable.kind != "date":
            return factor(name, *distinct_texts(series))
        dates = read_clock(series)
        if (unread := dates.isna() & series.notna()).any():
            raise DataError(
                f"'{name}' has '{series[unread].iloc[0]}'. Write its dates as year-month-day, such as 2024-03-01."
            )
        days = (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return Column(replace(variable, unit="days"), days.to_numpy(float))


def compute(scope: CleaningScope, expression: str, learnt: dict[Any, Any] | None = None) -> Column:
    """A result that is a date has that kind."""
    node = with_dates(read_expression(expression, scope.names), scope)
    kind: Kind = "date" if is_date(node, scope) else "continuous"
    column = evaluate(on_one_clock(node, scope), scope, learnt)
    return column if column.is_factor else Column(replace(column.variable, kind=kind), column.values)
