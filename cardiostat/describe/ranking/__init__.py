"""Features ranked by their association with an outcome."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.disclosure import fewest
from cardiostat.core.errors import FormulaError, OptionError, check_count
from cardiostat.core.files import PathLike
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.progress import progress
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.words import as_list, join, quoted
from cardiostat.data.cohort import Data
from cardiostat.data.column import Column, crossed_sizes
from cardiostat.data.column_file import ColumnFile, open_scope
from cardiostat.data.formula.design import plan_design
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.formula.terms import read_formula, read_terms
from cardiostat.data.model_frame import model_frame
from cardiostat.data.outcome import as_outcome, read_response
from cardiostat.data.patients import Cluster, repeats_among
from cardiostat.data.scope import Several
from cardiostat.describe.ranking.clustered import clustered_score
from cardiostat.describe.ranking.features import Feature, as_features, rank_limits, ranks_of, score_columns
from cardiostat.describe.ranking.result import Ranking
from cardiostat.describe.ranking.scores import METHODS, Score, is_nominal
from cardiostat.stats.contingency import cross_tabulate
from cardiostat.stats.multiplicity import p_adjust

RankMethod = Literal[
    "spearman2", "spearman", "pearson", "chisq", "chi2_sklearn", "cohens_d", "mutual_info", "auc", "logistic"
]
MOST_VALUES = 20_000_000  # held at once
# A score's flag: the finding's code, and its message.
_FLAGS = {
    "constant": ("constant", "Not ranked, having one value throughout: {}."),
    "no-rows": ("too-few", "Not ranked, having too few rows with and without the event: {}."),
    "too-few": ("too-few", "An expected count is under 5 for {}, so p is approximate. Confirm it with fisher_test."),
    "separation": ("separation", "A value of {} goes with one outcome only, so there is a rank but no finite score."),
    "aliased": ("aliased", "Not ranked, adding nothing to the adjustment set: {}."),
    "out-of-range": ("out-of-range", "Not ranked, because scikit-learn's chi2 takes no negative values: {}."),
}


def _flagged(features: list[Feature], scores: list[Score]) -> list[Finding]:
    findings = []
    for flag, (code, message) in _FLAGS.items():
        names = dict.fromkeys(f.column.name for f, score in zip(features, scores, strict=True) if score.flag == flag)
        findings += [Finding(code, tuple(names), message.format(quoted(names)))] if names else []
    return findings


def _smallest_group(column: Column, y: Array) -> float:
    """Among the patients with and without the event: at any level of a category, or with a known measurement."""
    if column.is_factor:
        return fewest(cross_tabulate(column.values, len(column.levels), y, 2)[1:, 1:].ravel().tolist())
    if crossed_sizes([column]):  # an amount with two values
        return fewest(crossed_sizes([column], y))
    is_known = ~column.missing()
    events = int(np.count_nonzero(is_known & (y == 1)))
    return fewest((events, int(np.count_nonzero(is_known)) - events))


def _frame(features: list[Feature], scores: list[Score], known: list[int], method: str) -> pd.DataFrame:
    frame = pd.DataFrame(map(vars, scores))
    columns = [feature.column for feature in features]
    return frame.assign(
        variable=[column.name for column in columns],
        level=[feature.level for feature in features],
        label=[feature.label for feature in features],
        unsigned=[
            bool(METHODS[method].for_factors) and (len(c.levels) > 2 if method == "logistic" else is_nominal(c))
            for c in columns
        ],
        q_value=p_adjust(frame["p_value"], "BH"),
        n=known,
        rank=pd.to_numeric(ranks_of(scores), downcast="integer"),
    )


@checked
def rank_features(
    formula: str,
    data: Data | ColumnFile | PathLike,
    *,
    method: RankMethod | Sequence[RankMethod] = "spearman2",
    event: object = None,
    by_level: bool = False,
    bins: int | None = None,
    adjust_for: Several = None,
    bootstrap: int = 0,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    categorical: Several = None,
    continuous: Several = None,
    cluster: Cluster = None,
) -> Ranking:
    """Rank each predictor by its own association with a binary outcome, signed toward the event.

    The default is Hmisc's ``spearman2``: the correlation with a variable's ranks and their squares, which sees U shapes
    too (Harrell, Regression Modeling Strategies, 2015). No unit, transformation or code changes it, and a category
    gains nothing from having many levels.
    Several methods give one table with their agreement. ``by_level`` ranks each level against the others.
    ``method="logistic"`` takes ``adjust_for``. ``bootstrap`` resamples give each rank a 95% interval.
    Where patients repeat, the test is clustered by them; ``cluster`` is as in :func:`glm`.

    >>> import cardiostat as cs
    >>> cs.rank_features("cad ~ .", cs.datasets.cleveland()).top(3)
    ['thal', 'cp', 'ca']
    """
    methods = list(dict.fromkeys(as_list(method)))
    if not methods:
        raise OptionError(f"method needs at least one of {quoted(METHODS, 12, 'or')}.")
    if bins is not None:
        check_count("bins", bins, least=2)
    if bootstrap:
        check_count("bootstrap", bootstrap, least=20)
    scope = open_scope(data, categorical, continuous)
    parsed = read_formula(formula, scope)
    outcome = as_outcome(read_response(parsed, scope), event)
    covariates = tuple(read_terms(adjust_for, scope))
    if covariates and methods != ["logistic"]:
        raise OptionError('Only a model can adjust. Pass method="logistic" with adjust_for=.')
    base = model_frame(replace(parsed, terms=covariates, offsets=(), intercept=True), scope)
    adjusters = plan_design(base.formula, base.values).matrix(base.values, base.n) if covariates else None
    rows, outcome, findings = base.rows, outcome.take(base.rows), [*scope.cohort.findings, *base.findings]
    if clusters := repeats_among(scope, cluster, rows):
        findings.append(clusters.finding("tests are clustered by it, and limits are given only if they can be too"))
    adjusted = {name for node in base.formula.factors for name in names_in(node)}
    nodes = [node for node in parsed.single_terms("rank_features") if node.text not in adjusted]
    if not nodes:
        raise FormulaError(f"'{formula}' has no feature to rank. Name some after the ~.")
    # Only a bootstrap needs all the columns at once.
    size = len(nodes) if bootstrap else max(1, MOST_VALUES // scope.rows)
    features: list[Feature] = []
    known: list[int] = []
    smallest: list[float] = []
    scores: dict[str, list[Score]] = {name: [] for name in methods}
    for start in progress(range(0, len(nodes), size), -(-len(nodes) // size), "Ranking"):
        some: list[Feature] = []
        for node in nodes[start : start + size]:
            column, empty = evaluate(node, scope).take(rows).observed()
            findings += [*column.variable.findings, *(empty if len(column.levels) > 1 else [])]
            some += as_features(column, by_level)
        for name in methods:
            columns = [feature.column for feature in some]
            found = score_columns(columns, outcome.y, name, bins, adjusters)
            if clusters:
                pairs = zip(found, columns, strict=True)
                found = [clustered_score(*pair, outcome.y, name, bins, adjusters, clusters) for pair in pairs]
            scores[name] += found
        known += [int((~feature.column.missing()).sum()) for feature in some]
        smallest += [_smallest_group(feature.column, outcome.y) for feature in some]
        features += [replace(feature, column=feature.column.emptied()) for feature in some]

    frames = {}
    for name in methods:
        frames[name] = _frame(features, scores[name], known, name).assign(smallest_group=smallest)
        if bootstrap:
            job = ([feature.column for feature in some], outcome.y, name, bins, adjusters)
            limits = rank_limits(job, clusters.numbers if clusters else None, bootstrap, seed, workers)
            frames[name][["rank_low", "rank_high"]] = np.where(frames[name][["rank"]].isna(), np.nan, limits)
        findings += _flagged(features, scores[name])
    n = len(outcome.y)
    if partial := tuple(dict.fromkeys(frames[methods[0]].query(f"n < {n}")["variable"])):
        message = f"Each feature is scored on the rows where it is known, so N is under {n:,} for {quoted(partial)}."
        findings.append(Finding("rows-dropped", partial, message))
    return Ranking(
        frames,
        outcome.column.variable,
        outcome.statement(),
        n,
        bins,
        join(sorted(adjusted), 40),
        bootstrap,
        seed,
        distinct(findings),
    )
