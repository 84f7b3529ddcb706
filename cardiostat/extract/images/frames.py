"""Finding each patient's frames, and reading them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence
from scipy import ndimage

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import CardiostatError, DataError, FileError, OptionError, import_extra
from cardiostat.core.files import PathLike
from cardiostat.core.words import join
from cardiostat.data.kinds import sort_key

VIDEOS, DICOM = (".avi", ".mp4"), (".dcm", ".dicom")
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", *VIDEOS, *DICOM)
MOST_PIXELS = 1_000_000_000  # of one patient
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def imaging(module: str) -> Any:
    return import_extra(module, "imaging", "Work on images")


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """frame_2 before frame_10."""
    visible = (path for path in paths if not path.name.startswith("."))
    return sorted(visible, key=lambda path: list(map(sort_key, re.split(r"(\d+)", path.stem))))


def _files_of(path: Path) -> list[Path]:
    return [own for own in (_in_order(path.iterdir()) if path.is_dir() else [path]) if own.suffix.lower() in SUFFIXES]


def by_patient(folder: PathLike) -> dict[str, Path]:
    """Each file or sub-folder, under the patient identifier that is its name."""
    if not (root := Path(folder).expanduser()).is_dir():
        raise FileError(f"'{root}' is no folder. It should hold a file or a folder for each patient.")
    found: dict[str, Path] = {}
    for path in filter(_files_of, _in_order(root.iterdir())):
        if found.setdefault(name := path.name if path.is_dir() else path.stem, path) != path:
            raise DataError(f"'{name}' has both {found[name].name} and {path.name}. Put one clip a patient here.")
    if not found:
        raise FileError(f"'{root}' holds no image ({join(SUFFIXES, 12, 'or')}).")
    return found


def _pixels(file: Path, patient: str | None) -> Array:
    """Frames × rows × columns, and colours if there are any."""
    if file.suffix.lower() in VIDEOS:
        with file.open("rb") as source, imaging("av").open(source) as video:
            frames = []
            for frame in video.decode(video=0):
                frames.append(frame.to_ndarray(format="gray"))
                if len(frames) * frames[0].size > MOST_PIXELS:
                    raise DataError(f"'{file.name}' has over {MOST_PIXELS:,} pixels. Cut it to a few beats.")
        return np.array(frames)
    if file.suffix.lower() not in DICOM:
        with Image.open(file) as picture:
            return np.array([page.convert("F") for page in ImageSequence.Iterator(picture)])
    pydicom = imaging("pydicom")
    record = pydicom.dcmread(file)
    named = str(record.get("PatientID", "")).strip()
    if patient and named and named.lstrip("0") != patient.lstrip("0") and not named.lower().startswith("anon"):
        raise DataError(f"'{file.name}' is filed under patient '{patient}', but its header names '{named}'.")
    pixels, kind = record.pixel_array, record.PhotometricInterpretation
    pixels = pydicom.pixels.apply_color_lut(pixels, record) if kind == "PALETTE COLOR" else pixels
    pixels = pixels.max() - pixels if kind == "MONOCHROME1" else pixels
    return pixels if int(record.get("NumberOfFrames") or 1) > 1 else pixels[None]


def raw_frames(path: PathLike, patient: str | None = None) -> Array:
    """In grey, as stored."""
    if not (source := Path(path).expanduser()).exists() or not (files := _files_of(source)):
        raise FileError(f"'{source}' is no image, video or folder of frames ({join(SUFFIXES, 12, 'or')}).")
    clips = []
    for file in files:
        try:
            pixels = _pixels(file, patient)
            clips.append(pixels[..., :3] @ _LUMA if pixels.ndim == 4 else pixels.astype(np.float32))
        except CardiostatError:
            raise
        except Exception as error:  # each library has errors of its own
            raise FileError(f"'{file}' cannot be read: {str(error).partition(chr(10))[0].rstrip('.')}.") from error
    if len({clip.shape[1:] for clip in clips}) > 1 or clips[0].ndim != 3:
        raise DataError(f"The frames of '{source}' differ in size, or there are none. Keep one clip a patient.")
    return np.concatenate(clips)


def prepared(frames: Array, sigma: float) -> Array:
    if not isinstance(sigma, int | float) or not 0 <= sigma <= 50:
        raise OptionError(f"sigma is the filter's SD in pixels, from 0 to 50, not {sigma!r}.")
    smooth = ndimage.gaussian_filter(frames, (0, sigma, sigma))
    return (smooth - smooth.min()) / (np.ptp(smooth) or 1)


@checked
def read_frames(path: PathLike, *, sigma: float = 1.0) -> Array:
    """An image, a video, a DICOM file or a folder of frames, as frames × rows × columns of grey from 0 to 1.

    Each frame is denoised by a Gaussian filter with an SD of ``sigma`` pixels. The clip is scaled as a whole.

    >>> import tempfile, cardiostat as cs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = cs.simulate_echo(folder, {"a": 0.2}, frames=3)
    ...     read_frames(f"{folder}/images/a").shape
    (3, 96, 96)
    """
    return prepared(raw_frames(path), sigma)


def resized(frames: Array, size: int | tuple[int, ...]) -> Any:
    """As a tensor of frames × 1 × rows × columns."""
    torch = imaging("torch")
    tensor = torch.as_tensor(frames, dtype=torch.float32)[:, None]
    return torch.nn.functional.interpolate(tensor, size, mode="bilinear", antialias=True)


def spread_over(count: int, most: int) -> Array:
    """At most so many frames, evenly through a clip."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))
