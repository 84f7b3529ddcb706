import numpy as np
import pytest
from scipy import stats

from cardiostat.stats.fisher import fisher_p


def by_enumeration(counts):
    """Every 3 × 3 table with these margins."""
    rows, columns = counts.sum(axis=1), counts.sum(axis=0)
    corner = np.indices((max(rows) + 1,) * 4).reshape(4, -1).T.reshape(-1, 2, 2)
    upper = np.concatenate((corner, (rows[:2] - corner.sum(axis=2))[:, :, None]), axis=2)
    tables = np.concatenate((upper, (columns - upper.sum(axis=1))[:, None]), axis=1)
    law = stats.random_table(rows, columns)
    chances = law.pmf(tables[(tables >= 0).all(axis=(1, 2))])
    return chances[chances <= law.pmf(counts) * (1 + 1e-7)].sum()


@pytest.mark.parametrize("seed", range(12))
def test_the_network_equals_enumeration(seed):
    counts = np.random.default_rng(seed).poisson(2, (3, 3)) + np.eye(3, dtype=int)
    assert fisher_p(counts, 0).p_value == pytest.approx(by_enumeration(counts), rel=1e-9)


def test_a_large_table_is_simulated_with_a_seed_whatever_its_order(rng):
    counts = rng.poisson(20, (8, 7))
    first = fisher_p(counts, seed=1)
    assert "simulated" in first.method
    assert fisher_p(counts[::-1, rng.permutation(7)].T, seed=1).p_value == first.p_value
    assert first.p_value == pytest.approx(0.8405, abs=0.006)  # R's simulation of 100,000 tables
