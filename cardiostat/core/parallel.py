"""Independent tasks over the cores, in order, with progress."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from cardiostat.core.errors import check_count
from cardiostat.core.progress import progress

T = TypeVar("T")
_local = threading.local()
MOST_THREADS = 8
MANY_ROWS = 50_000  # from which a column is worth a thread
# Seconds of work that repay starting other processes, and sending work to those that are waiting.
WORTH_STARTING, WORTH_SENDING = 3.0, 0.15


def _alone(function: Callable[..., T], task: tuple[Any, ...]) -> T:
    """BLAS's sums depend on its number of threads, which must therefore not depend on the number of workers."""
    with _native_pools().limit(limits=1):
        return function(*task)


def _in_worker(function: Callable[..., T], task: tuple[Any, ...]) -> T:
    """The other cores are busy with other tasks, so this one shares out none of its own work."""
    _local.alone = True
    try:
        return _alone(function, task)
    finally:
        _local.alone = False


@dataclass(frozen=True)
class _Work:
    """All the tasks in one object, so that the data which they share are pickled once."""

    function: Callable[..., Any]
    tasks: Sequence[tuple[Any, ...]]


def _one_of(work: _Work, index: int) -> Any:
    return _in_worker(work.function, work.tasks[index])


def cluster() -> Any:
    """The Dask client behind ``joblib.parallel_config(backend="dask")``, if that is in force here."""
    if "distributed" not in sys.modules or getattr(_local, "alone", False):
        return None
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


def _on_cluster(client: Any, work: _Work) -> Iterator[Any]:
    from joblib import Parallel, delayed

    # Every worker gets a copy, so that the data outlive any one of them.
    (sent,) = client.scatter([work], broadcast=True, hash=False)
    yield from Parallel(-1, return_as="generator")(delayed(_one_of)(sent, index) for index in range(len(work.tasks)))


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too, and one that is idle or still starting would print a traceback.

    Processes started here never get the signal. This one gets it afterwards, and stops them.
    """
    if not hasattr(signal, "pthread_sigmask") or threading.current_thread() is not threading.main_thread():
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the mask
    pressed = threading.Event()
    # The mask is for the workers to inherit. Another thread of ours can still catch the signal, hence the handler.
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, signal.SIG_DFL if handler is None else handler)
    if pressed.is_set():
        signal.raise_signal(signal.SIGINT)


def _in_processes(function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], workers: int) -> Iterator[T]:
    from joblib import Parallel, delayed

    with Parallel(workers, return_as="generator") as parallel, ExitStack() as cleanup:
        with _ctrl_c_held():
            results = parallel(delayed(_in_worker)(function, task) for task in tasks)
            cleanup.callback(_cancel, results)
        for result in results:  # noqa: UP028 (yield from would close it with a warning)
            yield result


def _cancel(results: Generator[Any, None, None]) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that an interruption leaves undone
        results.close()


def _workers_wait() -> bool:
    return any(child.name.startswith("LokyProcess") for child in multiprocessing.active_children())


def check_workers(workers: int | None) -> None:
    if workers is not None and workers != -1:
        check_count("workers", workers)


def run_tasks(
    function: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    description: str,
    workers: int | None,
    seconds_each: float = 0.0,
) -> list[T]:
    """With ``workers=None``, work here until the pace, or the guess ``seconds_each``, shows that other cores pay."""
    check_workers(workers)
    workers = 1 if getattr(_local, "alone", False) else workers
    if workers != 1 and len(tasks) > 1 and (client := cluster()) is not None:
        return list(progress(_on_cluster(client, _Work(function, tasks)), len(tasks), description))

    def results() -> Iterator[T]:
        done, pace = 0, seconds_each
        worth = math.inf if cores() < 2 else WORTH_SENDING if _workers_wait() else WORTH_STARTING
        while done < len(tasks) and (
            workers == 1 or (workers is None and (pace * (len(tasks) - done) < worth or done == len(tasks) - 1))
        ):
            start, modules = time.monotonic(), len(sys.modules)
            yield (_in_worker if workers == 1 else _alone)(function, tasks[done])
            done, took = done + 1, time.monotonic() - start
            pace = took if len(sys.modules) == modules else max(pace, took - 1.5)  # imports are paid only once
        if done < len(tasks):
            yield from _in_processes(function, tasks[done:], workers or -1)

    return list(progress(results(), len(tasks), description))


def cores() -> int:
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, MOST_THREADS)


@cache
def _controller(*loaded: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _native_pools() -> Any:
    return _controller("scipy.linalg" in sys.modules, "sklearn" in sys.modules)  # each brings a pool of its own


def one_blas_thread() -> AbstractContextManager[Any]:
    """For many small products, where BLAS's threads would only wait for each other."""
    return _native_pools().limit(limits=1, user_api="blas")


def in_threads(function: Callable[[Any], T], items: Sequence[Any], worthwhile: bool = True) -> list[T]:
    """For work that NumPy or Arrow does outside Python's lock."""
    if len(items) < 2 or not worthwhile or getattr(_local, "alone", False):
        return list(map(function, items))
    # BLAS's own threads would compete with these for the same cores.
    with (
        one_blas_thread(),
        ThreadPoolExecutor(cores(), __name__, setattr, (_local, "alone", True)) as pool,
    ):
        return list(pool.map(function, items))
