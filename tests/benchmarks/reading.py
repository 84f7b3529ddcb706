"""Reading a clean CSV, codebook included, beside ``pandas.read_csv``."""

import tempfile
from pathlib import Path

import pandas as pd
from timing import compare, logistic_cohort, mixed_cohort

import cardiostat as cs


def race(title, data):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cohort.csv")
        data.to_csv(file, index=False)
        compare(title, lambda: cs.read_data(file).codebook, lambda: pd.read_csv(file), "pandas")


race("30,000 × 40, mixed", mixed_cohort(30_000))
race("1,000,000 × 40, mixed", mixed_cohort(1_000_000))
race("1,000,000 × 40, numbers", logistic_cohort(1_000_000, 39).round(3))
race("1,000,000 × 40, 0/1 codes", (logistic_cohort(1_000_000, 39) > 0) * 1)
race("1,000,000 × 40, padded identifiers", mixed_cohort(1_000_000).assign(id=[f"{n:08d}" for n in range(1_000_000)]))
