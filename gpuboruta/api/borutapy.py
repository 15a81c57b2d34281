"""Where pickles of format 1 look for `BorutaPy`."""

from gpuboruta import BorutaPy

__all__ = ["BorutaPy"]
