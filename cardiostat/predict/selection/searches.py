"""Searches through subsets of terms. Each records the best subset that it meets of every size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, islice

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError
from cardiostat.core.progress import progress
from cardiostat.predict.selection.evaluator import CRITERIA, Evaluator
from cardiostat.predict.selection.space import Space

MOST_HOURS = 4
MANY_TERMS, PATIENCE = 30, 10  # past so many terms, a forward search stops after so many steps without a gain
BATCH, MOST_TO_LIST = 2_048, 40_000
MOST_TO_BOUND = 45  # terms; past this, branch and bound can take as long as trying everything


@dataclass
class Search:
    """``best`` has the gain and the subset for each size, in the order in which the sizes were first met."""

    space: Space
    evaluator: Evaluator
    best: dict[int, tuple[float, Array]] = field(default_factory=dict)

    def visit(self, subsets: Array, remember: bool = True) -> Array:
        """Their gains. Of equals the cheaper is kept, and then the first."""
        if not len(subsets):
            return np.zeros(0)
        gains, sizes, costs = self.evaluator.gains(subsets, remember), subsets.sum(axis=1), self.space.cost(subsets)
        order = np.lexsort((costs, -gains))
        order = order[self.space.allows(subsets)[order]]
        for row in order[np.unique(sizes[order], return_index=True)[1]]:
            old = self.best.get(size := int(sizes[row]))
            if old is None or (gains[row], -costs[row]) > (old[0], -self.space.cost(old[1])):
                self.best[size] = float(gains[row]), subsets[row].copy()
        return gains

    def pick(self, subsets: Array) -> Array:
        return subsets[np.lexsort((self.space.cost(subsets), -self.visit(subsets)))[0]]

    def winner(self) -> int | None:
        """The size of the best subset: the one asked for, if that was met; else of equals the smallest."""
        if self.space.k in self.best:
            return self.space.k
        sizes = [size for size in sorted(self.best) if size <= (self.space.k or size)]
        return max(sizes, key=lambda size: self.best[size][0], default=None)

    def check_size(self, subsets: float, name: str) -> None:
        if (hours := min(subsets, 1e100) * self.evaluator.seconds_each() / 3600) > MOST_HOURS:
            count = f"{subsets:,.0f}" if subsets < 1e15 else f"over 10^{int(math.log10(subsets))}"
            span = f"{hours:.0f} hours" if hours < 48 else f"{hours / 24:,.0f} days" if hours < 1e5 else "many years"
            exact = 'metric="aic" or "bic" with a logistic model, which is exact by branch and bound; '
            exact *= (
                name == "exhaustive"
                and self.evaluator.metric not in CRITERIA
                and len(self.space.terms) <= MOST_TO_BOUND
            )
            raise OptionError(
                f"The {name} search would score {count} subsets of {len(self.space.terms):,} variables, which takes "
                f"about {span}. Use {exact}a small k; a quicker method such as forward, lasso or jmim; or fewer "
                "variables."
            )


def forward(search: Search) -> None:
    space, current = search.space, search.space.forced
    count, last = len(current), space.k or len(current)
    search.check_size(count * min(last, MANY_TERMS if space.k is None else last) / 2, "forward")
    search.visit(current[None][: int(current.any())])
    for size in progress(range(current.sum() + 1, last + 1), last - current.sum(), "Adding variables"):
        larger = space.toggled(current, ~current)
        stale = space.k is None and count > MANY_TERMS and size > (search.winner() or size) + PATIENCE
        if stale or not len(larger := larger[space.allows(larger)]):
            break
        current = search.pick(larger)


def backward(search: Search) -> None:
    space, current = search.space, np.ones(len(search.space.terms), bool)
    search.check_size(len(current) ** 2 / 2, "backward")
    search.visit(current[None])
    for size in progress(range(len(current), 1, -1), len(current) - 1, "Removing variables"):
        within, free = space.affordable(current), current & ~space.forced
        if within and size <= (space.k or 0):
            break
        # Over the budget, only dropping a variable with a price helps.
        smaller = space.toggled(current, free if within else free & (space.uses @ space.prices > 0))[::-1]
        if not len(smaller := smaller[space.coherent(smaller)]):
            break
        current = search.pick(smaller)


def window(search: Search) -> None:
    """Every run of adjacent terms, short of all of them, is left out in turn."""
    space, free = search.space, np.flatnonzero(~search.space.forced)
    widths = [len(space.terms) - space.k] if space.k else range(1, len(free) + space.forced.any())
    search.check_size(sum(len(free) + 1 - width for width in widths), "window")
    for width in progress(widths, len(widths), "Sliding the window"):
        offsets = np.arange(len(free)) - np.arange(len(free) + 1 - width)[:, None]
        subsets = np.ones((len(offsets), len(space.terms)), bool)
        subsets[:, free] = (offsets < 0) | (offsets >= width)
        search.visit(subsets[space.allows(subsets)])
    if not search.best:
        search.visit(np.ones((1, len(space.terms)), bool))


def _repaired(space: Space, subset: Array, rng: np.random.Generator) -> Array:
    """As much of the subset as the rules allow, filled up to k."""
    order = rng.permutation(len(subset))
    order, done = order[np.argsort(~subset[order], kind="stable")], space.forced.copy()
    wanted = space.k or max(int((subset | done).sum()), 1)
    for term in order:
        if done.sum() >= wanted:
            break
        trial = done.copy()
        trial[[term, *space.needs[space.needs[:, 0] == term, 1]]] = True
        if (
            trial.sum() <= (space.k or len(trial))
            and space.affordable(trial)
            and (space.k or subset[term] or not done.any())
        ):
            done = trial
    return done


def genetic(search: Search, population: int, generations: int, seed: int) -> None:
    """Tournaments of three, uniform crossover, one mutation a child on average; the best two always survive."""
    space, rng, count = search.space, np.random.default_rng(seed), len(search.space.terms)
    search.check_size(min(population * generations, 2**count), "genetic")
    pool = rng.random((population, count)) < rng.uniform(0.1, 0.7, (population, 1)) * min(1, MANY_TERMS / count)
    for _ in progress(range(generations + 1), generations + 1, "Breeding subsets"):
        pool |= space.forced
        for row in np.flatnonzero(~space.allows(pool) | (pool.sum(axis=1) != (space.k or pool.sum(axis=1)))):
            pool[row] = _repaired(space, pool[row], rng)
        pool = pool[np.lexsort((pool.sum(axis=1), -search.visit(pool)))]
        mothers, fathers = pool[rng.integers(0, population, (2, population - 2, 3)).min(axis=2)]
        children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers) ^ (rng.random(mothers.shape) < 1 / count)
        pool = np.vstack((pool[:2], children))


def _every_subset(space: Space, sizes: range) -> Iterator[Array]:
    free = np.flatnonzero(~space.forced).tolist()
    for size in sizes:
        remaining = combinations(free, size)
        while chosen := list(islice(remaining, BATCH)):
            subsets = np.tile(space.forced, (len(chosen), 1))
            np.put_along_axis(subsets, np.array(chosen, int).reshape(len(chosen), size), True, axis=1)
            yield subsets[space.allows(subsets)]


def _branch_and_bound(search: Search) -> None:
    """Furnival and Wilson's idea (Technometrics 1974;16:499-511): no subset fits better than a set that holds it.

    A node is a set whose first terms, in order of importance, are settled. Its descendants drop later terms, so none
    scores better than the node's deviance plus the penalty for the settled terms that it keeps.
    """
    space, evaluator = search.space, search.evaluator
    forward(search)  # a good subset to beat prunes most of the tree
    full, charges = np.ones((1, len(space.terms)), bool), evaluator.penalty * evaluator.widths

    def floor(subsets: Array) -> Array:
        """The criterion without its penalty for terms."""
        return -search.visit(subsets, remember=False) - subsets @ charges

    free = np.flatnonzero(~space.forced)
    without = floor(space.toggled(full[0], ~space.forced))
    order = np.argsort(-(without - charges[free]), kind="stable")
    free, without, count = free[order], without[order], len(free)
    stack = [(full, floor(full), np.zeros(1, int))]

    def rounds() -> Iterator[None]:
        while stack:
            sets, floors, settled = stack.pop()
            parent, place = np.nonzero(np.arange(count) >= settled[:, None])
            children = sets[parent]
            children[np.arange(len(place)), free[place]] = False
            kept = children.copy()
            kept[:, free] &= np.arange(count) < place[:, None]
            least = kept @ charges + np.maximum((space.k or 0) - kept.sum(axis=1), 0) * charges.min()
            size = search.winner()
            best = math.inf if size is None or size != (space.k or size) else -search.best[size][0] + 1e-3
            open_ = (np.maximum(floors[parent], without[place]) + least < best) & space.affordable(kept)
            open_ &= (kept.sum(axis=1) <= (space.k or math.inf)) & (children.sum(axis=1) >= (space.k or 1))
            own = floor(children := children[open_])
            alive = np.flatnonzero(own + least[open_] < best)
            for start in range(0, len(alive), BATCH // 8):
                rows = alive[start : start + BATCH // 8]
                stack.append((children[rows], own[rows], place[open_][rows] + 1))
            yield

    for _ in progress(rounds(), None, "Bounding subsets"):
        pass


def exhaustive(search: Search) -> None:
    space = search.space
    free, fixed = int((~space.forced).sum()), int(space.forced.sum())
    sizes = range(space.k - fixed, space.k - fixed + 1) if space.k else range(int(not fixed), free + 1)
    counts = [math.comb(free, size) for size in sizes]
    if search.evaluator.metric in CRITERIA and (space.k is None or sum(counts) > MOST_TO_LIST):
        if free > MOST_TO_BOUND:
            search.check_size(min(sum(counts), 10**300), "exhaustive")
        return _branch_and_bound(search)
    search.check_size(min(sum(counts), 10**300), "exhaustive")
    for subsets in progress(_every_subset(space, sizes), sum(-(-n // BATCH) for n in counts), "Scoring every subset"):
        search.visit(subsets, remember=False)
    return None
