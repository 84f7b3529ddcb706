import numpy as np
import pandas as pd
import pytest

import cardiostat as cs


@pytest.fixture(scope="session")
def cleveland():
    return cs.datasets.cleveland()


@pytest.fixture(scope="session")
def from_counts():
    """Rows from cells: ``from_counts("exposed event", (1, 1, 12), ...)``, each cell ending in its frequency."""

    def expand(names, *cells):
        return pd.DataFrame([cell[:-1] for cell in cells for _ in range(cell[-1])], columns=names.split())

    return expand


@pytest.fixture
def two_by_two(from_counts):
    """Odds ratio (12 × 15) / (8 × 5) = 4.5."""
    return from_counts("exposed event", (1, 1, 12), (1, 0, 8), (0, 1, 5), (0, 0, 15))


@pytest.fixture
def rng():
    return np.random.default_rng(7)
