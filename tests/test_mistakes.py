"""Ordinary slips in a formula or a file give a result or a CardiostatError, never another exception."""

import random

import pytest

import cardiostat as cs

D = cs.datasets.cleveland()
FORMULAS = [
    "cad ~ age + sex * cp",
    "cad ~ log(chol) + I(age > 60) + ns(thalach, df = 3)",
    "cad ~ (age + sex)^2 - age:sex + offset(oldpeak / 10)",
    '~ cut(age, c(45, 65)) + I(cp %in% c("asymptomatic")) + factor(ca) | cad',
    'I(cad == "yes") ~ `age` + relevel(sex, ref = "male")',
    "Surv(age, cad) ~ chol + strata(sex)",
    "cad ~ . - thal",
]
SLIPS = [*"()+-*/~|,.:^=\"'`%!<&[]$0 ", "Age", "−", "“", "**", "()", "1e999", "NA", "log", "cad", "\n"]
TEXT = D.data.head(40).to_csv(index=False)
FILE_SLIPS = [*',;"\t\n\r .-%<\0', "\n\n", ",,", "NA", "1e999", "age", "é", "\ufeff", "2020-13-01", "1,5"]


def slip(text, inserts, rng):
    """One to three pieces lost, doubled, put in or typed over, or the end cut off."""
    for _ in range(rng.randint(1, 3)):
        start = int(len(text) * rng.random() ** rng.choice([1, 1 + (len(text) > 200) * 4]))
        end, new = start + rng.choice([1, 1, 3, 8]), rng.choice(inserts)
        kept = [text[end:], text[start:end] + text[start:], new + text[start:], new + text[end:], ""]
        text = text[:start] + rng.choices(kept, [3, 2, 3, 3, 1])[0]
    return text


def outcomes(jobs):
    for given, job in jobs:
        try:
            yield "result" if str(job(given)) else "nothing"
        except cs.CardiostatError:
            yield "refused"
        except Exception as error:
            pytest.fail(f"{given!r} raised {error!r}")


@pytest.mark.parametrize("function", [cs.glm, cs.table1, cs.coxph, cs.t_test], ids=lambda own: own.__name__)
def test_slips_in_a_formula(function, seed=0, count=250):
    rng = random.Random(seed)
    sources = [slip(rng.choice([*FORMULAS, "age ~ cad"]), SLIPS, rng) for _ in range(count)]
    assert set(outcomes((source, lambda own: function(own, D)) for source in sources)) <= {"result", "refused"}


def test_slips_in_a_text_file(tmp_path, seed=0, count=150):
    def read(text):
        (path := tmp_path / "cohort.csv").write_text(text, encoding="utf-8", newline="")
        return cs.table1("~ .", cs.read_data(path))

    rng = random.Random(seed)
    assert set(outcomes((slip(TEXT, FILE_SLIPS, rng), read) for _ in range(count))) == {"result", "refused"}


@pytest.mark.parametrize("suffix", ["xlsx", "dta", "parquet", "csv.gz"])
def test_a_file_cut_short_or_misnamed(suffix, tmp_path):
    frame, path = D.data[["age", "chol"]], tmp_path / f"cohort.{suffix}"
    {"xlsx": frame.to_excel, "dta": frame.to_stata, "parquet": frame.to_parquet, "csv.gz": frame.to_csv}[suffix](path)
    whole = path.read_bytes()

    def read(damage):
        (damaged := tmp_path / f"damaged.{damage[1]}").write_bytes(whole[: damage[0]])
        return cs.read_data(damaged)

    cut = [(size, suffix) for size in random.Random(0).sample(range(len(whole)), 15)]
    misnamed = [(None, other) for other in ("csv", "xlsx", "sav", "dta", "xpt", "sas7bdat", "parquet")]
    assert set(outcomes((damage, read) for damage in cut + misnamed)) - {"result"} == {"refused"}
