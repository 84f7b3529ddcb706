"""The left side of a formula for time to an event."""

from dataclasses import dataclass

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError
from cardiostat.core.words import plural
from cardiostat.data.column import Column, factor
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import Call, Constant, Node, names_in
from cardiostat.data.formula.terms import Formula
from cardiostat.data.formula.values import defined
from cardiostat.data.missing_codes import refuse_codes
from cardiostat.data.outcome import Outcome, as_outcome, evaluate_response
from cardiostat.data.scope import Scope
from cardiostat.data.variable import EVENT_WORDS, NO_EVENT_WORDS, level_text

_OPPOSITE = {"0": "1", "false": "True", "no": "yes", "negative": "positive", "absent": "present"}
_OPPOSITE |= {"unchecked": "Checked", "unticked": "Ticked", "not selected": "Selected"}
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


def _time_and_status(formula: Formula) -> tuple[Node, Node]:
    """Surv's two arguments, matched as R matches them: by name, and the rest by position."""
    problem = FormulaError(f"'{formula.text}' must begin with Surv(time, status), which takes just those two.")
    if not isinstance(formula.response, Call) or not is_follow_up(formula):
        raise problem
    named = {"event" if key in ("status", "time2") else key: node for key, node in formula.response.keywords}
    if named.pop("type", Constant("right")) != Constant("right"):
        raise problem
    open_places = [place for place in ("time", "event") if place not in named]
    if len(named) + len(open_places) != 2 or len(formula.response.arguments) != len(open_places):
        raise problem
    named |= dict(zip(open_places, formula.response.arguments, strict=True))
    return named["time"], named["event"]


def _as_status(status: Column, event: object) -> Outcome:
    """Unlike other outcomes, a status may have one value: everyone had the event, or nobody."""
    known = status.observed()[0].levels
    if not status.is_factor:
        known = tuple(map(level_text, np.unique(status.values[~status.missing()])[:2]))
    if len(known) != 1:
        return as_outcome(status, event)
    (only,) = known
    if event is None and only.casefold() not in EVENT_WORDS | NO_EVENT_WORDS:
        return as_outcome(status, event)
    if event is None:
        chosen = only if only.casefold() in EVENT_WORDS else _OPPOSITE[only.casefold()]
    else:
        is_declared = len(status.levels) > 1
        chosen = status.variable.level(event) if is_declared else level_text(event)
    if chosen.casefold() == only.casefold() or {chosen.casefold(), only.casefold()} <= EVENT_WORDS:
        return Outcome(factor(status.name, np.where(status.missing(), -1, 1), ("censored", only)))
    means_censored = only.casefold() in NO_EVENT_WORDS or (only, chosen) == ("1", "2")  # as R codes a status
    if len(status.levels) < 2 and not means_censored:
        return as_outcome(status, event)  # a mistyped event must not make survivors of all
    nobody = factor(status.name, np.where(status.missing(), -1, 0), (only, chosen))
    message = f"'{status.name}' is {only} in every row and never {chosen}, so every time is censored."
    return Outcome(Column(nobody.variable.noting("constant", message), nobody.values))


def read_follow_up(formula: Formula, scope: Scope, event: object) -> FollowUp:
    first, second = _time_and_status(formula)
    in_outcome = {*names_in(first), *names_in(second)}
    if repeated := in_outcome & {name for node in formula.factors for name in names_in(node)}:
        raise FormulaError(f"'{repeated.pop()}' is both the outcome and a predictor. Take it out of the predictors.")
    time, status = refuse_codes(evaluate(first, scope)), evaluate_response(second, scope)
    values = defined(time)
    if (negative := values < 0).any():
        raise DataError(f"'{time.name}' is negative in {plural(negative.sum(), 'row')}. Correct or exclude them.")
    outcome = _as_status(status, event)
    entry = time.variable.updated(kind="continuous", levels=(), reference=None, event=None)
    return FollowUp(Column(entry, _tied(values)), outcome, second, tuple(names_in(first)))
