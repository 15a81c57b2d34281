"""Leaks and identifiers are pointed out, and honest columns are not."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta import Boruta


def result(X, y):
    return Boruta(random_state=0).fit(pd.DataFrame(X), y, time=False).result_


@pytest.mark.parametrize("seed", range(3))
def test_leaks(seed):
    rng = np.random.default_rng(seed)
    amount = rng.lognormal(size=2000)
    honest = np.log(amount) + 0.6 * rng.normal(size=2000)
    assert result({"honest": honest, "tax": amount * rng.uniform(0.19, 0.21, 2000)}, amount).leaks == ("tax",)

    is_large = amount > 4
    leaks = {"amount": amount, "refund": np.where(is_large, rng.normal(size=2000), np.nan)}
    leaks["status"] = np.where(is_large ^ (rng.random(2000) < 0.002), "closed", rng.choice(["new", "open"], 2000))
    assert sorted(result({"honest": honest, **leaks}, is_large).leaks) == sorted(leaks)


def test_a_marker_of_one_class_or_a_flag_in_sorted_rows_is_no_leak():
    rng, classes = np.random.default_rng(0), np.repeat(["a", "b", "c", "d"], 100)
    X = {"marker": (classes == "a") * 9 + rng.normal(size=400), "flag": classes < "c"}
    assert result(X, classes).leaks == ()


def test_identifiers():
    rng, order = np.random.default_rng(0), np.arange(1000)
    y = order / 1000 + rng.normal(size=1000) / 2
    identifiers = {"n": order + 5000, "sparse": 3 * order + rng.integers(3, size=1000), "storeId": order // 10}
    measures = {"cents": order * 10**4 + rng.integers(10**5, size=1000), "paid": order // 10, "type_id": order // 200}
    found = result({**identifiers, **measures, "row": rng.permutation(1000)}, y)
    assert (found.report["decision"] == "confirmed").sum() == 6
    assert sorted(found.identifiers) == sorted(identifiers)
