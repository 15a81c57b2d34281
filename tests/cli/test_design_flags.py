import numpy as np
import pandas as pd

from gpuboruta import Boruta, load_report


def test_group_time_and_adjust_give_what_python_does(command):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 8)).cumsum(axis=0).round(3)).add_prefix("x")
    day, shop = np.tile(pd.date_range("2024-01-01", periods=60), 10), np.repeat(list("abcdefghij"), 60)
    extra = pd.DataFrame({"price": rng.normal(size=600).round(3), "till": rng.choice(["u", "v"], 600)})
    sales = (X["x0"] + extra["price"] + rng.normal(size=600).cumsum()).round(3)
    X.assign(day=day, shop=shop, sales=sales, **extra).to_csv("shops.csv", index=False)
    design = "--group", "shop", "--time", "day", "--adjust", "price", "--adjust", "till"
    code, output, _ = command("select", "shops.csv", "--target", "sales", "--seed", "0", "--out", "r.json", *design)
    assert not code
    assert "10 groups and 60 points in time and 2 covariates" in " ".join(output.split())
    expected = Boruta(random_state=0).fit(X, sales, groups=shop, time=day, covariates=extra)
    assert expected.get_feature_names_out().tolist() == ["x0"]
    np.testing.assert_allclose(load_report("r.json")["p_value"], expected.report_["p_value"])
    assert "taken as time" not in command("select", "shops.csv", "--target", "sales", "--time", "none")[1]
