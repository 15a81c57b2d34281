import io
import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from report_examples import AWKWARD_NAMES, METHODS, make_result

from gpuboruta.errors import InputError
from gpuboruta.report.plots import plot_history, plot_importances
from gpuboruta.report.style import LOOKS

NULL_LABELS = ["shadows: max", "shadows: mean", "shadows: min"]


def drawn(plot, result, **options):
    ax = Figure((9, 6), dpi=60).add_subplot()
    assert plot(result, ax=ax, **options) is ax
    ax.figure.draw_without_rendering()
    return ax


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def markers(ax):
    """Legend entry -> the points drawn under it."""
    return {c.get_label(): np.asarray(c.get_offsets()) for c in ax.collections if c.get_label()[0] != "_"}


def test_each_row_shows_its_own_columns_median():
    result = make_result()
    ax = drawn(plot_importances, result)
    assert row_labels(ax) == [*result.report.index, *NULL_LABELS]
    points = markers(ax)
    assert list(points) == ["confirmed (3)", "tentative (2)", "rejected (5)", "shadows"]
    medians, rows = np.concatenate(list(points.values())).T
    expected = [*result.history[result.report.index].median(), *result.null_history.median()[::-1]]
    np.testing.assert_allclose(medians, expected)
    assert rows.tolist() == list(range(13))


def test_a_wide_table_keeps_every_decision_in_view_and_labels_apart():
    ax = plot_importances(make_result((300, 25, 19_675)))
    ax.figure.draw_without_rendering()
    pyplot.close(ax.figure)
    labels = row_labels(ax)
    assert sum(label.startswith("x") for label in labels) == 40
    assert {"x0", "272 more confirmed", "x300", "19 more tentative", "x325", "19,669 more rejected"} < {*labels}
    extents = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert not any(upper.overlaps(lower) for upper, lower in itertools.pairwise(extents))


def test_max_features():
    labels = row_labels(drawn(plot_importances, make_result(), max_features=1))
    assert labels == ["x0", "2 more confirmed", "2 tentative", "5 rejected", *NULL_LABELS]
    with pytest.raises(InputError, match="max_features"):
        plot_importances(make_result(), max_features=0)


@pytest.mark.parametrize(("plot", "axis"), [(plot_importances, 0), (plot_history, 1)])
@pytest.mark.parametrize(("scale", "strongest"), [(1, 100_000), (1e-4, 2000), (1, 30)])
def test_the_stretch_below_the_bar_stays_legible(plot, axis, scale, strongest):
    ax = drawn(plot, make_result(scale=scale, strongest=strongest))
    low, bar, top = ax.transLimits.transform(ax.transScale.transform(scale * np.c_[2 * ([-4, 7, strongest],)]))
    assert 0 < low[axis] < bar[axis] - 0.15 < top[axis] < 1
    assert ([ax.get_xscale(), ax.get_yscale()][axis] == "linear") == (strongest == 30)


def test_boxes_of_no_width_still_show_their_colours():
    result = make_result()
    flat = replace(result, history=result.history * 0, null_history=result.null_history * 0)
    figure, buffer = drawn(plot_importances, flat).figure, io.BytesIO()
    figure.axes[0].get_legend().remove()
    figure.savefig(buffer, format="rgba", dpi=100)
    pixels = np.frombuffer(buffer.getvalue(), np.uint8).reshape(-1, 4)[:, :3]
    for look in LOOKS.values():
        assert (pixels == np.round(255 * np.array(to_rgb(look.colour)))).all(axis=1).sum() > 20


def test_awkward_names_are_drawn_as_text_without_warnings():
    labels = row_labels(drawn(plot_importances, make_result(names=AWKWARD_NAMES)))
    assert labels[2] == r"$\nosuchcommand{x}$"
    assert labels[4] in ("年收入", "??? (column 6)")
    assert labels[7:9] == ["7", "('pair', 2)"]
    assert max(map(len, labels)) <= 44


def test_another_font_supplies_what_the_default_lacks():
    # Of the fonts that matplotlib ships, only STIX has this letter.
    name = "\N{MATHEMATICAL SCRIPT CAPITAL A}"
    assert row_labels(drawn(plot_importances, make_result((1, 0, 0), names=[name])))[0] == name


def test_history_lines_end_where_columns_were_dropped():
    result = make_result((3, 0, 5))
    rejected = result.report[3:]
    ends = [(rounds, result.history[name][rounds - 1]) for name, rounds in rejected["rounds"].items()]
    np.testing.assert_allclose(markers(drawn(plot_history, result))["rejected (5)"], ends)


def test_history_says_when_it_shows_a_sample():
    points = markers(drawn(plot_history, make_result((3, 0, 20_000))))
    assert {label: len(ends) for label, ends in points.items()} == {
        "confirmed (3)": 3,
        "rejected (50 of 20,000)": 50,
    }


@pytest.mark.parametrize("plot", [plot_importances, plot_history])
@pytest.mark.parametrize(
    ("method", "counts"), list(zip(METHODS, [(1, 0, 0), (0, 0, 1), (0, 3, 0), (2, 0, 2)], strict=True))
)
def test_every_method_and_outcome_draws_all_its_columns(plot, method, counts):
    points = markers(drawn(plot, make_result(counts, method)))
    assert sum(len(ends) for label, ends in points.items() if "(" in label) == sum(counts)


def test_tuple_names_in_a_multi_index():
    result = make_result((2, 0, 0), names=[("a", 1), ("b", 2)])
    result.history.columns = pd.MultiIndex.from_tuples(result.history.columns)
    assert markers(drawn(plot_importances, result))["confirmed (2)"][0, 0] > 10_000


def test_a_run_that_ended_before_its_first_round():
    result = make_result((0, 0, 2))
    result = replace(result, history=result.history[:0], null_history=result.null_history[:0])
    assert markers(drawn(plot_importances, result))["rejected (2)"][:, 0].tolist() == [4, -3]
    assert markers(drawn(plot_history, result)) == {}
