"""The kernels for the CPU."""

from gpuboruta.data.edges import sample_quantiles
from gpuboruta.forests.fast.kernels.binning import write_cuts
from gpuboruta.forests.fast.kernels.losses import shuffle_losses
from gpuboruta.forests.fast.kernels.marginal import marginal_tests, sum_above
from gpuboruta.forests.fast.kernels.pairs import score_pairs
from gpuboruta.forests.fast.kernels.trees import grow_trees

__all__ = [
    "grow_trees",
    "marginal_tests",
    "sample_quantiles",
    "score_pairs",
    "shuffle_losses",
    "sum_above",
    "write_cuts",
]
