import runpy
import sys
from pathlib import Path

import clinical_knowledge
import pandas as pd
import pytest
from r_values import SHARED, needs_shared

import cardiostat as cs

FOLDER = Path(__file__).parents[2] / "analyses"
# The paper's Tables 2 and 4, as printed.
PRINTED = {
    (
        "plain",
        "pearson",
        4,
    ): "oldpeak .4349 thalach .4337 exang .4284 cp .4141 ca .4112 thal .3739 slope .3246 sex .3114 "
    "age .2278 restecg .1820 trestbps .1143 chol .1119 fbs .0176",
    ("plain", "chi2_sklearn", 2): "thalach 180.99 ca 62.23 oldpeak 59.04 cp 51.82 exang 35.41 chol 29.21 age 22.81 "
    "sex 8.15 slope 7.45 trestbps 6.72 thal 5.72 restecg 4.69 fbs 0.08",
    ("one-hot", "pearson", 4): "thal_2 .5387 cp_0 .5059 thal_3 .5000 oldpeak .4349 thalach .4337 exang .4284 ca .4112 "
    "slope_2 .3751 slope_1 .3625 sex .3114 cp_2 .2998 cp_1 .2554",
    ("one-hot", "chi2_sklearn", 2): "thalach 180.99 ca 62.23 oldpeak 59.04 thal_3 44.24 cp_0 39.16 exang 35.41 "
    "thal_2 35.40 chol 29.21 age 22.81 slope_2 20.40 slope_1 20.10 cp_2 17.98",
}


@pytest.mark.parametrize(("coding", "method", "digits"), PRINTED)
def test_the_papers_tables(coding, method, digits):
    _, plain, one_hot = clinical_knowledge.as_in_the_paper(clinical_knowledge.recoded_copy())
    words = PRINTED[coding, method, digits].split()
    found = cs.rank_features("target ~ .", plain if coding == "plain" else one_hot, method=method).tidy()
    assert (len(plain), round(plain["sex"].mean(), 2), round(plain["target"].mean(), 2)) == (282, 0.70, 0.56)
    assert found["variable"].tolist()[: len(words) // 2] == words[::2]
    assert found["score"].abs().round(digits).tolist()[: len(words) // 2] == list(map(float, words[1::2]))


@needs_shared
def test_the_derived_copy_is_the_circulated_one():
    ours, theirs = clinical_knowledge.recoded_copy().data, pd.read_csv(SHARED / "data/cleveland-recoded.csv")
    assert sorted(ours.to_numpy().tolist()) == sorted(theirs.to_numpy().tolist())


def report_of(script, monkeypatch, tmp_path, *arguments):
    monkeypatch.setattr(sys, "argv", [f"{script}.py", "--quick", "--out", str(tmp_path), *arguments])
    runpy.run_path(str(FOLDER / f"{script}.py"), run_name="__main__")
    return (tmp_path / f"{script}.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("clinical_knowledge", "may mean no disease"),
        ("expert_in_the_loop", "Chosen inside folds"),
        ("floating_window", "Chosen in training"),
        ("stress_echo", "305 of 364"),
        ("image_fusion", "Capped inside folds"),
        ("validity", "selecting first"),
    ],
)
def test_a_script_runs(script, expected, monkeypatch, tmp_path):
    assert expected in report_of(script, monkeypatch, tmp_path)


@needs_shared
@pytest.mark.parametrize(
    ("script", "data", "expected"),
    [
        ("expert_in_the_loop", "z-alizadeh-sani.csv", "wall motion"),
        ("floating_window", "uci-heart", "Switzerland"),
        ("stress_echo", "stress-echo.csv", "restwma"),
    ],
)
def test_a_script_takes_its_stand_in(script, data, expected, monkeypatch, tmp_path):
    assert expected in report_of(script, monkeypatch, tmp_path, "--data", str(SHARED / "data" / data))


@pytest.mark.imaging
def test_fusion_with_a_folder_of_images(monkeypatch, tmp_path):
    cs.simulate_echo(tmp_path, dict.fromkeys(range(30), 0.3), frames=1)
    pd.DataFrame({"mrn": range(30), "ill": [0, 1] * 15, "age": [50.5, 61, 47] * 10}).to_csv(
        tmp_path / "d.csv", index=False
    )
    given = {
        "data": tmp_path / "d.csv",
        "images": tmp_path / "images",
        "masks": tmp_path / "masks",
        "id": "mrn",
        "outcome": "ill",
    }
    assert "fused: Support" in report_of(
        "image_fusion", monkeypatch, tmp_path, *(f"--{k}={v}" for k, v in given.items())
    )
