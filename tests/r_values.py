"""R's committed values (see ``reference/``), and the cohorts they were computed on."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import cardiostat as cs

FOLDER = Path(__file__).parent / "reference"
SHARED = Path(__file__).parents[2] / "shared"
TOLERANCE = 1e-6
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public cohorts are not beside the checkout")


@cache
def cohort(name):
    return cs.datasets.cleveland() if name == "cleveland" else cs.read_data(FOLDER / f"simulated_{name}.csv")


def cases(file, *calls):
    """Parametrise a test over R's cases for these functions."""
    found = [case for case in json.loads((FOLDER / f"{file}.json").read_text()) if case["call"] in calls]
    assert found
    for case in found:
        case["options"] = case["options"] or {}
    names = [f"{case['call']}-{case['data']}-{case['formula']}-{case['options']}" for case in found]
    return pytest.mark.parametrize("case", found, ids=names)


def run(case):
    return getattr(cs, case["call"])(case["formula"], cohort(case["data"]), **case["options"])


def numbers(values):
    return np.array([np.nan if value == "NA" else float(value) for value in np.ravel(np.array(values, object))])


def agree(ours, theirs, what="", rtol=TOLERANCE, atol=1e-12):
    np.testing.assert_allclose(np.ravel(ours).astype(float), numbers(theirs), rtol=rtol, atol=atol, err_msg=what)


def shared_case(name):
    return json.loads((SHARED / "cases" / f"{name}.json").read_text())


def hospital(file):
    """One of the other three UCI hospitals, under the embedded cohort's codebook."""
    book = cs.datasets.cleveland().codebook
    names = [*list(book)[:-1], "num"]
    return cs.read_data(SHARED / "data/uci-heart" / file, names=names, na=["-9"], codebook=book).derive(cad="num > 0")


@cache
def r_default(topic):
    """What ``reference/defaults.R`` found, mostly on the cohort "drawn"."""
    return json.loads((FOLDER / "defaults.json").read_text())[topic]
