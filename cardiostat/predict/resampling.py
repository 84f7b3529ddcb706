"""Ways to split a cohort into training and held-out rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, OptionError, check_count, check_fraction
from cardiostat.core.numbers import level_percent
from cardiostat.core.words import plural

HELD_OUT = -1
MOST_SPLITS, MOST_SITES = 10_000, 200


@dataclass(frozen=True)
class Split:
    """``roles`` says how often each row is trained on, or that it is held out. A repeat holds no row out twice."""

    roles: Array
    repeat: int = 0

    @property
    def counts(self) -> Array:
        return np.maximum(self.roles, 0)

    @property
    def has_copies(self) -> bool:
        return bool(self.roles.max() > 1)

    @property
    def train(self) -> Array:
        return np.repeat(np.arange(len(self.roles)), self.counts) if self.has_copies else np.flatnonzero(self.roles > 0)

    @property
    def test(self) -> Array:
        return np.flatnonzero(self.roles == HELD_OUT)


def _roles(size: int, held_out: Array) -> Array:
    roles = np.ones(size, np.int8)
    roles[held_out] = HELD_OUT
    return roles


def _units(y: Array, groups: Array | None) -> tuple[Array, Array | slice]:
    """The stratum of each row, or of each group of rows; and each row's place among them."""
    if groups is None:
        return y, slice(None)
    place = np.unique(groups, return_inverse=True)[1]
    share = np.bincount(place, y) / np.bincount(place)
    return (share > min(np.median(share), 0.5)).astype(np.int8), place


def _check_counts(y: Array, groups: Array | None, least: int, what: str) -> None:
    for side, noun in enumerate(("non-event", "event")):
        count = int((y == side).sum()) if groups is None else len(np.unique(groups[y == side]))
        if count < least:
            have = plural(count, noun) if groups is None else f"{plural(count, 'group')} with {noun}s"
            way_out = f"Use cs.vfold({count}) at most" if count > 2 else "These data cannot validate a model"
            raise DataError(f"{have} cannot fill {what}: each needs both outcomes. {way_out}.")


@dataclass(frozen=True)
class Plan(ABC):
    """A way to resample. Rows that share a value of the column ``group`` stay together."""

    group: str | None = field(default=None, kw_only=True)
    by_site: ClassVar[bool] = False

    @abstractmethod
    def _name(self) -> str: ...

    @abstractmethod
    def _draw(self, y: Array, groups: Array | None, seed: int) -> Iterator[Split]: ...

    def describe(self) -> str:
        return self._name() + f", keeping the rows of each {self.group} together" * bool(
            self.group and not self.by_site
        )

    def splits(self, y: Array, seed: int, groups: Array | None = None) -> list[Split]:
        splits = list(self._draw(y, groups, seed))
        if any(np.ptp(y[split.roles > 0]) == 0 for split in splits):
            raise DataError(
                f"With {plural(y.sum(), 'event')} in {plural(len(y), 'row')}, {self._name()} leaves a training set "
                "with one outcome only. Use cs.vfold() with few folds, or more data."
            )
        return splits


@dataclass(frozen=True)
class VFold(Plan):
    v: int
    repeats: int = 1

    def _name(self) -> str:
        return f"stratified {self.v}-fold cross-validation" + f", repeated {self.repeats} times" * (self.repeats > 1)

    def _draw(self, y: Array, groups: Array | None, seed: int) -> Iterator[Split]:
        from sklearn.model_selection import RepeatedStratifiedKFold

        _check_counts(y, groups, self.v, f"{self.v} folds")
        strata, place = _units(y, groups)
        strata = strata * (np.bincount(strata, minlength=2).min() >= self.v)
        splitter = RepeatedStratifiedKFold(n_splits=self.v, n_repeats=self.repeats, random_state=seed)
        for index, (_, test) in enumerate(splitter.split(strata, strata)):
            yield Split(_roles(len(strata), test)[place], index // self.v)


@dataclass(frozen=True)
class Holdout(Plan):
    share: float
    repeats: int = 1

    def _name(self) -> str:
        count = "one stratified split" if self.repeats == 1 else f"{self.repeats:,} stratified splits"
        return f"{count} with {level_percent(self.share)} held out"

    def _draw(self, y: Array, groups: Array | None, seed: int) -> Iterator[Split]:
        from sklearn.model_selection import StratifiedShuffleSplit

        _check_counts(y, groups, int(np.ceil(1 / min(self.share, 1 - self.share))), "both sides of this split")
        strata, place = _units(y, groups)
        strata = strata * (np.bincount(strata, minlength=2).min() >= 2)
        splitter = StratifiedShuffleSplit(self.repeats, test_size=self.share, random_state=seed)
        for index, (_, test) in enumerate(splitter.split(strata, strata)):
            yield Split(_roles(len(strata), test)[place], index)


@dataclass(frozen=True)
class Bootstraps(Plan):
    times: int

    def _name(self) -> str:
        return f"{self.times:,} bootstrap samples"

    def _draw(self, y: Array, groups: Array | None, seed: int) -> Iterator[Split]:
        _check_counts(y, groups, 5, "bootstrap samples")
        strata, place = _units(y, groups)
        rng, size, done = np.random.default_rng(seed), len(strata), 0
        while done < self.times:
            counts = np.bincount(rng.integers(0, size, size), minlength=size).astype(np.int8)[place]
            if 0 < counts @ y.astype(float) < counts.sum() and not counts.all():
                yield Split(np.where(counts, counts, np.int8(HELD_OUT)), done)
                done += 1


@dataclass(frozen=True)
class LeaveSiteOut(Plan):
    by_site = True

    def _name(self) -> str:
        return f"leaving out each {self.group} in turn"

    def _draw(self, y: Array, groups: Array | None, seed: int) -> Iterator[Split]:
        sites = np.unique([] if groups is None else groups)
        if not 2 <= len(sites) <= MOST_SITES:
            raise DataError(
                f"'{self.group}' has {plural(len(sites), 'value')}, and 2 to {MOST_SITES} sites are needed. "
                f'For patients with several rows, use cs.vfold(10, group="{self.group}").'
            )
        return (Split(_roles(len(y), groups == site)) for site in sites)


@dataclass(frozen=True, eq=False)
class Given(Plan):
    """The user's own splits: a scikit-learn splitter, or pairs of row positions. ``used`` marks the rows in play."""

    source: Any
    used: Array

    def _name(self) -> str:
        return "the splits given" + f" ({type(self.source).__name__})" * hasattr(self.source, "split")

    def _pairs(self, y: Array, seed: int) -> Iterator[tuple[Array, Array]]:
        if hasattr(self.source, "split"):
            splitter = copy(self.source)
            if getattr(splitter, "random_state", 0) is None:
                splitter.random_state = seed
            pairs, size, kept = splitter.split(y, y), len(y), np.ones(len(y), bool)
        else:
            pairs, size, kept = self.source, len(self.used), self.used
        for train, test in pairs:
            times, held = (
                np.bincount(np.arange(size)[np.asarray(rows)], minlength=size)[kept] for rows in (train, test)
            )
            yield times, held > 0

    def _draw(self, y: Array, groups: Array | None, seed: int) -> Iterator[Split]:
        try:
            pairs = list(self._pairs(y, seed))
        except (TypeError, ValueError, IndexError) as error:
            raise OptionError(
                f"resamples does not give pairs of training and held-out rows: {str(error).rstrip('.')}. "
                'To keep groups together, use cs.vfold(10, group="column").'
            ) from error
        seen, repeat = np.zeros(len(y), bool), 0
        for counts, held in pairs:
            if counts[held].any() or not held.any() or not counts.any():
                raise OptionError("Each split needs training rows and held-out rows, and no row may be both.")
            if (seen & held).any():
                seen, repeat = np.zeros(len(y), bool), repeat + 1
            seen |= held
            yield Split(np.where(held, HELD_OUT, counts).astype(np.int8), repeat)


Resamples = Plan | Iterable[tuple[Any, Any]] | Any


def inner_splits(y: Array, groups: Array | None, v: int, seed: int, repeats: int = 1) -> list[Split]:
    """As many folds, up to ``v``, as the rarer outcome can fill."""
    fewest = min(int((y == side).sum()) if groups is None else len(np.unique(groups[y == side])) for side in (0, 1))
    if fewest < 2:
        raise DataError(
            "A training set has only one patient with the rarer outcome, too few to tune, calibrate or select in. "
            'Use models=["logistic"] without selection, or more data.'
        )
    return VFold(min(v, fewest), repeats).splits(y, seed, groups)


def _check_size(splits: int) -> None:
    if splits > MOST_SPLITS:
        raise OptionError(f"That makes {splits:,} splits, and the limit is {MOST_SPLITS:,}. Ask for fewer.")


@checked
def vfold(v: int = 10, *, repeats: int = 1, group: str | None = None) -> VFold:
    """V-fold cross-validation, stratified by the outcome (Kohavi, IJCAI 1995;2:1137-1143).

    ``group`` names the patient identifier, where a patient has several rows.

    >>> vfold(10, repeats=5).describe()
    'stratified 10-fold cross-validation, repeated 5 times'
    """
    check_count("v", v, least=2)
    check_count("repeats", repeats)
    _check_size(v * repeats)
    return VFold(v, repeats, group=group)


@checked
def holdout(share: float = 0.25, *, repeats: int = 1, group: str | None = None) -> Holdout:
    """One stratified split that holds out ``share`` of the rows.

    It is less precise than :func:`vfold` (Steyerberg and others, J Clin Epidemiol 2001;54:774-781).

    >>> holdout(0.25).describe()
    'one stratified split with 25% held out'
    """
    check_fraction("share", share)
    check_count("repeats", repeats)
    _check_size(repeats)
    return Holdout(share, repeats, group=group)


@checked
def bootstraps(times: int = 200, *, group: str | None = None) -> Bootstraps:
    """Samples drawn with replacement; the rows that a sample lacks are held out (Efron, JASA 1983;78:316-331).

    >>> bootstraps(200, group="patient").describe()
    '200 bootstrap samples, keeping the rows of each patient together'
    """
    check_count("times", times, least=2)
    _check_size(times)
    return Bootstraps(times, group=group)


@checked
def leave_site_out(site: str) -> LeaveSiteOut:
    """Hold out the rows of each value of a column in turn: a hospital, a period, or folds of your own.

    Steyerberg and Harrell, J Clin Epidemiol 2016;69:245-247.

    >>> leave_site_out("hospital").describe()
    'leaving out each hospital in turn'
    """
    return LeaveSiteOut(group=site)
