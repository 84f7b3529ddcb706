import numpy as np
import pandas as pd
import pytest

import cardiostat as cs


@pytest.fixture(params=["file", "folder"])
def stored(request, tmp_path):
    """Simulated rows, and where they are kept. The folder's site is in its file names alone."""
    rng, n = np.random.default_rng(3), 900
    d = pd.DataFrame(
        {
            "ill": rng.choice(["no", "yes"], n),
            "age": rng.normal(60, 9, n).round(1),
            "crp": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n)),
            "smoking": rng.choice(["never", "former", "current", None], n),
            "sbp": np.where(rng.random(n) < 0.03, 999, rng.normal(130, 15, n).round()),
            "constant": 1,
            "site": np.sort(rng.choice(["east", "west"], n)),
        }
    )
    d.to_parquet(path := tmp_path / "cohort.parquet", partition_cols=["site"] if request.param == "folder" else None)
    return d, path


@pytest.mark.parametrize(
    "job",
    [
        lambda d: cs.table1("~ . - constant | ill", d),
        lambda d: cs.table1("~ log(crp) + I(age > 60) + I(crp / age) | site", d),
        lambda d: cs.rank_features("ill ~ .", d),
        lambda d: cs.rank_features("ill ~ crp + smoking", d, method="logistic", adjust_for=["age", "site"]),
    ],
)
def test_a_file_gives_what_its_rows_give_in_memory(stored, job):
    book = {"sbp": {"missing": [999]}}
    streamed, whole = cs.scan_parquet(stored[1], codebook=book), cs.Cohort(stored[0], book)
    pd.testing.assert_frame_equal(job(streamed).tidy(), job(whole).tidy())


def test_a_path_is_read_by_column_and_its_codes_are_seen(stored):
    assert cs.table1("~ age | ill", stored[1]).tidy().equals(cs.table1("~ age | ill", stored[0]).tidy())
    with pytest.raises(cs.DataError, match="'sbp' is 999"):
        cs.table1("~ sbp | ill", stored[1])


def test_the_audit_checks_columns_and_says_what_it_left(stored):
    streamed, whole = ({(f.code, f.variables) for f in cs.audit("ill ~ .", d).findings} for d in stored[::-1])
    assert {variables for _, variables in streamed} >= {("sbp",), ("constant",)}
    assert {code for code, _ in streamed - whole} == {"not-checked"}


def test_other_functions_say_how_to_load_it(stored):
    with pytest.raises(cs.CardiostatError, match="read_data"):
        cs.glm("ill ~ age", cs.scan_parquet(stored[1]))


def test_a_file_that_is_not_parquet(tmp_path):
    (tmp_path / "cohort.parquet").write_text("age\n1\n")
    with pytest.raises(cs.FileError, match="as Parquet"):
        cs.table1("~ age", tmp_path / "cohort.parquet")


def test_a_codebook_applies_as_it_does_in_memory(stored):
    book = [cs.Variable("SBP", "Systolic pressure", missing=("999",))]
    streamed, whole = (
        cs.table1("~ sbp + age | ill", read(stored[1], codebook=book)) for read in (cs.scan_parquet, cs.read_data)
    )
    assert "Systolic pressure" in str(streamed)
    pd.testing.assert_frame_equal(streamed.tidy(), whole.tidy())
