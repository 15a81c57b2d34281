"""Tables of time, memory and right answers, beside the other packages. Each section yields rows, header first."""

from __future__ import annotations

import itertools
import os
import statistics
from pathlib import Path

import numpy as np
import pandas as pd
import problems
from contenders import PEERS, measure, ours

SEEDS = range(400, 420)


def _lead(own, other):
    ratio = other.seconds / own.seconds
    return "" if np.isinf(ratio) else f"{'over ' if other.failure else ''}{ratio:.{1 if ratio < 10 else 0}f}x"


def _beside_peers(name, cap):
    """The cells for us and each peer, then the fastest peer's time over ours."""
    X = problems.make(name, 0).X
    # A quick fit's time varies with its seed, so those get five seeds.
    seeds = range(5 if X.shape[0] * X.shape[1] <= 1_000_000 else 1)
    own = measure("ours", name, seeds)
    peers = [measure(peer, name, seeds if peer == "bankai" else [0], cap, **extra) for peer, extra in PEERS.values()]
    best = min(peers, key=lambda outcome: outcome.seconds)
    return f"{name}, {X.shape[0]:,} x {X.shape[1]:,}", own, *peers, _lead(own, best)


def speed(cap):
    """Seconds, peak memory beyond the table, and true + false confirmations."""
    yield "Problem", "gpuboruta", *PEERS, "Lead"
    for name in problems.names("SPEED"):
        yield _beside_peers(name, cap)


def shapes(cap):
    """Other shapes, and our time on plain numbers of the same size."""
    yield "Problem", "gpuboruta", *PEERS, "Lead", "Plain numbers"
    for name in problems.OTHER_SHAPES:
        n_rows, n_columns = problems.make(name, 0).X.shape
        yield *_beside_peers(name, cap), f"{measure('ours', f'plain:{n_rows}:{n_columns}', range(3)).seconds:.3g} s"


def large(cap):
    """The largest tables, and growth with ten times the rows or the columns."""
    yield "Problem", "gpuboruta"
    growth = ("plain:20000:200", "plain:200000:200", "plain:2000000:200", "plain:500:5000", "plain:500:50000")
    for name in (*problems.names("LARGE"), *growth, "plain:500:500000"):
        yield name, measure("ours", name)


def classes_and_sparse(cap):
    """Growth with the number of classes, and a sparse table that would take 9 GB if it were prepared at once."""
    yield "Problem", "gpuboruta"
    for n_classes in (2, 8, 32, 128, 512):
        yield (
            f"50,000 x 200, {n_classes} classes",
            measure("ours", f"classes:{n_classes}", range(3), task="classification"),
        )
    yield "100,000 x 50,000, 0.1% stored", measure("ours", "very_sparse")


def baseline(cap):
    """Seconds beside another checkout of gpuboruta, whose folder GPUBORUTA_BASELINE names."""
    yield "Problem", "Baseline", "This checkout", "Gain"
    if not (folder := os.environ.get("GPUBORUTA_BASELINE")):
        return
    gains = []
    for name in (*problems.names("SPEED"), *problems.names("LARGE"), *problems.OTHER_SHAPES):
        seeds = range(1 if name in problems.names("LARGE") else 5)
        before, now = measure("ours", name, seeds, environment={"PYTHONPATH": folder}), measure("ours", name, seeds)
        gains.append(before.seconds / now.seconds)
        yield name, f"{before.seconds:.3g} s", f"{now.seconds:.3g} s", f"{gains[-1]:.2f}x"
    yield "Geometric mean", "", "", f"{statistics.geometric_mean(gains):.2f}x"


def _selections(name, seeds=SEEDS, **options):
    """Each seed's selection and the truth, in this process."""
    for seed in seeds:
        problem = problems.make(name, seed)
        yield ours(problem, seed, **options), problem.relevant


def quality(cap):
    """Relevant + irrelevant columns confirmed, as means over 20 seeds.

    The peers' are recorded figures, with their number of seeds.
    """
    recorded = pd.read_csv(Path(__file__).with_name("peer_quality.csv"), index_col="problem")
    yield "Problem", "Relevant", "gpuboruta", *recorded.columns
    for name in (*problems.names("QUALITY"), *problems.OTHER_KINDS):
        runs = _selections(name)
        counts = [(truth.sum(), (found & truth).sum(), (found & ~truth).sum()) for found, truth in runs]
        n_relevant, true, false = np.mean(counts, axis=0)
        yield name, int(n_relevant), f"{true:.1f} + {false:.1f}", *recorded.reindex([name]).iloc[0].fillna("")


def _jaccard(selections):
    return np.mean([len(a & b) / max(1, len(a | b)) for a, b in itertools.combinations(map(set, selections), 2)])


def stability(cap):
    """Mean Jaccard index between three seeds' selections on real expression data, and their mean size."""
    contenders = {"gpuboruta": ("ours", {}), **PEERS}
    yield "Data", *contenders
    for name in ("prostate", "srbct") if problems.suite() else ():
        cells = []
        for contender, options in contenders.values():
            runs = (measure(contender, f"file:{name}", [seed], 2 * cap, **options) for seed in range(3))
            selections = []
            for run in runs:
                if run.failure:
                    break
                selections.append(run.selected)
            cells.append(run.failure or f"{_jaccard(selections):.2f} ({np.mean([len(s) for s in selections]):.0f})")
        yield name, *cells


def methods(cap):
    """Over 10 seeds. Stability is the Jaccard index between three seeds on one table."""
    yield "Problem", "Method", "Sensitivity", "False discovery rate", "Stability", "Seconds", "Noise on noise_wide"
    for name, method in itertools.product(("omics", "expression"), ("Boruta", "Vita", "R2VIM", "PermutationTest")):
        if problems.suite():
            runs = list(_selections(name, SEEDS[:10], method=method))
            sensitivity = np.mean([found[truth].mean() for found, truth in runs])
            wrong = np.mean([found[~truth].sum() / max(1, found.sum()) for found, truth in runs])
            repeats = [np.flatnonzero(ours(problems.make(name, 0), seed, method)) for seed in range(3)]
            noise = np.mean([found.sum() for found, _ in _selections("noise_wide", SEEDS[:10], method=method)])
            seconds = measure("ours", name, method=method).seconds
            yield name, method, *(f"{x:.2f}" for x in (sensitivity, wrong, _jaccard(repeats), seconds)), f"{noise:.1f}"


def family(cap):
    """Each method over the fast forest and over scikit-learn's, and the Z-score beside boruta-fru."""
    yield "Task", "gpuboruta", "Other", "Lead"

    def row(title, own, other):
        return title, own, other, _lead(own, other)

    for method in ("Vita", "R2VIM", "PermutationTest") if problems.suite() else ():
        own = measure("ours", "expression", method=method)
        other = measure("ours", "expression", cap=int(15 * own.seconds) + 20, method=method, forest="random_forest")
        yield row(f"{method} on expression, against forest='random_forest'", own, other)
    for name in ("mixed", "binary_signal", "parity3", "madelon") if problems.suite() else ():
        own = measure("ours", name, importance="permutation", shadows="classic")
        yield row(f"Z-score on {name}, against boruta-fru", own, measure("fru", name, cap=2 * cap))
    for name in ("mixed",) if problems.suite() else ():
        own, other = (measure("borutapy", name, range(3), package=package) for package in ("gpuboruta", "boruta"))
        yield row(f"BorutaPy on {name}, against the original with the same forest", own, other)
