"""On simulated ventricles only."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cardiostat as cs

imaging = pytest.mark.imaging
NAMES = [f"p{number:03}" for number in range(100)]


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(1)
    ill, age = rng.integers(0, 2, 100), rng.normal(size=100)
    frame = pd.DataFrame({"patient_id": NAMES, "age": age + 0.5 * ill, "ill": ill})
    return frame.assign(squeeze=np.clip(rng.normal(0.45 - 0.2 * ill, 0.07), 0.02, 0.8))


@pytest.fixture(scope="module")
def folder(patients, tmp_path_factory):
    folder = tmp_path_factory.mktemp("echo")
    cs.simulate_echo(folder, dict(zip(NAMES, patients["squeeze"], strict=True)), frames=2).to_csv(folder / "truth.csv")
    return folder


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    cs.simulate_echo(folder, dict(enumerate(np.linspace(0.1, 0.6, 40))), seed=5)
    return cs.train_segmenter(folder / "images", folder / "masks", steps=200)


@imaging
def test_dice_on_other_patients(segmenter):
    assert segmenter.tidy()["estimate"][0] >= 0.9
    assert set(segmenter.dice.index).isdisjoint(segmenter.trained_on)
    assert segmenter.plot()._repr_png_().startswith(b"\x89PNG")


@imaging
def test_measures_meet_the_known_sizes_whatever_the_row_order(patients, folder, segmenter):
    found = cs.extract_images(
        patients[::-1], folder / "images", id="patient_id", segmenter=segmenter, resnet=False
    ).data
    truth = pd.read_csv(folder / "truth.csv")
    assert (found["lv_area"] / truth["area"] - 1).abs().mean() < 0.06
    assert (found["lv_area_change"] - truth["area_change"]).abs().mean() < 4


@imaging
def test_fusion_helps_only_where_the_images_carry_signal(patients, folder, segmenter):
    d = cs.extract_images(
        patients.drop(columns="squeeze"), folder / "images", id="patient_id", segmenter=segmenter
    ).data
    recipes = {"clinical": "ill ~ age", "fused": cs.recipe("ill ~ .").step_pca(4, "resnet_*")}
    unrelated = d.assign(**d[["age", "ill"]].sample(frac=1, random_state=1).reset_index(drop=True))
    signal, noise = (
        cs.compare_models(recipes, own, models="ridge", resamples=cs.vfold(5)).differences(metrics="auc").tidy().iloc[0]
        for own in (d, unrelated)
    )
    assert signal["conf_low"] > 0
    assert noise["conf_low"] < 0
    assert noise["estimate"] < 0.05


@imaging
def test_images_of_other_people_are_refused(patients, folder):
    with pytest.raises(cs.DataError, match=r"other people are refused: 'p099'"):
        cs.extract_images(patients[:99], folder / "images", id="patient_id")
    with pytest.raises(cs.DataError, match="other people"):
        cs.extract_images(patients.assign(patient_id=range(100)), folder / "images", id="patient_id", others="skip")


@imaging
def test_every_format_gives_the_same_frames(tmp_path, rng):
    import av
    import pydicom
    from PIL import Image

    clip = rng.integers(0, 256, (11, 32, 48), np.uint8)
    (tmp_path / "a").mkdir()
    with av.open(tmp_path / "b.avi", "w") as video:
        stream = video.add_stream("ffv1", 25, width=48, height=32, pix_fmt="gray")
        for index, frame in enumerate(clip):
            Image.fromarray(frame).convert("RGB").save(tmp_path / f"a/frame_{index}.png")
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        video.mux(stream.encode())
    record = pydicom.Dataset()
    record.SOPClassUID, record.PatientID = pydicom.uid.UltrasoundMultiFrameImageStorage, "d"
    record.set_pixel_data(clip, "MONOCHROME2", 8)
    record.save_as(tmp_path / "c.dcm", enforce_file_format=True)
    for name in ("a", "b.avi", "c.dcm"):
        np.testing.assert_allclose(cs.read_frames(tmp_path / name, sigma=0), clip / 255, atol=1e-5)
    assert cs.read_frames(tmp_path / "a").std() < 0.7 * (clip / 255).std()
    with pytest.raises(cs.DataError, match="its header names 'd'"):
        cs.extract_images({"id": list("abc")}, tmp_path, id="id")
    for name in ("bad.png", "bad.avi", "bad.dcm"):
        (tmp_path / name).write_text("no image")
        with pytest.raises(cs.FileError, match="cannot be read"):
            cs.read_frames(tmp_path / name)


def test_without_the_extra_a_call_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(cs.CardiostatError, match=r'pip install "\.\[imaging\]"'):
        cs.train_segmenter(tmp_path, tmp_path)


def test_the_core_never_imports_torch():
    code = "import sys, cardiostat as cs; [getattr(cs, x) for x in cs.__all__]; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
