"""The two short cuts taken with scikit-learn's forests: trees grown without the forest, and rounded columns."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

from gpuboruta import Boruta, InputError
from gpuboruta.forests.estimators.bagging import bagged_importance, is_plain_bagging
from gpuboruta.forests.estimators.sklearn_library import round_to_quantiles

X = np.asfortranarray(np.random.default_rng(0).normal(size=(600, 9)), np.float32)
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + 0.5 * np.random.default_rng(1).normal(size=600)


@pytest.mark.parametrize(
    ("forest", "n_classes", "weighted"),
    [
        (RandomForestClassifier(), 2, False),
        (RandomForestClassifier(n_jobs=2), 3, False),
        (RandomForestClassifier(criterion="entropy", max_features=5), 2, False),
        (RandomForestClassifier(min_impurity_decrease=0.01), 2, False),
        (ExtraTreesClassifier(class_weight="balanced"), 2, False),
        (ExtraTreesClassifier(class_weight={0: 1, 1: 5, 2: 1}), 3, True),
        (ExtraTreesClassifier(bootstrap=True), 2, False),
        (RandomForestRegressor(max_leaf_nodes=6), None, False),
        (ExtraTreesRegressor(), None, True),
    ],
)
def test_trees_alone_give_the_forests_importances(forest, n_classes, weighted):
    forest = clone(forest).set_params(n_estimators=20, max_depth=3, min_samples_leaf=20, random_state=5)
    y = np.digitize(SIGNAL, [0.5, 1.5][: n_classes - 1]) if is_classifier(forest) else SIGNAL
    weights = 1.0 + np.arange(600) % 3 if weighted else None
    assert is_plain_bagging(forest, X)
    found = bagged_importance(forest, X, y, weights)
    np.testing.assert_allclose(found, forest.fit(X, y, sample_weight=weights).feature_importances_, atol=1e-9)


def test_anything_else_is_left_to_the_forest():
    class Own(RandomForestClassifier):
        pass

    assert not is_plain_bagging(Own(), X)
    assert not is_plain_bagging(RandomForestClassifier(max_samples=0.5), X)
    assert not is_plain_bagging(RandomForestClassifier(), np.where(X > 3, np.nan, X))


@pytest.mark.parametrize("wrong", [{"max_features": "most"}, {"criterion": "luck"}, {"n_estimators": 0}])
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Boruta(RandomForestClassifier(**wrong)).fit(X, SIGNAL > 0)


def test_rounding_keeps_order_tails_gaps_and_common_values():
    rng = np.random.default_rng(0)
    original = rng.normal(size=20_000).astype(np.float32)
    original[:3000], original[3000:4000] = 0, np.nan
    rounded = original.copy()
    round_to_quantiles(rounded)
    in_order = rounded[np.argsort(original)][:-1000]
    values, counts = np.unique(in_order, return_counts=True)
    assert (np.diff(in_order) >= 0).all()
    assert 80 < len(values) < 140
    assert counts[values != 0].max() < 0.026 * 19_000
    assert counts[-20:].sum() < 0.006 * 19_000
    np.testing.assert_array_equal(np.isnan(rounded), np.isnan(original))
    np.testing.assert_array_equal(rounded == 0, original == 0)


def test_a_column_of_few_values_is_left_alone():
    column = np.arange(5000, dtype=np.float32) % 1024
    round_to_quantiles(column)
    np.testing.assert_array_equal(column, np.arange(5000) % 1024)
