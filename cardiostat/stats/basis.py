"""A well-conditioned basis for a design matrix, so that no fit depends on a predictor's units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.parallel import MANY_ROWS, in_threads

WELL_CONDITIONED = 1e-6  # the least eigenvalue of the correlation matrix at which scaling is enough
ALIASED = 1e-9  # the share of a column's spread that earlier columns must leave unexplained


@dataclass(frozen=True)
class Basis:
    """``columns`` spans the design. The coefficients of the ``kept`` design columns are ``transform @ theta``."""

    columns: Array
    kept: Array
    transform: Array


def _independent(triangle: Array, tolerance: Array) -> Array:
    """Left to right, as R does it, the columns that the earlier ones do not explain."""
    directions, kept = np.empty((0, len(triangle))), []
    for column, least in zip(triangle.T, tolerance, strict=True):
        for _ in range(2):  # a second pass removes the rounding error of the first
            column = column - (directions @ column) @ directions
        size = np.linalg.norm(column)
        kept.append(size > least)
        if kept[-1]:
            directions = np.vstack((directions, column / size))
    return np.array(kept)


def condition(design: Array, intercept: bool, overwrite: bool = False) -> Basis:
    """Centre and scale the design (terms × rows, any intercept first), and orthogonalise it if need be."""
    p, n = design.shape
    columns, centre, large = design if overwrite else design.copy(), np.zeros(p), n > MANY_ROWS

    def take_centre(index: int) -> None:
        centre[index] = columns[index].mean()
        columns[index] -= centre[index]

    in_threads(take_centre, range(1, p) if intercept else (), large)
    gram = columns @ columns.T / n
    spread = np.sqrt(gram.diagonal())
    varies = spread > 1e-13 * np.abs(centre)
    scale = np.where(varies, spread, np.inf)
    in_threads(lambda index: np.multiply(columns[index], 1 / scale[index], out=columns[index]), range(p), large)
    transform = np.diag(1 / scale)
    transform[0] -= centre / scale
    if np.linalg.eigvalsh(gram / np.outer(scale, scale))[0] > WELL_CONDITIONED:
        return Basis(columns, np.ones(p, bool), transform)

    triangle = np.linalg.qr(columns.T, mode="r") / np.sqrt(n)
    kept = _independent(triangle, np.maximum(ALIASED, 1e-13 * np.abs(centre) / scale))
    factor: Any = np.linalg.qr(triangle[:, kept], mode="r")
    rotation = np.linalg.inv(factor * np.sign(factor.diagonal())[:, None])
    return Basis(rotation.T @ columns[kept], kept, transform[np.ix_(kept, kept)] @ rotation)
