"""A ranking as numbers, as a table and as a plot."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cardiostat.core.disclosure import Tally
from cardiostat.core.errors import OptionError, check_count
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Count, Number, Part, PValue, decimals_for, with_interval
from cardiostat.core.result import Result
from cardiostat.core.style import Style, phrase
from cardiostat.core.table import Cell, Row, Table, cell, guarded, header
from cardiostat.core.words import join
from cardiostat.data.variable import Variable
from cardiostat.describe.ranking.scores import METHODS, MOST_BINS
from cardiostat.stats.quadratic_ranks import BENT
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

COLUMNS = ["variable", "level", "score", "conf_low", "conf_high", "p_value", "q_value", "n", "rank"]
TOP = 5


def _plot_label(row: Any) -> str:
    if row.unsigned:
        return f"{row.label} *"
    return f"{row.label} ({row.shape})" if row.shape in BENT else row.label


@dataclass(frozen=True, repr=False)
class Ranking(Result):
    """``frames`` has, for each method, one row a feature in the formula's order, with a ``label`` and ``unsigned``."""

    frames: dict[str, pd.DataFrame]
    outcome: Variable
    statement: str
    n: int
    bins: int | None
    adjusted_for: str
    bootstrap: int
    seed: int
    findings: tuple[Finding, ...]

    def _sorted(self, method: str) -> pd.DataFrame:
        return self.frames[method].sort_values("rank", kind="stable")

    def _ranks(self) -> pd.DataFrame:
        return pd.DataFrame({method: frame["rank"] for method, frame in self.frames.items()})

    def tidy(self) -> pd.DataFrame:
        """Strongest first. With several methods, one block each and a ``method`` column."""
        blocks = [
            self._sorted(method)[COLUMNS + ["rank_low", "rank_high"] * bool(self.bootstrap)].assign(method=method)
            for method in self.frames
        ]
        return pd.concat(blocks, ignore_index=True).drop(columns=[] if len(blocks) > 1 else "method")

    def top(self, count: int) -> list[str]:
        """The names of the strongest variables; with several methods, by their mean rank."""
        order = self._ranks().mean(axis=1).dropna().sort_values(kind="stable").index
        return list(dict.fromkeys(next(iter(self.frames.values()))["variable"][order]))[:count]

    def shapes(self) -> pd.Series:
        """How the risk runs along each measurement: rising, falling, U-shaped, inverted U or curved.

        It is empty text where p is 0.05 or more, for a category, and under any method but ``spearman2``.
        """
        frame = self._sorted("spearman2" if "spearman2" in self.frames else next(iter(self.frames)))
        return frame.set_index("variable")["shape"]

    def agreement(self, top: int = TOP) -> pd.DataFrame:
        """For each pair of methods, Spearman's correlation of their ranks, and how many of the ``top`` they share."""
        ranks = self._ranks()
        rho = ranks.corr("spearman")
        pairs = [
            (a, b, rho[a][b], int(((ranks[a] <= top) & (ranks[b] <= top)).sum())) for a, b in combinations(ranks, 2)
        ]
        return pd.DataFrame(pairs, columns=["method_1", "method_2", "spearman", "shared"])

    def glance(self) -> pd.DataFrame:
        about = {
            "outcome": self.outcome.name,
            "n": self.n,
            "features": len(self._ranks()),
            "method": ", ".join(self.frames),
        }
        return pd.DataFrame([about | {"agreement": self.agreement()["spearman"].astype(float).mean()}])

    def methods(self) -> str:
        text = [
            f"Features were ranked one at a time by {'; and by '.join(METHODS[m].description for m in self.frames)}."
        ]
        text += [f"Every model was adjusted for {self.adjusted_for}."] * bool(self.adjusted_for)
        text += [
            f"The limits of ranks are percentiles of {self.bootstrap:,} bootstrap samples (seed {self.seed})."
        ] * bool(self.bootstrap)
        if any(frame["shape"].isin(BENT).any() for frame in self.frames.values()):
            text.append("Where a turn in the risk outweighs its trend, the score has no sign.")
        if any(METHODS[method].binned for method in self.frames):
            text.append(f"Continuous variables were cut into at most {self.bins or MOST_BINS} quantile bins.")
        if any(frame["q_value"].notna().any() for frame in self.frames.values()):
            text.append("The q-values are Benjamini and Hochberg's.")
        return " ".join(text)

    def _score_parts(self, method: str) -> list[tuple[Part, ...]]:
        frame = self._sorted(method)
        decimals = decimals_for(frame["score"].abs().replace(np.inf, np.nan).max(), 2, 2)
        decimals += method == "mutual_info"
        return [
            with_interval(score, low, high, decimals)
            for score, low, high in frame[["score", "conf_low", "conf_high"]].to_numpy()
        ]

    def _score_title(self, method: str) -> str:
        return METHODS[method].symbol + " (95% CI)" * bool(self.frames[method]["conf_low"].notna().any())

    def _single_table(self, method: str) -> tuple[list, list[Row]]:
        frame = self._sorted(method)
        tested = bool(frame["p_value"].notna().any())
        unsigned = (
            f"A category with three or more unordered levels has no sign. It scores {METHODS[method].for_factors}"
        )
        unsigned += " and is ranked with allowance for its number of levels."
        titles = ["Rank" + " (95% CI)" * bool(self.bootstrap), self._score_title(method), *["p", "q"] * tested, "N"]
        has_shapes = any(frame["shape"])
        titles += ["Shape of risk"] if has_shapes else []
        rows = [
            Row(
                (
                    cell(row.label),
                    cell(*with_interval(row.rank, row.rank_low, row.rank_high, 0))
                    if self.bootstrap
                    else cell(Count(row.rank)),
                    cell(*parts, note=unsigned if row.unsigned else None),
                    *[cell(PValue(row.p_value)), cell(PValue(row.q_value))] * tested,
                    cell(Count(row.n), guard=Tally((self.n - row.n,))),
                    *([cell(row.shape)] if has_shapes else []),
                ),
                key=(row.label,),
            )
            for row, parts in zip(frame.itertuples(), self._score_parts(method), strict=True)
        ]
        return list(map(header, titles)), rows

    def _joint_table(self) -> tuple[list, list[Row]]:
        mean = self._ranks().mean(axis=1).sort_values(kind="stable")
        cells: dict[int, list[Cell]] = {index: [] for index in mean.index}
        for method in self.frames:
            for row, parts in zip(self._sorted(method).itertuples(), self._score_parts(method), strict=True):
                cells[row.Index].append(
                    cell(parts[0]) if np.isnan(row.rank) else cell(Count(row.rank), " (", parts[0], ")")
                )
        labels = next(iter(self.frames.values()))["label"]
        rows = [Row((cell(labels[i]), *cells[i], cell(Number(rank, 1))), key=(labels[i],)) for i, rank in mean.items()]
        return [*(header(METHODS[m].title, spanner="Rank (score)") for m in self.frames), header("Mean rank")], rows

    def _table(self) -> Table:
        first, *others = self.frames
        headers, rows = self._joint_table() if others else self._single_table(first)
        smallest = dict(self.frames[first][["label", "smallest_group"]].to_numpy())
        rows = [guarded(row, [smallest[row.key[0]]]) for row in rows]
        notes = [f"{self.statement} {self.methods()}"]
        if others:
            pairs = (
                phrase(f"{METHODS[a].title} and {METHODS[b].title} ", Number(rho), f" ({shared})")
                for a, b, rho, shared in self.agreement().to_numpy()
            )
            notes.append(
                f"Agreement, as the correlation of ranks (features shared in the top {TOP}): {join(pairs, 28)}."
            )
        caption = f"Features ranked by their association with {self.outcome.running_title}"
        return RenderedTable((header("Feature", align="left"), *headers), tuple(rows), caption, tuple(notes))

    def plot(self, top: int = 30) -> "Figure":
        """The scores of the strongest features, with their intervals; with several methods, their ranks."""
        check_count("top", top)
        figure = self._picture(top)
        figure.counts = next(iter(self.frames.values()))["smallest_group"].tolist()
        figure.redraw = partial(self._picture_without_small_groups, top)
        return figure

    def _picture_without_small_groups(self, top: int, style: Style) -> "Figure":
        is_safe = next(iter(self.frames.values()))["smallest_group"] >= style.hide_below
        if not is_safe.any():
            raise OptionError(f"Every feature of this plot has a count under {style.hide_below}. Leave it out.")
        return replace(self, frames={method: frame[is_safe] for method, frame in self.frames.items()})._picture(top)

    def _picture(self, top: int) -> "Figure":
        from cardiostat.plots.forest import ForestRow, forest_plot

        first, *others = self.frames
        caption = f"The features most strongly associated with {self.outcome.running_title}. {self.statement}"
        if others:
            ranks, labels = self._ranks(), self.frames[first]["label"]
            order = ranks.mean(axis=1).sort_values(kind="stable").index[:top]
            rows = [ForestRow(labels[i], tuple((rank, rank, rank) for rank in ranks.loc[i])) for i in order]
            return forest_plot(rows, (), [METHODS[m].title for m in self.frames], "Rank", caption, null=None)
        frame, method = self._sorted(first).head(top), METHODS[first]
        rows = [
            ForestRow(_plot_label(row), ((row.score, row.conf_low, row.conf_high),), (phrase(*parts),))
            for row, parts in zip(frame.itertuples(), self._score_parts(first), strict=False)
        ]
        caption += " * A category with three or more unordered levels, whose score has no sign." * bool(
            frame["unsigned"].any()
        )
        return forest_plot(rows, [self._score_title(first)], [first], method.symbol, caption, null=method.null)
