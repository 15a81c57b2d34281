"""`forest="random_forest"`: cuML on a card, and scikit-learn on the CPU."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.table import Table
from gpuboruta.forests.estimators.cuml_library import CumlLibrary
from gpuboruta.forests.estimators.library import DenseTable
from gpuboruta.forests.estimators.sklearn_library import SklearnLibrary
from gpuboruta.runtime.device import Device
from gpuboruta.runtime.pool import Threads


class RandomForestByDevice(CumlLibrary):
    """The prepared table names the library that fits it, so that is where the choice is made."""

    def prepare(
        self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device
    ) -> DenseTable:
        library = (CumlLibrary if runs_on.is_gpu else SklearnLibrary)(n_threads=self.n_threads)
        return library.prepare(table, device, threads, rng, runs_on)
