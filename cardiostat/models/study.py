"""One outcome in one cohort under one method: the source of every model that an analysis fits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.words import join, plural, quoted
from cardiostat.data.column import Column
from cardiostat.data.follow_up import FollowUp, is_follow_up, read_follow_up, split_strata
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import Call, Name, Node, names_in
from cardiostat.data.formula.terms import Formula, Term, read_formula
from cardiostat.data.model_frame import ModelFrame, model_frame
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.scope import Scope
from cardiostat.models.method import Method
from cardiostat.models.model import Model, merged, relative_weights
from cardiostat.models.pooled import Pooled
from cardiostat.stats.cox import RiskSets
from cardiostat.stats.families import Family
from cardiostat.stats.sampling import Sampling


@dataclass(frozen=True)
class Study:
    """``outcome`` is None where the response is a count or a measurement."""

    scope: Scope
    formula: Formula
    response: Column
    outcome: Outcome | None
    method: Method
    follow_up: FollowUp | None = None
    layers: tuple[Node, ...] = ()  # a Cox model's strata
    others: tuple["Study", ...] = ()  # the further imputed copies

    @property
    def subject(self) -> str:
        return self.response.variable.running_title

    def statement(self) -> str:
        own = self.follow_up.statement() if self.follow_up else self.outcome.statement() if self.outcome else ""
        return f"{self.scope.source.methods()} {own}".strip() if self.others else own

    def _timed(
        self,
        follow_up: FollowUp,
        terms: tuple[Term, ...],
        also: tuple[Column, ...],
        among: Array | None,
        learnt: dict | None,
    ) -> Model:
        layers = [self.scope.labels(x.text) if isinstance(x, Name) else evaluate(x, self.scope) for x in self.layers]
        frame, groups = self._frame(terms, (*also, follow_up.time, *layers), among, learnt)
        y, sampling = follow_up.outcome.y[frame.rows] * 1.0, self._sampling(frame)
        if not y.any():
            raise DataError(f"None of the {frame.n:,} usable rows has the event, so there are no hazards to compare.")
        keys = pd.DataFrame({index: column.values[frame.rows] for index, column in enumerate(layers)})
        strata = keys.groupby(list(keys)).ngroup().to_numpy() if layers else None
        sets = RiskSets(
            follow_up.time.values[frame.rows], y, strata, relative_weights(sampling), self.method.ties == "efron"
        )
        return Model(frame, y, self.method, terms, groups, sets, sampling)

    def _sampling(self, frame: ModelFrame) -> Sampling | None:
        return None if self.scope.sampling is None else self.scope.sampling.take(frame.rows)

    def _frame(
        self, terms: tuple[Term, ...], also: tuple[Column, ...], among: Array | None, learnt: dict | None
    ) -> tuple[ModelFrame, Array | None]:
        name = self.method.cluster or (None if self.follow_up else self.method.strata)
        response = self.follow_up.status if self.follow_up else self.formula.response
        labels = (self.scope.labels(name),) if name else ()
        frame = model_frame(
            replace(self.formula, terms=terms, response=response), self.scope, (*also, *labels), among, learnt
        )
        return frame, np.unique(labels[0].values[frame.rows], return_inverse=True)[1] if labels else None

    def model(
        self, terms: Iterable[Term] | None = None, also: tuple[Column, ...] = (), among: Array | None = None
    ) -> Model:
        """On the rows (``among`` those marked) that are complete for the terms, and for ``also``."""
        chosen = merged(self.formula.terms if terms is None else terms)
        first = self._one(chosen, also, among, None)
        if not self.others:
            return first
        return Pooled.of([first, *(own._one(chosen, also, among, first.frame.inputs.learnt) for own in self.others)])

    def _one(
        self, chosen: tuple[Term, ...], also: tuple[Column, ...], among: Array | None, learnt: dict | None
    ) -> Model:
        if self.follow_up:
            return self._timed(self.follow_up, chosen, also, among, learnt)
        frame, groups = self._frame(chosen, also, among, learnt)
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
                model = self._one(chosen, also, used, learnt)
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
        return Model(frame, y, self.method, chosen, groups, sampling=self._sampling(frame))


def _is_event(response: Column, method: Method, event: object) -> bool:
    if method.family.name == "binomial" or event is not None:
        return True
    numbers = response.level_numbers() if response.is_factor else None
    return len(response.levels) == 2 and (numbers is None or response.variable.known_event() is not None)


def _open_timed(parsed: Formula, scope: Scope, method: Method, event: object) -> Study:
    if method.family != Family() or method.firth or method.robust not in (None, "", "HC0"):
        raise OptionError(
            "Surv() gives hazard ratios from a Cox model. Leave out measure=, family=, method= and HC1 to HC3."
        )
    parsed, layers = split_strata(replace(parsed, intercept=True))
    layers += [Name(scope.names.get(method.strata))] if method.strata else []
    if not parsed.terms:
        raise FormulaError(f"'{parsed.text}' has nothing to estimate. Add a term, or use survfit.")
    follow_up = read_follow_up(parsed, scope, event)
    method = replace(method, timed=True, strata=join(node.text for node in layers) or None).for_outcome(True, False)
    return Study(scope, parsed, follow_up.outcome.column, follow_up.outcome, method, follow_up, tuple(layers))


def _unknown_to_imputation(study: Study) -> list[Finding]:
    formula, known = study.formula, set(getattr(study.scope.source, "used", ()))
    for made in (step.derivation for step in study.scope.cohort.log if step.derivation):
        if known.issuperset(seen.variable.name for seen in made.sources):
            known.add(made.name)
    names = dict.fromkeys(name for node in (formula.response, *formula.factors) if node for name in names_in(node))
    if not known or not (absent := tuple(name for name in names if name not in known)):
        return []
    message = (
        f"The imputations knew nothing of {quoted(absent)}, which biases effects toward none. Impute again with it."
    )
    return [Finding("uncongenial", absent, message)]


def _unshaped_in_imputation(study: Study) -> list[Finding]:
    """The chained models are additive and straight, so what they draw has no interaction or curve."""
    source = study.scope.source
    drawn = set(source.ways) if getattr(source, "used", ()) else set()
    shaped = tuple(
        ":".join(node.text for node in term)
        for term in study.formula.terms
        if drawn.intersection(name for node in term for name in names_in(node))
        and (len(term) > 1 or (isinstance(term[0], Call) and term[0].function in ("ns", "rcs", "poly")))
    )
    message = (
        f"The imputations allowed for no interaction or curve, which biases {quoted(shaped)} toward none. "
        "Compare it with the complete cases."
    )
    return [Finding("uncongenial", shaped, message)] if shaped else []


def open_study(formula: str, scope: Scope, method: Method, event: object) -> Study:
    study, others = _open(formula, scope, method, event), scope.others
    design = scope.source.description if scope.sampling else ""
    given, method = method, study.method.for_source(design, len(others) + bool(others))
    copies = tuple(replace(_open(formula, own, given, event), method=method) for own in others)
    noted = replace(
        study.formula,
        findings=(*study.formula.findings, *_unknown_to_imputation(study), *_unshaped_in_imputation(study)),
    )
    return replace(study, formula=noted, method=method, others=copies)


def _open(formula: str, scope: Scope, method: Method, event: object) -> Study:
    parsed = read_formula(formula, scope)
    if name := method.cluster or method.strata:
        # A dot must not take in the column that only groups the rows.
        found = scope.names.get(name)
        if found not in formula:
            parsed = replace(
                parsed, terms=tuple(term for term in parsed.terms if found not in (node.text for node in term))
            )
            parsed = replace(parsed, findings=tuple(f for f in parsed.findings if f.variables != (found,)))
    if is_follow_up(parsed):
        return _open_timed(parsed, scope, method, event)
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
