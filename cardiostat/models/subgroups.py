"""One exposure's effect within subgroups."""

import math
from dataclasses import replace

import numpy as np

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, OptionError
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.progress import progress
from cardiostat.core.words import sentence_case
from cardiostat.data.column import Column
from cardiostat.data.formula.design import reference_level
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import Node, names_in
from cardiostat.data.formula.terms import read_terms
from cardiostat.data.imputed import Imputed
from cardiostat.data.patients import Cluster
from cardiostat.data.scope import AnyData, Labels, Scope, Several
from cardiostat.models import counterfactual, nested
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


def _differences_alike(model: Model, exposure: Node, group: Node, step: float) -> nested.Estimate:
    """Wald's test that the standardised risk differences are the same in all subgroups."""
    value = model.frame.values[exposure]
    if value.is_factor:
        designs = [counterfactual.design_at_level(model, exposure, level) for level in value.variable.levels]
    else:
        designs = [counterfactual.design_raised(model, exposure.text, step), model.matrix()]
    subgroup = model.frame.values[group].values
    found = [
        counterfactual.difference_and_gradient(model, designs[0], designs[-1], subgroup == place)
        for place in np.unique(subgroup)
    ]
    differences, gradients = map(np.array, zip(*found, strict=True))
    gaps, gap_gradients = differences[1:] - differences[0], gradients[1:] - gradients[0]
    covariance = gap_gradients @ model.covariance @ gap_gradients.T
    if not len(gaps) or not np.isfinite(covariance).all() or np.linalg.matrix_rank(covariance) < len(gaps):
        return nested.Estimate("Wald test")
    statistic = float(gaps @ np.linalg.solve(covariance, gaps))
    return nested.referred("Wald test", statistic, len(gaps), nested.denominator_df(model))


def _interaction(study: Study, exposure: Node, group: Node, step: float | None) -> nested.Estimate:
    """The test in the very models that are shown: every coefficient, and any baseline, differs by subgroup.

    ``step`` is given for a risk difference.
    """
    covariates = study.formula.terms[1:]
    crossed = [tuple(dict.fromkeys((*term, group))) for term in covariates]
    common_effect = [(exposure,), *covariates, (group,), *crossed]
    try:
        model = study.within(group).model([*common_effect, (exposure, group)])
        if step is None:
            test = nested.compare(model, model.with_terms(common_effect))
        else:
            test = _differences_alike(model, exposure, group, step)
    except DataError:
        return nested.Estimate("test")
    if model.sampling is not None and math.isnan(test.df_denominator) and model.sampling.df > 0:
        # So many coefficients leave a design no residual degrees of freedom by R's count, so it has its own.
        return nested.referred(test.method, test.statistic * test.df, int(test.df), model.sampling.df)
    return test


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
    cluster: Cluster = None,
    strata: Labels | None = None,
    conf_level: float = 0.95,
    categorical: Several = None,
    continuous: Several = None,
) -> EffectTable:
    """The effect of the formula's first term, adjusted for the others, in each level of the variables ``by``.

    Each estimate is from a model of that subgroup alone. The p for interaction sets those models against one in which
    the exposure alone has a common effect (Wang and others, N Engl J Med 2007;357:2189-2194). ``by`` may hold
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
    step = 1.0
    if exposure.is_factor:
        reference = reference_level(exposure.variable)
        contrast += f", {next(level for level in exposure.levels if level != reference)} against {reference}"
    else:  # one step for all, not each subgroup's own SD
        if standardise and node.text not in scope.names.all:
            raise FormulaError(
                f"A standardised risk difference is for a step in a column itself. Make '{node.text}' a column first."
            )
        step, contrast = step_of(exposure.take(whole.frame.rows), units.get(node.text, 1.0), whole.frame)
        units = dict.fromkeys((node.text, *names_in(node)), step)
    findings = model_findings(whole)

    def tally(members: Array) -> Counts:
        used = members & whole.frame.used()
        return int(used.sum()), int(study.outcome.y[used].sum()) if study.outcome else math.nan

    def within(members: Array, name: str, level: str) -> EffectRow:
        try:
            model = study.model(among=members)
            findings.extend(f for f in model_findings(model) if f.code in ("few-events", "few-clusters"))
            row = _row(model, node, units, standardise)
        except DataError as error:
            row = EffectRow(name, level, level, {MODEL: Effect(tally(members), reason=error.for_document())})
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
        test, counts = _interaction(study, node, group, step if standardise else None), tally(~column.missing())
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
        distinct((*scope.cohort.findings, *gathered(findings))),
        "Subgroup",
        "p for\ninteraction",
        matched=study.is_matched,
        more_topics=study.method.topics,
        weighted_risk=whole.weighted_risk,
    )
