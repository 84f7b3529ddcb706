import logging
import re
import shutil
import threading

import numpy as np
import pandas as pd
import pytest

import cardiostat as cs
from cardiostat.calculator.server import make_server

TOKEN = "a-token-of-some-length"
PATIENT = {"age": 61.0, "weight": 92.0, "height": 175.0, "smoking": "former <5 y"}


@pytest.fixture(scope="module")
def cohort():
    """Simulated."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"age": rng.uniform(40, 75, 300), "weight": rng.normal(80, 12, 300), "height": rng.normal(172, 8, 300)}
    )
    frame["smoking"] = rng.choice(["never", "former <5 y", "current"], 300)
    frame["died"] = (rng.logistic(size=300) < (frame["age"] - 60) / 10 + (frame["weight"] - 80) / 15) * 1
    book = {"age": {"label": "Age", "unit": "years", "range": (18, 110)}, "weight": {"label": "Weight", "unit": "kg"}}
    return cs.Cohort(frame, book).derive(bmi="weight / (height / 100)^2")


@pytest.fixture(scope="module")
def fit(cohort):
    return cs.glm("died ~ age + bmi + smoking", cohort)


@pytest.fixture(scope="module")
def form(fit):
    return cs.calculator(fit)


def typed(form, **changes):
    return {field.key: (PATIENT | changes)[field.seen.variable.name] for field in form.form.fields}


def risk_in(response):
    return float(re.search(r'data-risk="([^"]+)"', response.text)[1])


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium on the path")
def test_in_a_browser(form, fit):
    from playwright.sync_api import sync_playwright

    server = make_server(form, "127.0.0.1", 0, None)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        with sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"http://127.0.0.1:{server.effective_port}/")
            page.get_by_label("Age, years").fill("sixty")
            page.get_by_label("Weight, kg").fill("92")
            page.get_by_label("height").fill("175")
            page.get_by_label("smoking").select_option("former <5 y")
            page.get_by_role("button").click()
            assert page.locator("input[aria-invalid] + .error").inner_text() == "Enter a number in years."
            page.get_by_label("Age, years").fill("61")
            page.get_by_role("button").click()
            expected = fit.predict(PATIENT | {"bmi": 92 / 1.75**2}, interval=True).iloc[0]
            assert page.locator("#risk").inner_text() == f"{expected['estimate']:.1%}"
            assert (
                f"{100 * expected['conf_low']:.1f} to {expected['conf_high']:.1%}"
                in page.locator("#limits").inner_text()
            )
            assert all(text in page.inner_text("main") for text in ("For research only", "AUC"))
    finally:
        server.trigger.pull_trigger(lambda: server.asyncore.close_all(server._map))
        thread.join(5)
        server.task_dispatcher.shutdown()


def test_any_learner_and_any_chain_of_derivations(cohort):
    data = cohort.derive(older="age - mean(age)").cut("bmi", [25, 30]).recode("smoking", {"former <5 y": "current"})
    model = cs.fit_model("died ~ older + bmi + smoking", data, model="knn")
    form = cs.calculator(model, validation=cs.validate(model, resamples=cs.vfold(3)))
    response = form.app().test_client().post("/", data=typed(form, weight="92,0"))
    expected = model.predict({"older": 61 - cohort["age"].mean(), "bmi": "≥30", "smoking": "current"})[0]
    assert risk_in(response) == pytest.approx(expected)
    assert "confidence interval" not in response.text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"age": ""}, "Enter a number"),
        ({"age": "1e999"}, "Enter a number"),
        ({"age": "5"}, "from 18 to 110 years"),
        ({"weight": "1,200"}, "two things"),
        ({"smoking": '"><script>'}, "Choose one"),
        ({"height": "0"}, "no risk for these values"),
    ],
)
def test_bad_input(form, changes, message, caplog, capsys):
    with caplog.at_level(logging.DEBUG):
        response = form.app().test_client().post("/", data=typed(form, **changes))
    assert (response.status_code, response.headers["Cache-Control"]) == (422, "no-store")
    assert message in response.text
    assert not re.search("data-risk|<script>", response.text)
    assert (caplog.text, capsys.readouterr().err, response.headers.get("Set-Cookie")) == ("", "", None)


def test_values_beyond_the_training_data_get_a_notice(form):
    assert not form.answer(PATIENT).notices
    notices = form.answer(PATIENT | {"age": 95, "height": 1.75}).notices
    assert [text.split()[0] for text in notices] == ["Age", "height", "bmi"]


def test_only_loopback_needs_no_token(form, monkeypatch):
    monkeypatch.setattr("waitress.create_server", lambda app, host, **options: host)
    for host in ("0.0.0.0", "::", "", "*", "192.0.2.1", "example.org"):
        with pytest.raises(cs.OptionError, match="Pass token="):
            form.serve(host)
    assert make_server(form, "0.0.0.0", 0, TOKEN) == "0.0.0.0"
    with pytest.raises(cs.OptionError, match="at least 16"):
        form.serve("0.0.0.0", token="1234")


def test_who_is_answered(form):
    plain, locked = form.app().test_client(), form.app(TOKEN).test_client()
    assert plain.get("/").status_code == 200
    assert plain.get("/", environ_base={"REMOTE_ADDR": "192.0.2.1"}).status_code == 403
    assert plain.get("/", headers={"Host": "example.org"}).status_code == 403
    assert [locked.get("/", auth=auth).status_code for auth in (None, ("", "wröng"), ("", TOKEN))] == [401, 401, 200]
    assert locked.post("/", data=typed(form)).status_code == 401
    assert locked.get("/", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_answer_keeps_the_rules_of_the_page():
    d = cs.datasets.cleveland().declare("age", range=(18, 110))
    fit = cs.glm("cad ~ age + sex", d)
    form = cs.calculator(fit)
    assert form.answer({"AGE": 60, "sex": "Male"}).risk == fit.predict({"age": [60], "sex": ["male"]}).iloc[0]
    with pytest.raises(cs.DataError, match="from 18 to 110"):
        form.answer({"age": 600, "sex": "male"})
    with pytest.raises(cs.OptionError, match="validation is for exang"):
        cs.calculator(fit, validation=cs.validate(cs.glm("exang ~ age", d)))


@pytest.mark.parametrize(("formula", "model"), [("cad ~ age + cp", "logistic"), ("cad ~ age", "tree")])
def test_another_models_performance_is_refused(formula, model):
    d = cs.datasets.cleveland()
    other = cs.validate(formula, d, model=model, resamples=cs.vfold(3))
    with pytest.raises(cs.OptionError, match="other predictors or another learner"):
        cs.calculator(cs.glm("cad ~ age", d), validation=other)
