"""Features ranked by their association with an outcome."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal

import pandas as pd

from cardiostat.core.errors import FormulaError, check_choice, check_count
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.words import as_list, quoted
from cardiostat.data.cohort import Data
from cardiostat.data.column import complete_rows
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.outcome import as_outcome, read_response
from cardiostat.data.scope import Scope, Several
from cardiostat.describe.ranking.features import Feature, as_features, ranks_of, score_columns
from cardiostat.describe.ranking.result import Ranking
from cardiostat.describe.ranking.scores import METHODS, Score, is_nominal
from cardiostat.stats.multiplicity import p_adjust

RankMethod = Literal["spearman", "pearson", "chisq", "chi2_sklearn", "cohens_d", "mutual_info", "auc", "logistic"]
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


def _frame(features: list[Feature], scores: list[Score], method: str) -> pd.DataFrame:
    frame = pd.DataFrame(map(asdict, scores))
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
        n=[int((~column.missing()).sum()) for column in columns],
        rank=pd.to_numeric(ranks_of(scores), downcast="integer"),
    )


def rank_features(
    formula: str,
    data: Data,
    *,
    method: RankMethod | Sequence[RankMethod] = "spearman",
    event: object = None,
    by_level: bool = False,
    bins: int | None = None,
    categorical: Several = None,
    continuous: Several = None,
) -> Ranking:
    """Rank each predictor by its own association with a binary outcome, signed toward the event.

    The default is Spearman's correlation, generalised to categories as in Harrell, Regression Modeling Strategies
    (2015). No unit, transformation or code changes it, and a category gains nothing from having many levels.
    Several methods give one table with their agreement. ``by_level`` ranks each level against the others.

    >>> import cardiostat as cs
    >>> cs.rank_features("cad ~ .", cs.datasets.cleveland()).top(3)
    ['thal', 'cp', 'ca']
    """
    methods = list(dict.fromkeys(as_list(method)))
    for name in methods or [""]:
        check_choice("method", name, METHODS)
    if bins is not None:
        check_count("bins", bins, least=2)
    scope = Scope(data, categorical, continuous)
    parsed = read_formula(formula, scope)
    outcome = as_outcome(read_response(parsed, scope), event)
    rows, dropped = complete_rows({outcome.name: outcome.column.missing()})
    outcome, findings = outcome.take(rows), [*scope.cohort.findings, *parsed.findings, *dropped]
    features: list[Feature] = []
    for node in parsed.single_terms("rank_features"):
        column, empty = evaluate(node, scope).take(rows).observed()
        findings += [*column.variable.findings, *(empty if len(column.levels) > 1 else [])]
        features += as_features(column, by_level)
    if not features:
        raise FormulaError(f"'{formula}' has no feature to rank. Name some after the ~.")

    frames = {}
    for name in methods:
        scores = score_columns([feature.column for feature in features], outcome.y, name, bins)
        frames[name] = _frame(features, scores, name)
        findings += _flagged(features, scores)
    n = len(outcome.y)
    if partial := tuple(dict.fromkeys(frames[methods[0]].query(f"n < {n}")["variable"])):
        message = f"Each feature is scored on the rows where it is known, so N is under {n:,} for {quoted(partial)}."
        findings.append(Finding("rows-dropped", partial, message))
    return Ranking(frames, outcome.column.variable, outcome.statement(), n, bins, distinct(findings))
