"""One row of measurements for each patient's clip, joined to the cohort by identifier."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FileError, OptionError
from cardiostat.core.files import PathLike
from cardiostat.core.finding import Finding
from cardiostat.core.progress import progress
from cardiostat.core.words import plural, quoted
from cardiostat.data.cohort import Cohort, Data, as_cohort
from cardiostat.data.flow import Step
from cardiostat.data.variable import Variable, level_text
from cardiostat.extract.images.frames import by_patient, imaging, prepared, raw_frames, resized, spread_over
from cardiostat.extract.images.segmenter import Segmenter

RESNET, RESNET_SIDE, RESNET_FRAMES = "microsoft/resnet-50", 224, 4
_IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
MEASURES = (
    Variable("lv_area", "Largest ventricular area", "pixels", "continuous"),
    Variable("lv_intensity", "Mean intensity in the ventricle", kind="continuous"),
    Variable("lv_area_change", "Change in ventricular area", "%", "continuous"),
)


def _resnet(source: str) -> Callable[[Array], Array]:
    """The pooled last layer, averaged over a few frames. Only the weights are fetched; no image is sent."""
    torch, transformers = imaging("torch"), imaging("transformers")
    talk = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it would remark on the classifier that is left off
    try:
        with warnings.catch_warnings(action="ignore"):
            network = transformers.ResNetModel.from_pretrained(source, use_safetensors=True).eval()
    except (OSError, ValueError) as error:
        raise FileError(
            f"The weights '{source}' cannot be loaded. Pass resnet= a folder with them, or False."
        ) from error
    finally:
        transformers.logging.set_verbosity(talk)
    mean, spread = (torch.tensor(own)[:, None, None] for own in _IMAGENET)

    def features(frames: Array) -> Array:
        with torch.inference_mode():
            x = (resized(frames[spread_over(len(frames), RESNET_FRAMES)], RESNET_SIDE) - mean) / spread
            return network(x).pooler_output.mean(dim=0).ravel().numpy()

    return features


def _measures(frames: Array, masks: Array) -> list[float]:
    """A frame in which nothing was found is no ventricle of size 0."""
    areas = masks.sum(axis=(1, 2))
    if not len(areas := areas[areas > 0]):
        return [np.nan] * len(MEASURES)
    return [areas.max(), frames[masks].mean(), 100 * (1 - areas.min() / areas.max()) if len(areas) > 1 else np.nan]


def _rows(cohort: Cohort, column: str, files: Mapping[str, Path], others: str) -> dict[str, int]:
    """Each clip's row in the cohort."""
    ids = cohort[column].reset_index(drop=True).dropna()
    if ids.duplicated().any():
        raise DataError(f"'{column}' repeats {quoted(ids[ids.duplicated()].unique())}, so a clip has no one row.")
    place, numeric = {level_text(value).strip(): row for row, value in ids.items()}, ids.dtype.kind in "iuf"
    found = {name: place.get(name.lstrip("0") or "0" if numeric else name) for name in files}
    rows, strays = (
        {x: row for x, row in found.items() if row is not None},
        [x for x, row in found.items() if row is None],
    )
    if strays and (others == "refuse" or not rows):
        way_out = (
            'If they are patients whom you excluded, pass others="skip"'
            if rows
            else "Name each by its patient's identifier"
        )
        raise DataError(f"Images of other people are refused: {quoted(strays, 4)} not in '{column}'. {way_out}.")
    if len(set(rows.values())) < len(rows):
        raise DataError(f"Two clips have the same number for '{column}'. Keep one a patient.")
    return rows


@checked
def extract_images(
    data: Data,
    folder: PathLike,
    *,
    id: str,
    segmenter: Segmenter | None = None,
    resnet: bool | PathLike = True,
    others: Literal["refuse", "skip"] = "refuse",
) -> Cohort:
    """The cohort with columns from each patient's clip: a file or sub-folder named by the value of ``id``.

    A ``segmenter`` gives ``lv_area``, ``lv_intensity`` and ``lv_area_change``. ``resnet`` gives the 2,048 features
    ``resnet_0001`` and on, of ``microsoft/resnet-50`` or of the weights in a folder (He and others, CVPR 2016); reduce
    them inside the folds with ``step_pca``. It needs the ``imaging`` extra.

    >>> import tempfile, cardiostat as cs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = cs.simulate_echo(folder, {"a": 0.3}, frames=1)
    ...     extract_images({"patient": ["a", "b"]}, f"{folder}/images", id="patient").data.shape
    (2, 2049)
    """
    imaging("torch")
    if not isinstance(segmenter, Segmenter | None) or not (segmenter or resnet):
        raise OptionError("Pass a segmenter from cs.train_segmenter(), or leave resnet= on.")
    cohort, files = as_cohort(data), by_patient(folder)
    rows, sigma = _rows(cohort, id, files, others), segmenter.sigma if segmenter else 1.0
    if clash := [x for x in ["lv_area"] * bool(segmenter) + ["resnet_0001"] * bool(resnet) if x in cohort.data.columns]:
        raise DataError(f"The data already have {quoted(clash)}. Start from the cohort without image columns.")
    source = RESNET if resnet is True else str(resnet)
    deep, found, sizes = _resnet(source) if resnet else None, {}, set()
    for name, row in progress(rows.items(), len(rows), "Reading images"):
        frames = prepared(raw_frames(files[name], name), sigma)
        sizes.add(frames.shape[1:])
        found[row] = np.append(
            _measures(frames, segmenter.segment(frames)) if segmenter else [], deep(frames) if deep else []
        )
    entries = [*MEASURES] * bool(segmenter)
    count = len(next(iter(found.values()))) - len(entries)
    entries += [Variable(f"resnet_{number:04}", kind="continuous") for number in range(1, count + 1)]
    table = pd.DataFrame(np.array([*found.values()]), list(found), [entry.name for entry in entries]).reindex(
        range(len(cohort))
    )
    findings = []
    if lacking := int(table.iloc[:, 0].isna().sum()):
        message = (
            f"{lacking:,} of {plural(len(cohort), 'patient')} have no clip, or none with a ventricle; their columns "
            "are missing."
        )
        findings.append(Finding("unmatched", (id,), message))
    if segmenter and len(sizes) > 1:
        message = "The clips differ in size, so areas in pixels do not compare. Use lv_area_change."
        findings.append(Finding("mixed-sizes", ("lv_area",), message))
    parts = ["the ventricle's area, mean intensity and change in area"] * bool(segmenter) + [
        f"{count:,} pretrained ResNet features"
    ] * bool(deep)
    step = Step(f"Each patient's own clip, matched by {id}, gave {'; and '.join(parts)}.")
    joined = pd.concat((cohort.data, table.set_axis(cohort.data.index)), axis=1)
    return cohort.changed(joined, step, entries, (*findings, *(segmenter.findings if segmenter else ())))
