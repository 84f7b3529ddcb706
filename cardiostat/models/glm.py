"""Generalised linear models from a formula."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from scipy import special

from cardiostat.core.arguments import checked
from cardiostat.core.errors import OptionError
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.result import Result
from cardiostat.core.table import Table
from cardiostat.core.words import sentence_case
from cardiostat.data.cohort import Data, as_cohort
from cardiostat.data.model_frame import total_offset
from cardiostat.data.patients import Cluster
from cardiostat.data.scope import AnyData, Labels, Scope, Several
from cardiostat.models.curve import EffectCurve, effect_curve
from cardiostat.models.effects import Effect, EffectRow, EffectTable
from cardiostat.models.method import CI, Estimator, FamilyName, Link, Robust, choose_method
from cardiostat.models.model import Model
from cardiostat.models.study import Request, Study, open_study
from cardiostat.models.term_rows import Per, RowMaker, conditional_note, counts_of, read_units
from cardiostat.models.validity import model_findings

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

SETTLED = 1e-3


def _log_likelihood(model: Model) -> float:
    name, n, deviance = model.method.family.name, model.frame.n, model.fit.deviance
    if model.method.design or model.method.imputations or model.method.quasibinomial:
        return math.nan
    if name == "gaussian":
        return -n / 2 * (math.log(2 * math.pi * deviance / n) + 1) if deviance > 0 else math.inf
    saturated = (
        (special.xlogy(model.y, model.y) - model.y - special.gammaln(model.y + 1)).sum() if name == "poisson" else 0.0
    )
    return math.nan if name == "quasipoisson" else saturated - deviance / 2


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """A fitted regression model."""

    covers = ("effects",)
    study: Study
    model: Model
    findings: tuple[Finding, ...]

    def tidy(self, exponentiate: bool = False) -> pd.DataFrame:
        """One row a coefficient. ``exponentiate`` gives ratios; ``std_error`` stays on the link scale."""
        columns, measure = self.model.design.columns, self.model.method.measure
        numbers = {name: values for name, values in vars(self.model.coefficients).items() if values is not None}
        names = {"term": [c.name for c in columns], "variable": [c.variable for c in columns]}
        frame = pd.DataFrame(names | {"level": [c.level for c in columns]} | numbers)
        if exponentiate:
            if not measure.ratio:
                raise OptionError(f"This model gives a {measure.name}, which is no ratio. Leave out exponentiate=.")
            scaled = ["estimate", "conf_low", "conf_high"]
            with np.errstate(over="ignore"):
                frame[scaled] = np.exp(frame[scaled])
        return frame

    def glance(self) -> pd.DataFrame:
        """A penalised fit has no AIC or BIC that compares with another's. A conditional BIC counts cases, as in R."""
        model, n = self.model, self.model.frame.n
        log_lik, size = _log_likelihood(model), model.fit.rank + (model.method.family.name == "gaussian")
        plain = math.nan if model.method.firth else 1.0
        row = {
            "n": n,
            "events": counts_of(model)[1],
            "event": self.study.outcome.event if self.study.outcome else None,
            "measure": model.method.measure.symbol,
            "null_deviance": plain * model.with_terms([]).fit.deviance,
            "deviance": model.fit.deviance,
            "df_residual": n - model.fit.rank,
            "log_lik": log_lik,
            "aic": plain * (2 * size - 2 * log_lik),
            "bic": plain * (math.log(n if model.method.has_intercept else model.y.sum()) * size - 2 * log_lik),
        }
        if self.study.patients:
            row["patients"] = self.study.patients.count(model.frame.rows)
        return pd.DataFrame([row])

    def predict(
        self, newdata: Data | None = None, type: Literal["response", "link"] = "response", *, interval: bool = False
    ) -> pd.Series | pd.DataFrame:
        """Each row's expected outcome, such as its risk; missing where an input is missing or the fit is silent.

        With ``interval``, a frame that also has Wald limits, formed on the link scale.
        """
        model, frame = self.model, self.model.frame
        if not model.method.has_intercept and type == "response":
            raise OptionError('This model has no baseline risk. Pass type="link" for relative log odds or log hazards.')
        if newdata is None:
            values, unknown, index = frame.values, np.zeros(frame.n, bool), frame.scope.cohort.data.index[frame.rows]
        else:
            (values, unknown), index = frame.inputs.evaluate(newdata), as_cohort(newdata).data.index
        x, offset = model.design.matrix(values, len(index)), total_offset(frame.formula, values)
        link = {"estimate": model.fit.coefficients @ x}
        if interval:
            found = model.contrasts(x.T * ~model.fit.aliased, profile=False)
            link |= {"conf_low": found.conf_low, "conf_high": found.conf_high}
        if newdata is None and len(model.copies) > 1:  # each copy has its own values for the rows that were imputed
            found = model.combined(lambda own: own.contrasts(own.matrix().T * ~model.fit.aliased, profile=False))
            link = {name: getattr(found, name) for name in link}
            link["estimate"] = np.mean([own.fit.coefficients @ own.matrix() for own in model.copies], axis=0)
            offsets = [own.offset for own in model.copies if own.offset is not None]
            offset = np.mean(offsets, axis=0) if offsets else None
        shift = np.where(unknown, np.nan, 0.0 if offset is None else offset)
        shift[model.unsupported(x)] = np.nan
        scale = model.method.family.mean if type == "response" else np.asarray
        with np.errstate(over="ignore"):
            predicted = pd.DataFrame({name: scale(eta + shift) for name, eta in link.items()}, index)
        # Under separation a risk may settle at 0 or 1. Any other value only tells where the solver stopped.
        estimate = predicted["estimate"]
        settled = (estimate < SETTLED) | ((estimate > 1 - SETTLED) & (model.method.family.name == "binomial"))
        predicted["estimate"] = estimate.mask(model.fit.unbounded(x.T) & ~(settled & (type == "response")))
        return predicted if interval else predicted["estimate"].rename(type)

    def curve(self, variable: str, reference: float | None = None) -> EffectCurve:
        """The effect along a continuous variable, against its median or ``reference``, with a test of non-linearity.

        >>> import cardiostat as cs
        >>> fit = cs.glm("cad ~ rcs(age, 4) + sex", cs.datasets.cleveland())
        >>> fit.curve("age", reference=50).at(50)["estimate"].tolist()
        [1.0]
        """
        return effect_curve(self.model, variable, reference, self.study.subject, self.findings)

    def topics(self) -> tuple[str, ...]:
        return (*self.covers, *self.model.method.topics)

    def beside_complete_cases(self, per: Per = None) -> EffectTable:
        """For a model of imputed data: the estimates from the complete rows alone, beside the pooled ones."""
        from cardiostat.models.several import model_table

        study = self.study
        if not study.others:
            raise OptionError("This model was not fitted to imputations. Pass it the result of cs.mice().")
        plain = open_study(study.request, study.scope.like(study.scope.source.original))
        complete = Fit(plain, model := plain.model(), tuple(model_findings(model)))
        return model_table({"Complete cases": complete, "Imputed": self}, per=per)

    def caveats(self) -> str:
        """What a reader must know to read the coefficients."""
        baseline = (
            "Without an intercept, the levels of a factor that has no reference show baselines, "
            f"not {self.model.method.measure.name}s. "
        )
        return conditional_note(self.model.terms) + baseline * (not self.study.formula.intercept)

    def methods(self) -> str:
        method, frame = self.model.method, self.model.frame
        return (
            f"{sentence_case(method.measure.name)}s are from {method.describe()}. The model was {frame.formula.text}, "
            f"on {self.study.rows_in_words(self.model)}. {self.caveats()}{self.study.statement()}"
        ).strip()

    def effects(self, per: Per = None) -> EffectTable:
        """The coefficients as a table of effects, with ``per`` as in :func:`table2`."""
        model, measure = self.model, self.model.method.measure
        maker = RowMaker({"": model}, read_units(per, model.frame.formula, self.study.scope))
        rows = [row for term in model.terms for row in maker.rows(term)]
        if not rows:
            baseline = self.tidy(measure.ratio).loc[0, ["estimate", "conf_low", "conf_high", "p_value"]]
            rows = [EffectRow("(Intercept)", None, "Baseline (intercept)", {"": Effect(counts_of(model), *baseline)})]
        caption = f"{sentence_case(measure.name)}s for {self.study.subject}"
        return EffectTable(
            tuple(rows),
            ("",),
            measure,
            caption,
            self.methods(),
            model.method.conf_level,
            self.findings,
            matched=bool(model.method.strata) and not model.method.timed,
            more_topics=model.method.topics,
            weighted_risk=model.weighted_risk,
        )

    def _table(self) -> Table:
        return self.effects().table()

    def plot(self, limits: tuple[float, float] | None = None) -> "Figure":
        """A forest plot of the coefficients."""
        return self.effects().plot(limits=limits)


@checked
def glm(
    formula: str,
    data: AnyData,
    *,
    family: FamilyName = "binomial",
    link: Link | None = None,
    event: object = None,
    method: Estimator = "ml",
    ci: CI | None = None,
    robust: Robust | None = None,
    cluster: Cluster = None,
    strata: Labels | None = None,
    conf_level: float = 0.95,
    categorical: Several = None,
    continuous: Several = None,
) -> Fit:
    """Fit an unpenalised model to the complete rows, as R's ``glm``; logistic by default.

    ``ci="profile"`` gives profile limits with likelihood-ratio p. ``method="firth"`` gives finite estimates under
    separation, with profile limits by default (Heinze and Schemper, Stat Med 2002;21:2409-2419). ``robust`` and
    ``cluster`` give sandwich errors. By default they are clustered by the patient identifier if that repeats;
    ``cluster=False`` takes the rows as independent. ``strata`` names the matched sets of a conditional logistic model.
    The formula can say the same with ``+ cluster(id)`` and ``+ strata(set)``. A term that is aliased or separated has
    no estimate, and a finding says why.

    >>> import cardiostat as cs
    >>> fit = cs.glm("cad ~ age + sex + cp + thalach + exang + oldpeak", cs.datasets.cleveland())
    >>> float(fit.tidy(exponentiate=True).set_index("term")["estimate"]["sexmale"].round(4))
    5.4354
    """
    request = Request(formula, choose_method(family, link, method, ci, robust, conf_level), event, cluster, strata)
    study = open_study(request, Scope(data, categorical, continuous, special=True))
    if study.follow_up:
        raise OptionError("Time to an event needs cs.coxph(), or cs.table2() for crude and adjusted hazard ratios.")
    model = study.model()
    return Fit(study, model, distinct((*study.scope.cohort.findings, *model_findings(model))))
