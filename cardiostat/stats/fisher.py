"""Fisher's exact test."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import Alternative, Estimate, falling_root, tail_area
from cardiostat.stats.fisher_network import TIE, exact_p

EXACT = "Fisher's exact test"
MOST_TABLES, FEWEST_TABLES = 100_000, 2_000
SIMULATED_CELLS = 5_000_000


def _hypergeometric(counts: Array) -> tuple[Array, Array]:
    """The possible first cells, less the observed one, and their log probabilities up to a constant."""
    (a, b), (c, d) = counts
    shift = np.arange(-min(a, d), min(b, c) + 1)
    return shift, -special.gammaln(np.array([a + shift, b - shift, c - shift, d + shift]) + 1).sum(axis=0)


def _two_by_two_p(counts: Array, alternative: Alternative) -> float:
    shift, log_weight = _hypergeometric(counts)
    extreme = {"less": shift <= 0, "greater": shift >= 0, "two.sided": log_weight <= log_weight[shift == 0] + TIE}
    return min(float(special.softmax(log_weight)[extreme[alternative]].sum()), 1.0)


def _simulated(counts: Array, seed: int) -> Estimate:
    from scipy.stats import random_table

    # Sorted margins make the result independent of the order and names of the levels.
    margins = sorted((sorted(counts.sum(axis=axis).tolist()) for axis in (0, 1)), key=lambda m: (len(m), m))
    log_factorial = special.gammaln(np.arange(margins[0][-1] + 1) + 1)
    observed, sampler = log_factorial[counts].sum(), random_table(*margins, seed=np.random.default_rng(seed))
    batch = max(1, min(1000, SIMULATED_CELLS // counts.size))
    most = min(MOST_TABLES, max(FEWEST_TABLES, SIMULATED_CELLS // counts.size))
    draws = extreme = 0
    while draws < most:
        extreme += int((log_factorial[sampler.rvs(batch)].sum(axis=(1, 2)) >= observed - TIE).sum())
        draws += batch
    method = f"Fisher's test, simulated ({draws:,} tables, seed {seed})"
    return Estimate(method, p_value=(extreme + 1) / (draws + 1))


def fisher_p(counts: Array, seed: int, alternative: Alternative = "two.sided", effort: int = 1) -> Estimate:
    """Exact where that is feasible, else simulated with the seed; ``method`` says which."""
    p = _two_by_two_p(counts, alternative) if counts.shape == (2, 2) else exact_p(counts, effort)
    return _simulated(counts, seed) if p is None else Estimate(EXACT, p_value=p)


def fisher_two_by_two(counts: Array, alternative: Alternative = "two.sided", conf_level: float = 0.95) -> Estimate:
    """The test with the conditional maximum likelihood odds ratio and its exact limits."""
    shift, log_weight = _hypergeometric(counts)
    tail = tail_area(conf_level, alternative)
    guess = float(np.log(counts + 0.5).ravel() @ [1, -1, -1, 1])

    def solve(weights: Array, target: float) -> float:
        """The odds ratio at which the expectation of ``weights``, which falls with it, meets the target."""
        return math.exp(falling_root(lambda t: special.softmax(log_weight + t * shift) @ weights - target, guess, 0.5))

    lowest, highest = shift[0] == 0, shift[-1] == 0
    return replace(
        Estimate(EXACT, p_value=_two_by_two_p(counts, alternative)),
        estimate=0.0 if lowest else math.inf if highest else solve(-shift, 0.0),
        conf_low=0.0 if lowest or alternative == "less" else solve(shift < 0, 1 - tail),
        conf_high=math.inf if highest or alternative == "greater" else solve(shift <= 0, tail),
    )
