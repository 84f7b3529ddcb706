"""Adjusting p-values for multiple tests."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError

Adjustment = Literal["holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"]
# R's name: statsmodels' name, and the name in print.
ADJUSTMENTS = {
    "holm": ("holm", "Holm"),
    "hochberg": ("simes-hochberg", "Hochberg"),
    "hommel": ("hommel", "Hommel"),
    "bonferroni": ("bonferroni", "Bonferroni"),
    "BH": ("fdr_bh", "Benjamini-Hochberg"),
    "fdr": ("fdr_bh", "Benjamini-Hochberg"),
    "BY": ("fdr_by", "Benjamini-Yekutieli"),
    "none": ("", "none"),
}


def _adjusted(p: Array, method: str) -> Array:
    if method == "fdr_bh":  # every ranking needs this one, and importing statsmodels takes a second
        order = np.argsort(-p)
        return np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))[np.argsort(order)]
    from statsmodels.stats.multitest import multipletests

    return multipletests(p, method=method)[1]


@checked
def p_adjust(p: ArrayLike, method: Adjustment = "holm") -> Array:
    """Adjust p-values as R's ``p.adjust`` does. A missing p stays missing and is not counted as a test.

    Holm, Scand J Stat 1979;6:65-70. Benjamini and Hochberg, JRSS B 1995;57:289-300.

    >>> p_adjust([0.01, None, 0.02, 0.04], "BH").round(2).tolist()
    [0.03, nan, 0.03, 0.04]
    """
    try:
        adjusted = np.array(p, dtype=float, ndmin=1).copy()  # pandas 2.2 hands over its own buffer, even so
    except (TypeError, ValueError) as error:
        raise DataError(f"p-values must be numbers: {error}.") from error
    if (outside := (adjusted < 0) | (adjusted > 1)).any():
        raise DataError(f"{adjusted[outside][0]:g} is no p-value. Pass numbers from 0 to 1.")
    present = ~np.isnan(adjusted)
    if method != "none" and present.any():
        adjusted[present] = _adjusted(adjusted[present], ADJUSTMENTS[method][0])
    return adjusted
