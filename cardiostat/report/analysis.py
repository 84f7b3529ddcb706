"""The main job: from a cohort and its outcome to a whole report."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from cardiostat.core.arguments import checked
from cardiostat.core.disclosure import any_small, discreet
from cardiostat.core.errors import CardiostatError, DataError, FormulaError, check_count
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.parallel import check_workers
from cardiostat.core.result import DEFAULT_SEED, Result
from cardiostat.core.style import Style, get_style
from cardiostat.core.words import as_list, plural, quoted
from cardiostat.data.cohort import Cohort, Data
from cardiostat.data.formula.design import plan_design
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.formula.terms import read_formula, read_terms
from cardiostat.data.model_frame import model_frame
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.patients import repeats_among
from cardiostat.data.scope import Scope, Several
from cardiostat.describe.audit import audit
from cardiostat.describe.audit.outcome import FEWEST_EVENTS
from cardiostat.describe.audit.rows import check_duplicates
from cardiostat.describe.ranking import rank_features
from cardiostat.describe.table1 import table1
from cardiostat.models.checks import variance_inflation
from cardiostat.models.glm import glm
from cardiostat.models.table2 import table2
from cardiostat.predict.comparison import compare_models
from cardiostat.predict.resampling import vfold
from cardiostat.report import plain_words
from cardiostat.report.document import Report, report
from cardiostat.report.screening import in_methods, screen, with_codes_as_missing

T = TypeVar("T")
FEWEST_EVENTS_TO_PREDICT = 10
MOST_FOREST_ROWS, MOST_FORESTS = 48, 10
MOST_ALIKE = 5  # findings of one kind that are spelt out
_TO_ADJUST = "Name the confounders, chosen from what you know of the subject, with adjust=."


@dataclass
class _Draft:
    """A report in the making. A part that cannot be computed leaves a note, and costs nothing else."""

    formula: str
    style: Style
    summary: list[str] = field(default_factory=list)
    items: list[Any] = field(default_factory=list)
    failures: list[Finding] = field(default_factory=list)

    def attempt(self, part: str, compute: Callable[[], T]) -> T | None:
        try:
            made = compute()
            if isinstance(made, Result):
                made.table(self.style).to_text()  # numbers are worked out when first printed
            elif self.style.hide_below and hasattr(made, "in_style"):
                made.in_style(self.style)  # a figure that cannot hide a small count is refused
            return made
        except Exception as error:
            cause = error.for_document() if isinstance(error, CardiostatError) else f"It met a {type(error).__name__}."
            self.failures.append(Finding("not-computed", (), f"{part} could not be computed. {cause}"))
            return None

    def add(self, part: str, compute: Callable[[], T]) -> T | None:
        if (made := self.attempt(part, compute)) is not None:
            self.items.append(made)
        return made

    def section(self, heading: str, result: Result) -> None:
        self.items += [f"# {heading}", result]

    def say(self, compute: Callable[[], str]) -> None:
        if sentence := self.attempt("Part of this summary", compute):
            self.summary.append(sentence)


def _why_not_adjust(formula: str, scope: Scope, outcome: Outcome) -> Finding | None:
    """Decided by counts alone, never by a p-value."""
    parsed, known = read_formula(formula, scope), int((outcome.y >= 0).sum())
    try:
        frame = model_frame(parsed, scope)
        parameters = len(plan_design(parsed, frame.values).columns) - 1
    except DataError:
        return Finding("too-few", (), f"No model can hold all predictors, so the odds ratios are crude. {_TO_ADJUST}")
    if 2 * frame.n < known:
        message = f"Only {frame.n:,} of {scope.rows:,} rows have the outcome and every predictor"
        return Finding("rows-dropped", (), f"{message}, so the odds ratios are crude. {_TO_ADJUST}")
    fewer = int(np.bincount(outcome.y[frame.rows], minlength=2).min())
    if fewer < FEWEST_EVENTS * parameters and len(parsed.terms) > 1:
        among = " among the complete rows" if frame.n < known else ""
        message = f"{plural(fewer, 'patient')} with the rarer outcome{among} cannot support {parameters} coefficients"
        return Finding("few-events", (outcome.name,), f"{message}, so the odds ratios are crude. {_TO_ADJUST}")
    return None


def _condensed(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """A wide file can raise one kind of finding for hundreds of columns."""
    by_code: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_code[finding.code].append(finding)
    condensed = []
    for code, alike in by_code.items():
        if len(alike) <= MOST_ALIKE + 1:
            condensed += alike
            continue
        names = tuple(dict.fromkeys(name for finding in alike[MOST_ALIKE:] for name in finding.variables))
        condensed += [*alike[:MOST_ALIKE], Finding(code, names, f"The same goes for {quoted(names)}.")]
    return tuple(condensed)


def _collinear(formula: str, cohort: Cohort, **options: Any) -> list[str]:
    model = glm(formula, cohort, **options).model
    return [row["term"] for row in variance_inflation(model) if not row["ok"]]


def _add_effects(draft: _Draft, cohort: Cohort, adjust: Several, refusal: Finding | None, **options: Any) -> None:
    odds_ratios = partial(table2, draft.formula, cohort, per="auto", **options)
    effects = None
    if refusal is None and adjust != []:
        effects = draft.attempt("The adjusted odds ratios", partial(odds_ratios, adjust=adjust))
    if effects is None:
        effects = draft.attempt("The crude odds ratios", partial(odds_ratios, adjust=[]))
    if effects is None:
        return
    entangled: list[str] = []
    if adjust is None and len(effects.models) > 1:
        entangled = (
            draft.attempt("The check for collinearity", partial(_collinear, draft.formula, cohort, **options)) or []
        )
    draft.say(partial(plain_words.about_effects, effects, draft.style.hide_below, entangled))
    separated = [finding for finding in effects.findings if finding.code == "separation"]
    draft.summary += [discreet(finding, draft.style.hide_below).message for finding in separated]
    if refusal:
        effects = replace(effects, findings=(refusal, *effects.findings))
        draft.summary.append(refusal.message)
    draft.section("Odds ratios", effects)
    for page in effects.pages(MOST_FOREST_ROWS)[:MOST_FORESTS]:
        draft.add("A forest plot", page.plot)


def _add_prediction(draft: _Draft, cohort: Cohort, fewer: int, **options: Any) -> None:
    """``fewer`` counts the patients who have the rarer outcome."""
    if FEWEST_EVENTS_TO_PREDICT <= fewer < draft.style.hide_below:
        draft.summary.append("No prediction model is shown: the rarer outcome has too few patients to be reported.")
        return
    if fewer < FEWEST_EVENTS_TO_PREDICT:
        rarer = f"{plural(fewer, 'patient')} with the rarer outcome"
        draft.summary.append(f"No prediction model was tried: {rarer} cannot validate one.")
        return
    compare = partial(compare_models, draft.formula, cohort, resamples=vfold(10 if fewer >= 30 else 5), **options)
    comparison = draft.attempt("The comparison of prediction models", compare)
    if comparison is None:
        comparison = draft.attempt("Prediction by logistic regression", partial(compare, models="logistic"))
    if comparison is None:
        return
    draft.section("Prediction", comparison)
    differences = None
    if len(comparison.models) > 1:
        paired = partial(comparison.differences, metrics=["auc", "brier"])
        differences = draft.add("The differences between models", paired)
    draft.say(partial(plain_words.about_discrimination, comparison, differences))
    draft.say(partial(plain_words.about_calibration, comparison))
    draft.add("The ROC curves", partial(comparison.plot, "roc"))
    draft.add("The calibration curves", partial(comparison.plot, "calibration"))
    draft.add("The decision curves", partial(comparison.plot, "decision"))


def _first_page(draft: _Draft, set_aside: Sequence[Finding], problems: Sequence[Finding]) -> list[Any]:
    def bullets(findings: Sequence[Finding]) -> list[str]:
        return [discreet(finding, draft.style.hide_below).message for finding in findings]

    page: list[Any] = ["# Summary", [*draft.summary, *bullets(draft.failures)]]
    notes = bullets(set_aside)
    if later := [finding for finding in set_aside if finding.code == "after-outcome"]:
        advice = (
            "Such columns are recorded at or after the outcome, and would predict it with hindsight. To put one back "
            f'that was known beforehand, pass keep=["{later[0].variables[0]}"]; to leave out others, pass exclude=.'
        )
        notes.insert(len(later), advice)
    if notes:
        page += ["# Set aside", notes]
    return [*page, "# Audit", bullets(problems) or "No check found a problem in the data."]


def _kinds_among(cohort: Cohort, scope: Scope, categorical: Several, continuous: Several) -> dict[str, Any]:
    """The two options, less the columns that this cohort no longer has."""
    given = {"categorical": as_list(categorical), "continuous": as_list(continuous)}
    return {kind: [x for x in map(scope.names.get, names) if x in cohort.data] for kind, names in given.items()}


@checked
def analyze(
    formula: str,
    data: Data,
    *,
    event: object = None,
    adjust: Several = None,
    exclude: Several = None,
    keep: Several = None,
    cluster: bool = True,
    title: str | None = None,
    style: str | Style = "default",
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    categorical: Several = None,
    continuous: Several = None,
) -> Report:
    """An audit, Table 1, a feature ranking, odds ratios and prediction baselines for one outcome, as a report.

    Of the columns that a dot stands for, those recorded at or after the outcome stay out of the rankings, odds ratios
    and prediction, unless ``keep`` names them. ``exclude`` leaves columns out altogether. Codes such as 999 count as
    missing. The first page says which columns these were, and names any part that could not be computed.

    The odds ratios are adjusted for all other predictors if there are at least 5 events a coefficient and half of
    the rows are complete (Vittinghoff and McCulloch, Am J Epidemiol 2007;165:710-718). Otherwise they are crude
    until ``adjust`` names the confounders.

    Where the patient identifier repeats, tests and errors are clustered by it, unless ``cluster`` is False.
    ``event``, ``categorical`` and ``continuous`` are as in :func:`glm`; ``seed`` and ``workers`` as in
    :func:`compare_models`; ``title`` and ``style`` as in :func:`report`.

    >>> import cardiostat as cs
    >>> cs.analyze("cad ~ age + sex", cs.datasets.cleveland()).title
    'Analysis of coronary artery disease'
    """
    # What is wrong with the call itself must stop it, and not pass for a part that failed.
    check_count("seed", seed, least=0)
    check_workers(workers)
    given = Scope(data, categorical, continuous)
    cohort, recoded = with_codes_as_missing(formula, given, set(map(given.names.get, as_list(categorical))))
    scope = given.like(cohort)
    parsed = read_formula(formula, scope)
    outcome = as_outcome(read_response(parsed, scope), event)
    if not parsed.terms:
        raise FormulaError(f"'{formula}' has no predictor that can be analysed. Name some after the ~.")
    confounders = [name for term in read_terms(adjust, scope) for node in term for name in names_in(node)]
    # Only a model reads cluster() in a formula. The other parts take it as an option.
    wards = parsed.split_off("cluster")[1]
    by_cluster = [node.text for node in wards] or cluster
    plain_formula = formula + "".join(f" - {node.text}" for node in parsed.factors if node.text.startswith("cluster("))
    patients = repeats_among(scope, cluster, outcome.y >= 0)
    screened = screen(formula, scope, outcome, as_list(exclude), [*as_list(keep), *confounders])

    described, predictors = screened.described, screened.predictors
    options = {"event": event, **_kinds_among(predictors, scope, categorical, continuous)}
    draft = _Draft(formula, get_style(style))
    if not any_small(outcome.column.counts(), draft.style.hide_below):
        draft.summary.append(plain_words.about_cohort(outcome, patients))

    draft.items += ["# Data", *([cohort.flow()] if cohort.log else [])]
    problems: Sequence[Finding] = ()
    if audited := draft.attempt("The audit", partial(audit, formula, predictors, **options)):
        # Rows that differ only in a column that was set aside are no copies.
        copies = [finding for finding in check_duplicates(scope) if finding.code == "duplicate-rows"]
        problems = _condensed([*copies, *(f for f in audited.findings if f.code != "duplicate-rows")])
        draft.items.append(replace(audited, findings=problems, consequences=in_methods(recoded, screened)))
    kinds = _kinds_among(described, scope, categorical, continuous)
    if characteristics := draft.attempt(
        "Table 1", partial(table1, plain_formula, described, seed=seed, cluster=by_cluster, **kinds)
    ):
        draft.section("Patients", characteristics)
    if ranking := draft.attempt(
        "The ranking", partial(rank_features, plain_formula, predictors, cluster=by_cluster, **options)
    ):
        draft.say(partial(plain_words.about_ranking, ranking, draft.style.hide_below))
        draft.section("Features", ranking)
    refusal = None
    if adjust is None:
        predictor_scope = Scope(predictors, options["categorical"], options["continuous"])
        refusal = draft.attempt(
            "The choice of adjustment", partial(_why_not_adjust, plain_formula, predictor_scope, outcome)
        )
    _add_effects(draft, predictors, adjust, refusal, cluster=cluster, **options)
    _add_prediction(draft, predictors, int(outcome.column.counts().min()), seed=seed, workers=workers, **options)

    set_aside = (*screened.findings, *_condensed(recoded))
    title = title or f"Analysis of {outcome.column.variable.running_title}"
    document = report(*_first_page(draft, set_aside, problems), *draft.items, title=title, style=style)
    return replace(document, findings=distinct((*set_aside, *draft.failures, *document.findings)))
