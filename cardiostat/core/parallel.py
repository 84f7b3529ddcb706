"""Independent tasks over the cores, in order, with progress."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from cardiostat.core.progress import progress

T = TypeVar("T")
MOST_THREADS = 8
MANY_ROWS = 50_000  # from which a column is worth a thread
WORTH_WORKERS = 4.0  # seconds of work that repay starting other processes


def run_tasks(
    function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], description: str, workers: int | None
) -> list[T]:
    """With ``workers=None``, start here, and use every core once the pace shows that it pays."""

    def results() -> Iterator[T]:
        done, start = 0, time.monotonic()
        while done < len(tasks) and workers in (None, 1):
            yield function(*tasks[done])
            done += 1
            if done == 1 and time.monotonic() - start < 2:  # the first task also pays for imports
                start = time.monotonic()
            elif (
                workers is None and (time.monotonic() - start) / max(done - 1, 1) * (len(tasks) - done) > WORTH_WORKERS
            ):
                break
        if done < len(tasks):
            from joblib import Parallel, delayed

            yield from Parallel(workers or -1, return_as="generator")(delayed(function)(*task) for task in tasks[done:])

    return list(progress(results(), len(tasks), description))


def cores() -> int:
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, MOST_THREADS)


@cache
def _native_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def in_threads(function: Callable[[Any], T], items: Sequence[Any], worthwhile: bool = True) -> list[T]:
    """For work that NumPy or Arrow does outside Python's lock."""
    if len(items) < 2 or not worthwhile or threading.current_thread().name.startswith(__name__):
        return list(map(function, items))
    # BLAS's own threads would compete with these for the same cores.
    with _native_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(cores(), __name__) as pool:
        return list(pool.map(function, items))
