"""A text file's bytes as UTF-8."""

import gzip
import mmap
import re
import zlib
from pathlib import Path

import numpy as np

from cardiostat.core.errors import FileError
from cardiostat.core.finding import Finding

Content = bytes | mmap.mmap
HEAD_BYTES = 1 << 20
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")


def _not_text(path: Path) -> FileError:
    return FileError(
        f"'{path.name}' is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its encoding with "
        "encoding=; if not, give it the suffix of its format."
    )


def _decoded(path: Path, raw: bytes) -> tuple[str, str]:
    """The text and its encoding."""
    from bs4 import UnicodeDammit

    found = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"])
    encoding = found.original_encoding or ""
    if found.contains_replacement_characters or not encoding.startswith(("utf-", "cp1252")):
        raise _not_text(path)
    return found.unicode_markup or "", encoding


def as_utf8(path: Path, encoding: str | None) -> tuple[Content, list[Finding]]:
    """A large file that is plain UTF-8 already is mapped, and not copied."""
    with path.open("rb") as file:
        is_large = path.stat().st_size > HEAD_BYTES
        content: Content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else file.read()
    findings = []
    try:
        content = gzip.decompress(content) if path.suffix.lower() == ".gz" else content
        if encoding:
            content = str(content, encoding).encode()
        elif np.frombuffer(content, np.uint8).max(initial=0) > 127:
            text, found = _decoded(path, content[:])
            content = content if found == "utf-8" else text.encode()
            if found == "cp1252":
                message = f"'{path.name}' was read as Windows-1252. If its letters look wrong, pass encoding=."
                findings.append(Finding("encoding", (), message))
    except (EOFError, zlib.error, UnicodeError, LookupError) as error:
        raise FileError(f"Cannot read '{path.name}': {error}.") from error
    if content.find(b"\0") >= 0 or re.search(rb"\r[^\n]", content[:HEAD_BYTES]):
        content = re.sub(rb"\r*\n|\r", b"\n", content[:].replace(b"\0", b""))
    if b"\x1a" in content[-3:]:  # how DOS ended a file
        content = content[: content.rfind(b"\x1a")]
    if len(_CONTROL.findall(content[:4096])) > 8:
        raise _not_text(path)
    return content, findings
