"""Fusion with images: what capping outliers in healthy patients alone does to the AUC."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from study import run

import cardiostat as cs

MEASURED = ["age", "trestbps", "chol", "thalach", "oldpeak"]
LEARNERS = ["adaboost", "svm", "forest", "xgboost" if find_spec("xgboost") else "boosting"]


def both_ways(d, outcome, names, models, folds):
    """The library caps no value by its outcome, so the published step is put together here by hand."""
    capped = d.cap_outliers(names).data[names]
    leaked = cs.Cohort(d.data.assign(**capped.where(d[outcome] == "no", d.data[names], axis=0)), d.codebook)
    recipe = cs.recipe(f"{outcome} ~ .")
    ways = {
        "Capped if healthy": (recipe.step_range(), leaked),
        "Capped inside folds": (recipe.step_outliers().step_range(), d),
    }
    return cs.side_by_side({way: cs.compare_models(*own, models=models, resamples=folds) for way, own in ways.items()})


def skewed_noise(rows=300, columns=10):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.lognormal(size=(rows, columns))).add_prefix("x")
    return cs.Cohort(noise.assign(ill=rng.choice(["no", "yes"], rows))), list(noise)


def analyse(options):
    d, (noise, columns) = cs.datasets.cleveland(), skewed_noise()
    models, folds = (LEARNERS[1:2], cs.vfold(3)) if options.quick else (LEARNERS, cs.vfold(10, repeats=3))
    cleaned = cs.recipe("cad ~ .").step_outliers("range").step_outliers().step_outliers("mahalanobis", action="drop")
    bands = {"no bands": cleaned.step_range()} | {
        how: cleaned.step_discretize(how) for how in ("cuts", "kmeans", "width")
    }
    sound = cs.compare_models(bands, d, models=models, resamples=cs.vfold(3 if options.quick else 10))
    worth = {
        "Cleveland": both_ways(d, "cad", MEASURED, models, folds),
        "Simulated skewed noise": both_ways(noise, "ill", columns, models, folds),
    }
    return cs.report(
        "The paper's clinical records are the Cleveland cohort. Its images, of other people, are not used here.",
        "# Outliers",
        cs.plot_box(f"~ {' + '.join(MEASURED)} | cad", d),
        d.drop_outliers(MEASURED, method="range").drop_outliers(MEASURED, method="mahalanobis").flow(),
        "# Done soundly",
        sound.show("auc", "accuracy", "sensitivity", "specificity"),
        "# Side by side",
        worth["Simulated skewed noise"].plot(),
        cs.stack_tables(worth).with_caption("What capping outliers in healthy patients alone was worth"),
        title="Fusion of clinical data and images",
        checklists=False,
    )


if __name__ == "__main__":
    run(analyse)
