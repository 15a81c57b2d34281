"""With groups, time or covariates, the words describe what was tested and not what merely shows."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta import Boruta, MinimalSubset, Vita, make_demo
from gpuboruta.report.page import page_html
from gpuboruta.report.paragraph import methods_paragraph

N_ROWS = 1500


def confounded(seed=0):
    """`dose` rises with the outcome, through age, and at equal age lowers it."""
    rng = np.random.default_rng(seed)
    X, age = pd.DataFrame(rng.normal(size=(N_ROWS, 5)), columns=["id", "dose", "b", "c", "d"]), rng.normal(size=N_ROWS)
    X["dose"] += age
    X["site"] = rng.choice(["north", "south", "west"], N_ROWS)
    return rng, X, age, 3 * age - X["dose"] + X["b"] + (X["site"] == "south") + rng.normal(size=N_ROWS)


@pytest.mark.parametrize(
    "selector", [Boruta(), Boruta(keep=["id"]), MinimalSubset(), MinimalSubset(keep=["id"])], ids=repr
)
def test_a_covariate_turns_a_direction(selector):
    _, X, age, y = confounded()
    assert selector.set_params(random_state=0).fit(X, y).report_.loc["dose", "direction"] == 1
    result = selector.fit(X, y, covariates=age).result_
    assert result.report.loc[["dose", "b", "site"], "direction"].tolist() == [-1, 1, 0]
    profiles = {each.features: each for each in result.profiles}
    assert profiles["dose",].is_adjusted
    assert profiles["dose",].means[0] > profiles["dose",].means[-1]
    assert not profiles["b",].is_adjusted
    assert profiles["site",].scales[0].labels[profiles["site",].means.argmax()] == "south"
    assert "1 covariate" in methods_paragraph(result)
    assert ", adjusted" in page_html(result)


def test_every_kind_of_target_is_named_beside_a_covariate():
    rng, X, age, y = confounded(1)
    classes = np.where(y > 2, "high", rng.choice(["one", "two"], N_ROWS))
    codes = np.where(y > 2, 1, rng.choice([0, 2], N_ROWS))
    times = rng.exponential(np.exp(-y / 3))
    targets = [
        (y > 0, True),
        (classes, "high"),
        (codes, 1),
        (rng.poisson(np.exp(y / 5)).clip(0, 7), np.nan),
        (np.rec.fromarrays([times < 2, times.clip(0, 2)], names="event,time"), np.nan),
        (pd.DataFrame({"other": rng.normal(size=N_ROWS), "kind": classes}), "kind: high"),
    ]
    for target, label in targets:
        row = Boruta(random_state=0).fit(X, target, covariates=age).report_.loc["dose"]
        assert (row["direction"], str(row["marks"])) == (-1, str(label))


def test_within_pairs_and_along_random_walks():
    rng = np.random.default_rng(2)
    pairs, treated = np.repeat(np.arange(100), 2), np.tile([0, 1], 100)
    X = rng.normal(size=(200, 60)) + 20 * rng.normal(size=(100, 60))[pairs]
    X[:, 0] -= 1.5 * treated
    result = Boruta(random_state=0).fit(X, treated, groups=pairs).result_
    assert result.report.loc["x0", ["found_by", "direction"]].tolist() == ["trend", -1]
    assert "100 groups" in methods_paragraph(result)

    steps = rng.normal(size=(20_000, 60))
    y = np.cumsum(-steps[:, 0] + rng.normal(size=20_000) + 0.5)
    steps[:, 0] += 0.5
    row = Vita(n_estimators=30, random_state=0).fit(np.cumsum(steps, axis=0), y, time=True).report_.loc["x0"]
    assert row[["found_by", "direction"]].tolist() == ["trend", -1]


def test_a_table_with_a_timestamp_keeps_its_words_beside_a_covariate():
    X, y, _ = make_demo()
    y |= (X["signed_up"].dt.day_of_week == 5) & (X["noise_01"] > 0)
    selector = Boruta(random_state=0).fit(X, y, covariates=X["noise_00"])
    names = ["tenure", "usage", "rating", "latitude", "signed_up"]
    assert selector.report_.loc[names, "found_by"].tolist()[:4] == ["trend", "shape", "missingness", "interaction"]
    assert selector.report_.loc[names, "effect"].min() > 0.05
