"""One exposure's effect within subgroups."""

import math
from dataclasses import replace

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.progress import progress
from cardiostat.core.words import sentence_case
from cardiostat.data.column import Column
from cardiostat.data.formula.design import reference_level
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import Node, names_in
from cardiostat.data.formula.terms import read_terms
from cardiostat.data.imputed import Imputed
from cardiostat.data.scope import AnyData, Scope, Several
from cardiostat.models import nested
from cardiostat.models.effects import Counts, Effect, EffectRow, EffectTable
from cardiostat.models.method import CI, Estimator, FamilyName, Robust
from cardiostat.models.model import Model
from cardiostat.models.study import Study
from cardiostat.models.table2 import MeasureName, describe, gathered, open_for_measure, term_names
from cardiostat.models.term_rows import Per, RowMaker, Unit, counts_of, read_units, step_of
from cardiostat.models.validity import model_findings

MODEL = "subgroup"
MOST_SUBGROUPS = 60


def _exposure(study: Study) -> tuple[Node, Column]:
    term, *others = study.formula.terms
    column = evaluate(term[0], study.scope).observed()[0]
    # With age + I(age^2), the first coefficient is no effect of age.
    again = any(set(names_in(node)) & set(names_in(term[0])) for other in others for node in other)
    if len(term) > 1 or len(column.levels) not in (0, 2) or again:
        raise FormulaError(
            f"The first term, '{term[0].text}', is the exposure. It must be binary or continuous, "
            "and in no interaction or other term. "
            "For one level of a category, write a condition in I()."
        )
    return term[0], column


def _row(model: Model, node: Node, units: dict[str, Unit], standardise: bool) -> EffectRow:
    """The exposure's effect, with the counts of its two arms."""
    rows = RowMaker({MODEL: model}, units, standardise).rows((node,))
    arms = {row.label: row.counts for row in sorted(rows[1:], key=lambda row: row.effects[MODEL].reference)}
    row = next(row for row in rows if not row.test and not row.effects[MODEL].reference)
    return replace(row, effects={MODEL: replace(row.effects[MODEL], counts=counts_of(model))}, arms=arms)


def _interaction(study: Study, exposure: Node, group: Node, standardise: bool) -> nested.Estimate:
    if standardise:  # effect modification depends on the scale, so a difference is tested on its own
        method = replace(
            study.method, family=replace(study.method.family, name="gaussian", link="identity"), firth=False
        )
        study = replace(study, method=replace(method, robust=method.robust or "HC3"))
    terms = [*study.formula.terms, (group,)]
    model = study.model([*terms, (exposure, group)])
    return nested.compare(model, model.with_terms(terms))


@checked
def subgroups(
    formula: str,
    data: AnyData,
    *,
    by: Several,
    event: object = None,
    measure: MeasureName | None = None,
    per: Per = None,
    family: FamilyName = "binomial",
    method: Estimator = "ml",
    ci: CI | None = None,
    robust: Robust | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    conf_level: float = 0.95,
    categorical: Several = None,
    continuous: Several = None,
) -> EffectTable:
    """The effect of the formula's first term, adjusted for the others, in each level of the variables ``by``.

    Each estimate is from a model of that subgroup alone. The p for interaction tests the product of exposure and
    variable in one model of all rows (Wang and others, N Engl J Med 2007;357:2189-2194). ``by`` may hold
    expressions such as ``"age >= 65"``. The other options are :func:`table2`'s.

    >>> import cardiostat as cs
    >>> cs.subgroups("cad ~ exang + age", cs.datasets.cleveland(), by=["sex"]).tidy()["n"].tolist()
    [303, 303, 97, 206]
    """
    scope = Scope(data, categorical, continuous, special=not isinstance(data, Imputed))
    options = {"family": family, "method": method, "ci": ci, "robust": robust, "cluster": cluster, "strata": strata}
    study, shown = open_for_measure(formula, scope, measure, event, conf_level=conf_level, **options)
    (node, exposure), whole, standardise = _exposure(study), study.model(), shown != study.method.measure
    units, contrast = read_units(per, study.formula, scope), exposure.variable.running_title
    if exposure.is_factor:
        reference = reference_level(exposure.variable)
        contrast += f", {next(level for level in exposure.levels if level != reference)} against {reference}"
    else:  # one step for all, not each subgroup's own SD
        if standardise and node.text not in scope.names.all:
            raise FormulaError(
                f"A standardised risk difference is for a step in a column itself. Make '{node.text}' a column first."
            )
        step, contrast = step_of(exposure.take(whole.frame.rows), units.get(node.text, 1.0))
        units = dict.fromkeys((node.text, *names_in(node)), step)
    findings = [*scope.cohort.findings, *model_findings(whole)]

    def tally(members: Array) -> Counts:
        used = members & whole.frame.used()
        return int(used.sum()), int(study.outcome.y[used].sum()) if study.outcome else math.nan

    def within(members: Array, name: str, level: str) -> EffectRow:
        try:
            model = study.model(among=members)
            findings.extend(f for f in model_findings(model) if f.code in ("few-events", "few-clusters"))
            row = _row(model, node, units, standardise)
        except DataError as error:
            row = EffectRow(name, level, level, {MODEL: Effect(tally(members), reason=str(error))})
        # A subgroup with no estimate still shows its counts, which tell why.
        arms = row.arms or {arm: tally(members & (exposure.values == i)) for i, arm in enumerate(exposure.levels)}
        return replace(row, variable=name, level=level, label=level, indent=1, arms=arms)

    rows = [replace(_row(whole, node, units, standardise), variable="Overall", level=None, label="Overall", indent=0)]
    if any(len(term) > 1 for term in read_terms(by, scope)):
        raise OptionError("by= takes single variables. For their combinations, make a column that holds them.")
    groups = [term[0] for term in read_terms(by, scope)]
    if not groups or node in groups:
        raise OptionError("by= needs at least one variable, and not the exposure itself.")
    for group in progress(groups, len(groups), "Subgroups"):
        column = evaluate(group, scope).observed()[0]
        if not 2 <= len(column.levels) <= MOST_SUBGROUPS:
            raise DataError(
                f"'{column.name}' does not make 2 to {MOST_SUBGROUPS} subgroups. Write a condition, "
                'as in "age >= 65", or use cut().'
            )
        test, counts = _interaction(study, node, group, standardise), tally(~column.missing())
        effect = Effect(
            counts, p_value=test.p_value, note=f"{sentence_case(test.method)} of the interaction, on the scale shown."
        )
        if math.isnan(test.p_value):
            message = f"'{column.name}' has no test of interaction: a subgroup is too sparse. Merge rare levels."
            findings.append(Finding("too-few", (column.name,), message))
        rows.append(EffectRow(column.name, None, column.variable.title_with_unit, {MODEL: effect}, test=True))
        names = {"False": "no", "True": "yes"}
        rows += [
            replace(within(column.values == i, column.name, level), label=names.get(level, level))
            for i, level in enumerate(column.levels)
        ]
        if lost := whole.frame.n - counts[0]:
            findings.append(
                Finding(
                    "rows-dropped",
                    (column.name,),
                    f"'{column.name}' is missing in {lost:,} rows, which are in none of its subgroups.",
                )
            )
    covariates = term_names(study.formula.terms[1:], scope)
    description = (
        f"{describe(study, shown)}Each is for {contrast}{f', adjusted for {covariates}' * bool(covariates)}, "
        "from a model of "
        f"that subgroup alone. The tests of interaction are not adjusted for their number. {study.statement()}"
    )
    caption = f"{sentence_case(shown.name)}s for {study.subject} by subgroup ({contrast})"
    return EffectTable(
        tuple(rows),
        (MODEL,),
        shown,
        caption,
        description.strip(),
        conf_level,
        gathered(findings),
        "Subgroup",
        "p for\ninteraction",
        matched=bool(strata) and not study.follow_up,
        more_topics=study.method.topics,
        weighted_risk=whole.weighted_risk,
    )
