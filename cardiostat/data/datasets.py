"""The embedded cohort."""

from importlib.resources import files

import pandas as pd

from cardiostat.data.cohort import Cohort

_NO_YES = {0: "no", 1: "yes"}
_CLEVELAND: dict[str, dict] = {
    "age": {"label": "Age", "unit": "years", "range": (18, 110), "cuts": (40, 50, 60), "direction": "positive"},
    "sex": {"label": "Sex", "levels": {0: "female", 1: "male"}, "direction": "positive"},
    "cp": {
        "label": "Chest pain",
        "levels": {1: "typical angina", 2: "atypical angina", 3: "non-anginal pain", 4: "asymptomatic"},
    },
    "trestbps": {
        "label": "Resting systolic pressure",
        "unit": "mmHg",
        "range": (60, 260),
        "cuts": (120, 140, 160),
        "direction": "positive",
    },
    "chol": {
        "label": "Serum cholesterol",
        "unit": "mg/dL",
        "range": (70, 700),
        "cuts": (200, 240),
        "direction": "positive",
    },
    "fbs": {"label": "Fasting glucose > 120 mg/dL", "levels": _NO_YES, "direction": "positive"},
    "restecg": {"label": "Resting ECG", "levels": {0: "normal", 1: "ST-T abnormality", 2: "LV hypertrophy"}},
    "thalach": {"label": "Peak heart rate", "unit": "beats/min", "range": (50, 220), "direction": "negative"},
    "exang": {"label": "Exercise-induced angina", "levels": _NO_YES, "direction": "positive"},
    "oldpeak": {
        "label": "Exercise ST depression",
        "unit": "mm",
        "range": (-3, 10),
        "cuts": (1, 2),
        "direction": "positive",
    },
    "slope": {
        "label": "Peak exercise ST slope",
        "levels": {1: "upsloping", 2: "flat", 3: "downsloping"},
        "ordered": True,
        "direction": "positive",
    },
    "ca": {
        "label": "Vessels seen on fluoroscopy",
        "levels": (0, 1, 2, 3),
        "ordered": True,
        "range": (0, 3),
        "direction": "positive",
    },
    "thal": {"label": "Thallium scan", "levels": {3: "normal", 6: "fixed defect", 7: "reversible defect"}},
    "cad": {"label": "Coronary artery disease", "levels": _NO_YES, "event": "yes"},
}


def cleveland() -> Cohort:
    """The 303 Cleveland Clinic patients of the UCI Heart Disease data, with a full codebook.

    ``cad`` is a narrowing of over 50% in a major vessel at angiography (139 patients). Six values are missing.
    The data were collected by Andras Janosi, William Steinbrunn, Matthias Pfisterer and Robert Detrano, and are
    given out by the UCI Machine Learning Repository. The codebook's labels, ranges, cut points and expected
    directions are cardiostat's. Its codes are UCI's, so it also fits the files of the other three hospitals.

    >>> d = cleveland()
    >>> len(d), int((d.data["cad"] == "yes").sum())
    (303, 139)
    """
    with files("cardiostat.data").joinpath("cleveland.csv").open("rb") as file:
        return Cohort(pd.read_csv(file), _CLEVELAND)
