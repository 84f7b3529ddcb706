"""One outcome in one cohort under one method: the source of every model that an analysis fits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural, quoted
from cardiostat.data.column import Column, continuous
from cardiostat.data.follow_up import FollowUp, is_follow_up, read_follow_up
from cardiostat.data.formula.evaluate import grouping_of
from cardiostat.data.formula.syntax import Call, Name, Node, names_in
from cardiostat.data.formula.terms import Formula, Term, named_in, read_formula
from cardiostat.data.missing_codes import refuse_codes
from cardiostat.data.model_frame import ModelFrame, model_frame
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.patients import Cluster, Clusters, clusters_of
from cardiostat.data.scope import Labels, Scope
from cardiostat.models.method import Method
from cardiostat.models.model import Model, merged, relative_weights
from cardiostat.models.pooled import Pooled
from cardiostat.models.references import with_comparable_references
from cardiostat.stats.cox import RiskSets
from cardiostat.stats.families import Family
from cardiostat.stats.sampling import Sampling


@dataclass(frozen=True)
class Request:
    """What the user asked for, before the data have had their say."""

    formula: str
    method: Method
    event: object = None
    cluster: Cluster = None
    strata: Labels | None = None


@dataclass(frozen=True)
class Study:
    """``outcome`` is None where the response is a count or a measurement."""

    request: Request
    scope: Scope
    formula: Formula
    response: Column
    outcome: Outcome | None
    method: Method
    follow_up: FollowUp | None = None
    patients: Clusters | None = None  # where their identifier repeats, and makes the clusters
    others: tuple["Study", ...] = ()  # the further imputed copies

    @property
    def subject(self) -> str:
        return self.response.variable.running_title

    def statement(self) -> str:
        own = self.follow_up.statement() if self.follow_up else self.outcome.statement() if self.outcome else ""
        return f"{self.scope.source.methods()} {own}".strip() if self.others else own

    @property
    def is_matched(self) -> bool:
        """Strata are matched sets, except in a Cox model."""
        return bool(self.method.strata) and not self.follow_up

    def rows_in_words(self, model: Model) -> str:
        rows = plural(model.frame.n, "row" if self.others else "complete row")
        return f"{rows} from {plural(self.patients.count(model.frame.rows), 'patient')}" if self.patients else rows

    def within(self, group: Node) -> "Study":
        """With its own baseline hazards, or its own matched sets, in each level of ``group``."""
        if not (self.method.timed or self.method.strata):
            return self
        earlier = [Name(self.method.strata)] if self.method.strata else []
        return replace(self, method=replace(self.method, strata=grouping_of([*earlier, group], self.scope)))

    def _timed(
        self,
        follow_up: FollowUp,
        terms: tuple[Term, ...],
        also: tuple[Column, ...],
        among: Array | None,
        learnt: dict | None,
    ) -> Model:
        labels = [self.scope.labels(self.method.strata)] if self.method.strata else []
        frame, groups = self._frame(terms, (*also, follow_up.time, *labels), among, learnt)
        y, sampling = follow_up.outcome.y[frame.rows] * 1.0, self._sampling(frame)
        if not y.any():
            raise DataError(f"None of the {frame.n:,} usable rows has the event, so there are no hazards to compare.")
        strata = labels[0].values[frame.rows].astype(int) if labels else None
        sets = RiskSets(
            follow_up.time.values[frame.rows], y, strata, relative_weights(sampling), self.method.ties == "efron"
        )
        return Model(with_comparable_references(frame, y, self.method), y, self.method, terms, groups, sets, sampling)

    def _sampling(self, frame: ModelFrame) -> Sampling | None:
        return None if self.scope.sampling is None else self.scope.sampling.take(frame.rows)

    def _frame(
        self, terms: tuple[Term, ...], also: tuple[Column, ...], among: Array | None, learnt: dict | None
    ) -> tuple[ModelFrame, Array | None]:
        name = self.method.cluster or (None if self.follow_up else self.method.strata)
        response = self.follow_up.status if self.follow_up else self.formula.response
        labels = (self.scope.labels(name),) if name else ()
        if self.patients:  # a row with no identifier stays, as a patient of its own
            labels = (continuous(self.patients.name, self.patients.numbers * 1.0),)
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
                    Finding("rows-dropped", (), message),
                    *model.frame.findings,
                )
                return replace(model, frame=replace(model.frame, findings=findings))
        frame = with_comparable_references(frame, y, self.method)
        return Model(frame, y, self.method, chosen, groups, sampling=self._sampling(frame))


def _is_event(response: Column, method: Method, event: object) -> bool:
    if method.family.name == "binomial" or event is not None:
        return True
    numbers = response.level_numbers() if response.is_factor else None
    return len(response.levels) == 2 and (numbers is None or response.variable.known_event() is not None)


def _open_timed(request: Request, parsed: Formula, scope: Scope, method: Method) -> Study:
    is_plain = method.family == Family() and not (method.firth or method.quasibinomial)
    if not is_plain or method.robust not in (None, "", "HC0"):
        raise OptionError(
            "Surv() gives hazard ratios from a Cox model. Leave out measure=, family=, method= and HC1 to HC3."
        )
    if not parsed.terms:
        raise FormulaError(f"'{parsed.text}' has nothing to estimate. Add a term, or use survfit.")
    parsed = replace(parsed, intercept=True)
    follow_up = read_follow_up(parsed, scope, request.event)
    outcome = follow_up.outcome
    return Study(request, scope, parsed, outcome.column, outcome, method.for_outcome(True, False), follow_up)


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


def open_study(request: Request, scope: Scope) -> Study:
    study, others = _open(request, scope), scope.others
    design = scope.source.description if scope.sampling else ""
    method = study.method.for_source(design, len(others) + bool(others))
    copies = tuple(replace(_open(request, copy), method=method) for copy in others)
    noted = replace(
        study.formula,
        findings=(*study.formula.findings, *_unknown_to_imputation(study), *_unshaped_in_imputation(study)),
    )
    return replace(study, formula=noted, method=method, others=copies)


def _grouping(option: str, given: Labels | bool | None, parsed: Formula, scope: Scope) -> tuple[Formula, str | None]:
    """Clusters or strata, from the option and from the formula's terms of that name; and the formula without them."""
    parsed, nodes = parsed.split_off(option)
    if not isinstance(given, bool | None):
        nodes.append(Name(scope.grouping(given, option)))
    if option == "cluster" and len(set(nodes)) > 1:
        raise OptionError("Errors can be clustered in one way only. Name one column, once.")
    # A dot must not take in a column that only groups the rows. A Cox model's strata have no estimate in any case.
    grouping_only = {name for name in scope.columns_in(given) if name not in named_in(parsed, scope)}
    if option == "strata" and is_follow_up(parsed):
        grouping_only.update(scope.columns_in(given))
    terms = tuple(term for term in parsed.terms if len(term) > 1 or term[0].text not in grouping_only)
    findings = tuple(f for f in parsed.findings if not (f.variables and set(f.variables) <= grouping_only))
    return replace(parsed, terms=terms, findings=findings), grouping_of(list(dict.fromkeys(nodes)), scope)


def _repeated_patients(request: Request, parsed: Formula, scope: Scope, strata: str | None) -> Clusters | None:
    """The patients to cluster by, unless the user, a design or the model itself has dealt with their repeats."""
    method = request.method
    if request.cluster is False or method.robust == "" or scope.sampling:
        return None
    patients = clusters_of(scope)
    if patients is None or any(patients.name in names_in(node) for node in parsed.factors):
        return None
    if strata and not is_follow_up(parsed):
        # Sets may be the patients themselves, or share controls. But one patient twice among others is counted twice.
        pairs = pd.DataFrame({"set": scope.labels(strata).values, "patient": patients.numbers}).dropna()
        if pairs.duplicated().any() and pairs.groupby("set")["patient"].nunique().max() > 1:
            raise patients.refusal("a conditional model")
        return None
    if method.firth or method.profile or method.robust not in (None, "HC0"):
        option = 'method="firth"' if method.firth else 'ci="profile"' if method.profile else f'robust="{method.robust}"'
        raise patients.refusal(option, "the default method")
    return patients


def _open(request: Request, scope: Scope) -> Study:
    parsed = read_formula(request.formula, scope)
    parsed, cluster = _grouping("cluster", request.cluster, parsed, scope)
    parsed, strata = _grouping("strata", request.strata, parsed, scope)
    patients = None if cluster else _repeated_patients(request, parsed, scope, strata)
    if patients:
        cluster = patients.name
        parsed = replace(parsed, findings=(*parsed.findings, patients.finding()))
    method = replace(request.method, timed=is_follow_up(parsed)).with_groups(cluster, strata)
    opened = _open_timed if method.timed else _open_untimed
    return replace(opened(request, parsed, scope, method), patients=patients)


def _open_untimed(request: Request, parsed: Formula, scope: Scope, method: Method) -> Study:
    formula, event = request.formula, request.event
    if not parsed.terms and (not parsed.intercept or method.strata):
        raise FormulaError(f"'{formula}' has nothing to estimate. Add a term.")
    if method.strata and not parsed.intercept:
        raise OptionError("A conditional model has no intercept to remove. Leave out the - 1.")
    response = read_response(parsed, scope)
    outcome = as_outcome(response, event) if _is_event(response, method, event) else None
    if not outcome and not response.variable.codes and response.is_factor:
        refuse_codes(response)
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
    return Study(
        request, scope, parsed, response, outcome, method.for_outcome(outcome is not None, bool(parsed.offsets))
    )
