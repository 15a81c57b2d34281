import itertools

import numpy as np
import pytest

from gpuboruta.report.names import show_names
from gpuboruta.report.text import text_width

PARTS = [
    ["transaction_amount", "transaction_count"],
    ["rolling_mean", "rolling_max", "rolling_min"],
    ["window_7d", "window_14d", "window_70d"],
    ["grouped_by_customer_and_merchant_category"],
    ["lag_1", "lag_2"],
]


@pytest.mark.parametrize("limit", [32, 40, 44])
@pytest.mark.parametrize("seed", range(4))
def test_engineered_names_keep_what_tells_them_apart(seed, limit):
    everyone = ["_".join(parts) for parts in itertools.product(*PARTS)]
    names = np.random.default_rng(seed).choice(everyone, 20, replace=False).tolist()
    labels = show_names(names, limit)
    assert len(set(labels)) == len(names)
    assert all(len(label) <= limit and "#" not in label for label in labels)
    assert all(piece in name for name, label in zip(names, labels, strict=True) for piece in label.split("..."))


def test_a_difference_in_the_middle_is_shown_as_a_word():
    names = [f"customer_total_spend_over_the_last_{days}_by_merchant_category_and_region" for days in ("7d", "30d")]
    assert [("7d" in label, "30d" in label) for label in show_names(names, 40)] == [(True, False), (False, True)]


def test_short_names_stay_and_a_repeated_name_gets_one_label():
    assert show_names(["a", 7, ("b", 1), "a"], 10) == ["a", "7", "('b', 1)", "a"]
    assert len(set(show_names(["x" * 99] * 2, 20))) == 1


@pytest.mark.parametrize("seed", range(5))
def test_any_names_stay_distinct(seed):
    rng = np.random.default_rng(seed)
    names = {"".join(rng.choice(list("a_年"), rng.integers(60), p=[0.94, 0.03, 0.03])) for _ in range(40)}
    labels = show_names(names, 16)
    assert len(set(labels)) == len(names)
    assert max(map(text_width, labels)) <= 24
