"""Whole runs on a card give the CPU's reports, and move no more data than they must."""

import pickle

import numpy as np
import pytest
from gpu_examples import assert_same_run, messy, numbers
from scipy import sparse
from sklearn.base import clone

from gpuboruta import R2VIM, Boruta, PermutationTest, Vita
from gpuboruta.data.table import read_table
from gpuboruta.forests.booster import residuals
from gpuboruta.forests.booster.kernels import launch
from gpuboruta.forests.fast import packing, selfcheck
from gpuboruta.runtime.device import Device, to_host
from gpuboruta.runtime.pool import Threads
from gpuboruta.stats.shadows import Columns, build_matrix

TASKS = ("binary", "multiclass", "regression")


def boruta(**options):
    return Boruta(**{"n_estimators": 12, "max_iter": 14, "random_state": 0} | options)


def on_both(selector, X, y, **fit_options):
    runs = [clone(selector).set_params(device=device).fit(X, y, **fit_options) for device in ("cuda", "cpu")]
    assert_same_run(*runs)
    return runs[0]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("importance", ["evidence", "gini", "permutation"])
def test_boruta_on_a_messy_table(cupy, task, importance):
    fitted = on_both(boruta(importance=importance, max_depth=4), *messy(task))
    assert set(fitted.report_.index[:2]) <= {"x0", "x1", "x3"}


@pytest.mark.parametrize("task", ["survival", "several"])
@pytest.mark.parametrize("importance", ["evidence", "gini"])
def test_other_kinds_of_target(cupy, task, importance):
    fitted = on_both(boruta(importance=importance, max_depth=4), *messy(task))
    assert set(fitted.report_.index[:2]) <= {"x0", "x1", "x3"}


@pytest.mark.parametrize("on_card", [False, True])
def test_study_designs(cupy, on_card):
    X, y = numbers()
    day, shop = np.divmod(np.arange(len(y)), 10)
    design = {"groups": shop, "time": day, "covariates": np.sin(day)}
    on_cpu = boruta(device="cpu").fit(X, y, **design)
    assert_same_run(boruta(device="cuda").fit(cupy.asarray(X) if on_card else X, y, **design), on_cpu)
    assert on_cpu.support_[0]


def test_boruta_with_its_defaults(cupy):
    assert on_both(Boruta(random_state=0), *numbers()).get_support(indices=True).tolist() == [0, 1]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "selector",
    [
        Vita(n_estimators=60),
        Vita(n_estimators=60, importance="gini"),
        R2VIM(n_estimators=20, n_runs=2),
        PermutationTest(n_estimators=10, n_permutations=3),
    ],
    ids=["vita", "vita-gini", "r2vim", "permutation"],
)
def test_other_methods(cupy, selector, task):
    on_both(clone(selector).set_params(random_state=1, max_depth=4), *numbers(task, 150, 120))


@pytest.mark.parametrize("importance", ["evidence", "permutation"])
def test_trees_on_blocks_of_rows(cupy, importance):
    on_both(boruta(importance=importance, max_iter=3, max_depth=4), *numbers("regression", 40_000))


@pytest.mark.parametrize("n_rows", [2, 3, 64, 65])
@pytest.mark.parametrize("importance", ["evidence", "gini", "permutation"])
def test_tiny_tables(cupy, n_rows, importance):
    X = numbers(n_rows=n_rows)[0][:, :1]
    on_both(boruta(importance=importance, max_iter=2, max_depth=3), X, np.arange(n_rows) % 2)


@pytest.mark.parametrize("importance", ["evidence", "gini", "permutation"])
def test_no_tree_can_split(cupy, importance):
    on_both(boruta(importance=importance, max_iter=2, max_depth=3), np.zeros((50, 3)), np.arange(50) % 2)


def test_weights(cupy):
    weights = np.random.default_rng(0).integers(4, size=400)
    on_both(boruta(class_weight="balanced", shadows="classic"), *messy("multiclass"), sample_weight=weights)


@pytest.mark.parametrize(
    "convert",
    [np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[:, ::2], sparse.csr_array, lambda X: X.astype(np.float16)],
    ids=["fortran", "strided", "sparse", "float16"],
)
def test_host_layouts(cupy, convert):
    X, y = numbers()
    on_both(boruta(max_iter=2), convert(X), y)


def test_a_table_read_in_many_pieces(cupy, monkeypatch):
    monkeypatch.setattr(Device, "tile", 1 << 10)
    on_both(boruta(max_iter=2), *messy("regression", 1500))


def test_all_threads_share_the_decoding_of_a_frame(cupy, monkeypatch):
    monkeypatch.setattr(packing, "_FEWEST_CARD_CELLS", 1)
    table, widths = read_table(*messy()), []
    expected, read = packing.pack_table(table, Device(), Threads(1), 0), table.container.read
    monkeypatch.setattr(table.container, "read", lambda span: widths.append(span.stop - span.start) or read(span))
    packed = packing.pack_table(table, Device(0), Threads(4), 0)
    assert sorted(widths) == [1, 3, 3, 3]
    np.testing.assert_array_equal(to_host(packed.cuts), expected.cuts)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.uint8, bool])
@pytest.mark.parametrize("order", "CF")
def test_cupy_input_and_output(cupy, dtype, order):
    X, y = numbers()
    X = np.asarray(X > 0 if dtype is bool else (X + 5) * (2**58 if dtype is np.int64 else 20), dtype, order)
    on_card = boruta().fit(cupy.asarray(X), cupy.asarray(y))
    assert_same_run(on_card, boruta(device="cpu").fit(X, y))
    chosen = on_card.transform(cupy.asarray(X))
    assert isinstance(chosen, cupy.ndarray)
    np.testing.assert_array_equal(chosen.get(), X[:, :2])


def test_cupy_input_on_the_cpu(cupy):
    X, y = numbers()
    assert_same_run(boruta(device="cuda").fit(X, y), boruta(device="cpu").fit(cupy.asarray(X), y))


@pytest.mark.gpu
def test_input_that_the_callers_own_stream_is_still_writing(card):
    X, y = numbers(n_rows=200_000)
    source = card.asarray(X)
    with card.cuda.Stream(non_blocking=True):
        on_card = card.zeros_like(source)
        busy = card.ones(1 << 26)
        for _ in range(200):
            busy += 1
        on_card += source
        fitted = boruta().fit(on_card, y)
    assert_same_run(fitted, boruta(device="cpu").fit(X, y))


def test_a_pickle_holds_host_data_only(cupy):
    X, y = numbers()
    stored = pickle.dumps(boruta().fit(cupy.asarray(X), y))
    assert b"cupy" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).transform(X), X[:, :2])


def test_shadows_are_written_out_alike(cupy):
    values, order = numbers()[0].T.copy(), np.random.default_rng(0).permutation(300)
    columns = Columns(np.array([3, 0, 3, 7], np.int32), np.array([0, 299, 1, 0], np.int32))
    matrix = build_matrix(cupy.asarray(values), columns, cupy.asarray(order))
    assert matrix.flags.f_contiguous
    np.testing.assert_array_equal(to_host(matrix), build_matrix(values, columns, order))


def test_the_table_and_its_row_order_are_uploaded_once(emulated, monkeypatch):
    X, y = numbers(n_rows=5000, n_columns=64)
    selfcheck.check_card(Device(0))
    monkeypatch.setattr(Device, "tile", 1 << 14)
    ledger = emulated.reset().ledger
    boruta(device="cuda").fit(X, y)
    assert X.nbytes < sum(ledger.uploads) < 1.1 * X.nbytes


def test_cupy_input_stays_on_the_card(emulated):
    X, y = numbers(n_rows=5000, n_columns=80)
    selfcheck.check_card(Device(0))
    ledger = emulated.reset().ledger
    boruta().fit_transform(emulated.asarray(X), y)
    assert sum(ledger.downloads) < X.nbytes * 0.4  # A sample of the cells, two strong columns' bitsets, and the scores.


def test_rounds_are_batched(emulated):
    selfcheck.check_card(Device(0))
    ledger = emulated.reset().ledger
    fitted = Boruta(device="cuda", random_state=0, n_estimators=12).fit(*numbers(n_columns=60))
    assert ledger.launches["grow_trees"] <= 2 < fitted.n_iter_


def test_card_memory_is_given_back(emulated):
    boruta(device="cuda").fit(*messy())
    assert emulated.ledger.peak > 0
    assert emulated.ledger.in_use == 0


@pytest.mark.parametrize(
    "slip",
    [
        lambda xp, a: np.asarray(a),
        lambda xp, a: a + np.ones(3),
        lambda xp, a: np.ones(3) * a,
        lambda xp, a: xp.concatenate([a, np.ones(3)]),
        lambda xp, a: xp.where(a > 0, a, np.ones(3)),
    ],
)
def test_mixing_host_and_card_arrays_is_refused(cupy, slip):
    with pytest.raises(TypeError):
        slip(cupy, cupy.ones(3))


def test_hidden_effects(cupy):
    """Derived columns beside a table on the card, and the second look beside a dominant effect."""
    X, _ = numbers(n_rows=1000)
    rng = np.random.default_rng(1)
    X[:, 3] = rng.integers(0, 40, len(X))
    X[:, 5] = rng.integers(0, 20, len(X))
    y = 5 * X[:, 0] + X[:, 1] * X[:, 4] / 2 + 2 * (X[:, 3] % 2) + X[:, 5] % 2 * X[:, 6] + rng.normal(size=len(X)) / 4
    fitted = boruta().fit(cupy.asarray(X), y)
    assert_same_run(fitted, boruta(device="cpu").fit(X, y))
    assert fitted.support_[[0, 1, 3, 4]].all()


def test_a_tall_tables_second_look_is_fitted_on_the_card(cupy, monkeypatch):
    monkeypatch.setattr(residuals, "_MOST_HOST_ROWS", 500)
    monkeypatch.setattr(launch, "THREADS", 32)
    X, y = numbers("regression", 1000)
    on_cpu = boruta(device="cpu").fit(X, y)
    monkeypatch.setattr(launch, "_cpu_kernel", None)
    assert_same_run(boruta(device="cuda").fit(X, y), on_cpu)
    assert "also tested against what they leave" in on_cpu.summary()


def test_a_sample_of_a_table_on_the_card_is_described_as_on_the_host(cupy):
    X, y = numbers("regression", 40_000)
    on_card = boruta(max_iter=2).fit(cupy.asarray(X), y)
    assert_same_run(on_card, boruta(max_iter=2, device="cpu").fit(X, y))
    assert on_card.report_["direction"].iloc[:2].tolist() == [1, 1]
