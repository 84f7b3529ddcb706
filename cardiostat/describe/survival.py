"""Kaplan-Meier curves, the log-rank test, and incidence rates."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special
from scipy.sparse.csgraph import connected_components

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.disclosure import Tally
from cardiostat.core.errors import DataError, OptionError, check_fraction
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Count, Number, PValue, decimals_for, level_percent, with_interval
from cardiostat.core.result import Result
from cardiostat.core.style import phrase
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.core.words import join
from cardiostat.data.cohort import Data
from cardiostat.data.follow_up import FollowUp, read_follow_up
from cardiostat.data.formula.evaluate import evaluate, labels_of
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.patients import Cluster
from cardiostat.data.scope import Scope
from cardiostat.describe.inference import Inference
from cardiostat.describe.samples import complete, repeats_in
from cardiostat.stats.estimate import Estimate, critical, tail_area
from cardiostat.tables.listing import Illustrated
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

MOST_GROUPS = 60


@dataclass(frozen=True)
class _Followed:
    """The complete rows. ``groups`` gives each row's place in ``labels``."""

    follow_up: FollowUp
    times: Array
    events: Array
    groups: Array
    labels: list[str]
    strata: Array | None
    by: str
    findings: tuple[Finding, ...]
    within: str = ""  # what makes the strata

    @property
    def subject(self) -> str:
        return self.follow_up.outcome.column.variable.running_title + f" by {self.by}" * bool(self.by)

    def stratification(self) -> str:
        return f" The test was stratified by {self.within}." * bool(self.within)

    def each(self) -> dict[str, tuple[Array, Array]]:
        return {x: (self.times[own], self.events[own]) for k, x in enumerate(self.labels) for own in [self.groups == k]}

    def sizes(self) -> tuple[int, ...]:
        """In each group, those with and without the event."""
        return tuple(np.bincount(2 * self.groups + self.events).tolist())


def _read(formula: str, data: Data, event: object, cluster: Cluster, tested: bool = True) -> _Followed:
    scope = Scope(data)
    parsed, layers = read_formula(formula, scope).split_off("strata")
    follow_up, nodes = read_follow_up(parsed, scope, event), parsed.single_terms("A survival curve")
    if not (tested and nodes):  # with no test to stratify, strata are groups, as in R's survfit
        nodes, layers = [*nodes, *layers], []
    others = [evaluate(node, scope) for node in nodes]
    others += [labels_of(node, scope) for node in layers]
    (time, status, *columns), findings = complete(follow_up.time, follow_up.outcome.column, *others)
    clusters = repeats_in(scope, cluster, [follow_up.time, follow_up.outcome.column, *others])
    # A rate needs only that nobody's event counts twice: one patient's time may well be split over several rows.
    if clusters and (tested or np.bincount(clusters.numbers, status.values).max() > 1):
        raise clusters.refusal("this analysis", "coxph")
    if wrong := [column.name for column in columns[: len(nodes)] if not column.is_factor]:
        raise DataError(f"'{wrong[0]}' is continuous, so it makes no groups. Band it with cut(), or use coxph.")
    groups, labels, strata = np.zeros(len(time.values), int), [""], np.zeros(len(time.values), int)
    for column in columns[: len(nodes)]:
        kept, groups = np.unique(groups * len(column.levels) + column.values, return_inverse=True)
        labels = [
            f"{labels[k // len(column.levels)]}, {column.levels[k % len(column.levels)]}".removeprefix(", ")
            for k in kept
        ]
    for column in columns[len(nodes) :]:
        strata = pd.factorize(strata * len(strata) + pd.factorize(column.values)[0])[0]
    if len(labels) > MOST_GROUPS:
        raise DataError(f"That makes {len(labels):,} groups, and the limit is {MOST_GROUPS}. Merge some.")
    by, named = join(c.variable.running_title for c in columns[: len(nodes)]), [label or "Overall" for label in labels]
    return _Followed(
        follow_up,
        time.values,
        status.values,
        groups,
        named,
        strata if layers else None,
        by,
        (*scope.cohort.findings, *findings),
        join(node.text for node in layers),
    )


def _log_rank(rows: _Followed) -> Estimate:
    from statsmodels.duration.survfunc import survdiff

    name = "stratified " * (rows.strata is not None) + "log-rank test"
    strata = np.zeros(len(rows.times), int) if rows.strata is None else rows.strata
    first = np.full(strata.max() + 1, math.inf)
    np.minimum.at(first, strata, np.where(rows.events == 1, rows.times, math.inf))
    # Only groups that are at risk together at an event are compared, so each linked set of them has a test of its own.
    at_risk, meet = rows.times >= first[strata], np.zeros((len(first), len(rows.labels)))
    meet[strata[at_risk], rows.groups[at_risk]] = 1
    sets, statistic, df = connected_components(meet.T @ meet)[1], 0.0, 0
    for linked in np.flatnonzero(np.bincount(sets) > 1):
        own = at_risk & (sets[rows.groups] == linked)
        try:
            with warnings.catch_warnings(action="ignore"):
                layers = None if rows.strata is None else strata[own]
                statistic += float(survdiff(rows.times[own], rows.events[own], rows.groups[own], strata=layers)[0])
        except np.linalg.LinAlgError:
            return Estimate(name)
        df += int((sets == linked).sum()) - 1
    return Estimate(name, statistic=statistic, df=df, p_value=special.chdtrc(df, statistic)) if df else Estimate(name)


def _curve(times: Array, events: Array, z: float) -> pd.DataFrame:
    """From time 0 to the last one followed, with a row for each time of an event."""
    from statsmodels.duration.survfunc import SurvfuncRight

    with warnings.catch_warnings(action="ignore"):
        fit = SurvfuncRight(times, events)
        reach = np.exp(z * fit.surv_prob_se / fit.surv_prob)
    survival = np.where(fit.n_risk == fit.n_events, 0.0, fit.surv_prob)
    limits = np.where(survival > 0, [survival / reach, np.minimum(survival * reach, 1)], np.nan)
    table = np.vstack(
        ([0, len(times), 0, 1, 1, 1], np.column_stack((fit.surv_times, fit.n_risk, fit.n_events, survival, *limits)))
    )
    if times.max() > table[-1, 0]:
        table = np.vstack((table, [times.max(), (times == times.max()).sum(), 0, *table[-1, 3:]]))
    frame = pd.DataFrame(table, columns=["time", "n_risk", "n_event", "estimate", "conf_low", "conf_high"])
    return frame.astype({"n_risk": int, "n_event": int})


def _half_way(times: Array, values: Array) -> float:
    """When a curve falls to one half; if it rests there and then falls on, the middle of that rest, as in R."""
    reached, passed = (np.flatnonzero(values <= 0.5 + slack) for slack in (1e-9, -1e-9))
    if not len(reached):
        return math.nan
    return (times[reached[0]] + times[passed[0]]) / 2 if len(passed) else times[reached[0]]


@dataclass(frozen=True, repr=False, eq=False)
class Survival(Result):
    """Kaplan-Meier curves; see :func:`survfit`."""

    covers = ("survival",)
    rows: _Followed
    times: tuple[float, ...]
    conf_level: float
    findings: tuple[Finding, ...]

    @cached_property
    def _curves(self) -> dict[str, pd.DataFrame]:
        return {label: _curve(*own, critical(self.conf_level)) for label, own in self.rows.each().items()}

    @cached_property
    def _test(self) -> Estimate:
        return _log_rank(self.rows)

    def _group_sizes(self) -> tuple[float, ...]:
        return self.rows.sizes()

    def tidy(self) -> pd.DataFrame:
        return pd.concat(self._curves, names=["group", None]).reset_index(0).reset_index(drop=True)

    def at(self, times: Sequence[float]) -> pd.DataFrame:
        """Survival at these times. It is missing past a group's last follow-up, unless it has reached 0."""
        points, frames = np.array(times, float, ndmin=1), []
        for (label, curve), (own, _) in zip(self._curves.items(), self.rows.each().values(), strict=True):
            found = curve.iloc[np.maximum(np.searchsorted(curve["time"], points, "right") - 1, 0), 3:].reset_index(
                drop=True
            )
            found[np.isnan(points) | (points > own.max()) & (found["estimate"] > 0)] = np.nan
            left = len(own) - np.searchsorted(np.sort(own), points)
            frames.append(pd.DataFrame({"group": label, "time": points, "n_risk": left}).join(found))
        return pd.concat(frames, ignore_index=True)

    def medians(self) -> pd.DataFrame:
        """Each group's median time, with its limits."""
        names = ["estimate", "conf_low", "conf_high"]
        found = {
            x: [_half_way(c["time"].to_numpy(), c[name].to_numpy()) for name in names] for x, c in self._curves.items()
        }
        return pd.DataFrame(found.values(), pd.Index(found, name="group"), names)

    def glance(self) -> pd.DataFrame:
        rows, test = self.rows, self._test
        return pd.DataFrame(
            [
                {
                    "n": len(rows.times),
                    "events": int(rows.events.sum()),
                    "statistic": test.statistic,
                    "df": test.df,
                    "p_value": test.p_value,
                }
            ]
        )

    def methods(self) -> str:
        compared = f" Groups were compared by the {self._test.method}.{self.rows.stratification()}"
        compared *= len(self.rows.labels) > 1
        return (
            f"Survival was estimated by Kaplan and Meier's method, with Greenwood's {level_percent(self.conf_level)} "
            f"limits on the log scale.{compared} {self.rows.follow_up.statement()}"
        )

    def _table(self) -> Table:
        level, unit = level_percent(self.conf_level), self.rows.follow_up.time.variable.unit
        decimals, points, medians = (
            decimals_for(self.rows.times.max(), 3),
            self.at(self.times).groupby("group"),
            self.medians(),
        )
        # Words are not hidden as numbers are, and these tell of a small group too.
        not_reached = cell("Not reached", guard=Tally(self.rows.sizes()))
        rows = []
        for index, (label, (times, events)) in enumerate(self.rows.each().items()):
            median, low, high = medians.loc[label]
            cells = [cell(Count(events.sum()), "/", Count(len(times)))]
            cells += [not_reached if math.isnan(median) else cell(*with_interval(median, low, high, decimals))]
            # Survival at two times gives away the events between them.
            events_by = [events[times <= time].sum() for time in sorted(self.times)]
            by_then = Tally(tuple(np.diff([0, *events_by, events.sum()])))
            shares = 100 * points.get_group(label).iloc[:, 3:].to_numpy() if self.times else []
            cells += [cell(*with_interval(share, a, b, 1), guard=by_then) for share, a, b in shares]
            cells += [cell(PValue(self._test.p_value))] * (index == 0 and len(self.rows.labels) > 1)
            rows.append(Row((cell(label), *cells), key=(label,)))
        headers = (
            header("Group", align="left"),
            header("Events/N"),
            header(f"Median ({level} CI)", key="median"),
            *(
                header(f"At {time:g} {unit}".strip(), spanner=f"Survival, % ({level} CI)", key=f"{time:g}")
                for time in self.times
            ),
            *[header("p")] * (len(self.rows.labels) > 1),
        )
        return RenderedTable(
            headers, tuple(rows), f"Time to {self.rows.subject}", (f"{self.methods()} A dash is a limit not reached.",)
        )

    def plot(self, cumulative: bool = False) -> "Figure":
        """The curves with the numbers at risk. ``cumulative`` draws the share with the event, rising from 0."""
        from matplotlib.ticker import MaxNLocator

        from cardiostat.plots.survival import survival_plot

        ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, last := self.rows.times.max()))
        at_risk = self.at((ticks := ticks[(ticks >= 0) & (ticks <= last)]).tolist()).groupby("group")["n_risk"]
        curves = {
            x: (c.iloc[:, [0, 3, 4, 5]].to_numpy().T, at_risk.get_group(x).to_numpy()) for x, c in self._curves.items()
        }
        labels = self.rows.follow_up.time.variable.title_with_unit, "Cumulative incidence" if cumulative else "Survival"
        test = phrase("Stratified log-rank " if self.rows.within else "Log-rank ", PValue(self._test.p_value, "p"))
        return survival_plot(curves, ticks, labels, test, cumulative, f"Kaplan-Meier curves for {self.rows.subject}.")


@checked
def survfit(
    formula: str,
    data: Data,
    *,
    event: object = None,
    times: Sequence[float] = (),
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Survival:
    """Kaplan-Meier curves of ``"Surv(time, status) ~ group"`` with medians and the log-rank test, as R's ``survfit``.

    ``times`` adds survival at those times to the table. Kaplan and Meier, JASA 1958;53:457-481.
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> d = {"t": [2.5, 4.5, 6.5, 9.5], "died": [1, 0, 1, 0]}
    >>> survfit("Surv(t, died) ~ 1", d).tidy()["estimate"].round(3).tolist()
    [1.0, 0.75, 0.375, 0.375]
    """
    check_fraction("conf_level", conf_level)
    if not all(time >= 0 for time in times):
        raise OptionError(f"times must be numbers of 0 or more, not {times!r}.")
    rows = _read(formula, data, event, cluster)
    return Survival(rows, tuple(times), conf_level, rows.findings)


@checked
def survdiff(formula: str, data: Data, *, event: object = None, cluster: Cluster = None) -> Inference:
    """The log-rank test, as R's ``survdiff``; ``+ strata(site)`` stratifies it. Mantel, Cancer Chemother Rep 1966;50.

    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> d = {"t": [1.5, 2.5, 3.5, 4.5], "s": [1, 1, 1, 0], "g": list("aabb")}
    >>> round(survdiff("Surv(t, s) ~ g", d).statistic, 2)
    2.88
    """
    rows = _read(formula, data, event, cluster)
    if math.isnan((test := _log_rank(rows)).p_value):
        raise DataError("The log-rank test needs at least two groups that are at risk together when an event occurs.")
    test, notes = replace(test, method=test.method.capitalize()), (rows.follow_up.statement() + rows.stratification(),)
    return Inference(
        test,
        rows.subject,
        ", ".join(rows.labels),
        len(rows.times),
        rows.findings,
        statistic_name="χ²",
        notes=notes,
        group_sizes=rows.sizes(),
    )


@checked
def incidence_rate(
    formula: str,
    data: Data,
    *,
    event: object = None,
    per: float = 1_000,
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Illustrated:
    """Events ``per`` so much person-time, by group, with exact Poisson limits (Garwood, Biometrika 1936;28:437-442).

    For years from days, write ``Surv(days / 365.25, status)``.
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> incidence_rate("Surv(t, died) ~ 1", {"t": [2.5, 4.5, 3.0], "died": [1, 0, 1]}, per=100).inline()
    'Rate per 100 20.0 (95% CI 2.4 to 72.2)'
    """
    from cardiostat.plots.forest import ForestRow, forest_plot

    check_fraction("conf_level", conf_level)
    if not 0 < per < math.inf:
        raise OptionError(f"per must be a number above 0, not {per!r}.")
    rows, tail = _read(formula, data, event, cluster, tested=False), tail_area(conf_level)
    events, time = np.bincount(rows.groups, rows.events), np.bincount(rows.groups, rows.times)
    counts = events, np.nan_to_num(special.gammaincinv(events, tail)), special.gammainccinv(events + 1, tail)
    rates = per * np.array(counts).T / np.where(time > 0, time, np.nan)[:, None]
    frame = pd.DataFrame(
        {"group": rows.labels, "n": np.bincount(rows.groups), "events": events.astype(int), "time": time}
    )
    frame[["estimate", "conf_low", "conf_high"]] = rates
    unit, decimals = rows.follow_up.time.variable.unit, decimals_for(np.nanmax(rates[:, 0], initial=0), 3)
    title = f"Rate per {per:,g}{f' person-{unit}' * bool(unit)} ({level_percent(conf_level)} CI)"
    shown = [with_interval(rate, low, high, decimals) for rate, low, high in rates]
    lines = tuple(
        Row(
            (
                cell(r.group),
                cell(Count(r.n)),
                cell(Count(r.events)),
                cell(Number(r.time, decimals_for(time.max(), 3))),
                cell(*parts),
            )
        )
        for r, parts in zip(frame.itertuples(), shown, strict=True)
    )
    headers = (header("Group", align="left"), *map(header, ("N", "Events", "Person-time", title)))
    description, caption = (
        f"Incidence rates have exact Poisson limits. {rows.follow_up.statement()}",
        f"Incidence of {rows.subject}",
    )
    drawn = [
        ForestRow(x, ((a, b, c),), (phrase(*parts),))
        for x, (a, b, c), parts in zip(rows.labels, rates, shown, strict=True)
    ]
    draw = partial(forest_plot, drawn, [title], [""], title.partition(" (")[0], f"{caption}.", null=None)
    summary = {"n": len(rows.times), "events": int(events.sum()), "time": time.sum()}
    table = RenderedTable(headers, lines, caption, (description,))
    return Illustrated(frame, summary, description, table, rows.findings, ("survival",), rows.sizes(), draw=draw)
