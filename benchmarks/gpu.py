"""Check and time the GPU path: `python benchmarks/gpu.py`, from a checkout, with nothing installed from it.

With a card it runs the tests marked `gpu` and compute-sanitizer, and times the fast forest against its targets,
all within eight minutes. Without one it counts the work that the same fits would give a card.
"""

import functools
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests" / "gpu")]

import cuda_builds  # noqa: E402
import strict_cupy  # noqa: E402

from gpuboruta import Boruta, DeviceError  # noqa: E402
from gpuboruta.forests.fast import packed, selfcheck  # noqa: E402
from gpuboruta.forests.fast.kernels import cuda  # noqa: E402
from gpuboruta.runtime.device import CPU, Device, is_installed, open_card  # noqa: E402
from gpuboruta.runtime.pool import count_threads  # noqa: E402

BUDGET = 450
"""Seconds. No step starts unless it should end within them."""
FOR_CHECKS = 220
"""Seconds that optional timings must leave for the tests, the sanitizer and the peer."""
BLOCK_SIZES = (32, 64, 128, 256)
CARD = Device(0)
PYTEST_OPTIONS = ("-q", "-m", "gpu", "-p", "no:cacheprovider", "--confcutdir", "tests/gpu")


class Workload(NamedTuple):
    name: str
    n_rows: int
    n_columns: int
    target: str
    """On an H100."""

    def make(self) -> tuple[np.ndarray, np.ndarray]:
        """float32 rows in host memory, of which the first 20 columns matter."""
        rng = np.random.default_rng(0)
        X = rng.standard_normal((self.n_rows, self.n_columns), dtype=np.float32)
        if self.name == "madelon":  # Clusters on the corners of a cube, with classes dealt out at random.
            corner = rng.integers(32, size=self.n_rows)
            X[:, :5] += 4 * (corner[:, None] >> np.arange(5) & 1)
            X[:, 5:20] = X[:, :5] @ rng.uniform(-1, 1, (5, 15))
            return X, rng.permutation(32)[corner] % 2
        signal = X[:, :18] @ np.linspace(1, 0.1, 18, dtype=np.float32) + X[:, 18] * X[:, 19]
        return X, signal + rng.standard_normal(self.n_rows) > 0


WORKLOADS = (
    Workload("madelon", 2000, 500, "0.05 s"),
    Workload("tall", 200_000, 200, "50x bankai"),
    Workload("genome", 1000, 200_000, "2 s"),
    Workload("million", 1_000_000, 500, "2 s, 50x bankai"),
)
HUGE = Workload("huge", 10_000_000, 200, "16 GB")


class Limits(NamedTuple):
    """NVIDIA's published peaks, per second. A multiprocessor counts the bits of eight 64-bit words a clock."""

    name: str
    link_bytes: float
    memory_bytes: float
    popcounts: float


LIMITS = (Limits("H100", 64e9, 3350e9, 132 * 8 * 1.98e9), Limits("T4", 16e9, 320e9, 40 * 8 * 1.59e9))
CALL_SECONDS = 10e-6
"""An assumed cost to the host of one CuPy call."""


def fit(X: np.ndarray, y: np.ndarray, device: str, n_jobs: int | None = None) -> tuple[Boruta, float]:
    start = time.perf_counter()
    selector = Boruta(device=device, n_jobs=n_jobs, random_state=0, verbose=0).fit(X, y)
    return selector, time.perf_counter() - start


def show(*cells: object) -> None:
    """A row of a Markdown table, at once: a run that is cut short keeps what it has printed."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def show_head(title: str, *cells: object) -> None:
    print(f"\n{title}\n")
    show(*cells)
    show(*["---"] * len(cells))


# With a card.


def run_tests(prefix: list[str], tests: list[str], seconds: float) -> str:
    """The verdict of pytest, or of the tool in `prefix` that runs it."""
    if seconds < 10:
        return "skipped, out of time"
    command = [*prefix, sys.executable, "-m", "pytest", *PYTEST_OPTIONS, *tests]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")]))}
    try:
        done = subprocess.run(command, cwd=ROOT, env=environment, timeout=seconds, capture_output=True, text=True)
    except subprocess.TimeoutExpired:
        return f"UNFINISHED after {seconds:.0f} s"
    if done.returncode:
        return f"FAILED\n{done.stdout[-5000:]}{done.stderr[-1000:]}"
    return done.stdout.strip().splitlines()[-1]


def run_checks(seconds: float) -> list[str]:
    """The tests and the sanitizer, side by side: most of their time goes to CuPy compiling its own kernels."""
    checks = {f"{name} tests": ([], [f"tests/gpu/test_gpu_{name}.py"]) for name in ("kernels", "reports", "cuml")}
    print()
    if shutil.which("compute-sanitizer"):
        for tool in ("memcheck", "racecheck"):
            prefix = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
            checks[tool] = prefix, ["tests/gpu/test_gpu_kernels.py", "-k", "integers"]
    else:
        print("compute-sanitizer is not on PATH")
    with ThreadPoolExecutor(len(checks)) as executor:
        verdicts = list(executor.map(lambda check: run_tests(*check, seconds), checks.values()))
    for name, verdict in zip(checks, verdicts, strict=True):
        print(f"{name}: {verdict}", flush=True)
    return verdicts


def time_peer(workload: Workload, seconds: float) -> str:
    """bankai-boruta in a process of its own, which can be stopped."""
    if not is_installed("bankai_boruta"):
        return "not installed"
    if seconds < 1:
        return "skipped, out of time"
    command = [sys.executable, __file__, "--peer", *map(str, workload)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.kill()
            return f"over {seconds:.0f}"
        return "failed" if process.returncode else process.stdout.read().strip()


def be_peer(name: str, n_rows: str, n_columns: str, target: str) -> None:
    from bankai_boruta import BankaiBoruta

    X, y = Workload(name, int(n_rows), int(n_columns), target).make()
    print("ready", flush=True)
    start = time.perf_counter()
    BankaiBoruta(random_state=0).fit(X, y.astype(int))
    print(f"{time.perf_counter() - start:.2f}")


def time_on_card(workload: Workload, is_quick: bool) -> tuple[float, bool]:
    """Print a workload's row. Returns its warm time, and whether every report equalled the CPU's."""
    (X, y), pool = workload.make(), CARD.xp.get_default_memory_pool()
    pool.free_all_blocks()
    runs = [fit(X, y, "cuda:0")]
    first, peak, warm = runs[0][1], pool.total_bytes(), {}  # The pool keeps all that it ever took.
    repeats = 5 if first < 1 else 1
    for threads in (cuda.THREADS,) if is_quick else BLOCK_SIZES:
        with mock.patch.object(cuda, "THREADS", threads):
            runs += [fit(X, y, "cuda:0") for _ in range(repeats)]
        warm[threads] = min(seconds for _, seconds in runs[-repeats:])
    on_cpu, cpu_seconds = fit(X, y, "cpu")
    same = all(run.report_.equals(on_cpu.report_) and run.history_.equals(on_cpu.history_) for run, _ in runs)
    by_size = (f"{warm[size]:.3f}" if size in warm else "" for size in BLOCK_SIZES)
    size, verdict = f"{workload.n_rows:,} x {workload.n_columns:,}", "yes" if same else "NO"
    figures = f"{first:.3f}", *by_size, f"{cpu_seconds:.3f}", verdict, f"{peak / 1e9:.2f}"
    show(workload.name, size, workload.target, *figures)
    return warm[cuda.THREADS], same


def measure(workloads: tuple[Workload, ...] = WORKLOADS, huge: Workload = HUGE) -> bool:
    """Everything that needs a card. Returns whether every check that ran passed."""
    start = time.monotonic()

    def left() -> float:
        return BUDGET - (time.monotonic() - start)

    name = CARD.xp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{name}, {CARD.free_memory() / 1e9:.1f} GB free; {count_threads(None)} CPU threads", flush=True)
    try:
        selfcheck.check_card(CARD)
    except DeviceError as error:
        print(f"{error}\nTests: {run_tests([], ['-x', 'tests/gpu'], left())}")
        return False
    print(f"Self-check passed in {BUDGET - left():.1f} s, compiling included", flush=True)

    fit(*Workload("warm-up", 300, 30, "").make(), "cpu")
    warm_heads = (f"warm, {size} threads{' (default)' * (size == cuda.THREADS)}" for size in BLOCK_SIZES)
    heads = "table", "size", "H100 target", "first", *warm_heads, "CPU", "identical", "card GB"
    show_head("Seconds for Boruta, from host memory", *heads)
    results = {}
    for workload in (*workloads, huge):
        n_cells = workload.n_rows * workload.n_columns
        needed = 5 + n_cells / 3e7 + (FOR_CHECKS if workload is huge else 0)
        if left() < needed or CPU.free_memory() < 8 * n_cells or CARD.free_memory() < 4 * n_cells:
            show(workload.name, "skipped, out of time or memory")
        else:
            results[workload] = time_on_card(workload, workload is huge or left() < FOR_CHECKS)
    CARD.xp.get_default_memory_pool().free_all_blocks()

    verdicts = run_checks(min(170, left()))

    show_head("Seconds for bankai-boruta on this machine's cores", "table", "bankai", "50x our warm time")
    for workload, (seconds, _) in results.items():
        if workload is not huge:  # Past 50 times ours the target is met, so the run can stop.
            cap = min(max(10, 55 * seconds), left() - workload.n_rows * workload.n_columns / 3e7 - 5)
            show(workload.name, time_peer(workload, cap), f"{50 * seconds:.1f}")
    return all(same for _, same in results.values()) and not any(v.startswith(("FAILED", "UNFIN")) for v in verdicts)


# Without one.


def show_resources() -> None:
    if not cuda_builds.has_nvrtc():
        print("\nRegisters need NVRTC: pip install cuda-bindings nvidia-cuda-nvrtc-cu12")
        return
    heads = "kernel", "architecture", "registers", "spilled bytes", "stack bytes", "shared bytes"
    show_head("What the compiler reports", *heads)
    for architecture in cuda_builds.ARCHITECTURES:
        for name, used in sorted(cuda_builds.compile_for_card(cuda.source(), cuda.OPTIONS, architecture).items()):
            show(name, architecture, *used)


@functools.cache
def count(workload: Workload) -> tuple[strict_cupy.Ledger, int]:
    """What an emulated card is asked to do in one warm fit with one host thread, and the fit's rounds."""
    sys.modules["cupy"] = strict_cupy.reset()
    selfcheck.check_card(CARD)
    ledger = strict_cupy.reset().ledger
    return ledger, fit(*workload.make(), "cuda:0", n_jobs=1)[0].n_iter_


def totals(ledger: strict_cupy.Ledger) -> tuple[int, int, int, int, int]:
    """Bytes uploaded, bytes moved on the card, popcounts, calls and waits."""
    # A word of a cut serves four popcounts in `grow`. Every read is counted as a miss of the cache.
    read = sum(n * (2 if kernel == "grow" else 8) for kernel, n in ledger.popcounts.items())
    calls = ledger.operations + ledger.launches.total() + len(ledger.uploads)
    return sum(ledger.uploads), ledger.operation_bytes + read, ledger.popcounts.total(), calls, ledger.waits


def peak_bytes(workload: Workload, n_counted: int) -> int:
    """The packed table, and for each reading thread all else that a fit of `n_counted` of its columns held."""
    narrow = workload._replace(n_columns=n_counted)
    working = count(narrow)[0].peak - packed.count_bytes(narrow.n_rows, n_counted)
    return packed.count_bytes(workload.n_rows, workload.n_columns) + packed.CARD_READERS * working


def estimate(workloads: tuple[Workload, ...] = WORKLOADS, huge: Workload = HUGE) -> None:
    show_resources()
    if not shutil.which("g++"):
        print("\nCounting the work needs g++")
        return
    heads = "MB uploaded", "MB moved on the card", "million popcounts", "CuPy calls", "waits for the card"
    title = "Work counted in emulation, per fit (and per round)"
    show_head(title, "table", "rounds", *heads, "launches of our kernels", "peak GB")
    for workload in workloads:
        ledger, n_rounds = count(workload)
        scaled = np.array([*totals(ledger), ledger.launches.total()]) / [1e6, 1e6, 1e6, 1, 1, 1]
        figures = (f"{total:,.0f} ({total / n_rounds:,.1f})" for total in scaled)
        show(workload.name, n_rounds, *figures, f"{ledger.peak / 1e9:.2f}")

    heads = "upload", "card memory", "popcounts", f"calls at {CALL_SECONDS * 1e6:.0f} us"
    show_head("Milliseconds that each would take at the card's peak rate; not timings", "table", "card", *heads)
    for workload in workloads:
        for card in LIMITS:
            seconds = np.array(totals(count(workload)[0])[:4]) / [*card[1:], 1 / CALL_SECONDS]
            show(workload.name, card.name, *(f"{1000 * part:,.1f}" for part in seconds))
    needed = peak_bytes(huge, 21) / 1e9
    print(f"\n{huge.n_rows:,} x {huge.n_columns} needs about {needed:.1f} GB of card memory; a T4 has 16 GB.")


def main() -> int:
    if sys.argv[1:2] == ["--peer"]:
        be_peer(*sys.argv[2:])
        return 0
    try:
        open_card(0)
    except DeviceError as error:
        print(f"No GPU: {error}.\nNothing below is measured on a card. Counting takes a few minutes.", flush=True)
        estimate()
        return 0
    return 0 if measure() else 1


if __name__ == "__main__":
    sys.exit(main())
