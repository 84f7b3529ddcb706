"""Fusion with images: outliers capped in healthy patients alone, and images of the patients themselves."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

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


def fusion(d, outcome, images, masks, options):
    """Clinical, image and fused recipes on the same folds. The segmenter never sees the outcome."""
    segmenter = masks and cs.train_segmenter(images, masks, steps=20 if options.quick else 600)
    d = cs.extract_images(d, images, id=options.id or "patient_id", segmenter=segmenter)
    d, recipe = (
        d.exclude("is.na(resnet_0001)", reason="No clip"),
        cs.recipe(f"{outcome} ~ . - {options.id or 'patient_id'}"),
    )
    pictured, components = ["resnet_*", *["lv_*"] * bool(segmenter)], min(512, len(d) // 15)
    recipes = {
        "clinical": recipe.step_rm(pictured),
        "images": recipe.step_keep(pictured).step_pca(components, "resnet_*"),
        "fused": recipe.step_pca(components, "resnet_*"),
    }
    models, folds = (LEARNERS[1:2], cs.vfold(3)) if options.quick else (LEARNERS, cs.vfold(10))
    result = cs.compare_models(recipes, d, models=models, resamples=folds)
    shown = [segmenter, segmenter.plot()] if segmenter else []
    return [d.flow(), *shown, result.show("auc", "accuracy", across=False), result.differences(metrics="auc")]


def image_part(options):
    if options.images:
        if not (options.data and options.outcome):
            raise cs.OptionError("--images needs the patients' own records: pass --data and --outcome too.")
        return fusion(cs.read_data(options.data), options.outcome, options.images, options.masks, options)
    if not find_spec("torch") or (options.quick and not options.simulate):
        return ["The image part was left out. It needs the imaging extra."]
    # Simulated patients, whose ventricles contract less if they are ill.
    rng, n = np.random.default_rng(0), int(options.simulate or 300)
    ill, names = rng.integers(0, 2, n), [f"p{number}" for number in range(n)]
    d = {"patient_id": names, "ill": ill, "age": rng.normal(58 + 5 * ill, 9), "chol": rng.normal(230 + 15 * ill, 45)}
    with TemporaryDirectory() as folder:
        cs.simulate_echo(folder, dict(zip(names, rng.normal(0.45 - 0.1 * ill, 0.09).clip(0, 0.8), strict=True)))
        note = (
            "These patients and their images are simulated. They show that the method runs, not what images are worth."
        )
        return [note, *fusion(d, "ill", Path(folder, "images"), Path(folder, "masks"), options)]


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
        "# Fusion",
        *image_part(options),
        "# Side by side",
        worth["Simulated skewed noise"].plot(),
        cs.stack_tables(worth).with_caption("What capping outliers in healthy patients alone was worth"),
        title="Fusion of clinical data and images",
        checklists=False,
    )


if __name__ == "__main__":
    run(
        analyse,
        data="your patients' records, for the image part",
        images="your folder of clips, each named by its patient's identifier",
        masks="your folder of outlines, to train the segmenter",
        id="the identifier's column (default: patient_id)",
        outcome="the outcome's column",
        simulate="how many patients to simulate, where there are no images (default: 300)",
    )
