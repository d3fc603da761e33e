"""Linear models and neural networks as plain arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from voteql.builtin.learners.tiled_product import TILE, product
from voteql.plugin import Array, Gives, Stored, is_array, limits, require, softmax

_CELLS_PER_BLOCK = 2**15
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda sums: sums,
    "logistic": lambda sums: 0.5 + 0.5 * np.tanh(0.5 * sums),
    "relu": lambda sums: np.maximum(sums, 0, out=sums),
    "tanh": np.tanh,
}


@dataclass(frozen=True)
class Layers(Stored):
    """A linear model is one layer. A last layer of one output scores the second of two classes."""

    weights: Sequence[Array]  # (inputs, outputs)
    offsets: Sequence[Array]
    gives: Gives
    activation: str = "identity"  # between layers
    log_link: bool = False  # the output is the logarithm of the value

    def check(self) -> None:
        inputs = None
        for weights, offsets in zip(self.weights, self.offsets, strict=True):
            matching = is_array(offsets, None) and is_array(weights, inputs, len(offsets))
            require(matching, "its layers do not match")
            inputs = len(offsets)
        require(self.activation in ACTIVATIONS, "its activation is unknown")
        check_outputs(self.gives, inputs or 0)

    @staticmethod
    def linear(coefficients: Array, intercepts: Array | float, gives: Gives) -> Layers:
        """From coefficients laid out as scikit-learn's are: (outputs, inputs) or (inputs,)."""
        weights = np.ascontiguousarray(np.atleast_2d(coefficients).T, dtype=float)
        return Layers([weights], [np.zeros(weights.shape[1]) + intercepts], gives)

    def predict(self, X: Array) -> Array:
        step = TILE * max(1, _CELLS_PER_BLOCK // max(map(len, self.offsets)) // TILE)
        if len(X) > step:
            return np.concatenate(
                [self.predict(X[at : at + step]) for at in range(0, len(X), step)]
            )
        sums = X
        for layer, (weights, offsets) in enumerate(zip(self.weights, self.offsets, strict=True)):
            sums = product(ACTIVATIONS[self.activation](sums) if layer else sums, weights)
            sums += offsets
        return answers(sums, self.gives, self.log_link)


def check_outputs(gives: Gives, outputs: int) -> None:
    most = {"values": 1, "margins": limits.CLASSES, "probabilities": limits.CLASSES}
    require(1 <= outputs <= most.get(gives, 0), f"{outputs} outputs cannot give {gives}")


def answers(sums: Array, gives: Gives, log_link: bool = False) -> Array:
    """What a model gives, from (rows, outputs) of its raw sums."""
    if gives == "values":
        return np.exp(sums[:, 0]) if log_link else sums[:, 0]
    if sums.shape[1] > 1:
        return softmax(sums) if gives == "probabilities" else sums
    margins = np.concatenate([-sums.T, sums.T]).T
    if gives == "margins":
        return margins
    # Capped below where exp overflows.
    probabilities: Array = 1 / (1 + np.exp(np.minimum(-margins, 700)))
    return probabilities
