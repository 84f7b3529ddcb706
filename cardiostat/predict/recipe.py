"""A recipe: a formula, and the steps that prepare its predictors inside each training fold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import filter as matching
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Literal

from cardiostat.core.arguments import checked
from cardiostat.core.errors import FormulaError, OptionError, check_count, check_fraction, suggest
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.terminal import for_terminal
from cardiostat.core.words import as_list
from cardiostat.data.codebook import Entries
from cardiostat.data.cohort import OutlierRule
from cardiostat.data.formula.syntax import names_in, parse
from cardiostat.data.formula.terms import Formula
from cardiostat.data.frames import Names
from cardiostat.data.scope import Several
from cardiostat.data.variable import Variable
from cardiostat.predict.features import Feature
from cardiostat.predict.learners import Model
from cardiostat.predict.resampling import Bootstraps, Holdout, VFold
from cardiostat.predict.selection.selector import make_selector
from cardiostat.predict.steps.base import Step
from cardiostat.predict.steps.discretize import Discretize
from cardiostat.predict.steps.dummy import Dummy
from cardiostat.predict.steps.impute import DropMissing, Impute
from cardiostat.predict.steps.outliers import Outliers
from cardiostat.predict.steps.pca import Pca
from cardiostat.predict.steps.redundancy import Redundancy
from cardiostat.predict.steps.remove import Remove
from cardiostat.predict.steps.scale import Log, Scale
from cardiostat.predict.steps.terms import Levels, Terms, asks_for_gaps, is_bare, term_name
from cardiostat.stats.outliers import check_rule

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


def _find(known: Names, name: str) -> list[str]:
    own = known.find(name)
    if not (found := [own] if own else matching(known.all, str(name))):
        raise FormulaError(f"'{name}' is not among the predictors.{suggest(name, known.all)}")
    return found


def _suited(step: Step, known: Names, is_factor: Mapping[str, bool], name: str) -> list[str]:
    """A pattern passes over the other kind of variable. A name must not, or the methods would claim work not done."""
    found = _find(known, name)
    if step.takes == "both":
        return found
    if suited := [x for x in found if is_factor.get(x) in (None, step.takes == "categories")]:
        return suited
    kind, option = ("a category", "continuous") if step.takes == "amounts" else ("an amount", "categorical")
    raise OptionError(
        f"'{found[0]}' is {kind}, so there can be no {step.describe()}. "
        f'Leave it out of the step, or pass {option}=["{found[0]}"].'
    )


@checked
@dataclass(frozen=True, repr=False)
class Recipe:
    """A formula and a list of steps. Each ``step_`` method returns a new recipe; see :func:`recipe`.

    A step takes ``variables``: names, or patterns such as ``"echo_*"``. By default it works on all that it suits.
    """

    formula: str
    steps: tuple[Step, ...] = ()

    def _then(self, step: Step, variables: Several = None) -> "Recipe":
        return replace(self, steps=(*self.steps, replace(step, variables=tuple(as_list(variables)))))

    def step_rm(self, variables: str | Iterable[str]) -> "Recipe":
        """Leave out variables, where a formula cannot list them.

        >>> recipe("cad ~ .").step_rm("resnet_*").describe()
        'leaving out resnet_*'
        """
        return self._then(Remove(others=False), as_list(variables) or [""])

    def step_keep(self, variables: str | Iterable[str]) -> "Recipe":
        """Leave out all variables but these.

        >>> recipe("cad ~ .").step_keep(["lv_*", "age"]).describe()
        'keeping only lv_* and age'
        """
        return self._then(Remove(others=True), as_list(variables) or [""])

    def step_impute(
        self,
        method: Literal["median", "mean", "regression"] = "median",
        variables: Several = None,
        *,
        max_missing: float | None = None,
    ) -> "Recipe":
        """Fill gaps with the median or mean (the mode of a category), or by linear regression on the other predictors.

        A variable with more than the share ``max_missing`` of gaps is dropped first. The outcome is never used
        (Sperrin and others, J Clin Epidemiol 2020;125:183-187).

        >>> recipe("cad ~ .").step_impute("regression", max_missing=0.4).describe()
        'dropping variables with over 40% missing; imputation by linear regression on the other predictors'
        """
        if max_missing is None:
            return self._then(Impute(method), variables)
        check_fraction("max_missing", max_missing)
        return self._then(DropMissing(max_missing), variables)._then(Impute(method), variables)

    def step_dummy(self, variables: Several = None, *, one_hot: bool = False) -> "Recipe":
        """Make each level but the reference, or with ``one_hot`` each level, a feature that later steps see alone.

        >>> recipe("cad ~ .").step_dummy("cp", one_hot=True).describe()
        'one-hot coding of cp'
        """
        return self._then(Dummy(one_hot), variables)

    def step_normalize(self, variables: Several = None) -> "Recipe":
        """Z-scores of continuous features: less the mean, over the SD.

        >>> recipe("cad ~ .").step_normalize().describe()
        'z-scores'
        """
        return self._then(Scale(min_max=False), variables)

    def step_range(self, variables: Several = None) -> "Recipe":
        """Min-max scaling: the training rows run from 0 to 1.

        >>> recipe("cad ~ .").step_range().describe()
        'min-max scaling'
        """
        return self._then(Scale(min_max=True), variables)

    def step_log(self, variables: Several = None, *, offset: float | None = None) -> "Recipe":
        """Natural logarithms, after adding ``offset``.

        Without one, a feature that reaches zero is shifted so that its least value is half the gap to the next.

        >>> recipe("cad ~ .").step_log("oldpeak", offset=1).describe()
        'logarithms of oldpeak (after adding 1)'
        """
        if not isinstance(offset, Real | None):
            raise OptionError(f"offset must be a number, not {offset!r}.")
        return self._then(Log(offset), variables)

    def step_outliers(
        self,
        method: OutlierRule = "iqr",
        variables: Several = None,
        *,
        action: Literal["cap", "drop"] = "cap",
        k: float = 1.5,
        alpha: float = 0.001,
    ) -> "Recipe":
        """Cap outliers, or drop them from the training rows only, by the rules of :meth:`Cohort.drop_outliers`.

        >>> recipe("cad ~ .").step_outliers("range").describe()
        'capping outliers (outside the plausible range)'
        """
        check_rule(method, k, alpha)
        return self._then(Outliers(method, action == "drop", k, alpha), variables)

    def step_discretize(
        self,
        method: Literal["quantile", "width", "kmeans", "cuts"] = "quantile",
        variables: Several = None,
        *,
        bins: int = 4,
        cuts: Mapping[str, Sequence[float]] | None = None,
    ) -> "Recipe":
        """Band continuous features by quantiles, equal widths or k-means; or at ``cuts``, by default the codebook's.

        A value on an edge goes to the band above.

        >>> recipe("cad ~ .").step_discretize(cuts={"age": [50, 65]}).describe()
        'clinical bands of age'
        """
        check_count("bins", bins, least=2)
        if not isinstance(cuts, Mapping | None):
            raise OptionError(f'cuts must give each variable its points, as in {{"age": [50, 65]}}, not {cuts!r}.')
        points = tuple((name, Variable(name, cuts=own).cuts) for name, own in (cuts or {}).items())  # type: ignore[arg-type]
        return self._then(Discretize("cuts" if points else method, bins, points), variables or list(cuts or ()))

    def step_corr(self, threshold: float = 0.9, variables: Several = None) -> "Recipe":
        """Of each pair with |r| over ``threshold``, drop the feature that is more correlated with all the others.

        Kuhn and Johnson, Applied Predictive Modeling (2013). Categories without an order are left alone.

        >>> recipe("cad ~ .").step_corr(0.6).describe()
        'dropping one of each pair with |r| over 0.6'
        """
        check_fraction("threshold", threshold)
        return self._then(Redundancy(threshold), variables)

    def step_pca(self, components: float = 0.95, variables: Several = None) -> "Recipe":
        """Replace the continuous features, standardised, by principal components: so many, or that share of variance.

        >>> recipe("cad ~ .").step_pca(3).describe()
        'up to 3 principal components'
        """
        (check_fraction if isinstance(components, float) else check_count)("components", components)
        return self._then(Pca(components), variables)

    def step_select(
        self,
        method: str = "forward",
        k: int | None = None,
        *,
        model: Model = "logistic",
        metric: str = "auc",
        resamples: VFold | Holdout | Bootstraps | None = None,
        force: Several = None,
        exclude: Several = None,
        costs: Mapping[str, float] | None = None,
        budget: float | None = None,
        by_level: bool = False,
        bins: int | None = None,
        population: int = 40,
        generations: int = 25,
    ) -> "Recipe":
        """Select features inside each training fold, with the methods and options of :func:`select_features`.

        >>> recipe("cad ~ .").step_select("jmim", k=7).describe()
        'selection of 7 variables by joint mutual information maximisation, in 10 bins of equal width'
        """
        if not isinstance(resamples, VFold | Holdout | Bootstraps | None) or (resamples and resamples.group):
            raise OptionError(
                "A step splits its own training rows, under the outer groups. Pass cs.vfold(5) or the like."
            )
        rules = force, exclude, costs, budget, by_level, bins, population, generations
        return self._then(make_selector(method, k, model, metric, resamples, *rules))

    def to_sklearn(self, model: Model | None = None, *, codebook: Entries = (), seed: int = DEFAULT_SEED) -> "Pipeline":
        """An unfitted scikit-learn pipeline that takes a DataFrame, ending in ``model`` if one is given.

        >>> import cardiostat as cs
        >>> d = cs.datasets.cleveland().data
        >>> pipeline = recipe("cad ~ age + cp").to_sklearn("logistic").fit(d, d["cad"])
        >>> pipeline.predict(d.head(2)).tolist()
        ['no', 'yes']
        """
        from cardiostat.predict.bridge import pipeline

        return pipeline(self, model, codebook, seed)

    def compiled(self, formula: Formula, columns: Mapping[str, Feature]) -> tuple[Step, ...]:
        """All the steps to run on these columns, with those that go without saying."""
        known = Names([*columns, *map(term_name, formula.terms)])
        computed = {x for term in formula.terms if not is_bare(term) for node in term for x in names_in(node)}
        is_factor, steps = {x: f.column.is_factor for x, f in columns.items() if x not in computed}, []
        for step in self.steps:
            steps.append(own := step.resolved(partial(_suited, step, known, is_factor)))
            if isinstance(own, Discretize):  # what it bands is of either kind from here on
                is_factor = {x: kind for x, kind in is_factor.items() if kind or x not in (own.variables or [x])}
        if not all(map(is_bare, formula.terms)):
            place = next((index for index, step in enumerate(steps) if not step.keeps_units), len(steps))
            steps.insert(0 if any(map(asks_for_gaps, formula.factors)) else place, Terms(formula))
        return (Levels(), *steps)

    def describe(self) -> str:
        """The steps, in words."""
        return "; ".join(step.describe() for step in self.steps)

    def __repr__(self) -> str:
        steps = [f"  {number}. {step.describe()}" for number, step in enumerate(self.steps, 1)]
        last = "  Last, any gaps get the median or mode, and features are coded and scaled as the learner needs."
        return for_terminal("\n".join((f"Recipe for {self.formula}", *steps, last)))


@checked
def recipe(formula: str) -> Recipe:
    """Start a list of steps that prepare the predictors. Every step learns from the training rows alone.

    Each recipe ends by filling gaps with the median or mode, coding categories, and z-scoring continuous features
    for the learners that need it; a bare formula does just that. Kuhn and Johnson, Feature Engineering and
    Selection (2019).

    >>> recipe("cad ~ .").step_outliers().step_pca(3)
    Recipe for cad ~ .
      1. capping outliers (more than 1.5 IQR beyond the quartiles)
      2. up to 3 principal components
    ...
    """
    parse(formula)
    return Recipe(formula)


def as_recipe(given: "str | Recipe") -> Recipe:
    return given if isinstance(given, Recipe) else recipe(given)
