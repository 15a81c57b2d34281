"""A made-up table whose relevant columns are known."""

from __future__ import annotations

import numpy as np
import pandas as pd


def make_demo(n_rows: int = 3000, seed: int = 0) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """Customers, whether each left, and the names of the columns that bear on it.

    The relevant columns act as a trend, a curve, a category, a rare flag, a missing value and a pure
    interaction. The others are noise, an identifier and a shuffled copy.
    """
    rng = np.random.default_rng(seed)
    tenure, usage, east, north = rng.normal(size=(4, n_rows))
    plan, complained, no_rating = (
        rng.integers(4, size=n_rows),
        rng.random(n_rows) < 0.04,
        rng.random(n_rows) < 0.3,
    )
    relevant = {
        "tenure": np.round(36 + 10 * tenure),
        "usage": np.exp(3 + usage / 2),
        "plan": np.array(["basic", "family", "plus", "student"])[plan],
        "complained": complained,
        "rating": np.where(no_rating, np.nan, rng.integers(1, 6, n_rows)),
        "longitude": east,
        "latitude": north,
    }
    irrelevant = {
        "customer_id": [f"C{number:06}" for number in rng.permutation(n_rows)],
        "shuffled_tenure": rng.permutation(relevant["tenure"]),
        "signed_up": np.datetime64("2024-01-01", "s") + rng.integers(10**8, size=n_rows),
        **{f"noise_{j:02}": rng.normal(size=n_rows) for j in range(30)},
    }
    log_odds = -0.9 * tenure + np.abs(usage) + 0.8 * (plan % 2) + 2 * complained + 0.7 * no_rating + east * north
    left = rng.logistic(size=n_rows) < log_odds - 2
    return pd.DataFrame(relevant | irrelevant), pd.Series(left, name="left"), list(relevant)
