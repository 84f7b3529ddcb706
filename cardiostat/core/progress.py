"""A progress bar for long work, shown only to a person who is waiting."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
QUIET_SECONDS = 1.0


_showing = threading.Lock()  # held by the outermost piece of work, which alone gets a bar


def progress(items: Iterable[T], total: int | None, description: str) -> Iterator[T]:
    """Yield the items; once they have taken a second, show a bar in a terminal or a notebook."""
    remaining = iter(items)
    watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if not watched or (total is not None and total < 2) or not _showing.acquire(blocking=False):
        yield from remaining
        return
    try:
        deadline = time.monotonic() + QUIET_SECONDS
        for done, item in enumerate(remaining, 1):
            yield item
            if time.monotonic() > deadline:
                from rich.console import Console
                from rich.progress import track

                yield from track(remaining, description, total, done, console=Console(stderr=True), transient=True)
    finally:
        _showing.release()
