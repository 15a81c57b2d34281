"""Check and time the GPU path: `python benchmarks/gpu.py [SECTION ...]` prints Markdown tables. Needs a card.

It runs from a checkout, with nothing installed from it, and exits with 1 if a check fails.
"""

import argparse
import functools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import features  # noqa: E402
import problems  # noqa: E402
from sklearn.base import clone  # noqa: E402

from gpuboruta import R2VIM, Boruta, DeviceError, MinimalSubset, PermutationTest, Vita  # noqa: E402
from gpuboruta.runtime.cuda_program import CudaProgram  # noqa: E402
from gpuboruta.runtime.device import Device, open_card  # noqa: E402
from gpuboruta.runtime.pool import count_threads  # noqa: E402

CARD = Device(0)
FAILED = "FAILED"
STAND_INS = {"madelon": (2000, 500), "tall": (200_000, 200), "genome": (1000, 200_000), "million": (1_000_000, 500)}
"""Without the reference suite, plain numbers of the same shape are timed."""
TASKS = [
    *((Boruta(), name) for name in STAND_INS),
    (Boruta(all_pairs=True), "genome"),
    *((MinimalSubset(), name) for name in ("madelon", "million")),
    (Boruta(importance="permutation", shadows="classic"), "madelon"),
    *((method(), "plain:200:20000") for method in (Vita, R2VIM, PermutationTest)),
]
SANITIZED = "cpus_integers or (choose_alike and regression)"
"""The tests that, between them, launch every kernel."""
FIRST_FIT = """
import sys, time, numpy as np
from gpuboruta import Boruta
device, n_rows, noise = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
rng = np.random.default_rng(0)
X = rng.normal(size=(n_rows, 60))
y = X[:, :5].sum(axis=1) + noise * rng.normal(size=n_rows) > 0
start = time.perf_counter()
Boruta(device=device).fit(X, y)
print(f"{time.perf_counter() - start:.2f} s")
"""
FIRST_TABLES = {
    "2,000 x 60": ("2000", "3"),
    "The same, dominated": ("2000", "0"),
    "200,000 x 60, dominated": ("200000", "0"),
}
"""Rows, and the noise in the target. Where a few columns dominate it, the booster is needed too."""


@functools.cache
def problem(name):
    if name in STAND_INS and not problems.suite():
        name = "plain:{}:{}".format(*STAND_INS[name])
    return problems.make(name, 0)


def time_fit(selector, X, y, design=None, **options):
    """The fitted selector and the median seconds of up to nine fits, as many as fit a second."""
    selector, times = clone(selector).set_params(random_state=0, verbose=0, **options), []
    while len(times) < 9 and sum(times) < 1:
        start = time.perf_counter()
        selector.fit(X, y, **(design or {}))
        times.append(time.perf_counter() - start)
    return selector, statistics.median(times)


def warm_up(selector, X, y):
    time_fit(selector, X[:1000, :1000], y[:1000], device="cpu")
    clone(selector).set_params(device="cuda", verbose=0).fit(X, y)


def compare(on_card, on_cpu):
    is_same = on_card.report_.equals(on_cpu.report_) and on_card.history_.equals(on_cpu.history_)
    return "yes" if is_same else FAILED


def run_python(*arguments, prefix=(), **variables):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])} | variables
    command = [*prefix, sys.executable, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout[-4000:], done.stderr[-2000:], file=sys.stderr)
        return FAILED
    return next(line for line in reversed(done.stdout.splitlines()) if not line.startswith("====="))


def first_use():
    """A fit in a new process, which imports CuPy or Numba, starts the card and checks it."""
    yield "Table", *(f"{name}, {state}" for name in ("Card", "CPU") for state in ("first ever", "later"))

    def run_twice(*arguments):
        with tempfile.TemporaryDirectory() as folder:
            caches = dict.fromkeys(("CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "NUMBA_CACHE_DIR"), folder)
            return [run_python("-c", FIRST_FIT, *arguments, **caches) for _ in range(2)]

    for title, table in FIRST_TABLES.items():
        yield title, *run_twice("cuda", *table), *run_twice("cpu", *table)


def speed():
    """Warm fits of a table in host memory, of one that is already on the card, and on all the machine's cores."""
    yield "Selector", "Table", "From host memory", "From the card", "CPU", "Same report", "Card memory"
    with ThreadPoolExecutor() as executor:
        list(executor.map(problem, {name for _, name in TASKS}))
    pool = CARD.xp.get_default_memory_pool()
    for selector, name in TASKS:
        X, y, *_ = problem(name)
        pool.free_all_blocks()
        warm_up(selector, X, y)
        memory = pool.total_bytes()  # The pool keeps all that it ever took.
        on_card, from_host = time_fit(selector, X, y, device="cuda")
        _, from_card = time_fit(selector, CARD.put(X), y, device="cuda")
        on_cpu, on_cores = time_fit(selector, X, y, device="cpu")
        times = (f"{seconds:.3g} s" for seconds in (from_host, from_card, on_cores))
        table = f"{len(X):,} x {X.shape[1]:,}" + f", {name}" * (name in STAND_INS)
        yield f"`{selector!r}`", table, *times, compare(on_card, on_cpu), f"{memory / 1e9:.2f} GB"


def designs():
    """Each kind of design and target, on a pandas frame of 400,000 x 100."""
    yield "", "Card", "CPU", "Same report"
    (small, small_others), (X, others) = (features.make_table(*size) for size in features.SIZES)
    for title in features.FEATURES:
        selector, y, design = features.in_python(title, small_others)
        for device in ("cuda", "cpu"):
            selector.set_params(device=device, verbose=0).fit(small, y, **design)
        selector, y, design = features.in_python(title, others)
        fits, times = zip(*(time_fit(selector, X, y, design, device=name) for name in ("cuda", "cpu")), strict=True)
        yield title, *(f"{seconds:.3g} s" for seconds in times), compare(*fits)


def kernels():
    """Milliseconds that the card spends in each of our kernels, during one fit."""
    yield "Selector", "Table", "Kernels"
    launch, cuda = CudaProgram.launch, CARD.xp.cuda
    for selector, name in TASKS:
        X, y, *_ = problem(name)
        warm_up(selector, X, y)
        spent = Counter()

        def timed_launch(program, kernel, *arguments, spent=spent):
            start, end = cuda.Event(), cuda.Event()
            start.record()
            launch(program, kernel, *arguments)
            end.record()
            end.synchronize()
            spent[kernel] += cuda.get_elapsed_time(start, end)

        with mock.patch.object(CudaProgram, "launch", timed_launch):
            clone(selector).set_params(device="cuda", random_state=0).fit(X, y)
        yield f"`{selector!r}`", name, ", ".join(f"`{kernel}` {ms:.1f}" for kernel, ms in spent.most_common())


def break_even():
    """Warm `Boruta` on small and middling tables, from which device="auto" takes its thresholds."""
    yield "Table", "Card", "2 threads", "All threads"
    for shape in ((100, 10), (500, 20), (2000, 60), (100, 5000), (20_000, 200), (500, 50_000), (500_000, 200)):
        X, y, *_ = problem("plain:{}:{}".format(*shape))
        warm_up(Boruta(), X, y)
        places = {"device": "cuda"}, {"device": "cpu", "n_jobs": 2}, {"device": "cpu"}
        yield "{:,} x {:,}".format(*shape), *(f"{time_fit(Boruta(), X, y, **place)[1]:.3g} s" for place in places)


def checks():
    """The tests marked `gpu`, and the kernels' tests under compute-sanitizer, side by side."""
    yield "Check", "Result"
    pytest = "-m", "pytest", "-q", "-m", "gpu", "-p", "no:cacheprovider", "--confcutdir", "tests/gpu", "--tb=short"
    files = [path for path in sorted((ROOT / "tests" / "gpu").glob("test_*.py")) if "(cupy" in path.read_text()]
    runs = {path.name: functools.partial(run_python, *pytest, path) for path in files}
    for tool in ("memcheck", "racecheck", "synccheck", "initcheck") if shutil.which("compute-sanitizer") else ():
        prefix = "compute-sanitizer", "--tool", tool, "--error-exitcode", "1"
        runs[tool] = functools.partial(run_python, *pytest, "tests/gpu", "-k", SANITIZED, prefix=prefix)
    with ThreadPoolExecutor(len(runs)) as executor:
        yield from zip(runs, executor.map(lambda run: run(), runs.values()), strict=True)


SECTIONS = {section.__name__: section for section in (first_use, speed, designs, kernels, break_even, checks)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default all")
    names = parser.parse_args().sections or SECTIONS
    try:
        cupy = open_card(0).xp
    except DeviceError as error:
        parser.exit(1, f"No GPU: {error}.\n")
    card_name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{card_name}, CuPy {cupy.__version__}, {count_threads(None)} CPU threads")
    failed = False
    for name in names:
        print(f"\n## {name}\n\n{SECTIONS[name].__doc__}\n")
        for number, row in enumerate(SECTIONS[name]()):
            rule = "" if number else "\n" + "|---" * len(row) + "|"
            print("| " + " | ".join(row) + " |" + rule, flush=True)
            failed |= FAILED in row
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
