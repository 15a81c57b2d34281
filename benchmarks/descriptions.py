"""What it costs to describe the selected columns, and how often the words are right."""

import time
from unittest import mock

import problems

from gpuboruta import Boruta, engine, make_demo

PROBLEMS = ("file:madelon", "file:srbct", "many_weak", "plain:1000000:50", "plain:300:200000")
DEMO = {
    "tenure": ("trend", -1),
    "usage": ("shape", 0),
    "plan": ("shape", 0),
    "complained": ("trend", 1),
    "rating": ("missingness", 1),
    "longitude": ("interaction", 0),
    "latitude": ("interaction", 0),
}


def describing_cost(cap):
    """The stage that follows the selection. It runs on the host, so a GPU does not shorten it. Best of five."""
    yield "Problem", "Columns described", "Milliseconds", "Milliseconds for the whole fit"
    for name in PROBLEMS if problems.suite() else PROBLEMS[-2:]:
        X, y, *_ = problems.make(name, 0)
        with mock.patch.object(engine, "describe", wraps=engine.describe) as describe:
            *_, result = (Boruta(device="cpu", random_state=0).fit(X, y).result_ for _ in range(2))
        seconds = []
        for _ in range(5):
            start = time.perf_counter()
            engine.describe(*describe.call_args.args)
            seconds.append(time.perf_counter() - start)
        yield name, result.report["effect"].count(), f"{1000 * min(seconds):.1f}", f"{1000 * result.seconds:.0f}"


def describing_accuracy(cap, seeds=range(400, 440)):
    """The demo's relevant columns in 40 tables: are `found_by` and `direction` as the column was made?"""
    yield "Rows", "Confirmed", "Described rightly"
    for n_rows in (500, 1000, 3000):
        right = []
        for seed in seeds:
            report = Boruta(device="cpu", random_state=seed).fit(*make_demo(n_rows, seed)[:2]).report_.loc[list(DEMO)]
            confirmed = report[report["decision"] == "confirmed"]
            right += [(row.found_by, row.direction) == DEMO[row.Index] for row in confirmed.itertuples()]
        yield n_rows, len(right), sum(right)
