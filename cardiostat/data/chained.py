"""Multiple imputation by chained equations."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import CardiostatError, DataError, OptionError, check_count
from cardiostat.core.finding import Finding
from cardiostat.core.parallel import run_tasks
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.words import as_list, join, plural, quoted
from cardiostat.data.cohort import Cohort, Data
from cardiostat.data.column import Column, continuous
from cardiostat.data.encode import decode, encode
from cardiostat.data.flow import Derivation
from cardiostat.data.follow_up import FollowUp, read_follow_up
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.formula.values import defined
from cardiostat.data.imputed import Imputed
from cardiostat.data.missing_codes import refuse_codes
from cardiostat.data.scope import Scope, Several
from cardiostat.data.variable import ANALYSABLE
from cardiostat.stats import draws

MOST_COPIES, MOST_LEVELS, MOST_COLUMNS = 1_000, 60, 1_000
FEWEST_KNOWN, ROWS_A_COLUMN = 3, 3


def _redone(made: Derivation, columns: dict[str, Column]) -> Column:
    sources = [columns[seen.variable.name] for seen in made.sources]
    cohort = made.redo(Cohort({c.name: decode(c) for c in sources}, [c.variable for c in sources]))
    return encode(cohort[made.name], columns[made.name].variable)


def _passive(cohort: Cohort, columns: dict[str, Column]) -> list[Derivation]:
    """The derivations that still hold, and whose gaps are their sources'."""
    latest = {step.derivation.name: step.derivation for step in cohort.log if step.derivation}
    found = []
    for name, made in latest.items():
        sources = [seen.variable.name for seen in made.sources]
        if name in sources or not {name, *sources} <= set(columns) or not (gaps := columns[name].missing()).any():
            continue
        try:
            holds = np.array_equal(_redone(made, columns).values, columns[name].values, equal_nan=True)
        except CardiostatError:  # a source was changed afterwards
            continue
        if holds and np.logical_or.reduce([columns[x].missing() for x in sources])[gaps].all():
            found.append(made)
    return found


def _lineage(name: str, passive: Sequence[Derivation]) -> set[str]:
    """The variable, and all that are made from it."""
    names = {name}
    for made in passive:
        if any(seen.variable.name in names for seen in made.sources):
            names.add(made.name)
    return names


def _indicators(column: Column) -> Array:
    values = column.values
    return (values == np.arange(1, len(column.levels))[:, None]) * 1.0 if column.is_factor else values[None]


@dataclass(frozen=True)
class _Chain:
    columns: dict[str, Column]
    targets: list[str]
    passive: list[Derivation]
    rounds: int

    def __call__(self, seed: np.random.SeedSequence) -> tuple[dict[str, Array], Array]:
        """The values for the gaps, and the targets' means by round."""
        rng, now = np.random.default_rng(seed), dict(self.columns)
        gaps = {name: now[name].missing() for name in (*self.targets, *(made.name for made in self.passive))}
        blocks = {name: _indicators(c.take(~c.missing())) for name, c in now.items()}
        scales = {x: (b.mean(axis=1, keepdims=True), b.std(axis=1, keepdims=True)) for x, b in blocks.items()}
        owner = np.repeat(["", *now], [1, *map(len, blocks.values())])
        x = np.ones((len(owner), len(next(iter(now.values())).values)))
        del blocks

        def put(name: str, values: Array | None = None) -> None:
            if values is not None:
                filled = now[name].values.copy()
                filled[gaps[name]] = values
                now[name] = Column(now[name].variable, filled)
            centre, spread = scales[name]
            x[owner == name] = np.nan_to_num((_indicators(now[name]) - centre) / np.where(spread > 0, spread, np.inf))

        def recompute(names: Container[str]) -> None:
            for made in self.passive:
                if made.name in names:
                    put(made.name, _redone(made, now).values[gaps[made.name]])

        for name, column in self.columns.items():
            put(name, rng.choice(column.values[~gaps[name]], gaps[name].sum()) if name in self.targets else None)
        recompute(gaps)
        usable = {name: self._predictors(name, x, owner, ~gaps[name]) for name in self.targets}
        starts: dict[str, dict[int, Array]] = {name: {} for name in self.targets}
        means = np.empty((len(self.targets), self.rounds))
        for turn in range(self.rounds):
            for index, name in enumerate(self.targets):
                column, design, unknown = self.columns[name], x[usable[name]], gaps[name]
                parts = design.compress(~unknown, axis=1), column.values[~unknown], design.compress(unknown, axis=1)
                if column.is_factor:
                    counts = column.counts()
                    order = np.arange(len(counts)) if column.variable.ordered else np.argsort(-counts, kind="stable")
                    values = draws.by_logits(*parts, order[counts[order] > 0], starts[name], rng)
                else:
                    values = draws.by_matching(*parts, rng)
                put(name, values)
                means[index, turn] = values.mean() + column.is_factor
                # At once, or the next variable would be drawn from a source and a stale copy of it.
                recompute(_lineage(name, self.passive))
        return {name: now[name].values[rows] for name, rows in gaps.items()}, means

    def _predictors(self, name: str, x: Array, owner: Array, known: Array) -> Array:
        """All other columns; or, where the known rows cannot bear so many, those most correlated with it."""
        rows = np.flatnonzero(~np.isin(owner, list(_lineage(name, self.passive))))
        if len(rows) <= (most := max(2, int(known.sum()) // ROWS_A_COLUMN)):
            return rows
        others = x[rows[1:]][:, known]
        strength = np.abs(others @ x[owner == name][:, known].T).max(axis=1, initial=0) / np.maximum(
            others.std(axis=1), 0.1
        )
        return np.append(0, np.sort(rows[1:][np.argsort(-strength, kind="stable")[: most - 1]]))


def _cumulative_hazard(follow_up: FollowUp, survival: str) -> Column:
    """Nelson and Aalen's, which with the status makes imputations suit a Cox model (White and Royston, 2009)."""
    if follow_up.time.missing().any() or follow_up.outcome.column.missing().any():
        raise DataError(f"{survival} is missing in some rows, and follow-up is not imputed. Exclude those rows.")
    place = np.unique(follow_up.time.values, return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(place)[::-1])[::-1]
    return continuous("the cumulative hazard", np.cumsum(np.bincount(place, follow_up.outcome.y) / at_risk)[place])


def _unusable(columns: dict[str, Column]) -> Iterator[Finding]:
    for name, column in columns.items():
        if (~column.missing()).sum() < FEWEST_KNOWN:
            yield Finding("too-few", (name,), f"'{name}' has too few values to be imputed, or to help impute.")
        elif len(column.levels) > MOST_LEVELS:
            yield Finding("left-out", (name,), f"'{name}' has over {MOST_LEVELS} levels, and took no part in imputing.")


@checked
def mice(
    data: Data,
    *,
    m: int = 20,
    variables: Several = None,
    exclude: Several = None,
    survival: str | None = None,
    event: object = None,
    iterations: int = 10,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
) -> Imputed:
    """Impute missing values ``m`` times by chained equations, for :func:`glm`, :func:`table2` and :func:`coxph`.

    Every variable is drawn from all the others, which must include the outcome: amounts by predictive mean matching,
    categories by logistic models. Derived variables are recomputed. ``survival="Surv(time, status)"`` adds the
    cumulative hazard as a predictor. Van Buuren and Groothuis-Oudshoorn, J Stat Softw 2011;45(3).

    >>> import cardiostat as cs
    >>> imputed = cs.mice(cs.datasets.cleveland(), m=5)
    >>> int(cs.glm("cad ~ thal + ca", imputed).glance()["n"][0])
    303
    """
    for option, value, least in (("m", m, 2), ("iterations", iterations, 1), ("seed", seed, 0)):
        check_count(option, value, least)
    if max(m, iterations) > MOST_COPIES:
        raise OptionError(f"m and iterations can be at most {MOST_COPIES:,}.")
    scope = Scope(data)
    cohort, skipped = scope.cohort, set(map(scope.names.get, as_list(exclude)))
    names = list(map(scope.names.get, as_list(variables))) or [
        x for x in scope.names.all if scope.variable(x).kind in ANALYSABLE
    ]
    for step in reversed(cohort.log):
        if step.derivation and step.derivation.name in names:
            names += [seen.variable.name for seen in step.derivation.sources]
    for made in (step.derivation for step in cohort.log if step.derivation):
        # What is made of these variables alone must be recomputed with them, or it would keep its gaps.
        sources = {seen.variable.name for seen in made.sources}
        if made.name in scope.names.all and sources <= set(names) and cohort[made.name].isna().any():
            names += [made.name] * (scope.variable(made.name).kind in ANALYSABLE)
    follow_up = read_follow_up(read_formula(f"{survival} ~ 1", scope), scope, event) if survival else None
    if follow_up:  # the hazard serves only beside the status
        names += names_in(follow_up.status)
    columns = {name: scope.column(name) for name in names if name not in skipped}
    for column in columns.values():
        if not column.is_factor:
            defined(refuse_codes(column))
    findings = list(_unusable(columns))
    columns = {name: column for name, column in columns.items() if (name,) not in (f.variables for f in findings)}
    passive, used = _passive(cohort, columns), list(columns)
    targets = [x for x, c in columns.items() if c.missing().any() and x not in (made.name for made in passive)]
    if not targets:
        raise DataError("No variable that can be imputed has a missing value. Analyse the data as they are.")
    if sum(max(len(c.levels) - 1, 1) for c in columns.values()) > MOST_COLUMNS:
        raise DataError(f"The variables make over {MOST_COLUMNS:,} columns. Name those of the analysis in variables=.")
    timed: tuple[str, ...] = ()
    if follow_up and survival:
        hazard, timed = _cumulative_hazard(follow_up, survival), follow_up.time_names
        columns[hazard.name] = hazard
    chain = _Chain(columns, sorted(targets, key=lambda name: columns[name].missing().sum()), passive, iterations)
    done = run_tasks(chain, [(own,) for own in np.random.SeedSequence(seed).spawn(m)], "Imputing", workers)

    def completed(drawn: dict[str, Array]) -> Cohort:
        frame = cohort.data.copy(deep=False)
        for name, values in drawn.items():
            filled = columns[name].values.copy()
            filled[columns[name].missing()] = values
            frame[name] = pd.Series(decode(Column(columns[name].variable, filled)), frame.index)
        return Cohort(frame, book, log=cohort.log, findings=cohort.findings)

    book = [scope.variable(name).updated(missing=()) for name in scope.names.all]
    ways = {x: "logistic models" if columns[x].is_factor else "predictive mean matching" for x in targets}
    ways |= {made.name: f"recomputed from {join(seen.variable.name for seen in made.sources)}" for made in passive}
    if heavy := tuple(name for name in targets if columns[name].missing().mean() > 0.5):
        findings.append(
            Finding("mostly-missing", heavy, f"Over half of {quoted(heavy)} was imputed, so results lean on the model.")
        )
    how = (
        f"Missing values were imputed {m} times by chained equations ({plural(iterations, 'round')}, seed {seed}), "
        "assuming that "
        f"they were missing at random given {join([*used, *['the cumulative hazard'] * bool(survival)], 40)}. Amounts "
        "were drawn by predictive mean matching, and categories from logistic models."
    )
    traces = dict(zip(chain.targets, np.array([means for _, means in done]).swapaxes(0, 1), strict=True))
    return Imputed(
        cohort, tuple(completed(drawn) for drawn, _ in done), ways, how, tuple(findings), traces, (*used, *timed)
    )
