"""From a test's formula to its samples: one, several, or paired."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.words import plural, quoted
from cardiostat.data.column import Column, complete_rows
from cardiostat.data.encode import as_factor
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import Call, Node
from cardiostat.data.formula.terms import Formula, read_formula
from cardiostat.data.missing_codes import refuse_codes
from cardiostat.data.patients import Cluster, Clusters, repeats_among
from cardiostat.data.scope import Scope


@dataclass(frozen=True)
class Samples:
    """Paired data are one sample, of their differences."""

    values: list[Array]
    labels: tuple[str, ...]
    measure: str
    grouping: str
    findings: tuple[Finding, ...]
    paired: bool = False
    clusters: Clusters | None = None  # of the values end to end, where patients repeat

    @property
    def n(self) -> int:
        return sum(map(len, self.values))

    @property
    def subject(self) -> str:
        return f"{self.measure} by {self.grouping}" if self.grouping else self.measure

    @property
    def sizes(self) -> tuple[int, ...]:
        """The patients in each sample."""
        rows = [len(values) for values in self.values]
        if self.clusters is None:
            return tuple(rows)
        return tuple(self.clusters.count(slice(*ends)) for ends in pairwise(np.cumsum([0, *rows])))

    def contrast(self, mu: float = 0.0) -> str:
        against = f" against {mu:g}" if mu or len(self.labels) == 1 else ""
        return (" − " if len(self.labels) == 2 else ", ").join(self.labels) + against


def complete(*columns: Column) -> tuple[list[Column], tuple[Finding, ...]]:
    """The columns on their common complete rows, with the findings that bear on a test."""
    rows, dropped = complete_rows({column.name: column.missing() for column in columns})
    # Here the function, not the inferred kind, decides whether codes are amounts.
    own = [f for column in columns for f in column.variable.findings if f.code != "coded-as-category"]
    return [column.take(rows) for column in columns], distinct((*own, *dropped))


def repeats_in(scope: Scope, cluster: Cluster, columns: Sequence[Column]) -> Clusters | None:
    """The clusters of the columns' complete rows. An identifier that is itself analysed makes none."""
    known = ~np.logical_or.reduce([column.missing() for column in columns])
    clusters = repeats_among(scope, cluster, known)
    return None if clusters is None or clusters.name in (column.name for column in columns) else clusters


def refuse_repeats(clusters: Clusters | None, function: str, other_way: str = "") -> None:
    if clusters:
        raise clusters.refusal(function, other_way)


def amounts_of(column: Column) -> Array:
    """The values as numbers, for a function that takes even a few codes as amounts."""
    return (refuse_codes(column) if column.is_factor else column).numbers()


def _nodes(formula: Formula, function: str) -> list[Node]:
    response = formula.response
    left = response.arguments if isinstance(response, Call) and response.function == "Pair" else [response]
    return [node for node in (*left, *formula.single_terms(function)) if node is not None]


def two_columns(
    source: str, scope: Scope, function: str, cluster: Cluster
) -> tuple[list[Column], tuple[Finding, ...], Clusters | None]:
    """``a ~ b``, ``~ a + b`` or ``Pair(a, b) ~ 1``."""
    nodes = _nodes(read_formula(source, scope), function)
    if len(nodes) != 2:
        raise FormulaError(f"{function} needs two variables, as in \"a ~ b\", but '{source}' has {len(nodes)}.")
    columns = [evaluate(node, scope) for node in nodes]
    return *complete(*columns), repeats_in(scope, cluster, columns)


def as_counts(given: ArrayLike, data: object, dimensions: int | None = None) -> Array:
    """Published counts, in place of a formula and data."""
    try:
        counts = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise FormulaError('The first argument must be a formula such as "sex ~ cad", or a table of counts.') from error
    if data is not None or counts.ndim not in ((dimensions,) if dimensions else (1, 2)):
        nested = "[[12, 8], [5, 15]]" if dimensions != 3 else "[[[12, 8], [5, 15]], [[4, 6], [2, 9]]]"
        raise FormulaError(f"Pass a formula and then the data; or counts alone, as in {nested}.")
    if len(odd := counts[~((counts >= 0) & (counts == counts.round()) & np.isfinite(counts))]):
        raise DataError(f"{odd[0]:g} is no count. Pass whole numbers of patients, not percentages.")
    return counts.astype(np.int64)


def split_by(groups: Array, count: int) -> tuple[Array, list[slice]]:
    """The row order that puts the groups one after another, and each group's stretch. Code -1 is in none."""
    ends = np.cumsum(np.bincount(groups + 1, minlength=count + 1)).tolist()
    return np.argsort(groups, kind="stable"), [slice(*ends[index : index + 2]) for index in range(count)]


def _groups(column: Column, function: str, exactly_two: bool) -> tuple[Column, list[Finding]]:
    groups, empty = as_factor(column).observed()
    count = len(groups.levels)
    if count < 2 or (exactly_two and count > 2):
        way_out = (
            "Use oneway_test or kruskal_test, or put the measurement before the ~" if count > 2 else "Check the data"
        )
        raise DataError(
            f"{function} compares two groups, but '{column.name}' has {plural(count, 'value')}: "
            f"{quoted(groups.levels, 5)}. {way_out}."
        )
    return groups, empty


def widen(
    measure: Column, visit: Column, scope: Scope, id: str, function: str
) -> tuple[list[Column], tuple[Finding, ...]]:
    """Two rows a patient into two columns, matched by identifier."""
    visit, _ = _groups(visit, function, exactly_two=True)
    patient, patients = pd.factorize(scope.cohort[id])
    rows, dropped = complete_rows({id: patient < 0, visit.name: visit.missing()})
    slots = 2 * patient[rows] + visit.values[rows]
    if (repeats := np.bincount(slots)).max() > 1:
        who, when = divmod(int(repeats.argmax()), 2)
        raise DataError(f"'{id}' has {patients[who]} more than once at {visit.name} = {visit.levels[when]}. Keep one.")
    wide = np.full(2 * len(patients), -1 if measure.is_factor else np.nan, measure.values.dtype)
    wide[slots] = measure.values[rows]
    columns = [
        Column(replace(measure.variable, name=f"{measure.name} at {level}"), wide[k::2])
        for k, level in enumerate(visit.levels)
    ]
    pair, findings = complete(*columns)
    return pair, (*dropped, *findings)


def read_samples(
    source: str,
    scope: Scope,
    function: str,
    cluster: Cluster,
    *,
    paired: bool = False,
    id: str | None = None,
    several: bool = False,
) -> Samples:
    formula = read_formula(source, scope)
    columns = [evaluate(node, scope) for node in _nodes(formula, function)]
    side_by_side = formula.response is None or not formula.terms
    paired = paired or id is not None or (formula.response is not None and side_by_side and len(columns) == 2)
    if len(columns) != 2 and (len(columns) != 1 or paired or several):
        raise FormulaError(
            f"{function} needs a formula such as \"chol ~ cad\", but '{source}' has {len(columns)} variables."
        )
    clusters = None if id is not None else repeats_in(scope, cluster, columns)
    if paired:
        if id is not None:
            pair, findings = widen(columns[0], columns[1], scope, id, function)
        elif not side_by_side and columns[1].variable.kind == "binary":
            raise FormulaError(
                f"Rows cannot be paired by their order. Name the patient's identifier with id=, or put the two "
                f"measurements in two columns and write \"Pair(before, after) ~ 1\" in place of '{source}'."
            )
        else:
            pair, findings = complete(*columns)
        names = tuple(column.name for column in pair)
        differences = amounts_of(pair[0]) - amounts_of(pair[1])
        return Samples([differences], names, " and ".join(names), "", findings, paired=True, clusters=clusters)
    (measure, *rest), findings = complete(*columns)
    if not rest:
        return Samples([amounts_of(measure)], (measure.name,), measure.name, "", findings, clusters=clusters)
    if formula.response is None:
        raise FormulaError(f"'{source}' names two columns. Pass paired=True, or write \"measurement ~ group\".")
    groups, empty = _groups(rest[0], function, exactly_two=not several)
    order, stretches = split_by(groups.values, len(groups.levels))
    values = amounts_of(measure)[order]
    by_group = [values[part] for part in stretches]
    clusters = clusters.take(order) if clusters else None
    return Samples(by_group, groups.levels, measure.name, groups.name, (*findings, *empty), clusters=clusters)
