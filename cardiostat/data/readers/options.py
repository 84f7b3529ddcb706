"""What the user said about a file."""

from dataclasses import dataclass, field
from pathlib import Path

from cardiostat.data.codebook import Codebook


@dataclass(frozen=True)
class Options:
    names: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    sep: str | None = None
    decimal: str | None = None
    skip: int | None = None
    encoding: str | None = None
    codebook: Codebook = field(default_factory=Codebook)
    sheet: str | int | None = None
    catalog: Path | None = None
