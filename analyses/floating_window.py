"""The floating window: subsets chosen on the test set, and chosen within the training rows."""

from pathlib import Path

import pandas as pd
from study import STAND_IN, run

import cardiostat as cs

CLEVELAND = cs.datasets.cleveland()
HOSPITALS = {
    "Hungary": "reprocessed.hungarian.data",
    "VA Long Beach": "processed.va.data",
    "Switzerland": "processed.switzerland.data",
}
LEARNERS = {
    "Logistic": "logistic",
    "k-NN": "knn",
    "SVM": cs.learner("svm", calibrate=False),
    "Forest": cs.learner("forest", n_estimators=40),
}
# The other hospitals rarely recorded slope, ca and thal. Effort is derived, as the paper's BMI is.
PORTABLE = "cad ~ age + sex + cp + trestbps + fbs + effort + exang + oldpeak"
EFFORT = "100 * thalach / (220 - age)"


def independent_cohorts(folder, d):
    """The cohort to develop in, and those to validate in."""
    if folder is None:
        return d.data[:200], {"The last patients of Cleveland, for want of another hospital": d.data[200:]}
    book, names = CLEVELAND.codebook, [*CLEVELAND.data.columns[:-1], "num"]
    read = {
        name: cs.read_data(Path(folder, file), names=names, na="-9", codebook=book) for name, file in HOSPITALS.items()
    }
    return d, {name: own.derive(cad="num > 0", effort=EFFORT) for name, own in read.items()}


def analyse(options):
    d = CLEVELAND.exclude("is.na(ca) | is.na(thal)", reason="Incomplete record").derive(effort=EFFORT)
    formula = "cad ~ age + sex + cp + oldpeak" if options.quick else "cad ~ . - effort"
    learners = dict(list(LEARNERS.items())[:2]) if options.quick else LEARNERS
    split, best, published, sound = cs.holdout(0.25), [], [], []
    for name, model in learners.items():
        own = cs.learner(model, label=name)
        for metric in ("specificity", "sensitivity", "accuracy"):
            found = cs.select_features(formula, d, method="window", model=own, metric=metric, resamples=split)
            best.append((name, metric, found.glance()["optimistic_score"][0], found.selected))
        published.append(cs.compare_models(found.formula, d, models=own, resamples=split))
        inside = cs.recipe(formula).step_select("window", model=own, metric="accuracy", resamples=cs.vfold(5))
        sound.append(cs.compare_models(inside, d, models=own, resamples=split))
    best = pd.DataFrame(best, columns=["Learner", "Metric", "Test-set score", "Subset"])
    counts = best["Subset"].explode().value_counts().rename_axis("Predictor").to_frame("Subsets")

    window, exact = (cs.select_features(formula, d, method=how, nested=True) for how in ("window", "exhaustive"))
    searches = pd.concat([window.glance(), exact.glance()])[
        ["method", "subsets", "size", "optimistic_score", "nested_estimate"]
    ]
    home, others = independent_cohorts(options.data, d)
    final = cs.select_features(PORTABLE, home, method="exhaustive", metric="aic").fit()
    shown = ("auc", "calibration_slope", "calibration_intercept", "sensitivity", "specificity", "ppv", "npv")
    external = {name: cs.validate(final, newdata=own).show(*shown) for name, own in others.items()}
    form = cs.calculator(cs.fit_model(PORTABLE, d))
    if options.serve:
        form.serve(port=int(options.serve))
    example = {"age": 60, "sex": "male", "cp": "asymptomatic", "trestbps": 140, "fbs": "no"}
    answer = form.answer(example | {"thalach": 130, "exang": "no", "oldpeak": 1.0})
    worth = cs.side_by_side({"Chosen on the test set": published, "Chosen in training": sound}, "accuracy")
    return cs.report(
        STAND_IN,
        d.flow(),
        cs.table1("~ . | cad", d),
        "# As published",
        cs.as_table(best.assign(Subset=best["Subset"].str.join(", ")), "The window's best subsets on the test set"),
        cs.as_table(counts, "How often each predictor is in a best subset"),
        "# Done soundly",
        cs.as_table(searches, "The window beside the search of all subsets: AUC of logistic regression"),
        window,
        exact,
        exact.plot("frequency"),
        final,
        cs.stack_tables(external).with_caption("The final model in independent patients"),
        f"{form}. For an invented man of 60 it gives {answer.text} ({answer.limits}).",
        "# Side by side",
        worth,
        title="The floating window",
        checklists=False,
    )


if __name__ == "__main__":
    run(
        analyse,
        data="the folder uci-heart, with the other three hospitals",
        serve="a port on which to serve the calculator",
    )
