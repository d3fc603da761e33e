"""A network in training. Its draws and stopping rules are scikit-learn's, and so is its fit."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import minimize

from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.mlp import backprop
from voteql.plugin import Array, Training, check_cancelled

_ACTIVATIONS = {
    "identity": backprop.IDENTITY,
    "logistic": backprop.LOGISTIC,
    "relu": backprop.RELU,
    "tanh": backprop.TANH,
}
_TOLERANCE = 1e-4
_IDLE_EPOCHS = 10
_PRODUCTS_AT_ONCE = 2**29  # between looks for an interrupt


class Network:
    def __init__(
        self,
        training: Training,
        layers: tuple[int, ...],
        activation: str,
        alpha: float,
        precision: type = np.float64,
    ) -> None:
        classes, (self._rows, columns) = len(training.labels), training.X.shape
        self._widths = (columns, *layers, classes if classes > 2 else 1)
        self._activation, self._classifies, self._alpha = activation, classes > 0, float(alpha)
        self._random = np.random.RandomState(training.seed)
        self._parameters: Array = np.concatenate(
            [self._initial_layer(*shape) for shape in pairwise(self._widths)], dtype=precision
        )
        weights = np.ones(self._rows) if training.weights is None else training.weights
        self._table: list[Array] = [
            np.array(it, precision, order="C") for it in (training.X, training.y, weights)
        ]
        self._scratch: Array = np.empty(
            (3, max(backprop.BLOCK * sum(self._widths), len(self._parameters))), precision
        )

    def _initial_layer(self, inputs: int, outputs: int) -> Array:
        """Glorot's uniform start."""
        bound = np.sqrt((2 if self._activation == "logistic" else 6) / (inputs + outputs))
        return self._random.uniform(-bound, bound, (inputs + 1) * outputs)

    def _call(
        self, kernel: Callable[..., float], rows: Array, parameters: Array, *more: Any
    ) -> float:
        shape = np.array(self._widths), _ACTIVATIONS[self._activation], self._classifies
        return kernel(*self._table, rows, *shape, self._alpha, parameters, self._scratch, *more)

    def adam(self, epochs: int, batch: int, rate: float) -> bool:
        """Whether it converged within that many epochs."""
        state, order = np.zeros((3, len(self._parameters))), np.arange(self._rows)
        best, idle, steps = np.inf, 0, 0
        for _ in range(epochs):
            order, loss = order[self._random.permutation(self._rows)], 0.0
            for rows in self._stretches(order, batch):
                pace = state, batch, float(rate), steps
                loss += self._call(backprop.adam_steps, rows, self._parameters, *pace) / self._rows
                steps += math.ceil(len(rows) / batch)
            idle = 0 if loss <= best - _TOLERANCE else idle + 1
            best = min(best, loss)
            if idle > _IDLE_EPOCHS:
                return True
        return False

    def cyclic_adam(
        self, epochs: int, batch: int, rate: float, decay: float, sparsity: float
    ) -> None:
        """The rate rises from nothing and falls back, in a short cycle and then a long one."""
        state = np.zeros((3, len(self._parameters)), self._parameters.dtype)
        # Batches of even size, as a last one of a few rows would throw the weights about.
        batch = math.ceil(self._rows / math.ceil(self._rows / batch))
        steps, total = 0, epochs * math.ceil(self._rows / batch)
        for _ in range(epochs):
            for rows in self._stretches(self._random.permutation(self._rows), batch):
                done = (steps + 0.5 + np.arange(math.ceil(len(rows) / batch))) / total
                rates = rate * np.sin(np.pi * np.log2(1 + 3 * done)) ** 2
                pace = state, batch, rates, steps, decay, sparsity
                self._call(backprop.decayed_adam_steps, rows, self._parameters, *pace)
                steps += len(rates)

    def _stretches(self, order: Array, batch: int) -> Iterator[Array]:
        """Whole batches of the rows, with a look for an interrupt between them."""
        stretch = batch * max(1, _PRODUCTS_AT_ONCE // (batch * len(self._parameters)))
        for start in range(0, len(order), stretch):
            check_cancelled()
            yield order[start : start + stretch]

    def lbfgs(self, most_steps: int) -> bool:
        """Whether it converged within that many steps."""
        rows = np.arange(self._rows)

        def objective(parameters: Array) -> tuple[float, Array]:
            check_cancelled()
            gradient = np.empty(len(parameters))
            return self._call(backprop.loss_and_gradient, rows, parameters, gradient), gradient

        settings = {"maxiter": most_steps, "gtol": _TOLERANCE}
        found = minimize(objective, self._parameters, method="L-BFGS-B", jac=True, options=settings)
        self._parameters = found.x
        return bool(found.nit < most_steps)

    def layers(self) -> Layers:
        if not np.isfinite(self._parameters).all():
            raise ValueError("its weights grew without bound; lower its learning rate")
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(self._widths)]
        parts = np.split(
            self._parameters.astype(float), np.cumsum([rows * width for rows, width in shapes[:-1]])
        )
        layers = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        return Layers(
            [layer[:-1] for layer in layers],
            [layer[-1] for layer in layers],
            "probabilities" if self._classifies else "values",
            self._activation,
        )
