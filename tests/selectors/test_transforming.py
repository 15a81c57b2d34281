import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from gpuboruta import Boruta, InputError


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 60))).add_prefix("c")
    return X, X.iloc[:, :30] @ np.geomspace(1, 0.3, 30) + 3 * rng.normal(size=600)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_tentative_columns_come_only_when_asked(table, output):
    X, y = table
    selector = Boruta(random_state=0).set_output(transform=output).fit(X, y)
    assert selector.support_weak_.any()
    pd.testing.assert_frame_equal(
        selector.transform(X, tentative=True), X.loc[:, selector.support_ | selector.support_weak_]
    )
    pd.testing.assert_frame_equal(selector.transform(X), X.loc[:, selector.support_])


def test_new_named_columns_are_ignored_and_missing_ones_are_not(table):
    X, y = table
    selector = Boruta(random_state=0).fit(X, y)
    wider = X.assign(target=y, id="text").iloc[:, ::-1]
    pd.testing.assert_frame_equal(selector.transform(wider), selector.transform(X))
    with pytest.raises(InputError, match="now missing:\n- c0"):
        selector.transform(wider.drop(columns="c0"))
    with pytest.raises(InputError, match="61 features"):
        selector.transform(X.assign(target=y).to_numpy())


def test_feature_importances_follow_the_input(table):
    selector = Boruta(random_state=0)
    assert not hasattr(selector, "feature_importances_")
    with pytest.raises(NotFittedError):
        selector.transform(table[0], tentative=True)
    selector.fit(*table)
    np.testing.assert_array_equal(selector.feature_importances_, selector.report_["importance"][table[0].columns])
