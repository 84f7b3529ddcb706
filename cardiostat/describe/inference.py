"""The result of one test or effect size."""

import math
from dataclasses import dataclass

import pandas as pd

from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Count, Number, Part, PValue, decimals_for, level_percent, with_interval
from cardiostat.core.result import Result
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.stats.estimate import Alternative, Estimate
from cardiostat.tables.rendered import RenderedTable


@dataclass(frozen=True, repr=False)
class Inference(Result):
    """A test or an effect size. ``contrast`` says what was compared with what, and so gives the sign its meaning."""

    numbers: Estimate
    subject: str
    contrast: str
    n: int
    findings: tuple[Finding, ...]
    estimate_name: str = ""
    statistic_name: str = ""
    conf_level: float = 0.95
    alternative: Alternative = "two.sided"
    notes: tuple[str, ...] = ()
    ratio: bool = False
    group_sizes: tuple[float, ...] = ()

    @property
    def estimate(self) -> float:
        """The estimate."""
        return float(self.numbers.estimate)

    @property
    def conf_int(self) -> tuple[float, float]:
        """The lower and upper limits."""
        return float(self.numbers.conf_low), float(self.numbers.conf_high)

    @property
    def statistic(self) -> float:
        """The test statistic."""
        return float(self.numbers.statistic)

    @property
    def p_value(self) -> float:
        """The p-value."""
        return float(self.numbers.p_value)

    def _group_sizes(self) -> tuple[float, ...]:
        return (self.n, *self.group_sizes)

    def tidy(self) -> pd.DataFrame:
        names = ("estimate", "conf_low", "conf_high", "statistic", "df", "p_value")
        row = {name: float(getattr(self.numbers, name)) for name in names}
        return pd.DataFrame([row | {"n": self.n, "method": self.numbers.method}])

    def glance(self) -> pd.DataFrame:
        return self.tidy().assign(
            df_denominator=self.numbers.df_denominator, alternative=self.alternative, contrast=self.contrast
        )

    def methods(self) -> str:
        sides = "" if self.alternative == "two.sided" else f", one-sided ({self.alternative})"
        return f"The analysis of {self.subject} used {self.numbers.method}{sides}."

    def _estimate_parts(self) -> tuple[Part, ...]:
        low, high = self.conf_int
        scale = high - low if math.isfinite(high - low) and high > low else self.estimate
        return with_interval(self.estimate, low, high, 2 if self.ratio else decimals_for(scale, 2, 2), self.ratio)

    def _table(self) -> Table:
        numbers = self.numbers
        columns = [(header("Contrast", align="left"), cell(self.contrast)), (header("N"), cell(Count(self.n)))]
        if self.estimate_name:
            title = f"{self.estimate_name} ({level_percent(self.conf_level)} CI)"
            columns.append((header(title), cell(*self._estimate_parts())))
        if self.statistic_name:
            columns.append((header(self.statistic_name), cell(_short(numbers.statistic))))
            if not math.isnan(numbers.df):
                second = () if math.isnan(numbers.df_denominator) else (", ", _short(numbers.df_denominator))
                columns.append((header("df"), cell(_short(numbers.df), *second)))
        if not math.isnan(numbers.p_value):
            columns.append((header("p"), cell(PValue(numbers.p_value))))
        sides = () if self.alternative == "two.sided" else (f"One-sided: the alternative is '{self.alternative}'.",)
        headers, cells = zip(*columns, strict=True)
        return RenderedTable(headers, (Row(cells),), f"{numbers.method}: {self.subject}", (*self.notes, *sides))


def _short(value: float) -> Number:
    return Number(value, 0 if float(value).is_integer() else 2)
