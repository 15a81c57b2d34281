"""Numbers that the booster's CPU kernels, its CUDA kernels and their callers share."""

from gpuboruta.forests.fast.layout import N_CUTS

N_BINS = N_CUTS + 1
PER_WORD = 16
"""Columns whose bins, of four bits each, share one 64-bit word."""
MAX_SLOTS = 16
"""The most nodes that one pass over the rows can tell apart."""
N_NODES = 4 * MAX_SLOTS
"""Room for a tree's nodes, down to the children of the last slots."""

ORDERED, WITH_MISSING, UNORDERED = range(3)
"""The kinds of column. Missing values have the last bin."""

SCORE_UNIT = 1 << 16
"""Scores are int32 in this unit."""
GRADIENT_UNIT = 1 << 15
"""The unit of targets, gradients and hessians. A gradient's size stays below 16."""
WEIGHT_BITS = 15
"""The heaviest row has a weight of 2**WEIGHT_BITS."""
STRETCH = 4096
"""Rows whose gradients can be summed in 32 bits."""

CURVE_SHIFT = 8
CURVE_STEPS = 8192
"""A loss is tabulated at this many scores, 2**CURVE_SHIFT units apart and centred on zero."""
MEAN, SLOPE, AREA = range(3)
"""The table's fields: the target's expected value at that score, and its derivative and integral."""

RIDGE, MIN_HESSIAN, DISPERSION, MIN_GAIN, RATE, SURE = range(6)
"""The fields of the rules by which one output's trees grow."""
N_RULES = 6
MAX_STEP = 4.0
"""The largest Newton step of a leaf."""
MAX_RATE = 0.8
"""The share of its step that a leaf takes rises from RATE to this, halfway at a chi-square of SURE."""
