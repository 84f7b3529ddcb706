"""Table 2: crude and adjusted effects."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real

from cardiostat.core.errors import DataError, FormulaError, OptionError, check_fraction, suggest
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import level_percent
from cardiostat.core.progress import progress
from cardiostat.core.words import join, quoted
from cardiostat.data.cohort import Data
from cardiostat.data.formula.terms import Formula, Term, read_formula, read_terms
from cardiostat.data.frames import Names
from cardiostat.data.model_frame import model_frame
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.scope import Scope, Several
from cardiostat.models.effects import Effect, EffectRow, EffectTable
from cardiostat.models.model import Model, build_model
from cardiostat.models.term_rows import Unit, term_rows


def _units(per: Unit | Mapping[str, Unit] | None, formula: Formula, scope: Scope) -> dict[str, Unit]:
    names = Names(node.text for node in formula.factors)
    given = per if isinstance(per, Mapping) else dict.fromkeys(names.all, per or 1.0)
    for name, unit in given.items():
        if (found := names.find(name)) is None:
            raise OptionError(f"per= names '{name}', which is not a term of the formula.{suggest(name, names.all)}")
        if not isinstance(unit, Real) and unit not in ("sd", "iqr", "auto"):
            raise OptionError(f'per= takes a number, "sd", "iqr" or "auto", not {unit!r}.')
        if given is per and found in scope.names.all and scope.variable(found).is_factor:
            raise OptionError(
                f"per= names '{name}', which is a category. Pass continuous=[\"{name}\"] if it is an amount."
            )
    return {names.get(name): unit for name, unit in given.items()}


def _merged(terms: Iterable[Term]) -> tuple[Term, ...]:
    first: dict[frozenset, Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
    return tuple(sorted(first.values(), key=len))


def _model(formula: Formula, terms: Iterable[Term], scope: Scope, outcome: Outcome, conf_level: float) -> Model:
    frame = model_frame(replace(formula, terms=_merged(terms)), scope)
    return build_model(frame, outcome.take(frame.rows).y, conf_level)


def _gathered(findings: list[Finding], separate_models: bool) -> list[Finding]:
    """Many small models would each repeat the same remark."""
    if not separate_models:
        return findings
    summaries = {
        "rows-dropped": (
            "Each variable's models use the rows complete for them, as Events/N shows; {} had missing values."
        ),
        "few-events": "Some models have fewer than 10 events a coefficient, so their estimates may be too extreme.",
        "separation": (
            "No finite estimate for a level of {}: all its patients share one outcome. Merge rare levels, "
            'or pass method="firth".'
        ),
    }
    for code, message in summaries.items():
        if len(alike := distinct(f for f in findings if f.code == code)) > 1:
            names = tuple(dict.fromkeys(name for finding in alike for name in finding.variables))
            findings = [*(f for f in findings if f.code != code), Finding(code, names, message.format(quoted(names)))]
    return findings


def table2(
    formula: str,
    data: Data,
    *,
    event: object = None,
    per: Unit | Mapping[str, Unit] | None = None,
    adjust: Several = None,
    conf_level: float = 0.95,
    categorical: Several = None,
    continuous: Several = None,
) -> EffectTable:
    """Crude and adjusted odds ratios on the same rows, with reference levels and a global p for each factor.

    Each term is adjusted for all the others; with ``adjust``, for those variables alone (``[]`` gives crude
    estimates only). ``per`` sets a continuous variable's step: a number, ``"sd"``, ``"iqr"``, or ``"auto"`` for the
    power of ten nearest its SD. Hosmer, Lemeshow and Sturdivant, Applied Logistic Regression (2013).

    >>> import cardiostat as cs
    >>> t2 = cs.table2("cad ~ age + sex", cs.datasets.cleveland(), per={"age": 10})
    >>> t2.tidy().query("variable == 'age'")["estimate"].round(1).tolist()
    [1.7, 1.9]
    """
    check_fraction("conf_level", conf_level)
    scope = Scope(data, categorical, continuous)
    parsed = read_formula(formula, scope)
    outcome = as_outcome(read_response(parsed, scope), event)
    if not parsed.terms or not parsed.intercept:
        raise FormulaError(f"table2 needs at least one predictor and the intercept, which '{formula}' lacks.")
    units, covariates = _units(per, parsed, scope), read_terms(adjust, scope)
    joint = _model(parsed, parsed.terms, scope, outcome, conf_level) if adjust is None else None
    names = ("crude",) if adjust is not None and not covariates else ("crude", "adjusted")
    rows: list[EffectRow] = []
    findings = [*scope.cohort.findings, *(joint.frame.findings if joint else ()), *(joint.findings() if joint else ())]
    for term in progress(parsed.terms, len(parsed.terms), "Table 2"):
        own = [other for other in parsed.terms if set(other) <= set(term)]
        try:
            adjusted = joint or _model(parsed, [*own, *covariates], scope, outcome, conf_level)
        except DataError as error:
            if len(parsed.terms) == 1:
                raise
            name = ":".join(node.text for node in term)
            findings.append(Finding("too-few", (name,), f"'{name}' has no estimate. {error}"))
            rows.append(EffectRow(name, None, name, 0, 0, dict.fromkeys(names, Effect(reason=findings[-1].message))))
            continue
        crude = adjusted if len(names) == 1 else adjusted.with_terms(own)
        rows += term_rows(term, dict(zip(names, (crude, adjusted), strict=False)), units)
        findings += [] if joint else [*adjusted.frame.findings, *adjusted.findings()]

    others = (
        "all other variables in the table" if joint else join((":".join(n.text for n in t) for t in covariates), 30)
    )
    description = (
        f"Odds ratios are from logistic regression, with Wald {level_percent(conf_level)} limits and Wald p-values. "
        + f"Adjusted estimates allow for {others}, and use the same rows as the crude ones. " * (len(names) > 1)
        + outcome.statement()
    )
    caption = f"{join(names).capitalize()} odds ratios for {outcome.column.variable.running_title}"
    return EffectTable(tuple(rows), names, caption, description, conf_level, distinct(_gathered(findings, not joint)))
