"""Seeded tables for the GPU tests, and the comparison they share."""

import numpy as np
import pandas as pd


def numbers(task="binary", n_rows=300, n_columns=8, dtype=np.float32):
    """Columns 0 and 1 matter. Column 2 holds whole numbers up to zero, where a card's denormals would show."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    signal = 2 * X[:, 0] + 2 * X[:, 1] + rng.normal(size=n_rows) / 2
    X[:, 2] = np.minimum(np.round(X[:, 2]), 0)
    targets = {"binary": signal > 0, "multiclass": np.digitize(signal, [-2, 0, 2]), "regression": signal}
    death, leaving = np.exp(-signal), np.exp(2 * X[:, -1])
    targets["survival"] = np.rec.fromarrays([death <= leaving, np.minimum(death, leaving)])
    targets["several"] = np.column_stack([targets["binary"], targets["multiclass"], signal + X[:, 0]])
    return X.astype(dtype), targets[task]


def messy(task="binary", n_rows=400):
    """Gaps, infinities, constants, and categories of few and of many levels."""
    X, y = numbers(task, n_rows, 10, np.float64)
    rng, frame = np.random.default_rng(1), pd.DataFrame(X).add_prefix("x")
    frame["x0"] = frame["x0"].mask(rng.random(n_rows) < 0.2)
    frame["x3"] = pd.Categorical(np.digitize(X[:, 1], [-1, 0, 1]) * 7 % 5)
    frame["x4"] = [f"level {level}" for level in rng.integers(40, size=n_rows)]
    frame["x5"] = pd.Series(rng.choice(list("abc"), n_rows)).mask(rng.random(n_rows) < 0.3)
    frame["x6"] = np.where(np.abs(X[:, 6]) > 1, X[:, 6] * np.inf, X[:, 6])
    frame["x7"], frame["x8"], frame["x9"] = 0.0, np.nan, X[:, 9] > 1
    return frame, y


def assert_same_run(on_card, on_cpu):
    assert on_card.device_.startswith("cuda:")
    assert on_cpu.device_ == "cpu"
    for name in ("report", "history", "null_history"):
        pd.testing.assert_frame_equal(getattr(on_card.result_, name), getattr(on_cpu.result_, name), check_exact=True)
