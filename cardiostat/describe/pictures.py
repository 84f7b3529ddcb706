"""Pictures of a cohort's variables, labelled from its codebook."""

from typing import Literal

import numpy as np

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.disclosure import fewest
from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.words import quoted
from cardiostat.data.cohort import Data
from cardiostat.data.column import Column, complete_rows, continuous, crossed_sizes, factor
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import names_in, parse
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.scope import Scope
from cardiostat.describe.audit import audit
from cardiostat.describe.ranking.scores import amounts, is_nominal
from cardiostat.describe.samples import split_by
from cardiostat.plots import distributions, matrices
from cardiostat.plots.figure import Figure
from cardiostat.stats.contingency import cross_tabulate
from cardiostat.stats.correlation import pairwise
from cardiostat.stats.ranks import midranks

MOST_PANELS, MOST_GROUPS, MOST_BARS, MOST_CORRELATED = 48, 12, 60, 120
_BOX = "Boxes span the quartiles, with the median marked; whiskers reach at most 1.5 IQR further."
_NOTES = {
    "histogram": "",
    "box": _BOX,
    "violin": _BOX,
    "swarm": f"Lines mark the medians. A group of more than {distributions.MOST_DOTS} is thinned evenly by rank.",
}


def _grouped(formula: str, data: Data, factors: bool) -> tuple[list[Column], Column, str]:
    """The variables to draw, their groups, and the end of the caption's first sentence."""
    scope = Scope(data)
    parsed = read_formula(formula, scope, grouped=True)
    columns = [evaluate(node, scope) for node in parsed.single_terms("A plot")]
    by = [evaluate(node, scope) for node in parsed.groups]
    if parsed.response is not None:
        response = evaluate(parsed.response, scope)
        columns, by = (columns, [response, *by]) if response.is_factor else ([response], [*columns, *by])
    if len(by) > 1 or (by and not 0 < len(by[0].levels) <= MOST_GROUPS):
        raise DataError(
            f"A plot takes one grouping variable with at most {MOST_GROUPS} levels, "
            f"unlike {quoted(c.name for c in by)}."
        )
    dotted = "." in names_in(parse(formula))
    columns = [c for c in columns if (c.is_factor == factors or not dotted) and not c.missing().all()]
    if factors and (wrong := [column.name for column in columns if not 0 < len(column.levels) <= MOST_BARS]):
        raise DataError(f"Bars need a category with at most {MOST_BARS} levels, unlike {quoted(wrong)}.")
    if not 0 < len(columns) <= MOST_PANELS:
        raise OptionError(
            f"A figure shows from 1 to {MOST_PANELS} variables with values, and '{formula}' gives {len(columns)}."
        )
    if not by:
        return columns, factor("", np.zeros(scope.rows), [""]), "."
    dropped = complete_rows({by[0].name: by[0].missing()})[1]
    ending = " ".join((f" by {by[0].variable.running_title}.", *(finding.message for finding in dropped)))
    return columns, by[0].observed()[0], ending


def _subject(columns: list[Column], several: str) -> str:
    return columns[0].variable.title if len(columns) == 1 else several


def _distribution(shape: str, formula: str, data: Data) -> Figure:
    columns, by, ending = _grouped(formula, data, factors=False)
    order, stretches = split_by(by.values, len(by.levels))
    panels = {}
    for column in columns:
        values = column.numbers()[order]
        groups = [values[part][~np.isnan(values[part])] for part in stretches]
        if not any(map(len, groups)):
            raise DataError(f"'{column.name}' has no value in any group. Leave it out.")
        panels[column.variable.title_with_unit] = groups
    caption = f"{_subject(columns, 'Distributions')}{ending} {_NOTES[shape]}".strip()
    return distributions.distribution_plot(shape, panels, by.levels, by.variable.title, caption)


@checked
def plot_histogram(formula: str, data: Data) -> Figure:
    """Histograms of ``"~ a + b | group"`` or ``"a ~ group"``, each group scaled to 100%.

    >>> import cardiostat as cs
    >>> len(cs.plot_histogram("~ . | cad", cs.datasets.cleveland()).axes)
    5
    """
    return _distribution("histogram", formula, data)


@checked
def plot_box(formula: str, data: Data) -> Figure:
    """Tukey's box plots (Exploratory Data Analysis, 1977), with the formulas of :func:`plot_histogram`.

    >>> import cardiostat as cs
    >>> cs.plot_box("age ~ cad", cs.datasets.cleveland()).axes[0].get_ylabel()
    'Age, years'
    """
    return _distribution("box", formula, data)


@checked
def plot_violin(formula: str, data: Data) -> Figure:
    """Kernel densities around box plots. Hintze and Nelson, Am Stat 1998;52:181-184.

    >>> import cardiostat as cs
    >>> cs.plot_violin("chol ~ sex", cs.datasets.cleveland()).axes[0].get_xlabel()
    'Sex'
    """
    return _distribution("violin", formula, data)


@checked
def plot_swarm(formula: str, data: Data) -> Figure:
    """One dot a patient, set side by side where values are close.

    >>> import cardiostat as cs
    >>> len(cs.plot_swarm("thalach ~ cad", cs.datasets.cleveland()).axes[0].lines[1].get_ydata())
    139
    """
    return _distribution("swarm", formula, data)


@checked
def plot_bars(formula: str, data: Data) -> Figure:
    """The levels of categories by outcome: ``"cad ~ cp + sex"`` or ``"~ cp + sex | cad"``.

    >>> import cardiostat as cs
    >>> cs.plot_bars("cad ~ cp", cs.datasets.cleveland()).axes[0].get_title("left")
    'Chest pain'
    """
    columns, by, ending = _grouped(formula, data, factors=True)
    panels = {
        c.variable.title_with_unit: (
            c.levels,
            cross_tabulate(c.values, len(c.levels), by.values, len(by.levels))[1:, 1:],
        )
        for c in columns
    }
    caption = f"{_subject(columns, 'Categories')}{ending}"
    return distributions.bar_plot(panels, by.levels, by.variable.title, caption)


@checked
def plot_correlation(formula: str, data: Data, *, method: Literal["pearson", "spearman"] = "pearson") -> Figure:
    """A heat map of the correlations among ``"~ a + b + c"``, each on the rows where both are known.

    A category without an order is shown level by level.

    >>> import cardiostat as cs
    >>> [text.get_text() for text in cs.plot_correlation("~ age + thalach", cs.datasets.cleveland()).axes[0].texts]
    ['−0.39']
    """
    scope = Scope(data)
    parsed = read_formula(formula, scope)
    series: dict[str, Array] = {}
    for column in (evaluate(node, scope) for node in (*parsed.single_terms("A plot"), parsed.response) if node):
        column, title = column.observed()[0], column.variable.title
        if is_nominal(column):
            series |= {f"{title}: {level}": column.indicator(level) for level in column.levels}
        else:
            series[column.variable.marked_title(title) if len(column.levels) == 2 else title] = amounts(column).copy()
    if not 2 <= len(series) <= MOST_CORRELATED:
        raise OptionError(f"A heat map shows from 2 to {MOST_CORRELATED} columns, and '{formula}' gives {len(series)}.")
    for values in series.values() if method == "spearman" else ():
        values[values == values] = midranks(values[values == values])
    name = f"{method.capitalize()}'s correlation"
    figure = matrices.correlation_plot(
        pairwise(list(series.values()))[0], list(series), name, f"{name} of each pair of variables."
    )
    figure.counts = [fewest(crossed_sizes([continuous(title, values)])) for title, values in series.items()]
    return figure


@checked
def plot_missing(formula: str, data: Data) -> Figure:
    """The patterns of missing values among ``"~ a + b"``, and how many patients have each.

    >>> import cardiostat as cs
    >>> [tick.get_text() for tick in cs.plot_missing("~ .", cs.datasets.cleveland()).axes[0].get_xticklabels()]
    ['297', '4', '2']
    """
    return audit(formula, data).plot()
