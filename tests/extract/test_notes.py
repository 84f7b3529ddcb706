import pytest

import cardiostat as cs

SAID = {
    "62-year-old man, weight 176 lb.": "age=62 sex=male weight=79.8",
    "Sixty-two year old lady of 12 st 4.": "age=62 sex=female weight=78.0",
    "71F, 68,5 kg (151 lbs), BMI 27 kg/m2, lost 30 kg.": "age=71 sex=female weight=68.5",
    "Age: 55\nSex: M\nWeight (kg): 90\nDobutamine to 40 mcg/kg/min": "age=55 sex=male weight=90",
    "Weight 80.": "",
    "No HTN, DM or hyperlipidaemia.": "hypertension=no diabetes=no hypercholesterolaemia=no",
    "No diabetes but has high blood pressure.": "diabetes=no hypertension=yes",
    "No DM, HTN on ramipril.": "diabetes=no hypertension=yes ace_arb=yes",
    "Hypertension, diabetes denied.": "hypertension=yes diabetes=no",
    "Hypertension and diabetes were both ruled out.": "hypertension=no diabetes=no",
    "HTN: yes DM: no Statin: unknown": "hypertension=yes diabetes=no",
    "HTN (+), DM (-), T2DM screen?": "hypertension=yes diabetes=no",
    "[x] Hypertension\n[ ] Diabetes\nStatin:": "hypertension=yes diabetes=no",
    "Non-diabetic hypertensive.": "diabetes=no hypertension=yes",
    "Pulmonary hypertension. Pre-diabetes. Possible CAD.": "",
    "Mother had diabetes. Father died of an MI aged 52.": "family_history=yes",
    "Diabetic with a family history of hypertension.": "diabetes=yes",
    "No family history of CAD. CABG in 2010.": "family_history=no prior_cad=yes",
    "Family history:\n- brother: stent\n- sister: diabetes\n\nOn aspirin": "family_history=yes antiplatelet=yes",
    "FHx: none. Wife smokes.": "family_history=no",
    "Referred to rule out coronary artery disease.": "",
    "No HTN, diabetes or family history of heart disease.": "hypertension=no diabetes=no family_history=no",
    "Diabetes, previous MI and family history of CAD all absent.": "diabetes=no prior_cad=no family_history=no",
    "Prior MI/PCI/CABG: N": "prior_cad=no",
    "Paternal infarction. Moderate MR. Weighs twelve and a half stone.": "family_history=yes weight=79.4",
    "Never smoked.": "smoking=never",
    "Non-smoker, quit smoking in 1999.": "smoking=former",
    "Smoking: ex": "smoking=former",
    "Smoked for 20 years, quit in 2005.": "smoking=former",
    "Smokes 10 a day, advised to quit.": "smoking=current",
    "Meds: bisoprolol, amlodipine": "beta_blocker=yes calcium_channel_blocker=yes",
    "Takes ISMN and furosemide.": "nitrate=yes diuretic=yes",
    "Not on a statin. Allergies: aspirin. Plan: start ramipril.": "statin=no",
    "Ramipril stopped, now on losartan. Atenolol held for the test.": "ace_arb=yes beta_blocker=yes",
    "Result: positive.": "result=positive",
    "No inducible ischaemia.": "result=negative",
    "Previous stress echo was positive. Today: normal stress echo.": "result=negative",
    "No ischaemia, but the study was inconclusive.": "",
}


def values(note, **options):
    row = cs.extract_text({"note": [note]}, "note", **options).data.drop(columns="note").iloc[0].dropna()
    return {name: value if isinstance(value, str) else round(value, 1) for name, value in row.items()}


@pytest.mark.parametrize("note", SAID)
def test_what_a_note_says(note):
    pairs = (pair.split("=") for pair in SAID[note].split())
    assert values(note) == {name: float(text) if name in ("age", "weight") else text for name, text in pairs}


def test_a_conflict_is_missing_with_a_finding():
    found = cs.extract_text({"note": [None, "Known diabetes. Denies diabetes. 80 kg. Weight 95 kg."]}, "note")
    assert found.data[["diabetes", "weight"]].isna().all(axis=None)
    assert {(f.code, f.variables) for f in found.findings} == {("conflict", ("diabetes",)), ("conflict", ("weight",))}


def test_own_terms_and_review():
    terms = {"hypertension": "HTA", "af": ["AF", "atrial fibrillation (a+b)"]}
    assert values("HTA. No AF.", terms=terms) == {"hypertension": "yes", "af": "no"}
    assert cs.text_matches({"note": ["HTA. No AF."]}, "note", terms=terms)["sentence"].tolist() == ["HTA", "No AF"]


def test_existing_columns_are_never_replaced():
    with pytest.raises(cs.DataError, match="already have 'age'"):
        cs.extract_text({"note": ["Age 50"], "age": [51]}, "note")
    assert cs.extract_text({"note": ["Age 50"], "age": [51]}, "note", prefix="note_")["note_age"][0] == 50


def test_a_long_note_without_a_full_stop():
    assert values("no diabetes, " * 8_000 + "\nhypertension") == {"diabetes": "no", "hypertension": "yes"}
