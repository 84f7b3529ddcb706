"""Terms put in order without the learner: by a ranking, by JMIM, or by their entry into the lasso."""

from collections.abc import Iterator

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.parallel import MANY_ROWS, in_threads
from cardiostat.data.column import Column
from cardiostat.describe.ranking.features import ranks_of, score_columns
from cardiostat.predict.coding import filled, learn_coding, typical
from cardiostat.predict.estimators import lasso_coefficients
from cardiostat.predict.features import Training
from cardiostat.predict.selection.space import Space
from cardiostat.stats.jmim import equal_width_bins, jmim

JMIM_BINS = 10
UNPENALISED = 1e3  # a column this much larger pays next to no penalty
Ordered = Iterator[tuple[int, float]]  # terms with their scores


def _by_ranking(training: Training, space: Space, method: str, bins: int | None) -> Ordered:
    """A term of several columns ranks as the best of them."""
    features = list(training.features.by_name.values())
    scores = score_columns([feature.column for feature in features], training.y, method, bins)
    place = {term: index for index, term in enumerate(space.terms)}
    for index in np.argsort(ranks_of(scores), kind="stable"):
        if space.forced[place[features[index].term]] or not np.isnan(scores[index].strength):
            yield place[features[index].term], scores[index].score


def _by_jmim(training: Training, space: Space, bins: int | None, chosen: Array) -> Ordered:
    def codes(column: Column) -> Array:
        values = filled(column, typical(column)).values if column.missing().any() else column.values
        return values if column.is_factor else equal_width_bins(values, bins or JMIM_BINS)

    def fits(term: int) -> bool:
        return bool(space.allows(chosen | (np.arange(len(chosen)) == term)))

    # The first column of a spline or a polynomial orders the patients as its variable does.
    columns = [training.features.column(names[0]) for names in training.features.terms().values()]
    return jmim(
        in_threads(codes, columns, len(training.y) > MANY_ROWS), training.y, np.flatnonzero(space.forced).tolist(), fits
    )


def _by_lasso(training: Training, space: Space) -> Ordered:
    """With the penalty at which each term enters."""
    coding, x = learn_coding(training.features)
    place, y = {term: index for index, term in enumerate(space.terms)}, training.y * 1.0
    owner = np.array([place[slot.term] for slot in coding.slots], int)
    z = (x.T - coding.centre) / coding.spread
    top = np.abs((y - y.mean()) @ z).max(initial=1e-9) / len(y)
    z[:, space.forced[owner]] *= UNPENALISED
    for penalty in top * np.geomspace(0.98, 0.005, 60) if len(owner) else ():
        sizes = np.abs(lasso_coefficients(z, y, None, penalty * len(y))[1:])
        yield from ((owner[index], penalty) for index in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)])


def in_order(
    training: Training, space: Space, method: str, bins: int | None, most: int
) -> dict[int, tuple[float, Array]]:
    """For each size up to ``most``: the score of the last term to enter, and the subset. Forced terms come first."""
    chosen, path = space.forced.copy(), {}
    if chosen.any():
        path[int(chosen.sum())] = np.nan, chosen.copy()
    if method == "jmim":
        ordered = _by_jmim(training, space, bins, chosen)
    else:
        ordered = _by_lasso(training, space) if method == "lasso" else _by_ranking(training, space, method, bins)
    for term, score in ordered if chosen.sum() < most else ():
        trial = chosen.copy()
        trial[[term, *space.needs[space.needs[:, 0] == term, 1]]] = True
        if chosen.sum() < (size := int(trial.sum())) <= most and space.affordable(trial):
            chosen[:], path[size] = trial, (score, trial)
        if chosen.sum() >= most:
            break
    return path
