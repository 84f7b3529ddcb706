"""Table 2: crude and adjusted effects."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from cardiostat.core.arguments import checked
from cardiostat.core.errors import DataError, FormulaError, OptionError
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.progress import progress
from cardiostat.core.words import join, quoted, sentence_case
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.formula.terms import Term, read_terms
from cardiostat.data.patients import Cluster
from cardiostat.data.scope import AnyData, Labels, Scope, Several
from cardiostat.models.cox import with_hazard_check
from cardiostat.models.effects import Effect, EffectRow, EffectTable
from cardiostat.models.glm import Fit
from cardiostat.models.method import CI, RD, Estimator, FamilyName, Measure, Robust, choose_method
from cardiostat.models.model import Model
from cardiostat.models.study import Request, Study, open_study
from cardiostat.models.term_rows import Per, RowMaker, conditional_note, read_units
from cardiostat.models.validity import model_findings

MeasureName = Literal["OR", "RR", "RD"]
Adjust = Several | Sequence[Sequence[str]] | Mapping[str, Sequence[str] | str | None]
_SUMMARIES = {
    "rows-dropped": "Each model uses the rows that are complete for it, as the counts show; values were missing in {}.",
    "non-proportional": "The hazards of {} are not proportional, so their ratios are averages over the follow-up.",
    "few-events": "Some models have fewer than 10 events a coefficient, so their estimates may be unstable.",
    "separation": "No finite coefficient for a level of {}: all its patients share one outcome. Merge rare levels, "
    'or for odds ratios pass method="firth".',
}


def gathered(findings: list[Finding], each_own_rows: bool = False) -> tuple[Finding, ...]:
    """Many small models would each repeat the same remark. With ``each_own_rows``, no one count holds for all."""
    for code, message in _SUMMARIES.items():
        # A finding that names no variable, such as one on matched sets, is not about missing values.
        alike = distinct(f for f in findings if f.code == code and (f.variables or code != "rows-dropped"))
        if len(alike) > 1 or (alike and code == "rows-dropped" and each_own_rows):
            names = tuple(dict.fromkeys(name for finding in alike for name in finding.variables))
            findings = [*(f for f in findings if f not in alike), Finding(code, names, message.format(quoted(names)))]
    return distinct(findings)


def open_for_measure(
    formula: str,
    scope: Scope,
    measure: str | None,
    event: object,
    cluster: Cluster,
    strata: Labels | None,
    **options: Any,
) -> tuple[Study, Measure]:
    if measure and options["family"] not in ("binomial", "quasibinomial"):
        raise OptionError("measure= is for a binary outcome. Leave out either it or family=.")
    if measure == "RD" and options["ci"] == "profile":
        raise OptionError('A standardised risk difference has Wald limits. Leave out ci="profile".')
    if measure == "RR":
        options |= {"family": "poisson", "robust": options["robust"] or True}
    elif measure == "RD":
        options["ci"] = "wald"
    study = open_study(Request(formula, choose_method(**options), event, cluster, strata), scope)
    if measure and study.follow_up:
        raise OptionError("Surv() gives hazard ratios. Leave out measure=.")
    if measure == "RD" and study.method.strata:
        raise OptionError("A standardised risk difference needs an unmatched cohort. Leave out the strata.")
    if measure == "RR" and (not study.outcome or study.formula.offsets):
        raise DataError(
            'Risk ratios need a binary outcome with its event, and no offset. For rates, pass family="poisson".'
        )
    if not study.formula.terms or not study.formula.intercept:
        raise FormulaError(
            f"A table of effects needs at least one predictor and the intercept, which '{formula}' lacks."
        )
    return study, RD if measure == "RD" else study.method.measure


def describe(study: Study, measure: Measure) -> str:
    standardised = measure != study.method.measure
    source = "standardising over the cohort the risks of " * standardised + study.method.describe()
    return f"{sentence_case(measure.name)}s are from {source}{'; errors are by the delta method' * standardised}. "


def term_names(terms: Sequence[Term], scope: Scope) -> str:
    def title(text: str) -> str:
        return scope.variable(text).running_title if text in scope.names.all else text

    return join((" × ".join(title(node.text) for node in term) for term in terms), 40)


def _adjustment_sets(adjust: Adjust, scope: Scope) -> dict[str, list[Term]]:
    """Each set holds the ones before it."""
    listed = adjust if isinstance(adjust, str | Mapping) else list(adjust or [])
    if isinstance(listed, list) and not all(isinstance(item, str) for item in listed):
        listed = {f"Model {number}": names for number, names in enumerate(listed, 1)}
    if not isinstance(listed, Mapping):
        terms = read_terms(listed, scope)  # type: ignore[arg-type]
        return {"adjusted": terms} if terms else {}
    if listed.get("crude"):
        raise OptionError('adjust= keeps the title "crude" for the model with no adjustment. Choose another.')
    sets = {}
    so_far: list[Term] = []
    for title, names in listed.items():
        sets[title] = so_far = list(dict.fromkeys([*so_far, *read_terms(names, scope)]))
    return sets


def _findings(study: Study, model: Model) -> list[Finding]:
    own = Fit(study, model, tuple(model_findings(model)))
    return list((with_hazard_check(own) if study.follow_up else own).findings)


def _columns(term: Term) -> set[str]:
    return {name for node in term for name in names_in(node)}


def _explain(sets: dict[str, list[Term]], scope: Scope, joint: bool, unadjusted: str) -> str:
    if list(sets) == ["adjusted"]:
        others = "all other variables in the table" if joint else term_names(sets["adjusted"], scope)
        return f"Adjusted estimates allow for {others}, and use the same rows as the {unadjusted} ones. "
    parts = [
        f"{title}: {f'adjusted for {term_names(terms, scope)}' if terms else unadjusted}. "
        for title, terms in sets.items()
    ]
    return "".join(parts) + "All use the same rows. " * bool(sets)


@checked
def table2(
    formula: str,
    data: AnyData,
    *,
    event: object = None,
    measure: MeasureName | None = None,
    per: Per = None,
    adjust: Adjust = None,
    trend: bool = False,
    family: FamilyName = "binomial",
    method: Estimator = "ml",
    ci: CI | None = None,
    robust: Robust | None = None,
    cluster: Cluster = None,
    strata: Labels | None = None,
    conf_level: float = 0.95,
    categorical: Several = None,
    continuous: Several = None,
) -> EffectTable:
    """Crude and adjusted effects on the same rows, with reference levels and a global p for each factor.

    Each term is adjusted for all the others; with ``adjust``, for those variables alone (``[]`` gives crude estimates
    only). A list of lists, or a mapping from titles, gives successive models that each add their variables.
    ``measure="RR"`` uses modified Poisson regression (Zou, Am J Epidemiol 2004;159:702-706), and ``"RD"``
    standardises a logistic model over the cohort; ``Surv(time, status)`` gives hazard ratios.
    ``per`` sets a continuous variable's step: a number, ``"sd"``,
    ``"iqr"``, or ``"auto"`` for the power of ten nearest its SD. The other options are as in :func:`glm`.

    >>> import cardiostat as cs
    >>> t2 = cs.table2("cad ~ age + sex", cs.datasets.cleveland(), per={"age": 10})
    >>> t2.tidy().query("variable == 'age'")["estimate"].round(1).tolist()
    [1.7, 1.9]
    """
    scope = Scope(data, categorical, continuous, special=True)
    options = {"family": family, "method": method, "ci": ci, "robust": robust, "cluster": cluster, "strata": strata}
    study, shown = open_for_measure(formula, scope, measure, event, conf_level=conf_level, **options)
    terms, units = study.formula.terms, read_units(per, study.formula, scope)
    joint = study.model() if adjust is None else None
    sets = {"adjusted": list(terms)} if joint else _adjustment_sets(adjust, scope)
    unadjusted = scope.source.unadjusted_title if scope.sampling else "crude"
    explanation = _explain(sets, scope, joint is not None, unadjusted)
    if study.patients and joint:
        explanation += f"There were {study.rows_in_words(joint)}. "
    sets = sets if [] in sets.values() else {"crude": [], **sets}
    rows: dict[tuple[str, str | None], EffectRow] = {}
    findings = _findings(study, joint) if joint else []
    risk, row_counts, standardise = math.nan, set(), shown != study.method.measure
    for term in progress(terms, len(terms), "Table 2"):
        name = ":".join(node.text for node in term)
        alone = [other for other in terms if set(other) <= set(term)]
        # A variable's powers make one curve. Adjustment keeps them together, and so does a standardised difference.
        together = [*alone, *(other for other in terms if len(other) == 1 and _columns(other) == _columns(term))]
        chosen = {title: [*together, *more] if more or standardise else alone for title, more in sets.items()}
        try:
            fullest = joint or study.model(list(chosen.values())[-1])
        except DataError as error:
            if len(terms) == 1:
                raise
            findings.append(Finding("too-few", (name,), f"'{name}' has no estimate. {error.for_document()}"))
            empty = Effect((0, 0 if study.outcome else math.nan), reason=findings[-1].message)
            rows[name, None] = EffectRow(name, None, name, dict.fromkeys(sets, empty))
            continue
        risk = fullest.weighted_risk
        row_counts.add(fullest.frame.n)
        models = {title: fullest.with_terms(chosen[title]) for title in list(sets)[:-1]}
        maker = RowMaker(models | {list(sets)[-1]: fullest}, units, standardise, trend)
        rows |= {(row.variable, row.level): row for row in maker.rows(term)}
        findings += [] if joint else _findings(study, fullest)

    shown_columns = {name for term in terms for name in _columns(term)}
    tied = [term for term in list(sets.values())[-1] if _columns(term) & shown_columns]
    description = describe(study, shown) + explanation
    if not standardise:
        description += conditional_note((*terms, *tied), among_crude=list(sets) == ["crude"])
    caption = f"{shown.name}s for {study.subject}"
    if study.method.design:
        caption = f"weighted {caption}"
    if not set(sets) <= {"crude", "adjusted"}:
        caption += ", under successive adjustment"
    elif unadjusted == "crude" and (len(sets) > 1 or not study.method.design):
        caption = f"{join(sets)} {caption}"
    titles = {} if unadjusted == "crude" else {"crude": unadjusted, "adjusted": f"{unadjusted} and adjusted"}
    return EffectTable(
        tuple(rows.values()),
        tuple(sets),
        shown,
        sentence_case(caption),
        (description + study.statement()).strip(),
        conf_level,
        distinct((*scope.cohort.findings, *gathered(findings, each_own_rows=len(row_counts) > 1))),
        titles=titles,
        matched=study.is_matched,
        more_topics=study.method.topics,
        weighted_risk=risk,
    )
