"""Measures from 2×2 tables. Rows are exposed, then unexposed; columns are event, then no event."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import Estimate, critical, normal_p, wilson_interval
from cardiostat.stats.fisher import fisher_two_by_two


def _on_log_scale(method: str, top: float, bottom: float, variance: float, conf_level: float) -> Estimate:
    if not (top > 0 and bottom > 0 and variance > 0):
        return Estimate(method, top / bottom if bottom else math.inf if top else math.nan)
    ratio, error = top / bottom, math.sqrt(variance)
    reach = math.exp(critical(conf_level) * error)
    return Estimate(method, ratio, ratio / reach, ratio * reach, p_value=normal_p(math.log(ratio) / error))


def odds_ratio(counts: Array, conf_level: float) -> Estimate:
    """With an empty cell the ratio is 0 or infinite, and its one finite limit is the exact one."""
    (a, b), (c, d) = counts.tolist()
    if counts.all():
        return _on_log_scale("Woolf's limits", a * d, b * c, float((1 / counts).sum()), conf_level)
    return replace(fisher_two_by_two(counts.astype(int), conf_level=conf_level), method="exact limits")


def risk_ratio(counts: Array, conf_level: float) -> Estimate:
    (a, b), (c, d) = counts.tolist()
    variance = b / (a * (a + b)) + d / (c * (c + d)) if a and c else math.inf
    return _on_log_scale("Katz's limits", a / (a + b), c / (c + d), variance, conf_level)


def proportion(count: float, n: float, conf_level: float) -> Estimate:
    return (
        Estimate("Wilson's limits", count / n, *wilson_interval(count / n, n, critical(conf_level)))
        if n
        else Estimate("")
    )


def risk_difference(counts: Array, conf_level: float, wald: bool = False) -> Estimate:
    """Newcombe's hybrid score limits (Stat Med 1998;17:873-890) keep their coverage near 0 and 1, unlike Wald's."""
    first, second = (proportion(row[0], row.sum(), conf_level) for row in counts)
    difference = first.estimate - second.estimate
    if wald:
        reach = critical(conf_level) * math.sqrt((counts.prod(axis=1) / counts.sum(axis=1) ** 3.0).sum())
        return Estimate("Wald limits", difference, max(difference - reach, -1), min(difference + reach, 1))
    below = math.hypot(first.estimate - first.conf_low, second.conf_high - second.estimate)
    above = math.hypot(first.conf_high - first.estimate, second.estimate - second.conf_low)
    return Estimate("Newcombe's limits", difference, difference - below, difference + above)


def mantel_haenszel(tables: Array, correct: bool, conf_level: float) -> tuple[Estimate, Estimate]:
    """The common odds ratio with the Cochran-Mantel-Haenszel test, and the common risk ratio."""
    (a, b), (c, d) = np.moveaxis(tables.astype(float), 0, -1)
    n = a + b + c + d
    r, s, p = a * d / n, b * c / n, (a + d) / n
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = (p @ r / r.sum() ** 2 + (p @ s + (1 - p) @ r) / (r.sum() * s.sum()) + (1 - p) @ s / s.sum() ** 2) / 2
        top, bottom = (a * (c + d) / n).sum(), (c * (a + b) / n).sum()
        spread = (((a + b) * (c + d) * (a + c) - a * c * n) / n**2).sum() / (top * bottom)
    odds = _on_log_scale("Robins, Breslow and Greenland's limits", r.sum(), s.sum(), variance, conf_level)
    gap = abs((a - (a + b) * (a + c) / n).sum())
    statistic = (gap - 0.5 * (correct and gap >= 0.5)) ** 2 / (
        (a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1))
    ).sum()
    odds = replace(odds, statistic=statistic, df=1, p_value=special.chdtrc(1, statistic))
    return odds, _on_log_scale("Greenland and Robins' limits", top, bottom, spread, conf_level)


def breslow_day(tables: Array, common: float) -> Estimate:
    """The test that the strata share one odds ratio, with Tarone's correction."""
    method = "Breslow-Day test with Tarone's correction"
    tables = tables[tables.sum(axis=1).all(axis=1) & tables.sum(axis=2).all(axis=1)].astype(float)
    if len(tables) < 2 or not 0 < common < math.inf:
        return Estimate(method)
    exposed, events, n = tables[:, 0].sum(axis=1), tables[:, :, 0].sum(axis=1), tables.sum(axis=(1, 2))
    middle = n + (common - 1) * (exposed + events)
    fitted = (
        2 * common * exposed * events / (middle + np.sqrt(middle**2 - 4 * (common - 1) * common * exposed * events))
    )
    variance = 1 / (1 / fitted + 1 / (exposed - fitted) + 1 / (events - fitted) + 1 / (n - exposed - events + fitted))
    gaps = tables[:, 0, 0] - fitted
    statistic = max((gaps**2 / variance).sum() - gaps.sum() ** 2 / variance.sum(), 0.0)
    return Estimate(method, statistic=statistic, df=len(tables) - 1, p_value=special.chdtrc(len(tables) - 1, statistic))
