"""The steps that every recipe has without being told: the training rows' levels, and the formula's terms."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cardiostat.data.column import Column, continuous
from cardiostat.data.formula.design import Design, plan_design
from cardiostat.data.formula.evaluate import evaluate_term
from cardiostat.data.formula.syntax import Call, Name, Node, names_in
from cardiostat.data.formula.terms import Formula, Term
from cardiostat.data.model_frame import Values, check_levels
from cardiostat.data.variable import Variable
from cardiostat.predict.coding import filled, typical
from cardiostat.predict.features import Feature, Features, Training
from cardiostat.predict.steps.base import ByColumn, Learnt, Step


def asks_for_gaps(node: Node) -> bool:
    return isinstance(node, Call) and (node.function == "is.na" or any(map(asks_for_gaps, node.arguments)))


def term_name(term: Term) -> str:
    return ":".join(node.text for node in term)


def is_bare(term: Term) -> bool:
    return len(term) == 1 and isinstance(term[0], Name)


@dataclass(frozen=True)
class Levels(Step):
    """A level that the training rows lack counts as missing, so that held-out rows add no column."""

    def learn(self, training: Training) -> Learnt:
        factors = {name: training.features.column(name) for name in self.targets(training.features, factors=True)}
        seen = {name: column.observed()[0].levels for name, column in factors.items() if not column.counts().all()}
        return Learnt(ByColumn({name: partial(Column.with_levels, levels=levels) for name, levels in seen.items()}))

    def describe(self) -> str:
        return ""


@dataclass(frozen=True)
class _Computed:
    formula: Formula
    fills: dict[str, float]
    learnt: dict[Any, Any]
    seen: dict[Node, tuple[Variable, float]]
    design: Design

    def values(self, features: Features) -> Values:
        whole = features.with_columns({name: filled(features.column(name), x) for name, x in self.fills.items()})
        values: Values = {}
        for node in dict.fromkeys(node for term in self.formula.terms if not is_bare(term) for node in term):
            values[node] = value = evaluate_term(node, features if asks_for_gaps(node) else whole, self.learnt)
            if isinstance(value, Column):
                if node not in self.seen:
                    self.seen[node] = (own := value.observed()[0]).variable, typical(own)
                variable, fill = self.seen[node]
                if features.new:
                    check_levels(variable, value)
                values[node] = filled(value.with_levels(variable.levels) if value.is_factor else value, fill)
        return values

    def __call__(self, features: Features) -> Features:
        values, spans, made = self.values(features), self.design.spans(), {}
        for term in self.formula.terms:
            name, sources = term_name(term), tuple(dict.fromkeys(x for node in term for x in names_in(node)))
            if is_bare(term):
                made[name] = features.by_name[name]
            elif len(term) == 1 and isinstance(value := values[term[0]], Column):
                made[name] = Feature(value, name, sources)
            else:
                part = Design(tuple(self.design.columns[index] for index in spans.get(term, ())))
                for column, row in zip(part.columns, part.matrix(values, features.rows), strict=True):
                    made[column.name] = Feature(continuous(column.name, row), name, sources, plain=False)
        return replace(features, by_name=made)


@dataclass(frozen=True)
class Terms(Step):
    """Knots, centres and levels come from the training rows. The inputs of a computed term are imputed first."""

    formula: Formula

    def learn(self, training: Training) -> Learnt:
        features = training.features
        # An earlier step may have dropped a variable, and its terms go with it.
        terms = [t for t in self.formula.terms if all(x in features.by_name for node in t for x in names_in(node))]
        inputs = {name for term in terms if not is_bare(term) for node in term for name in names_in(node)}
        formula = replace(self.formula, terms=tuple(terms), intercept=True)
        fills = {name: typical(features.column(name)) for name in inputs}
        computed = _Computed(formula, fills, {}, {}, Design(()))
        bare: Values = {term[0]: features.column(term[0].text) for term in terms if is_bare(term)}
        values = bare | computed.values(features)
        varying = [t for t in terms if all(values[n].variable.levels or not values[n].is_factor for n in t)]
        return Learnt(replace(computed, design=plan_design(replace(formula, terms=tuple(varying)), values)))

    def describe(self) -> str:
        return ""
