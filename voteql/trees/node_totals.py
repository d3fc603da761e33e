"""Sum up a node's rows, to split it or to make it a leaf. See `workspace` for the layout."""

import math

import numpy as np

from voteql.native.compiler import inlined
from voteql.trees.array_types import Floats, Integers, Record, Records, signed, unsigned
from voteql.trees.layout import LEFT, RIGHT
from voteql.trees.workspace import ENTROPY, GINI, SQUARED_ERROR, Workspace

# Gains multiply weights together, so a node whose weight is further than this from 1 is rescaled.
_SAFE_WEIGHT = 1e30


@inlined
def summarise(
    rows: Integers, weights: Floats, targets: Floats, rules: Record, work: Workspace
) -> bool:
    """Describe the rows for the split search, and return whether their targets differ."""
    node = work.node[0]
    node.weight_unit = 1.0
    while True:
        if rules.criterion == SQUARED_ERROR or (rules.criterion == GINI and rules.n_classes == 2):
            mixed = _summarise_values(rows, weights, targets, node, work.pairs, work.totals)
        else:
            mixed = _summarise_classes(rows, weights, targets, rules.criterion, work)
        if not mixed or 1 / _SAFE_WEIGHT < node.weight < _SAFE_WEIGHT:
            return mixed
        node.weight_unit = node.weight


@inlined
def _summarise_values(
    rows: Integers, weights: Floats, targets: Floats, node: Record, pairs: Floats, totals: Floats
) -> bool:
    # Measuring from one of the node's own targets keeps a large offset out of the squares.
    origin, unit = targets[rows[0]], node.weight_unit
    total_weight = total = squares = 0.0
    mixed = False
    for at in range(len(rows)):
        weight, deviation = _rescaled(weights[rows[at]], unit), targets[rows[at]] - origin
        pairs[2 * at], pairs[2 * at + 1] = weight, weight * deviation
        total_weight += weight
        total += weight * deviation
        squares += weight * deviation * deviation
        mixed |= deviation != 0
    totals[0], totals[1] = total_weight, total
    node.paired, node.width, node.weight = True, 2, total_weight
    node.impurity = squares - total * total / total_weight
    return mixed


@inlined
def _rescaled(weight: float, unit: float) -> float:
    return weight if unit == 1 else max(weight / unit, 5e-324)


@inlined
def _summarise_classes(
    rows: Integers, weights: Floats, targets: Floats, criterion: int, work: Workspace
) -> bool:
    node, pairs, slots, totals = work.node[0], work.pairs, work.slots, work.totals
    n_present = _weigh_classes(rows, weights, targets, node.weight_unit, work)
    if n_present == 1:
        return False
    total_weight = 0.0
    for slot in range(n_present):
        work.slot_of[work.present[slot]] = slot
        total_weight += totals[slot]
    node.paired = criterion != ENTROPY and n_present == 2
    node.width, node.weight = n_present, total_weight
    for at in range(len(rows)):
        slots[at] = work.slot_of[slots[at]]
        pairs[2 * at + 1] = pairs[2 * at] * slots[at]

    impurity = 0.0
    for slot in range(n_present):
        if criterion == ENTROPY:
            impurity -= entropy_term(totals[slot], total_weight)
        else:
            impurity += totals[slot] * (1 - totals[slot] / total_weight)
    node.impurity = impurity / 2 if node.paired else impurity
    if node.paired:
        totals[0] = total_weight
    return True


@inlined
def entropy_term(part: float, whole: float) -> float:
    """Return part * log(part / whole), which tends to 0 as the part does."""
    share = part / whole
    return part * math.log(share) if share > 0 else 0.0


@inlined
def _weigh_classes(
    rows: Integers, weights: Floats, targets: Floats, unit: float, work: Workspace
) -> int:
    """List the classes present and their `totals`; leave each row's class in `slots`."""
    class_weights, present = work.class_weights, work.present
    n_present, crowded = 0, len(rows) > len(class_weights)
    for at in range(len(rows)):
        weight, label = _rescaled(weights[rows[at]], unit), np.uint32(targets[rows[at]])
        work.pairs[2 * at], work.slots[at] = weight, label
        if not crowded:
            present[unsigned(n_present)] = label
            n_present += class_weights[label] == 0
        class_weights[label] += weight
    if crowded:
        for candidate in range(len(class_weights)):
            present[unsigned(n_present)] = candidate
            n_present += class_weights[candidate] != 0
    for slot in range(n_present):
        work.totals[slot] = class_weights[present[slot]]
        class_weights[present[slot]] = 0
    return n_present


@inlined
def add_leaf(
    rows: Integers,
    weights: Floats,
    targets: Floats,
    pure: bool,
    rules: Record,
    work: Workspace,
    n_nodes: int,
) -> tuple[int, int]:
    """Make the rows a leaf. Return its place in the tree, and the new number of nodes."""
    first_target = targets[rows[0]]
    if rules.criterion == SQUARED_ERROR:
        mean = first_target if pure else first_target + _mean_deviation(rows, weights, targets)
        _set_term(work.tree, n_nodes, 0, mean * rules.target_unit, True)
        return n_nodes, n_nodes + 1

    if pure:
        label = np.uint32(first_target)
        if work.pure_leaf[label] < 0:
            work.pure_leaf[label] = n_nodes
            _set_term(work.tree, n_nodes, signed(label), 1.0, True)
            n_nodes += 1
        return work.pure_leaf[label], n_nodes

    n_present = _weigh_classes(rows, weights, targets, 1.0, work)
    total_weight = 0.0
    for slot in range(n_present):
        total_weight += work.totals[slot]
    for slot in range(n_present):
        output, share = signed(work.present[slot]), work.totals[slot] / total_weight
        _set_term(work.tree, n_nodes + slot, output, share, slot == n_present - 1)
    return n_nodes, n_nodes + n_present


@inlined
def _mean_deviation(rows: Integers, weights: Floats, targets: Floats) -> float:
    origin = targets[rows[0]]
    total_weight = total = 0.0
    for at in range(len(rows)):
        total_weight += weights[rows[at]]
        total += weights[rows[at]] * (targets[rows[at]] - origin)
    return total / total_weight


@inlined
def _set_term(tree: Records, at: int, output: int, value: float, last: bool) -> None:
    term = tree[at]
    term.output, term.number, term.last = output, value, last
    term.links[LEFT] = term.links[RIGHT] = term.column = term.missing_side = 0
