"""Random forests on a card: each release of cuML, each of its traps, and the reading of its trees."""

import gc
import importlib
import warnings

import fake_cuml
import numpy as np
import pytest
from gpu_examples import messy, numbers
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from gpuboruta import R2VIM, Boruta, InputError
from gpuboruta.data.read_target import read_target
from gpuboruta.forests.base import Z_SCORE, Settings
from gpuboruta.forests.estimators import cuml_library
from gpuboruta.forests.estimators.cuml_library import read_treelite
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.forests.estimators.sklearn_library import SklearnLibrary
from gpuboruta.forests.estimators.tree_losses import permutation_importance
from gpuboruta.runtime.device import Device, is_installed, to_host

TASKS = ("binary", "multiclass", "regression")
needs_treelite = pytest.mark.skipif(not is_installed("treelite"), reason="needs Treelite")


@pytest.fixture
def fake(emulated, monkeypatch):
    return fake_cuml.install(monkeypatch, "26.10.00")


@pytest.fixture(params=[*fake_cuml.RELEASES, pytest.param("real", marks=pytest.mark.gpu)])
def cuml(request, monkeypatch):
    request.getfixturevalue("card" if request.param == "real" else "emulated")
    if request.param != "real":
        return fake_cuml.install(monkeypatch, request.param)
    if not is_installed("cuml"):
        pytest.skip("needs cuML")
    with warnings.catch_warnings(action="ignore"):
        return importlib.import_module("cuml")


def boruta(forest="random_forest", **options):
    return Boruta(forest, **{"n_estimators": 4, "max_iter": 2, "random_state": 0} | options)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("importance", ["gini", pytest.param("permutation", marks=needs_treelite)])
def test_every_release_finds_the_signal(cuml, task, importance):
    fitted = boruta(importance=importance, n_estimators=10, max_depth=4, max_features=0.5).fit(*messy(task))
    assert fitted.device_ == "cuda:0"
    assert set(fitted.report_.index[:2]) <= {"x0", "x1", "x3"}


def test_a_users_estimator_is_cloned(cuml):
    own = cuml.ensemble.RandomForestClassifier(n_estimators=6, max_depth=3, max_features=0.5)
    fitted = boruta(own, n_estimators=None).fit(*numbers())
    assert (fitted.device_, fitted.task_) == ("cuda:0", "classification")
    assert set(fitted.report_.index[:2]) == {"x0", "x1"}
    assert own.random_state is None
    assert "feature_importances_" not in vars(own)


@needs_treelite
def test_hold_out_importance_with_weights(cuml):
    X, y = numbers("multiclass", n_columns=20)
    selector = R2VIM("random_forest", n_estimators=10, n_runs=1, max_depth=4, max_features=0.5, random_state=0)
    assert set(selector.fit(X, y, sample_weight=1 + np.arange(300) % 3).report_.index[:2]) == {"x0", "x1"}


@pytest.mark.parametrize("is_own", [False, True])
def test_a_second_card_gets_one_stream(fake, is_own):
    forest = fake.ensemble.RandomForestClassifier() if is_own else "random_forest"
    for device in ("cuda:0", "cuda:1"):
        boruta(forest, device=device, max_iter=1).fit(*numbers())
    assert [fit.n_streams for fit in fake.fits] == [4, 1]


def test_constant_columns_are_found_in_pieces_that_cupy_can_reduce(fake, emulated, monkeypatch):
    monkeypatch.setattr(cuml_library, "MAX_CUML_CELLS", 3000)
    sizes, minimum = [], emulated.ndarray.min
    monkeypatch.setattr(emulated.ndarray, "min", lambda X, axis: sizes.append(X.size) or minimum(X, axis=axis))
    X, y = numbers()
    X[:, [2, 7]] = 1
    history = boruta().fit(X, y).history_
    assert 0 < max(sizes) <= 3000
    assert (history[["x2", "x7"]] == 0).all(axis=None)
    assert np.ptp(fake.fits[0].X, axis=0).all()


def test_the_matrix_is_built_on_the_card(fake, emulated):
    X, y = numbers(n_rows=2000, n_columns=32)
    boruta(max_iter=3, max_depth=1).fit(X, y)
    assert {fit.given_X for fit in fake.fits} == {emulated.ndarray}
    assert X.nbytes < sum(emulated.ledger.uploads) < 1.5 * X.nbytes


def test_columns_and_seeds_change_every_round(fake):
    X, y = numbers()
    boruta(max_iter=9, max_depth=1).fit(X, y)
    places = {np.flatnonzero((X[:, :1] == fit.X).all(axis=0)).item() for fit in fake.fits}
    assert min(places) < 8 <= max(places)
    assert len({fit.random_state for fit in fake.fits}) == len(fake.fits) > 5


def test_a_regression_target_is_standardised_before_it_is_narrowed(fake):
    X, y = numbers("regression")
    boruta().fit(X, y + 1e9)
    np.testing.assert_allclose(fake.fits[0].y, (y - y.mean()) / y.std(), atol=1e-5)


@pytest.mark.parametrize("criterion", ["poisson", 5])
def test_a_positive_target_stays_positive(fake, criterion):
    X, y = numbers("regression")
    boruta(fake.ensemble.RandomForestRegressor(split_criterion=criterion), max_depth=2).fit(X, np.exp(y))
    assert fake.fits[0].y.min() > 0


def test_class_weights_follow_the_users_labels(fake):
    X, y = numbers()
    own = fake.ensemble.RandomForestClassifier(class_weight={"yes": 3.0})
    boruta(own).fit(X, np.where(y, "yes", "no"))
    assert fake.fits[0].class_weight == {0: 1.0, 1: 3.0}


def test_trees_are_bounded(fake):
    boruta().fit(*numbers())
    assert (fake.fits[0].max_depth, fake.fits[0].min_samples_split) == (7, 6)


def test_constant_columns_are_left_out(fake):
    fitted = boruta().fit(*messy())
    assert np.ptp(fake.fits[0].X, axis=0).all()
    assert (fitted.history_[["x7", "x8"]] == 0).all(axis=None)
    assert not boruta().fit(np.ones((20, 2)), np.arange(20) % 2).history_.any(axis=None)


def test_too_many_cells_are_sampled(fake, monkeypatch):
    monkeypatch.setattr(cuml_library, "MAX_CUML_CELLS", 40 * 100)
    boruta().fit(*numbers())
    assert [len(fit.X) for fit in fake.fits] == [40 * 100 // fit.X.shape[1] for fit in fake.fits]
    assert not np.array_equal(fake.fits[0].y, fake.fits[1].y)


@needs_treelite
def test_a_class_that_sampling_drops_does_not_shift_the_others(fake):
    X, y = numbers()
    y, weights = y + 1, np.ones(300)
    y[:12], weights[:12] = 0, 1e-9
    fitted = boruta(importance="permutation", n_estimators=10, max_features=0.5).fit(X, y, sample_weight=weights)
    assert fake.fits[0].y.max() == 1
    assert set(fitted.report_.index[:2]) == {"x0", "x1"}


def test_the_number_of_candidates_survives_float32(fake):
    library, target = cuml_library.CumlLibrary(), read_target([0, 1], 2)[0]
    for width in range(2, 5000):
        fit = RoundData(np.empty((2, width)), target, None, Settings(importance="gini"), 0)
        share = library.parameters(fit, {})["max_features"]
        assert int(np.float32(share) * np.float32(width)) == int(width**0.5)


def test_numpy_integers_arrive_as_python_ones(fake):
    boruta(n_estimators=np.int64(3), max_depth=np.int32(2), max_features=np.int64(5)).fit(*numbers())
    assert fake.fits[0].n_tried == 5


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "n_bins"), [(30, 2, 30), (25_000, 2, 512), (25_000, 23, 490), (900, 140, 83)]
)
def test_bins_follow_rows_and_classes(fake, n_rows, n_classes, n_bins):
    boruta(n_estimators=1, max_depth=1, max_iter=1).fit(numbers(n_rows=n_rows)[0], np.arange(n_rows) % n_classes)
    assert fake.fits[0].n_bins == n_bins


def test_too_many_classes_are_refused(fake):
    with pytest.raises(InputError, match="cannot take 6000 classes"):
        boruta(task="classification").fit(numbers(n_rows=24_000)[0], np.arange(24_000) % 6000)


def small_forest(task):
    """Even whole numbers, so that thresholds are whole and rows can land on them."""
    X, y = numbers(task)
    X = 2 * np.round(2 * X)
    kind = RandomForestRegressor if task == "regression" else RandomForestClassifier
    return kind(n_estimators=3, max_depth=5, random_state=0).fit(X, y), X, y


def walk(tree, row):
    node = 0
    while tree.left[node] >= 0:
        node = (tree.left if row[tree.column[node]] <= tree.threshold[node] else tree.right)[node]
    return tree.prediction[node]


@needs_treelite
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("comparison", ["<=", "<"])
def test_trees_read_from_treelite_predict_as_it_does(task, comparison):
    import treelite

    model, X, _ = small_forest(task)
    rows, exported = np.concatenate([X[:50], X[:50] + 1]), fake_cuml.export(model, comparison)
    expected = treelite.gtil.predict(exported, rows, nthread=1)[:, 0]
    trees = [read_treelite(exported.get_tree_accessor(i)) for i in range(3)]
    assert all(field.base is None or isinstance(field.base, np.ndarray) for field in trees[0])
    del exported
    gc.collect()
    found = np.mean([[walk(tree, row) for row in rows] for tree in trees], axis=0)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_permutation_importance_is_the_same_on_a_card(cupy, task):
    model, X, y = small_forest(task)
    target = read_target(y, len(y))[0]
    trees = [(tree, np.arange(i, 300, 3)) for i, tree in enumerate(SklearnLibrary(model).trees(model))]
    fits = (RoundData(device.put(X), target, None, Settings(importance=Z_SCORE), 0) for device in (Device(0), Device()))
    on_card, on_cpu = (to_host(permutation_importance(fit, target.values, trees)) for fit in fits)
    assert on_cpu[:2].min() > 0
    np.testing.assert_allclose(on_card, on_cpu, rtol=1e-4)
