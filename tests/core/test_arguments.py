"""An argument of the wrong type gives a result or a CardiostatError, never another exception."""

import inspect

import numpy as np
import pandas as pd
import pytest

import cardiostat as cs

D = cs.datasets.cleveland().data[["age", "sex", "cp", "chol", "exang", "cad"]].head(90)
FIT = cs.glm("cad ~ age + sex", D)
TABLE = FIT.table()
TIMED = "Surv(age, cad) ~ sex"
# Each function with arguments that work.
CALLS = [
    *[(f, ("age ~ cad", D)) for f in (cs.t_test, cs.wilcox_test, cs.oneway_test, cs.kruskal_test, cs.cohens_d)],
    *[(f, ("cad ~ exang", D)) for f in (cs.chisq_test, cs.fisher_test, cs.cramers_v, cs.mcnemar_test, cs.two_by_two)],
    *[(f, ("cad ~ age + chol", D)) for f in (cs.glm, cs.table2, cs.table1, cs.audit, cs.rank_features, cs.roc_test)],
    *[(f, ("cad ~ age", D)) for f in (cs.roc, cs.propensity_weights, cs.fit_model, cs.cor_test)],
    *[(f, (TIMED, D)) for f in (cs.coxph, cs.survfit, cs.survdiff, cs.incidence_rate)],
    *[(f, ()) for f in (cs.vfold, cs.holdout, cs.bootstraps, cs.style, FIT.tidy, FIT.predict, FIT.table, TABLE.bold_p)],
    (cs.mantelhaen_test, ("cad ~ exang | sex", D)),
    (cs.diagnostic_accuracy, ("cad ~ exang", D)),
    (cs.svydesign, (D,)),
    (lambda codebook: cs.Cohort(D, codebook), ((),)),
    (cs.Variable, ("age",)),
    (cs.Cohort(D).__getitem__, ("age",)),
    (FIT.curve("age").at, ([50],)),
    (cs.p_adjust, ([0.01, 0.2],)),
    (cs.e_value, (2.0,)),
    (cs.anova, (FIT,)),
    (cs.model_table, (FIT,)),
    (cs.report, (FIT,)),
    (cs.learner, ("forest",)),
    (cs.merge_tables, ([FIT, FIT],)),
    (cs.as_table, (D.head(2),)),
    (FIT.curve, ("age",)),
    (TABLE.with_caption, ("A",)),
    (TABLE.rename, ({},)),
    (TABLE.footnote, ("A",)),
    (cs.Cohort(D).exclude, ("age < 40",)),
    (cs.Cohort(D).cut, ("age", [50])),
    (cs.Cohort(D).recode, ("sex", {"male": "m"})),
    (cs.Cohort(D).drop_outliers, ()),
    (cs.Cohort(D).drop_duplicates, ()),
]
WRONG = [None, True, -1, 2.5, np.nan, "x", [], ["age", "sex"], [1, 2], [[1], [2, 3]], {"age": [1]}, {"age"}, len]
WRONG += [D.columns[:2], D["age"], D["sex"], D[["age", "sex"]], np.array([0.2, 0.8]), np.array(3)]


def crashes(function, arguments, values=WRONG):
    signature = inspect.signature(function)
    for name, parameter in signature.parameters.items():
        for value in values if parameter.kind is not parameter.VAR_KEYWORD else ():
            bound = signature.bind_partial(*arguments)
            bound.arguments[name] = (value,) if parameter.kind is parameter.VAR_POSITIONAL else value
            try:
                repr(function(*bound.args, **bound.kwargs))
            except cs.CardiostatError:
                continue
            except Exception as error:
                yield f"{name}={type(value).__name__} {str(value)[:12]!r}: {error!r}"


@pytest.mark.parametrize(("function", "arguments"), CALLS, ids=[function.__name__ for function, _ in CALLS])
def test_no_wrong_type_gives_a_traceback(function, arguments):
    assert list(crashes(function, arguments)) == []


def test_every_public_function_is_checked():
    functions = [value for name in cs.__all__ if inspect.isfunction(value := getattr(cs, name))]
    assert [function.__name__ for function in functions if not hasattr(function, "__wrapped__")] == []


@pytest.mark.parametrize(
    "call",
    [
        lambda: cs.t_test("age ~ cad", D, var_equal="FALSE"),
        lambda: cs.t_test("age ~ cad", D, mu="0"),
        lambda: cs.table1("~ age | cad", D, overall="no"),
        lambda: cs.table2("cad ~ age", D, per=True),
        lambda: FIT.tidy(exponentiate="FALSE"),
        lambda: cs.recipe("cad ~ .").step_dummy(one_hot="no"),
        lambda: cs.Cohort(D).declare("cp", ordered="no"),
        lambda: cs.glm("cad ~ age", D, cluster=D["cp"].head(50)),
    ],
)
def test_an_option_is_never_misread(call):
    with pytest.raises(cs.OptionError):
        call()


@pytest.mark.parametrize("names", [D.columns[:2], pd.Series(["age", "sex"]), np.array(["age", "sex"]), ("age", "sex")])
def test_names_come_as_pandas_users_have_them(names):
    expected = cs.table2("cad ~ exang", D, adjust=["age", "sex"]).tidy()
    assert cs.table2("cad ~ exang", D, adjust=names).tidy().equals(expected)


def test_a_series_is_matched_to_the_rows_by_its_index():
    adults = cs.Cohort(D).exclude("age < 45")
    shuffled = (D["chol"] / 100).sample(frac=1, random_state=1)
    assert cs.svydesign(adults, weights=shuffled).weights.tolist() == (adults["chol"] / 100).tolist()


def test_whole_numbers_serve_as_names():
    banded = cs.Cohort(D).cut("age", [50, 60], labels=[1, 2, 3], into="band")
    assert banded.codebook["band"].levels == ("1 (<50)", "2 (50 to <60)", "3 (≥60)")
    successive = cs.table2("cad ~ sex", D, adjust={0: None, 1: "age"})
    assert successive.models == ("0", "1")


def test_weights_point_to_a_design():
    with pytest.raises(cs.OptionError, match="svydesign"):
        cs.glm("cad ~ sex", D, weights="age")
