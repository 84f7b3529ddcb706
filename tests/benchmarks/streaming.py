"""Time and peak memory of the commands on a simulated Parquet folder: 20,000,000 × 40, or the rows given."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

PART = 500_000
JOB = """
import re, time, cardiostat as cs
start = time.perf_counter()
str(cs.{call}, {folder!r}))
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
print(f"{{time.perf_counter() - start:.0f}} s, {{peak * 1024 / 1e9:.2f}} GB")
"""


def part(rng):
    d = {f"x{k}": rng.gamma(1 + k, 3, PART).round(k % 4) for k in range(29)}
    d |= {f"c{k}": pa.array([f"kind {j}" for j in range(2 + k)]).take(rng.integers(0, 2 + k, PART)) for k in range(10)}
    d["x2"][rng.random(PART) < 0.1] = np.nan
    return pa.table(d | {"y": (rng.logistic(size=PART) < d["x1"] / 8 - 2) * 1})


with tempfile.TemporaryDirectory(suffix=".parquet") as folder:
    rng = np.random.default_rng(0)
    for number in range(int(sys.argv[1] if len(sys.argv) > 1 else 20_000_000) // PART):
        pq.write_table(part(rng), Path(folder, f"{number}.parquet"))
    for call in ('table1("~ . | y"', 'rank_features("y ~ ."', 'audit("y ~ ."'):
        print(f"{call})", end=" ", flush=True)
        subprocess.run([sys.executable, "-c", JOB.format(call=call, folder=folder)], check=True)
