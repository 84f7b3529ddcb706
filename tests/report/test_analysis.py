"""The main job, on simulated files that are as untidy as real ones."""

import re

import numpy as np
import pandas as pd
import pytest

import cardiostat as cs
from cardiostat.cli.advice import in_shell_terms
from cardiostat.data.scope import Scope
from cardiostat.describe.hindsight import after_outcome
from cardiostat.report import analysis

N = 400


@pytest.fixture(scope="module")
def study():
    """What was known at entry, and what was recorded later."""
    rng = np.random.default_rng(5)
    age = rng.normal(62, 9, N).round(1)
    death_time, relapse_time = rng.exponential(6 * np.exp((62 - age) / 20)), rng.exponential(5, N)
    end = np.minimum(death_time, rng.uniform(2, 8, N))
    died = (death_time == end) * 1
    before = {
        "age": age,
        "troponin": rng.normal(3.6 * died, 1),  # an AUC of 0.99
        "rapid_test": np.where(rng.random(N) < 0.96, died, 1 - died),
        "specific_sign": died * (rng.random(N) < 0.5),
        "mmse": np.minimum(rng.normal(30 - 7 * died, 2).round(), 30),
        "prothrombin_time": rng.normal(12 + died, 1),
        "father_died": rng.integers(0, 2, N),
        "prior_relapse": rng.integers(0, 2, N),
        "mortality_risk": rng.uniform(0, 50, N) + 20 * died,
        "width": rng.normal(size=N) + died,
        "albumin": np.where(rng.random(N) < 0.15 + 0.25 * died, np.nan, rng.normal(40, 4, N)),
    }
    later = {
        "futime": end,
        "rtime": np.minimum(relapse_time, end),
        "v1": (relapse_time < end) * 1,
        "v2": np.where(np.arange(N) < 2, 1 - died, died),
        "v3": np.where(died, rng.choice(["cancer", "heart", "other"], N), None),
        "v4": np.where(died, np.nan, rng.normal(70, 9, N)),
        "v5": np.where(died, np.minimum(end, 4.9) * 60, 300),
        "v6": age + end,
        "v7": np.log(end),
        "v8": np.where(end > 1, rng.normal(size=N), np.nan),
        "v9": died * rng.integers(0, 9, N),
        "Length of stay": rng.poisson(8, N),
        "dead_30d": died * (end < 0.5),
        "where": rng.choice(["home", "hospice", "expired"], N),
    }
    return pd.DataFrame(before | later | {"died": died}), set(later)


def found_in(data, outcome):
    scope = Scope(data)
    columns = [scope.column(name) for name in data if name != outcome]
    return set(after_outcome(columns, data[outcome].to_numpy(), [scope.variable(outcome)]))


def test_later_columns_are_found_and_excellent_markers_kept(study):
    data, later = study
    assert found_in(data, "died") == later
    assert found_in(data.sample(frac=1, random_state=1).assign(died=lambda d: 1 - d["died"]), "died") == later


def test_the_parts_of_a_composite_outcome(rng):
    data = pd.DataFrame({name: rng.random(N) < 0.1 for name in ("mi", "stroke", "pci", "smoker")}) * 1
    assert found_in(data.assign(y=data[["mi", "stroke", "pci"]].max(axis=1)), "y") == {"mi", "stroke", "pci"}


def ranked(report):
    return {name for result in report.results if hasattr(result, "top") for name in result.top(99)}


@pytest.fixture
def quick(monkeypatch):
    """Only the logistic baseline, since these tests are not about the learners."""
    monkeypatch.setattr("cardiostat.predict.comparison._baselines", lambda rows: (["logistic"], []))


def test_the_report_rests_on_none_and_says_so_first(study, quick):
    data = study[0][["age", "width", "futime", "v4", "died"]]
    report = cs.analyze("died ~ .", data)
    comparison = next(result for result in report.results if hasattr(result, "folds"))
    assert ranked(report) == set(comparison.folds()["selected"][0]) == {"age", "width"}
    first_page = " ".join(repr(report).partition("Audit")[0].split())
    assert "'futime', since it is a time of follow-up" in first_page
    assert 'keep=["futime"]' in first_page


@pytest.mark.parametrize(("formula", "options"), [("died ~ . + futime", {}), ("died ~ .", {"keep": "FUTIME"})])
def test_a_column_can_be_put_back_or_left_out(study, quick, formula, options):
    report = cs.analyze(formula, study[0][["age", "width", "futime", "died"]], exclude="width", **options)
    assert ranked(report) == {"age", "futime"}
    assert ("leakage", ("futime",)) in [(finding.code, finding.variables) for finding in report.findings]


@pytest.mark.parametrize("part", ["audit", "table1", "rank_features", "table2", "compare_models"])
def test_a_part_that_fails_costs_no_other(study, quick, monkeypatch, tmp_path, part):
    monkeypatch.setattr(analysis, part, lambda *arguments, **options: np.linalg.inv(np.zeros((2, 2))))
    report = cs.analyze("died ~ age + width", study[0].head(60))
    assert len(report.results) == 4
    assert "could not be computed" in repr(report).partition("Data\n")[0]


def test_a_mistake_in_the_call_still_stops_it(study):
    for options in ({"adjust": "agee"}, {"exclude": "agee"}, {"workers": 0}, {"exclude": "age"}):
        with pytest.raises(cs.CardiostatError):
            cs.analyze("died ~ age", study[0], **options)


def test_a_wide_untidy_export(study, quick, rng):
    data = study[0][["age", "albumin", "died"]].copy()
    data.loc[:8, "age"], data.loc[9, "albumin"] = 999, np.inf
    sparse = {"sodium": np.where(rng.random(N) < 0.5, np.nan, rng.normal(140, 3, N))}
    slips = {f"lab_{i}": np.r_[5e4, rng.normal(100, 5, N - 1)] for i in range(12)}
    empty = {f"form_{i}": np.nan for i in range(300)}
    report = cs.analyze("died ~ .", pd.concat([data, pd.DataFrame(sparse | slips | empty)], axis=1))
    text = " ".join(repr(report).split())
    assert repr(report).count("•") < 30
    assert text.count("form_") < 10
    assert "'age' is 999 in 9 rows" in text
    complete = (np.isfinite(data["albumin"]) & (data["age"] < 999) & ~np.isnan(sparse["sodium"])).sum()
    assert set(re.findall(r"(\d+) of 400 rows have the outcome and every", text)) == {str(complete)}


def test_the_command_line_hears_no_python(rng, quick):
    data = pd.DataFrame({"patient_id": np.arange(120) // 2, "x": rng.normal(size=120), "y": rng.integers(0, 2, 120)})
    data["grade"] = rng.integers(1, 5, 120)
    data["sex"] = rng.choice(["male", "Male", "female"], 120)
    data["rare"] = np.where((data["y"] == 1) & (rng.random(120) < 0.1), "yes", "no")
    data["dthdte"] = np.where(data["y"], rng.integers(0, 999, 120), np.nan)
    text = repr(cs.analyze("y ~ .", pd.concat([data, data.head(5)])).reworded(in_shell_terms))
    assert re.findall(r"\bcs\.\w+|\w+\(\)|\b[a-z_]+=\S+|\w+_test", text) == []
    assert all(option in text for option in ("--keep", "--independent", "--continuous"))


def test_a_time_that_only_the_closing_date_gives_away(rng):
    born, span = rng.integers(1880, 1960, N), rng.normal(72, 12, N).round()
    data = pd.DataFrame({"born": born, "v1": np.minimum(span, 1992 - born), "y": (span < 1992 - born) * 1})
    assert found_in(data, "y") == {"v1"}


def test_a_code_that_the_file_uses_counts_in_a_single_row(study, quick):
    data = study[0][["age", "mmse", "father_died", "died"]].copy()
    data.loc[:8, "age"], data.loc[9, "mmse"], data.loc[10, "father_died"] = -9, -9, -9
    found = [f.variables[0] for f in cs.analyze("died ~ .", data).findings if f.code == "code-as-missing"]
    assert found == ["age", "mmse", "father_died"]


@pytest.mark.parametrize("name", ["futime", "followup_days_from_baseline", "days_since_randomisation"])
def test_a_follow_up_of_under_one_year(study, name):
    data = study[0][["age", "died"]].assign(
        **{name: study[0]["futime"] / 8, "years_since_quitting": study[0]["age"] % 7}
    )
    assert found_in(data, "died") == {name}


def test_times_with_short_names(study):
    names = {
        "futime": "srv",
        "died": "srv.s",
        "rtime": "rel",
        "v1": "rel.s",
        "troponin": "er",
        "rapid_test": "er_status",
    }
    data = study[0][list(names)].rename(columns=names).assign(er=lambda d: np.exp(d["er"]))
    assert found_in(data, "srv.s") == {"srv", "rel", "rel.s"}


def test_the_outcome_before_its_cut_and_at_a_later_time(rng):
    exact = rng.normal(size=2000)
    data = pd.DataFrame({"score": exact.round(2), "pain_6m": (exact > 0.5) * 1})
    data = data.assign(pain_3m=rng.integers(0, 2, 2000), pain_12m=rng.integers(0, 2, 2000))
    assert found_in(data, "pain_6m") == {"score", "pain_12m"}


def test_the_report_says_what_was_done_to_a_survey(rng):
    height, weight = rng.normal(1.7, 0.08, N), rng.normal(75, 12, N)
    data = pd.DataFrame({"height": height, "weight": weight, "bmi": weight / height**2, "died": rng.integers(0, 2, N)})
    data = data.assign(age=np.where(np.arange(N) < 9, 999, rng.integers(30, 80, N)), WTMEC2YR=rng.uniform(1, 9, N))
    data = pd.concat([data, data[:40]], ignore_index=True).assign(futime=rng.uniform(1, 9, N + 40), ward=0)
    document = cs.analyze("died ~ . - ward", data, exclude="ward")
    text = " ".join(str(document).split())
    assert "taken as missing in 'age'" in text
    assert "changed no value" not in text
    assert "sampling units: 'WTMEC2YR'. This report is unweighted" in text
    assert "all but determine 'height', 'weight' and 'bmi'" in text
    assert "repeat an earlier one" not in text


def test_clusters_in_the_formula_cost_no_part(study):
    data = study[0].assign(ward=np.arange(N) // 10)
    codes = [finding.code for finding in cs.analyze("died ~ age + width + cluster(ward)", data).findings]
    assert "not-computed" not in codes
    assert "clustered" in codes


def test_the_age_at_entry_stays_beside_the_age_at_exit(study):
    entry = study[0]["age"].round()
    data = pd.DataFrame({"entry": entry, "exit": entry + study[0]["futime"] // 2, "died": study[0]["died"]})
    assert found_in(data, "died") == {"exit"}
