"""``select_features``, and its result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.errors import OptionError
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import Count, Number, Part, Percent, decimals_for, with_interval
from cardiostat.core.result import DEFAULT_SEED, Result
from cardiostat.core.style import phrase
from cardiostat.core.table import Cell, Row, Table, cell, header
from cardiostat.core.words import join, plural
from cardiostat.data.cohort import Data
from cardiostat.data.formula.syntax import Name, quote
from cardiostat.data.scope import Scope, Several
from cardiostat.describe.ranking.scores import METHODS as RANKINGS
from cardiostat.predict.comparison import Comparison, Entry, assess
from cardiostat.predict.features import Features
from cardiostat.predict.learners import Model
from cardiostat.predict.predictor import Predictor, fit_predictor, outlier_findings
from cardiostat.predict.recipe import Recipe, as_recipe
from cardiostat.predict.resampling import Bootstraps, Holdout, Plan, Resamples, VFold, vfold
from cardiostat.predict.selection.evaluator import CRITERIA, METRICS
from cardiostat.predict.selection.selector import (
    Found,
    Select,
    Settled,
    held_out_curve,
    make_selector,
    one_standard_error,
)
from cardiostat.predict.steps.terms import term_name
from cardiostat.predict.task import Task, Workflow, open_task
from cardiostat.predict.workflow import Rule, run_steps
from cardiostat.tables.listing import Illustrated
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Result):
    """The chosen variables, and the path that led to them; see :func:`select_features`."""

    covers = ("selection",)
    task: Task
    workflow: Workflow
    select: Select
    candidates: Features
    found: Found
    plan: Plan
    workers: int | None
    with_nested: bool
    findings: tuple[Finding, ...]

    @property
    def selected(self) -> list[str]:
        """The chosen variables."""
        return self.found.selected

    @property
    def formula(self) -> str:
        """The outcome on the selected terms. Validating it on these same patients is optimistic."""
        model = self.workflow.formula
        spelt = {
            term_name(term): ":".join(quote(n.text) if isinstance(n, Name) else n.text for n in term)
            for term in model.terms
        }
        if made := [name for name in self.selected if name not in spelt]:
            raise OptionError(f"'{made[0]}' was made by a step, so no formula holds it. Use fit() or recipe.")
        assert model.response is not None
        response = quote(model.response.text) if isinstance(model.response, Name) else model.response.text
        return f"{response} ~ {' + '.join(text for name, text in spelt.items() if name in self.selected)}"

    @property
    def recipe(self) -> Recipe:
        """The recipe that makes this selection afresh in whatever rows it is trained on."""
        return self.workflow.recipe

    @property
    def path(self) -> pd.DataFrame:
        """The best subset met of each size. Its ``score`` is a filter's own, or a search's optimistic one."""
        found = self.found
        records = [
            (size, tuple(found.space.names(subset)), score, float(found.space.cost(subset)), size == found.size)
            for size, (score, subset) in sorted(found.path.items(), reverse=self.select.method == "backward")
        ]
        return pd.DataFrame(records, columns=["size", "variables", "score", "cost", "chosen"])

    @property
    def _held_out_metric(self) -> str:
        return "auc" if self.select.metric in CRITERIA else self.select.metric

    @cached_property
    def _nested(self) -> Comparison:
        learner = self.select.learner
        entry = Entry(learner.name, learner.title, self.workflow, learner)
        return assess(self.task, [entry], self.plan, self.task.splits(self.plan), Rule(), 0.95, self.workers)

    def nested(self) -> Comparison:
        """The honest performance: the whole selection is made again inside each training fold."""
        return self._nested

    def _nested_numbers(self) -> tuple[float, float, float]:
        return tuple(self._nested.tidy().set_index("metric").loc[self._held_out_metric].iloc[1:])

    def _titles(self) -> dict[str, str]:
        parts = {term: self.candidates.by_name[names[0]] for term, names in self.candidates.terms().items()}
        return {term: f.column.variable.title if f.plain else term for term, f in parts.items()}

    def frequency(self) -> Illustrated:
        """How often each variable is chosen when the selection is made again in each training fold."""
        from cardiostat.plots.selection import frequency_plot

        folds, titles, chosen = self._nested.folds()["selected"], self._titles(), set(self.selected)
        counts = (
            folds.explode()
            .value_counts()
            .reindex(list(titles), fill_value=0)
            .sort_values(ascending=False, kind="stable")
        )
        frame = pd.DataFrame(
            {"variable": counts.index, "folds": counts.to_numpy(), "share": counts.to_numpy() / len(folds)}
        )
        frame["selected"] = frame["variable"].isin(chosen)
        shown = [
            (titles[r.variable], r.folds, r.share, r.selected) for r in frame.itertuples() if r.folds or r.selected
        ]
        rows = tuple(
            Row((cell(title), cell(Count(count), " (", Percent(100 * share, 0), "%)"), cell("yes" if own else "no")))
            for title, count, share, own in shown
        )
        headers = (header("Variable", align="left"), header(f"Folds, of {len(folds)}"), header("Chosen on all rows"))
        description = f"The selection was made again in each training set of {self.plan.describe()}."
        caption = f"How often each variable was selected for {self.task.subject}"
        draw = partial(frequency_plot, [(title, share, own) for title, _, share, own in shown[:40]], caption + ".")
        table = RenderedTable(headers, rows, caption, (description,))
        return Illustrated(
            frame, {"splits": len(folds)}, description, table, group_sizes=self.task.group_sizes, draw=draw
        )

    @cached_property
    def _curve(self) -> pd.DataFrame:
        whole, splits = self.task.training(self.workflow), self.task.splits(self.plan)
        return held_out_curve(self.workflow.steps[:-1], self.select, whole, splits, self.workers)

    def curve(self) -> Illustrated:
        """Held-out performance against the number of features, ranked inside each fold, with the one-SE choice."""
        from cardiostat.plots.selection import size_plot

        curve, title = self._curve, METRICS[self._held_out_metric][0]
        size = one_standard_error(curve, self._held_out_metric)
        frame = pd.DataFrame(
            {"size": curve.columns, "estimate": curve.mean().to_numpy(), "std_error": curve.sem().to_numpy()}
        )
        frame["chosen"] = frame["size"] == size
        rows = tuple(
            Row(
                tuple(
                    Cell((part,), bold=row.chosen)
                    for part in (Count(row.size), Number(row.estimate, 3), Number(row.std_error, 3))
                )
            )
            for row in frame.itertuples()
        )
        description = (
            f"Features were ranked inside each training set of {self.plan.describe()}, and judged on its held-out "
            f"rows. The fewest within one standard error of the best were {size}."
        )
        caption = f"Held-out performance for {self.task.subject} by the number of features"
        table = RenderedTable(tuple(map(header, ("Features", title, "Standard error"))), rows, caption, (description,))
        note = f"{caption}, with one standard error each way. The ring marks the fewest within one of the best."
        draw = partial(size_plot, frame[["size", "estimate", "std_error"]].to_numpy(), size, f"Held-out {title}", note)
        return Illustrated(
            frame,
            {"size": size, "metric": self._held_out_metric},
            description,
            table,
            group_sizes=self.task.group_sizes,
            draw=draw,
        )

    def fit(self) -> Predictor:
        """The learner on the selected variables. It has no p-values; :func:`validate` repeats the selection."""
        settled = replace(
            self.workflow, steps=(*self.workflow.steps[:-1], Settled(self.select, frozenset(self.selected)))
        )
        return replace(fit_predictor(self.task, settled, self.select.learner, Rule()), workflow=self.workflow)

    def _group_sizes(self) -> tuple[float, ...]:
        return self.task.group_sizes

    def tidy(self) -> pd.DataFrame:
        """One row a candidate: whether it was chosen, and the size at which it first entered the path."""
        entered: dict[str, tuple[int, float]] = {}
        for row in self.path.sort_values("size").itertuples():
            entered |= {name: (row.size, row.score) for name in row.variables if name not in entered}
        names = list(dict.fromkeys((*self.selected, *entered, *self.found.space.terms)))
        frame = pd.DataFrame([entered.get(name, (math.nan, math.nan)) for name in names], columns=["step", "score"])
        return frame.assign(variable=names, selected=frame.index < len(self.selected))[
            ["variable", "selected", "step", "score"]
        ]

    def glance(self) -> pd.DataFrame:
        select, found = self.select, self.found
        row = {"method": select.method, "model": select.learner.name, "metric": select.metric, "n": found.rows}
        row |= {"candidates": len(found.space.terms), "size": found.size, "subsets": found.tried}
        nested = self._nested_numbers() if self.with_nested else (math.nan,) * 3
        names = ("optimistic_score", "nested_estimate", "nested_low", "nested_high")
        score = math.nan if select.is_filter else found.path[found.size][0]
        return pd.DataFrame([row | dict(zip(names, (score, *nested), strict=True))])

    def methods(self) -> str:
        select, found = self.select, self.found
        text = f"Among {plural(len(found.space.terms), 'candidate')}, we made a {select.describe()}"
        if select.metric not in CRITERIA and not (select.is_filter and select.k):
            text += f", under {self.plan.describe()} (seed {self.task.seed})"
        if select.method == "exhaustive" and select.metric in CRITERIA:
            text += f". Branch and bound covered every subset by fitting {found.tried:,}"
        elif found.tried:
            text += f". It scored {plural(found.tried, 'subset')}, all on the same rows"
        if before := replace(self.recipe, steps=self.recipe.steps[:-1]).describe():
            text += f". Before it came {before}"
        if self.with_nested:
            text += (
                f". Performance was estimated by repeating all this inside each training set of {self.plan.describe()}"
            )
        return f"{text}. {self.task.outcome.statement()}"

    def _score_title(self) -> str:
        method = self.select.method
        if self.select.is_filter:
            return "Information, nats" if method == "jmim" else RANKINGS[method].symbol
        return f"{METRICS[self.select.metric][0]} in the search"

    def _table(self) -> Table:
        titles, path, rows, before = self._titles(), self.path, [], set[str]()
        decimals, priced = max(1, decimals_for(path["score"].abs().max(), 3)), bool(self.select.costs)
        for row in path.itertuples():
            added, removed = (
                [x for x in row.variables if x not in before],
                [x for x in titles if x in before - {*row.variables}],
            )
            changes = [
                sign + titles[x] for sign, names in (("+ " * bool(before), added), ("− ", removed)) for x in names
            ]
            change = "All candidates" if len(added) == len(titles) > 1 else "; ".join(changes)
            parts: tuple[Part, ...] = (
                change,
                Count(row.size),
                Number(row.score, decimals),
                *[f"{row.cost:g}"] * priced,
            )
            rows.append(Row(tuple(Cell((part,), bold=row.chosen) for part in parts)))
            before = set(row.variables)
        note = None if self.select.is_filter else "Used to choose, and so no estimate of performance."
        headers = (header("Change", align="left"), header("Size"), header(self._score_title(), note=note))
        notes = [f"Selected: {'; '.join(titles[name] for name in self.selected)}.", self.methods()]
        if self.with_nested:
            title = METRICS[self._held_out_metric][0]
            notes.insert(
                1,
                phrase(f"{title} by nested validation (95% CI): ", *with_interval(*self._nested_numbers(), 3), "."),
            )
        caption = f"Selection of features for {self.task.subject}"
        return RenderedTable((*headers, *[header("Cost")] * priced), tuple(rows), caption, tuple(notes))

    def plot(self, kind: Literal["path", "curve", "frequency"] = "path") -> "Figure":
        """The search's path; or the picture of :meth:`curve` or :meth:`frequency`."""
        from cardiostat.plots.selection import path_plot

        if kind != "path":
            return getattr(self, kind)().plot()
        path, titles = self.path.sort_values("size"), self._titles()
        names = list(dict.fromkeys((*self.selected, *path["variables"].explode())))[:40]
        member = [[name in own for own in path["variables"]] for name in names]
        caption = f"The best subset met of each size, for {self.task.subject}. The chosen one is marked."
        caption += " These scores were used to choose, and overstate performance." * (not self.select.is_filter)
        points = path[["size", "score"]].to_numpy()
        return path_plot(points, [titles[x] for x in names], member, self.found.size, self._score_title(), caption)


def _findings(select: Select, found: Found, rows: int) -> list[Finding]:
    message = (
        "The variables were chosen on these patients, so any score or p-value of theirs on the same patients is "
        "optimistic. For their performance use nested(), or step_select in a recipe."
    )
    findings = [Finding("optimistic", tuple(found.selected), message)]
    if select.method == "window":
        message = "The window leaves out only adjacent columns, so another order of the columns can change the choice."
        findings.append(Finding("order-dependent", (), message))
    if found.rows < rows:
        message = (
            f"{rows - found.rows:,} of {rows:,} rows lacked a candidate, and were left out for every subset alike."
        )
        findings.append(Finding("rows-dropped", (), message))
    if found.null_is_better:
        message = f"A model with no variable has a better {select.metric.upper()} than the subset chosen."
        findings.append(Finding("no-signal", (), message))
    if select.k and found.size < select.k:
        message = f"Only {plural(found.size, 'variable')} could be chosen, not k = {select.k}: {join(found.selected)}."
        findings.append(Finding("too-few", (), message))
    return findings


@checked
def select_features(
    formula: str | Recipe,
    data: Data,
    *,
    method: str = "forward",
    k: int | None = None,
    model: Model = "logistic",
    metric: str = "auc",
    resamples: Resamples = None,
    force: Several = None,
    exclude: Several = None,
    costs: Mapping[str, float] | None = None,
    budget: float | None = None,
    by_level: bool = False,
    bins: int | None = None,
    population: int = 40,
    generations: int = 25,
    nested: bool = False,
    event: object = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    categorical: Several = None,
    continuous: Several = None,
) -> Selection:
    """Choose ``k`` variables, or as many as do best, by a filter or a search.

    The filters are the methods of :func:`rank_features`, and ``"jmim"``. The searches are ``"forward"``,
    ``"backward"``, ``"genetic"``, ``"window"``, ``"exhaustive"`` and ``"lasso"``; they score ``model`` by a
    cross-validated ``metric`` (auc, accuracy, sensitivity, specificity, brier), or by aic or bic. ``force`` and
    ``exclude`` name variables to keep in and out; ``costs`` and ``budget`` limit what they may cost together.
    The winner's own score is optimistic: ``nested=True`` adds the honest one (Ambroise and McLachlan, PNAS
    2002;99:6562-6566).

    >>> import cardiostat as cs
    >>> cs.select_features("cad ~ .", cs.datasets.cleveland(), method="exhaustive", metric="bic", k=3).selected
    ['cp', 'ca', 'thal']
    """
    inner = replace(resamples, group=None) if isinstance(resamples, VFold | Holdout | Bootstraps) else None
    rules = force, exclude, costs, budget, by_level, bins, population, generations
    recipe = as_recipe(formula)
    recipe = replace(recipe, steps=(*recipe.steps, make_selector(method, k, model, metric, inner, *rules)))
    task = open_task(recipe, Scope(data, categorical, continuous), event, seed, resamples)
    workflow, rarer = task.workflow(recipe), int(task.outcome.column.counts().min())
    *before, select = workflow.steps
    assert isinstance(select, Select)
    plan = task.plan(vfold(min(10, max(rarer, 2))) if resamples is None else resamples)
    _, training, kept = run_steps(before, task.training(workflow))
    training = select.candidates(training)[1]
    unsplit = metric in CRITERIA or (select.is_filter and k)
    splits = None if unsplit else [replace(split, roles=split.roles[kept]) for split in task.splits(plan)]
    found = select.choose(training, splits, workers)
    about = [f for f in workflow.findings() if f.code != "imputed" or not unsplit or method == "jmim"]
    about += outlier_findings([len(task.y) - len(kept)])
    findings = distinct((*task.findings, *about, *_findings(select, found, len(training.y))))
    return Selection(task, workflow, select, training.features, found, plan, workers, nested, findings)
