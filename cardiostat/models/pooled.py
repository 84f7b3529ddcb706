"""One model fitted to each imputed copy of a cohort, behaving as a single model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.parallel import in_threads
from cardiostat.data.formula.terms import Term
from cardiostat.data.model_frame import ModelFrame, Values
from cardiostat.models.model import Estimates, Model, wald
from cardiostat.stats.pooling import rubin
from cardiostat.stats.regression import RegressionFit


@dataclass(frozen=True)
class Pooled(Model):
    """Its own frame is the first copy's, which serves for names, levels and steps."""

    members: tuple[Model, ...] = ()

    @classmethod
    def of(cls, members: Sequence[Model]) -> "Pooled":
        first = members[0]
        if any([c.name for c in own.design.columns] != [c.name for c in first.design.columns] for own in members):
            raise DataError("A rare level is in some imputed copies and not in others. Merge it with another.")
        return cls(first.frame, first.y, first.method, first.terms, first.groups, first.sets, None, tuple(members))

    @property
    def copies(self) -> tuple[Model, ...]:
        return self.members

    def with_terms(self, terms: Iterable[Term], values: Callable[[ModelFrame], Values] | None = None) -> "Pooled":
        terms = list(terms)
        return Pooled.of([own.with_terms(terms, values) for own in self.members])

    @cached_property
    def fit(self) -> RegressionFit:
        """The mean coefficients. A term that is aliased or separated in any copy has no estimate."""
        fits = in_threads(lambda own: own.fit, self.members, self.frame.n > 20_000)
        return replace(
            fits[0],
            coefficients=np.mean([fit.coefficients for fit in fits], axis=0),
            aliased=np.any([fit.aliased for fit in fits], axis=0),
            flat=np.hstack([fit.flat for fit in fits]),
            deviance=np.nan,
        )

    @property
    def complete_df(self) -> float:
        return max((self.frame.n if self.sets is None else self.y.sum()) - self.members[0].fit.rank, 1)

    def combined(self, find: Callable[[Model], Estimates]) -> Estimates:
        found = list(map(find, self.members))
        estimates, errors = np.array([own.estimate for own in found]), np.array([own.std_error for own in found])
        estimate, variance, df, information = rubin(estimates, errors**2, self.complete_df)
        return replace(wald(estimate, variance, df, self.method.conf_level), df=df, fmi=information)

    def contrasts(self, rows: Array, profile: bool | None = None) -> Estimates:
        return self.combined(lambda own: own.contrasts(rows, profile=False))
