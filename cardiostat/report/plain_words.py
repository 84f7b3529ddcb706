"""What the results of ``analyze`` say, in sentences."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from cardiostat.core.numbers import Percent, with_interval
from cardiostat.core.style import phrase
from cardiostat.core.words import join, plural, quoted
from cardiostat.data.outcome import Outcome
from cardiostat.data.patients import Clusters
from cardiostat.describe.ranking.result import Ranking
from cardiostat.models.effects import EffectTable, effect_parts
from cardiostat.predict.comparison import Comparison
from cardiostat.tables.listing import Listing

NAMED = 5
_SOME_HIDDEN = " This leaves out variables that rest on a small count."
TOO_GOOD = 0.95
_BENDS = {
    "U-shaped": "more events at both low and high values",
    "inverted U": "most events at middle values",
    "curved": "risk follows a curve",
}


def _listed(phrases: Sequence[str], between: str, last: str) -> str:
    """Joined so that each keeps its numbers for a journal's style."""
    gaps = ["", *[between] * (len(phrases) - 2), last]
    return phrase(*(part for pair in zip(gaps, phrases, strict=False) for part in pair))


def about_cohort(outcome: Outcome, patients: Clusters | None) -> str:
    counts = outcome.column.counts()
    share = phrase(Percent(100 * counts[1] / counts.sum()))
    whole = plural(counts.sum(), "patient")
    if patients:
        whole = f"{plural(counts.sum(), 'row')} from {plural(patients.count(), 'patient')}"
    if (outcome.y < 0).any():
        whole += " with a known outcome"
    return phrase(
        f"Of {whole}, {counts[1]:,} (",
        share,
        f"%) had the event: {outcome.name} = {outcome.event}.",
    )


def about_ranking(ranking: Ranking, hide_below: int) -> str:
    frame = next(iter(ranking.frames.values())).sort_values("rank", kind="stable")
    is_shown = frame["smallest_group"] >= hide_below
    if not is_shown.any():
        return ""
    return _about_features(frame[is_shown]) + ("" if is_shown.all() else _SOME_HIDDEN)


def _about_features(frame: pd.DataFrame) -> str:
    clear, tested = frame[frame["q_value"] < 0.05], plural(frame["q_value"].count(), "feature")
    if clear.empty:
        return f"Taken one at a time, none of {tested} was associated with the outcome at a false discovery rate of 5%."

    def described(row: Any) -> str:
        if row.unsigned:
            return f"{row.label} (risk differs by level)"
        if row.shape in _BENDS:
            return f"{row.label} ({_BENDS[row.shape]})"
        return (
            f"{row.label} ({'more' if row.score > 0 else 'fewer'} "
            f"events{'' if isinstance(row.level, str) else ' when higher'})"
        )

    return (
        f"Taken one at a time, {len(clear)} of {tested} went with the outcome at a false discovery rate of 5%. "
        f"The strongest were: {'; '.join(map(described, clear.head(NAMED).itertuples()))}."
    )


def about_effects(effects: EffectTable, hide_below: int, collinear: Sequence[str]) -> str:
    model, tallies, opening = effects.models[-1], effects.tallies(), ""
    if len(effects.models) > 1 and not any(effects.estimates(model)):
        model, opening = (
            effects.models[0],
            "Together the predictors part the outcomes fully, so no adjusted ratio exists. ",
        )
    if not any(effects.estimates(model)):
        return "No odds ratio has a finite estimate."
    if collinear and not opening:
        opening = (
            f"The other predictors all but determine {quoted(collinear)}, so "
            f"{'its adjusted ratio says' if len(collinear) == 1 else 'their adjusted ratios say'} little. "
        )
    else:
        collinear = ()
    found = [
        (e.p_value, phrase(label, ": ", *effect_parts(effects.measure, e.estimate, e.conf_low, e.conf_high)))
        for label, row, e in effects.estimates(model)
        if e.p_value < 0.05 and row.variable not in collinear and tallies[row.variable](hide_below) is None
    ]
    hidden = _SOME_HIDDEN if any(tally(hide_below) is not None for tally in tallies.values()) else ""
    if not found and hidden:
        return f"{opening}The odds ratios that rest on a small count are hidden. No other differed clearly from 1."
    if not found:
        which = f"other {model}" if collinear else model
        return f"{opening}No {which} odds ratio differed clearly from 1. That does not show that there is no effect."
    clearest = _listed([text for _, text in sorted(found)[:NAMED]], "; ", "; ")
    return phrase(
        f"{opening}The clearest {model} odds ratios (95% CI) were: ",
        clearest,
        f". These are associations, and need not be causes.{hidden}",
    )


def _metric(comparison: Comparison, metric: str) -> list[tuple[str, float, float, float]]:
    """For each model that has this metric: its title, the estimate and the limits."""
    rows = comparison.tidy().query("metric == @metric").dropna(subset="estimate")
    return [(comparison.models[r.model].title.lower(), r.estimate, r.conf_low, r.conf_high) for r in rows.itertuples()]


def about_discrimination(comparison: Comparison, differences: Listing | None) -> str:
    areas = _metric(comparison, "auc")
    each = [phrase(*with_interval(area, low, high), " for ", title) for title, area, low, high in areas]
    text = "; one half is chance and 1 is perfect."
    if max(area for _, area, _, _ in areas) > TOO_GOOD:
        text += " So high a figure is rare: check that every predictor was known before the outcome."
    if differences is not None:
        gaps = differences.tidy().query("metric == 'auc' and p_value < 0.05")
        gaps_by_verdict = {"better": gaps.query("estimate > 0"), "worse": gaps.query("estimate < 0")}
        clear = []
        for verdict, rows in gaps_by_verdict.items():
            titles = [comparison.models[model].title.lower() for model in rows["model"]]
            if titles:
                clear.append(f"{join(titles)} did {verdict}")
        text += f" Against logistic regression, {join(clear) or 'no other model differed clearly'}."
    return phrase("In held-out patients, the AUC (95% CI) was ", _listed(each, ", ", " and "), text)


def about_calibration(comparison: Comparison) -> str:
    slopes = _metric(comparison, "calibration_slope")
    titles_by_fault = {
        "extreme": [title for title, _, _, high in slopes if high < 1],
        "cautious": [title for title, _, low, _ in slopes if low > 1],
    }
    off = [f"too {fault} for {join(titles)}" for fault, titles in titles_by_fault.items() if titles]
    sentences = [f"Predicted risks were {join(off)}."] if off else []
    if slopes and not off:
        sentences.append("No calibration slope differed clearly from 1.")
    judged = [title for title, *_ in slopes]
    if unknown := [title for title, *_ in _metric(comparison, "auc") if title not in judged]:
        sentences.append(f"Calibration could not be judged for {join(unknown)}.")
    return " ".join(sentences)
