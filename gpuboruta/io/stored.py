"""The formats that store typed columns: Parquet and AnnData's .h5ad."""

import warnings
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from gpuboruta.errors import InputError
from gpuboruta.io.header import column_names
from gpuboruta.io.read_options import ReadOptions
from gpuboruta.io.table_file import TableFile


class ParquetFile(TableFile):
    has_types = True

    def __init__(self, path: Path, options: ReadOptions, keep_index: bool) -> None:
        import pyarrow.parquet

        super().__init__(path, options)
        with pyarrow.parquet.ParquetFile(path) as file:
            table = file.read()
        # pandas stores a frame's index last, and one without a name as __index_level_0__.
        index = (table.schema.pandas_metadata or {}).get("index_columns", []) if keep_index else []
        first = [name for name in table.column_names if name in index]
        rest = [name for name in table.column_names if name not in first and not name.startswith("__index_level_")]
        self.names = column_names(["" if name.startswith("__index_level_") else name for name in first] + rest)
        self._table = table.select(first + rest).rename_columns(self.names)

    def cells(self, names: Sequence[str]) -> pa.Table:
        return self._table.select(names)

    def columns(self, apart: Collection[str]) -> tuple[pa.Table, None]:
        return self._table, None


class AnnDataFile(TableFile):
    """The names of the observations, the variables of `X`, and the columns of `obs`. `X` stays as it is stored."""

    has_types = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        try:
            import anndata

            with warnings.catch_warnings(action="ignore"):  # About repeated names and older layouts.
                stored = anndata.read_h5ad(path)
        except ImportError:
            raise InputError('reading .h5ad needs anndata. Run: pip install "gpuboruta[anndata]"') from None
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"this is not an AnnData file ({error}).") from error
        if stored.X is None:
            raise InputError("the file has no matrix X.")
        stored.var_names_make_unique()
        self.matrix = anndata.AnnData(stored.X, var=pd.DataFrame(index=column_names(stored.var_names)))
        obs = stored.obs.drop(columns=stored.var_names, errors="ignore")  # type: ignore[union-attr]
        self._obs = pa.Table.from_pandas(obs.reset_index(names="obs_names"), preserve_index=False)
        self.names = ["obs_names", *self.matrix.var_names, *obs.columns]

    def cells(self, names: Sequence[str]) -> pa.Table:
        in_matrix = [name for name in names if name in self.matrix.var_names]
        values = self.matrix[:, in_matrix].to_df()
        return pa.table({name: values[name].to_numpy() if name in values else self._obs[name] for name in names})

    def columns(self, apart: Collection[str]) -> tuple[pa.Table, None]:
        return self.cells(list(apart)), None
