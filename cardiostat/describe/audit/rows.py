"""Checks across columns: duplicates, redundant pairs, and rows that are odd in combination."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import round_half_up
from cardiostat.core.words import plural
from cardiostat.data.column import Column
from cardiostat.data.kinds import named_like_other_unit, named_like_person, named_only_id
from cardiostat.data.patients import repeating_identifier
from cardiostat.data.scope import Scope
from cardiostat.data.shapes import rows_where
from cardiostat.describe.ranking.scores import amounts, is_nominal
from cardiostat.stats import contingency
from cardiostat.stats.correlation import pairwise
from cardiostat.stats.outliers import ellipsoid
from cardiostat.stats.ranks import midranks

SAMPLE = 5_000
MOST_PAIRS_NAMED, MOST_CATEGORIES_PAIRED, FEWEST_SHARED_ROWS = 20, 40, 10


def _repeats(frame: pd.DataFrame) -> Array:
    """Rows that equal an earlier one. Each column narrows the candidates, so few need a full comparison."""
    rows, key = np.arange(len(frame)), np.zeros(len(frame), np.int64)
    for name in sorted(frame.columns, key=lambda name: frame[name].dtype.kind != "f"):
        places, values = pd.factorize(frame[name].iloc[rows] if len(rows) < len(frame) else frame[name])
        key = pd.factorize(key * (len(values) + 1) + places + 1)[0]
        shared = np.bincount(key)[key] > 1
        if not len(rows := rows[shared]):
            break
        key = key[shared]
    repeated = np.zeros(len(frame), bool)
    if len(rows):
        repeated[rows[pd.Series(key).duplicated().to_numpy()]] = True
    return repeated


def _matches_by_chance(frame: pd.DataFrame) -> float:
    """How many pairs of rows would agree if the columns were independent."""
    sample = frame.iloc[:: max(1, len(frame) // SAMPLE)]
    agreement = [(sample[name].value_counts(normalize=True, dropna=False) ** 2).sum() for name in sample]
    return float(np.prod(agreement)) * len(frame) * (len(frame) - 1) / 2


def check_duplicates(scope: Scope) -> Iterator[Finding]:
    data = scope.cohort.data
    identifiers = [name for name in data if scope.variable(name).kind == "identifier"]
    # An identifier that mostly repeats names a centre, or a patient with several visits.
    personal = [name for name in identifiers if 2 * data[name].nunique() > data[name].count()]
    rest = data.drop(columns=personal)
    repeated = _repeats(rest) & rest.notna().any(axis=1).to_numpy()
    if repeated.any() and repeated.sum() <= 100 * _matches_by_chance(rest):
        repeated = _repeats(data) & bool(personal)
    if repeated.any():
        message = (
            f"{plural(repeated.sum(), 'row repeats', 'rows repeat')} an earlier one ({rows_where(repeated)}). "
            "If they are the same patient, use drop_duplicates()."
        )
        yield Finding("duplicate-rows", (), message)
    patient = repeating_identifier(scope)
    for name in identifiers:
        is_unknown = data[name].isna().to_numpy()
        if is_unknown.any() and (named_like_person(name) or named_only_id(name)):
            message = (
                f"'{name}' is missing in {rows_where(is_unknown)}, each of which counts as another patient. "
                "If they are later rows of the patient above, fill it in."
            )
            yield Finding("missing-ids", (name,), message)
        again = (data[name].duplicated() & data[name].notna()).to_numpy()
        if name == patient:
            consequence = "Tests and models allow for that, by clustering. If it is a slip, keep one row a patient."
        elif again.any() and name in personal and not named_like_other_unit(name):
            consequence = "Tests and models take these rows as independent. If they are one patient's, keep one."
        else:
            continue
        message = f"'{name}' repeats in {plural(again.sum(), 'row')} ({rows_where(again)}). {consequence}"
        yield Finding("duplicate-ids", (name,), message)


def correlated_pairs(columns: list[Column], limit: float) -> list[tuple[str, str, float]]:
    """Pairs with |r| over the limit, strongest first; between unordered categories, Cramér's V."""
    plain, nominal = ([column for column in columns if is_nominal(column) == side] for side in (False, True))
    pairs = []
    if len(plain) > 1:
        r, n = pairwise([amounts(column) for column in plain])
        found = np.argwhere(np.triu((np.abs(r) > limit) & (n >= FEWEST_SHARED_ROWS), 1))
        pairs = [(plain[i].name, plain[j].name, float(r[i, j])) for i, j in found]
    step = max(1, len(columns[0].values) // (20 * SAMPLE)) if columns else 1
    for a, b in combinations(nominal[:MOST_CATEGORIES_PAIRED], 2):
        counts = contingency.cross_tabulate(a.values[::step], len(a.levels), b.values[::step], len(b.levels))[1:, 1:]
        counts = contingency.without_empty(counts)
        if min(counts.shape) > 1 and counts.sum() >= 5 * max(counts.shape):
            v = float(np.sqrt(contingency.pearson(counts).statistic / counts.sum() / (min(counts.shape) - 1)))
            pairs += [(a.name, b.name, v)] * (v > limit)
    return sorted(pairs, key=lambda pair: -abs(pair[2]))


def check_redundancy(pairs: list[tuple[str, str, float]]) -> Iterator[Finding]:
    for a, b, r in pairs[:MOST_PAIRS_NAMED]:
        message = (
            f"'{a}' and '{b}' carry much the same information (correlation {round_half_up(r, 2)}). A model needs one."
        )
        yield Finding("redundant", (a, b), message)
    if rest := pairs[MOST_PAIRS_NAMED:]:
        names = tuple(dict.fromkeys(name for pair in rest for name in pair[:2]))
        yield Finding(
            "redundant", names, f"There are {len(rest):,} more such pairs; the audit's redundant() lists all."
        )


def check_combinations(columns: list[Column]) -> Iterator[Finding]:
    """Mahalanobis distances of normal scores, on which neither skew nor one extreme value stands out."""
    measured = [column for column in columns if not column.is_factor and column.missing().mean() < 0.2]
    if len(measured) < 2 or len(measured[0].values) < 10 * len(measured):
        return
    scores = np.array([column.values for column in measured])
    for row in scores:
        known = row == row
        row[known] = special.ndtri(midranks(row[known]) / (known.sum() + 1))
    region = ellipsoid(scores, 0.001 / scores.shape[1])
    if region and (odd := region.distances(scores) > region.limit).any():
        message = (
            f"{plural(odd.sum(), 'row has', 'rows have')} measurements that hardly fit together ({rows_where(odd)}), "
            "by Mahalanobis distance. Check them against the records."
        )
        yield Finding("multivariate-outliers", tuple(column.name for column in measured), message)
