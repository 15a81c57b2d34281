"""A second test for a design with rows of several kinds: each column in the rarer kinds alone.

Fifty countries over forty years leave 50 rows for what tells the countries apart, among 1,950 for their changes. A
column that goes with the target only between countries is lost in the test of all rows.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from gpuboruta.data.design.filtered import FilteredColumns

_MOST_OUTPUTS = 8


def minor_part_p_values(container: FilteredColumns) -> np.ndarray:
    """A p-value for each column. The columns must have been read."""
    from scipy.special import ndtr  # Slow to import, and most tables never come here.

    z_scores = []
    for part in container.minor_parts:
        ranks = pd.DataFrame(container.read_minor(part)).rank().to_numpy()
        n_present = np.maximum(np.count_nonzero(ranks > 0, axis=0), 1)
        ranks = np.nan_to_num(ranks - np.nansum(ranks, axis=0) / n_present)
        target = container.target[part, :_MOST_OUTPUTS]
        target = target - target.mean(axis=0)
        # Over the root of its own squared terms, a sum is no likelier to be large where rows differ in spread.
        z_scores.append(np.abs(target.T @ ranks) / np.sqrt(np.square(target).T @ np.square(ranks) + 1e-9))
    tried = np.concatenate(z_scores)
    return np.minimum(2 * len(tried) * ndtr(-tried.max(axis=0)), 1)
