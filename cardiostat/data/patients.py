"""Rows that belong to one patient, and so are not independent."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural
from cardiostat.data import kinds
from cardiostat.data.scope import Labels, Scope
from cardiostat.stats.sampling import Sampling

# None finds the patient identifier; False takes the rows as independent.
Cluster: TypeAlias = Labels | bool | None

FEWEST_PATIENTS = 20  # under which a plain "id" that repeats is more likely a site's


def _candidates(scope: Scope) -> list[str]:
    """The identifiers that most plainly number patients. Where there is a ``patient_id``, no other one does."""
    names = [x for x in scope.names.all if kinds.named_like_id(x) or scope.cohort.declared(x).kind == "identifier"]
    identifiers = [name for name in names if scope.variable(name).kind == "identifier"]
    people = [name for name in identifiers if kinds.named_like_person(name)]
    plain = [name for name in identifiers if kinds.named_only_id(name)]
    return people or plain or [name for name in identifiers if not kinds.named_like_other_unit(name)]


def repeating_identifier(scope: Scope) -> str | None:
    """The column that identifies patients, if some patient has several rows."""
    patients = {}
    for name in _candidates(scope):
        known = pd.Index(scope.holding(name).data[name].dropna())
        if known.is_unique:
            if kinds.named_like_id(name):
                return None
        elif known.nunique() >= FEWEST_PATIENTS or kinds.named_like_person(name):
            patients[name] = known.nunique()
    return max(patients, key=patients.__getitem__, default=None)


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
    labels = scope.labels(name).values
    numbers = pd.factorize(np.where(np.isnan(labels), -1 - np.arange(len(labels)), labels))[0]
    if not numbers.any():
        raise DataError(f"'{name}' has one value, so it makes no clusters.")
    return Clusters(name, numbers, is_found)


def repeats_among(scope: Scope, cluster: Cluster, rows: Array | slice) -> Clusters | None:
    """The clusters of these rows, unless each row is one."""
    if (clusters := clusters_of(scope, cluster)) is None:
        return None
    kept = clusters.take(rows)
    if kept.count() == 1 and len(kept.numbers) > 1:
        raise DataError(f"The rows used are all of one '{kept.name}', which gives no variance.")
    return kept if kept.count() < len(kept.numbers) else None
