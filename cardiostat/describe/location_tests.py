"""Tests and effect sizes that compare a measurement between groups."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cardiostat.core.arguments import checked
from cardiostat.core.errors import DataError, OptionError, check_fraction
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import level_percent
from cardiostat.core.words import plural
from cardiostat.data.cohort import Data
from cardiostat.data.patients import Cluster, Clusters
from cardiostat.data.scope import Scope
from cardiostat.describe.inference import Inference
from cardiostat.describe.samples import Samples, read_samples, refuse_repeats
from cardiostat.describe.testable import obstacle
from cardiostat.stats import means, ranks, sampling
from cardiostat.stats.estimate import Alternative, Estimate

MOST_EXACT = 200


def _moments(samples: Samples, own_variances: bool, ranked: bool = False) -> list[means.Moments]:
    groups = [means.moments(values) for values in samples.values]
    labels = [samples.contrast()] if samples.paired else samples.labels
    no_spread = not ranked and means.within_squares(groups) == 0
    if finding := obstacle(samples.measure, groups, labels, own_variances or no_spread):
        raise DataError(finding.message)
    return groups


def _result(samples: Samples, numbers: Estimate, mu: float = 0.0) -> Inference:
    findings = samples.findings
    if samples.clusters:
        if np.isnan(numbers.p_value):
            raise DataError(f"'{samples.measure}' varies in too few of the {samples.clusters.noun}s to be tested.")
        findings = (*findings, samples.clusters.finding())
    return Inference(numbers, samples.subject, samples.contrast(mu), samples.n, findings, group_sizes=samples.sizes)


def _clustered_groups(samples: Samples, clusters: Clusters, ranked: bool) -> Inference:
    """As survey's ``regTermTest`` of the groups, on the values or on their ranks."""
    values = np.concatenate(samples.values)
    groups = np.repeat(np.arange(len(samples.values)), list(map(len, samples.values)))
    name = f"{'Rank' if ranked else 'Wald'} test clustered by {clusters.name}"
    test = sampling.compare_means(ranks.midranks(values) if ranked else values, groups, clusters.design(), name)
    return replace(_result(samples, test), statistic_name="F")


def _clustered_ranks(samples: Samples, clusters: Clusters, mu: float, alternative: Alternative) -> Inference:
    """As survey's ``svyranktest``; for one sample, the same on signed ranks. It gives no limits for a shift."""
    first = samples.values[0] - mu
    if len(samples.values) == 1:
        scores = [np.sign(first) * ranks.midranks(np.abs(first))]
    else:
        scores = np.split(ranks.midranks(np.concatenate((first, samples.values[1]))), [len(first)])
    name = f"Rank test clustered by {clusters.name}"
    test = sampling.mean_difference(scores, clusters.design(), name, 0.0, alternative, 0.95)
    test = Estimate(name, statistic=test.statistic, df=test.df, p_value=test.p_value)
    return replace(_result(samples, test, mu), statistic_name="t", alternative=alternative)


def _summarised(mean: ArrayLike, sd: ArrayLike | None, n: ArrayLike | None) -> list[means.Moments]:
    try:
        given = np.array([np.array(part, float, ndmin=1) for part in (n, mean, sd)])
    except (TypeError, ValueError):
        given = np.empty((3, 0))
    if (
        given.shape[1] not in (1, 2)
        or not np.isfinite(given).all()
        or (given[0] < 2).any()
        or (given[0] % 1).any()
        or (given[2] <= 0).any()
    ):
        raise OptionError("Give mean, sd (above 0) and n (at least 2) for one group or two, as in mean=(52.6, 56.6).")
    return [means.Moments(size, centre, spread**2) for size, centre, spread in given.T.tolist()]


@checked
def t_test(
    formula: str | None = None,
    data: Data | None = None,
    *,
    mean: ArrayLike | None = None,
    sd: ArrayLike | None = None,
    n: ArrayLike | None = None,
    mu: float = 0.0,
    paired: bool = False,
    id: str | None = None,
    var_equal: bool = False,
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Inference:
    """Welch's t-test of the first group's mean less the second's, as R's ``t.test``.

    ``"x ~ 1"`` tests one sample against ``mu``. ``"Pair(before, after) ~ 1"`` is the paired test; so is
    ``"x ~ visit"`` with ``id=`` for data with two rows a patient. Published ``mean``, ``sd`` and ``n`` may stand in
    place of formula and data. Welch, Biometrika 1947;34:28-35.
    Where patients repeat, the test is clustered by them; ``cluster`` is as in :func:`glm`.

    >>> import cardiostat as cs
    >>> round(cs.t_test("age ~ cad", cs.datasets.cleveland()).statistic, 4)
    -4.0303
    """
    check_fraction("conf_level", conf_level)
    if mean is None:
        samples = read_samples(formula, Scope(data), "t_test", cluster, paired=paired, id=id)  # type: ignore[arg-type]
        groups = _moments(samples, own_variances=not var_equal)
    else:
        if formula is not None or paired:
            raise OptionError(
                "Summary statistics take no formula. For pairs, give the mean, sd and n of the differences."
            )
        groups = _summarised(mean, sd, n)
        samples = Samples([], ("first", "second") if len(groups) == 2 else ("mean",), "summary statistics", "", ())
    numbers = means.t_test(groups, mu=mu, pooled=var_equal, alternative=alternative, conf_level=conf_level)
    if samples.paired:
        numbers = replace(numbers, method="Paired t-test")
    if samples.clusters:
        name = f"{'Paired t-test' if samples.paired else 't-test'} clustered by {samples.clusters.name}"
        numbers = sampling.mean_difference(samples.values, samples.clusters.design(), name, mu, alternative, conf_level)
    return replace(
        _result(samples, numbers, mu),
        n=int(sum(group.n for group in groups)),
        group_sizes=samples.sizes or tuple(group.n for group in groups),
        estimate_name="Mean" if len(samples.labels) == 1 else "Mean difference",
        statistic_name="t",
        conf_level=conf_level,
        alternative=alternative,
    )


@checked
def wilcox_test(
    formula: str,
    data: Data,
    *,
    mu: float = 0.0,
    paired: bool = False,
    id: str | None = None,
    exact: bool | None = None,
    correct: bool = True,
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Inference:
    """The rank-sum or signed-rank test with the Hodges-Lehmann estimate, as R's ``wilcox.test(conf.int = TRUE)``.

    It is exact under 50 values without ties; otherwise it is the normal approximation with a continuity correction.
    The formulas are those of :func:`t_test`. Bauer, JASA 1972;67:687-690.
    Where patients repeat, the test is clustered by them; ``cluster`` is as in :func:`glm`.

    >>> import cardiostat as cs
    >>> cs.wilcox_test("oldpeak ~ cad", cs.datasets.cleveland()).statistic
    6037.0
    """
    check_fraction("conf_level", conf_level)
    samples = read_samples(formula, Scope(data), "wilcox_test", cluster, paired=paired, id=id)
    if samples.clusters:
        refuse_repeats(samples.clusters if exact else None, "an exact test")
        return _clustered_ranks(samples, samples.clusters, mu, alternative)
    if exact and max(map(len, samples.values)) > MOST_EXACT:
        raise OptionError(f"exact=True takes at most {MOST_EXACT} values a group. Leave it out.")
    options = (mu, alternative, correct, exact, conf_level)
    if len(samples.values) == 2:
        _moments(samples, own_variances=False, ranked=True)
        result = _result(samples, ranks.mann_whitney(samples.values[0], samples.values[1], *options), mu)
    else:
        if (zeros := int((samples.values[0] == mu).sum())) == samples.n:
            raise DataError(f"Every value of {samples.contrast()} is {mu:g}, so there is nothing to rank.")
        result = _result(samples, ranks.signed_rank(samples.values[0], *options), mu)
        if zeros:
            message = f"As in R, the test and its estimate leave out {plural(zeros, 'value')} equal to {mu:g}."
            result = replace(result, findings=(*result.findings, Finding("rows-dropped", (samples.measure,), message)))
    if np.isnan(result.conf_int).any():
        message = (
            f"There are too few distinct values for {level_percent(conf_level)} limits. Lower conf_level to get some."
        )
        result = replace(result, findings=(*result.findings, Finding("too-few", (samples.measure,), message)))
    approximate = "Normal approximation" + " with continuity correction" * correct + "."
    return replace(
        result,
        estimate_name="Shift" if len(samples.values) == 2 else "Pseudomedian",
        statistic_name="W" if len(samples.values) == 2 else "V",
        conf_level=conf_level,
        alternative=alternative,
        notes=() if "exact" in result.numbers.method else (approximate,),
    )


@checked
def oneway_test(formula: str, data: Data, *, var_equal: bool = False, cluster: Cluster = None) -> Inference:
    """Welch's ANOVA of two or more means, as R's ``oneway.test``. Welch, Biometrika 1951;38:330-336.

    Where patients repeat, the test is clustered by them; ``cluster`` is as in :func:`glm`.

    >>> import cardiostat as cs
    >>> cs.oneway_test("thalach ~ cp", cs.datasets.cleveland()).p_value < 0.001
    True
    """
    samples = read_samples(formula, Scope(data), "oneway_test", cluster, several=True)
    groups = _moments(samples, own_variances=not var_equal)
    if not var_equal and any(group.variance == 0 for group in groups):
        raise DataError(f"'{samples.measure}' does not vary within one group. Use t_test or kruskal_test.")
    if samples.clusters:
        return _clustered_groups(samples, samples.clusters, ranked=False)
    return replace(_result(samples, means.oneway(groups, var_equal)), statistic_name="F")


@checked
def kruskal_test(formula: str, data: Data, *, cluster: Cluster = None) -> Inference:
    """The Kruskal-Wallis test, corrected for ties, as R's ``kruskal.test``. JASA 1952;47:583-621.

    Where patients repeat, the test is clustered by them; ``cluster`` is as in :func:`glm`.

    >>> import cardiostat as cs
    >>> int(cs.kruskal_test("oldpeak ~ cp", cs.datasets.cleveland()).tidy()["df"][0])
    3
    """
    samples = read_samples(formula, Scope(data), "kruskal_test", cluster, several=True)
    _moments(samples, own_variances=False, ranked=True)
    if samples.clusters:
        return _clustered_groups(samples, samples.clusters, ranked=True)
    numbers = ranks.kruskal(ranks.rank_sums([np.sort(values) for values in samples.values]))
    return replace(_result(samples, numbers), statistic_name="χ²")


def _effect_size(samples: Samples, mu: float, pooled: bool, hedges: bool, conf_level: float) -> Inference:
    check_fraction("conf_level", conf_level)
    refuse_repeats(samples.clusters, "this effect size", "t_test")
    groups = _moments(samples, own_variances=not pooled)
    numbers = means.standardised_difference(groups, mu=mu, pooled=pooled, hedges=hedges, conf_level=conf_level)
    sd = "pooled SD" if pooled else "root mean square of the two SDs"
    sd = sd if len(groups) == 2 else "SD of the differences" if samples.paired else "SD"
    note = f"In units of the {sd}; limits from the noncentral t distribution."
    return replace(_result(samples, numbers, mu), estimate_name=numbers.method, conf_level=conf_level, notes=(note,))


@checked
def cohens_d(
    formula: str,
    data: Data,
    *,
    mu: float = 0.0,
    paired: bool = False,
    id: str | None = None,
    pooled_sd: bool = True,
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Inference:
    """The first group's mean less the second's in SDs, as effectsize's ``cohens_d``.

    The limits come from the noncentral t distribution (Cumming and Finch, Educ Psychol Meas 2001;61:532-574).
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> import cardiostat as cs
    >>> d = cs.cohens_d("thalach ~ cad", cs.datasets.cleveland())
    >>> [round(value, 4) for value in (d.estimate, *d.conf_int)]
    [0.9181, 0.6799, 1.155]
    """
    samples = read_samples(formula, Scope(data), "cohens_d", cluster, paired=paired, id=id)
    return _effect_size(samples, mu, pooled_sd, False, conf_level)


@checked
def hedges_g(
    formula: str,
    data: Data,
    *,
    mu: float = 0.0,
    paired: bool = False,
    id: str | None = None,
    pooled_sd: bool = True,
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Inference:
    """:func:`cohens_d` with the exact correction for small samples. Hedges, J Educ Stat 1981;6:107-128.

    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> import cardiostat as cs
    >>> round(cs.hedges_g("thalach ~ cad", cs.datasets.cleveland()).estimate, 3)
    0.916
    """
    samples = read_samples(formula, Scope(data), "hedges_g", cluster, paired=paired, id=id)
    return _effect_size(samples, mu, pooled_sd, True, conf_level)
