"""One logistic model a feature, fitted in batches."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.parallel import in_threads
from cardiostat.data.column import Column
from cardiostat.describe.ranking.scores import Score, amounts
from cardiostat.stats import newton
from cardiostat.stats.basis import condition
from cardiostat.stats.estimate import critical, inner, normal_deviate, normal_p
from cardiostat.stats.logistic import fit_logistic

BATCH_VALUES, BATCHES_AT_ONCE = 400_000, 32


def _wald(slope: float, error: float, gain: float) -> Score:
    reach = critical(0.95) * error
    return Score(slope, slope - reach, slope + reach, normal_p(slope / error), normal_deviate(gain, 1))


def feature_rows(column: Column) -> Array:
    """What a feature adds to a design: its indicators, or its values in SDs."""
    if len(column.levels) > 2:
        return (column.values == np.flatnonzero(column.counts())[1:, None]).astype(float)
    return amounts(column)[None] / amounts(column).std(ddof=1)


def _alone(column: Column, base: Array, y: Array) -> Score:
    """The careful way, for factors and for whatever a batch could not settle."""
    rows = ~column.missing()
    column, base, y = column.take(rows), base[:, rows], y[rows]
    own = feature_rows(column)
    fit, null = fit_logistic(np.vstack((base, own)), y), fit_logistic(base, y)
    gain, df, slopes = max(null.deviance - fit.deviance, 0.0), fit.rank - null.rank, fit.coefficients[len(base) :]
    if not df:
        return Score(flag="aliased")
    p, strength = special.chdtrc(df, gain), normal_deviate(gain, df)
    if fit.separated[len(base) :].any():
        return Score(p_value=p, strength=strength, flag="separation")
    if len(column.levels) > 2:
        return Score(float((slopes @ own).std(ddof=1)), p_value=p, strength=strength)
    return _wald(slopes[0], math.sqrt(fit.covariance[-1, -1]), gain)


def _batch(columns: Sequence[Column], base: Array, y: Array, null: newton.Fits) -> Iterator[Score | None]:
    own, present = np.zeros((len(columns), len(y))), np.array([~column.missing() for column in columns])
    for row, column, known in zip(own, columns, present, strict=True):
        rows = slice(None) if known.all() else known
        centred = amounts(column)[rows]
        centred = centred - centred.mean()
        row[rows] = centred * math.sqrt((len(centred) - 1) / inner(centred, centred))
    weights = None if present.all() else present.astype(float)
    start = np.repeat(null.coefficients, len(columns), axis=0)
    if weights is not None:
        null = newton.fit(newton.Problem(base, y, weights), start)
    fits = newton.fit(newton.Problem(base, y, weights, own=own), np.pad(start, ((0, 0), (0, 1))))
    sound = fits.converged & (np.linalg.eigvalsh(fits.information)[:, 0] > 1e-9 * len(y))
    variances = newton.solve(fits.information, np.eye(len(base) + 1)[None, :, -1:])[:, -1, 0]
    for index, gain in enumerate(null.deviance - fits.deviance):
        yield _wald(fits.coefficients[index, -1], math.sqrt(variances[index]), gain) if sound[index] else None


def screen(columns: Sequence[Column], y: Array, adjusters: Array | None = None) -> Iterator[Score]:
    """``adjusters`` is a design (terms × rows, intercept first) that every model holds too."""
    y = y.astype(float)
    base = np.ones((1, len(y))) if adjusters is None else condition(adjusters, True).columns
    null = newton.fit(newton.Problem(base, y), np.zeros((1, len(base))))
    size = max(1, min(64, BATCH_VALUES // len(y)))

    def score(some: Sequence[Column]) -> list[Score]:
        single = [column for column in some if len(column.levels) <= 2]
        batched = _batch(single, base, y, null)
        return [(next(batched) if len(column.levels) <= 2 else None) or _alone(column, base, y) for column in some]

    batches = [columns[start : start + size] for start in range(0, len(columns), size)]
    for start in range(0, len(batches), BATCHES_AT_ONCE):
        for scores in in_threads(score, batches[start : start + BATCHES_AT_ONCE], len(y) > 2_000):
            yield from scores
