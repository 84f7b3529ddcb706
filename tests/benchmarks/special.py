"""Imputation, Cox models and weighted analyses, beside R and statsmodels.

A file to impute may be given, and after it any columns to leave out.
"""

import sys

import numpy as np
from statsmodels.duration.hazard_regression import PHReg
from timing import compare, logistic_cohort, mixed_cohort, r_seconds

import cardiostat as cs

gappy = cs.read_data(sys.argv[1]).data.drop(columns=sys.argv[2:]) if len(sys.argv) > 1 else mixed_cohort(2_000, 20)
in_r = r_seconds(gappy, "library(mice); d[d == ''] <- NA; d <- droplevels(d)", "mice(d, m = 20, printFlag = FALSE)")
compare(f"mice, {len(gappy):,} × {gappy.shape[1]}, 20 copies", lambda: cs.mice(gappy), in_r, "mice")
for rows in (1_000, 20_000, 300_000):
    d = logistic_cohort(rows, 10).assign(time=np.random.default_rng(0).exponential(500, rows).round())
    formula, x = "Surv(time, y) ~ .", d.filter(like="x")
    in_r = r_seconds(d, "library(survival)", f"cox.zph(coxph({formula}, d))")
    compare(f"coxph with its check, {rows:,} × 10", lambda d=d, f=formula: cs.coxph(f, d).tidy(), in_r, "survival")
    if rows < 100_000:
        peer = PHReg(d["time"], x, d["y"], ties="efron")
        compare("the same", lambda d=d, f=formula: cs.coxph(f, d).tidy(), peer.fit, "statsmodels")
d = logistic_cohort(100_000, 10).assign(w=np.arange(100_000) % 7 + 1.5, psu=np.arange(100_000) % 500)
in_r = r_seconds(
    d,
    "library(survey)",
    "svyglm(reformulate(names(d)[1:10], 'y'), svydesign(~psu, weights = ~w, data = d), family = quasibinomial)",
)
compare(
    "weighted glm, 100,000 × 10",
    lambda: cs.glm("y ~ .", cs.svydesign(d, weights="w", psu="psu")).tidy(),
    in_r,
    "survey",
)
