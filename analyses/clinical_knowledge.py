"""Clinical knowledge in feature selection: the paper's path on its own patients, and a sound one."""

import pandas as pd
from sklearn.naive_bayes import BernoulliNB
from study import run

import cardiostat as cs

CLEVELAND = cs.datasets.cleveland()
CODES = {
    "sex": {"female": 0, "male": 1},
    "cp": {"asymptomatic": 0, "atypical angina": 1, "non-anginal pain": 2, "typical angina": 3},
    "restecg": {"LV hypertrophy": 0, "normal": 1, "ST-T abnormality": 2},
    "slope": {"downsloping": 0, "flat": 1, "upsloping": 2},
    "thal": {"fixed defect": 1, "normal": 2, "reversible defect": 3},
    "fbs": {"no": 0, "yes": 1},
    "exang": {"no": 0, "yes": 1},
    "cad": {"yes": 0, "no": 1},
}
MEASURED = ["trestbps", "chol", "thalach", "oldpeak"]
SEVEN = "target ~ thalach + ca + oldpeak + thal_3 + cp_0 + exang + thal_2"
HEADLINE = 0.944
LEARNERS = {
    "Tree": "tree",
    "Forest": cs.learner("forest", n_estimators=60, min_samples_leaf=1),
    "7-NN": cs.learner("knn", n_neighbors=7),
    "Naive Bayes": BernoulliNB(),
    "Linear SVM": cs.learner("svm", kernel="linear", calibrate=False),
    "Network": cs.learner("neural_net", activation="relu"),
}


def recoded_copy():
    """The circulated file, made from the original."""
    d = CLEVELAND.data.assign(**{name: CLEVELAND[name].astype(object).map(codes) for name, codes in CODES.items()})
    d = d.astype(float).fillna({"ca": 4, "thal": 0}).rename(columns={"cad": "target"})
    d = pd.concat([d.query("not (age == 60 and sex == 0 and chol == 305)"), d.query("age == 38 and chol == 175")])
    return cs.Cohort(d.reset_index(drop=True))


def as_in_the_paper(copy):
    """Its 282 rows, with the codes as amounts, and those rows again with three variables one-hot coded."""
    d = copy.derive(ca="pmin(ca, 3)").exclude("thal == 0", reason="Scan code 0").drop_outliers(MEASURED)
    numbers = d.data.astype(float)
    one_hot = pd.get_dummies(numbers.astype(int)[["cp", "slope", "thal"]].astype(str), dtype=int)
    amounts = {name: {"kind": "continuous"} for name in ("cp", "restecg", "slope", "ca", "thal")}
    return (
        d,
        cs.Cohort(numbers, amounts),
        cs.Cohort(numbers.drop(columns=["cp", "slope", "thal"]).join(one_hot), amounts),
    )


def analyse(options):
    copy = cs.read_data(options.data) if options.data else recoded_copy()
    book = CLEVELAND.codebook
    expected = {name: {"direction": book[name].direction} for name in ["age", "sex", "exang", "ca", *MEASURED]}
    checked = cs.Cohort(copy.data, expected).declare("ca", range=(0, 3)).declare("thal", range=(1, 3))
    d, plain, one_hot = as_in_the_paper(copy)
    table_2, table_4 = (cs.rank_features("target ~ .", x, method=["pearson", "chi2_sklearn"]) for x in (plain, one_hot))

    twelve = cs.rank_features("target ~ .", one_hot, method="chi2_sklearn").top(12)
    names = " + ".join(plain.data.columns.drop("target"))
    sets = {"13": f"target ~ {names}", "12": f"target ~ {names} - fbs", "12 one-hot": "target ~ " + " + ".join(twelve)}
    recipes = {name: cs.recipe(f).step_corr(0.6 if name in ("13", "12") else 0.99) for name, f in sets.items()}
    both = cs.Cohort(one_hot.data.join(plain.data[["cp", "slope", "thal"]]), plain.codebook)
    one_split = cs.compare_models(recipes | {"7 one-hot": SEVEN}, both, models=LEARNERS, resamples=cs.holdout(0.25))

    many = cs.holdout(0.25, repeats=50 if options.quick else 2_000)
    splits = cs.compare_models(SEVEN, one_hot, models=LEARNERS["Linear SVM"], resamples=many).by_split("accuracy")[
        "svm"
    ]
    spread = cs.plot_histogram("~ Accuracy", {"Accuracy": splits})
    spread.axes[0].axvline(HEADLINE, color="black")
    spread.caption = f"The seven-feature SVM over {len(splits):,} splits. The line is the paper's 94.4%."

    folds = cs.vfold(3) if options.quick else cs.vfold(10, repeats=5)
    sound_recipe = cs.recipe("cad ~ .").step_outliers().step_select("pearson", k=7, by_level=True)
    sound = cs.compare_models(sound_recipe, CLEVELAND, models=LEARNERS, resamples=folds)
    whole = cs.compare_models("cad ~ .", CLEVELAND, models=["logistic", "forest"][: 2 - options.quick], resamples=folds)
    honest = sound.tidy().set_index(["model", "metric"]).loc["Linear SVM", "accuracy"].tolist()
    luck = [splits.mean(), *splits.quantile([0.025, 0.975])]
    rows = {
        "As published: one split": [HEADLINE, None, None],
        "The same model, over all splits": luck,
        "Sound: original data, selection inside folds": honest,
        "Worth of the one split": [HEADLINE - luck[k] for k in (0, 2, 1)],
        "Published less sound": [HEADLINE - honest[k] for k in (0, 2, 1)],
    }
    worth = pd.DataFrame(rows, ["estimate", "conf_low", "conf_high"]).T.astype(float).rename_axis("Accuracy")
    reached = f"{(splits.round(3) >= HEADLINE).mean():.1%} of the splits reach 94.4%."
    notes = f"Intervals are the central 95% of splits, or the sound estimate's 95% limits. {reached}"
    shapes = [cs.plot_histogram, cs.plot_box, cs.plot_violin, cs.plot_swarm][: 1 if options.quick else 4]
    return cs.report(
        "# The data",
        "The paper used a circulated copy of the Cleveland data, in which target = 1 means no disease.",
        cs.audit("target ~ .", checked),
        d.flow(),
        *(plot("~ age + " + " + ".join(MEASURED) + " | target", d) for plot in shapes),
        cs.plot_correlation("~ .", plain),
        "# As published",
        table_2,
        table_4,
        one_split.show("accuracy", "ppv", "sensitivity", "specificity", "f1"),
        cs.compare_models(SEVEN, one_hot, models=LEARNERS, resamples=cs.holdout(0.25)).plot("confusion"),
        cs.fit_model(sets["12"], plain, model="tree").plot_tree(),
        spread,
        "# Done soundly",
        sound.show("auc", "accuracy", "sensitivity", "specificity"),
        whole,
        "# Side by side",
        cs.as_table(worth, "What one fortunate split was worth", notes=notes, digits=3),
        title="Clinical knowledge in feature selection",
        checklists=False,
    )


if __name__ == "__main__":
    run(analyse, data="the circulated copy, cleveland-recoded.csv")
