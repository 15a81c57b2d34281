"""The CPU's search of all pairs. `pair_counts.cu` is its twin, and `launch.py` describes the arrays."""

from __future__ import annotations

import numpy as np

from gpuboruta.forests.booster.constants import PARTNER_BITS
from gpuboruta.forests.fast.kernels.words import popcount
from gpuboruta.runtime.jit import kernel


@kernel
def bid_for_partners(
    cuts: np.ndarray, halves: np.ndarray, signs: np.ndarray, n_up: int, n_down: int, start: int, bids: np.ndarray
) -> None:
    up, down, n_rows = signs[0], signs[1], float(n_up + n_down)
    for i in range(len(bids)):
        first = cuts[halves[start + i, 0], halves[start + i, 1]]
        for partner in range(start + i + 1, len(halves)):
            second = cuts[halves[partner, 0], halves[partner, 1]]
            ups, downs = 0, 0
            for w in range(len(up)):
                differ = first[w] ^ second[w]
                ups += popcount(differ & up[w])
                downs += popcount(differ & down[w])
            excess, size = float(ups * n_down - downs * n_up), float(ups + downs)
            spread = size * (n_rows - size) * n_up * n_down
            if spread > 0:
                bids[i] = max(bids[i], int(excess * excess * n_rows / spread * 16) << PARTNER_BITS | partner)
