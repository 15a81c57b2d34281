"""Copies some rows of some columns to the host, at a cost that follows the copy and not the table."""

from __future__ import annotations

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from gpuboruta.data.base_container import Container
from gpuboruta.data.containers import Partitioned, wrap
from gpuboruta.runtime.device import is_on_gpu, to_host


def excerpt(container: Container, rows: np.ndarray | None, positions: np.ndarray) -> Container:
    """These columns in these rows, or in all for None. Those of a Dask collection must ascend."""
    part = wrap(_copy(container, rows, positions))
    part.reuse_decoded(container, rows, positions)
    return part


def read_cells(part: Container, rows: np.ndarray, column: int) -> list[object]:
    """A few of an excerpt's values, as the user has them."""
    if isinstance(part.data, pd.DataFrame):
        return part.data.iloc[:, column].array.take(rows).tolist()
    if isinstance(part.data, nw.DataFrame):
        return part.data[:, column][rows].to_list()
    cells = part.data[rows, column]
    return list(cells) if cells.dtype.kind in "mM" else cells.tolist()


def _copy(container: Container, rows: np.ndarray | None, positions: np.ndarray) -> object:
    data = container.data
    if isinstance(container, Partitioned):
        return _gather(container, np.arange(container.n_rows) if rows is None else rows, positions)
    if isinstance(data, np.ndarray) and rows is not None:
        return data[np.ix_(rows, positions)]
    if isinstance(data, pd.DataFrame) and rows is not None:
        # One column at a time, since pandas would first copy either all the rows or all the columns.
        return pd.DataFrame({j: data.iloc[:, j].array.take(rows) for j in positions.tolist()}, copy=False)
    with container.device.active():
        if is_on_gpu(data) and rows is not None:
            return to_host(data[container.device.put(rows)[:, None], container.device.put(positions)])
        return _take_rows(wrap(container.select(positions)), rows)


def _take_rows(columns: Container, rows: np.ndarray | None) -> object:
    data, chosen = columns.data, slice(None) if rows is None else rows
    if isinstance(data, np.ndarray | pd.DataFrame):
        return data
    if isinstance(data, nw.DataFrame):
        return data[chosen, :].to_native()
    if is_on_gpu(data):
        return to_host(data)
    if columns.device.is_gpu:
        return (data if rows is None else data.iloc[rows]).to_pandas()
    matrix = getattr(data, "X", data)  # AnnData, or sparse.
    return matrix.tocsr()[chosen].toarray() if hasattr(matrix, "tocsr") else np.asarray(matrix)[chosen]


def _gather(container: Partitioned, rows: np.ndarray, positions: np.ndarray) -> np.ndarray | pd.DataFrame:
    if container.names is None:
        return to_host(container.data[:, positions][rows].compute())
    columns = container.data.iloc[:, positions.tolist()]
    sizes = columns.map_partitions(len).compute().to_numpy()
    starts = np.cumsum(sizes) - sizes
    pieces = np.split(rows, rows.searchsorted(starts[1:]))
    by_partition = [piece - start for piece, start in zip(pieces, starts, strict=True)]
    frame = columns.map_partitions(_RowsOfPartition(by_partition), meta=columns._meta, enforce_metadata=False).compute()
    return frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()


class _RowsOfPartition:
    """Takes each partition's own rows. It is a plain class, since Dask would take a list of arguments apart."""

    def __init__(self, rows: list[np.ndarray]) -> None:
        self._rows = rows

    def __call__(self, partition: pd.DataFrame, partition_info: dict[str, int] | None = None) -> pd.DataFrame:
        return partition.iloc[self._rows[partition_info["number"]]] if partition_info else partition
