"""Effects, remarks and the methods paragraph, from real runs."""

import base64
import pickle
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.ensemble import ExtraTreesClassifier

from gpuboruta import R2VIM, Boruta, BorutaPy, InputError, MinimalSubset, PermutationTest, Vita, load_report, make_demo
from gpuboruta.report.page import page_html
from gpuboruta.report.paragraph import methods_paragraph
from gpuboruta.report.references import REFERENCES, cited_in

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def demo():
    return Boruta(alpha=0.001, random_state=0).fit(*make_demo()[:2])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def pair(names, classes):
    """Two columns that tell only together, and a category."""
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 1500))
    levels = rng.choice(["=1+1", "$\\nosuch$", "<i>年</i>"], 1500)
    X = pd.DataFrame({0: a, 1: b, 2: levels}).set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    return Boruta(random_state=0).fit(X, np.array(classes)[(2 * a * b + (levels == "=1+1") + noise > 0).astype(int)])


def test_effects_have_a_panel_for_each_column_and_one_for_a_pair(demo):
    axes = demo.plot_effects()
    axes[0].figure.draw_without_rendering()
    assert [ax.get_xlabel() for ax in axes] == [each.features[0] for each in demo.result_.profiles]
    assert len(axes) == 6
    assert (axes[0].get_xlabel(), axes[0].get_ylabel()) == ("tenure", "share with left = True")
    np.testing.assert_array_equal(axes[0].lines[1].get_ydata(), demo.result_.profiles[0].means)
    assert {axes[1].get_xlabel(), axes[1].get_ylabel()} == {"latitude", "longitude"}
    cells = axes[1].collections[0].get_array()
    assert min(cells[0, 0], cells[-1, -1]) > 0.6 > 0.3 > max(cells[0, -1], cells[-1, 0])
    own = Figure()
    assert demo.plot_effects(max_features=2, fig=own).tolist() == own.axes
    with pytest.raises(InputError, match="max_features"):
        demo.plot_effects(max_features=0)


def test_the_default_score_is_drawn_as_bars_and_by_rank(demo):
    ax = demo.plot(max_features=10)
    importances = demo.report_["importance"]
    np.testing.assert_allclose([bar.get_width() for bar in ax.containers[0]], importances[:7])
    assert {"trend down", "interaction with latitude"} < {text.get_text() for text in ax.texts}
    confirmed, rejected = (points.get_offsets() for points in demo.plot_history().collections)
    np.testing.assert_allclose(np.concatenate([confirmed, rejected]), np.c_[1:41, importances])


@pytest.mark.parametrize(
    ("suffix", "names", "classes"),
    [("csv", ["=cmd()", "007", "c"], ["+no", "@yes"]), ("json", [("t", 1), 12, "c"], [3, 4])],
)
def test_saved_reports_keep_partners_and_classes(tmp_path, suffix, names, classes):
    selector, path = pair(names, classes), tmp_path / f"report.{suffix}"
    selector.save_report(path)
    loaded = load_report(path)
    assert loaded["partner"].dropna().to_dict() == {names[0]: names[1], names[1]: names[0]}
    assert loaded["marks"].tolist() == [classes[1]] * 3
    pd.testing.assert_frame_equal(loaded, selector.report_, check_dtype=False, check_index_type=False)
    assert not re.search(r"(^|,)[=@]", path.read_text("utf-8"), re.M)


def test_names_levels_and_classes_stay_text_in_the_page_and_plots():
    selector = pair(['"><script>a</script>', "$x$\x00", "c"], ["<b>no", "<u>yes"])
    text = page_html(selector.result_)
    assert (text.count("<script"), text.count("<u>"), text.count("<i>")) == (2, 0, 0)
    pictures = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall('base64,([^"]*)', text)]
    words = {word for picture in pictures for word in picture.itertext()}
    assert {'"><script>a</script>', "$\\nosuch$", "<i>年</i>", "share with target = <u>yes"} < words
    selector.plot_effects()[0].figure.draw_without_rendering()
    selector.plot().figure.draw_without_rendering()


def test_remarks(demo):
    assert not re.search(r"Leak\?|ID\?|Empty|Settled", demo.summary())
    X, y, _ = make_demo(1000)
    assert "Leak?    'reason' all but determines" in Boruta(random_state=0).fit(X.assign(reason=y), y).summary()
    by_target = np.argsort(np.argsort(y + X["noise_00"]))
    assert "ID?      'key' looks like a row number" in Boruta(random_state=0).fit(X.assign(key=by_target), y).summary()
    empty = Boruta(random_state=0).fit(X.filter(like="noise"), y)
    assert "No column was confirmed" in empty.summary()
    assert [ax.get_title("left") for ax in empty.plot_effects()] == ["no clear effect (rejected)"] * 3


@pytest.mark.parametrize("options", [{}, {"shadows": "classic", "max_iter": 13}], ids=["default", "classic"])
def test_columns_settled_by_rough_fix_are_named(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 60))
    y = X[:, :30] @ np.geomspace(1, 0.3, 30) + 3 * rng.normal(size=600)
    left_open = Boruta(random_state=0, **options).fit(X, y).report_.query("decision == 'tentative'").index
    settled = Boruta(random_state=0, rough_fix=True, **options).fit(X, y)
    assert len(left_open) > 0
    assert sorted(settled.result_.settled) == sorted(left_open)
    assert f"'{settled.result_.settled[0]}'" in re.search("Settled  rough_fix.*", settled.summary())[0]
    assert f"The {len(left_open)} feature" in methods_paragraph(settled.result_)


@pytest.mark.parametrize(
    ("selector", "says", "omits"),
    [
        (Boruta(alpha=0.01), ["family-wise error rate of 0.01", "Every pair", "Kursa", "Wilson"], ["Breiman"]),
        (Boruta(correction="fdr", all_pairs=False), ["false discovery rate of 0.05", "Benjamini"], ["pair", "family"]),
        (Boruta(shadows="classic", max_iter=3), ["binomial test of its hits at 0.01", "3 rounds"], ["family"]),
        (Boruta("random_forest", n_estimators=2, max_iter=2), ["random forests (Breiman", "gain"], ["Wilson"]),
        (Boruta(ExtraTreesClassifier(2), max_iter=2), ["ExtraTreesClassifier models"], ["Breiman"]),
        (BorutaPy(perc=90, max_iter=3), ["percentile 90"], ["family"]),
        (Vita(n_estimators=40, correction="none"), ["Janitza", "without correction"], ["Benjamini", "Nembrini"]),
        (R2VIM(n_runs=2, importance="gini"), ["Szymczak", "2 forests", "Nembrini", "3 times"], []),
        (PermutationTest(n_permutations=5, null="gamma"), ["Altmann", "5 shuffles", "gamma"], ["highest"]),
        (MinimalSubset(n_features=2), ["Friedman", "2 features were chosen"], ["confirmed"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_methods_paragraph_follows_the_run(selector, says, omits):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 80))
    text = methods_paragraph(selector.set_params(random_state=5).fit(X, X[:, 0] > 0).result_)
    assert "(seed 5) from 80 features and 200 samples" in text
    assert [words for words in says if words not in text] == []
    assert [words for words in omits if words in text] == []
    assert len(cited_in(text)) == len(set(re.findall(r"[A-Z][\w .]+ (?:19|20)\d\d\)", text)))


@pytest.mark.parametrize(("n_columns", "has_heats"), [(80, False), (600, True)])
def test_the_methods_paragraph_tells_of_heats(n_columns, has_heats):
    X = np.random.default_rng(0).normal(size=(60, n_columns))
    result = Boruta(importance="gini", random_state=0).fit(X, X[:, 0] > 0).result_
    assert ("were dropped" in methods_paragraph(result)) == has_heats
    assert "<h2>History" in page_html(result)


def test_the_manual_lists_every_reference():
    manual = " ".join((ROOT / "docs" / "references.md").read_text("utf-8").split())
    assert [short for short, reference in REFERENCES.items() if reference not in manual] == []


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "data").glob("*_v1.pickle")), ids=lambda path: path.stem)
def test_pickles_of_the_first_release_plot(path):
    selector = pickle.loads(path.read_bytes())
    for ax in (selector.plot(), selector.plot_history()):
        ax.figure.draw_without_rendering()
        assert ax.get_legend().get_texts()[0].get_text().startswith("confirmed")
    assert "<h2>Methods" not in page_html(selector.result_)
    assert selector.feature_importances_.argmax() == selector.result_.positions[0]
    with pytest.raises(InputError, match="Fit it again"):
        selector.plot_effects()


def test_a_pickle_keeps_the_effects(demo):
    stored = pickle.loads(pickle.dumps(demo))
    assert [ax.get_title("left") for ax in stored.plot_effects()] == [
        ax.get_title("left") for ax in demo.plot_effects()
    ]
    assert "<h2>Effects" not in page_html(replace(stored.result_, profiles=()))
