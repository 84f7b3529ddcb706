"""Table 1 with p and SMD, rendered as text, beside tableone."""

from tableone import TableOne
from timing import compare, mixed_cohort, peak_megabytes

import cardiostat as cs


def race(title, data):
    categories = [name for name in data if name.startswith("c")]
    skewed = [name for name in data if name.startswith("x") and int(name[1:]) % 4 == 0]

    def ours():
        return repr(cs.table1("~ . | group", data, nonnormal=skewed))

    def peer():
        options = {"categorical": categories, "nonnormal": skewed, "pval": True, "smd": True, "include_null": False}
        return str(TableOne(data, list(data.columns[1:]), groupby="group", **options))

    compare(title, ours, peer, "tableone")
    print(
        f"    peak extra memory {peak_megabytes(ours):.0f} MB; the frame holds {data.memory_usage().sum() / 1e6:.0f} MB"
    )


race("1,000 × 40", mixed_cohort(1_000))
race("30,000 × 40, 6 groups, 12 levels", mixed_cohort(30_000, levels=12, groups=6))
race("1,000,000 × 40", mixed_cohort(1_000_000))
race("1,000,000 × 40, categories as text", mixed_cohort(1_000_000, text="str"))
race("1,000,000 × 40, categories as Python objects", mixed_cohort(1_000_000, text=object))
