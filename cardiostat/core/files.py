"""Writing a file whole or not at all, and never over a cohort."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal
from uuid import uuid4

from cardiostat.core.errors import FileError
from cardiostat.core.words import join

PathLike = str | os.PathLike[str]
Input = Literal["cohort", "codebook"]
# Kept for the process and not with each cohort, since a table may be made from a cohort's bare DataFrame.
_inputs: dict[Path, Input] = {}


def format_of(path: PathLike, suffixes: Iterable[str], what: str) -> str:
    """The path's suffix in lower case, if it is one that ``what`` can be saved as."""
    suffix, known = Path(path).suffix.lower(), list(suffixes)
    if suffix not in known:
        raise FileError(f"{what} cannot be saved as '{Path(path).name}'. End the name in {join(known, 12, 'or')}.")
    return suffix


def protect(path: Path, holds: Input) -> None:
    """Note that this file was read, so that nothing is saved over it."""
    _inputs[path.resolve()] = holds


def check_writable(path: PathLike, may_replace: Input | None = None) -> None:
    target = Path(path).expanduser()
    if not target.is_file():
        return
    for source, holds in list(_inputs.items()):
        # By any of its names: a link, or another letter case.
        if holds != may_replace and source.exists() and source.samefile(target):
            raise FileError(f"A {holds} was read from '{target}', and saving would replace it. Choose another name.")
    # A rename would replace it all the same, and the administrator may write to any file.
    if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise FileError(f"'{target}' is read-only. Choose another name, or make the file writable.")


def _write_draft(draft: Path, content: bytes, replaced: os.stat_result | None) -> None:
    if replaced is None:
        draft.write_bytes(content)
        return
    draft.touch(0o600)  # so that nobody else can read it before it has the old file's permissions
    draft.write_bytes(content)
    for owner in (replaced.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(PermissionError):  # only an administrator may give a file away
            os.chown(draft, owner, replaced.st_gid)
    draft.chmod(stat.S_IMODE(replaced.st_mode))


def write_file(path: PathLike, content: str | bytes, may_replace: Input | None = None) -> Path:
    """Write beside the target, then rename, so that a failure leaves what was there. A link stays a link."""
    target = Path(path).expanduser()
    try:
        check_writable(target, may_replace)
        file = Path(os.path.realpath(target))
        file.parent.mkdir(parents=True, exist_ok=True)
        replaced = file.stat() if file.is_file() else None
        draft = file.parent / f".cardiostat-{uuid4().hex}.part"
        try:
            _write_draft(draft, content.encode() if isinstance(content, str) else content, replaced)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot write '{target}': {error.strerror}. Choose another place, or close the file if it is open."
        ) from error
    if replaced is None:
        _inputs.pop(file, None)  # if an input was ever there, it had been removed
    return target
