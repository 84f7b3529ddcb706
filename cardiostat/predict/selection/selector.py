"""One selection method with its options, as a step of a recipe. ``select_features`` runs the very same."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Real

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, OptionError, check_choice, check_count
from cardiostat.core.parallel import run_tasks
from cardiostat.core.words import as_list, join, plural, quoted
from cardiostat.data.scope import Several
from cardiostat.describe.ranking.scores import METHODS as RANKINGS
from cardiostat.predict.coding import varies
from cardiostat.predict.features import Features, Training, Transform
from cardiostat.predict.learners import Learner, Model, learner
from cardiostat.predict.resampling import HELD_OUT, Plan, Split, VFold
from cardiostat.predict.selection import searches
from cardiostat.predict.selection.evaluator import CRITERIA, METRICS, Evaluator, for_searching
from cardiostat.predict.selection.filters import JMIM_BINS, in_order
from cardiostat.predict.selection.space import Space, named, open_space
from cardiostat.predict.steps.base import Keep, Learnt, Step
from cardiostat.predict.steps.dummy import Dummy
from cardiostat.predict.workflow import Rule, run_steps, train

FILTERS = (*RANKINGS, "jmim")
SEARCHES = {
    "forward": "a forward search",
    "backward": "a backward search",
    "genetic": "a genetic algorithm",
    "window": "a floating window, whose result depends on the order of the columns,",
    "exhaustive": "a search of all subsets",
    "lasso": "the order of entry into the lasso",
}
MOST_ON_A_CURVE = 50


@dataclass(frozen=True)
class Found:
    """``path`` has a score and a subset for each size. ``tried`` counts the subsets scored, on ``rows`` rows."""

    space: Space
    path: dict[int, tuple[float, Array]]
    size: int
    tried: int
    rows: int
    null_is_better: bool = False

    @property
    def selected(self) -> list[str]:
        """In their order of entry, as far as there is one."""
        entered = [x for size in sorted(self.path) if size <= self.size for x in self.space.names(self.path[size][1])]
        final = set(self.space.names(self.path[self.size][1]))
        return [term for term in dict.fromkeys(entered) if term in final]


@dataclass(frozen=True)
class _Then:
    transforms: tuple[Transform, ...]

    def __call__(self, features: Features) -> Features:
        return reduce(lambda done, transform: transform(done), self.transforms, features)


@dataclass(frozen=True)
class Select(Step):
    method: str
    k: int | None
    learner: Learner
    metric: str
    plan: Plan | None
    force: tuple[str, ...]
    exclude: tuple[str, ...]
    costs: Mapping[str, float]
    budget: float | None
    by_level: bool
    bins: int | None
    population: int
    generations: int
    sees_outcome = True

    @property
    def is_filter(self) -> bool:
        return self.method in FILTERS

    def resolved(self, find: Callable[[str], list[str]]) -> "Select":
        force, exclude = (tuple(x for name in names for x in find(name)) for names in (self.force, self.exclude))
        if both := [name for name in force if name in exclude]:
            raise OptionError(f"{quoted(both)} is both forced in and kept out. Choose one.")
        costs = {x: cost for name, cost in self.costs.items() for x in find(name)}
        return replace(self, force=force, exclude=exclude, costs=costs)

    def candidates(self, training: Training) -> tuple[Transform, Training]:
        """The features to choose among, and the way to make them."""
        features, gone = training.features, set(self.exclude)
        kept = [
            x for x, f in features.by_name.items() if f.forced or (f.term not in gone and gone.isdisjoint(f.sources))
        ]
        # A constant would win wherever the others do harm, and an empty column would leave no complete row.
        needed = named(features, self.force)
        kept = [x for x in kept if varies((f := features.by_name[x]).column) or f.forced or f.term in needed]
        transforms: list[Transform] = [Keep(tuple(kept))]
        if self.by_level:
            transforms.append(Dummy(one_hot=True).learn(replace(training, features=features.only(kept))).apply)
        return (both := _Then(tuple(transforms))), replace(training, features=both(features))

    def _splits(self, training: Training) -> list[Split]:
        if self.plan is None or isinstance(self.plan, VFold):
            plan = self.plan or VFold(10)
            return training.folds(plan.v, plan.repeats)
        return self.plan.splits(training.y, training.seed, training.groups)

    def _evaluator(
        self, training: Training, space: Space, splits: Sequence[Split] | None, workers: int | None
    ) -> Evaluator:
        if self.metric not in CRITERIA:
            return Evaluator(
                training, space.terms, self.learner, self.metric, splits or self._splits(training), workers
            )
        # A likelihood must not count an imputed value as an observation, and all subsets need the same rows.
        gaps = np.logical_or.reduce([feature.column.missing() for feature in training.features.by_name.values()])
        if gaps.mean() > 0.5 or np.ptp(training.y[~gaps]) == 0:
            raise DataError(
                f"Only {plural((~gaps).sum(), 'row')} of {len(gaps):,} have every candidate, too few for "
                f"{self.metric.upper()}. Keep out the variables that are most missing, or begin with step_impute()."
            )
        return Evaluator(training.take(np.flatnonzero(~gaps)), space.terms, self.learner, self.metric, ())

    def trace(self, training: Training, splits: Sequence[Split] | None = None, workers: int | None = None) -> Found:
        """The best subset of each size that the method meets. For a filter, ``size`` is just the largest."""
        space = open_space(training.features, self.k, self.force, self.costs, self.budget)
        if self.is_filter or self.method == "lasso":
            path = in_order(
                training, space, self.method, self.bins, space.k or max(MOST_ON_A_CURVE, space.forced.sum())
            )
            if not path:
                raise DataError("No variable could be ranked: each is constant, or known in too few rows.")
            if self.is_filter:
                return Found(space, path, max(path), 0, len(training.y))
        search = searches.Search(space, evaluator := self._evaluator(training, space, splits, workers))
        if self.method == "lasso":
            search.visit(np.array([subset for _, subset in path.values()]))
        elif self.method == "genetic":
            searches.genetic(search, self.population, self.generations, training.seed)
        else:
            getattr(searches, self.method)(search)
        if (size := search.winner()) is None:
            raise OptionError(f"The {self.method} search met no subset within k and the budget. Use forward instead.")
        scores = {each: (METRICS[self.metric][1] * gain, subset) for each, (gain, subset) in search.best.items()}
        tried, empty = evaluator.count, np.zeros((1, len(space.terms)), bool)
        null = self.metric in CRITERIA and evaluator.gains(empty)[0] > search.best[size][0]
        return Found(space, scores, size, tried, len(evaluator.training.y), bool(null))

    def choose(self, training: Training, splits: Sequence[Split] | None = None, workers: int | None = None) -> Found:
        found = self.trace(training, splits, workers)
        if not self.is_filter or self.k:
            return found
        if self.metric in CRITERIA:
            evaluator = self._evaluator(training, found.space, None, workers)
            gains = evaluator.gains(np.array([subset for _, subset in found.path.values()]))
            return replace(found, size=list(found.path)[gains.argmax()], rows=len(evaluator.training.y))
        curve = held_out_curve((), replace(self, by_level=False), training, splits or self._splits(training), workers)
        size = one_standard_error(curve, self.metric)
        return replace(found, size=max((own for own in found.path if own <= size), default=min(found.path)))

    def learn(self, training: Training) -> Learnt:
        return Settled(self, frozenset(self.choose(self.candidates(training)[1]).selected)).learn(training)

    def describe(self) -> str:
        title = METRICS[self.metric][0]
        score = (
            title
            if self.metric in CRITERIA
            else f"held-out {title if self.metric in ('auc', 'brier') else self.metric}"
        )
        score += f" of {for_searching(self.learner, self.metric).describe()}"
        if not self.is_filter:
            how = f"{SEARCHES[self.method]} on the {score}"
        elif self.method == "jmim":
            how = f"joint mutual information maximisation, in {self.bins or JMIM_BINS} bins of equal width"
        else:
            how = RANKINGS[self.method].description.partition(";")[0]
        if self.is_filter and not self.k:
            how += (
                f", their number by {'' if self.metric in CRITERIA else 'the one-standard-error rule on '}the {score}"
            )
        rules = [f"keeping {join(self.force)} in"] * bool(self.force) + [f"keeping {join(self.exclude)} out"] * bool(
            self.exclude
        )
        rules += [] if self.budget is None else [f"within a budget of {self.budget:g}"]
        noun = "level" if self.by_level else "variable"
        return f"selection of {plural(self.k, noun) if self.k else noun + 's'} by {how}" + f" ({join(rules)})" * bool(
            rules
        )


@dataclass(frozen=True)
class Settled(Step):
    """A selection whose terms are already known."""

    select: Select
    terms: frozenset[str]

    def learn(self, training: Training) -> Learnt:
        transform, own = self.select.candidates(training)
        names = tuple(name for name, feature in own.features.by_name.items() if feature.term in self.terms)
        return Learnt(_Then((transform, Keep(names))))

    def describe(self) -> str:
        return self.select.describe()


def _curve_in_split(steps: Sequence[Step], select: Select, whole: Training, split: Split) -> dict[int, float]:
    transforms, own, kept = run_steps(steps, whole.part(split))
    transform, own = select.candidates(own)
    found = select.trace(own)
    roles = np.where(split.roles == HELD_OUT, HELD_OUT, np.bincount(split.train[kept], minlength=len(whole.y)))
    metric = "auc" if select.metric in CRITERIA else select.metric
    everyone = replace(whole, features=_Then((*transforms, transform))(whole.features))
    chosen = select.learner if not select.learner.tune else train((), [select.learner], own, Rule())[0].learner
    scores = Evaluator(everyone, found.space.terms, chosen, metric, [Split(roles)], 1).by_fold(
        np.array([subset for _, subset in found.path.values()])
    )
    return dict(zip(found.path, scores[:, 0], strict=True))


def held_out_curve(
    steps: Sequence[Step], select: Select, whole: Training, splits: Sequence[Split], workers: int | None
) -> pd.DataFrame:
    """Splits × sizes: the held-out score of the subsets that each split's training rows chose."""
    tasks = [(steps, replace(select, k=None), whole, split) for split in splits]
    curve = pd.DataFrame(run_tasks(_curve_in_split, tasks, "Ranking in each fold", workers)).dropna(how="all")
    # A split whose path stopped early keeps its last subset.
    return curve.sort_index(axis=1).ffill(axis=1).dropna(axis=1)


def one_standard_error(curve: pd.DataFrame, metric: str) -> int:
    """The fewest features that score within one standard error of the best (Breiman and others, 1984)."""
    gains = curve.mean() * (1 if metric in CRITERIA else METRICS[metric][1])
    return int(gains.index[gains >= gains.max() - np.nan_to_num(curve[gains.idxmax()].sem()) - 1e-12][0])


def make_selector(
    method: str,
    k: int | None,
    model: Model,
    metric: str,
    plan: Plan | None,
    force: Several,
    exclude: Several,
    costs: Mapping[str, float] | None,
    budget: float | None,
    by_level: bool,
    bins: int | None,
    population: int,
    generations: int,
) -> Select:
    check_choice("method", method, (*FILTERS, *SEARCHES))
    check_choice("metric", metric, METRICS)
    counts = (("k", k, 1), ("bins", bins, 2), ("population", population, 4), ("generations", generations, 1))
    for name, value, least in counts:
        if value is not None:
            check_count(name, value, least)
    chosen = learner(model)
    if metric in CRITERIA and not chosen.is_plain_logistic:
        raise OptionError(f'{metric.upper()} belongs to plain logistic models. For {chosen.name}, use metric="auc".')
    chosen = replace(chosen, calibrate=True) if metric == "brier" and not chosen.gives_risk else chosen
    prices = [*costs.values(), budget or 0] if isinstance(costs, Mapping) else [costs or 0]
    if (budget is not None and not costs) or not all(isinstance(x, Real) and 0 <= float(x) < math.inf for x in prices):
        raise OptionError(
            'costs gives variables their prices, as in {"ca": 900}; budget is the most they may add up to.'
        )
    rules = tuple(as_list(force)), tuple(as_list(exclude)), dict(costs or {}), budget
    return Select(method, k, chosen, metric, plan, *rules, by_level, bins, population, generations)
