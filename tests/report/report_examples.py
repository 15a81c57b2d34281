"""Made-up results with known contents, for testing reports without running a method."""

import numpy as np
import pandas as pd

from gpuboruta.result import Decision, Result

METHODS = ["boruta", "vita", "r2vim", "permutation"]
AWKWARD_NAMES = [
    "</script><script>document.title='run'</script>",
    "<img src=x onerror=\"document.title='run'\">",
    r"$\nosuchcommand{x}$",
    "=CMD()",
    "年收入",
    "red\x1b[31m\r\nline\u202e",
    "long_" * 60 + "end",
    7,
    ("pair", 2),
    "NA",
]


def make_result(counts=(3, 2, 5), method="boruta", names=None, scale=1.0, strongest=100_000):
    """`counts` confirmed, tentative and rejected columns. The input order is the reverse of the report's."""
    rng = np.random.default_rng(0)
    n_columns = sum(counts)
    n_steps, n_nulls = {"boruta": (40, 40), "vita": (2, 2), "r2vim": (10, 10)}.get(method, (1, 100))
    names = names or [f"x{place}" for place in range(n_columns)]
    index = pd.Index(names, name="feature", tupleize_cols=False)
    centres = np.r_[np.geomspace(strongest, 12, counts[0]), np.linspace(8, 7, counts[1]), np.linspace(4, -3, counts[2])]
    history = scale * (centres + rng.normal(size=(n_steps, n_columns)) * (1 + centres / 10))
    decisions = np.repeat([decision.label for decision in Decision], counts)
    rounds = np.where(decisions == "rejected", rng.integers(10, 30, n_columns), n_steps)
    history[np.arange(n_steps)[:, None] >= rounds] = np.nan
    p_values = np.geomspace(1e-12, 1, n_columns)
    evidence = {
        "boruta": {
            "hits": np.repeat([40, 20, 0], counts),
            "rounds": rounds,
            "p_value": p_values,
        },
        "r2vim": {"relative_min": centres / 9, "relative_median": centres / 7},
    }.get(method, {"p_value": p_values, "q_value": np.sqrt(p_values)})
    nulls = scale * rng.normal([-4, 0, 7], [0.5, 0.1, 1], (n_nulls, 3))
    null_names = {"boruta": "shadows", "permutation": "shuffled targets"}
    return Result(
        method=method,
        report=pd.DataFrame({"decision": decisions, "importance": scale * centres, **evidence}, index),
        positions=np.arange(n_columns)[::-1],
        history=pd.DataFrame(history[:, ::-1], columns=index[::-1]),
        null_history=pd.DataFrame(nulls, columns=["min", "mean", "max"]),
        null_name=null_names.get(method, "mirrored negatives"),
        importance_name="impurity gain",
        task="classification",
        n_classes=3,
        n_rows=1460,
        device="cpu",
        n_iter=n_steps,
        stop_reason="no further decision could be reached",
        seconds=1.25,
        seed=12345,
        settings={"alpha": 0.01, "forest": "fast", "max_depth": None, "class_weight": {"a": 2}},
        version="0.1.0",
    )
