"""Whether groups can be compared at all. A single test raises the reason; Table 1 prints it."""

from collections.abc import Sequence

from cardiostat.core.finding import Finding
from cardiostat.core.words import join
from cardiostat.stats.means import Moments, combine


def obstacle(name: str, groups: Sequence[Moments], labels: Sequence[str], own_variances: bool) -> Finding | None:
    """Why ``name`` cannot be compared, if it cannot. Welch's tests need each group's own variance."""
    small = [f"group {label} (n={group.n:g})" for label, group in zip(labels, groups, strict=True) if group.n < 2]
    if (own_variances and small) or len(small) == len(groups):
        return Finding("too-few", (name,), f"'{name}' cannot be tested: {join(small)} is too small to have a variance.")
    if combine(groups).variance == 0:
        return Finding("constant", (name,), f"'{name}' has the same value in every row, so it cannot be tested.")
    flat = [label for label, group in zip(labels, groups, strict=True) if not group.variance > 0]
    if own_variances and flat and (len(flat) == len(groups) or len(groups) > 2):
        message = f"'{name}' does not vary within group {join(flat)}, so its means cannot be tested. Use a rank test."
        return Finding("constant", (name,), message)
    return None
