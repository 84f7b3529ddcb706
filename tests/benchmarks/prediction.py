"""Validation beside rms, and model comparison beside hand-written scikit-learn."""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from timing import compare, logistic_cohort, mixed_cohort, r_seconds

import cardiostat as cs

PEERS = {
    "logistic": LogisticRegression(C=float("inf")),
    "svm": CalibratedClassifierCV(SVC(), ensemble=False),
    "forest": RandomForestClassifier(300, min_samples_leaf=3),
    "knn": KNeighborsClassifier(15),
    "boosting": HistGradientBoostingClassifier(max_depth=3, learning_rate=0.05, early_stopping=False),
}


def comparison(title, data, outcome, models):
    x, y = data.drop(columns=outcome), data[outcome] == data[outcome].iloc[0]
    steps = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (
            make_pipeline(
                SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="if_binary", sparse_output=False)
            ),
            make_column_selector(dtype_exclude="number"),
        ),
    )
    scoring, folds = ["roc_auc", "neg_brier_score", "accuracy", "recall"], StratifiedKFold(10, shuffle=True)

    def by_hand():
        return [
            cross_validate(make_pipeline(steps, PEERS[m]), x, y, cv=folds, scoring=scoring, n_jobs=2) for m in models
        ]

    def ours():
        return cs.compare_models(f"{outcome} ~ .", data, models=models, event=data[outcome].iloc[0]).tidy()

    compare(f"{' + '.join(models)}, {title}", ours, by_hand, "scikit-learn")


if __name__ == "__main__":
    cohort = logistic_cohort(5_000, 20)
    in_r = r_seconds(cohort, "library(rms); fit <- lrm(y ~ ., d, x = TRUE, y = TRUE)", "validate(fit, B = 200)")
    compare("validate, 5,000 × 20, 200 samples", lambda: cs.validate(cs.glm("y ~ .", cohort)).tidy(), in_r, "rms")
    recipe = cs.recipe("y ~ .").step_outliers()
    compare("the same, with a recipe in each sample", lambda: cs.validate(recipe, cohort).tidy(), in_r, "rms")
    for chosen in (["logistic"], ["knn"], ["boosting"], ["logistic", "svm", "forest"]):
        comparison("Cleveland", cs.datasets.cleveland().data, "cad", chosen)
    comparison("2,000 × 20", logistic_cohort(2_000, 20), "y", ["logistic", "svm", "forest"])
    comparison("5,000 × 20", cohort, "y", ["logistic"])
    comparison("200,000 × 20", logistic_cohort(200_000, 20), "y", ["logistic"])
    comparison("50,000 × 40 mixed", mixed_cohort(50_000), "group", ["logistic"])
