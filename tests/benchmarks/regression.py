"""Logistic models, screens and profile limits, beside statsmodels, scikit-learn and R."""

import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LogisticRegression
from timing import compare, logistic_cohort, r_seconds

import cardiostat as cs


def fit(rows, columns):
    data = logistic_cohort(rows, columns)
    formula, x = "y ~ " + " + ".join(data.columns[:-1]), np.ascontiguousarray(data.iloc[:, :-1])
    peers = {
        "statsmodels": lambda: smf.logit(formula, data).fit(disp=0),
        "scikit-learn": lambda: LogisticRegression(C=np.inf, solver="newton-cholesky").fit(x, data["y"]),
    }
    for name, peer in peers.items():
        compare(f"glm, {rows:,} × {columns}", lambda: cs.glm(formula, data).tidy(), peer, name)


def screen(rows, columns, adjusters):
    data = logistic_cohort(rows, columns + adjusters)
    base = list(data.columns[:adjusters])

    def loop():
        return [
            sm.Logit(data["y"].to_numpy(), sm.add_constant(data[[*base, x]].to_numpy())).fit(disp=0).pvalues
            for x in data.columns[adjusters:-1]
        ]

    title = f"screen of {columns} features, {rows:,} rows, {adjusters} adjusters"
    compare(title, lambda: cs.rank_features("y ~ .", data, method="logistic", adjust_for=base), loop, "statsmodels")


fit(1_000, 10)
fit(1_000_000, 30)
screen(20_000, 500, 0)
screen(20_000, 500, 3)
cohort = logistic_cohort(5_000, 20)
in_r = r_seconds(cohort, "fit <- glm(y ~ ., binomial, d)", "confint(fit)")
compare("profile limits, 5,000 × 20", lambda: cs.glm("y ~ .", cohort, ci="profile").tidy(), in_r, "R")
