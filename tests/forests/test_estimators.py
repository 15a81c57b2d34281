"""Random forests, boosters, AdaBoost and users' estimators as the forest."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.tree import DecisionTreeClassifier

from gpuboruta import Boruta, InputError, adaboost_importance
from gpuboruta.data.read_target import read_target
from gpuboruta.forests.base import Settings
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.forests.estimators.sklearn_library import SklearnLibrary

RELEVANT = ["number", "level", "gap"]


def messy(task="binary", n=900):
    rng = np.random.default_rng(0)
    number, level, gap = rng.normal(size=n), rng.integers(6, size=n), rng.random(n) < 0.4
    X = pd.DataFrame({"number": 1e9 + number, "level": np.array([*"abcdef"])[level], "gap": np.where(gap, np.nan, 1)})
    X = X.assign(name=[f"n{i}" for i in range(n)], noise=rng.normal(size=n), far=rng.choice([-np.inf, 0, np.inf], n))
    signal = number + 2 * (level % 2) + 2 * gap + 0.3 * rng.normal(size=n)
    classes = np.array(["low", "middle", "high"])[np.digitize(signal, [1, 2.5])]
    return X, {"binary": signal > 2, "multiclass": classes, "regression": 1e6 + signal}[task]


def selected(forest, task="binary", weights=None, **options):
    options = {"n_estimators": 12, "max_iter": 11, "random_state": 0, "n_jobs": 1} | options
    return Boruta(forest, **options).fit(*messy(task), weights).get_feature_names_out().tolist()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("forest", ["random_forest", "xgboost", "lightgbm", "catboost"])
def test_named_forests_take_any_table(forest, task):
    if forest != "random_forest":
        pytest.importorskip(forest)
    assert selected(forest, task, max_depth=4) == RELEVANT


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_z_score_of_random_forests(task):
    assert selected("random_forest", task, importance="permutation", n_estimators=30) == RELEVANT


def test_users_estimators():
    assert selected(GradientBoostingClassifier()) == RELEVANT
    assert selected(ExtraTreesRegressor(), "regression", importance="permutation") == RELEVANT
    forest = RandomForestClassifier(max_depth=4, max_features=0.5, class_weight={"low": 2})
    assert selected(forest, "multiclass") == RELEVANT
    tree = DecisionTreeClassifier(max_leaf_nodes=12, class_weight={"low": 2, "middle": 1, "high": 1})
    assert selected(tree, "multiclass", n_estimators=None) == RELEVANT
    assert selected("adaboost", max_depth=3, n_estimators=5) == RELEVANT


def test_an_estimator_settles_the_task():
    X, y = messy()
    assert Boruta(ExtraTreesRegressor(2), max_iter=1).fit(X, y).task_ == "regression"


@pytest.mark.parametrize("forest", ["random_forest", "lightgbm", "catboost", "adaboost"])
def test_weights_reach_the_forest(forest):
    if forest in ("lightgbm", "catboost"):
        pytest.importorskip(forest)
    rng = np.random.default_rng(0)
    X, heavy = rng.normal(size=(600, 3)), rng.random(600) < 0.5
    selector = Boruta(forest, n_estimators=5, max_depth=3, max_iter=3, random_state=0, n_jobs=1)
    scores = selector.fit(X, np.where(heavy, X[:, 0], X[:, 1]) > 0, np.where(heavy, 1, 1e-3)).history_.mean()
    assert scores["x0"] > 4 * scores["x1"]


@pytest.mark.parametrize(("library", "name"), [("xgboost", "XGBClassifier"), ("lightgbm", "LGBMClassifier")])
def test_boosters_use_gain_and_native_columns(library, name, monkeypatch):
    kind, seen = getattr(pytest.importorskip(library), name), {}
    original = kind.fit

    def fit(self, X, y, **options):
        seen.update(self.get_params(), X=X, **options)
        return original(self, X, y, **options)

    monkeypatch.setattr(kind, "fit", fit)
    booster = kind(n_estimators=2, importance_type="weight" if library == "xgboost" else "split")
    X, y = messy()
    Boruta(booster, shadows="classic", max_iter=1).fit(X.assign(gap=X["gap"] * X["noise"]), y)
    assert seen["importance_type"] == {"xgboost": "total_gain", "lightgbm": "gain"}[library]
    categories = seen.get("categorical_feature") or np.flatnonzero(np.array(seen["feature_types"]) == "c")
    assert [np.unique(seen["X"][:, j]).tolist() for j in categories] == [[0, 1, 2, 3, 4, 5]] * 2
    assert np.isnan(seen["X"]).any(axis=0).sum() == 2
    assert "gain" not in booster.importance_type


@pytest.mark.parametrize("n_classes", [0, 3])
def test_permutation_loss_matches_predicting_on_shuffled_columns(n_classes):
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.normal(size=(1500, 4)), np.float32)
    y = X[:, 0] + X[:, 1] * X[:, 2]
    X[rng.random(1500) < 0.2, 1] = np.nan
    y = np.digitize(y, [-0.5, 0.5]) if n_classes else (y - y.mean()) / y.std()
    prototype = RandomForestClassifier(40) if n_classes else ExtraTreesRegressor(40, bootstrap=True, max_depth=8)
    library = SklearnLibrary(prototype)
    data = RoundData(X, read_target(y, len(y))[0], np.zeros(4), Settings(importance="raw_permutation"), 1)
    model, expected = library.fit_model(data), np.zeros(4)
    for tree, bag in zip(model.estimators_, model.estimators_samples_, strict=True):
        rows = np.setdiff1d(np.arange(1500), bag)
        for j in range(4):
            shuffled = X[rows]
            shuffled[:, j] = rng.permutation(shuffled[:, j])
            errors = [np.abs(tree.predict(part) - y[rows]) for part in (shuffled, X[rows])]
            expected[j] += np.subtract(*(np.mean(e > 0 if n_classes else e**2) for e in errors)) / 40
    np.testing.assert_allclose(library.measure(data), expected, rtol=0.06, atol=0.006)


def test_unusable_forests_are_named():
    with pytest.raises(InputError, match="RidgeClassifier has no feature_importances_"):
        Boruta(RidgeClassifier()).fit(np.eye(10), np.arange(10) % 2)
    with pytest.raises(InputError, match="cannot give importance='evidence'"):
        selected("random_forest", importance="evidence")
    with pytest.raises(InputError, match="needs classes"):
        selected("adaboost", "regression")
    with pytest.raises(InputError, match="has no parameter n_estimators"):
        selected(DecisionTreeClassifier())


def test_adaboost_importance_of_a_frame():
    X, y = messy("multiclass")
    X = X.drop(columns="name")
    importance = adaboost_importance(X, y, mfinal=5, maxdepth=3, random_state=0)
    assert importance.index.tolist() == X.columns.tolist()
    assert importance.sum() == pytest.approx(100)
    assert importance[RELEVANT].sum() > 90
    with pytest.raises(InputError, match="Unknown option 'depth'"):
        adaboost_importance(X, y, depth=3)
