"""Starting up, and the whole report on a simulated cohort of 500,000 × 50."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from sweep import cohort
from timing import compare, seconds


def python(*words):
    return lambda: subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


compare("import cardiostat", python("-c", "import cardiostat"), python("-c", "import pandas"), "pandas")
print(f"--help: {seconds(python('-m', 'cardiostat', '--help')):.2f} s", flush=True)
with tempfile.TemporaryDirectory() as folder:
    cohort(500_000, 44).drop(columns="w").to_csv(file := Path(folder, "cohort.csv"), index=False)
    took = seconds(python("-m", "cardiostat", "analyze", file, "--outcome", "y", "--out", folder))
    print(
        f"analyze: {took:.0f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB in one process"
    )
    print("The report says that learners gave way:", "boosting" in Path(folder, "report.html").read_text().lower())
