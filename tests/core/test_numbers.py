import pytest

from cardiostat.core.numbers import Number, Percent, PValue, Ratio
from cardiostat.core.style import phrase


@pytest.mark.parametrize(
    ("part", "text"),
    [
        (Number(6.25, 1), "6.3"),
        (Number(-0.125, 2), "-0.13"),
        (Number(1.005, 2), "1.01"),
        (Number(-0.001, 1), "0.0"),
        (Number(123456.7, 0), "123,457"),
        (Number(float("nan")), "—"),
        (Percent(0.01), "<0.1"),
        (Percent(99.99), ">99.9"),
        (Percent(100.0), "100.0"),
        (PValue(1e-20), "<0.001"),
        (PValue(0.0496), "0.0496"),
        (PValue(0.050004), "0.050004"),
        (PValue(0.0512), "0.051"),
        (PValue(0.0004, "p"), "p < 0.001"),
        (Ratio(0.00432), "0.0043"),
        (Ratio(4877.59), "4878"),
    ],
)
def test_printing(part, text):
    assert phrase(part) == text
