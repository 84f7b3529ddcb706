"""Columns for cleaning, which may also look at identifiers, dates and text."""

from dataclasses import replace
from typing import Any

import pandas as pd

from cardiostat.core.errors import DataError
from cardiostat.data.cohort import Cohort
from cardiostat.data.column import Column, factor
from cardiostat.data.encode import distinct_texts
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.terms import read_expression
from cardiostat.data.scope import Scope
from cardiostat.data.variable import ANALYSABLE


class CleaningScope(Scope):
    """Dates count in days; identifiers and text are categories with any number of levels."""

    def column(self, name: str, kind: str | None = None) -> Column:
        variable, series = self.variable(name), self.cohort.data[name]
        if variable.kind == "date" and series.dtype.kind in "iuf" and series.min() > 1e7:
            series = series.astype("Int64").astype("string")  # 20240301
        if variable.kind in ANALYSABLE or series.dtype.kind in "iuf":
            return super().column(name, kind)
        if variable.kind != "date":
            return factor(name, *distinct_texts(series))
        dates = pd.to_datetime(series, format="ISO8601", errors="coerce", utc=True)
        if (unread := dates.isna() & series.notna()).any():
            raise DataError(
                f"'{name}' has '{series[unread].iloc[0]}'. Write its dates as year-month-day, such as 2024-03-01."
            )
        days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
        return Column(replace(variable, unit="days"), days.to_numpy(float))


def compute(cohort: Cohort, expression: str, learnt: dict[Any, Any] | None = None) -> Column:
    scope = CleaningScope(cohort)
    return evaluate(read_expression(expression, scope.names), scope, learnt)
