"""Scoring and ordering a list of features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.parallel import run_tasks
from cardiostat.core.progress import progress
from cardiostat.data.column import Column
from cardiostat.describe.ranking.scores import METHODS, Score
from cardiostat.describe.ranking.screen import screen

FEWEST_ROWS = 4


@dataclass(frozen=True)
class Feature:
    """A variable, or the indicator of one ``level`` of it."""

    column: Column
    level: str | None
    label: str


def as_features(column: Column, by_level: bool) -> Iterator[Feature]:
    if len(column.levels) == 2:
        yield Feature(column, column.variable.marked_level(), column.variable.marked_title(column.variable.title))
    elif by_level and len(column.levels) > 2:
        entry = replace(column.variable, kind="binary", levels=("0", "1"), codes=(), reference=None, event=None)
        for level in column.levels:
            indicator = column.per_level([own == level for own in column.levels], -1).astype(np.int8)
            yield Feature(Column(entry, indicator), level, f"{entry.title}: {level}")
    else:
        yield Feature(column, None, column.variable.title)


def _present(column: Column, y: Array) -> tuple[Column, Array]:
    missing = column.missing()
    return (column.take(~missing), y[~missing]) if missing.any() else (column, y)


def _unscorable(column: Column, y: Array) -> Score | None:
    column, y = _present(column, y)
    if len(y) and column.values.min() == column.values.max():
        return Score(flag="constant")
    return Score(flag="no-rows") if len(y) < FEWEST_ROWS or y.min() == y.max() else None


def score_columns(
    columns: Sequence[Column], y: Array, method: str, bins: int | None = None, adjusters: Array | None = None
) -> list[Score]:
    """Each column on the rows where it is known."""
    refused = [_unscorable(column, y) for column in columns]
    usable = [column for column, refusal in zip(columns, refused, strict=True) if refusal is None]
    function = METHODS[method].score
    scores = screen(usable, y, adjusters) if function is None else (function(*_present(c, y), bins) for c in usable)
    found = iter(list(progress(scores, len(usable), "Ranking")))
    return [refusal or next(found) for refusal in refused]


def ranks_of(scores: Sequence[Score]) -> Array:
    """1 for the strongest. Ties share the better rank, and a feature with no score has none."""
    # Ten figures, so that rounding error cannot break a tie.
    weakness = -np.array([float(f"{score.strength:.10g}") for score in scores])
    return np.where(np.isnan(weakness), np.nan, np.searchsorted(np.sort(weakness), weakness) + 1)


Job = tuple[Sequence[Column], Array, str, int | None, Array | None]


def _resampled_ranks(job: Job, clusters: Array | None, seeds: Sequence[np.random.SeedSequence]) -> list[Array]:
    columns, y, method, bins, adjusters = job
    sides, ranks = [np.flatnonzero(y == side) for side in (0, 1)], []
    for rng in map(np.random.default_rng, seeds):
        if clusters is None:
            rows = np.concatenate([rng.choice(side, len(side)) for side in sides])
        else:
            count = clusters.max() + 1
            times_drawn = np.bincount(rng.integers(0, count, count), minlength=count)
            rows = np.repeat(np.arange(len(y)), times_drawn[clusters])
        drawn = [column.take(rows) for column in columns]
        found = ranks_of(score_columns(drawn, y[rows], method, bins, None if adjusters is None else adjusters[:, rows]))
        ranks.append(np.nan_to_num(found, nan=len(columns)))
    return ranks


def rank_limits(job: Job, clusters: Array | None, resamples: int, seed: int, workers: int | None) -> Array:
    """The central 95% of each feature's ranks over bootstrap samples, of rows within each outcome or of clusters."""
    seeds = np.random.SeedSequence(seed).spawn(resamples)
    tasks = [(job, clusters, seeds[start : start + 10]) for start in range(0, resamples, 10)]
    ranks = np.concatenate(run_tasks(_resampled_ranks, tasks, "Resampling ranks", workers))
    return np.column_stack(
        (np.quantile(ranks, 0.025, axis=0, method="lower"), np.quantile(ranks, 0.975, axis=0, method="higher"))
    )
