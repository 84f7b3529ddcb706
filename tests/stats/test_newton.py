import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special

from cardiostat.stats import newton


@pytest.fixture
def data(rng):
    x = np.vstack((np.ones(400), rng.normal(size=(4, 400))))
    return x, (rng.random(400) < special.expit([-0.5, 1, -1, 0.3, 0] @ x)).astype(float)


def assert_as_statsmodels(fits, index, x, y, kept=slice(None), **options):
    peer = sm.GLM(y, x.T, sm.families.Binomial(), **options).fit(tol=1e-13)
    np.testing.assert_allclose(fits.coefficients[index][kept], peer.params, atol=1e-8)
    np.testing.assert_allclose(np.linalg.inv(fits.information[index][kept][:, kept]), peer.cov_params(), atol=1e-7)
    assert fits.deviance[index] == pytest.approx(peer.deviance)


def test_many_weightings_at_once(data, rng):
    x, y = data
    weights = rng.poisson(1, (6, len(y))).astype(float)
    fits = newton.fit(newton.Problem(x, y, weights), np.zeros((6, 5)))
    for index, own in enumerate(weights):
        assert_as_statsmodels(fits, index, x, y, freq_weights=own)


def test_many_subsets_at_once(data):
    x, y = data
    free = np.array([[1, 1, 0, 0, 0], [1, 0, 1, 1, 0], [1, 1, 1, 1, 1]], bool)
    fits = newton.fit(newton.Problem(x, y), np.zeros((3, 5)), free)
    for index, kept in enumerate(free):
        assert_as_statsmodels(fits, index, x[kept], y, kept)


def test_many_designs_from_a_bad_start(data):
    x, y = data
    fits = newton.fit(newton.Problem(x[:2], y, offset=x[1] / 2, own=x[2:]), np.full((3, 3), 6.0))
    for index in range(3):
        assert_as_statsmodels(fits, index, x[[0, 1, index + 2]], y, offset=x[1] / 2)
