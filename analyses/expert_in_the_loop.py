"""The expert in the loop: subsets chosen and scored on the same patients, and chosen inside the folds."""

from importlib.util import find_spec

from study import STAND_IN, run

import cardiostat as cs

# Small ensembles, since the searches fit each of them some 15,000 times.
LEARNERS = {
    "SVM": cs.learner("svm", calibrate=False),
    "Tree": "tree",
    "k-NN": "knn",
    "AdaBoost": cs.learner("adaboost", n_estimators=12, learning_rate=1.0, calibrate=False),
    "Forest": cs.learner("forest", n_estimators=15),
}
SEARCHES = ("forward", "backward", "genetic")
METRICS = ("accuracy", "sensitivity", "specificity", "jaccard", "f1")


def cohort(path):
    """The patients, their predictors, and what stands in for the doctor's verdict."""
    if path is None:
        d = (
            cs.datasets.cleveland()
            .exclude("is.na(thal)", reason="No scan")
            .cut("age")
            .derive(verdict='thal != "normal"')
        )
        return (
            d,
            "age + sex + cp + trestbps + chol + fbs + restecg + thalach + exang + oldpeak + slope + ca",
            "thallium scan",
        )
    d = cs.read_data(path).cut("Age", [40, 50, 60]).cut("BMI", [18.5, 25])
    d = d.derive(cad='Cath == "Cad"', verdict="`Region RWMA` > 0")
    names = (
        "Age + Sex + BMI + DM + HTN + `Current Smoker` + FH + DLP + `Typical Chest Pain` + Atypical + Dyspnea + "
        "Tinversion"
    )
    return d, names, "wall motion on echocardiography"


def analyse(options):
    d, predictors, verdict = cohort(options.data)
    predictors = " + ".join(predictors.split(" + ")[:3]) if options.quick else predictors
    learners = dict(list(LEARNERS.items())[:2]) if options.quick else LEARNERS
    folds, genes = cs.vfold(3 if options.quick else 10), {"population": 12, "generations": 6, "metric": "accuracy"}
    published, sound, chosen = {"without": [], "with": []}, [], []
    for name, model in learners.items():
        for search in SEARCHES:
            own = cs.learner(model, label=f"{name}, {search}")
            for arm, formula in {"without": f"cad ~ {predictors}", "with": f"cad ~ {predictors} + verdict"}.items():
                found = cs.select_features(formula, d, method=search, model=own, resamples=folds, **genes)
                published[arm].append(cs.compare_models(found.formula, d, models=own, resamples=folds))
            chosen.append(f"{own.name}: {', '.join(found.selected)}.")
            inside = cs.recipe(formula).step_select(search, model=own, resamples=cs.vfold(3), **genes)
            sound.append(cs.compare_models(inside, d, models=own, resamples=folds))

    helped = cs.compare_models(f"cad ~ {predictors}", d, models=learners, expert="verdict", resamples=folds)
    explained = "forest" if find_spec("shap") and not options.quick else "logistic"
    shap = cs.explain(formula, d, model=explained, method="shap")
    worth = cs.side_by_side({"Chosen on all": published["with"], "Chosen inside folds": sound}, "accuracy")
    return cs.report(
        f"{STAND_IN} An abnormal {verdict} stands in for the doctor's verdict.",
        cs.diagnostic_accuracy("cad ~ verdict", d),
        "# As published",
        "With the verdict among the candidates, the searches chose:",
        chosen,
        cs.side_by_side({"With the verdict": published["with"], "Without": published["without"]}, "accuracy"),
        cs.stack_tables([result.show(*METRICS, across=False) for result in published["with"]]),
        shap,
        shap.plot(),
        shap.waterfall(0),
        "# Done soundly",
        cs.stack_tables([result.show(*METRICS, across=False) for result in sound]),
        helped.show(*METRICS),
        helped.differences(metrics="accuracy"),
        "# Side by side",
        worth.plot(),
        worth,
        title="The expert in the loop",
        checklists=False,
    )


if __name__ == "__main__":
    run(analyse, data="z-alizadeh-sani.csv")
