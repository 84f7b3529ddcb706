"""One outcome in one cohort, ready for prediction: its rows, its predictors, and which rows belong together."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, OptionError, check_count
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural, quoted
from cardiostat.data.cohort import Data
from cardiostat.data.column import Column, complete_rows
from cardiostat.data.formula.evaluate import evaluate_term, grouping_of
from cardiostat.data.formula.syntax import Name, names_in
from cardiostat.data.formula.terms import Formula, named_in, read_formula
from cardiostat.data.formula.values import defined
from cardiostat.data.identifiers import FEWEST_PATIENTS
from cardiostat.data.missing_codes import refuse_codes
from cardiostat.data.model_frame import NewData, as_trained, check_levels
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.patients import clusters_by, related_rows
from cardiostat.data.scope import Scope
from cardiostat.data.variable import Variable
from cardiostat.predict.coding import varies
from cardiostat.predict.features import Features, Training
from cardiostat.predict.recipe import Recipe
from cardiostat.predict.resampling import Given, LeaveSiteOut, Plan, Resamples, Split
from cardiostat.predict.steps.base import Step
from cardiostat.predict.steps.terms import asks_for_gaps, is_bare

MANY_COPIES = 0.05


def read_predictors(text: str, scope: Scope, without: Iterable[str] = ()) -> Formula:
    """The formula, whose dot takes in none of ``without``."""
    formula, hidden = read_formula(text, scope).split_off("cluster")[0], set(without)
    hidden -= named_in(formula, scope)
    terms = tuple(term for term in formula.terms if hidden.isdisjoint(node.text for node in term))
    if not terms or formula.offsets:
        raise FormulaError(f"A prediction model needs predictors and takes no offset, unlike '{text}'.")
    return replace(formula, terms=terms, findings=tuple(f for f in formula.findings if set(f.variables) - hidden))


def raw_features(formula: Formula, scope: Scope, rows: Array | slice) -> Features:
    names = dict.fromkeys(name for node in formula.factors for name in names_in(node))
    columns = {name: scope.column(name) for name in names}
    for column in columns.values():
        if not column.is_factor:
            defined(column)
    for node in formula.factors:  # a fault then names the cohort's row, not a fold's
        evaluate_term(node, scope)
    taken = {name: column.take(rows).observed()[0] for name, column in columns.items()}
    return Features.of(taken, len(next(iter(taken.values())).values))


def new_features(data: Data, trained: dict[str, Variable], needed: Container[str] | None = None) -> Features:
    """New patients' columns, read as the training data were. One that is not ``needed`` counts as missing."""
    source, columns = NewData(data, trained), {}
    for name, variable in trained.items():
        if needed is not None and name not in needed:
            columns[name] = Column(variable, np.full(source.rows, -1 if variable.is_factor else np.nan))
            continue
        column = source.column(name)
        check_levels(variable, column)
        columns[name] = (
            column.with_levels(variable.levels) if column.is_factor else Column(variable, defined(refuse_codes(column)))
        )
    return Features.of(columns, source.rows, new=True)


def _copies(columns: Sequence[Column], rows: Array) -> Array | None:
    """A number for each distinct row, if many rows are copies and chance cannot explain it."""
    most = (1 - MANY_COPIES) * len(rows)
    place, chance = np.zeros(len(rows), np.int64), len(rows) ** 2 / 2
    for column in sorted(columns, key=lambda column: column.is_factor):
        own, distinct = pd.factorize(column.values[rows], use_na_sentinel=False)
        place, joint = pd.factorize(place * len(distinct) + own)
        if len(joint) > most:
            return None
        chance *= ((np.bincount(own) / len(own)) ** 2).sum()
    return place if chance < 0.01 * (len(rows) - place.max() - 1) and place.max() + 1 >= FEWEST_PATIENTS else None


@dataclass(frozen=True)
class Workflow:
    """A recipe, compiled for one cohort."""

    recipe: Recipe
    formula: Formula
    steps: tuple[Step, ...]
    features: Features

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {name: as_trained(feature.column) for name, feature in self.features.by_name.items()}

    def findings(self) -> list[Finding]:
        columns = {name: feature.column for name, feature in self.features.by_name.items()}
        findings = [*self.formula.findings, *(f for column in columns.values() for f in column.variable.findings)]
        asked = {name for node in self.formula.factors if asks_for_gaps(node) for name in names_in(node)}
        if flat := tuple(name for name, column in columns.items() if name not in asked and not varies(column)):
            findings.append(Finding("constant", flat, f"Not used, having one value or none: {quoted(flat)}."))
        if gaps := tuple(name for name, column in columns.items() if name not in flat and column.missing().any()):
            message = f"Missing values of {quoted(gaps)} were imputed from training rows only."
            findings.append(Finding("imputed", gaps, message))
        return findings

    def describe(self) -> str:
        own = f"{self.recipe.describe()}; then " * bool(self.recipe.steps)
        return f"{own}median or mode imputation, coding, and z-scores where the learner needs them"


@dataclass(frozen=True)
class Task:
    """``rows`` are the cohort's rows with a known outcome. ``groups`` numbers those that must stay together."""

    scope: Scope
    outcome: Outcome
    rows: Array
    group: str | None
    groups: Array | None
    seed: int
    findings: tuple[Finding, ...]
    by_site: bool = False

    def __post_init__(self) -> None:
        check_count("seed", self.seed, least=0)
        if self.seed >= 2**32:
            raise OptionError(f"seed must be under {2**32:,}, not {self.seed:,}.")

    @property
    def y(self) -> Array:
        return self.outcome.y

    @property
    def patients(self) -> Array | None:
        """The groups, unless they are sites, whose patients are still independent."""
        return None if self.by_site else self.groups

    @property
    def index(self) -> pd.Index:
        return self.scope.cohort.data.index[self.rows]

    @property
    def subject(self) -> str:
        return self.outcome.column.variable.running_title

    def workflow(self, recipe: Recipe, without: str | None = None, forced: str | None = None) -> Workflow:
        """``without`` is a column to leave out even where it is named, and ``forced`` one to add and keep."""
        formula = read_predictors(recipe.formula, self.scope, filter(None, [self.group]))
        terms = [t for t in formula.terms if without not in [name for node in t for name in names_in(node)]]
        if not terms:
            raise FormulaError(f"'{recipe.formula}' has no predictor besides '{without}'. Add one.")
        if forced:  # its interactions come back with it
            terms = [t for t in formula.terms if t in terms or not is_bare(t)]
        formula = replace(formula, terms=(*terms, *([(Name(forced),)] if forced else [])))
        features = raw_features(formula, self.scope, slice(None) if len(self.rows) == self.scope.rows else self.rows)
        if forced:
            features.by_name[forced] = replace(features.by_name[forced], forced=True)
        return Workflow(recipe, formula, recipe.compiled(formula, features.by_name), features)

    def training(self, workflow: Workflow) -> Training:
        return Training(workflow.features, self.y, self.seed, self.patients)

    def plan(self, resamples: Resamples) -> Plan:
        if isinstance(resamples, Plan):
            return replace(resamples, group=self.group)
        if isinstance(resamples, str) or not (hasattr(resamples, "split") or isinstance(resamples, Iterable)):
            raise OptionError(f"resamples must be a plan such as cs.vfold(10), not {resamples!r}.")
        # A generator of splits would be spent after one use.
        return Given(
            resamples if hasattr(resamples, "split") else list(resamples),
            np.isin(np.arange(self.scope.rows), self.rows),
        )

    @property
    def group_sizes(self) -> tuple[int, ...]:
        """The rows without and with the event."""
        return tuple(np.bincount(self.y).tolist())

    def splits(self, plan: Plan) -> list[Split]:
        splits = plan.splits(self.y, self.seed, self.groups)
        if not any(np.ptp(self.y[split.test]) for split in splits):
            raise DataError(f"With {plan.describe()}, no held-out set has both outcomes. Use cs.vfold() instead.")
        return splits


def together(task: Task, predictors: Sequence[Column]) -> Task:
    """The task with groups where none were asked for, if a patient's rows could otherwise fall on both sides."""
    if name := related_rows(task.scope):
        groups = clusters_by(task.scope, name).numbers[task.rows]
        message = f"'{name}' repeats, so the rows of each {name} were kept on one side of every split."
        return replace(task, group=name, groups=groups, findings=(*task.findings, Finding("grouped", (name,), message)))
    if not predictors or (copies := _copies(predictors, task.rows)) is None:
        return task
    message = (
        f"{plural(len(copies) - copies.max() - 1, 'row')} repeat another in every predictor. Copies were kept on one "
        "side of every split; if they are errors, remove them with drop_duplicates()."
    )
    return replace(task, groups=copies, findings=(*task.findings, Finding("duplicate-rows", (), message)))


def split_findings(task: Task, splits: Sequence[Split]) -> Iterator[Finding]:
    """What is amiss with splits that the user chose: by a site, by another column, or one by one."""
    if (usable := sum(bool(np.ptp(task.y[split.test])) for split in splits)) < len(splits):
        message = f"Only {usable:,} of {len(splits):,} held-out sets have both outcomes, and the AUC rests on those."
        yield Finding("few-events", (task.outcome.name,), message)
    own = together(task, ())
    if own.groups is None or own.group == task.group:
        return
    if any(np.isin(own.groups[split.test], own.groups[split.train]).any() for split in splits):
        message = (
            f"Rows with the same '{own.group}' fell on both sides of a split, which flatters a model. "
            f'Use cs.vfold(10, group="{own.group}").'
        )
        yield Finding("optimistic", (str(own.group),), message)


def open_task(
    recipe: Recipe,
    scope: Scope,
    event: object,
    seed: int,
    resamples: Resamples = None,
    also: Iterable[Column] = (),
    rivals: Iterable[Recipe] = (),
) -> Task:
    """The rows that are complete for the outcome, for the plan's group, and for ``also``.

    Copies are looked for in the predictors of the recipe and its ``rivals`` together.
    """
    group = resamples.group if isinstance(resamples, Plan) else None
    group = group or grouping_of(read_formula(recipe.formula, scope).split_off("cluster")[1], scope)
    labels = [scope.labels(group)] if group else []
    formula = read_predictors(recipe.formula, scope, [column.name for column in labels])
    outcome = as_outcome(read_response(formula, scope), event)
    kept, dropped = complete_rows({column.name: column.missing() for column in (outcome.column, *labels, *also)})
    rows, findings = np.arange(scope.rows)[kept], (*scope.cohort.findings, *dropped)
    task = Task(scope, outcome.take(kept), rows, None, None, seed, findings)
    if labels:
        return replace(
            task,
            group=labels[0].name,
            groups=labels[0].values[kept].astype(int),
            by_site=isinstance(resamples, LeaveSiteOut),
        )
    if resamples is not None and not isinstance(resamples, Plan):
        return task
    formulas = (formula, *(read_predictors(rival.formula, scope) for rival in rivals))
    names = dict.fromkeys(name for own in formulas for node in own.factors for name in names_in(node))
    return together(task, [scope.column(name) for name in names])
