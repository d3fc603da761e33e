"""The forward and backward passes, and Adam's steps.

`parameters` holds the layers one after another, each as (inputs + 1, outputs) with the offsets in
its last row; `gradient` has the same layout. `scratch` has a line for the values of a block of
rows, layer after layer, a line for their errors, and a line for one layer's products.
"""

import math
from typing import Any

import numpy as np

from voteql.native.compiler import inlined, kernel
from voteql.plugin import Array

BLOCK = 256  # rows whose values stay in the processor's cache
IDENTITY, LOGISTIC, RELU, TANH = range(4)
_MOST_LOSS = -math.log(np.finfo(float).eps)  # of a row, as with clipped probabilities
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8  # of Adam


@kernel
def loss_and_gradient(
    X: Array,
    y: Array,
    weights: Array,
    rows: Array,
    widths: Array,
    activation: int,
    classifies: bool,
    alpha: float,
    parameters: Array,
    scratch: Array,
    gradient: Array,
) -> float:
    """The penalised mean loss of `rows`. Fills `gradient` with its gradient."""
    loss, last = 0.0, len(widths) - 1
    gradient[:] = 0
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        size, cell, term = len(block), 0, 0
        below = scratch[0, : size * widths[0]].reshape(size, widths[0])
        _gather(X, block, below)
        for layer in range(last):
            inputs, outputs = widths[layer], widths[layer + 1]
            cell += size * inputs
            own = parameters[term : term + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
            above = scratch[0, cell : cell + size * outputs].reshape(size, outputs)
            np.dot(below, own[:inputs], above)
            _activate(above, own[inputs], activation if layer < last - 1 else IDENTITY)
            below, term = above, term + own.size
        errors = scratch[1, cell : cell + below.size].reshape(below.shape)
        loss += _output_loss(below, y, weights, block, classifies, errors)
        for layer in range(last - 1, -1, -1):
            inputs, outputs = widths[layer], widths[layer + 1]
            cell, term = cell - size * inputs, term - (inputs + 1) * outputs
            below = scratch[0, cell : cell + size * inputs].reshape(size, inputs)
            products = scratch[2, : inputs * outputs]
            np.dot(below.T, errors, products.reshape(inputs, outputs))
            _add_gradient(products, errors, gradient[term:])
            if layer:
                own = parameters[term : term + inputs * outputs].reshape(inputs, outputs)
                earlier = scratch[1, cell : cell + below.size]
                errors = np.dot(errors, own.T, earlier.reshape(size, inputs))
                _through_activation(earlier, scratch[0, cell:], activation)
    if alpha:
        loss += _penalise(widths, alpha, parameters, gradient)
    total = 0.0
    for row in rows:
        total += weights[row]
    for at in range(len(gradient)):
        gradient[at] /= total
    return loss / total


@kernel
def adam_steps(
    X: Array,
    y: Array,
    weights: Array,
    rows: Array,
    widths: Array,
    activation: int,
    classifies: bool,
    alpha: float,
    parameters: Array,
    scratch: Array,
    state: Array,
    batch: int,
    rate: float,
    steps: int,
) -> float:
    """A step for each batch of `rows`, after `steps` earlier ones. Returns the rows' summed loss.

    The lines of `state` are the gradient, its running mean, and that of its squares.
    """
    loss, gradient, means, squares = 0.0, state[0], state[1], state[2]
    for start in range(0, len(rows), batch):
        some = rows[start : start + batch]
        loss += len(some) * loss_and_gradient(
            X,
            y,
            weights,
            some,
            widths,
            activation,
            classifies,
            alpha,
            parameters,
            scratch,
            gradient,
        )
        steps += 1
        step_size = rate * math.sqrt(1 - _BETA_2**steps) / (1 - _BETA_1**steps)
        for at in range(len(parameters)):
            means[at] = _BETA_1 * means[at] + (1 - _BETA_1) * gradient[at]
            squares[at] = _BETA_2 * squares[at] + (1 - _BETA_2) * gradient[at] ** 2
            parameters[at] -= step_size * means[at] / (math.sqrt(squares[at]) + _EPSILON)
    return loss


@kernel
def decayed_adam_steps(
    X: Array,
    y: Array,
    weights: Array,
    rows: Array,
    widths: Array,
    activation: int,
    classifies: bool,
    alpha: float,
    parameters: Array,
    scratch: Array,
    state: Array,
    batch: int,
    rates: Array,
    steps: int,
    decay: float,
    sparsity: float,
) -> float:
    """As `adam_steps`, in single precision, with a rate for each batch. Then weights shrink."""
    loss, gradient, means, squares = 0.0, state[0], state[1], state[2]
    network = widths, activation, classifies, alpha, parameters, scratch, gradient
    for index, rate in enumerate(rates):
        some = rows[index * batch : (index + 1) * batch]
        loss += len(some) * loss_and_gradient(X, y, weights, some, *network)
        steps += 1
        step_size = np.float32(rate * math.sqrt(1 - 0.95**steps) / (1 - 0.9**steps))
        kept = np.float32(max(0.0, 1 - rate * decay))
        for at in range(len(parameters)):
            mean = _flushed(means[at] + np.float32(0.1) * (gradient[at] - means[at]))
            square = _flushed(squares[at] + np.float32(0.05) * (gradient[at] ** 2 - squares[at]))
            step = step_size * mean / (np.sqrt(square) + np.float32(_EPSILON))
            means[at], squares[at] = mean, square
            parameters[at] = _flushed(kept * parameters[at] - step)
        _shrink_inputs(parameters, widths[0], widths[1], rate * sparsity)
    return loss


@inlined
def _flushed(value: float) -> Any:
    """What decays for long enough turns subnormal, and some processors then crawl."""
    return value if abs(value) > np.float32(1e-18) else np.float32(0)


@inlined
def _shrink_inputs(parameters: Array, inputs: int, outputs: int, by: float) -> None:
    """A group lasso: the weights that leave each input lose `by` from their mean size."""
    for column in range(inputs if by else 0):
        own, squares = parameters[column * outputs : (column + 1) * outputs], np.float32(1e-18)
        for weight in own:
            squares += weight * weight
        kept = np.float32(max(0.0, 1 - by * math.sqrt(outputs / squares)))
        for at in range(outputs):
            own[at] *= kept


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
def _through_activation(errors: Array, values: Array, activation: int) -> None:
    """Multiply each error by the activation's slope where it gave that value."""
    if activation == RELU:
        for at in range(len(errors)):
            errors[at] *= values[at] > 0
    elif activation != IDENTITY:
        level, lean = (1.0, 0.0) if activation == TANH else (0.0, 1.0)
        for at in range(len(errors)):
            errors[at] *= level + values[at] * (lean - values[at])


@inlined
def _output_loss(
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
def _add_gradient(products: Array, errors: Array, gradient: Array) -> None:
    for at in range(len(products)):
        gradient[at] += products[at]
    of_offsets = gradient[len(products) :]
    for row in range(len(errors)):
        error = errors[row]
        for at in range(len(error)):
            of_offsets[at] += error[at]


@inlined
def _penalise(widths: Array, alpha: float, parameters: Array, gradient: Array) -> float:
    """The penalty, which spares the offsets. Adds its gradient to `gradient`."""
    squares, start = 0.0, 0
    for layer in range(len(widths) - 1):
        end = start + widths[layer] * widths[layer + 1]
        for at in range(start, end):
            squares += parameters[at] ** 2
            gradient[at] += alpha * parameters[at]
        start = end + widths[layer + 1]
    return alpha * squares / 2
