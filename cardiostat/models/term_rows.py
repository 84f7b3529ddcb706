"""One term of one or more models, as rows of an effect table."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Literal

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.disclosure import fewest
from cardiostat.core.errors import OptionError, suggest
from cardiostat.core.numbers import decimals_for, round_half_up
from cardiostat.core.words import sentence_case
from cardiostat.data.column import Column, continuous, crossed_sizes
from cardiostat.data.formula.design import DesignColumn, reference_level
from cardiostat.data.formula.syntax import Node, names_in
from cardiostat.data.formula.terms import Formula, Term
from cardiostat.data.formula.values import Curve
from cardiostat.data.frames import Names
from cardiostat.data.model_frame import ModelFrame, Values
from cardiostat.data.scope import Scope
from cardiostat.models import counterfactual, nested
from cardiostat.models.effects import Counts, Effect, EffectRow
from cardiostat.models.model import Estimates, Model
from cardiostat.stats.summaries import Sample

FAR = 3.0  # interquartile ranges
SINGULAR = {f"{unit}s": unit for unit in ("year", "month", "week", "day", "hour", "minute", "point")}
Unit = float | Literal["sd", "iqr", "auto"]
Per = Unit | Mapping[str, Unit] | None


def read_units(per: Per, formula: Formula, scope: Scope) -> dict[str, Unit]:
    names = Names(text for node in formula.factors for text in (node.text, *names_in(node)))
    given = per if isinstance(per, Mapping) else dict.fromkeys(names.all, 1.0 if per is None else per)
    for name in given:
        if (found := names.find(name)) is None:
            raise OptionError(f"per= names '{name}', which is not a term of the formula.{suggest(name, names.all)}")
        if (
            given is per
            and found in (node.text for node in formula.factors)
            and found in scope.names.all
            and scope.variable(found).is_factor
        ):
            raise OptionError(
                f"per= names '{name}', which is a category. Pass continuous=[\"{name}\"] if it is an amount."
            )
    return {names.get(name): unit for name, unit in given.items()}


def _usual_spread(sample: Sample) -> float:
    """The SD with far outliers moved in to Tukey's outer fences, so that no typing slip can set a unit."""
    first, third = sample.quantiles([0.25, 0.75])
    if first == third:  # as where most values are 0
        others = sample.where(sample.values != first)
        if not len(others.values):
            return 0.0
        first, third = np.sort([first, others.median()])
    fence = FAR * (third - first)
    return Sample(np.clip(sample.values, first - fence, third + fence), sample.weights).sd()


def step_of(column: Column, unit: Unit, frame: ModelFrame) -> tuple[float, str]:
    """How far a continuous variable on the frame's rows moves for one reported effect, and the label that says so."""
    variable, sample = column.variable, frame.sample(column.values)
    if unit == "auto":
        spread = _usual_spread(sample)
        step = 10.0 ** round(math.log10(spread)) if spread > 0 else 0.0
    elif unit == "iqr":
        step = float(np.subtract(*sample.quantiles([0.75, 0.25])))
    elif unit == "sd":
        step = sample.sd()
    else:
        step = float(unit)
    if not 0 < step < math.inf and unit != "auto":
        raise OptionError(f"per= gives '{variable.name}' a step of {step:g}. Pass a number above 0.")
    if unit in ("sd", "iqr"):
        size = f"{round_half_up(step, decimals_for(step, 3))} {variable.unit}".strip()
        return step, f"{variable.title}, per {str(unit).upper()} ({size})"
    if step in (0, 1):
        return (
            1.0,
            f"{variable.title}, per 1 {SINGULAR.get(variable.unit, variable.unit)}"
            if variable.unit
            else variable.title,
        )
    return step, f"{variable.title}, per {step:g} {variable.unit}".strip()


def counts_of(model: Model, members: Callable[[Values], Array] | None = None) -> Counts:
    """Over imputed copies, their rounded means."""
    ys = [own.y if members is None else own.y[members(own.frame.values)] for own in model.copies]
    n, events = np.mean([(len(y), y.sum()) for y in ys], axis=0)
    return round(n), round(events) if model.method.binary else math.nan


def group_sizes(model: Model, terms: Iterable[Term] = ()) -> tuple[float, ...]:
    """The patients with and without the event: in all, and in the cells that each of these terms makes."""
    n, events = counts_of(model)
    sizes = [n, events, n - events]
    for term in terms:
        columns = [value for node in term if isinstance(value := model.frame.values[node], Column)]
        sizes += crossed_sizes(columns, model.y if model.method.binary else None)
    return tuple(sizes)


def _members(levels: Mapping[Node, str], values: Values) -> Array:
    return reduce(np.logical_and, (values[x].values == values[x].variable.levels.index(levels[x]) for x in levels))


@dataclass(frozen=True)
class RowMaker:
    """``models`` are on the same rows. ``standardise`` turns logistic models into risk differences."""

    models: Mapping[str, Model]
    units: Mapping[str, Unit] = field(default_factory=dict)
    standardise: bool = False
    trend: bool = False

    @property
    def _last(self) -> Model:
        return list(self.models.values())[-1]

    def _effect(self, model: Model, found: Estimates, index: int, step: float, counts: Counts) -> Effect:
        values = step * np.array([found.estimate, found.conf_low, found.conf_high])[:, index]
        if math.isnan(values[0]):
            return Effect(counts, reason="No finite estimate: separated, or aliased with other terms.")
        with np.errstate(over="ignore"):
            estimate, low, high = np.exp(values) if model.method.measure.ratio and not self.standardise else values
        reason = (
            "No limits: the rows behind this estimate are too few, or share one outcome." if math.isnan(low) else None
        )
        return Effect(
            counts,
            estimate,
            low,
            high,
            found.p_value[index],
            reason=reason,
            fmi=math.nan if found.fmi is None else found.fmi[index],
        )

    def _each(self, make: Callable[[Model], Effect | None]) -> dict[str, Effect]:
        return {key: effect for key, model in self.models.items() if (effect := make(model))}

    def _coefficient(self, column: DesignColumn, step: float, counts: Counts) -> dict[str, Effect]:
        def make(model: Model) -> Effect:
            if self.standardise:
                node = column.term[0]
                levels = (str(column.level), reference_level(model.frame.values[node].variable))

                def difference(own: Model) -> Estimates:
                    designs = (counterfactual.design_at_level(own, node, level) for level in levels)
                    return counterfactual.risk_difference(own, *designs)

                return self._effect(model, model.combined(difference), 0, 1.0, counts)
            keys = [each.key for each in model.design.columns]
            if column.key not in keys:
                return Effect(counts, reason="This model codes the term in another way.")
            return self._effect(model, model.coefficients, keys.index(column.key), step, counts)

        return self._each(make)

    def _test(self, test: Callable[[Model], nested.Estimate | None], subject: str) -> dict[str, Effect]:
        def make(model: Model) -> Effect | None:
            found = test(model)
            if found is None:
                return None
            return Effect(counts_of(model), p_value=found.p_value, note=f"{sentence_case(found.method)} {subject}.")

        return self._each(make)

    def _shifted(self, name: str) -> list[EffectRow]:
        """The change in the cohort's mean risk if everyone's value rose by one step."""
        column = self._last.frame.column(name, "continuous")
        step, label = step_of(column, self.units.get(name, 1.0), self._last.frame)

        def difference(copy: Model) -> Estimates:
            return counterfactual.risk_difference(copy, counterfactual.design_raised(copy, name, step), copy.matrix())

        def make(model: Model) -> Effect:
            return self._effect(model, model.combined(difference), 0, 1.0, counts_of(model))

        return [EffectRow(name, None, label, self._each(make))]

    def _curve(self, node: Node) -> list[EffectRow]:
        """A curve's coefficients mean nothing alone, so it is summed up by its quartiles, as rms does."""
        if len(names := set(names_in(node))) != 1:
            return []
        name, variable = names.pop(), self._last.frame.values[node].variable.name
        frame = self._last.frame
        quartiles = frame.sample(frame.column(name, "continuous").values).quantiles([0.75, 0.25])

        def make(model: Model) -> Effect:
            contrast = counterfactual.design_at(model, name, quartiles) @ [1, -1]
            return self._effect(model, model.contrasts(contrast[None]), 0, 1.0, counts_of(model))

        label = f"{quartiles[0]:.4g} against {quartiles[1]:.4g} (quartiles)"
        bends = self._test(lambda model: nested.nonlinearity(model, name), "against a straight line")
        rows = [EffectRow(variable, "(Q3 vs Q1)", label, self._each(make), 1)]
        return rows + [EffectRow(variable, "(non-linear)", "Non-linearity", bends, 1, test=True)] * bool(bends)

    def _trend(self, node: Node) -> list[EffectRow]:
        value = self._last.frame.values[node]
        if not (isinstance(value, Column) and len(value.levels) > 2):
            return []
        if not (value.variable.ordered or (value.level_numbers() is not None and not value.variable.codes)):
            return []

        numbers = None if value.variable.ordered else value.level_numbers()
        scores = np.arange(len(value.levels)) if numbers is None else numbers.argsort().argsort()

        def make(model: Model) -> Effect:
            scored = model.with_terms(
                model.terms, lambda frame: {node: continuous(value.name, scores[frame.values[node].values] * 1.0)}
            )
            p = scored.coefficients.p_value[scored.design.spans()[(node,)][0]]
            return Effect(counts_of(model), p_value=p, note="Test of the levels entered as scores 1, 2, 3 and so on.")

        return [EffectRow(value.name, "(trend)", "Trend", self._each(make), 1, test=True)]

    def _levels(self, term: Term, name: str, columns: list[DesignColumn], step: float) -> list[EffectRow]:
        values, by_level = self._last.frame.values, {}
        for column in columns:
            factors = {piece.node: piece.level for piece in column.pieces if piece.level is not None}
            counts, label = counts_of(self._last, partial(_members, factors)), " × ".join(factors.values())
            by_level[column.level] = EffectRow(name, column.level, label, self._coefficient(column, step, counts), 1)
        if len(term) > 1:
            return list(by_level.values())
        value = values[term[0]]
        if (reference := reference_level(value.variable)) not in by_level:
            null = float(self._last.method.measure.ratio and not self.standardise)
            effect = Effect(counts_of(self._last, partial(_members, {term[0]: reference})), null, reference=True)
            by_level[reference] = EffectRow(name, reference, reference, dict.fromkeys(self.models, effect), 1)
        return [*(by_level[level] for level in value.variable.levels), *(self._trend(term[0]) if self.trend else [])]

    def rows(self, term: Term, whole_test: bool = True) -> list[EffectRow]:
        """A variable in an interaction is shown within its partners' cells, so it rests on their counts too."""
        last = self._last
        smallest = fewest(group_sizes(last, [other for other in last.terms if set(term) <= set(other)]))
        return [replace(row, smallest_group=smallest) for row in self._rows(term, whole_test)]

    def _rows(self, term: Term, whole_test: bool) -> list[EffectRow]:
        last = self._last
        values = {node: last.frame.values[node] for node in term}
        name = ":".join(value.variable.name for value in values.values())
        columns = [column for column in last.design.columns if column.term == term]
        if self.standardise and len(term) > 1:
            return []  # the differences are averaged over the cohort, interactions included
        if self.standardise and not values[term[0]].is_factor:
            return [
                row
                for own in dict.fromkeys(names_in(term[0]))
                if not last.frame.column(own).is_factor or own == name
                for row in self._shifted(own)
            ]
        steps = {
            node: step_of(value, self.units.get(node.text, 1.0), last.frame)
            for node, value in values.items()
            if isinstance(value, Column) and not value.is_factor
        }
        label = " × ".join(
            steps[node][1] if node in steps else value.variable.title_with_unit for node, value in values.items()
        )
        step = float(np.prod([size for size, _ in steps.values()]))
        curved = any(isinstance(value, Curve) for value in values.values())
        if not columns:
            empty = Effect(counts_of(last), reason="No estimate: it has one value in every row used.")
            return [EffectRow(name, None, label, dict.fromkeys(self.models, empty))]
        if len(columns) == 1 and columns[0].level is None and not curved:
            return [EffectRow(name, None, label, self._coefficient(columns[0], step, counts_of(last)))]
        tested = len(columns) > 1 and whole_test
        tests = self._test(lambda model: nested.term_test(model, term), "of the variable as a whole") if tested else {}
        below = (
            self._levels(term, name, columns, step) if not curved else self._curve(term[0]) if len(term) == 1 else []
        )
        return [EffectRow(name, None, label, tests, test=True), *below]


def conditional_note(terms: tuple[Term, ...], among_crude: bool = False) -> str:
    """How to read coefficients that are no effects by themselves. Crude ones come from each term alone."""
    note = ""
    if any(len(term) > 1 for term in terms):
        note += "A variable in an interaction is shown where its partners are at their reference level or at 0. "
    names = [name for term in set(terms) if len(term) == 1 for name in set(names_in(term[0]))]
    if len(set(names)) < len(names) and among_crude:
        note += "Terms made from the same variable were each fitted alone. "
    elif len(set(names)) < len(names):
        note += "Terms made from the same variable act together in a model, so none alone is that variable's effect. "
    return note
