"""Checks of the predictors against the outcome."""

from collections.abc import Iterator

import numpy as np

from cardiostat.core.finding import Finding
from cardiostat.core.numbers import round_half_up
from cardiostat.core.words import plural, quoted
from cardiostat.data.column import Column, continuous
from cardiostat.data.outcome import Outcome
from cardiostat.describe.ranking.features import score_columns
from cardiostat.describe.ranking.scores import Score, is_nominal

ALL_BUT_EQUAL = 0.95
FEWEST_EVENTS = 5  # a coefficient: Vittinghoff and McCulloch, Am J Epidemiol 2007;165:710-718


def areas(columns: list[Column], outcome: Outcome) -> list[Score]:
    """Each column's AUC for the event. An expected direction gives numeric codes an order."""
    known = outcome.y >= 0
    directed = (
        continuous(c.name, c.numbers())
        if c.variable.direction and is_nominal(c) and c.level_numbers() is not None
        else c
        for c in columns
    )
    return score_columns(
        [column if known.all() else column.take(known) for column in directed], outcome.y[known], "auc"
    )


def check_leaks(columns: list[Column], scores: list[Score], outcome: Outcome) -> Iterator[Finding]:
    for column, score in zip(columns, scores, strict=True):
        if (area := max(score.score, 1 - score.score)) >= ALL_BUT_EQUAL and score.p_value < 1e-4:
            message = (
                f"'{column.name}' all but equals the outcome (AUC {round_half_up(area, 2)} by itself). "
                f"If it restates '{outcome.name}' or was recorded after it, leave it out."
            )
            yield Finding("leakage", (column.name,), message)


def check_directions(columns: list[Column], scores: list[Score], outcome: Outcome) -> Iterator[Finding]:
    expected = [
        (column.name, (score.score > 0.5) != (column.variable.direction == "positive"), score.p_value < 0.05)
        for column, score in zip(columns, scores, strict=True)
        if column.variable.direction and not np.isnan(score.conf_low)
    ]
    against = [name for name, contrary, clear in expected if contrary and clear]
    agreeing = [name for name, contrary, clear in expected if clear and not contrary]
    if len(against) > max(len(agreeing), 1) and 2 * sum(contrary for _, contrary, _ in expected) > len(expected):
        message = (
            f"{len(against)} of {len(expected)} predictors with an expected direction run clearly against it "
            f"({quoted(against)}). The event, {outcome.name} = {outcome.event}, may mean no disease. Check its coding."
        )
        yield Finding("reversed-outcome", (outcome.name,), message)
        return
    for name in against:
        message = f"'{name}' goes with the event against the direction that the codebook expects. Check its coding."
        yield Finding("unexpected-direction", (name,), message)


def check_events(fewer: int, parameters: int, outcome: Outcome) -> Iterator[Finding]:
    if fewer < FEWEST_EVENTS * parameters:
        message = (
            f"The rarer outcome has {plural(fewer, 'patient')}, too few for one model with all "
            f"{plural(parameters, 'coefficient')}: it needs {FEWEST_EVENTS} each at the least. Use fewer predictors."
        )
        yield Finding("few-events", (outcome.name,), message)
