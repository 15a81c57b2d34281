"""A real cluster of processes on loopback."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone

from gpuboruta import R2VIM, Boruta, BorutaPy, InputError, PermutationTest, Vita, load_report, make_demo

distributed = pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

WORKER_BYTES = 700_000_000


@contextlib.contextmanager
def two_workers(folder):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    options |= {"memory_limit": WORKER_BYTES, "local_directory": str(folder)}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with two_workers(tmp_path_factory.mktemp("dask")) as client:
        yield client


def fit_while_a_worker_dies(client, X, y):
    """The worker with most data is killed as the run is about to gather its second results."""
    calls, gather, pids = [], client.gather, client.run(os.getpid)

    def gather_after_kill(futures, *arguments, **options):
        calls.append(isinstance(futures, list) and "gpuboruta_" in str(futures[0].key))
        if calls[-1] and sum(calls) == 2:
            victim = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            os.kill(pids[victim], signal.SIGKILL)
        return gather(futures, *arguments, **options)

    with mock.patch.object(client, "gather", gather_after_kill):
        report = Boruta(random_state=0, client=client).fit(X, y).report_
    assert set(client.nthreads()) != set(pids)
    return report


def wide_table():
    X = np.random.default_rng(0).normal(size=(150, 300))
    return X, X[:, :3].sum(axis=1) > 0


@pytest.mark.parametrize(
    "selector",
    [
        Boruta(),
        Boruta(importance="permutation", n_estimators=40),
        Boruta(forest="random_forest", n_estimators=5, max_iter=4),
        Vita(),
        R2VIM(n_runs=2),
        PermutationTest(n_permutations=5),
        BorutaPy(max_iter=12),
    ],
    ids=repr,
)
def test_report_is_that_of_one_machine(client, selector):
    X, y = wide_table()
    alone = clone(selector).set_params(random_state=1).fit(X, y)
    shared = clone(selector).set_params(random_state=1, client=client).fit(X, y)
    assert_frame_equal(shared.report_, alone.report_, check_exact=True)


def test_designs_work_with_a_client_and_are_refused_on_partitions(client):
    import dask.array

    X, y, _ = make_demo(600)
    design = {"groups": np.arange(600) // 4, "time": np.arange(600) % 4, "covariates": np.sin(np.arange(600))}
    alone, shared = (Boruta(random_state=0, client=each).fit(X, y, **design) for each in (None, client))
    pd.testing.assert_frame_equal(shared.report_, alone.report_)
    for name, values in design.items():
        with pytest.raises(InputError, match=f"{name}= does not work on a Dask collection"):
            Boruta(client=client).fit(dask.array.zeros((600, 3), chunks=200), y, **{name: values})


def test_table_is_sent_once_to_each_worker(client, monkeypatch):
    sent, scatter = [], client.scatter
    monkeypatch.setattr(client, "scatter", lambda data, **to: sent.append(to["workers"][0]) or scatter(data, **to))
    Boruta(client=client, random_state=0).fit(*wide_table())
    assert sorted(sent) == sorted(client.nthreads())


def test_clones_keep_the_client_and_pickles_drop_it(client):
    selector = Boruta(client=client, random_state=0).fit(*wide_table())
    assert clone(selector).client is client
    assert pickle.loads(pickle.dumps(selector)).client is None
    assert selector.client is client


def test_killed_worker_changes_nothing_for_a_copied_table(tmp_path):
    X, y, _ = make_demo()
    with two_workers(tmp_path) as client:
        report = fit_while_a_worker_dies(client, X, y)
    assert_frame_equal(report, Boruta(random_state=0).fit(X, y).report_, check_exact=True)


def test_shards_pool_survival_and_several_targets(client):
    """Column 0 bears on the event, column 1 faintly, and column 2 on the censoring alone."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 8))
    death, leaving = rng.exponential(np.exp(-X[:, 0] - 0.04 * X[:, 1])), rng.exponential(np.exp(X[:, 2]))
    survival = np.rec.fromarrays([death <= leaving, np.minimum(death, leaving)])
    several = np.column_stack([X[:, 0] > 0, np.rint(0.04 * X[:, 1] + rng.normal(size=60_000)).clip(-2, 2)])
    for y in (survival, several):
        fitted = Boruta(client=client, random_state=0).fit(da.from_array(X, chunks=(20_000, 8)), y)
        assert fitted.get_support(indices=True).tolist() == [0, 1]


def sorted_demo(folder):
    X, y, relevant = make_demo(60_000)
    frame = X.assign(y=y).sort_values(["y", "signed_up"], ignore_index=True)
    for part in range(5):
        frame[12_000 * part : 12_000 * (part + 1)].to_parquet(folder / f"{part}.parquet")
    return dd.read_parquet(folder), relevant


def test_partitions_sorted_by_target_and_a_killed_worker(client, tmp_path, tmp_path_factory):
    frame, relevant = sorted_demo(tmp_path)
    X, y = frame.drop(columns="y"), frame["y"]
    calm = Boruta(random_state=0, client=client).fit(X, y)
    assert set(calm.get_feature_names_out()) == set(relevant)
    assert list(calm.transform(X).columns) == relevant
    assert isinstance(calm.transform(X), dd.DataFrame)
    assert calm.report_.loc[["tenure", "rating"], "direction"].tolist() == [-1, 1]
    assert calm.report_.loc["latitude", "partner"] == "longitude"
    with two_workers(tmp_path_factory.mktemp("dask")) as doomed:
        assert_frame_equal(fit_while_a_worker_dies(doomed, X, y), calm.report_, check_exact=True)


def test_shards_pool_their_evidence_and_obey_weights(client):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(120_000, 6)), rng.random(120_000) < 0.8
    y = np.where(weights, 0.02 * X[:, 0], X[:, 1]) + rng.normal(size=len(X))
    selector = Boruta(random_state=0, client=client).fit(da.from_array(X, chunks=(25_000, 4)), y, weights)
    assert selector.get_support(indices=True).tolist() == [0]
    assert selector.report_.loc["x0", ["found_by", "direction"]].tolist() == ["trend", 1]


def test_table_larger_than_a_workers_memory(client):
    X = da.random.default_rng(0).random((1_000_000, 100), chunks=(25_000, 100))
    assert X.nbytes > WORKER_BYTES
    selector = Boruta(random_state=0, client=client, n_estimators=30, max_iter=20)
    assert selector.fit(X, X[:, 3] + X[:, 7] > 1).get_support(indices=True).tolist() == [3, 7]


def test_collections_need_a_client_and_the_fast_forest(client):
    X, y = wide_table()
    with pytest.raises(InputError, match="Pass client="):
        Boruta().fit(da.from_array(X), y)
    with pytest.raises(InputError, match="Only forest='fast'"):
        Boruta(forest="random_forest", client=client).fit(da.from_array(X), y)


def test_command_line_takes_a_scheduler(client, tmp_path):
    X, y = wide_table()
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(y=y).to_parquet(tmp_path / "in.parquet")
    arguments = ["select", "in.parquet", "--target=y", "--seed=3", "--out=out.json"]
    command = [sys.executable, "-m", "gpuboruta", *arguments, "--scheduler", client.scheduler.address]
    with distributed.get_task_stream(client) as stream:
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert any("gpuboruta_measure_trees" in str(task["key"]) for task in stream.data)
    expected = Boruta(random_state=3).fit(frame, y).report_
    assert load_report(tmp_path / "out.json")["importance"].tolist() == expected["importance"].tolist()


@pytest.mark.parametrize("dtype", [object, "category"])
def test_shards_number_the_levels_alike(client, dtype):
    """Only one shard meets the level that sorts first. Numbered apart, the two shards' effects would cancel."""
    rng = np.random.default_rng(0)
    level = rng.integers(8, size=40_000)
    y = rng.random(40_000) < 0.47 + 0.06 * (level % 2)
    X = pd.DataFrame({"level": np.array(list("bcdefghi"))[level], "noise": rng.normal(size=40_000)})
    evidence = []
    for first in ("b", "a"):
        X.loc[0, "level"] = first
        frame = dd.from_pandas(X, npartitions=2).astype({"level": dtype})
        report = Boruta(random_state=0, client=client).fit(frame, y).report_
        assert report["decision"]["level"] == "confirmed"
        evidence.append(report["importance"]["level"])
    assert evidence[1] == pytest.approx(evidence[0], rel=0.1)


def test_shards_read_every_kind_of_column_as_one_machine_does(client):
    rng, n = np.random.default_rng(0), 40_000
    signals = rng.integers(300, size=(6, n))
    columns = {
        "spelt": np.where(rng.random(n) < 0.1, "?", (signals[0] + rng.random(n)).astype(str)),
        "few_spelt": (signals[1] // 30).astype(str),
        "codes": pd.Categorical(rng.permutation(3000)[10 * signals[2] + rng.integers(10, size=n)]),
        "ordered": pd.cut(signals[3], 5),
        "nullable": pd.array(np.where(signals[4] < 9, None, signals[4]), "Int64"),
        "day": np.datetime64("2020-01-01") + signals[5],
        "empty": pd.array([None] * n, "string"),
    }
    X, total = pd.DataFrame(columns), signals.sum(axis=0)
    # Unordered classes and the race take no residual, whose gains would depend on how shards encode "codes".
    y = np.array(list("abc"))[np.digitize(total, np.quantile(total, [1 / 3, 2 / 3]))]
    options = {"shadows": "classic", "max_iter": 12, "random_state": 0}
    alone = Boruta(**options).fit(X, y).report_["importance"].drop(["empty", "codes"])
    shared = Boruta(**options, client=client).fit(dd.from_pandas(X, npartitions=4), y).report_
    assert shared["decision"][["codes", "empty"]].tolist() == ["confirmed", "rejected"]
    np.testing.assert_allclose(shared["importance"][alone.index], alone, rtol=0.05)
