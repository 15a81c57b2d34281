"""The command, as a user runs it."""

import os
import pty
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from gpuboruta import Boruta, load_report, make_demo

COMMAND = [sys.executable, "-m", "gpuboruta"]


SELECT = ("select", "train.csv", "--target", "left", "--seed", "0")
RELEVANT = make_demo(10)[2]


def confirmed(path):
    report = load_report(path)
    return set(report.index[report["decision"] == "confirmed"])


def test_demo_finds_what_it_planted(command):
    code, out, err = command("demo")
    assert (code, err) == (0, "")
    assert "Found 7 of the 7 relevant columns, and 0 others." in out


def test_select_writes_every_report_and_matches_python(command):
    code, out, err = command(*SELECT, "--out", "r.csv", "--out", "r.json", "--out", "r.html")
    assert (code, err) == (0, "")
    assert "7 confirmed" in out
    assert pd.read_csv("r.csv").columns[:2].tolist() == ["feature", "decision"]
    assert confirmed("r.csv") == confirmed("r.json") == set(RELEVANT)
    expected = Boruta(random_state=0).fit(*make_demo()[:2]).report_
    np.testing.assert_allclose(load_report("r.json")["importance"], expected["importance"])
    assert os.path.getsize("r.html") > 10_000


@pytest.mark.parametrize(
    "options",
    [
        "--method vita --correction none --alpha 0.01",
        "--method r2vim --n-runs 2 --factor 1 --n-estimators 100",
        "--method permutation --n-permutations 30 --null normal",
        "--shadows classic --importance permutation --n-estimators 40 --max-iter 5 --rough-fix --max-features 0.3",
        "--forest random_forest --n-estimators 5 --max-iter 3 --rough-fix --max-depth 3 --max-features 20",
    ],
)
def test_methods_and_their_options(command, options):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 100))).add_prefix("g")
    X.assign(left=X["g7"] > 0).to_csv("train.csv", index=False)
    assert command(*SELECT, *options.split(), "--out", "r.json", "--quiet") == (0, "", "")
    report = load_report("r.json")
    assert (report.index[0], report["decision"].iloc[0]) == ("g7", "confirmed")
    name, value = options.split()[2:4]
    assert str(report.attrs["settings"][name[2:].replace("-", "_")]) == value


def test_reduced_tables(command):
    train = pd.read_csv("train.csv")
    train["Left"] = train["Left"].mask(train.index < 5)
    train.assign(leak=train["Left"], w=1.0).to_csv("train.csv", index=False)
    train.drop(columns="Left").iloc[:9, ::-1].to_parquet("test.parquet")
    reduce = ["--reduced", "small.csv", "--test", "test.parquet", "--test-reduced", "small_test.csv"]
    code, _, err = command(*SELECT, "--ignore", "leak", "--keep", "customer_id", "--weight", "W", *reduce)
    assert (code, err) == (0, "Left out 5 of 3,000 rows, which have no target.\n")
    small, small_test = pd.read_csv("small.csv"), pd.read_csv("small_test.csv")
    assert small.columns.tolist() == [*RELEVANT, "customer_id", "Left", "w"]
    pd.testing.assert_frame_equal(small[RELEVANT], train[RELEVANT], check_dtype=False)
    pd.testing.assert_frame_equal(small_test, train[[*RELEVANT, "customer_id"]][:9], check_dtype=False)


def test_weight_column(command):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"]).assign(w=[0, 1] * 300)
    X.assign(left=np.where(X["w"], X["a"], X["b"]) > 0).to_csv("train.csv", index=False)
    command(*SELECT, "--weight", "w", "--out", "r.csv")
    assert confirmed("r.csv") == {"a"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("select", "train.csv", "--target", "lefd"), "Did you mean 'Left'"),
        (("select", "absent.csv", "--target", "left"), "no such file"),
        ((*SELECT, "--ignore", "tenur"), "Did you mean 'tenure'"),
        ((*SELECT, "--categorical", "plam"), "Did you mean 'plan'"),
        ((*SELECT, "--out", "train.csv"), "is an input file"),
        ((*SELECT, "--reduced", "./train.csv"), "is an input file"),
        ((*SELECT, "--out", "r.txt"), ".csv, .json or .html"),
        ((*SELECT, "--test", "train.csv"), "go together"),
        ((*SELECT, "--method", "lasso"), "--method must be one of"),
        ((*SELECT, "--method", "vita", "--max-iter", "5"), "--max-iter does not apply"),
        ((*SELECT, "--alpha", "0"), "alpha must be"),
        ((*SELECT, "--weight", "plan"), "must hold numbers"),
        ((*SELECT, "--weight", "left"), "both the target and the weight"),
    ],
)
def test_user_errors(command, arguments, message):
    size = os.path.getsize("train.csv")
    code, out, err = command(*arguments)
    assert (code, out) == (2, "")
    assert message in err
    assert (os.listdir(), os.path.getsize("train.csv")) == (["train.csv"], size)


def test_missing_card_is_exit_code_one(command):
    code, _, err = command(*SELECT, "--device", "cuda:99")
    assert code == 1
    assert err.startswith("Error: Cannot use device='cuda:99'")


def test_adaboost(command):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "=b", "c"])
    X.assign(y=X["=b"] > 0).to_csv("train.csv", index=False)
    code, out, _ = command("adaboost", "train.csv", "--target", "y", "--no-boos", "--mfinal", "3", "--out", "a.csv")
    assert code == 0
    assert "100.000  =b" in out
    assert pd.read_csv("a.csv").round(9).to_numpy().tolist() == [["'=b", 100], ["a", 0], ["c", 0]]


def test_doctor(command):
    code, out, _ = command("doctor")
    assert code == 0
    assert f"numpy         {np.__version__}" in out
    assert "CPU kernels   self-check passed" in out


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [("--help", "numpy pandas pyarrow"), ("demo --device cpu", "sklearn matplotlib cupy")]
)
def test_start_up_imports_only_what_it_needs(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments.split()]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported.intersection(unwanted.split())


def test_progress_in_a_terminal_and_ctrl_c(command):
    terminal, errors = pty.openpty()
    slow = ["--method", "permutation", "--n-permutations", "20000", "--out", "r.csv", "--device", "cpu"]
    # A shell's background jobs ignore Ctrl-C, and pass that on to their children.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*COMMAND, *SELECT, *slow], stdout=subprocess.DEVNULL, stderr=errors) as process:
        signal.signal(signal.SIGINT, before)
        os.close(errors)
        try:
            shown = b""
            while b"/20001 [" not in shown:
                shown += os.read(terminal, 1000)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 130
        finally:
            process.kill()
    os.close(terminal)
    assert os.listdir() == ["train.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads limits from /proc")
def test_a_job_that_cannot_fit_is_refused_with_its_size():
    script = """
import resource, numpy as np, scipy.sparse, gpuboruta
selector = gpuboruta.Vita(device="cpu")
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
selector.fit(scipy.sparse.csr_array((100_000, 30_000)), np.arange(100_000) % 2)
"""
    last = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()[-1]
    assert "TooLargeError: Not enough memory: 100,000 rows x 30,000 columns need about 5.7" in last
