"""``calculator``: a model, the form that feeds it, and what is known of its performance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cardiostat.calculator.form import Form, build_form
from cardiostat.calculator.server import make_app, make_server
from cardiostat.core.arguments import checked
from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.numbers import Interval, Percent, level_percent, with_interval
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.style import phrase
from cardiostat.core.terminal import for_terminal
from cardiostat.core.words import plural, sentence_case
from cardiostat.data.flow import Seen
from cardiostat.models.glm import Fit
from cardiostat.predict.assessment import Assessment
from cardiostat.predict.optimism import Optimism
from cardiostat.predict.performance import METRICS
from cardiostat.predict.predictor import Predictor
from cardiostat.predict.subjects import as_subject, task_of
from cardiostat.predict.validation import validate

SHOWN = ("auc", "calibration_slope", "calibration_intercept", "brier")


@dataclass(frozen=True)
class Answer:
    risk: float
    text: str
    limits: str
    notices: list[str]


@checked
@dataclass(frozen=True, repr=False, eq=False)
class Calculator:
    """A web form for one model; see :func:`calculator`."""

    model: Fit | Predictor
    form: Form
    title: str
    about: str
    performance: dict[str, str]
    validation: str

    def answer(self, values: Mapping[str, float | str]) -> Answer:
        """The risk for one patient's raw inputs, from the model's own ``predict``."""
        patient = self.form.patient(values := self.form.checked(values))
        risk, low, high = self.model.predict(patient, interval=True).iloc[0]
        if not 0 <= risk <= 1 or any(patient[seen.variable.name].isna().any() for seen in self.form.inputs):
            raise DataError("The model has no risk for these values.")
        level = level_percent(self.model.model.method.conf_level if isinstance(self.model, Fit) else 0.95)
        limits = phrase(
            f"{level} confidence interval ", Interval(Percent(100 * max(low, 0)), Percent(100 * min(high, 1))), "%"
        )
        return Answer(
            risk,
            phrase(Percent(100 * risk), "%"),
            "" if math.isnan(low) else limits,
            self.form.notices(values, patient),
        )

    def app(self, token: str | None = None) -> Any:
        """The Flask application. Without a token it answers loopback alone."""
        return make_app(self, token)

    def serve(self, host: str = "127.0.0.1", port: int = 8000, token: str | None = None) -> None:
        """Serve the form until interrupted. Any address but loopback needs a ``token``, which is the password."""
        server = make_server(self, host, port, token)
        name = f"[{host}]" if ":" in host else host
        title = for_terminal(self.title)
        print(f"{title}: http://{name}:{getattr(server, 'effective_port', port)}/  (Ctrl-C stops it)", flush=True)
        try:
            server.run()
        finally:
            server.close()

    def __repr__(self) -> str:
        inputs = ", ".join(field.seen.variable.name for field in self.form.fields)
        return for_terminal(f"{self.title}, from {inputs}")


def _inputs(model: Fit | Predictor) -> list[str]:
    return list(model.inputs if isinstance(model, Predictor) else model.model.frame.inputs.columns)


def _is_same(model: Fit | Predictor, other: object) -> bool:
    """A refit of the same learner on the same variables counts."""
    if not isinstance(other, Fit | Predictor):
        return False
    learners = {each.learner.name if isinstance(each, Predictor) else "logistic" for each in (model, other)}
    return len(learners) == 1 and set(_inputs(model)) == set(_inputs(other))


@checked
def calculator(
    model: Fit | Predictor, *, validation: Optimism | Assessment | None = None, title: str | None = None
) -> Calculator:
    """A web form that gives one patient's risk from a model of :func:`glm` or :func:`fit_model`.

    The fields come from the codebook; a derived variable is asked for by its sources. The page shows
    ``validation``, by default that of :func:`validate`, as TRIPOD+AI asks (Collins and others, BMJ 2024;385:e078378).
    Serving needs the ``calculator`` extra. No input is stored or logged.

    >>> import cardiostat as cs
    >>> form = cs.calculator(cs.glm("cad ~ age + sex", cs.datasets.cleveland()))
    >>> form.answer({"age": 60, "sex": "male"}).text
    '65.3%'
    """
    model = as_subject(model)
    task = task_of(model, DEFAULT_SEED)
    if isinstance(model, Predictor) and (not model.trained.fitted.gives_risk or model.learner.class_weight):
        raise OptionError("This model's scores are not risks. Fit it without class weights, and with calibrate=True.")
    names = _inputs(model)
    if not names:
        raise OptionError("The model has no predictor, so there is nothing to ask for.")
    form = build_form(task.scope, (Seen.of(task.scope.column(name).take(task.rows)) for name in names))
    checked = validate(model) if validation is None else validation
    if not isinstance(checked, Optimism | Assessment) or checked.tidy()["model"].nunique() > 1:
        raise OptionError("validation must be the result of cs.validate() for this model.")
    if (other := checked.task.outcome).statement() != task.outcome.statement():
        raise OptionError(f"validation is for {other.name} = {other.event}. Pass cs.validate() of this model.")
    if not _is_same(model, checked.validated):
        raise OptionError("validation is for other predictors or another learner. Pass cs.validate() of this model.")
    rows = checked.tidy().set_index("metric").loc[list(SHOWN)]
    performance = {
        METRICS[r.Index]: phrase(*with_interval(r.estimate, r.conf_low, r.conf_high)) for r in rows.itertuples()
    }
    what = model.learner.title if isinstance(model, Predictor) else sentence_case(model.model.method.model_name())
    about = (
        f"{what}, developed on {plural(len(task.y), 'patient')} with {plural(task.y.sum(), 'event')}. "
        f"{task.outcome.statement()}"
    )
    how = f"Estimates with {level_percent(checked.conf_level)} limits. {checked.description}"
    return Calculator(model, form, title or f"Risk of {task.subject}", about, performance, how)
