"""Models drawn at random by ``reference/drawn.R``, against R's answers."""

from functools import cache

from r_values import agree, cases, cohort

import cardiostat as cs


@cache
def data(name):
    if name == "design":
        return cs.svydesign(data("drawn"), weights="w", strata="stratum", psu="unit")
    return cohort("drawn").data.astype({"coded": "category"})


def spelt(terms):
    return [term.replace(" ", "") for term in terms]


@cases("drawn", "glm", "coxph")
def test_a_drawn_model(case):
    fit = getattr(cs, case["call"])(case["formula"], data(case["data"]), **case["options"])
    tidy, expected = fit.tidy(), case["expected"]
    assert spelt(tidy["term"]) == spelt(expected["term"])
    # Fisher scoring nears its maximum slowly under a link that is not canonical, so R stops a little short of it.
    agree(tidy["estimate"], expected["estimate"], "estimate", rtol=1e-5, atol=1e-6)
    agree(tidy["std_error"], expected["std_error"], "std_error", rtol=1e-5)
    for kind in {"sequential", "II"} & set(expected):
        tests = cs.anova(fit, type=kind).tidy().query("df > 0 and not term.str.endswith('non-linear')")
        for column, values in expected[kind].items():
            agree(tests[column], values, f"{kind} {column}", rtol=1e-5, atol=1e-7)
