"""An SVM's kernels, each as one matrix product and one pass over the result."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voteql.builtin.learners.tiled_product import product
from voteql.plugin import Array, Stored, is_array, options, require

KERNELS = ("rbf", "linear", "poly", "sigmoid")
DEGREES = options.whole(0, 100)


@dataclass(frozen=True)
class Kernel(Stored):
    vectors: Array
    name: str
    gamma: float
    degree: int
    coef0: float

    def check(self) -> None:
        require(is_array(self.vectors, None, None), "its vectors are not numbers")
        require(self.name in KERNELS and DEGREES.accepts(self.degree), "its kernel is unknown")
        require(math.isfinite(self.gamma + self.coef0), "its options are not finite")

    def __call__(self, X: Array) -> Array:
        """(rows, vectors) of similarities."""
        centre, terms = self._expanded
        if self.name != "rbf":
            return self.of_products(product(X, terms))
        X = np.subtract(X, centre, order="C")
        powers = product(np.column_stack([X, (X * X).sum(axis=1), np.ones(len(X))]), terms)
        similarities: Array = np.exp(powers, out=powers)
        return similarities

    def of_products(self, products: Array) -> Array:
        """Turn dot products into similarities, in place; for every kernel but rbf."""
        if self.name == "linear":
            return products
        products *= self.gamma
        products += self.coef0
        if self.name == "sigmoid":
            np.tanh(products, out=products)
            return products
        base = products.copy()
        products.fill(1.0)
        for _ in range(self.degree):  # many times quicker than a general power
            products *= base
        return products

    @cached_property
    def _expanded(self) -> tuple[Array, Array]:
        """For rbf, the terms of -gamma |x - v|² about the centre, where they cancel least."""
        vectors = np.ascontiguousarray(self.vectors)
        centre = vectors.sum(axis=0) / max(1, len(vectors))
        if self.name == "rbf":
            vectors = vectors - centre
            norms = (vectors * vectors).sum(axis=1)
            vectors = self.gamma * np.column_stack([2 * vectors, -np.ones(len(norms)), -norms])
        return centre, np.ascontiguousarray(vectors.T)
