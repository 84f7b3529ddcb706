"""Columns that were recorded at or after the outcome, and so would predict it with hindsight.

Names and behaviour are judged together. A strong association is never enough by itself, since a marker may be
excellent. Kaufman and others, ACM Trans Knowl Discov Data 2012;6(4):15.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.data.column import Column
from cardiostat.data.variable import Variable
from cardiostat.describe.hindsight.behaviour import FEWEST_WITH_EACH_OUTCOME, Behaviour, agreement
from cardiostat.describe.hindsight.names import Wording, has_level_of_death
from cardiostat.stats import auc
from cardiostat.stats.correlation import pairwise
from cardiostat.stats.ranks import midranks

STRONG = 0.75  # an AUC that bears out a name
MOST_VISITS = 12  # a column called "time" with more values than this is no schedule
FEWEST_GAPS = 5
SAME_CONDITION = 0.8  # a correlation
MOST_TIMES_PAIRED, MOST_AMOUNTS_PAIRED, MOST_ROWS_PAIRED = 12, 300, 5_000

RESTATES = "gives the outcome exactly, or all but exactly"
GAPS = "is known or missing according to the outcome"
ONE_OUTCOME = "has one value for everyone with one of the outcomes"
DEATH = "records death or survival"
FOLLOW_UP = "is a time of follow-up, or tells how follow-up ended"
STAY = "is known only at the end of the stay"
OTHER_EVENT = "is another event of the follow-up"
PART = "is one of the events that make up the outcome"
NAMED_AFTER = "is named as a later record of the outcome, and closely follows it"
REPEAT = "is named as the outcome at a later time"
LATER_VISIT = "is missing for just those whose follow-up had ended"
FROM_TIME = "can be worked out from a time of follow-up"


@dataclass(frozen=True)
class _Candidate:
    column: Column
    wording: Wording
    behaviour: Behaviour

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def known(self) -> Array:
        return self.column.values[~self.column.missing()]

    @property
    def is_probability(self) -> bool:
        """As a forecast of survival is."""
        return not self.column.is_factor and bool(self.known.min() >= 0 and self.known.max() <= 1)

    @property
    def could_be_duration(self) -> bool:
        """The time of a visit, unlike a duration, is 0 in many rows."""
        return not self.column.is_factor and bool(self.known.min() >= 0 and (self.known == 0).mean() < 0.2)


def _starts_near_zero(values: Array) -> bool:
    """As a duration does, and an adult's age or a calendar year does not."""
    return bool(0 <= values.min() <= 0.1 * values.max())


def _by_behaviour(behaviour: Behaviour) -> str | None:
    if behaviour.gaps_give_outcome():
        return GAPS
    if behaviour.stops_at_end_of_study(0.9):
        return FOLLOW_UP
    if behaviour.restates_outcome() or behaviour.has_code_for_outcome():
        return RESTATES
    return ONE_OUTCOME if behaviour.varies_with_one_outcome() else None


def _by_name(candidate: _Candidate, outcome: Wording, is_followed: bool) -> str | None:
    """``is_followed`` if the outcome is an event that patients were followed for."""
    wording, behaviour = candidate.wording, candidate.behaviour
    if wording.is_known_before:
        return None
    if wording.is_follow_up:
        return FOLLOW_UP
    if wording.is_some_time and not candidate.column.is_factor:
        ends_early_with_event = behaviour.area < 0.4 and candidate.could_be_duration
        is_time_to_outcome = wording.mentions(outcome) or behaviour.stops_at_end_of_study(0.1)
        is_the_time = is_followed or (wording.is_only_time and len(behaviour.counts) > MOST_VISITS)
        if (is_the_time and candidate.could_be_duration) or ends_early_with_event or is_time_to_outcome:
            return FOLLOW_UP
    if wording.is_age and behaviour.stops_at_end_of_study(0.5):  # the age at the event, or at the end of the study
        return FOLLOW_UP
    if candidate.is_probability:
        return None
    if wording.is_repeat_of(outcome):
        return REPEAT
    if wording.is_death or has_level_of_death(candidate.column.variable):
        return DEATH
    if wording.is_stay or (wording.is_cost and is_followed):
        return STAY
    follows_closely = behaviour.strength >= STRONG or behaviour.is_nested_with_outcome()
    if follows_closely and wording.is_event:
        return OTHER_EVENT
    return NAMED_AFTER if follows_closely and (wording.mentions(outcome) or wording.is_later) else None


def _times_to_closing_date(candidates: Sequence[_Candidate], y: Array) -> Iterator[str]:
    """For those whom the study's end censors, the time followed is that date less the date of entry."""
    amounts = [each for each in candidates if not each.column.is_factor][:MOST_AMOUNTS_PAIRED]
    calendars = [place for place, each in enumerate(amounts) if each.wording.is_calendar]
    sides = [np.flatnonzero(y == outcome)[:MOST_ROWS_PAIRED] for outcome in (0, 1)]
    if not calendars or min(map(len, sides)) < FEWEST_WITH_EACH_OUTCOME:
        return
    r = np.array([pairwise([each.column.values[rows] for each in amounts])[0][calendars] for rows in sides])
    in_one_outcome_only = ((r.min(axis=0) < -0.99) & (r.max(axis=0) > -0.9)).any(axis=0)
    for each, is_found in zip(amounts, in_one_outcome_only, strict=True):
        if is_found and not each.known.min() > 1800:  # else it is the year of entry itself
            yield each.name


def _parts_of_composite(candidates: Sequence[_Candidate], y: Array) -> list[str]:
    """Yes/no columns that each imply the event, and together account for all events."""
    rows = {each.name: marked for each in candidates if (marked := each.behaviour.only_with_event()) is not None}
    rows = {name: marked for name, marked in rows.items() if marked.sum() < 0.99 * y.sum()}
    if len(rows) < 2 or np.bincount(y).min() < FEWEST_WITH_EACH_OUTCOME:
        return []
    covered = np.logical_or.reduce(list(rows.values()))
    is_composite = covered.sum() >= 0.99 * y.sum() and len(rows) <= y.sum() / 5
    return list(rows) if is_composite else []


def _named_pairs(candidates: Sequence[_Candidate], outcome: Wording) -> Iterator[tuple[str, str]]:
    """Times and events whose names go together, such as ``t2`` and ``d2``."""
    events = [each for each in candidates if len(each.column.levels) == 2]
    for time in (each for each in candidates if each.could_be_duration and not each.wording.is_known_before):
        # Any name will do beside the outcome, as srv beside srvstat. Elsewhere, er and er_status are a receptor's.
        could_have_event = time.wording.is_some_time or re.fullmatch(r"[tT]\w", time.name)
        partners = [event.name for event in events if could_have_event and time.wording.is_time_of(event.wording)]
        is_outcomes_own = outcome.is_status_of(time.wording) or (could_have_event and time.wording.is_time_of(outcome))
        if partners or is_outcomes_own:
            yield time.name, FOLLOW_UP
        yield from ((name, OTHER_EVENT) for name in partners)


def _censored_together(candidates: Sequence[_Candidate], times: Sequence[Column]) -> Iterator[_Candidate]:
    """Two times of one follow-up are equal in all who had neither event, at values that differ between patients."""
    for each in candidates:
        if each.column.is_factor or each.wording.is_age or each.wording.is_known_before:
            continue
        if not _starts_near_zero(each.known):
            continue
        values = each.column.values[:MOST_ROWS_PAIRED]
        for time in times[:MOST_TIMES_PAIRED]:
            other = time.values[:MOST_ROWS_PAIRED]
            # Many share the study's first and last day by design.
            is_inside = (values > 0) & (values < each.known.max())
            equal = (is_inside & (values == other)).sum()
            by_chance = (is_inside & (values == np.roll(other, len(values) // 2))).sum()
            is_common = equal >= max(FEWEST_WITH_EACH_OUTCOME, 0.02 * len(values), 3 * by_chance)
            keeps_to_one_side = min((values < other).sum(), (values > other).sum()) <= 0.01 * len(values)
            if is_common and keeps_to_one_side:
                yield each
                break


def _events_of_follow_up(candidates: Sequence[_Candidate], times: Sequence[Column]) -> Iterator[str]:
    """Where one time of follow-up stops short of another, there was an event. Which column records it?"""
    pairs = permutations(times[:MOST_TIMES_PAIRED], 2)
    cut_short = [first.values[:MOST_ROWS_PAIRED] < second.values[:MOST_ROWS_PAIRED] for first, second in pairs]
    time_wordings = [Wording.of([time.variable]) for time in times[:MOST_TIMES_PAIRED]]
    for each in candidates:
        if each.wording.is_known_before or not each.column.is_factor:
            continue
        marked = each.column.values[:MOST_ROWS_PAIRED] == 1
        is_pair = len(each.column.levels) == 2
        has_time = is_pair and any(each.wording.is_status_of(wording) for wording in time_wordings)
        if (
            each.wording.is_event
            or has_time
            or (is_pair and any(agreement(marked, rows) > SAME_CONDITION for rows in cut_short))
        ):
            yield each.name


def _made_from_times(candidates: Sequence[_Candidate], times: Sequence[Column]) -> Iterator[str]:
    """A logarithm of the time, say; or an age at exit, which is the age at entry plus the time."""
    amounts = [each.column for each in candidates if not each.column.is_factor and not each.column.missing().any()]
    amounts = amounts[:MOST_AMOUNTS_PAIRED]
    for time in times[:MOST_TIMES_PAIRED] if amounts else ():
        rows = np.flatnonzero(~time.missing())[:MOST_ROWS_PAIRED]
        if len(rows) < 2 * FEWEST_WITH_EACH_OUTCOME:
            continue
        values = [column.values[rows] for column in (time, *amounts)]
        by_rank = pairwise(list(map(midranks, values)))[0][0, 1:]
        r = pairwise(values)[0]
        first, second, between = r[0, 1:, None], r[0, None, 1:], r[1:, 1:]
        with np.errstate(all="ignore"):
            r_squared = (first**2 + second**2 - 2 * first * second * between) / (1 - between**2)
        is_difference = (r_squared > 0.98) & (first - second * between > 0) & (second - first * between < 0)
        needs_both = (np.abs(between) < 0.9999) & (np.maximum(first**2, second**2) < 0.9)
        # After a short follow-up, the ages at entry and at exit rank alike too.
        is_transformed = (by_rank > 0.9999) | ((by_rank > 0.99) & _starts_near_zero(values[0]))
        found = is_transformed | (is_difference & needs_both).any(axis=1)
        yield from (column.name for column, is_found in zip(amounts, found, strict=True) if is_found)


def _measured_later(candidates: Sequence[_Candidate], times: Sequence[Column]) -> Iterator[str]:
    """A measurement from a later visit is missing for just those whose follow-up had ended."""
    for each in candidates:
        missing = each.column.missing()
        if min(missing.sum(), (~missing).sum()) < FEWEST_GAPS:
            continue
        for time in times[:MOST_TIMES_PAIRED]:
            if not time.missing().any() and auc.area(time.values, ~missing) > 0.99:
                yield each.name


def after_outcome(columns: Sequence[Column], y: Array, outcome: Sequence[Variable]) -> dict[str, str]:
    """The columns that follow the outcome, each with its reason. ``y`` is 0 or 1, and made from ``outcome``."""
    candidates = [_Candidate(c, Wording.of([c.variable]), Behaviour(c, y)) for c in columns if not c.missing().all()]
    wording = Wording.of(outcome)
    is_followed = wording.is_death or wording.is_event or wording.is_follow_up
    is_followed = is_followed or any(map(has_level_of_death, outcome))

    reasons = dict(_named_pairs(candidates, wording)) | dict.fromkeys(_times_to_closing_date(candidates, y), FOLLOW_UP)
    for each in candidates:
        if reason := _by_name(each, wording, is_followed) or _by_behaviour(each.behaviour):
            reasons.setdefault(each.name, reason)
    is_time = (FOLLOW_UP, DEATH)
    times = [each.column for each in candidates if reasons.get(each.name) in is_time and not each.column.is_factor]

    for each in list(_censored_together([each for each in candidates if each.name not in reasons], times)):
        reasons[each.name] = FOLLOW_UP
        times.append(each.column)

    reasons = dict.fromkeys(_parts_of_composite(candidates, y), PART) | reasons
    rest = [each for each in candidates if each.name not in reasons]
    if times:
        reasons |= dict.fromkeys(_events_of_follow_up(rest, times), OTHER_EVENT)
        reasons |= dict.fromkeys(_made_from_times(rest, times), FROM_TIME)
        reasons |= dict.fromkeys(_measured_later(rest, times), LATER_VISIT)
    return {each.name: reasons[each.name] for each in candidates if each.name in reasons}
