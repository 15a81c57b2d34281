"""A cuDF frame gives pandas' report, and its numbers stay on the card. A stand-in takes cuDF's place."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from gpu_examples import assert_same_run, messy

from gpuboruta import Boruta


class Series:
    """As in cuDF, missing values are nulls, and a column that has some cannot become a CuPy array."""

    def __init__(self, column, frame):
        self._column, self._frame = column, frame
        self.dtype, self.null_count = column.dtype, column.isna().sum()

    def fillna(self, value):
        return Series(self._column.fillna(value), self._frame)

    def isna(self):
        return Series(self._column.isna(), self._frame)

    def to_cupy(self):
        if self.null_count:
            raise ValueError("Column must have no nulls.")
        return self._frame.cupy.asarray(self._column.to_numpy(self.dtype.type))

    def to_arrow(self):
        self._frame.downloaded.add(self._column.name)
        return pa.Array.from_pandas(self._column)


class DataFrame:
    def __init__(self, frame, cupy):
        self._frame, self.cupy, self.downloaded = frame, cupy, set()
        self.shape, self.columns, self.iloc = frame.shape, frame.columns, frame.iloc
        self.dtypes = frame.dtypes
        self.index = SimpleNamespace(to_pandas=frame.index.copy)

    def __getitem__(self, name):
        return Series(self._frame[name], self)


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_a_frame_on_the_card(cupy, monkeypatch, task):
    monkeypatch.setitem(sys.modules, "cudf", SimpleNamespace(DataFrame=DataFrame, Series=Series, Index=Series))
    frame, y = messy(task)
    frame["x4"], frame["x5"] = frame["x4"].astype(object), frame["x5"].astype(object)
    frame["count"] = pd.array(np.round(10 * frame["x0"]), "Int64")
    frame["flag"] = frame["x9"].astype("boolean").mask(frame["x1"] > 1)
    frame["identifier"] = 2**60 + frame["x1"].rank().astype(np.int64)
    on_card = DataFrame(frame, cupy)
    fitted = Boruta(n_estimators=12, random_state=0).fit(on_card, y)
    assert_same_run(fitted, Boruta(n_estimators=12, random_state=0, device="cpu").fit(frame, y))
    assert on_card.downloaded == {"x3", "x4", "x5"}
    assert list(fitted.transform(on_card)) == list(frame.columns[fitted.support_])
