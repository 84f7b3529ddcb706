"""The subsets that a selection may choose among. A subset is a row of booleans, one for each term."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.words import quoted
from cardiostat.predict.features import Features


@dataclass(frozen=True)
class Space:
    """``needs`` pairs each interaction with a term that it is made of. ``uses`` marks each term's priced variables."""

    terms: tuple[str, ...]
    forced: Array
    needs: Array
    uses: Array
    prices: Array
    budget: float
    k: int | None

    def names(self, subset: Array) -> list[str]:
        return [self.terms[index] for index in np.flatnonzero(subset)]

    def cost(self, subsets: Array) -> Array:
        return (subsets @ self.uses) @ self.prices

    def affordable(self, subsets: Array) -> Array:
        return self.cost(subsets) <= self.budget * (1 + 1e-12)

    def coherent(self, subsets: Array) -> Array:
        return (subsets[..., self.needs[:, 0]] & ~subsets[..., self.needs[:, 1]]).sum(axis=-1) == 0

    def allows(self, subsets: Array) -> Array:
        """Whatever their size."""
        whole = subsets.any(axis=-1) & subsets[..., self.forced].all(axis=-1)
        return whole & self.affordable(subsets) & self.coherent(subsets)

    def toggled(self, subset: Array, terms: Array) -> Array:
        """One row for each of the marked terms: the subset with that term added or taken away."""
        places = np.flatnonzero(terms)
        subsets = np.tile(subset, (len(places), 1))
        subsets[np.arange(len(places)), places] ^= True
        return subsets


def named(features: Features, names: Sequence[str]) -> set[str]:
    """The terms with these names; or, for a variable that is no term itself, those made from it."""
    terms = {feature.term for feature in features.by_name.values()}
    loose = set(names) - terms
    return (terms & set(names)) | {f.term for f in features.by_name.values() if loose.issuperset(f.sources)}


def open_space(
    features: Features, k: int | None, force: Sequence[str], costs: Mapping[str, float], budget: float | None
) -> Space:
    parts = {term: features.by_name[names[0]] for term, names in features.terms().items()}
    if not parts:
        raise DataError("No variable is left to select from: each is constant or kept out.")
    place, wanted = {term: index for index, term in enumerate(parts)}, named(features, force)
    pieces = {term: set(term.split(":")) for term, feature in parts.items() if not feature.plain}
    pairs = [
        (place[term], place[other])
        for term, own in pieces.items()
        for other in (parts if len(own) > 1 else ())
        if pieces.get(other, {other}) < own
    ]
    needs = np.array(pairs, int).reshape(-1, 2)
    forced = np.array([term in wanted or feature.forced for term, feature in parts.items()])
    forced[needs[forced[needs[:, 0]], 1]] = True
    uses = np.array([[name in f.sources or name == f.term for name in costs] for f in parts.values()], bool)
    # A verdict that a comparison adds to a model does not take the place of one of its k features.
    size = k and min(k + sum(f.forced and t not in wanted for t, f in parts.items()), len(parts))
    space = Space(
        tuple(parts), forced, needs, uses, np.array([*costs.values()]), np.inf if budget is None else budget, size
    )
    if size and forced.sum() > size:
        raise OptionError(f"k = {k} cannot hold the forced variables {quoted(space.names(forced))}. Raise it.")
    if not space.affordable(forced) or not (forced.any() or space.allows(np.eye(len(parts), dtype=bool)).any()):
        what = f"the forced variables, which cost {space.cost(forced):g}" if forced.any() else "any variable"
        raise OptionError(f"A budget of {budget:g} does not cover {what}. Raise it.")
    return space
