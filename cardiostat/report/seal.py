"""A checksum at the end of a saved report, which tells later whether anyone has edited it."""

from hashlib import sha256
from pathlib import Path

_COMMENTS = {".html": "<!-- cardiostat {} -->\n", ".docx": "cardiostat {}"}


def _seal(content: bytes, suffix: str) -> bytes:
    return _COMMENTS[suffix].format(sha256(content).hexdigest()).encode()


def sealed(content: str | bytes, suffix: str) -> bytes:
    content = content.encode() if isinstance(content, str) else content
    if suffix == ".docx":  # a ZIP archive, whose last two bytes give the length of the comment that follows
        content = content[:-2] + len(_seal(b"", suffix)).to_bytes(2, "little")
    return content + _seal(content, suffix)


def is_as_written(path: Path) -> bool:
    content, suffix = path.read_bytes(), path.suffix.lower()
    end = len(content) - len(_seal(b"", suffix))
    return content[end:] == _seal(content[:end], suffix)
