from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

import cardiostat as cs

PLOTS = [cs.plot_histogram, cs.plot_box, cs.plot_violin, cs.plot_swarm, cs.plot_bars]


@pytest.mark.parametrize("plot", PLOTS)
@pytest.mark.parametrize("formula", ["~ . | cad", "cad ~ .", "~ ."])
def test_panels_are_labelled_and_leave_matplotlib_alone(plot, formula, cleveland, tmp_path):
    before = dict(matplotlib.rcParams)
    data = cs.Cohort(cleveland.data[["age", "thal", "cad"]], cleveland.codebook)
    svg = plot(formula, data).save(tmp_path / "figure.svg").read_text(encoding="utf-8")
    assert ("Thallium scan" if plot is cs.plot_bars else "Age, years") in svg
    assert dict(matplotlib.rcParams) == before


def test_bars_are_percents_of_the_known(cleveland):
    bars = cs.plot_bars("cad ~ thal", cleveland).axes[0].patches
    assert [bar.get_width() for bar in bars[3:]] == pytest.approx([100 * count / 138 for count in (37, 12, 89)])


def test_the_smd_plot_is_sorted(cleveland):
    points = cs.table1("~ chol + thalach + age | cad", cleveland).plot().axes[0].lines[-1].get_xdata()
    assert points == pytest.approx([0.912, 0.461, 0.172], abs=1e-3)


def test_threads_leave_matplotlib_alone(cleveland, tmp_path):
    def draw(number):
        figure = cs.plot_box("age ~ cad", cleveland)
        figure.save(tmp_path / f"{number}.png", dpi=30)
        return figure.axes[0].spines["top"].get_visible()

    with matplotlib.rc_context({"font.size": 14}):
        before = dict(matplotlib.rcParams)
        with ThreadPoolExecutor(4) as pool:
            drawings = [pool.submit(draw, number) for number in range(12)]
            drawings[0].result()
            matplotlib.rcParams["grid.color"] = "red"  # the user's own change, while figures are being drawn
        assert not any(drawing.result() for drawing in drawings)
        assert dict(matplotlib.rcParams) == before | {"grid.color": "red"}
