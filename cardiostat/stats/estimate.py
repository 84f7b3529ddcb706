"""The record that tests and effect sizes return, and the tail arithmetic that they share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array

Alternative = Literal["two.sided", "less", "greater"]
ALTERNATIVES = ("two.sided", "less", "greater")


@dataclass(frozen=True)
class Estimate:
    """Whatever a method does not give is NaN."""

    method: str
    estimate: float = math.nan
    conf_low: float = math.nan
    conf_high: float = math.nan
    statistic: float = math.nan
    df: float = math.nan
    p_value: float = math.nan
    df_denominator: float = math.nan


def sided_p(lower: float, upper: float, alternative: Alternative) -> float:
    """The p-value from the probabilities of the two tails."""
    return float({"less": lower, "greater": upper, "two.sided": min(2 * min(lower, upper), 1.0)}[alternative])


def normal_p(z: float, alternative: Alternative = "two.sided") -> float:
    return sided_p(special.ndtr(z), special.ndtr(-z), alternative)


def student_p(t: float, df: float, alternative: Alternative = "two.sided") -> float:
    return sided_p(special.stdtr(df, t), special.stdtr(df, -t), alternative)


def tail_area(conf_level: float, alternative: Alternative = "two.sided") -> float:
    return (1 - conf_level) / (2 if alternative == "two.sided" else 1)


def critical(conf_level: float, df: float = math.inf, alternative: Alternative = "two.sided") -> float:
    """How many standard errors an interval reaches."""
    tail = tail_area(conf_level, alternative)
    return -float(special.ndtri(tail) if math.isinf(df) else special.stdtrit(df, tail))


def open_side(low: float, high: float, alternative: Alternative) -> tuple[float, float]:
    return (-math.inf if alternative == "less" else low, math.inf if alternative == "greater" else high)


def falling_root(function: Callable[[float], float], guess: float, step: float) -> float:
    """Where a decreasing function crosses zero, searching outward from a guess."""
    from scipy.optimize import brentq

    direction = 1.0 if function(guess) > 0 else -1.0
    near, far = guess, guess + direction * step
    for _ in range(200):
        if function(far) * direction <= 0:
            return float(brentq(function, min(near, far), max(near, far), xtol=1e-13 * step, rtol=1e-13, maxiter=500))
        near, far = far, far + 2 * (far - near)
    return direction * math.inf


def normal_deviate(statistic: float, df: float) -> float:
    """The |z| that has the p-value of this chi-squared, also where that p underflows."""
    if df == 1:
        return math.sqrt(max(statistic, 0.0))
    p = special.chdtrc(df, statistic)
    if not p < 1e-300:
        return -float(special.ndtri(p / 2))
    shape, x = df / 2, statistic / 2
    log_p = (shape - 1) * math.log(x) - x - math.lgamma(shape) - math.log1p(-(shape - 1) / x)
    return -float(special.ndtri_exp(log_p - math.log(2)))


def wilson_interval(proportion: float, n: float, z: float) -> tuple[float, float]:
    """Wilson's score limits, as R's ``prop.test(correct = FALSE)`` gives them."""
    centre = (proportion + z * z / (2 * n)) / (1 + z * z / n)
    reach = z * math.sqrt(proportion * (1 - proportion) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    return (0.0 if proportion == 0 else centre - reach), (1.0 if proportion == 1 else centre + reach)


def inner(a: Array, b: Array) -> float:
    """A dot product that does not wake BLAS's threads, which costs more than the sum."""
    return float(np.einsum("i,i->", a, b))
