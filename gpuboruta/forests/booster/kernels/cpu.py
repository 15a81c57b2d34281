"""The Numba kernels under one roof, imported only when the CPU is to run them."""

from gpuboruta.forests.booster.kernels.histograms import (
    add_best_prunings,
    choose_splits,
    find_splits,
    measure_association,
)
from gpuboruta.forests.booster.kernels.passes import (
    add_leaves,
    bins_as_nodes,
    copy_column,
    find_gradients,
    find_nodes,
    read_bins,
    sum_bins,
    sum_losses,
)

__all__ = [
    "add_best_prunings",
    "add_leaves",
    "bins_as_nodes",
    "choose_splits",
    "copy_column",
    "find_gradients",
    "find_nodes",
    "find_splits",
    "measure_association",
    "read_bins",
    "sum_bins",
    "sum_losses",
]
