"""Every public analysis and subcommand at three sizes, narrow and wide, beside a peer where there is one.

    python tests/benchmarks/sweep.py [ROWS ...] [--only TEXT]

A job is left out past its own limit of rows, and so is a peer that would take minutes.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pingouin
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from sklearn import metrics
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff
from tableone import TableOne
from timing import peak_resident, seconds

import cardiostat as cs

ALL = 10**9


def cohort(rows, columns, seed=11):
    """Simulated: amounts with heavy ties and gaps, text categories, 12 groups and 40 sites."""
    rng = np.random.default_rng(seed)

    def text(levels):
        return pd.Series(np.array([f"kind {k}" for k in range(levels)])[rng.integers(0, levels, rows)], dtype="str")

    d = {f"x{k}": rng.gamma(4, 3, rows).round(k % 3) for k in range(columns * 3 // 4)}
    d |= {f"c{k}": text(2 + k % 4) for k in range(columns // 4)}
    d["y"] = (rng.logistic(size=rows) < (d["x0"] - d["x1"]) / 8 - 1) * 1
    d |= {"arm": rng.integers(0, 2, rows), "group": text(12), "site": text(40), "w": rng.lognormal(size=rows)}
    d |= {
        "time": rng.exponential(300, rows).round() + 1,
        "gappy": np.where(rng.random(rows) < 0.2, np.nan, d["x2"] + rng.normal(size=rows)),
    }
    return pd.DataFrame(d)


def two_column_jobs(d):
    def sides(name, by="arm"):
        return [own.to_numpy() for _, own in d.groupby(by)[name]]

    def crossed(a, b):
        return pd.crosstab(d[a], d[b]).to_numpy()

    yield (
        "t_test",
        lambda: cs.t_test("x1 ~ arm", d),
        "SciPy",
        lambda: stats.ttest_ind(*sides("x1"), equal_var=False).confidence_interval(),
    )
    yield (
        "wilcox_test",
        lambda: cs.wilcox_test("x1 ~ arm", d),
        "SciPy, no limits",
        lambda: stats.mannwhitneyu(*sides("x1")),
    )
    yield (
        "oneway_test",
        lambda: cs.oneway_test("x1 ~ group", d),
        "pingouin",
        lambda: pingouin.welch_anova(d[["x1", "group"]], "x1", "group"),
    )
    yield (
        "kruskal_test",
        lambda: cs.kruskal_test("x1 ~ group", d),
        "SciPy",
        lambda: stats.kruskal(*sides("x1", "group")),
    )
    yield (
        "cohens_d",
        lambda: cs.cohens_d("x1 ~ arm", d),
        "pingouin, no limits",
        lambda: pingouin.compute_effsize(*sides("x1")),
    )
    yield "hedges_g", lambda: cs.hedges_g("x1 ~ arm", d), None, None
    yield (
        "chisq_test",
        lambda: cs.chisq_test("site ~ group", d),
        "SciPy",
        lambda: stats.chi2_contingency(crossed("site", "group")),
    )
    yield (
        "cramers_v",
        lambda: cs.cramers_v("site ~ group", d),
        "SciPy",
        lambda: stats.contingency.association(crossed("site", "group")),
    )
    yield (
        "fisher_test",
        lambda: cs.fisher_test("y ~ arm", d),
        "SciPy",
        (lambda: stats.contingency.odds_ratio(crossed("y", "arm")).confidence_interval()) if len(d) < 10**5 else None,
    )
    yield (
        "mcnemar_test",
        lambda: cs.mcnemar_test("y ~ arm", d),
        "statsmodels",
        lambda: sm.stats.mcnemar(crossed("y", "arm")),
    )
    yield (
        "cor_test",
        lambda: cs.cor_test("x1 ~ x2", d, method="spearman"),
        "SciPy",
        lambda: stats.spearmanr(d["x1"], d["x2"]),
    )
    yield (
        "two_by_two",
        lambda: cs.two_by_two("y ~ arm", d),
        "statsmodels",
        lambda: sm.stats.Table2x2(crossed("y", "arm")).summary(),
    )
    yield (
        "mantelhaen_test",
        lambda: cs.mantelhaen_test("y ~ arm | group", d),
        "statsmodels",
        lambda: sm.stats.StratifiedTable.from_data("y", "arm", "group", d[["y", "arm", "group"]]).summary(),
    )
    yield (
        "diagnostic_accuracy",
        lambda: cs.diagnostic_accuracy("y ~ arm", d),
        "scikit-learn",
        lambda: metrics.classification_report(d["y"], d["arm"]),
    )
    yield "roc", lambda: cs.roc("y ~ x1", d), "scikit-learn", lambda: metrics.roc_auc_score(d["y"], d["x1"])
    yield "roc_test", lambda: cs.roc_test("y ~ x1 + x2", d), None, None
    yield "survfit", lambda: cs.survfit("Surv(time, y) ~ group", d).table(), None, None
    yield (
        "survdiff",
        lambda: cs.survdiff("Surv(time, y) ~ group", d),
        "statsmodels",
        lambda: survdiff(d["time"], d["y"], d["group"].to_numpy()),
    )
    yield "incidence_rate", lambda: cs.incidence_rate("Surv(time, y) ~ site", d), None, None
    yield "plot_violin", lambda: cs.plot_violin("x1 ~ group", d)._repr_png_(), None, None


def model_jobs(d, folder):
    """Each with the most rows at which it, and its peer, are run."""
    names = [name for name in d if name[0] in "xc"]
    right, amounts = " + ".join(names), [name for name in names if name[0] == "x"]
    model, x, csv = f"y ~ {right}", d[amounts], folder / "cohort.csv"
    plain, logistic, fit = "y ~ " + " + ".join(amounts), LogisticRegression(C=np.inf), cs.glm(model, d)
    texts = [name for name in names if name[0] == "c"]

    def univariable():
        return [smf.logit(f"y ~ {term}", d).fit(disp=0).conf_int() for term in (*names, right)]

    def command(*words):
        return lambda: subprocess.run(
            [sys.executable, "-m", "cardiostat", *map(str, words)], check=True, capture_output=True
        )

    def tableone():
        return str(TableOne(d, names, texts, groupby="group", pval=True))

    yield "read_data", ALL, lambda: cs.read_data(csv).codebook, "pandas", ALL, lambda: pd.read_csv(csv)
    yield "table1", ALL, lambda: repr(cs.table1(f"~ {right} | group", d)), "tableone", 30_000, tableone
    yield "table1, weighted", ALL, lambda: cs.table1(f"~ {right} | arm", cs.svydesign(d, weights="w", psu="site"))
    yield "audit", ALL, lambda: cs.audit(model, d)
    yield (
        "rank_features",
        ALL,
        lambda: cs.rank_features(plain, d),
        "SciPy",
        ALL,
        lambda: [stats.spearmanr(x[c], d["y"]) for c in x],
    )
    yield (
        "cleaning",
        ALL,
        lambda: cs.Cohort(d).derive(r="x1 / x2").exclude("x0 > 30").cut("x3", [9, 15]).drop_duplicates(),
    )
    yield (
        "glm",
        ALL,
        lambda: cs.glm(model, d).tidy(),
        "statsmodels",
        30_000,
        lambda: smf.logit(model, d).fit(disp=0).conf_int(),
    )
    yield (
        "glm, Poisson",
        ALL,
        lambda: cs.glm(model, d, family="poisson").tidy(),
        "statsmodels",
        30_000,
        lambda: smf.glm(model, d, family=sm.families.Poisson()).fit(cov_type="HC0").conf_int(),
    )
    linear = f"w ~ {right}"
    yield (
        "glm, linear",
        ALL,
        lambda: cs.glm(linear, d, family="gaussian").tidy(),
        "statsmodels",
        30_000,
        lambda: smf.ols(linear, d).fit().conf_int(),
    )
    yield "table2", ALL, lambda: cs.table2(model, d), "statsmodels", 30_000, univariable
    yield "subgroups", ALL, lambda: cs.subgroups(f"y ~ arm + {right}", d, by="c0")
    yield "anova", 30_000, lambda: cs.anova(fit)
    yield "check_model", 30_000, lambda: cs.check_model(fit)
    yield "propensity_weights", ALL, lambda: cs.propensity_weights(f"arm ~ {right}", d).balance()
    timed = "Surv(time, y) ~ " + " + ".join(amounts)
    yield (
        "coxph",
        ALL,
        lambda: cs.coxph(timed, d).tidy(),
        "statsmodels",
        30_000,
        lambda: PHReg(d["time"], x, d["y"], ties="efron").fit(),
    )
    yield "mice", 30_000, lambda: cs.mice(d, variables=[*names, "y", "gappy"])
    yield "fit_model", ALL, lambda: cs.fit_model(plain, d), "scikit-learn", ALL, lambda: logistic.fit(x, d["y"])
    yield (
        "compare_models",
        ALL,
        lambda: cs.compare_models(plain, d, models="logistic").tidy(),
        "scikit-learn",
        30_000,
        lambda: cross_validate(logistic, x, d["y"], cv=10, scoring=["roc_auc", "neg_brier_score"], n_jobs=2),
    )
    yield "validate", 30_000, lambda: cs.validate(fit)
    yield "select_features", 30_000, lambda: cs.select_features(model, d, k=5)
    yield "select_features, JMIM", ALL, lambda: cs.select_features(model, d, method="jmim", k=5)
    yield (
        "explain",
        30_000,
        lambda: cs.explain(plain, d, newdata=d),
        "scikit-learn",
        30_000,
        lambda: permutation_importance(logistic.fit(x, d["y"]), x, d["y"], scoring="roc_auc"),
    )
    chosen = ["--vars", ",".join(names)]
    yield "$ table1", ALL, command("table1", csv, "--by", "group", *chosen)
    yield "$ rank", ALL, command("rank", csv, "--outcome", "y", *chosen)
    yield "$ audit", ALL, command("audit", csv, "--outcome", "y")
    yield "$ codebook", ALL, command("codebook", csv, "--out", folder / "book.csv", "--force")
    yield "$ analyze", 30_000, command("analyze", csv, "--outcome", "y", "--out", folder, *chosen)


def show(name, d, ours, peer_name=None, peer=None):
    megabytes, mine = peak_resident(lambda: seconds(ours, 0.7))
    line = (
        f"{name:<24}{len(d):>10,} × {d.shape[1]:<4}{mine:9.4f} s{'' if name[0] == '$' else f'{megabytes:7.0f} MB':>10}"
    )
    print(line + (f"{seconds(peer, 0.7) / mine:8.1f}× {peer_name}" if peer else ""), flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("rows", type=int, nargs="*", default=[300, 30_000, 1_000_000])
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    for rows in options.rows:
        for columns in (8, 40):
            d = cohort(rows, columns)
            for name, *job in two_column_jobs(d) if columns == 8 else ():
                if options.only in name:
                    show(name, d, *job)
            with tempfile.TemporaryDirectory() as folder:
                d.to_csv(Path(folder, "cohort.csv"), index=False)
                for name, most, ours, *peer in model_jobs(d, Path(folder)):
                    if rows <= most and options.only in name:
                        show(name, d, ours, *(peer[::2] if peer and rows <= peer[1] else ()))


if __name__ == "__main__":
    main()
