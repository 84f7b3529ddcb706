"""Stress echocardiography: JMIM on all patients, and inside the folds."""

import pandas as pd
from study import STAND_IN, run

import cardiostat as cs

LEARNERS = [cs.learner("svm", class_weight=4, calibrate=False), cs.learner("forest", n_estimators=100)]
# From the paper's Table 1: how many of 82 positive and 447 negative patients had each.
COUNTS = {
    "Male": (61, 188),
    "Hypertension": (42, 264),
    "Hypercholesterolaemia": (50, 263),
    "Diabetes": (19, 80),
    "Family history": (35, 188),
    "Prior coronary disease": (40, 83),
    "Beta blocker": (58, 223),
    "Calcium channel blocker": (22, 115),
    "ACE inhibitor or ARB": (59, 199),
    "Antiplatelet": (64, 280),
    "Nitrate": (36, 123),
    "Statin": (59, 255),
    "Diuretic": (23, 106),
}


def published_tests():
    tests = {name: cs.chisq_test([[a, b], [82 - a, 447 - b]], correct=False) for name, (a, b) in COUNTS.items()}
    tests["Smoking"] = cs.chisq_test([[24, 83], [40, 290], [18, 74]])
    tests["Age"] = cs.t_test(mean=[62.92, 60.93], sd=[10.56, 12.06], n=[82, 447])
    tests["Weight"] = cs.t_test(mean=[83.06, 80.45], sd=[15.88, 17.49], n=[82, 447])
    frame = pd.concat({name: test.tidy() for name, test in tests.items()}, names=["Characteristic", None]).droplevel(1)
    notes = "In the paper's Table 2 the smoking rows of the negative group add up to 305 of 364, so it is not retested."
    return cs.as_table(frame[["method", "statistic", "p_value"]], "Tests from the paper's own Table 1", notes=notes)


def cohort(options):
    """The patients, their outcome and predictors, the name of their sex, and what marks prior disease."""
    if options.notes:
        d = cs.extract_text(cs.read_data(options.notes).data[["note"]], "note").exclude(
            "is.na(result)", reason="No result"
        )
        return d, "result", [name for name in d.data if name not in ("note", "result")], "sex", 'prior_cad == "yes"'
    if options.data:
        names = "age gender baseEF basebp bhr chestpain restwma hxofHT hxofDM hxofCig hxofMI hxofPTCA hxofCABG ecg"
        return (
            cs.read_data(options.data),
            "posSE",
            names.split(),
            "gender",
            "hxofMI == 1 | hxofPTCA == 1 | hxofCABG == 1",
        )
    d = cs.datasets.cleveland()
    return d, "cad", list(d.data.columns[:-1]), "sex", 'thal == "fixed defect"'


def both_ways(d, outcome, names, model, most):
    """Five-fold validation after each added feature, ranked once on all patients and afresh in each fold."""
    recipe = cs.recipe(f"{outcome} ~ {' + '.join(names)}").step_range()
    ranking = cs.select_features(recipe, d, method="jmim", k=most)
    sizes = {f"Top {k}": k for k in range(1, len(ranking.selected) + 1)}
    outside = {
        key: cs.recipe(f"{outcome} ~ {' + '.join(ranking.selected[:k])}").step_range() for key, k in sizes.items()
    }
    inside = {key: recipe.step_select("jmim", k=k) for key, k in sizes.items()}
    ways = {"Ranked on all": outside, "Ranked inside folds": inside}
    return ranking, {way: cs.compare_models(own, d, models=model, resamples=cs.vfold(5)) for way, own in ways.items()}


def analyse(options):
    d, outcome, names, sex, prior = cohort(options)
    most, described = 2 if options.quick else len(names), f"~ {' + '.join(names)} | {outcome}"
    without_prior = d.exclude(prior, reason="Prior disease")
    items = [
        STAND_IN,
        published_tests(),
        cs.table1(described, d),
        without_prior.flow(),
        cs.table1(described, without_prior),
    ]
    analyses = {
        "Without sex": (d, [name for name in names if name != sex]),
        "Without prior disease": (without_prior, names),
        "All patients and features": (d, names),
    }
    for title, (patients, features) in list(analyses.items())[2 * options.quick :]:
        rankings, results = zip(
            *(both_ways(patients, outcome, features, model, most) for model in LEARNERS), strict=True
        )
        items += [f"# {title}", rankings[0]]
        items += [cs.side_by_side(ways, metric).plot("lines") for ways in results for metric in ("auc", "accuracy")]
    worth = cs.side_by_side({way: [own[way] for own in results] for way in results[0]})
    return cs.report(*items, "# Side by side", worth, title="Predicting a stress test", checklists=False)


if __name__ == "__main__":
    run(analyse, data="stress-echo.csv", notes="a file whose column 'note' holds the text of reports")
