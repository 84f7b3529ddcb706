"""Searches beside mlxtend, JMIM beside praznik, and the exact best subset of 25."""

import numpy as np
from mlxtend.feature_selection import ExhaustiveFeatureSelector, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from timing import compare, logistic_cohort, r_seconds, seconds

import cardiostat as cs

FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)
PEERS = {
    "logistic": LogisticRegression(C=np.inf),
    "knn": make_pipeline(StandardScaler(), KNeighborsClassifier(15)),
    "svm": make_pipeline(StandardScaler(), SVC()),
    "tree": DecisionTreeClassifier(max_depth=4, min_samples_leaf=10),
}


def search(title, data, method, model="logistic"):
    """The peer gets a ready, standardised matrix."""
    x, y, shared = (
        StandardScaler().fit_transform(data.drop(columns="y")),
        data["y"],
        {"scoring": "roc_auc", "cv": FOLDS},
    )
    if method == "exhaustive":
        peer = ExhaustiveFeatureSelector(PEERS[model], 1, x.shape[1], print_progress=False, n_jobs=2, **shared)
    else:
        peer = SequentialFeatureSelector(PEERS[model], "best", forward=method == "forward", n_jobs=2, **shared)
    options = {"method": method, "model": model, "resamples": FOLDS, "continuous": list(data.columns.drop("y"))}
    compare(
        f"{method}, {model}, {title}",
        lambda: cs.select_features("y ~ .", data, **options),
        lambda: peer.fit(x, y),
        "mlxtend",
    )


def cleveland_as_numbers():
    data = cs.datasets.cleveland().data.dropna().rename(columns={"cad": "y"})
    return data.apply(lambda column: column.cat.codes if column.dtype == "category" else column)


if __name__ == "__main__":
    heart = cleveland_as_numbers()
    for direction in ("forward", "backward"):
        search("Cleveland", heart, direction)
        search("1,670 × 25", logistic_cohort(1_670, 25), direction)
    search("20,000 × 15", logistic_cohort(20_000, 15), "forward")
    for learner in ("knn", "svm", "tree"):
        search("Cleveland", heart, "forward", learner)
    search("Cleveland", heart, "exhaustive")
    for name, cohort in {
        "signal": logistic_cohort(1_670, 25),
        "noise": logistic_cohort(1_670, 25).assign(y=[0, 1] * 835),
    }.items():
        took = seconds(lambda d=cohort: cs.select_features("y ~ .", d, method="exhaustive", metric="aic"))
        print(f"best subset of 25 by AIC, 1,670 rows of {name}: {took:.2f} s")
    wide = logistic_cohort(100_000, 200)
    in_r = r_seconds(wide, "library(praznik); x <- d[-201]; y <- factor(d$y)", "JMIM(x, y, 20)")
    compare(
        "JMIM, 100,000 × 200, k = 20", lambda: cs.select_features("y ~ .", wide, method="jmim", k=20), in_r, "praznik"
    )
