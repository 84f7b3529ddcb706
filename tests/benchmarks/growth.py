"""How time and memory grow when one dimension of a simulated job grows tenfold."""

import numpy as np
import pandas as pd
from timing import peak_resident, seconds

import cardiostat as cs

USUAL = {"rows": 20_000, "columns": 20, "levels": 10, "groups": 4}
JOBS = {
    "table1": lambda d: str(cs.table1("~ . | group", d)),
    "rank_features": lambda d: str(cs.rank_features("y ~ .", d)),
    "audit": lambda d: str(cs.audit("y ~ .", d)),
    "glm": lambda d: str(cs.glm("y ~ .", d)),
    "compare_models": lambda d: str(cs.compare_models("y ~ .", d, models="logistic", workers=1)),
}
NOTE = "Seen on day {}. No diabetes or previous MI, but hypertension since {} on ramipril. Her father smoked.\n"


def cohort(rows, columns, levels, groups):
    rng = np.random.default_rng(0)
    d = {f"x{k}": rng.normal(size=rows).round(2) for k in range(columns)}
    for name, count in (("kind", levels), ("group", groups)):
        d[name] = rng.choice([f"{name} {k}" for k in range(count)], rows)
    return pd.DataFrame(d | {"y": (rng.logistic(size=rows) < d["x0"]) * 1})


for name, job in JOBS.items():
    found = []
    for grown in ({}, *({key: 10 * size} for key, size in USUAL.items())):
        d = cohort(**USUAL | grown)
        found.append(f"{''.join(grown) or 'usual'} {seconds(lambda d=d, job=job: job(d)):.2f} s")
        found[-1] += f" {peak_resident(lambda d=d, job=job: job(d))[0]:.0f} MB"
    print(f"{name}: {'; '.join(found)}", flush=True)
for lines in (1_000, 10_000):
    note = "".join(NOTE.format(day, 1950 + day % 70) for day in range(lines))
    print(f"a note of {len(note):,} characters: {seconds(lambda n=note: cs.extract_text({'n': [n]}, 'n')):.2f} s")
