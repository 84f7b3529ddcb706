import pytest

import cardiostat as cs
from cardiostat.core.numbers import Count, PValue, with_interval
from cardiostat.core.style import phrase

JOURNALS = ("jama", "nejm", "lancet")


@pytest.mark.parametrize(
    ("p", "printed"),
    [
        (0.0314, ".03 0.03 0·031"),
        (0.00412, ".004 0.004 0·0041"),
        (0.00041, "<.001 <0.001 0·0004"),
        (0.00009, "<.001 <0.001 <0·0001"),
        (0.0097, ".01 0.01 0·0097"),
        (0.0999, ".10 0.10 0·10"),
        (0.046, ".046 0.046 0·046"),
        (0.04996, ".04996 0.04996 0·04996"),
        (0.053, ".053 0.053 0·053"),
        (0.425, ".43 0.43 0·43"),
        (0.997, ">.99 >0.99 >0·99"),
    ],
)
def test_p(p, printed):
    assert [phrase(PValue(p), style=name) for name in JOURNALS] == printed.split()


def test_intervals_and_thousands():
    def shown(*parts):
        return [phrase(*parts, style=name) for name in JOURNALS]

    assert shown(*with_interval(1.5, 1.1, 2)) == ["1.50 (1.10 to 2.00)", "1.50 (1.10–2.00)", "1·50 (1·10–2·00)"]
    assert shown(*with_interval(0, -1, 1, 0)) == ["0 (−1 to 1)"] * 3
    assert shown(Count(5735), "/", Count(12345)) == ["5735/12\u202f345", "5735/12,345", "5735/12\u202f345"]


def test_an_unknown_style():
    with pytest.raises(cs.OptionError, match="'jama'"):
        cs.style("bmj")
