"""The selectors as scikit-learn objects: containers, names, pickles and bad input."""

import os
import pickle
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from gpuboruta import R2VIM, Boruta, BorutaPy, InputError, PermutationTest, Vita, make_demo


@pytest.fixture
def table():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5)).clip(0), np.arange(300)[::-1], list("abcde"))
    return X, X["b"] + X["d"] > 0.6


def run_checks(selector):
    # Beside array-api-compat, which AnnData installs, scikit-learn 1.6 imports its checks only with this set.
    with mock.patch.dict(os.environ, SCIPY_ARRAY_API="1"):
        from sklearn.utils.estimator_checks import check_estimator

    excused = {f"check_sample_weight_equivalence_on_{kind}_data": "rows are sampled" for kind in ("dense", "sparse")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(selector, expected_failed_checks=excused, on_fail=None)
    failures = [result["exception"] for result in results if result["status"] == "failed"]
    return sum(result["status"] == "passed" for result in results), failures


@pytest.mark.parametrize("selector", [Boruta(), BorutaPy(), PermutationTest(n_permutations=20)], ids=repr)
def test_scikit_learns_checks(selector):
    n_passed, failures = run_checks(selector)
    assert failures == []
    assert n_passed > 35


@pytest.mark.parametrize("selector", [Vita(n_estimators=20), R2VIM(n_estimators=20, n_runs=2)], ids=repr)
def test_scikit_learns_checks_fail_only_for_want_of_noise_columns(selector):
    """These two learn from irrelevant columns, and the checks' tables have too few."""
    n_passed, failures = run_checks(selector)
    assert [error for error in failures if "below zero" not in f"{error} {error.__context__}"] == []
    assert n_passed > 15


def test_pipeline_and_set_output(table):
    X, y = table
    pipeline = make_pipeline(Boruta(random_state=0), RidgeClassifier())
    on_the_truth = cross_val_score(RidgeClassifier(), X[["b", "d"]], y, cv=2)
    np.testing.assert_array_equal(cross_val_score(pipeline, X, y, cv=2), on_the_truth)
    selector = Boruta(random_state=0).set_output(transform="pandas")
    assert selector.fit_transform(X.to_numpy(), y).columns.tolist() == ["x1", "x3"]
    assert selector.fit_transform(X, y).equals(X[["b", "d"]])
    np.testing.assert_array_equal(selector.inverse_transform(X[["b", "d"]]), X * [0, 1, 0, 1, 0])


def as_polars(X):
    return pytest.importorskip("polars").from_pandas(X)


CONTAINERS = {
    "numpy": lambda X: X.to_numpy(),
    "row-major": lambda X: np.ascontiguousarray(X),
    "objects": lambda X: X.to_numpy(object),
    "csr": lambda X: scipy.sparse.csr_array(X.to_numpy()),
    "coo": lambda X: scipy.sparse.coo_matrix(X.to_numpy()),
    "arrow": lambda X: pa.Table.from_pandas(X, preserve_index=False),
    "polars": as_polars,
}


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_containers_give_one_answer_and_come_back(table, convert):
    X, y = table
    data = convert(X)
    before = pickle.dumps(data)
    selector = Boruta(random_state=0).fit(data, y)
    np.testing.assert_array_equal(selector.history_, Boruta(random_state=0).fit(X, y).history_)
    reduced = selector.transform(data)
    assert type(reduced) is type(data)
    np.testing.assert_array_equal(reduced.toarray() if hasattr(reduced, "toarray") else reduced, X[["b", "d"]])
    assert pickle.dumps(data) == before


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, CONTAINERS["arrow"], as_polars])
def test_mixed_frames_keep_their_types(convert):
    X, y, relevant = make_demo()
    X = X.astype({"plan": "category"})
    data = convert(X.assign(y=y))
    features = convert(X)
    selector = Boruta(random_state=0).fit(features, data["y"])
    assert selector.report_.equals(Boruta(random_state=0).fit(X, y).report_)
    assert selector.transform(features).equals(convert(X[relevant]))
    assert selector.transform(convert(X.iloc[:, ::-1])).equals(convert(X[relevant]))


@pytest.mark.parametrize("names", [[4, 3, 2, 1, 0], ["a", 1, 2.5, None, ("t", 1)], [("g", j) for j in range(5)]])
def test_names_need_not_be_text(table, names):
    X, y = table
    X.columns = pd.MultiIndex.from_tuples(names) if isinstance(names[0], tuple) else pd.Index(names, object)
    selector = Boruta(random_state=0).fit(X, y)
    assert selector.support_.tolist() == [False, True, False, True, False]
    assert selector.transform(X.iloc[:, ::-1]).equals(X.iloc[:, [1, 3]])
    assert "2 confirmed" in selector.summary()


def test_fitted_attributes_agree(table):
    selector = Boruta(random_state=0).fit(*table)
    report = selector.report_
    assert report.columns.tolist()[:6] == ["decision", "importance", "hits", "rounds", "p_value", "q_value"]
    assert report["decision"].tolist() == ["confirmed"] * 2 + ["rejected"] * 3
    assert report["importance"].is_monotonic_decreasing
    assert pd.Series(selector.ranking_, list("abcde"))[report.index].tolist() == [1, 1, 2, 3, 4]
    np.testing.assert_allclose(selector.history_.mean()[report.index], report["importance"], rtol=1e-5)
    assert (selector.n_iter_, selector.device_, selector.task_) == (len(selector.history_), "cpu", "classification")
    assert "2 confirmed" in selector._repr_mimebundle_()["text/html"]
    assert "text/html" in Boruta()._repr_mimebundle_()


def test_the_recorded_seed_and_settings_repeat_a_run(table):
    first = Boruta(max_iter=30).fit(*table)
    assert Boruta(**first.result_.settings, random_state=first.result_.seed).fit(*table).report_.equals(first.report_)


def test_nothing_or_everything_is_a_result(table):
    X, y = table
    assert Boruta(random_state=0).fit_transform(X[["a", "c"]], y).shape == (300, 0)
    assert Boruta(random_state=0).fit_transform(X[["b", "d"]], y).shape == (300, 2)


@pytest.mark.parametrize("kind", [Boruta, BorutaPy, Vita, R2VIM, PermutationTest])
def test_stored_selectors_open(kind):
    """Never rewrite these files: later releases must keep opening them."""
    selector = pickle.loads((Path(__file__).parents[1] / "data" / f"{kind.__name__}_v1.pickle").read_bytes())
    assert type(selector) is kind
    assert selector.get_feature_names_out().tolist() == ["c3"]
    assert selector.report_.index[0] == "c3"
    assert selector.history_.shape[1] == 80
    assert "1 confirmed" in selector.summary()
    assert selector.transform(np.arange(80)[None]).tolist() == [[3]]
    assert pickle.loads(pickle.dumps(selector)).report_.equals(selector.report_)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, y[:-1]), "300 rows but y has 299"),
        (lambda X, y: (X[:0], y[:0]), "no rows"),
        (lambda X, y: (X[[]], y), "no columns"),
        (lambda X, y: (X, y * 0), "constant"),
        (lambda X, y: (X, None), "target y is None"),
        (lambda X, y: (X, ["a", np.nan, "b"] * 100), "missing .* 100 of 300"),
        (lambda X, y: (X, np.where(y, np.inf, 1)), "infinity"),
        (lambda X, y: (X, np.ones((300, 2, 2))), "one value a row"),
        (lambda X, y: (X["a"], y), "rows and columns"),
        (lambda X, y: (X.set_axis(list("abcab"), axis=1), y), r"repeat: \['a', 'b'\]"),
        (lambda X, y: (pa.table([X["a"], X["b"]], names=["twin", "twin"]), y), "twin"),
        (lambda X, y: (X.assign(lists=[[1]] * 300), y), "'lists' holds list"),
        (lambda X, y: (X.assign(z=1j), y), "Complex"),
        (lambda X, y: (X, y, -np.ones(300)), "not negative"),
        (lambda X, y: (X, y, np.ones(300) * 1j), "Complex"),
        (lambda X, y: ([[1], [1, 2]] * 150, y), "as many values in every row"),
        (lambda X, y: (X, y, pd.MultiIndex.from_arrays([y, y])), "one value a row"),
        (lambda X, y: (X, y, np.zeros(300)), "weights are zero"),
        (lambda X, y: (X, y, y), "constant.*non-zero weight"),
        (lambda X, y: (X, y, ["w"] * 300), "must hold numbers"),
    ],
)
def test_bad_input_is_named(table, spoil, message):
    with pytest.raises(InputError, match=message):
        Boruta().fit(*spoil(*table))


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *((Boruta, name, "bogus") for name in Boruta().get_params()),
        *((Boruta, name, np.ones(2)) for name in Boruta().get_params()),
        *((Boruta, name, 10**30) for name in ("alpha", "max_iter", "n_estimators", "max_depth", "max_features")),
        *((Boruta, name, 0) for name in ("alpha", "max_iter", "n_estimators", "max_depth", "max_features", "n_jobs")),
        (Boruta, "max_depth", 13),
        (Vita, "correction", "holm"),
        (Vita, "importance", "evidence"),
        (Boruta, "class_weight", {True: "heavy"}),
        (Boruta, "device", "cuda:" + "9" * 30),
        (BorutaPy, "verbose", None),
        (BorutaPy, "two_step", np.ones(2)),
        (R2VIM, "factor", -1),
        (R2VIM, "factor", 10**400),
        (R2VIM, "n_runs", 10**12),
        (PermutationTest, "n_permutations", 10**12),
        (PermutationTest, "null", "beta"),
    ],
)
def test_bad_options_are_named(table, kind, name, value):
    with pytest.raises(InputError, match=name):
        kind(**{name: value}).fit(*table)


def test_transform_refuses_other_columns(table):
    X, y = table
    selector = Boruta(random_state=0).fit(X, y)
    with pytest.raises(InputError, match=r"unseen at fit time:\n- z\n.*missing:\n- b"):
        selector.transform(X.rename(columns={"b": "z"}))
    with pytest.raises(InputError, match="X has 4 features"):
        selector.transform(X.to_numpy()[:, :4])


@pytest.mark.parametrize("kind", [Boruta, BorutaPy, Vita, R2VIM, PermutationTest])
def test_pickles_name_the_public_class_and_a_newer_format_is_refused(kind, monkeypatch):
    assert b"cgpuboruta\n" + kind.__name__.encode() in pickle.dumps(kind(), protocol=0)
    assert not {"select", "check", "require", "trees"} & set(dir(kind))
    with monkeypatch.context() as patch:
        patch.setattr("gpuboruta.selectors.base.PICKLE_FORMAT", 99)
        stored = pickle.dumps(kind())
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        pickle.loads(stored)


def test_weak_columns_keep_their_names_under_set_output(table):
    X, y = table
    selector = BorutaPy(random_state=0).fit(X, y)
    selector.support_weak_ = np.arange(5) == 0
    with sklearn.config_context(transform_output="pandas"):
        assert selector.transform(X, weak=True).equals(X[["a", "b", "d"]])
    selector.set_output(transform="pandas")
    assert selector.transform(X, weak=True).equals(X[["a", "b", "d"]])
    assert selector.transform(X.to_numpy(), weak=True).columns.tolist() == ["a", "b", "d"]
    assert selector.transform(X).equals(X[["b", "d"]])
    assert isinstance(selector.set_output(transform="default").transform(X), np.ndarray)
    unsure = BorutaPy(max_iter=3, random_state=0).set_output(transform="pandas")
    assert {"b", "d"} <= set(unsure.fit_transform(X, y, weak=True))


@pytest.mark.parametrize("kind", [Boruta, BorutaPy])
def test_inverse_transform_takes_what_transform_gives(table, kind):
    X, y = table
    X.iloc[:3, 1] = [np.nan, np.inf, np.nan]
    selector = kind(random_state=0).fit(X, y)
    np.testing.assert_array_equal(selector.inverse_transform(selector.transform(X)), np.where([0, 1, 0, 1, 0], X, 0))
    with pytest.raises(InputError, match="different shape"):
        selector.inverse_transform(X)
