"""rpart's cp pruning, which works on misclassified weight and so differs from scikit-learn's ccp_alpha."""

import numpy as np

from gpuboruta.forests.adaboost.routing import TIE
from gpuboruta.runtime.jit import njit


@njit(error_model="numpy")
def prune(left_child: np.ndarray, risk: np.ndarray, price: float) -> np.ndarray:
    """Cut off the subtrees that save no more than `price` of risk a split.

    Parameters
    ----------
    left_child : ndarray of shape (n_nodes,)
        0 for a leaf. The right child is the next node, and children come after their parent. Nodes that
        stop being splits are set to 0.
    risk : ndarray of shape (n_nodes,)
        The weight that each node would misclassify as a leaf.
    price : float
        cp times the root's risk.

    Returns
    -------
    ndarray of shape (n_nodes,)
        For each node, the node of the pruned tree that takes its rows.
    """
    n_nodes = len(left_child)
    # For the subtree under each node: its risk, its number of splits, and the risk it saves per split.
    subtree_risk, n_splits, worth = np.zeros(n_nodes), np.zeros(n_nodes), np.zeros(n_nodes)
    for node in range(n_nodes - 1, -1, -1):
        subtree_risk[node], worth[node] = risk[node], price
        left = left_child[node]
        if not left:
            continue
        right = left + 1
        remaining = subtree_risk[left] + subtree_risk[right]
        splits = n_splits[left] + n_splits[right] + 1
        for child in (left, right) if worth[left] < worth[right] else (right, left):
            if (risk[node] - remaining) / splits <= worth[child]:
                break
            # A rising cp would remove this child's splits first, so they do not count against the node.
            remaining += risk[child] - subtree_risk[child]
            splits -= n_splits[child]
        saving = (risk[node] - remaining) / splits
        if saving > price + TIE * risk[node]:
            subtree_risk[node], n_splits[node], worth[node] = remaining, splits, saving

    heir = np.empty(n_nodes, np.int64)
    heir[0] = 0
    for node in range(n_nodes):
        left = left_child[node]
        if left and n_splits[node] and heir[node] == node:
            heir[left], heir[left + 1] = left, left + 1
        elif left:
            heir[left] = heir[left + 1] = heir[node]
            left_child[node] = 0
    return heir
