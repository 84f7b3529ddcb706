"""Held-out performance taken apart: between models, and between kinds of patient."""

import math
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cardiostat.core.disclosure import Tally
from cardiostat.core.errors import DataError, OptionError, check_choice
from cardiostat.core.numbers import Count, PValue, level_percent, with_interval
from cardiostat.core.style import phrase
from cardiostat.core.table import Row, cell, header
from cardiostat.core.words import as_list, join
from cardiostat.data.column import complete_rows
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.terms import read_expression
from cardiostat.data.scope import Several
from cardiostat.predict.assessment import COLUMNS, Assessment, chosen_metrics, metric_parts
from cardiostat.predict.performance import METRICS, among, difference, interval, measures
from cardiostat.tables.listing import Illustrated
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

Line = tuple[str, tuple[float, ...] | None]  # a label, with an estimate and its limits unless it is a heading


def _forest(lines: list[Line], axis: str, caption: str, null: float) -> "Figure":
    from cardiostat.plots.forest import ForestRow, forest_plot

    rows = [
        ForestRow(label, bold=True)
        if not p
        else ForestRow(label, ((p[0], p[1], p[2]),), (phrase(*with_interval(p[0], p[1], p[2], 3)),), 1)
        for label, p in lines
    ]
    return forest_plot(rows, [axis], [""], axis, caption, null=null)


def differences(result: Assessment, reference: str | None, metrics: Several) -> Illustrated:
    if reference is not None:
        check_choice("reference", reference, result.models)
    pairs = result.pairs if reference is None else [(name, reference) for name in result.models if name != reference]
    if not pairs:
        raise OptionError("There is only one model, so nothing to set it against. Compare at least two.")
    names = chosen_metrics(metrics, METRICS)
    found = {name: measures(result.models[name], result.tests, names) for name in {x for pair in pairs for x in pair}}
    numbers = {
        (a, b, name): difference(name, found[a][name] - found[b][name], result.tests, result.conf_level)
        if name in found[a] and name in found[b]
        else (math.nan,) * 4
        for a, b in pairs
        for name in names
    }
    frame = pd.DataFrame(
        [(*key, *values) for key, values in numbers.items()], columns=["model", "reference", *COLUMNS[1:], "p_value"]
    )
    verdicts = not all(model.gives_risk for model in result.models.values())
    shown = names if metrics else ["auc", "accuracy" if verdicts else "brier"]
    level = f"Difference ({level_percent(result.conf_level)} CI)"
    headers = [header(text, spanner=METRICS[name], key=name) for name in shown for text in (level, "p")]
    rows: list[Row] = []
    lines: list[Line] = []
    order = list(result.models)
    for base, own in groupby(sorted(pairs, key=lambda pair: order.index(pair[1])), key=lambda pair: pair[1]):
        rows.append(Row((cell(against := f"Against: {result.models[base].title}"),), heading=True))
        lines.append((against, None))
        for name, _ in own:
            each = [numbers[name, base, metric] for metric in shown]
            cells = [c for v in each for c in (cell(*with_interval(*v[:3], 3)), cell(PValue(v[3])))]
            rows.append(Row((cell(result.models[name].title), *cells), 1, key=(name,)))
            lines.append((result.models[name].title, each[0]))
    how = "Wald limits from each patient's pair of results, which for the AUC is DeLong's test"
    how = how if len(result.tests.rows) == 1 else "Nadeau and Bengio's correction for overlapping training sets"
    description = (
        f"Models were compared in pairs on the same held-out patients, with {how}. "
        "The p-values are not adjusted for the number of comparisons."
    )
    caption = f"Paired differences between models for {result.task.subject}"
    note = f"Each model less its reference.{' A lower Brier score is better.' * ('brier' in shown)} {description}"
    table = RenderedTable((header("Model", align="left"), *headers), tuple(rows), caption, (note,))
    draw = partial(_forest, lines, f"Difference in {METRICS[shown[0]]}", caption + ".", 0.0)
    summary = {"n": len(result.task.y), "pairs": len(pairs)}
    return Illustrated(frame, summary, description, table, group_sizes=result.task.group_sizes, draw=draw)


def subgroups(result: Assessment, by: Several, metrics: Several) -> Illustrated:
    task, names = result.task, chosen_metrics(metrics, list(METRICS)[:-1])
    shown = names if metrics else ["auc", "calibration_intercept", "sensitivity", "specificity"]
    columns = [evaluate(read_expression(text, task.scope.names), task.scope).take(task.rows) for text in as_list(by)]
    if not columns or not all(column.is_factor for column in columns):
        raise DataError('Subgroups need categories. Name some, or band a measurement, as in "cut(age, c(0, 60, Inf))".')
    columns = [column.observed()[0] for column in columns]
    tallies = {c.name: Tally(tuple(np.bincount(2 * (c.values.astype(int) + 1) + task.y))) for c in columns}
    records: list[tuple] = []
    rows: list[Row] = []
    lines: list[Line] = []
    for name, model in result.models.items():
        rows.append(Row((cell(model.title),), heading=True))
        lines.append((model.title, None))
        for column, place, level in ((c, *pair) for c in columns for pair in enumerate(c.levels)):
            own, tests = among(model, result.tests, column.values == place)
            found, (without, events) = measures(own, tests, {*names, "auc_pooled"}), tests.counts.astype(int)
            # A fold holds only a few of a subgroup's patients, so its AUC compares them across the folds.
            if "auc_pooled" in found:
                found["auc"] = found["auc_pooled"]
            limits = {
                x: interval(x, found[x], tests, result.conf_level) if x in found else (math.nan,) * 3 for x in names
            }
            records += [(name, x, *limits[x], column.name, level, without + events, events) for x in names]
            cells = (cell(*metric_parts(x, *limits[x])) for x in shown)
            label = f"{column.variable.title}: {level}"
            guarded = (
                replace(c, guard=tallies[column.name])
                for c in (cell(Count(events), "/", Count(without + events)), *cells)
            )
            rows.append(Row((cell(label), *guarded), 1, key=(name, column.name)))
            lines.append((label, limits[shown[0]]))
    over, titles = f"Estimate ({level_percent(result.conf_level)} CI)", join(c.variable.running_title for c in columns)
    headers = (header("Subgroup", align="left"), header("Events/N"), *(header(METRICS[x], spanner=over) for x in shown))
    description = f"The same held-out predictions were also judged within the levels of {titles}."
    caption = f"Prediction of {task.subject} by {titles}"
    return Illustrated(
        pd.DataFrame(records, columns=[*COLUMNS, "variable", "level", "n", "events"]),
        {"n": len(task.y), "subgroups": sum(len(column.levels) for column in columns)},
        description,
        RenderedTable(headers, tuple(rows), caption, (f"{description} {result.limits_in_words(pooled=True)}",)),
        tuple(finding for column in columns for finding in complete_rows({column.name: column.missing()})[1]),
        ("fairness",),
        drawn_sizes=tuple(count for tally in tallies.values() for count in tally.counts),
        draw=partial(_forest, lines, METRICS[shown[0]], caption + ".", 0.5 if shown[0] == "auc" else 0.0),
    )
