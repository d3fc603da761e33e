"""A fitted kernel SVM, which predicts by matrix products."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from voteql.builtin.learners.svm.kernel import Kernel
from voteql.builtin.learners.tiled_product import TILE, product
from voteql.plugin import Array, Stored, is_array, limits, parallel_map, require

_CELLS_PER_BLOCK = 2**16


@dataclass(frozen=True)
class SupportVectors(Stored):
    """In libsvm's layout: vectors sorted by class, and a machine for each pair of classes."""

    kernel: Kernel  # against the support vectors
    coefficients: Array  # (vectors, classes - 1); one column in regression
    intercepts: Array  # one for each pair (0, 1), (0, 2), ...; a positive sum favours the first
    counts: Array  # vectors in each class; empty in regression
    break_ties: bool  # the label is the highest margin, not the first with the most wins

    def check(self) -> None:
        require(is_array(self.counts, None, kinds="i"), "its counts are not whole numbers")
        classes, vectors = len(self.counts), len(self.kernel.vectors)
        require(classes <= limits.CLASSES, "it has too many classes")
        if classes:
            counted = self.counts.min() >= 0 and sum(self.counts.tolist()) == vectors
            require(counted, "its counts do not match its vectors")
        pairs = classes * (classes - 1) // 2 if classes else 1
        require(is_array(self.intercepts, pairs), "its intercepts do not match its classes")
        matching = is_array(self.coefficients, vectors, max(1, classes - 1))
        require(matching, "its coefficients do not match its vectors")

    def predict(self, X: Array) -> Array | tuple[Array, Array]:
        widest = max(1, len(self.coefficients), len(self.intercepts))
        step = TILE * max(1, _CELLS_PER_BLOCK // widest // TILE)
        blocks = [X[start : start + step] for start in range(0, max(1, len(X)), step)]
        if not len(self.counts):
            return np.concatenate(parallel_map(self._sums, blocks))
        labels, margins = zip(*parallel_map(self._classify, blocks), strict=True)
        return np.concatenate(labels), np.concatenate(margins)

    def _sums(self, X: Array) -> Array:
        sums: Array = product(self.kernel(X), self.coefficients)[:, 0] + self.intercepts[0]
        return sums

    def _classify(self, X: Array) -> tuple[Array, Array]:
        classes = len(self.counts)
        if classes == 2:
            sums = self._sums(X)
            return (sums <= 0).astype(np.intp), np.column_stack([sums, -sums])
        similarities = self.kernel(X)
        parts = np.empty((classes, len(X), classes - 1))
        for part, (start, stop) in zip(parts, pairwise([0, *self.counts.cumsum()]), strict=True):
            part[:] = product(similarities[:, start:stop], self.coefficients[start:stop])
        first, second = self._pairs
        sums = parts[first, :, second - 1] + parts[second, :, first] + self.intercepts[:, None]
        leads = np.zeros((classes, classes, len(X)))
        won = np.zeros(leads.shape, dtype=bool)
        leads[first, second], leads[second, first] = sums, -sums
        won[first, second], won[second, first] = sums > 0, sums <= 0
        wins, lead = won.sum(axis=1).T, reduce(np.add, leads.swapaxes(0, 1)).T
        # As scikit-learn does: the summed lead orders equal wins, and never outweighs one.
        margins = wins + lead / (3 * (np.abs(lead) + 1))
        return (margins if self.break_ties else wins).argmax(axis=1), margins

    @cached_property
    def _pairs(self) -> tuple[Array, ...]:
        return np.triu_indices(len(self.counts), 1)
