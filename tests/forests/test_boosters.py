"""XGBoost, LightGBM and CatBoost as the forest."""

import contextlib
import signal
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor

from gpuboruta import Boruta, InputError, PermutationTest
from gpuboruta.data.read_target import read_target
from gpuboruta.forests.base import Settings
from gpuboruta.forests.catalogue import find_library
from gpuboruta.forests.estimators.generic import EstimatorLibrary
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.forests.estimators.units import in_safe_units

PREFIXES = {"xgboost": "XGB", "lightgbm": "LGBM", "catboost": "CatBoost"}


@pytest.fixture(params=PREFIXES)
def booster(request):
    pytest.importorskip(request.param)
    return request.param


def estimator(booster, role, **parameters):
    return getattr(pytest.importorskip(booster), PREFIXES[booster] + role)(**parameters)


def table(task="regression", n=600):
    """The first three columns matter."""
    rng = np.random.default_rng(0)
    level = rng.integers(4, size=n)
    X = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "level": np.array([*"pqr", None])[level]})
    signal = (X["a"] + X["b"] + 2 * (level % 2)).to_numpy() + 0.3 * rng.normal(size=n)
    X = X.assign(noise=np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)), tag=rng.choice([*"uvw"], n))
    classes = np.array(["low", "middle", "high"])[np.digitize(signal, [0, 2])]
    return X, {"binary": signal > 1, "multiclass": classes, "regression": signal}[task]


def history(forest, X, y, weights=None, **options):
    options = {"n_estimators": 15, "max_depth": 3, "max_iter": 2, "random_state": 0, "n_jobs": 1} | options
    return Boruta(forest, **options).fit(X, y, sample_weight=weights).history_


def assert_signal_leads(scores):
    assert scores.iloc[:, :3].min(axis=None) > 3 * scores.iloc[:, 3:].max(axis=None)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_shap_values_select_the_signal(booster, task):
    selector = Boruta(booster, importance="shap", n_estimators=12, max_depth=3, max_iter=11, random_state=0, n_jobs=1)
    assert selector.fit(*table(task)).get_feature_names_out().tolist() == ["a", "b", "level"]


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_shap_importance_is_that_of_rows_that_the_model_has_not_seen(booster, task, monkeypatch):
    X, y = table(task)
    X = np.asfortranarray(X[["a", "b", "noise"]], np.float32)
    target = read_target(y, len(y), sample_weight=1 + np.arange(len(y)) % 5)[0]
    data = RoundData(X, target, np.zeros(3, int), Settings(importance="shap", max_depth=3), seed=1, n_trees=5)
    library, held = find_library(booster, 1), data.hold_out()
    model = library.fit_model(data.take(np.flatnonzero(~held)))
    values = library.contributions(model, data.take(np.flatnonzero(held)))
    raw = {"xgboost": {"output_margin": True}, "lightgbm": {"raw_score": True}}
    predictor = model.booster_ if booster == "lightgbm" else model
    margins = predictor.predict(X[held], **raw.get(booster, {"prediction_type": "RawFormulaVal"}))
    np.testing.assert_allclose(values.sum(axis=2), margins.reshape(held.sum(), -1), atol=1e-4)
    expected = np.average(np.abs(values[:, :, :3]).sum(axis=1), axis=0, weights=target.weights[held])
    monkeypatch.setattr("gpuboruta.forests.estimators.boosters._BATCH_VALUES", 400)
    np.testing.assert_allclose(library.measure(data), expected, rtol=1e-5)


def test_a_permutation_test_takes_shap_values():
    pytest.importorskip("lightgbm")
    test = PermutationTest("lightgbm", importance="shap", n_permutations=20, n_estimators=10, random_state=0, n_jobs=1)
    assert test.fit(*table()).get_feature_names_out().tolist() == ["a", "b", "level"]


def test_classes_of_one_row_are_never_held_out(booster):
    X, y = table("binary")
    y = np.concatenate([np.arange(2, 8), y[6:]])
    scores = history(booster, X, y, importance="shap", task="classification", n_estimators=3).mean()
    assert (scores[["a", "b"]] > 0).all()


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_the_scale_of_the_weights_means_nothing(booster, task):
    X, y = table(task)
    weights = 1.0 + np.arange(len(y)) % 4
    expected = history(booster, X, y, weights)
    assert_signal_leads(expected)
    for scale in (2.0**-40, 1 / weights.sum(), 2.0**200):
        np.testing.assert_allclose(history(booster, X, y, weights * scale), expected, rtol=1e-3)


ODD_UNITS = [(1e-9, 0), (1e-4, 0), (1, 1e9), (1e-6, 1), (1e200, 0)]


@pytest.mark.parametrize(("scale", "offset"), ODD_UNITS)
def test_a_target_in_odd_units(booster, scale, offset):
    X, y = table()
    assert_signal_leads(history(booster, X, scale * y - offset))


@pytest.mark.parametrize(("scale", "offset"), ODD_UNITS)
@pytest.mark.parametrize(
    ("library", "parameters"),
    [
        ("xgboost", {"objective": "count:poisson"}),
        ("xgboost", {"objective": "reg:gamma"}),
        ("xgboost", {"base_score": 1e9}),
        ("lightgbm", {"objective": "tweedie"}),
        ("lightgbm", {"objective": "l1"}),
        ("catboost", {"loss_function": "Tweedie:variance_power=1.5", "learning_rate": 0.2, "border_count": 32}),
        ("sklearn", {}),
    ],
)
def test_a_users_loss_with_a_target_in_odd_units(library, parameters, scale, offset):
    X, y = table()
    own = GradientBoostingRegressor() if library == "sklearn" else estimator(library, "Regressor", **parameters)
    assert_signal_leads(history(own, X, scale * np.exp(y / 3) + offset))


def test_units_change_only_where_they_must_and_may():
    counts = np.random.default_rng(0).poisson(2, 100).astype(float)
    assert in_safe_units(counts, "poisson") is counts
    assert in_safe_units(counts, "squared_error") is counts
    np.testing.assert_array_equal(in_safe_units(counts * 1e-9, "reg:logistic"), counts * 1e-9)
    np.testing.assert_allclose(in_safe_units(counts * 1e-9, "poisson"), counts / counts.std())


@pytest.mark.parametrize("importance", ["gini", "shap"])
@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_early_stopping_gets_a_hold_out(booster, task, importance, capfd, monkeypatch):
    models, fit_model = [], EstimatorLibrary.fit_model

    def remembering(*arguments, **options):
        models.append(fit_model(*arguments, **options))
        return models[-1]

    monkeypatch.setattr(EstimatorLibrary, "fit_model", remembering)
    X, y = table(task)
    role = "Regressor" if task == "regression" else "Classifier"
    own = estimator(booster, role, early_stopping_rounds=2, learning_rate=0.6)
    scores = history(own, X, y, 1 + np.arange(len(y)) % 3, n_estimators=300, importance=importance)
    count_trees = {
        "xgboost": lambda model: model.get_booster().num_boosted_rounds(),
        "lightgbm": lambda model: model.best_iteration_,
        "catboost": lambda model: model.tree_count_,
    }
    assert all(2 < count_trees[booster](model) < 100 for model in models)
    assert set(scores.mean().nlargest(3).index) == {"a", "b", "level"}
    assert capfd.readouterr() == ("", "")


def test_lightgbm_weighs_classes_by_the_users_labels():
    X, y = table("multiclass")
    own = estimator("lightgbm", "Classifier", class_weight={"low": 0.5, "middle": 1.5})
    weights = pd.Series(y).map({"low": 0.5, "middle": 1.5, "high": 1})
    np.testing.assert_allclose(history(own, X, y), history("lightgbm", X, y, weights), rtol=0.1)
    assert not np.allclose(history(own, X, y), history("lightgbm", X, y), rtol=0.1)


def test_xgboost_takes_early_stopping_as_a_callback():
    stopping = pytest.importorskip("xgboost").callback.EarlyStopping(rounds=2)
    ways = ({"callbacks": [stopping]}, {"early_stopping_rounds": 2})
    first, second = (history(estimator("xgboost", "Regressor", **way), *table(), n_estimators=99) for way in ways)
    np.testing.assert_array_equal(first, second)
    assert not stopping.save_best


def test_parameters_that_point_at_columns_are_refused(booster):
    with pytest.raises(InputError, match="monotone_constraints refers to columns"):
        history(estimator(booster, "Regressor", monotone_constraints=(1, 0, 0, 0, 0)), *table())


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "catboost", None)
    monkeypatch.delitem(sys.modules, "gpuboruta.forests.estimators.catboost_library", raising=False)
    with pytest.raises(InputError, match="pip install catboost"):
        history("catboost", *table())


@pytest.mark.parametrize("parameters", [None, {"verbose": 1, "depth": 2, "iterations": 9, "random_seed": 1}])
def test_catboost_is_quiet_and_leaves_no_files(parameters, tmp_path, monkeypatch, capfd):
    own = estimator("catboost", "Classifier", **parameters or {})
    monkeypatch.chdir(tmp_path)
    assert_signal_leads(history(own if parameters else "catboost", *table("binary"), max_features=0.8))
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    assert own.get_params() == (parameters or {})


@pytest.mark.parametrize("cat_features", [["level", "tag"], [2, 4], np.array([2])])
def test_catboost_reads_numbers_in_cat_features_as_categories(cat_features):
    X, y = table("binary")
    as_text = X.assign(level=X["level"].fillna("s"))
    as_numbers = X.assign(level=10**12 + pd.factorize(as_text["level"], sort=True)[0])
    own = estimator("catboost", "Classifier", cat_features=cat_features, border_count=32)
    expected = history(own, as_text, y, shadows="classic")
    assert_signal_leads(expected)
    np.testing.assert_array_equal(history(own, as_numbers, y, shadows="classic"), expected)
    with pytest.raises(InputError, match="not a column of the table"):
        history(own, X[["a", "b"]], y)


def test_the_shadow_of_a_many_level_category_does_not_hide_the_other_columns(booster):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"number": rng.normal(size=6000), "place": rng.integers(100, size=6000)})
    log_odds = 0.4 * X["number"] + 0.6 * rng.normal(size=100)[X["place"]]
    X = X.assign(noise=rng.integers(100, size=6000)).astype({"place": "category", "noise": "category"})
    selector = Boruta(booster, n_estimators=30, max_iter=1, random_state=0, n_jobs=1)
    hits = selector.fit(X, log_odds > rng.logistic(size=6000)).report_["hits"]
    assert hits.to_dict() == {"number": 1, "place": 1, "noise": 0}


def test_a_constant_table_scores_nothing(booster):
    assert not history(booster, np.ones((30, 2)), np.arange(30) % 2).any(axis=None)


@pytest.mark.parametrize("where", ["_next_wrapper", "_reset_wrapper"])
def test_ctrl_c_waits_until_xgboost_is_out_of_its_callback(where, monkeypatch):
    """Raised inside one, it would be lost and leave XGBoost's data half built."""
    xgboost = pytest.importorskip("xgboost")
    callback, update, events = getattr(xgboost.DataIter, where), xgboost.Booster.update, []

    def interrupted(*arguments):
        with contextlib.suppress(KeyboardInterrupt):  # As ctypes does.
            signal.raise_signal(signal.SIGINT)
        return callback(*arguments)

    monkeypatch.setattr(xgboost.DataIter, where, interrupted)
    monkeypatch.setattr(xgboost.Booster, "update", lambda *given, **named: events.append(update(*given, **named)))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            history("xgboost", *table())
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(events) == 1
