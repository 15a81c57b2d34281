"""Growing a tree to its full size, before pruning.

Columns are sorted once for all trees. `order[j]` is column j's sorted list of one tree's training rows. Each
node owns the same span of every such list, which a split divides in place without disturbing the order.

No split rules are stored. Every row of the table, sampled or not, travels down while the tree grows (in a
list of its own, divided the same way) and remembers the last node it reached.
"""

from typing import NamedTuple

import numpy as np

from gpuboruta.forests.adaboost.routing import NOWHERE, apply_rule, larger_side, partition, sum_by_side
from gpuboruta.forests.adaboost.scoring import first_best, score_split, score_surrogate
from gpuboruta.forests.adaboost.splits import Sample, sum_classes
from gpuboruta.runtime.jit import njit

# rpart ignores a gain this small next to the tree's largest, and a surrogate this close to guessing.
NEGLIGIBLE = 1e-10
# A gain below this share of the node's weight is rounding error.
ROUNDING = 1e-20


class Control(NamedTuple):
    """rpart's controls. `n_competes` and `credit_surrogates` say who earns importance besides the split."""

    maxdepth: int
    minsplit: int
    minbucket: int
    cp: float
    maxsurrogate: int
    n_competes: int
    credit_surrogates: bool


class Nodes(NamedTuple):
    """One entry per node. Node 0 is the root, and a right child comes straight after its left sibling."""

    left_child: np.ndarray  # 0 for a leaf
    depth: np.ndarray
    label: np.ndarray
    risk: np.ndarray  # the weight outside the class `label`
    order_span: np.ndarray  # (start, stop) in each list of `order`
    row_span: np.ndarray  # (start, stop) in the list of all rows
    earners: np.ndarray  # (n_nodes, n_slots): the split's column, then competitors, then surrogates
    earnings: np.ndarray  # (n_nodes, n_slots): their gains and agreements; 0 in an unused slot


def allocate_nodes(n_training: int, n_samples: int, control: Control) -> Nodes:
    """Make room for the largest possible tree, with every row in the root."""
    room = 2 * min(n_training, 2**control.maxdepth)
    n_slots = 1 + control.n_competes + control.credit_surrogates * control.maxsurrogate
    nodes = Nodes(
        left_child=np.zeros(room, np.int64),
        depth=np.zeros(room, np.int64),
        label=np.zeros(room, np.int64),
        risk=np.zeros(room),
        order_span=np.zeros((room, 2), np.int64),
        row_span=np.zeros((room, 2), np.int64),
        earners=np.zeros((room, n_slots), np.int64),
        earnings=np.zeros((room, n_slots)),
    )
    nodes.order_span[0, 1], nodes.row_span[0, 1] = n_training, n_samples
    return nodes


@njit()
def keep_sampled(sorted_rows: np.ndarray, counts: np.ndarray, order: np.ndarray) -> None:
    """Copy each column's sorted rows to `order`, without those that the tree does not train on."""
    for j in range(len(order)):
        kept, n_kept = order[j], 0
        for row in sorted_rows[j]:
            kept[n_kept] = row
            n_kept += counts[row] > 0


@njit(error_model="numpy")
def grow_nodes(
    values: np.ndarray,
    n_levels: np.ndarray,
    order: np.ndarray,
    sample: Sample,
    control: Control,
    nodes: Nodes,
    all_rows: np.ndarray,
    last_node: np.ndarray,
    totals: np.ndarray,
    sides: np.ndarray,
) -> int:
    """Split nodes in order of creation until none is left, and return their number.

    Fills `nodes` and `last_node`. `totals` (one entry per class) and `sides` (per level) are scratch space.
    """
    n_features, n_samples = values.shape
    scores = np.zeros(n_features)
    side_of, real_side_of = np.empty(n_samples, np.int8), np.empty(n_samples, np.int8)
    spare = np.empty(n_samples, np.uint32)
    largest_gain = 0.0
    n_nodes = 1
    for node in range(len(nodes.risk)):
        if node == n_nodes:
            break
        start, stop = nodes.order_span[node, 0], nodes.order_span[node, 1]
        rows = all_rows[nodes.row_span[node, 0] : nodes.row_span[node, 1]]
        for row in rows:
            last_node[row], side_of[row] = node, NOWHERE
        weight, count = sum_classes(rows, sample, totals)
        nodes.label[node] = first_best(totals, 0.0)
        nodes.risk[node] = weight - totals[nodes.label[node]]
        nothing_to_save = nodes.risk[node] <= max(control.cp * nodes.risk[0], 0.0)
        if nothing_to_save or count < control.minsplit or nodes.depth[node] == control.maxdepth:
            continue

        shared = (sample, totals, weight, count, control.minbucket, sides)
        for j in range(n_features):
            scores[j], _ = score_split(values[j], n_levels[j], order[j, start:stop], *shared)
            largest_gain = max(largest_gain, scores[j])
        floor = max(NEGLIGIBLE * largest_gain, ROUNDING * weight)
        for slot in range(1 + control.n_competes):
            j = first_best(scores, floor)
            if j >= 0:
                nodes.earners[node, slot], nodes.earnings[node, slot] = j, scores[j]
                scores[j] = 0.0
        if not nodes.earnings[node, 0]:
            continue

        # Searching the winner again is cheaper than keeping every column's rule.
        j = nodes.earners[node, 0]
        _, threshold = score_split(values[j], n_levels[j], order[j, start:stop], *shared)
        unplaced = apply_rule(values[j], n_levels[j], threshold, sides, rows, side_of)
        heavier = larger_side(*sum_by_side(rows, side_of, sample.weights))
        if control.maxsurrogate and (unplaced or control.credit_surrogates):
            _use_surrogates(values, n_levels, order, sample, control, nodes, node, rows, side_of, real_side_of, sides)

        # A row still without a side joins the heavier child. On a tie it stays in this node.
        n_left, n_right = partition(rows, side_of, heavier, spare)
        _divide_span(nodes.row_span, node, n_nodes, n_left, n_right)
        if nodes.depth[node] + 1 < control.maxdepth:
            for j in range(n_features):
                n_left, n_right = partition(order[j, start:stop], side_of, heavier, spare)
            _divide_span(nodes.order_span, node, n_nodes, n_left, n_right)
        nodes.left_child[node] = n_nodes
        nodes.depth[n_nodes] = nodes.depth[n_nodes + 1] = nodes.depth[node] + 1
        n_nodes += 2
    return n_nodes


@njit(inline="always")
def _divide_span(spans: np.ndarray, node: int, left_child: int, n_left: int, n_right: int) -> None:
    """Give the two children their parts of the node's span."""
    spans[left_child, 0] = spans[node, 0]
    spans[left_child, 1] = spans[left_child + 1, 0] = spans[node, 0] + n_left
    spans[left_child + 1, 1] = spans[node, 0] + n_left + n_right


@njit(error_model="numpy")
def _use_surrogates(
    values: np.ndarray,
    n_levels: np.ndarray,
    order: np.ndarray,
    sample: Sample,
    control: Control,
    nodes: Nodes,
    node: int,
    rows: np.ndarray,
    side_of: np.ndarray,
    real_side_of: np.ndarray,
    sides: np.ndarray,
) -> None:
    """Find the node's surrogates, credit them if asked to, and let them place the rows without a side."""
    start, stop = nodes.order_span[node, 0], nodes.order_span[node, 1]
    # Surrogates imitate the real split only, not the rows that better surrogates have placed.
    for row in rows:
        real_side_of[row] = side_of[row]
    left, right = sum_by_side(rows, side_of, sample.weights)
    floor = max(left, right) + NEGLIGIBLE * min(left, right)
    shared = (sample, real_side_of, sides)
    scores = np.zeros(len(values))
    for j in range(len(values)):
        if j != nodes.earners[node, 0]:
            scores[j], _ = score_surrogate(values[j], n_levels[j], order[j, start:stop], *shared)
    for rank in range(control.maxsurrogate):
        j = first_best(scores, floor)
        if j < 0:
            break
        if control.credit_surrogates:
            slot = 1 + control.n_competes + rank
            nodes.earners[node, slot], nodes.earnings[node, slot] = j, scores[j] / (left + right)
        scores[j] = 0.0
        _, threshold = score_surrogate(values[j], n_levels[j], order[j, start:stop], *shared)
        apply_rule(values[j], n_levels[j], threshold, sides, rows, side_of)
