"""What the results of ``analyze`` say, in sentences."""

from collections.abc import Sequence
from typing import Any

from cardiostat.core.numbers import Percent, with_interval
from cardiostat.core.style import phrase
from cardiostat.core.words import join, plural
from cardiostat.data.outcome import Outcome
from cardiostat.describe.ranking.result import Ranking
from cardiostat.models.effects import EffectTable, effect_parts
from cardiostat.predict.comparison import Comparison
from cardiostat.tables.listing import Listing

NAMED = 5
TOO_GOOD = 0.98


def _listed(phrases: Sequence[str], between: str, last: str) -> str:
    """Joined so that each keeps its numbers for a journal's style."""
    gaps = ["", *[between] * (len(phrases) - 2), last]
    return phrase(*(part for pair in zip(gaps, phrases, strict=False) for part in pair))


def about_cohort(outcome: Outcome) -> str:
    counts = outcome.column.counts()
    share = phrase(Percent(100 * counts[1] / counts.sum()))
    return phrase(
        f"Of {plural(counts.sum(), 'patient')}, {counts[1]:,} (",
        share,
        f"%) had the event: {outcome.name} = {outcome.event}.",
    )


def about_ranking(ranking: Ranking) -> str:
    frame = next(iter(ranking.frames.values())).sort_values("rank", kind="stable")
    clear, tested = frame[frame["q_value"] < 0.05], plural(frame["q_value"].count(), "feature")
    if clear.empty:
        return f"Taken one at a time, none of {tested} was associated with the outcome at a false discovery rate of 5%."

    def described(row: Any) -> str:
        if row.unsigned:
            return f"{row.label} (risk differs by level)"
        return (
            f"{row.label} ({'more' if row.score > 0 else 'fewer'} "
            f"events{'' if isinstance(row.level, str) else ' when higher'})"
        )

    return (
        f"Taken one at a time, {len(clear)} of {tested} went with the outcome at a false discovery rate of 5%. "
        f"The strongest were: {'; '.join(map(described, clear.head(NAMED).itertuples()))}."
    )


def about_effects(effects: EffectTable, hide_below: int) -> str:
    model, tallies = effects.models[-1], effects.tallies()
    found = [
        (e.p_value, phrase(label, ": ", *effect_parts(effects.measure, e.estimate, e.conf_low, e.conf_high)))
        for label, row, e in effects.estimates()
        if e.p_value < 0.05 and tallies[row.variable](hide_below) is None
    ]
    if not found:
        return f"No {model} odds ratio differed clearly from 1. That does not show that there is no effect."
    clearest = _listed([text for _, text in sorted(found)[:NAMED]], "; ", "; ")
    return phrase(
        f"The clearest {model} odds ratios (95% CI) were: ",
        clearest,
        ". These are associations, and need not be causes.",
    )


def about_prediction(comparison: Comparison, differences: Listing) -> list[str]:
    frame, titles = comparison.tidy(), {name: model.title.lower() for name, model in comparison.models.items()}
    areas, slopes = (frame[frame["metric"] == metric] for metric in ("auc", "calibration_slope"))
    each = (
        phrase(*with_interval(row.estimate, row.conf_low, row.conf_high), " for ", titles[row.model])
        for row in areas.itertuples()
    )
    text = "; one half is chance and 1 is perfect."
    if areas["estimate"].max() > TOO_GOOD:
        text += " So high a figure often means that a predictor restates the outcome, or was recorded after it."
    gaps = differences.tidy().query("metric == 'auc' and p_value < 0.05")
    clear = [f"{titles[row.model]} did {'better' if row.estimate > 0 else 'worse'}" for row in gaps.itertuples()]
    text += f" Against logistic regression, {join(clear) or 'no other model differed clearly'}."
    off = [
        f"too {'extreme' if row.conf_high < 1 else 'cautious'} for {titles[row.model]}"
        for row in slopes.itertuples()
        if row.conf_high < 1 or row.conf_low > 1
    ]
    calibration = f"Predicted risks were {join(off)}." if off else "No calibration slope differed clearly from 1."
    return [
        phrase("In held-out patients, the AUC (95% CI) was ", _listed(list(each), ", ", " and "), text),
        calibration,
    ]
