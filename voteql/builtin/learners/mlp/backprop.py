"""The forward and backward passes, and Adam's steps.

`terms` holds the layers one after another, each as (inputs + 1, outputs) with the offsets in its
last row; `slopes` has the same layout. `room` has a line for the values of a block of rows, layer
after layer, a line for their errors, and a line for one layer's products.
"""

import math

import numpy as np

from voteql.native.compiler import inlined, kernel
from voteql.plugin import Array

BLOCK = 256  # rows whose values stay in the processor's cache
IDENTITY, LOGISTIC, RELU, TANH = range(4)
_MOST_LOSS = -math.log(np.finfo(float).eps)  # of a row, as with clipped probabilities
_MEMORY, _LONG_MEMORY, _FLOOR = 0.9, 0.999, 1e-8  # Adam's β1, β2 and ε


@kernel
def differentiate(
    X: Array,
    y: Array,
    weights: Array,
    rows: Array,
    widths: Array,
    activation: int,
    classifies: bool,
    alpha: float,
    terms: Array,
    room: Array,
    slopes: Array,
) -> float:
    """The penalised mean loss of `rows`. Fills `slopes` with its gradient."""
    loss, last = 0.0, len(widths) - 1
    slopes[:] = 0
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        size, cell, term = len(block), 0, 0
        below = room[0, : size * widths[0]].reshape(size, widths[0])
        _gather(X, block, below)
        for layer in range(last):
            inputs, outputs = widths[layer], widths[layer + 1]
            cell += size * inputs
            own = terms[term : term + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
            above = room[0, cell : cell + size * outputs].reshape(size, outputs)
            np.dot(below, own[:inputs], above)
            _activate(above, own[inputs], activation if layer < last - 1 else IDENTITY)
            below, term = above, term + own.size
        errors = room[1, cell : cell + below.size].reshape(below.shape)
        loss += _judge(below, y, weights, block, classifies, errors)
        for layer in range(last - 1, -1, -1):
            inputs, outputs = widths[layer], widths[layer + 1]
            cell, term = cell - size * inputs, term - (inputs + 1) * outputs
            below = room[0, cell : cell + size * inputs].reshape(size, inputs)
            products = room[2, : inputs * outputs]
            np.dot(below.T, errors, products.reshape(inputs, outputs))
            _add_slopes(products, errors, slopes[term:])
            if layer:
                own = terms[term : term + inputs * outputs].reshape(inputs, outputs)
                earlier = room[1, cell : cell + below.size]
                errors = np.dot(errors, own.T, earlier.reshape(size, inputs))
                _bend(earlier, room[0, cell:], activation)
    loss += _penalise(widths, alpha, terms, slopes)
    total = 0.0
    for row in rows:
        total += weights[row]
    for at in range(len(slopes)):
        slopes[at] /= total
    return loss / total


@kernel
def descend(
    X: Array,
    y: Array,
    weights: Array,
    rows: Array,
    widths: Array,
    activation: int,
    classifies: bool,
    alpha: float,
    terms: Array,
    room: Array,
    state: Array,
    batch: int,
    rate: float,
    steps: int,
) -> float:
    """A step for each batch of `rows`, after `steps` earlier ones. Returns the rows' summed loss.

    The lines of `state` are the slopes, their running mean, and that of their squares.
    """
    loss, slopes, means, squares = 0.0, state[0], state[1], state[2]
    for start in range(0, len(rows), batch):
        some = rows[start : start + batch]
        loss += len(some) * differentiate(
            X, y, weights, some, widths, activation, classifies, alpha, terms, room, slopes
        )
        steps += 1
        stride = rate * math.sqrt(1 - _LONG_MEMORY**steps) / (1 - _MEMORY**steps)
        for at in range(len(terms)):
            means[at] = _MEMORY * means[at] + (1 - _MEMORY) * slopes[at]
            squares[at] = _LONG_MEMORY * squares[at] + (1 - _LONG_MEMORY) * slopes[at] ** 2
            terms[at] -= stride * means[at] / (math.sqrt(squares[at]) + _FLOOR)
    return loss


@inlined
def _gather(X: Array, rows: Array, out: Array) -> None:
    for at in range(len(rows)):
        source, target = X[rows[at]], out[at]
        for column in range(len(target)):
            target[column] = source[column]


@inlined
def _activate(sums: Array, offsets: Array, activation: int) -> None:
    floor = 0.0 if activation == RELU else -math.inf
    for row in range(len(sums)):
        values = sums[row]
        for at in range(len(values)):
            value = values[at] + offsets[at]
            values[at] = floor if value < floor else value
        if activation == LOGISTIC:
            for at in range(len(values)):
                values[at] = 1 / (1 + math.exp(-values[at]))
        elif activation == TANH:
            for at in range(len(values)):
                values[at] = 1 - 2 / (1 + math.exp(2 * values[at]))


@inlined
def _bend(errors: Array, values: Array, activation: int) -> None:
    """Multiply each error by the activation's slope where it gave that value."""
    if activation == RELU:
        for at in range(len(errors)):
            errors[at] *= values[at] > 0
    elif activation != IDENTITY:
        level, lean = (1.0, 0.0) if activation == TANH else (0.0, 1.0)
        for at in range(len(errors)):
            errors[at] *= level + values[at] * (lean - values[at])


@inlined
def _judge(
    sums: Array, y: Array, weights: Array, rows: Array, classifies: bool, errors: Array
) -> float:
    """The weighted loss of the last layer's sums. Fills `errors` with its slope in each."""
    loss = 0.0
    for at in range(len(rows)):
        own, error, truth, weight = sums[at], errors[at], y[rows[at]], weights[rows[at]]
        if not classifies:
            error[0] = weight * (own[0] - truth)
            loss += error[0] * (own[0] - truth) / 2
        elif len(own) == 1:
            odds = math.exp(-abs(own[0]))  # of the less likely class
            error[0] = weight * ((1.0 if own[0] > 0 else odds) / (1 + odds) - truth)
            loss += weight * min(math.log1p(odds) + ((own[0] > 0) - truth) * own[0], _MOST_LOSS)
        else:
            top, total = own[0], 0.0
            for value in own:
                top = value if value > top else top
            for label in range(len(own)):
                error[label] = math.exp(own[label] - top)
                total += error[label]
            for label in range(len(own)):
                error[label] = weight * (error[label] / total - (label == truth))
            loss += weight * min(math.log(total) + top - own[int(truth)], _MOST_LOSS)
    return loss


@inlined
def _add_slopes(products: Array, errors: Array, slopes: Array) -> None:
    for at in range(len(products)):
        slopes[at] += products[at]
    of_offsets = slopes[len(products) :]
    for row in range(len(errors)):
        error = errors[row]
        for at in range(len(error)):
            of_offsets[at] += error[at]


@inlined
def _penalise(widths: Array, alpha: float, terms: Array, slopes: Array) -> float:
    """The penalty, which spares the offsets. Adds its gradient to `slopes`."""
    squares, start = 0.0, 0
    for layer in range(len(widths) - 1):
        end = start + widths[layer] * widths[layer + 1]
        for at in range(start, end):
            squares += terms[at] ** 2
            slopes[at] += alpha * terms[at]
        start = end + widths[layer + 1]
    return alpha * squares / 2
