"""A U-Net that outlines the left ventricle."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import ndimage

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, check_count, check_fraction
from cardiostat.core.files import PathLike
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Count, Number, with_interval
from cardiostat.core.progress import progress
from cardiostat.core.result import DEFAULT_SEED, Result
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.core.words import plural, quoted
from cardiostat.extract.images.frames import by_patient, imaging, prepared, raw_frames, resized, spread_over
from cardiostat.stats.estimate import critical
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

SIDE, BATCH, FRAMES_A_PATIENT = 96, 16, 16
FEWEST_PATIENTS, GOOD_DICE, SHOWN = 5, 0.8, 6


def _largest_region(mask: Array) -> Array:
    regions, count = ndimage.label(mask)
    return ndimage.binary_fill_holes(regions == np.bincount(regions.ravel())[1:].argmax() + 1) if count else mask


@checked
@dataclass(frozen=True, repr=False, eq=False)
class Segmenter(Result):
    """A trained network with its held-out patients' ``dice``; see :func:`train_segmenter`."""

    covers = ("performance",)
    network: Any
    sigma: float
    trained_on: tuple[str, ...]
    description: str
    dice: pd.Series
    examples: list[tuple[Array, Array, Array, float]]
    findings: tuple[Finding, ...] = ()

    def segment(self, frames: Array) -> Array:
        """A mask for each frame of :func:`read_frames`, in its own size: the largest region that the network marks."""
        with imaging("torch").inference_mode():
            parts = (frames[start : start + 64] for start in range(0, len(frames), 64))
            scores = (resized(self.network(resized(own, SIDE))[:, 0].numpy(), frames.shape[1:]) for own in parts)
            return np.array([_largest_region(mask) for own in scores for mask in own[:, 0].numpy() > 0])

    def _group_sizes(self) -> tuple[float, ...]:
        return (len(self.dice),)

    def tidy(self) -> pd.DataFrame:
        """The mean Dice coefficient over held-out patients, with t limits."""
        mean, reach = self.dice.mean(), critical(0.95, len(self.dice) - 1) * self.dice.sem()
        row = {
            "model": "unet",
            "metric": "dice",
            "estimate": mean,
            "conf_low": max(mean - reach, 0),
            "conf_high": min(mean + reach, 1),
        }
        return pd.DataFrame([row])

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame(
            [{"trained_on": len(self.trained_on), "held_out": len(self.dice), "dice": self.dice.mean()}]
        )

    def methods(self) -> str:
        return self.description

    def _table(self) -> Table:
        mean, low, high = self.tidy().iloc[0, 2:]
        cells = (
            cell("U-Net"),
            cell(Count(len(self.dice))),
            cell(*with_interval(mean, low, high, 3)),
            cell(Number(self.dice.min(), 3)),
        )
        headers = (header("Model", align="left"), *map(header, ("Held-out patients", "Dice (95% CI)", "Worst patient")))
        return RenderedTable(headers, (Row(cells),), "Segmentation of the left ventricle", (self.description,))

    def plot(self) -> "Figure":
        """Outlines over held-out frames, from the worst patient to the best. It shows those patients' images."""
        from cardiostat.plots.matrices import overlay_plot

        return overlay_plot(
            self.examples,
            "Held-out patients, from the worst to the best: the given outline (dashed) and the predicted one.",
        )


def _pair(name: str, image: PathLike, mask: PathLike, sigma: float) -> tuple[Array, Array]:
    """The frames that have an outline."""
    frames, outlines = prepared(raw_frames(image, name), sigma), raw_frames(mask)
    if frames.shape != outlines.shape:
        raise DataError(f"'{name}' has frames of shape {frames.shape} but masks of {outlines.shape}. They must match.")
    if not len(drawn := np.flatnonzero(outlines.any(axis=(1, 2)))):
        raise DataError(f"The masks of '{name}' are empty. Mark the ventricle in white, on black.")
    rows = drawn[spread_over(len(drawn), FRAMES_A_PATIENT)]
    return frames[rows], outlines[rows] > outlines.max() / 2


def _train(x: Any, y: Any, steps: int, seed: int) -> Any:
    torch = imaging("torch")
    with warnings.catch_warnings(action="ignore"):
        monai = imaging("monai")
    with torch.random.fork_rng(devices=[]):  # the user's own random state stays as it was
        torch.manual_seed(seed)
        network = monai.networks.nets.UNet(2, 1, 1, channels=(8, 16, 32, 64), strides=(2, 2, 2), num_res_units=1)
        optimiser, loss = torch.optim.AdamW(network.parameters()), monai.losses.DiceCELoss(sigmoid=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps)
        for _ in progress(range(steps), steps, "Training the segmenter"):
            rows, shift = torch.randint(len(x), (BATCH,)), torch.randint(-6, 7, (2,)).tolist()
            frames, masks = (own[rows].roll(shift, (2, 3)) for own in (x, y))
            optimiser.zero_grad()
            loss(network(frames ** torch.empty(BATCH, 1, 1, 1).uniform_(0.7, 1.4)), masks).backward()
            optimiser.step()
            schedule.step()
    return network.eval()


@checked
def train_segmenter(
    images: PathLike,
    masks: PathLike,
    *,
    held_out: float = 0.25,
    steps: int = 600,
    sigma: float = 1.0,
    seed: int = DEFAULT_SEED,
) -> Segmenter:
    """Train MONAI's U-Net on folders of frames and masks, and judge it by Dice on a share of ``held_out`` patients.

    Both folders have a file or a sub-folder for each patient, named by identifier. It needs the ``imaging`` extra.
    Ronneberger, Fischer and Brox, MICCAI 2015;234-241.

    >>> import tempfile, cardiostat as cs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = cs.simulate_echo(folder, dict.fromkeys("abcdefgh", 0.3), frames=1)
    ...     len(train_segmenter(f"{folder}/images", f"{folder}/masks", steps=10).dice)
    2
    """
    torch = imaging("torch")
    check_fraction("held_out", held_out)
    check_count("steps", steps, least=10)
    check_count("seed", seed, least=0)
    frames, outlines = by_patient(images), by_patient(masks)
    if strays := [name for name in outlines if name not in frames]:
        raise DataError(f"There are masks but no frames for {quoted(strays)}. Name both by the patient's identifier.")
    if len(outlines) < FEWEST_PATIENTS:
        raise DataError(
            f"Masks of {plural(len(outlines), 'patient')} cannot train and test. At least {FEWEST_PATIENTS} are needed."
        )
    names = np.random.default_rng(seed).permutation(list(outlines)).tolist()
    count = int(np.clip(round(held_out * len(names)), 2, len(names) - 1))
    tested, trained = names[:count], names[count:]
    pairs = (
        _pair(name, frames[name], outlines[name], sigma) for name in progress(trained, len(trained), "Reading frames")
    )
    x, y = map(torch.cat, zip(*([resized(part, SIDE) for part in pair] for pair in pairs), strict=True))
    description = (
        f"The left ventricle was outlined by a U-Net at {SIDE} × {SIDE} pixels, after a Gaussian filter (SD "
        f"{sigma:g}). "
        f"It was trained for {steps:,} steps on {plural(len(trained), 'patient')} and judged on {count:,} others "
        f"(seed {seed})."
    )
    found = Segmenter(_train(x.clamp(0, 1), y, steps, seed), sigma, tuple(trained), description, pd.Series(), [])
    examples = {}
    for name in tested:
        own, truth = _pair(name, frames[name], outlines[name], sigma)
        marked = found.segment(own)
        scores = 2 * (marked & truth).sum(axis=(1, 2)) / (marked.sum(axis=(1, 2)) + truth.sum(axis=(1, 2))).clip(1)
        examples[name] = own[0].copy(), truth[0].copy(), marked[0].copy(), float(scores.mean())
    dice = pd.Series({name: own[-1] for name, own in examples.items()}, name="dice").sort_values()
    poor = Finding(
        "poor-segmentation",
        (),
        f"The held-out Dice is under {GOOD_DICE}, so areas are unreliable. Train on more, or longer.",
    )
    shown = [examples[name] for name in dice.index[spread_over(count, SHOWN)]]
    return replace(found, dice=dice, examples=shown, findings=(poor,) * bool(dice.mean() < GOOD_DICE))
