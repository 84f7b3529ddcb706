"""What every step is: something that learns a transformation from training rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, Self

from cardiostat.core.arrays import Array
from cardiostat.core.words import join
from cardiostat.data.column import Column
from cardiostat.predict.features import Features, Training, Transform


@dataclass(frozen=True)
class Learnt:
    """``kept`` marks the training rows that stay. ``apply`` has no way to drop a row, or to see an outcome."""

    apply: Transform
    kept: Array | None = None


@dataclass(frozen=True)
class Step(ABC):
    """A step that ``keeps_units`` works on the cohort's own columns, before the formula's terms are computed."""

    variables: tuple[str, ...] = field(default=(), kw_only=True)
    keeps_units: ClassVar[bool] = False
    sees_outcome: ClassVar[bool] = False
    takes: ClassVar[Literal["amounts", "categories", "both"]] = "both"

    def resolved(self, find: Callable[[str], list[str]]) -> Self:
        """The step with each name or pattern replaced by the predictors that ``find`` gives for it."""
        return replace(self, variables=tuple(dict.fromkeys(x for name in self.variables for x in find(name))))

    @property
    def mixes(self) -> bool:
        """Whether a column's new values depend on other columns."""
        return False

    @abstractmethod
    def learn(self, training: Training) -> Learnt: ...

    @abstractmethod
    def describe(self) -> str:
        """As a phrase in a list, such as "z-scores"."""

    def targets(self, features: Features, factors: bool | None = False) -> list[str]:
        """The features to work on: categories, amounts, or with None both."""
        named = set(self.variables)
        return [
            name
            for name, feature in features.by_name.items()
            if factors in (None, feature.column.is_factor)
            and (not named or name in named or feature.term in named or named.issuperset(feature.sources))
        ]

    def plain_targets(self, features: Features) -> list[str]:
        return [name for name in self.targets(features) if features.by_name[name].plain]

    def of_which(self) -> str:
        return f" of {join(self.variables)}" if self.variables else ""


@dataclass(frozen=True)
class ByColumn:
    """A transformation with a function for each of some columns."""

    functions: Mapping[str, Callable[[Column], Column]]
    scales: bool = False

    def __call__(self, features: Features) -> Features:
        done = features.with_columns({name: change(features.column(name)) for name, change in self.functions.items()})
        if not self.scales:
            return done
        marked = {name: replace(done.by_name[name], scaled=True) for name in self.functions}
        return replace(done, by_name=done.by_name | marked)


@dataclass(frozen=True)
class Keep:
    """A transformation that leaves only these features."""

    names: tuple[str, ...]

    def __call__(self, features: Features) -> Features:
        return features.only(self.names)
