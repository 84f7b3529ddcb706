"""The left side of a formula for time to an event."""

from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError
from cardiostat.core.words import plural
from cardiostat.data.column import Column, factor
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import Call, Node, names_in
from cardiostat.data.formula.terms import Formula
from cardiostat.data.formula.values import defined
from cardiostat.data.outcome import Outcome, as_outcome
from cardiostat.data.scope import Scope
from cardiostat.data.variable import EVENT_WORDS, NO_EVENT_WORDS

SAME_TIME = 1.5e-8  # as a share of the mean time


@dataclass(frozen=True)
class FollowUp:
    time: Column
    outcome: Outcome
    status: Node
    time_names: tuple[str, ...] = ()

    def statement(self) -> str:
        return (
            f"The event is {self.outcome.name} = {self.outcome.event}, at the time {self.time.name}; others are "
            "censored."
        )


def is_follow_up(formula: Formula) -> bool:
    return isinstance(formula.response, Call) and formula.response.function == "Surv"


def _tied(times: Array) -> Array:
    """Times that differ by rounding alone, as exit less entry often does, made equal as by R's ``aeqSurv``."""
    distinct = np.unique(times[~np.isnan(times)])
    if len(distinct) < 2 or (apart := np.diff(distinct) > SAME_TIME * distinct.mean()).all():
        return times
    firsts = distinct[np.append(True, apart)]
    return np.where(np.isnan(times), np.nan, firsts[np.searchsorted(firsts, times, "right") - 1])


def read_follow_up(formula: Formula, scope: Scope, event: object) -> FollowUp:
    response = formula.response
    if not (
        isinstance(response, Call) and is_follow_up(formula) and len(response.arguments) + len(response.keywords) == 2
    ):
        raise FormulaError(f"'{formula.text}' must begin with Surv(time, status), which takes just those two.")
    if repeated := set(names_in(response)) & {name for node in formula.factors for name in names_in(node)}:
        raise FormulaError(f"'{repeated.pop()}' is both the outcome and a predictor. Take it out of the predictors.")
    named = [node for _, node in sorted(response.keywords, key=lambda pair: pair[0] != "time")]
    first, second = list(response.arguments) + named
    time, status = evaluate(first, scope), evaluate(second, scope)
    values = defined(time)
    if (negative := values < 0).any():
        raise DataError(f"'{time.name}' is negative in {plural(negative.sum(), 'row')}. Correct or exclude them.")
    known = (
        status.observed()[0].levels
        if status.is_factor
        else [f"{x:g}" for x in np.unique(status.values[~status.missing()])[:2]]
    )
    if len(known) == 1 and known[0].casefold() in (EVENT_WORDS if event is None else {str(event).casefold()}):
        outcome = Outcome(factor(status.name, np.where(status.missing(), -1, 1), ("censored", known[0])))
    elif len(known) == 1 and event is None and known[0].casefold() in NO_EVENT_WORDS:
        opposite = {"0": "1", "false": "True", "no": "yes", "negative": "positive", "absent": "present"}
        outcome = Outcome(
            factor(status.name, np.where(status.missing(), -1, 0), (known[0], opposite[known[0].casefold()]))
        )
    else:
        outcome = as_outcome(status, event)
    entry = time.variable.updated(kind="continuous", levels=(), reference=None, event=None)
    return FollowUp(Column(entry, _tied(values)), outcome, second, tuple(names_in(first)))


def split_strata(formula: Formula) -> tuple[Formula, list[Node]]:
    """The formula without its ``strata(...)`` terms, and what stood in them."""
    marked = [node for node in formula.factors if isinstance(node, Call) and node.function == "strata"]
    if any(len(term) > 1 and set(term) & set(marked) for term in formula.terms):
        raise FormulaError("strata() cannot be part of an interaction. Add it with +.")
    layers = [node for call in marked for node in call.arguments]
    # A dot would take in the stratifying column again, as a term with no estimate.
    terms = tuple(term for term in formula.terms if term[0] not in marked and (len(term) > 1 or term[0] not in layers))
    return replace(formula, terms=terms), layers
