"""Where pickles of format 1 look for the selectors."""

from gpuboruta import R2VIM, Boruta, PermutationTest, Vita

__all__ = ["R2VIM", "Boruta", "PermutationTest", "Vita"]
