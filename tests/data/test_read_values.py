"""A value is the same whichever format held it. All files here are simulated."""

import gzip
from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from r_values import SHARED, needs_shared

import cardiostat as cs
from cardiostat.data.precision import as_typed, as_typed_in_file, from_truncated

SMOKING = {1: "never", 2: "former", 3: "current"}
WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}
LABELS = {"hba1c": "HbA1c", "sbp": "Systolic pressure", "smoke": "Smoking"}


def drawn_cohort(rng, rows=120):
    """As it was typed, with NaN where a value is not known."""
    frame = pd.DataFrame(
        {
            "hba1c": rng.normal(5.7, 0.3, rows).round(1),
            "sbp": rng.integers(100, 180, rows).astype(float),
            "smoke": rng.integers(1, 4, rows).astype(float),
            "sex": rng.choice(["female", "male"], rows),
            "seen": pd.Timestamp("2020-12-20") + pd.to_timedelta(rng.integers(0, 25, rows), "D"),
        }
    )
    for name in ("hba1c", "sbp", "smoke", "seen"):
        frame[name] = frame[name].mask(rng.random(rows) < 0.1)
    return frame


def in_every_format(frame, folder, write_workbook):
    """Cohorts from files that keep HbA1c in single precision, and an unknown pressure as 999."""
    stored = frame.assign(hba1c=frame["hba1c"].astype("float32"), sbp=frame["sbp"].fillna(999))
    book = {name: {"label": label} for name, label in LABELS.items()}
    book["sbp"]["missing"], book["smoke"]["levels"] = [999], SMOKING
    widened = stored.astype({"hba1c": float})

    stored.to_csv(folder / "a.csv", index=False)
    widened.to_csv(folder / "b.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-16")
    widened.to_csv(folder / "c.tsv", index=False, sep="\t", float_format="%.8g")
    (folder / "a.csv.gz").write_bytes(gzip.compress((folder / "a.csv").read_bytes()))
    write_workbook([list(stored), *widened.astype(object).where(widened.notna(), None).to_numpy()], name="a.xlsx")
    stored.to_parquet(folder / "a.parquet")
    stored.to_parquet(folder / "parts", partition_cols=["sex"])
    pyreadstat.write_xport(widened, folder / "a.xpt", variable_format={"seen": "DATETIME20."})
    for name in ("a.csv", "b.csv", "c.tsv", "a.csv.gz", "a.xlsx", "a.parquet", "parts", "a.xpt"):
        yield name, cs.read_data(folder / name, codebook=book)
    yield "frame", cs.Cohort(stored, book)
    yield "nullable frame", cs.Cohort(stored.astype({"hba1c": "Float32"}), book)

    in_the_file = {"column_labels": LABELS, "variable_value_labels": {"smoke": SMOKING}}
    pyreadstat.write_sav(widened, folder / "a.sav", missing_ranges={"sbp": [999]}, **in_the_file)
    pyreadstat.write_sav(widened, folder / "a.zsav", missing_ranges={"sbp": [999]}, compress=True, **in_the_file)
    tagged = widened.assign(sbp=frame["sbp"].astype(object).fillna("a"))
    in_the_file["variable_value_labels"]["sbp"] = {"a": "Not measured"}
    pyreadstat.write_dta(tagged, folder / "a.dta", missing_user_values={"sbp": ["a"]}, **in_the_file)
    smoke = pd.Categorical(frame["smoke"].map(SMOKING), list(SMOKING.values()))
    stored.assign(smoke=smoke, sbp=frame["sbp"]).to_stata(
        folder / "b.dta", write_index=False, convert_dates={"seen": "td"}, variable_labels=LABELS
    )
    for name in ("a.sav", "a.zsav", "a.dta", "b.dta"):
        yield name, cs.read_data(folder / name)


@pytest.mark.parametrize("seed", range(4))
def test_every_format_gives_the_same_table_1(tmp_path, write_workbook, seed):
    frame = drawn_cohort(np.random.default_rng(seed))
    formula = "~ hba1c + sbp + smoke + high + late | sex"
    by_hand = frame.assign(
        smoke=pd.Categorical(frame["smoke"].map(SMOKING), list(SMOKING.values())),
        high=(frame["hba1c"] >= 5.7).astype("boolean").mask(frame["hba1c"].isna()),
        late=(frame["seen"].dt.year == 2021).astype("boolean").mask(frame["seen"].isna()),
    )
    expected = cs.table1(formula, cs.Cohort(by_hand, {name: {"label": label} for name, label in LABELS.items()}))
    for name, cohort in in_every_format(frame, tmp_path, write_workbook):
        found = cs.table1(formula, cohort.derive(high="hba1c >= 5.7", late="seen >= '2021-01-01'"))
        assert repr(found) == repr(expected), name
        pd.testing.assert_frame_equal(found.tidy(), expected.tidy(), rtol=1e-9, obj=name)


def test_single_precision_gives_back_any_typed_decimal(rng):
    typed = np.array([float(f"{rng.integers(-999_999, 999_999)}e{rng.integers(-12, 0)}") for _ in range(20_000)])
    assert (as_typed(typed.astype(np.float32)) == typed).all()
    assert (as_typed(typed.astype(np.float32).astype(float)) == typed).all()
    assert as_typed(np.float16([5.7, np.nan, np.inf]))[[0, 2]].tolist() == [5.7, np.inf]


@pytest.mark.parametrize(
    "values",
    [
        [0.1 + 0.2, 0.3],
        [1234567.01, 2.5],
        [100.000001, 0.99999999],
        [8.00390625],
        [1 / 3, 2 / 3],
        [0.5, 100.015625],
        [100_000_001.0, 2.5],
        [5.7, 1e300],
    ],
)
def test_doubles_stay_as_they_are(values):
    assert as_typed_in_file(np.array(values)).tolist() == values


@pytest.mark.parametrize("stored_bytes", [3, 4, 5])
def test_numbers_that_sas_stored_short(stored_bytes):
    typed = np.array([5.7, -0.13, 98.6, 140.0])
    dropped_bits = np.uint64(64 - 8 * stored_bytes)
    stored = (typed.view(np.uint64) >> dropped_bits << dropped_bits).view(float)
    assert stored[0] < 5.7
    assert from_truncated(stored, stored_bytes).tolist() == typed.tolist()


DAYS_1960 = (date(2021, 7, 1) - date(1960, 1, 1)).days
SECONDS_1582 = (date(2021, 7, 1) - date(1582, 10, 14)).days * 86_400


@pytest.mark.parametrize(
    ("suffix", "display", "stored"),
    [
        *(("dta", display, DAYS_1960) for display in ("%td", "%tdDD/NN/CCYY", "%-tdMonth_dd,_CCYY", "%dD_m_Y")),
        *(("dta", display, DAYS_1960 * 86_400_000) for display in ("%tc", "%tcDDmonCCYY_HH:MM", "%tcHH:MM")),
        *(("dta", "%tm", 61 * 12 + 6), ("dta", "%tq", 61 * 4 + 2), ("dta", "%th", 61 * 2 + 1)),
        *(("xpt", display, DAYS_1960) for display in ("DATE9.", "MONYY7.", "WORDDATE18.", "YYQ6.", "JULIAN7.")),
        *(("xpt", display, DAYS_1960 * 86_400) for display in ("DATETIME20.", "DTDATE9.", "E8601DZ25.", "NLDATM30.")),
        *(("sav", display, SECONDS_1582) for display in ("EDATE10", "QYR8", "MOYR8", "WKYR10", "YMDHMS19")),
    ],
)
def test_every_date_format(tmp_path, suffix, display, stored):
    path = tmp_path / f"cohort.{suffix}"
    WRITERS[suffix](pd.DataFrame({"seen": [float(stored), np.nan]}), path, variable_format={"seen": display})
    assert cs.read_data(path)["seen"].tolist() == [pd.Timestamp("2021-07-01"), pd.NaT]


def test_weeks_and_years_in_stata(tmp_path):
    frame = pd.DataFrame({"week": [61 * 52 + 2.0], "year": [2021.0]})
    pyreadstat.write_dta(frame, tmp_path / "cohort.dta", variable_format={"week": "%tw", "year": "%ty"})
    assert cs.read_data(tmp_path / "cohort.dta").data.iloc[0].tolist() == [pd.Timestamp("2021-01-15"), 2021]


@pytest.mark.parametrize(
    "form",
    [
        "sav TIME8",
        "sav DTIME11",
        "sav MTIME8",
        "xpt TIME8.",
        "xpt MMSS5.",
        "dta %tcHH:MM",
        "xlsx h:mm",
        "xlsx [h]:mm",
        "csv ",
    ],
)
def test_durations_do_not_wrap(tmp_path, write_workbook, form):
    suffix, display = form.split(" ")
    hours, path = np.array([2.0, 24, 26, 1500]), tmp_path / f"cohort.{suffix}"
    if suffix == "xlsx":
        write_workbook([["age", "stay"], *([50, count / 24] for count in hours)], formats={1: display})
    elif suffix == "csv":
        path.write_text("age,stay\n" + "".join(f"50,{count:.0f}:00:00\n" for count in hours))
    else:
        stored = hours * (3_600_000 if suffix == "dta" else 3_600)
        WRITERS[suffix](pd.DataFrame({"stay": stored}), path, variable_format={"stay": display})
    cohort = cs.read_data(path)
    assert (cohort.codebook["stay"].unit, cohort.derive(x="stay")["x"].tolist()) == ("min", list(60 * hours))
    assert cohort.declare("stay", unit="hours").derive(x="stay")["x"].tolist() == list(hours)


def test_a_duration_is_added_to_a_date_in_days(read):
    cohort = read("admitted,stay\n2021-03-01,26:00:00\n").derive(left="admitted + stay")
    assert cohort["left"][0] == pd.Timestamp("2021-03-02 02:00")


def test_hours_and_minutes_are_never_guessed(read):
    content = "age,walk\n" + "".join(f"50,{minutes}:30\n" for minutes in range(3, 12))
    assert read(content).codebook["walk"].findings[0].code == "unread-times"
    for unit, first in (("mm:ss", 3.5), ("h:mm", 210)):
        assert read(content, codebook={"walk": {"unit": unit}}).derive(x="walk")["x"][0] == first


def test_an_offset_keeps_the_calendar_day(read, tmp_path):
    texts = ["2021-03-01T00:30:00+01:00", "2021-03-01 23:30 -0500", "2021-03-01T00:30:00.5Z", "2021-03-01 00:30:00 CET"]
    zoned = pd.DataFrame({"seen": pd.to_datetime(["2021-03-01 00:30"] * 4).tz_localize("Europe/Paris")})
    zoned.to_parquet(tmp_path / "cohort.parquet")
    for cohort in (
        read("seen\n" + "\n".join(texts)),
        cs.Cohort({"seen": texts}),
        cs.Cohort(zoned),
        cs.read_data(tmp_path),
    ):
        assert len(cohort.exclude("seen < '2021-03-01' | seen >= '2021-03-02'")) == 4


def test_the_time_between_moments_allows_for_their_offsets(read):
    rows = ["2024-10-27T02:40+02:00,2024-10-27T02:10+01:00", "2024-01-05T10:00+01:00,2024-01-05T09:45Z"]
    cohort = read("\n".join(["onset,balloon", *rows]))
    frame = cohort.data.apply(lambda moments: pd.to_datetime(moments, utc=True).dt.tz_convert("Europe/Berlin"))
    for source in (cohort, cs.Cohort(frame)):
        assert source.derive(wait="(balloon - onset) * 1440")["wait"].round(4).tolist() == [30, 45]
        assert len(source.exclude("balloon < onset")) == 2


def test_dates_that_a_spreadsheet_converted_in_part(write_workbook):
    seen = [date(2021, 3, 4), date(2021, 5, 6), date(2021, 1, 6), "25/04/2021", "13/06/2021"]
    entry = cs.read_data(write_workbook([["age", "seen"], *([50, day] for day in seen)])).codebook["seen"]
    assert "day and month may be swapped" in entry.findings[0].message


def test_one_value_typed_later_leaves_the_others_mended(read):
    widened = [*np.float32([5.7] * 20).tolist(), 6.1234565]
    for cohort in (cs.Cohort({"hba1c": widened}), read("hba1c\n" + "5.6999998\n" * 20 + "6.1234565\n")):
        assert len(cohort.exclude("hba1c < 5.7")) == 21


@needs_shared
def test_the_samples_times_of_day():
    text = cs.read_data(SHARED / "data/formats/sample.csv")["mytime"]
    assert text[0] == pd.Timedelta("10:10:10")
    for suffix in ("sav", "dta", "sas7bdat", "xpt"):
        assert cs.read_data(SHARED / f"data/formats/sample.{suffix}")["mytime"].equals(text)


def test_a_checkbox_counts_those_who_ticked_it():
    ticks = ["Checked", "Unchecked", "Unchecked"] * 9
    data = {"black": ticks, "asian": ["Unchecked"] * 27, "ill": [1, 1, 0] * 6 + [0, 0, 0] * 3}
    assert cs.table1("~ black", data).inline("black") == "9 (33.3%)"
    assert cs.table1("~ asian", data).inline("asian") == "0 (0.0%)"
    # 6 of 9 against 6 of 18
    assert cs.glm("ill ~ black", data).tidy(exponentiate=True)["estimate"][1] == pytest.approx(4)
    assert cs.glm("black ~ ill", data).tidy(exponentiate=True)["estimate"][1] == pytest.approx(4)


@pytest.mark.parametrize(
    ("name", "low", "high", "kind"),
    [
        *((name, 4e9, 4.9e9, "identifier") for name in ("nhs_number", "CHI", "personnummer", "v1")),
        *((name, 1e5, 9e5, "identifier") for name in ("Hospital No.", "registry_number", "chart_nr", "accession")),
        ("seen", 20210301, 20210329, "date"),
        ("seen", 44201, 44900, "date"),
        ("income", 40000, 45000, "continuous"),
        *((name, 1e5, 9e5, "continuous") for name in ("platelets", "copy_number", "platelet_number", "wbc_no")),
        *((name, 1e7, 9e7, "continuous") for name in ("total_cost", "viral_load", "hbv_dna")),
        ("lesion_number", 1, 40, "continuous"),
    ],
)
def test_registry_numbers_are_no_measurements(rng, name, low, high, kind):
    assert cs.Cohort({name: rng.integers(low, high, 100)}).codebook[name].kind == kind


@pytest.mark.parametrize("name", ["nhs_number", "registry_no"])
def test_a_registry_number_that_repeats_marks_the_patients(rng, name):
    data = {
        name: np.repeat(rng.integers(4e9, 4.9e9, 40), 3),
        "sbp": rng.normal(130, 15, 120),
        "ill": rng.integers(0, 2, 120),
    }
    assert "clustered" in [finding.code for finding in cs.glm("ill ~ .", data).findings]
