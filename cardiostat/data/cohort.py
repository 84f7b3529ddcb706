"""A cohort: patients' data with their codebook.

The verbs import their work when called, because it evaluates formulas, which need this module first.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, Literal, TypeAlias

import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding
from cardiostat.core.parallel import MANY_ROWS, in_threads
from cardiostat.core.words import plural
from cardiostat.data.codebook import Codebook, Entries
from cardiostat.data.column import Column
from cardiostat.data.encode import decode, encode
from cardiostat.data.first_rows import fill_identifier
from cardiostat.data.flow import Flow, Step
from cardiostat.data.frames import Names, as_frame
from cardiostat.data.personal import patient_numbers, screened
from cardiostat.data.variable import Variable

OutlierRule = Literal["iqr", "range", "mahalanobis"]


@checked
class Cohort:
    """A DataFrame (``data``) with its ``codebook`` and its ``log`` of cleaning. Each verb returns a new cohort.

    Coded values take their labels, and the codebook's missing codes become missing.

    >>> d = Cohort(pd.DataFrame({"sex": [1, 0, 9]}), {"sex": {"levels": {0: "female", 1: "male"}, "missing": [9]}})
    >>> d.data["sex"].tolist()
    ['male', 'female', nan]
    """

    def __init__(
        self, data: Any, codebook: Entries = (), *, log: Iterable[Step] = (), findings: Iterable[Finding] = ()
    ) -> None:
        self.data: pd.DataFrame = as_frame(data)
        self.log, self.findings = tuple(log), tuple(findings)
        self._declared: dict[str, Variable] = {}
        names = Names(self.data.columns)
        for entry in Codebook(codebook).values():
            # One codebook may serve several files, so an entry without a column is no fault.
            if (name := names.find(entry.name)) is not None:
                self._declared[name] = replace(entry, name=name)
        if not self.log:  # once rows are excluded, the row above may be another patient's
            self.findings += tuple(fill_identifier(self.data, self.declared_identifiers))
        for entry in list(self._declared.values()):
            self._apply(entry)

    def _apply(self, entry: Variable) -> None:
        """Put the entry's labels and missing codes into effect in the data."""
        if entry.codes or entry.missing:
            column = self.encoded(entry.name)
            if len(column.values):
                numeric_levels = column.is_factor and not entry.codes and self.data[entry.name].dtype.kind in "iuf"
                self.data[entry.name] = column.numbers() if numeric_levels else decode(column)
                self._declared[entry.name] = column.variable

    def declared(self, name: str) -> Variable:
        """The entry as far as it was given, before anything is inferred."""
        return self._declared.get(name) or Variable(name)

    @cached_property
    def _patients(self) -> Array | None:
        return patient_numbers(self.data, self.declared_identifiers)

    def encoded(
        self, name: str, kind: str | None = None, find_patients: Callable[[], Array | None] | None = None
    ) -> Column:
        """One column with its complete entry; as this kind, if one is given.

        ``find_patients`` gives each row's patient, where this cohort lacks the identifier.
        """
        series, entry = self.data[name], self.declared(name)
        entry = entry.updated(kind=kind) if kind else entry
        column = encode(series, entry)
        holds_text = series.dtype.kind not in "iufb" or bool(entry.codes)
        if column.is_factor and holds_text:
            return screened(column, entry, find_patients or (lambda: self._patients))
        return column

    @property
    def declared_identifiers(self) -> list[str]:
        """The columns that were given that kind, whatever their names."""
        return [name for name, entry in self._declared.items() if entry.kind == "identifier"]

    @property
    def codebook(self) -> Codebook:
        """An entry for every column: what was declared, completed from the data."""
        return Codebook(in_threads(lambda name: self.encoded(name).variable, list(self.data), len(self) > MANY_ROWS))

    def changed(
        self, data: pd.DataFrame, step: Step, entries: Iterable[Variable] = (), findings: Iterable[Finding] = ()
    ) -> "Cohort":
        """The cohort after one step. Kinds are settled first, so that fewer rows cannot change them."""
        settled = self.codebook if step.excluded else self._declared
        book = {**settled, **{entry.name: entry for entry in entries}}
        return Cohort(data, book, log=(*self.log, step), findings=(*self.findings, *findings))

    def declare(self, name: str, /, **fields: Any) -> "Cohort":
        """Set these codebook fields of one variable.

        >>> import cardiostat as cs
        >>> cs.datasets.cleveland().declare("chol", label="Cholesterol").codebook["chol"].title_with_unit
        'Cholesterol, mg/dL'
        """
        name = Names(self.data.columns).get(name)
        old, data = self.declared(name), self.data.copy(deep=False)
        new = old.updated(**fields)
        if (
            old.codes
            and new.codes
            and dict(zip(old.codes, old.levels, strict=True)) != dict(zip(new.codes, new.levels, strict=True))
        ):
            # The column holds the old labels, and the new ones are given by code.
            relabelled = {
                level: dict(zip(new.codes, new.levels, strict=True)).get(code, code)
                for code, level in zip(old.codes, old.levels, strict=True)
            }
            data[name] = data[name].astype(object).map(lambda level: relabelled.get(level, level), na_action="ignore")
        return Cohort(data, self._declared | {name: new}, log=self.log, findings=self.findings)

    def exclude(
        self, condition: str, reason: str | None = None, *, missing: Literal["keep", "exclude"] = "keep"
    ) -> "Cohort":
        """Drop the rows that meet a condition. Rows for which it is not known are counted, and kept by default.

        >>> import cardiostat as cs
        >>> len(cs.datasets.cleveland().exclude("age < 40", reason="Under 40"))
        288
        """
        from cardiostat.data.cleaning import rows

        return rows.exclude(self, condition, reason, missing)

    def drop_duplicates(self, on: str | Iterable[str] | None = None) -> "Cohort":
        """Keep the first of the rows that agree in every column, or in the columns ``on``.

        >>> len(Cohort({"id": ["a", "a", "b"], "age": [50, 50, 61]}).drop_duplicates())
        2
        """
        from cardiostat.data.cleaning import rows

        return rows.drop_duplicates(self, on)

    def drop_outliers(
        self,
        variables: str | Iterable[str] | None = None,
        *,
        method: OutlierRule = "iqr",
        k: float = 1.5,
        alpha: float = 0.001,
    ) -> "Cohort":
        """Drop rows with an outlier in the variables (by default, all continuous ones), judged on all rows together.

        ``"iqr"`` uses ``k`` interquartile ranges beyond the quartiles (Tukey, Exploratory Data Analysis, 1977);
        ``"range"`` the codebook's plausible range; ``"mahalanobis"`` the χ² quantile 1 − ``alpha``.

        >>> import cardiostat as cs
        >>> len(cs.datasets.cleveland().drop_outliers("chol"))
        298
        """
        from cardiostat.data.cleaning import outliers

        return outliers.drop(self, variables, method, k, alpha)

    def cap_outliers(
        self,
        variables: str | Iterable[str] | None = None,
        *,
        method: OutlierRule = "iqr",
        k: float = 1.5,
        alpha: float = 0.001,
    ) -> "Cohort":
        """Move the outliers of :meth:`drop_outliers` to their limits, and keep their rows.

        >>> import cardiostat as cs
        >>> round(float(cs.datasets.cleveland().cap_outliers("chol")["chol"].max()))
        371
        """
        from cardiostat.data.cleaning import outliers

        return outliers.cap(self, variables, method, k, alpha)

    def derive(self, **expressions: str) -> "Cohort":
        """Compute columns in the formula language. Each may use the ones before it.

        >>> Cohort({"weight": [81], "height": [180]}).derive(bmi="weight / (height / 100)^2")["bmi"].round(1).tolist()
        [25.0]
        """
        from cardiostat.data.cleaning import columns

        return reduce(lambda cohort, pair: columns.derive(cohort, *pair), expressions.items(), self)

    def cut(
        self,
        name: str,
        breaks: Sequence[float] | None = None,
        *,
        labels: Sequence[str] | None = None,
        right: bool = False,
        into: str | None = None,
    ) -> "Cohort":
        """Band a measurement at ``breaks`` or at the codebook's cut points, in place or ``into`` a new column.

        A value on a break goes to the band above it, or below with ``right=True``. The outer bands are open.

        >>> import cardiostat as cs
        >>> cs.datasets.cleveland().cut("age", [50, 65]).codebook["age"].levels
        ('<50', '50 to <65', '≥65')
        """
        from cardiostat.data.cleaning import columns

        return columns.cut(self, name, breaks, labels, right, into)

    def recode(self, name: str, mapping: Mapping[Any, Any], *, into: str | None = None) -> "Cohort":
        """Replace values, in place or ``into`` a new column. ``None`` makes a value missing; the rest stay.

        >>> import cardiostat as cs
        >>> scan = {"fixed defect": "abnormal", "reversible defect": "abnormal"}
        >>> cs.datasets.cleveland().recode("thal", scan).codebook["thal"].levels
        ('normal', 'abnormal')
        """
        from cardiostat.data.cleaning import columns

        return columns.recode(self, name, mapping, into)

    def join(self, other: "Data", on: str | Iterable[str], *, how: Literal["left", "inner"] = "left") -> "Cohort":
        """Add another table's columns by identifier. Duplicate or mostly unmatched identifiers are refused.

        >>> Cohort({"id": ["a", "b"]}).join({"id": ["b", "a"], "ldl": [3.1, 4.2]}, on="id")["ldl"].tolist()
        [4.2, 3.1]
        """
        from cardiostat.data.cleaning import join

        return join.join(self, as_cohort(other), on, how)

    def flow(self) -> Flow:
        """The participant flow: a table of exclusions, whose ``plot()`` is the STROBE diagram.

        von Elm and others, Lancet 2007;370:1453-1457.

        >>> import cardiostat as cs
        >>> cs.datasets.cleveland().exclude("age < 40", reason="Under 40").flow().tidy()["remaining"].tolist()
        [303, 288]
        """
        return Flow(self.log, len(self), self.findings)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, name: str) -> pd.Series:
        return self.data[Names(self.data.columns).get(name)]

    def __repr__(self) -> str:
        return f"Cohort of {plural(len(self), 'row')} and {plural(self.data.shape[1], 'variable')}\n{self.codebook!r}"


Data: TypeAlias = Cohort | pd.DataFrame | Mapping[str, Any]


def as_cohort(data: Data | None) -> Cohort:
    cohort = data if isinstance(data, Cohort) else Cohort(data)
    if not len(cohort):
        raise DataError("The data have no rows. Check the file, and any exclusions that came before.")
    return cohort
