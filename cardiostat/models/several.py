"""Fitted models beside each other: in one table, or tested against each other."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.disclosure import fewest
from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import Count, Number, PValue
from cardiostat.core.result import Result
from cardiostat.core.table import Row, Table, cell, guarded, header
from cardiostat.core.words import join, quoted, sentence_case
from cardiostat.data.formula.syntax import Node, names_in
from cardiostat.data.formula.terms import Term
from cardiostat.data.frames import Names
from cardiostat.models import nested
from cardiostat.models.effects import EffectRow, EffectTable
from cardiostat.models.glm import Fit
from cardiostat.models.term_rows import Per, group_sizes
from cardiostat.stats.estimate import Estimate
from cardiostat.tables.rendered import RenderedTable


def _check_alike(fits: Sequence[Fit], function: str) -> None:
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise OptionError(f"{function} takes models fitted by cs.glm().")
    if (
        len(
            kinds := dict.fromkeys(
                f"{fit.model.method.measure.name}s at {fit.model.method.conf_level:g}" for fit in fits
            )
        )
        > 1
    ):
        raise OptionError(f"The models give different measures: {join(kinds)}. Fit them alike.")


@checked
def model_table(*fits: Fit | Mapping[str, Fit], per: Per = None) -> EffectTable:
    """Fitted models side by side, joined by variable and level. A mapping gives them titles.

    >>> import cardiostat as cs
    >>> d = cs.datasets.cleveland()
    >>> both = cs.model_table(cs.glm("cad ~ age", d), cs.glm("cad ~ chol + age", d))
    >>> both.tidy()[["model", "variable"]].to_numpy().tolist()
    [['Model 1', 'age'], ['Model 2', 'age'], ['Model 2', 'chol']]
    """
    titled: dict[str, Fit] = {}
    for item in fits:
        more = item if isinstance(item, Mapping) else {f"Model {len(titled) + 1}": item}
        if twice := titled.keys() & more.keys():
            raise OptionError(f"Two models have the title '{twice.pop()}'. Give each its own.")
        titled |= more
    _check_alike(list(titled.values()), "model_table")
    by_variable: dict[str, dict[tuple[str | None, bool], EffectRow]] = {}
    written: dict[frozenset[Node], Term] = {}
    unused = set(per) if isinstance(per, Mapping) else set()
    for title, fit in titled.items():
        # a:b and b:a are one term, named as the first model has it.
        terms = tuple(written.setdefault(frozenset(term), term) for term in fit.model.terms)
        alike = fit if terms == fit.model.terms else replace(fit, model=fit.model.with_terms(terms))
        own = Names(text for node in fit.model.frame.formula.factors for text in (node.text, *names_in(node)))
        units = {name: unit for name, unit in per.items() if own.find(name)} if isinstance(per, Mapping) else per
        unused = {name for name in unused if not own.find(name)}
        for row in alike.effects(units).rows:
            rows = by_variable.setdefault(row.variable, {})
            earlier = rows.get((row.level, row.test), replace(row, effects={}))
            if earlier.label != row.label and row.level is None:
                raise OptionError(f"'{earlier.label}' and '{row.label}' are different steps. Give per= a number.")
            own_effect = {title: row.effects[""]} if row.effects else {}
            smallest = fewest((earlier.smallest_group, row.smallest_group))
            rows[row.level, row.test] = replace(earlier, effects=earlier.effects | own_effect, smallest_group=smallest)
    if unused:
        raise OptionError(f"per= names {quoted(sorted(unused))}, which no model has as a term.")
    first, last = next(iter(titled.values())), list(titled.values())[-1].model
    method, subjects = first.model.method, join(dict.fromkeys(fit.study.subject for fit in titled.values()))
    findings = (replace(f, message=f"{title}: {f.message}") for title, fit in titled.items() for f in fit.findings)
    ways = dict.fromkeys(fit.model.method.describe() for fit in titled.values())
    statements = dict.fromkeys(
        text for fit in titled.values() for text in (fit.caveats().strip(), fit.study.statement()) if text
    )
    # The imputed model's statement ends with that of its complete cases.
    statements = {text: None for text in statements if not any(text != other and text in other for other in statements)}
    each = (
        f"{title}: {fit.model.frame.formula.text} (N = "
        f"{fit.model.frame.n:,}{f'; {fit.model.method.describe()}' * (len(ways) > 1)})."
        for title, fit in titled.items()
    )
    name = sentence_case(method.measure.name)
    description = " ".join((*[f"{name}s are from {next(iter(ways))}."] * (len(ways) == 1), *each, *statements)).strip()
    rows_ = tuple(row for rows in by_variable.values() for row in rows.values())
    return EffectTable(
        rows_,
        tuple(titled),
        method.measure,
        f"{name}s for {subjects}",
        description,
        method.conf_level,
        tuple(findings),
        matched=bool(last.method.strata) and not last.method.timed,
        more_topics=tuple(dict.fromkeys(topic for fit in titled.values() for topic in fit.model.method.topics)),
        weighted_risk=last.weighted_risk,
    )


@dataclass(frozen=True, repr=False)
class Anova(Result):
    """Tests of terms, or of nested models."""

    tests: dict[str, Estimate]
    n: int
    description: str
    findings: tuple[Finding, ...]
    group_sizes: dict[str, tuple[float, ...]]  # for each test

    def tidy(self) -> pd.DataFrame:
        records = [(term, t.statistic, t.df, t.p_value, self.n, t.method) for term, t in self.tests.items()]
        return pd.DataFrame(records, columns=["term", "statistic", "df", "p_value", "n", "method"])

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame([{"n": self.n, "tests": len(self.tests)}])

    def methods(self) -> str:
        return self.description

    def _table(self) -> Table:
        method = next(iter(self.tests.values())).method
        rows = tuple(
            Row((cell(term), cell(Number(t.statistic)), cell(Count(t.df)), cell(PValue(t.p_value))))
            for term, t in self.tests.items()
        )
        headers = (
            header("Term", align="left"),
            *map(header, ("χ²" if all(math.isnan(t.df_denominator) for t in self.tests.values()) else "F", "df", "p")),
        )
        rows = tuple(guarded(row, self.group_sizes[term]) for row, term in zip(rows, self.tests, strict=True))
        return RenderedTable(headers, rows, sentence_case(method.replace(" test", " tests")), (self.description,))


def _of_terms(fit: Fit, sequential: bool) -> Anova:
    model, tests = fit.model, {}
    sizes: dict[str, tuple[float, ...]] = {}
    if not model.terms:
        raise OptionError("The model has no term to test.")
    for index, term in enumerate(model.terms):
        name = ":".join(node.text for node in term)
        sizes[name] = group_sizes(model, [term])
        if sequential:
            tests[name] = nested.compare(
                model.with_terms(model.terms[: index + 1]), model.with_terms(model.terms[:index]), fullest=model
            )
        else:
            tests[name] = nested.term_test(model, term)
    for column in model.frame.inputs.columns:
        if bend := nested.nonlinearity(model, column):
            tests[f"{column}, non-linear"] = bend
            sizes[f"{column}, non-linear"] = group_sizes(model)
    rule = "after the terms before it" if sequential else "after all others but the interactions that contain it"
    return Anova(
        tests,
        model.frame.n,
        f"Each term of {model.frame.formula.text} was tested {rule}, on {model.frame.n:,} rows.{model.method.source()}",
        fit.findings,
        sizes,
    )


def _of_models(fits: Sequence[Fit]) -> Anova:
    first = fits[0].study
    for study in (fit.study for fit in fits[1:]):
        same_data = study.scope.cohort.data.index.equals(first.scope.cohort.data.index)
        same_offsets = study.formula.offsets == first.formula.offsets
        if study.follow_up and first.follow_up:
            same_data &= np.array_equal(study.follow_up.time.values, first.follow_up.time.values, equal_nan=True)
        ys = [(s.outcome.column if s.outcome else s.response).values for s in (first, study)]
        if not (
            same_data and np.array_equal(ys[0], ys[1], equal_nan=True) and study.method == first.method and same_offsets
        ):
            raise DataError("Nested models need the same data, outcome, offset and options. Fit them alike.")
    common = np.logical_and.reduce([fit.model.frame.used() for fit in fits])
    n = int(common.sum())
    models = sorted(
        (fit.model if fit.model.frame.n == n else fit.study.model(among=common) for fit in fits),
        key=lambda m: m.fit.rank,
    )
    tests = {
        f"{larger.frame.formula.text}, against {smaller.frame.formula.text}": nested.compare(
            larger, smaller, check=True, fullest=models[-1]
        )
        for smaller, larger in pairwise(models)
    }
    message = f"The models had different rows, so they were fitted again to the {n:,} that all of them can use."
    refitted = [Finding("rows-dropped", (), message)] * any(fit.model.frame.n > n for fit in fits)
    findings = distinct((*refitted, *(finding for fit in fits for finding in fit.findings)))
    description = f"Each model was tested against the next smaller one, on the same {n:,} rows.{first.method.source()}"
    added = (group_sizes(larger, set(larger.terms) - set(smaller.terms)) for smaller, larger in pairwise(models))
    return Anova(tests, n, description, findings, dict(zip(tests, added, strict=False)))


@checked
def anova(*fits: Fit, type: Literal["II", "sequential"] = "II") -> Anova:
    """Likelihood-ratio tests of one model's terms, as car's ``Anova``, or of several nested models.

    ``type="sequential"`` adds the terms in order, as R's ``anova``. Models with different rows are refitted to those
    that they share. With robust errors the tests are Wald's, and with an estimated dispersion F tests. Fox and
    Weisberg, An R Companion to Applied Regression (2019).

    >>> import cardiostat as cs
    >>> cs.anova(cs.glm("cad ~ ns(age, 3) + cp", cs.datasets.cleveland())).tidy()["df"].tolist()
    [3, 3, 2]
    """
    _check_alike(fits, "anova")
    return _of_terms(fits[0], type == "sequential") if len(fits) == 1 else _of_models(fits)
