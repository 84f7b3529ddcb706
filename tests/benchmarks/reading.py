"""Reading a clean file, codebook included, beside pandas."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import pyreadstat
from timing import compare, logistic_cohort, mixed_cohort

import cardiostat as cs

FORMATS = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "xlsx": (partial(pd.DataFrame.to_excel, index=False), partial(pd.read_excel, engine="calamine")),
    "dta": (partial(pd.DataFrame.to_stata, write_index=False), pd.read_stata),
    "sav": (pyreadstat.write_sav, pd.read_spss),
}


def race(title, data, suffix="csv"):
    write, read = FORMATS[suffix]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"cohort.{suffix}")
        write(data, file)
        compare(f"{suffix}, {title}", lambda: cs.read_data(file).codebook, lambda: read(file), "pandas")


race("30,000 × 40, mixed", mixed_cohort(30_000))
race("1,000,000 × 40, mixed", mixed_cohort(1_000_000))
race("1,000,000 × 40, numbers", logistic_cohort(1_000_000, 39).round(3))
race("1,000,000 × 40, 0/1 codes", (logistic_cohort(1_000_000, 39) > 0) * 1)
race("1,000,000 × 40, padded identifiers", mixed_cohort(1_000_000).assign(id=[f"{n:08d}" for n in range(1_000_000)]))
race("1,000,000 × 40, mixed", mixed_cohort(1_000_000), "parquet")
for suffix in ("xlsx", "dta", "sav"):
    race("30,000 × 40, mixed", mixed_cohort(30_000), suffix)
