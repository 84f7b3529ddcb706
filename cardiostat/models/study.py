"""One outcome in one cohort under one method: the source of every model that an analysis fits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural
from cardiostat.data.column import Column
from cardiostat.data.formula.terms import Formula, Term, read_formula
from cardiostat.data.model_frame import ModelFrame, model_frame
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.scope import Scope
from cardiostat.models.method import Method
from cardiostat.models.model import Model, merged


@dataclass(frozen=True)
class Study:
    """``outcome`` is None where the response is a count or a measurement."""

    scope: Scope
    formula: Formula
    response: Column
    outcome: Outcome | None
    method: Method

    @property
    def subject(self) -> str:
        return self.response.variable.running_title

    def statement(self) -> str:
        return self.outcome.statement() if self.outcome else ""

    def _frame(
        self, terms: tuple[Term, ...], also: tuple[Column, ...], among: Array | None
    ) -> tuple[ModelFrame, Array | None]:
        name = self.method.cluster or self.method.strata
        labels = (self.scope.labels(name),) if name else ()
        frame = model_frame(replace(self.formula, terms=terms), self.scope, (*also, *labels), among)
        return frame, np.unique(labels[0].values[frame.rows], return_inverse=True)[1] if labels else None

    def model(
        self, terms: Iterable[Term] | None = None, also: tuple[Column, ...] = (), among: Array | None = None
    ) -> Model:
        """On the rows (``among`` those marked) that are complete for the terms, and for ``also``."""
        chosen = merged(self.formula.terms if terms is None else terms)
        frame, groups = self._frame(chosen, also, among)
        y = (self.outcome.take(frame.rows).y if self.outcome else self.response.numbers()[frame.rows]).astype(float)
        if self.method.cluster and groups is not None and groups.max() == 0:
            raise DataError(f"'{self.method.cluster}' has one value in the rows used, so it makes no clusters.")
        if self.method.strata and groups is not None:
            share = (np.bincount(groups, y) / np.bincount(groups))[groups]
            if (alike := (share == 0) | (share == 1)).all():
                raise DataError(
                    f"No set of '{self.method.strata}' holds both a case and a control. Check the matching."
                )
            if alike.any():
                used = frame.used()
                used[used] = ~alike
                model = self.model(chosen, also, used)
                message = (
                    f"{plural(len(np.unique(groups[alike])), 'matched set')} with "
                    f"{plural(alike.sum(), 'row')} held only "
                    "cases or only controls. Such sets carry no information, and were left out."
                )
                findings = (
                    *frame.findings,
                    Finding("rows-dropped", (self.method.strata,), message),
                    *model.frame.findings,
                )
                return replace(model, frame=replace(model.frame, findings=findings))
        return Model(frame, y, self.method, chosen, groups)


def _is_event(response: Column, method: Method, event: object) -> bool:
    if method.family.name == "binomial" or event is not None:
        return True
    numbers = response.level_numbers() if response.is_factor else None
    return len(response.levels) == 2 and (numbers is None or response.variable.known_event() is not None)


def open_study(formula: str, scope: Scope, method: Method, event: object) -> Study:
    parsed = read_formula(formula, scope)
    if name := method.cluster or method.strata:
        # A dot must not take in the column that only groups the rows.
        found = scope.names.get(name)
        if found not in formula:
            parsed = replace(
                parsed, terms=tuple(term for term in parsed.terms if found not in (node.text for node in term))
            )
            parsed = replace(parsed, findings=tuple(f for f in parsed.findings if f.variables != (found,)))
    if not parsed.terms and (not parsed.intercept or method.strata):
        raise FormulaError(f"'{formula}' has nothing to estimate. Add a term.")
    if method.strata and not parsed.intercept:
        raise OptionError("A conditional model has no intercept to remove. Leave out the - 1.")
    response = read_response(parsed, scope)
    outcome = as_outcome(response, event) if _is_event(response, method, event) else None
    if not outcome and method.family.name != "gaussian":
        counts = response.numbers()[~response.missing()]
        if len(odd := counts[(counts < 0) | ((counts % 1 != 0) & (method.family.name == "poisson"))]):
            raise DataError(
                f"'{response.name}' has {odd[0]:g}, which is no count. Model counts, with time in offset(log(time))."
            )
        if len(counts) and not counts.any():
            raise DataError(f"'{response.name}' is 0 in every row, so there are no rates to compare. Check its coding.")
    if not outcome and len(response.levels) > 2 and response.variable.codes and not response.variable.ordered:
        message = (
            f"'{response.name}' holds categories, and their codes were modelled as amounts. "
            f'If they are not, compare it with a level, as in {response.name} == "{response.levels[-1]}".'
        )
        parsed = replace(parsed, findings=(*parsed.findings, Finding("non-numeric", (response.name,), message)))
    return Study(scope, parsed, response, outcome, method.for_outcome(outcome is not None, bool(parsed.offsets)))
