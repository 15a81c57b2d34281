"""Constants that the CPU kernels, the CUDA kernels and their callers share."""

N_CUTS = 15
MAX_DEPTH = 12

COLUMN, CUT, SIZE, POSITIVES = range(4)
"""A node's int32 fields: its split (column -1 for none) and how many rows, and positive rows, it holds."""
N_FIELDS = 4

GAIN_UNIT = 4096
"""Scores are compared and summed as integers in this unit."""
