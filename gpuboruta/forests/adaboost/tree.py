"""One classification tree as rpart makes it, reduced to what boosting needs: gains and predictions."""

from typing import NamedTuple

import numpy as np

from gpuboruta.forests.adaboost.growing import Control, Nodes, allocate_nodes, grow_nodes, keep_sampled
from gpuboruta.forests.adaboost.pruning import prune
from gpuboruta.forests.adaboost.splits import Sample


class PrunedTree(NamedTuple):
    """A pruned tree."""

    nodes: Nodes  # only splits that survived pruning have a `left_child`
    predictions: np.ndarray  # per row of the table
    gains: np.ndarray  # per column: its earnings over those splits


class TreeGrower:
    """Grows any number of trees on one table, sorting it only once."""

    def __init__(self, values: np.ndarray, n_levels: np.ndarray, n_classes: int, control: Control) -> None:
        # One array type whatever came in, so that the kernels are compiled once.
        self._values = np.ascontiguousarray(values, dtype=np.float64).view()
        self._values.flags.writeable = False
        self._n_levels = np.array(n_levels, dtype=np.int64)
        self._n_classes = n_classes
        self._control = control
        self._sorted_rows = np.empty(values.shape, np.uint32)
        for j, column in enumerate(self._values):
            self._sorted_rows[j] = np.argsort(column)
        self._order = np.empty_like(self._sorted_rows)

    def grow(self, sample: Sample) -> PrunedTree:
        """Grow and prune a tree on `sample`."""
        n_features, n_samples = self._values.shape
        nodes = allocate_nodes(int(np.count_nonzero(sample.counts)), n_samples, self._control)
        last_node = np.zeros(n_samples, np.int64)
        keep_sampled(self._sorted_rows, sample.counts, self._order)
        n_nodes = grow_nodes(
            self._values,
            self._n_levels,
            self._order,
            sample,
            self._control,
            nodes,
            all_rows=np.arange(n_samples, dtype=np.uint32),
            last_node=last_node,
            totals=np.empty(self._n_classes),
            sides=np.zeros(self._n_levels.max(initial=2), np.int8),
        )
        heir = prune(nodes.left_child[:n_nodes], nodes.risk, self._control.cp * nodes.risk[0])
        splits = np.flatnonzero(nodes.left_child[:n_nodes])
        gains = np.bincount(nodes.earners[splits].ravel(), nodes.earnings[splits].ravel(), n_features)
        return PrunedTree(nodes, nodes.label[heir[last_node]], gains)
