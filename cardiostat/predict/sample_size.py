"""Riley's minimum sample size for a prediction model of a binary outcome."""

import math

import numpy as np
import pandas as pd
from scipy import special

from cardiostat.core.arguments import checked
from cardiostat.core.errors import OptionError, check_count, check_fraction
from cardiostat.core.numbers import Count, Number, level_percent
from cardiostat.core.style import phrase
from cardiostat.core.table import Row, cell, header
from cardiostat.tables.listing import Listing
from cardiostat.tables.rendered import RenderedTable

MARGIN = 0.05  # both of the optimism in Nagelkerke's R², and of the overall risk


def _entropy(prevalence: float) -> float:
    return float(special.entr(prevalence) + special.entr(1 - prevalence))


def _r_squared_of(auc: float, prevalence: float) -> float:
    """Cox and Snell's R² of a score that is normal, with equal variances, in patients with and without the event."""
    gap, (points, weights) = math.sqrt(2) * special.ndtri(auc), np.polynomial.hermite_e.hermegauss(80)
    loss = sum(
        -share
        * weights
        @ special.log_expit(sign * special.logit(prevalence) + gap * points + gap**2 / 2)
        / weights.sum()
        for share, sign in ((prevalence, 1), (1 - prevalence, -1))
    )
    return -math.expm1(2 * (loss - _entropy(prevalence)))


@checked
def sample_size(
    *,
    parameters: int,
    prevalence: float,
    r_squared: float | None = None,
    auc: float | None = None,
    shrinkage: float = 0.9,
) -> Listing:
    """The fewest patients with which to develop a model of so many candidate ``parameters``, as R's pmsampsize.

    Give the Cox-Snell ``r_squared`` or the ``auc`` that you expect; with neither, 15% of the greatest possible R² is
    assumed. Riley and others, Stat Med 2019;38:1276-1296.

    >>> int(sample_size(parameters=24, prevalence=0.174, r_squared=0.288).glance()["n"][0])
    662
    """
    check_count("parameters", parameters)
    for name, value in {"prevalence": prevalence, "shrinkage": shrinkage, "r_squared": r_squared, "auc": auc}.items():
        if value is not None or name in ("prevalence", "shrinkage"):
            check_fraction(name, value)
    if auc is not None and (r_squared is not None or auc <= 0.5):
        raise OptionError("Give either r_squared, or an auc above 0.5.")
    most = -math.expm1(-2 * _entropy(prevalence))
    expected = _r_squared_of(auc, prevalence) if auc else r_squared or 0.15 * most
    if expected >= min(most, shrinkage):
        raise OptionError(
            f"At this prevalence and shrinkage, Cox and Snell's R² must be under {min(most, shrinkage):.3f}."
        )

    def keeping(share: float) -> int:
        return math.ceil(parameters / ((share - 1) * math.log1p(-expected / share)))

    sizes = {
        ("shrinkage", f"Coefficients need shrinking by {level_percent(1 - shrinkage)} at most"): keeping(shrinkage),
        ("optimism", f"Nagelkerke's R² is overstated by {MARGIN} at most"): keeping(
            expected / (expected + MARGIN * most)
        ),
        ("intercept", f"The overall risk is known within ±{MARGIN}"): math.ceil(
            (1.96 / MARGIN) ** 2 * prevalence * (1 - prevalence)
        ),
    }
    sizes["minimum", "Minimum: all three"] = n = max(sizes.values())
    frame = pd.DataFrame({"criterion": [key for key, _ in sizes], "n": list(sizes.values())})
    frame["events"] = np.ceil((frame["n"] * prevalence).round(9)).astype(int)
    frame["events_per_parameter"] = frame["n"] * prevalence / parameters
    source = f"an AUC of {auc:g}" if auc else "as given" if r_squared else "15% of its maximum, by default"
    description = phrase(
        f"By Riley's criteria, {parameters} candidate parameters, a prevalence of {level_percent(prevalence)} and a ",
        "Cox-Snell R² of ", Number(expected, 3), f" ({source}) need at least {n:,} patients.",
    )  # fmt: skip
    rows = tuple(
        Row((cell(title), cell(Count(row.n)), cell(Count(row.events)), cell(Number(row.events_per_parameter, 1))))
        for (_, title), row in zip(sizes, frame.itertuples(), strict=True)
    )
    headers = (header("Criterion", align="left"), *map(header, ("Patients", "Events", "Events a parameter")))
    summary = {"n": n, "events": int(frame["events"].iloc[-1]), "r_squared": expected, "max_r_squared": most}
    return Listing(
        frame,
        summary,
        description,
        RenderedTable(headers, rows, "Minimum sample size", (description,)),
        about=("size",),
    )
