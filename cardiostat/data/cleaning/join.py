"""Joining two tables by identifier."""

import pandas as pd

from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding
from cardiostat.core.words import as_list, plural, quoted
from cardiostat.data.cleaning.rows import without
from cardiostat.data.cohort import Cohort
from cardiostat.data.flow import Step
from cardiostat.data.frames import Names
from cardiostat.data.scope import Several
from cardiostat.data.variable import level_text


def _keys(frame: pd.DataFrame, as_text: list[bool], side: str) -> pd.Series:
    """The place of each row that has an identifier, indexed by that identifier."""
    frame = frame.reset_index(drop=True).dropna()
    columns = [
        frame[name].astype(object).map(level_text) if text else frame[name]
        for name, text in zip(frame, as_text, strict=True)
    ]
    index = pd.MultiIndex.from_arrays(columns) if len(columns) > 1 else pd.Index(columns[0])
    if index.has_duplicates:
        repeated = index[index.duplicated()]
        raise DataError(
            f"In {side}, {quoted(frame.columns)} repeats in {plural(len(repeated), 'row')}, as with {repeated[0]}. "
            "Keep one row a patient, for instance with drop_duplicates()."
        )
    return pd.Series(frame.index, index)


def join(cohort: Cohort, other: Cohort, on: Several, how: str) -> Cohort:
    own, theirs = ([Names(each.data.columns).get(name) for name in as_list(on) or [""]] for each in (cohort, other))
    added = [name for name in other.data.columns if name not in theirs]
    if clash := [name for name in added if name in cohort.data.columns]:
        raise DataError(f"Both tables have {quoted(clash)}. Rename it in one, or add it to on=.")
    as_text = [
        not {cohort.data[a].dtype.kind, other.data[b].dtype.kind} <= set("iuf")
        for a, b in zip(own, theirs, strict=True)
    ]
    left, right = _keys(cohort.data[own], as_text, "this cohort"), _keys(other.data[theirs], as_text, "the other table")
    places = pd.Series(right.reindex(left.index).to_numpy(), left.to_numpy()).reindex(range(len(cohort)))
    unmatched = places.isna().to_numpy()
    matched = len(cohort) - int(unmatched.sum())
    # A substudy may cover few of the cohort, but then most of its own patients must be found.
    if 2 * matched < min(len(cohort), len(other)) or not matched:
        examples = " against ".join(quoted(keys.index[:2]) or "none" for keys in (left, right))
        raise DataError(
            f"Only {matched:,} of {len(cohort):,} rows match on {quoted(own)} ({examples}). "
            "Check that both tables are about the same people, and spell their identifiers alike."
        )
    new = other.data[added].reset_index(drop=True).reindex(places.fillna(-1).astype(int)).set_axis(cohort.data.index)
    findings = list(other.findings)
    if unmatched.any() and how == "left":
        message = (
            f"{plural(unmatched.sum(), 'row')} found no match on {quoted(own)}, "
            "so the joined columns are missing there."
        )
        findings.append(Finding("unmatched", tuple(own), message))
    step = Step(
        f"{plural(len(added), 'column')} came from a second table, which matched {matched:,} rows on {quoted(own)}."
    )
    joined = cohort.changed(pd.concat((cohort.data, new), axis=1), step, map(other.declared, added), findings)
    return without(joined, unmatched, f"No match on {quoted(own)}") if how == "inner" else joined
