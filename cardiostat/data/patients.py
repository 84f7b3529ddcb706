"""Rows that belong to one patient, and so are not independent."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural
from cardiostat.data.identifiers import finest_repeating, in_index, of_patients, possible_identifiers
from cardiostat.data.scope import Labels, Scope, as_labels
from cardiostat.stats.sampling import Sampling

# None finds the patient identifier; False takes the rows as independent.
Cluster: TypeAlias = Labels | bool | None


def _identifiers(scope: Scope) -> dict[str, pd.Index]:
    """If any repeats, the known values of each identifier, whether it is a column or the DataFrame's index."""
    names = possible_identifiers(scope.names.all, scope.cohort.declared_identifiers)
    found = {name: pd.Index(scope.holding(name).data[name].dropna()) for name in names}
    if all(values.is_unique for values in found.values()):
        found = {}  # the usual case, which needs no closer look at the columns
    found = {name: values for name, values in found.items() if scope.variable(name).kind == "identifier"}
    index = scope.cohort.data.index
    for name in in_index(index, scope.names.all):
        found[name] = index.get_level_values(name).dropna()
        scope.add_grouping(name, [as_labels(name, index.get_level_values(name).to_numpy())])
    return found


def repeating_identifier(scope: Scope) -> str | None:
    """The column that identifies patients, if some patient has several rows."""
    return of_patients(_identifiers(scope))


def related_rows(scope: Scope) -> str | None:
    """The identifier of patients who repeat, or else of families, matched sets or the like."""
    return repeating_identifier(scope) or finest_repeating(_identifiers(scope))


@dataclass(frozen=True)
class Clusters:
    """Each row's cluster, numbered from 0. ``are_patients`` if they come from the patient identifier, unasked."""

    name: str
    numbers: Array
    are_patients: bool

    @property
    def noun(self) -> str:
        return "patient" if self.are_patients else "cluster"

    def count(self, rows: Array | slice = slice(None)) -> int:
        return int(np.count_nonzero(np.bincount(self.numbers[rows])))

    def take(self, rows: Array | slice) -> "Clusters":
        return Clusters(self.name, np.unique(self.numbers[rows], return_inverse=True)[1], self.are_patients)

    def design(self) -> Sampling:
        """As R's ``svydesign(ids = ~patient)``."""
        return Sampling(np.ones(len(self.numbers)), self.numbers, np.zeros(self.numbers.max() + 1, np.int64))

    def in_words(self) -> str:
        return f"the {plural(len(self.numbers), 'row')} are from {plural(self.count(), self.noun)}"

    def finding(self, consequence: str = "errors and tests are clustered by it", option: str = "cluster") -> Finding:
        message = f"'{self.name}' repeats: {self.in_words()}, so {consequence}."
        remedy = f" If the rows are independent, pass {option}=False." if self.are_patients else ""
        return Finding("clustered", (self.name,), message + remedy)

    def refusal(self, function: str, other_way: str = "") -> DataError:
        instead = f"Use {other_way}, which allows for that; or keep" if other_way else "Keep"
        return DataError(
            f"'{self.name}' repeats: {self.in_words()}, and {function} takes rows as independent. {instead} one row a "
            f"{self.noun}, with exclude() or drop_duplicates(). If the rows are independent, pass cluster=False."
        )


def clusters_of(scope: Scope, cluster: Cluster = None) -> Clusters | None:
    """The clusters that were asked for, else the patients if they repeat. A row with no label stands alone."""
    if cluster is False:
        return None
    is_found = isinstance(cluster, bool | None)
    name = repeating_identifier(scope) if isinstance(cluster, bool | None) else scope.grouping(cluster, "cluster")
    if name is None:
        return None
    return clusters_by(scope, name, is_found)


def clusters_by(scope: Scope, name: str, are_patients: bool = False) -> Clusters:
    labels = scope.labels(name).values
    numbers = pd.factorize(np.where(np.isnan(labels), -1 - np.arange(len(labels)), labels))[0]
    if not numbers.any():
        raise DataError(f"'{name}' has one value, so it makes no clusters.")
    return Clusters(name, numbers, are_patients)


def repeats_among(scope: Scope, cluster: Cluster, rows: Array | slice) -> Clusters | None:
    """The clusters of these rows, unless each row is one."""
    if (clusters := clusters_of(scope, cluster)) is None:
        return None
    kept = clusters.take(rows)
    if kept.count() == 1 and len(kept.numbers) > 1:
        raise DataError(f"The rows used are all of one '{kept.name}', which gives no variance.")
    return kept if kept.count() < len(kept.numbers) else None
