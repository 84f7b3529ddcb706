"""Simulated echocardiograms, in which the ventricle's size is known."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError, check_count
from cardiostat.core.files import PathLike, write_file
from cardiostat.core.result import DEFAULT_SEED

SIDE = 96


def _clip(rng: np.random.Generator, squeeze: float, frames: int) -> tuple[Array, Array]:
    """A dark, tilted cavity in a bright wall, beside a second chamber, in a sector with Rayleigh speckle."""
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    (cx, cy), tilt, gain = rng.normal((0.54, 0.52), 0.03), rng.normal(0, 0.2), rng.uniform(0.7, 1.1)
    short, long = rng.uniform((0.11, 0.2), (0.16, 0.28))
    u, v = (x - cx) * np.cos(tilt) + (y - cy) * np.sin(tilt), (y - cy) * np.cos(tilt) - (x - cx) * np.sin(tilt)
    sector = (np.abs(np.arctan2(x - 0.5, y + 0.05)) < 0.72) & (np.hypot(x - 0.5, y + 0.05) < 1.02)
    other = np.hypot((u + short + 0.14) / 0.07, (v - 0.08) / 0.13) < 1
    pictures, masks = [], []
    for phase in np.sin(np.linspace(0, np.pi / 2, frames)) ** 2:
        radius = np.hypot(u / short, v / long) / np.sqrt(1 - squeeze * phase)
        tissue = np.select([radius < 1, radius < 1.35, other], [0.1, 0.75, 0.12], 0.35)
        speckle = np.hypot(*ndimage.gaussian_filter(rng.normal(size=(2, SIDE, SIDE)), (0, 0.6, 0.9)))
        pictures.append(
            np.clip(0.7 * gain * ndimage.gaussian_filter(tissue, 1) * speckle / speckle.mean(), 0, 1) * sector
        )
        masks.append(radius < 1)
    return np.array(pictures), np.array(masks)


@checked
def simulate_echo(
    folder: PathLike, patients: Mapping[object, float], *, frames: int = 4, seed: int = DEFAULT_SEED
) -> pd.DataFrame:
    """Write simulated clips into ``folder/images`` and their masks into ``folder/masks``; give the true areas.

    ``patients`` maps each identifier to the share of its area that the ventricle loses in a beat. The speckle is
    Rayleigh's (Wagner and others, IEEE Trans Sonics Ultrason 1983;30:156-163). These are for trying the code only.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     simulate_echo(folder, {"a": 0.4})["area_change"].round(-1).tolist()
    [40.0]
    """
    check_count("frames", frames)
    rng, records = np.random.default_rng(seed), []
    for patient, squeeze in dict(patients).items():
        if not 0 <= squeeze < 1 or Path(name := str(patient)).name != name or name == "..":
            raise OptionError(f"'{patient}' needs a name that a folder can have, and a share from 0 to under 1.")
        clip = _clip(rng, squeeze, frames)
        for kind, pictures in zip(("images", "masks"), clip, strict=True):
            for index, picture in enumerate(pictures):
                Image.fromarray((255 * picture).astype(np.uint8)).save(buffer := BytesIO(), "png")
                write_file(Path(folder, kind, name, f"{index}.png"), buffer.getvalue())
        areas = clip[1].sum(axis=(1, 2))
        records.append((patient, areas.max(), 100 * (1 - areas.min() / areas.max())))
    return pd.DataFrame(records, columns=["patient", "area", "area_change"])
