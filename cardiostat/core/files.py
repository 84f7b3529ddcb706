"""Writing a file whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from cardiostat.core.errors import FileError
from cardiostat.core.words import join

PathLike = str | os.PathLike[str]


def format_of(path: PathLike, suffixes: Iterable[str], what: str) -> str:
    """The path's suffix in lower case, if it is one that ``what`` can be saved as."""
    suffix, known = Path(path).suffix.lower(), list(suffixes)
    if suffix not in known:
        raise FileError(f"{what} cannot be saved as '{Path(path).name}'. End the name in {join(known, 12, 'or')}.")
    return suffix


def write_file(path: PathLike, content: str | bytes) -> Path:
    """Write beside the target, then rename, so that a failure leaves what was there."""
    target = Path(path).expanduser()
    draft = target.parent / f".cardiostat-{uuid4().hex}.part"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot write '{target}': {error.strerror}. Choose another place, or close the file if it is open."
        ) from error
    return target
