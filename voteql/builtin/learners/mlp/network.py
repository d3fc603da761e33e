"""A network in training. Its draws and stopping rules are scikit-learn's, and so is its fit."""

import math
from collections.abc import Callable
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
        self, training: Training, layers: tuple[int, ...], activation: str, alpha: float
    ) -> None:
        classes, (self._rows, columns) = len(training.labels), training.X.shape
        self._widths = (columns, *layers, classes if classes > 2 else 1)
        self._activation, self._classifies, self._alpha = activation, classes > 0, float(alpha)
        self._random = np.random.RandomState(training.seed)
        self._parameters = np.concatenate(
            [self._initial_layer(*shape) for shape in pairwise(self._widths)]
        )
        weights = np.ones(self._rows) if training.weights is None else training.weights
        self._table = [np.array(it, float, order="C") for it in (training.X, training.y, weights)]
        self._scratch = np.empty(
            (3, max(backprop.BLOCK * sum(self._widths), len(self._parameters)))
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
        stretch = batch * max(1, _PRODUCTS_AT_ONCE // (batch * len(self._parameters)))
        best, idle, steps = np.inf, 0, 0
        for _ in range(epochs):
            order, loss = order[self._random.permutation(self._rows)], 0.0
            for start in range(0, self._rows, stretch):
                check_cancelled()
                rows = order[start : start + stretch]
                pace = state, batch, float(rate), steps
                loss += self._call(backprop.adam_steps, rows, self._parameters, *pace) / self._rows
                steps += math.ceil(len(rows) / batch)
            idle = 0 if loss <= best - _TOLERANCE else idle + 1
            best = min(best, loss)
            if idle > _IDLE_EPOCHS:
                return True
        return False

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
            raise ValueError("its weights grew without bound; lower `learning_rate_init`")
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(self._widths)]
        parts = np.split(self._parameters, np.cumsum([rows * width for rows, width in shapes[:-1]]))
        layers = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        return Layers(
            [layer[:-1] for layer in layers],
            [layer[-1] for layer in layers],
            "probabilities" if self._classifies else "values",
            self._activation,
        )
