"""What the benchmarks share: simulated cohorts, and timing ours beside a peer in one run."""

import shutil
import subprocess
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd


def mixed_cohort(rows, columns=40, text=None, levels=4, groups=2, seed=0):
    """Half measurements (one in four skewed, one in three with gaps), half categories, and a ``group``."""
    rng = np.random.default_rng(seed)

    def category(count):
        values = pd.Categorical.from_codes(rng.integers(0, count, rows), [f"level {k}" for k in range(count)])
        return pd.Series(values).astype(text) if text else values

    data = {"group": category(groups)}
    for index in range(columns // 2):
        values = rng.lognormal(0, 1, rows) if index % 4 == 0 else rng.normal(50, 10, rows)
        data[f"x{index}"] = np.where(rng.random(rows) < 0.05 * (index % 3 == 0), np.nan, values.round(2))
        data[f"c{index}"] = category(2 if index % 2 else levels)
    return pd.DataFrame(data)


def logistic_cohort(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(columns, rows))
    risk = rng.normal(0, 1.2 / np.sqrt(columns), columns) @ x - 1
    return pd.DataFrame(
        {f"x{index}": values for index, values in enumerate(x)} | {"y": (rng.logistic(size=rows) < risk) * 1}
    )


def seconds(function, budget=3.0):
    """The best of up to five runs; a run longer than the budget is not repeated."""
    times = []
    while len(times) < 5 and sum(times) < budget:
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            function()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare(title, ours, peer, peer_name):
    """``peer`` is a function, or its time in seconds."""
    mine, theirs = seconds(ours), seconds(peer) if callable(peer) else peer
    print(f"{title:<58} {mine:8.3f} s   {peer_name} {theirs:8.3f} s   {theirs / mine:6.1f}×", flush=True)


def r_seconds(data, setup, timed):
    """The time that R takes for ``timed``, with the data as ``d``; NaN without ``Rscript`` or the package."""
    if not shutil.which("Rscript"):
        return float("nan")
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "d.csv"), index=False)
        script = (
            f'd <- read.csv("d.csv", stringsAsFactors = TRUE); {setup}; cat("\\n", '
            f'system.time({{{timed}}})[["elapsed"]])'
        )
        done = subprocess.run(["Rscript", "-e", script], cwd=folder, capture_output=True, text=True, check=False)
    return float("nan" if done.returncode else done.stdout.split()[-1])


def peak_resident(function):
    """The megabytes by which the process grew at most, and the function's result. Only Linux tells."""

    def status(field):
        return int(Path("/proc/self/status").read_text().partition(field + ":")[2].split()[0]) / 1e3

    if not Path("/proc/self/clear_refs").exists():
        return float("nan"), function()
    Path("/proc/self/clear_refs").write_text("5")
    before, result = status("VmRSS"), function()
    return status("VmHWM") - before, result
