"""The error rates of cardiostat's defaults in simulated cohorts, beside those of common practice."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special, stats
from study import run

import cardiostat as cs

# What is measured, and the least and most that it should be.
TYPE_1, COVERAGE = ("Type I error", 0, 0.06), ("Coverage", 0.93, 0.97)
HELD_OUT, FDR, NOISE = (
    ("Coverage, held-out metrics", 0.9, 1),
    ("False discovery rate", 0, 0.06),
    ("AUC on noise", 0.5, 0.5),
)
IMPUTED, BIAS = ("Coverage after imputation", 0.93, 1), ("Bias", -0.02, 0.02)


def covers(row, truth):
    """Missing where the library gave no limits."""
    return (
        np.nan
        if np.isnan([row["conf_low"], row["conf_high"], truth]).any()
        else row["conf_low"] <= truth <= row["conf_high"]
    )


def only(result):
    return result.tidy().iloc[0]


def logistic_cohort(rng, n, effects, intercept=0.0):
    x = rng.normal(size=(n, len(effects)))
    return pd.DataFrame(x).add_prefix("x").assign(y=(rng.logistic(size=n) < intercept + x @ effects) * 1)


def table_1(rng, n):
    """A quarter of the patients are in the first group, and no variable differs in its mean."""
    first, trio = np.arange(n) < n // 4, np.searchsorted([n // 6, n // 2], np.arange(n), "right")
    amounts = {
        "normal": rng.normal(size=n),
        "unequal variances": rng.normal(size=n) * np.where(first, 3, 1),
        "30% missing": np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n) * np.where(first, 2, 1)),
        "mild skew": rng.gamma(4, size=n),
        "strong skew": rng.lognormal(size=n),
    }
    levels = {
        "rare category": rng.random(n) < 0.06,
        "sparse levels": rng.choice(list("abcd"), n, p=[0.8, 0.1, 0.06, 0.04]),
    }
    d = pd.DataFrame(amounts | levels)
    p = (
        cs.table1("~ . | g", d.assign(g=first), smd=False)
        .tidy()
        .query("stat == 'p_value'")
        .set_index("variable")["value"]
    )
    for name, x in amounts.items():
        pooled = stats.ttest_ind(x[first & ~np.isnan(x)], x[~first & ~np.isnan(x)]).pvalue
        yield TYPE_1, f"Table 1, {name}", p[name] < 0.05, "pooled t", pooled < 0.05
    for name, x in levels.items():
        plain = stats.chi2_contingency(stats.contingency.crosstab(x, first).count, correction=False).pvalue
        yield TYPE_1, f"Table 1, {name}", p[name] < 0.05, "χ² always", plain < 0.05
    x = rng.normal(size=n) * np.array([3, 2, 1])[trio]
    ours = cs.table1("~ x | g", {"x": x, "g": trio}, smd=False).tidy().query("stat == 'p_value'")["value"].iloc[0]
    classic = stats.f_oneway(*(x[trio == k] for k in range(3))).pvalue
    yield TYPE_1, "Table 1, three groups, unequal variances", ours < 0.05, "classic ANOVA", classic < 0.05


def simple_intervals(rng, n):
    later, (z, noise) = np.arange(n) >= n // 4, rng.normal(size=(2, n))
    d = {
        "g": later,
        "unequal": z * np.where(later, 1, 3),
        "shifted": z + later,
        "z": z,
        "partner": 0.5 * z + 0.75**0.5 * noise,
    }
    pooled = only(cs.t_test("unequal ~ g", d, var_equal=True))
    yield (
        COVERAGE,
        "Mean difference, unequal variances",
        covers(only(cs.t_test("unequal ~ g", d)), 0),
        "pooled t",
        covers(pooled, 0),
    )
    yield COVERAGE, "Shift in location, skewed", covers(only(cs.wilcox_test("exp(z) ~ g", d)), 0), "", np.nan
    yield COVERAGE, "Cohen's d", covers(only(cs.cohens_d("shifted ~ g", d)), -1), "", np.nan
    yield COVERAGE, "Pearson's r", covers(only(cs.cor_test("z ~ partner", d)), 0.5), "", np.nan
    rho = 6 / np.pi * np.arcsin(0.25)
    yield COVERAGE, "Spearman's ρ", covers(only(cs.cor_test("z ~ partner", d, method="spearman")), rho), "", np.nan
    yield (
        COVERAGE,
        "AUC of a score (DeLong)",
        covers(only(cs.roc("g ~ shifted", d)), special.ndtr(0.5**0.5)),
        "",
        np.nan,
    )
    called = rng.random(n) < np.where(later, 0.9, 0.2)
    found = cs.diagnostic_accuracy("g ~ called", {"g": later, "called": called}).tidy().set_index("measure")
    share = called[later].mean()
    wald = abs(share - 0.9) <= 1.96 * np.sqrt(share * (1 - share) / later.sum())
    yield COVERAGE, "Sensitivity of 90%", covers(found.loc["sensitivity"], 0.9), "Wald", wald
    yield COVERAGE, "Likelihood ratio", covers(found.loc["lr_positive"], 4.5), "", np.nan


def effects(rng, n):
    """A confounded exposure that doubles the odds, the risk, or adds 15 points; and an outcome with a risk near 4%."""
    old = rng.random(n) < 0.5
    exposed = rng.random(n) < np.where(old, 0.6, 0.3)
    risks = {
        "OR": (special.expit(-1 + 0.7 * old + np.log(2) * exposed), 2),
        "RR": ((0.2 + 0.15 * old) * (1 + exposed), 2),
        "RD": (0.2 + 0.15 * old + 0.15 * exposed, 0.15),
        "OR, rare events": (special.expit(-3.5 + 0.5 * old + np.log(2) * exposed), 2),
    }
    for name, (risk, truth) in risks.items():
        d = {"old": old, "exposed": exposed, "y": rng.random(n) < risk}
        if d["y"].any():
            found = cs.table2("y ~ exposed", d, adjust=["old"], measure=name[:2]).tidy().iloc[-1]
            odds = cs.table2("y ~ exposed", d, adjust=["old"]).tidy().iloc[-1] if name == "RR" else None
            common = ("", np.nan) if odds is None else ("OR read as RR", covers(odds, 2))
            yield COVERAGE, f"Adjusted {name}", covers(found, truth), *common
    d = {"exposed": exposed, "y": rng.random(n) < 0.2 * (1 + exposed)}
    found = cs.two_by_two("y ~ exposed", d).tidy().set_index("measure")
    for name, truth in {"risk_ratio": 2, "odds_ratio": 8 / 3, "risk_difference": 0.2}.items():
        yield COVERAGE, f"2×2 {name.replace('_', ' ')}", covers(found.loc[name], truth), "", np.nan


def missing_values(rng, n):
    """A confounder is missing at random: more often in exposed patients with the event."""
    z = rng.normal(size=n)
    exposed = rng.logistic(size=n) < 0.7 * z
    y = rng.logistic(size=n) < -0.7 + 0.7 * exposed + 0.7 * z
    lost = rng.logistic(size=n) < -1.5 + 1.8 * (exposed & y)
    d = pd.DataFrame({"y": y, "exposed": exposed, "z": np.where(lost, np.nan, z), "marker": z + rng.normal(size=n)})
    imputed = cs.mice(d, iterations=1, seed=int(rng.integers(1e9)), workers=1)  # one variable needs one round
    ours, complete = (cs.glm("y ~ exposed + z", own).tidy().set_index("variable") for own in (imputed, d))
    for name in ("exposed", "z"):
        title = f"Imputed log OR of the {'exposure' if name == 'exposed' else 'confounder'}"
        yield IMPUTED, title, covers(ours.loc[name], 0.7), "complete cases", covers(complete.loc[name], 0.7)
    errors = [own.loc["exposed", "estimate"] - 0.7 for own in (ours, complete)]
    yield BIAS, "Imputed log OR of 0.7", errors[0], "complete cases", errors[1]


def weights_and_time(rng, n):
    cluster = np.arange(n) // 5
    x, noise = rng.normal(size=(2, n)) + 0.7 * rng.normal(size=(2, n // 5))[:, cluster]
    d = pd.DataFrame(
        {"g": x > 0, "x": x, "y": noise, "kind": noise > 0.3, "psu": cluster, "w": rng.lognormal(0, 0.4, n)}
    )
    both = cs.svydesign(d, weights="w", psu="psu"), d
    tests = [cs.table1("~ y + kind | g", own).tidy().query("stat == 'p_value'")["value"].to_numpy() for own in both]
    for index, name in enumerate(("amount", "category")):
        yield (
            TYPE_1,
            f"Table 1, clustered sample, {name}",
            tests[0][index] < 0.05,
            "design ignored",
            tests[1][index] < 0.05,
        )
    slopes = [covers(cs.glm("y ~ x", own, family="gaussian").tidy().iloc[1], 0) for own in both]
    yield COVERAGE, "Slope in a clustered sample", slopes[0], "design ignored", slopes[1]
    arm = rng.random(n) < 0.5
    event, censoring = rng.exponential(np.where(arm, 0.5, 1)), rng.exponential(1.5, n)
    d = {"arm": arm, "time": np.minimum(event, censoring), "died": event < censoring}
    formula = "Surv(time, died) ~ arm"
    yield COVERAGE, "Hazard ratio", covers(only(cs.coxph(formula, d)), np.log(2)), "", np.nan
    yield COVERAGE, "Kaplan-Meier survival", covers(cs.survfit(formula, d).at([0.7]).iloc[0], np.exp(-0.7)), "", np.nan
    yield COVERAGE, "Incidence rate", covers(only(cs.incidence_rate(formula, d, per=1)), 1), "", np.nan


def rankings(rng, n):
    """Of 40 features, skewed, sparse or incomplete, the first four carry a signal."""
    y = rng.random(n) < 0.3
    d = pd.DataFrame(rng.lognormal(size=(n, 40)) * np.exp(np.outer(y, np.arange(40) < 4) * 8 / n**0.5)).add_prefix("x")
    d = d.mask(rng.random(d.shape) < 0.1).assign(y=y, **{f"x{k}": rng.random(n) < 0.1 for k in range(30, 40)})
    found = cs.rank_features("y ~ .", d).tidy()
    null = ~found["variable"].isin(["x0", "x1", "x2", "x3"])
    rates = [
        (called & null).sum() / max(called.sum(), 1) for called in (found["q_value"] < 0.05, found["p_value"] < 0.05)
    ]
    yield FDR, "Feature ranking", rates[0], "p < 0.05", rates[1]


def held_out(rng, n):
    """The truth is how the model fitted to all rows does in 10,000 new patients."""
    signal = np.append([0.8] * 3, np.zeros(7))
    settings = {"signal": (signal, 0), "noise": (0 * signal, 0), "rare events": (signal, -2.7)}
    for name, (slopes, intercept) in settings.items():
        d, new = (logistic_cohort(rng, rows, slopes, intercept) for rows in (n, 10_000))
        if d["y"].sum() < 10:
            continue
        result = cs.compare_models({"all": "y ~ .", "few": "y ~ x0 + x1 + x3"}, d, models="logistic", workers=1)
        truth = [cs.validate(result.fit(m), newdata=new).tidy().set_index("metric")["estimate"] for m in result.models]
        found, gaps = (
            frame.drop_duplicates("metric").set_index("metric")
            for frame in (result.tidy(), result.differences().tidy())
        )
        folds = result.by_split("auc")
        for label, rows, target, own in (
            ("Cross-validated", found, truth[0], folds.iloc[:, 0]),
            ("Difference in", gaps, truth[1] - truth[0], folds.iloc[:, 1] - folds.iloc[:, 0]),
        ):
            naive = abs(own.mean() - target["auc"]) <= 1.96 * own.sem()
            yield HELD_OUT, f"{label} AUC, {name}", covers(rows.loc["auc"], target["auc"]), "SD of folds / √10", naive
            for metric in target.index.drop("auc"):
                yield (
                    HELD_OUT,
                    f"{label} {metric.replace('_', ' ')}",
                    covers(rows.loc[metric], target[metric]),
                    "",
                    np.nan,
                )
        if name == "signal":
            corrected = cs.validate("y ~ .", d, resamples=100, workers=1).tidy().set_index("metric")
            for metric in ("auc", "brier", "calibration_slope"):
                yield (
                    HELD_OUT,
                    f"Bootstrap {metric.replace('_', ' ')}",
                    covers(corrected.loc[metric], truth[0][metric]),
                    "",
                    np.nan,
                )


def pipelines(rng, n):
    d, folds = logistic_cohort(rng, n, np.zeros(30)), cs.vfold(5)
    d = d.assign(x0=np.exp(d["x0"]).mask(rng.random(n) < 0.2))
    for method in ("spearman", "jmim", "forward"):
        before = cs.select_features("y ~ .", d, method=method, k=3, resamples=folds, workers=1).formula
        inside = cs.recipe("y ~ .").step_impute().step_outliers().step_select(method, k=3, resamples=folds)
        result = cs.compare_models({"in": inside, "out": before}, d, models="logistic", resamples=folds, workers=1)
        ours, common = (result.estimate(name) for name in result.models)
        yield NOISE, f"Impute, cap, select by {method}", ours, "selecting first", common


# Each simulation, its small and large cohort, and how many of each.
SIMULATIONS = [
    (table_1, (60, 600), 2_000),
    (simple_intervals, (60, 600), 2_000),
    (effects, (100, 1_000), 1_000),
    (missing_values, (150, 600), 400),
    (weights_and_time, (150, 600), 1_000),
    (rankings, (100, 1_000), 400),
    (held_out, (150, 600), 200),
    (pipelines, (80, 400), 100),
]


def simulate(simulation, n, seeds):
    return [
        (aim, case, n, *rest) for seed in seeds for aim, case, *rest in simulation(np.random.default_rng([n, seed]), n)
    ]


def summarise(records):
    frame = pd.DataFrame(records, columns=["aim", "Case", "n", "ours", "Common practice", "common"])
    rows = []
    for ((title, least, most), case), own in frame.astype({"ours": float, "common": float}).groupby(
        ["aim", "Case"], sort=False
    ):
        by_size = own.groupby("n")[["ours", "common"]]
        mean, error = by_size.mean(), by_size.sem()["ours"].fillna(1)
        met = ((mean["ours"] + 2 * error >= least) & (mean["ours"] - 2 * error <= most)).all()
        small, large = mean.iloc[0], mean.iloc[-1]
        sizes, common = ", ".join(map(str, mean.index)), own["Common practice"].iloc[0]
        rows.append(
            (
                title,
                case,
                sizes,
                small["ours"],
                large["ours"],
                error.max(),
                "yes" if met else "no",
                common,
                small["common"],
                large["common"],
            )
        )
    return pd.DataFrame(
        rows,
        columns=[
            "Measure",
            "Case",
            "n",
            "Small",
            "Large",
            "SE",
            "On target",
            "Common practice",
            "Its small",
            "Its large",
        ],
    )


def analyse(options):
    jobs = [
        delayed(simulate)(simulation, n, range(start, start + (2 if options.quick else 20)))
        for simulation, sizes, times in SIMULATIONS
        for n in sizes
        for start in range(0, 1 if options.quick else times, 20)
    ]
    done = Parallel(1 if options.quick else -1, verbose=int(not options.quick))(jobs)
    frame = summarise([record for batch in done for record in batch])
    notes = (
        "Simulated cohorts of two sizes. The targets are a type I error and a false discovery rate of at most 6%, "
        "coverage "
        "of 93 to 97% (at least 90% for held-out metrics) and an AUC of 0.5, each within two standard errors (SE)."
    )
    parts = {
        title: cs.as_table(own.drop(columns="Measure"), notes=notes, digits=3)
        for title, own in frame.groupby("Measure", sort=False)
    }
    return cs.report(cs.stack_tables(parts).with_caption("Error rates of the defaults"), title="Validity by simulation")


if __name__ == "__main__":
    run(analyse)
