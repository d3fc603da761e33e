"""`knn`: nearest neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voteql.builtin.learners import estimates
from voteql.neighbours import NeighbourIndex, nearest_pairwise
from voteql.plugin import (
    Array,
    Learner,
    Needs,
    Option,
    OptionError,
    Options,
    Stored,
    Task,
    Training,
    is_array,
    limits,
    normalised,
    options,
    require,
)

_SYNONYMS = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}
_POWERS = {"cityblock": 1.0, "chebyshev": np.inf} | dict.fromkeys(
    ("euclidean", "sqeuclidean", "cosine", "correlation"), 2.0
)
_PAIRWISE = ("hamming", "canberra", "braycurtis")
_METRICS = ("minkowski", *_POWERS, *_PAIRWISE)
_NEIGHBOURS_PER_BLOCK = 2**22


@dataclass(frozen=True)
class NearestRows(Stored):
    X: Array
    y: Array
    n_classes: int  # zero in regression
    k: int
    by_distance: bool
    metric: str
    p: float

    def check(self) -> None:
        require(0 <= self.n_classes <= limits.CLASSES, "it has too many classes")
        kinds = "iu" if self.n_classes else "f"
        require(is_array(self.y, None, kinds=kinds) and len(self.y), "it has no targets")
        require(is_array(self.X, len(self.y), None), "its rows do not match its targets")
        if self.n_classes:
            require(0 <= self.y.min() <= self.y.max() < self.n_classes, "a class is unknown")
        known = self.metric in _METRICS and self.p > 0 and options.whole().accepts(self.k)
        require(known, "its options are invalid")

    def first(self, size: int) -> NearestRows:
        return replace(self, k=size)

    def predict(self, X: Array) -> Array:
        return self.predict_each(X, [self.k])[0]

    def predict_each(self, X: Array, sizes: Sequence[int]) -> list[Array]:
        most = min(max(sizes), len(self.y))
        shape = (len(X), self.n_classes) if self.n_classes else (len(X),)
        answers = [np.empty(shape) for _ in sizes]
        step = max(1, _NEIGHBOURS_PER_BLOCK // most)
        for start in range(0, len(X), step):
            indexes, distances = self._search(X[start : start + step], most)
            targets = self.y[indexes]
            weights = _closeness(distances) if self.by_distance else np.ones(distances.shape)
            for answer, size in zip(answers, sizes, strict=True):
                answer[start : start + step] = self._vote(targets[:, :size], weights[:, :size])
        return answers

    def _search(self, X: Array, k: int) -> tuple[Array, Array]:
        if self.metric in _PAIRWISE:
            return nearest_pairwise(self.metric, self.X, X, k)
        power = _POWERS.get(self.metric, self.p)
        indexes, sums = self._index.nearest(self._placed(X, blank_axis=-2), k)
        rooted = self.metric in ("euclidean", "minkowski")
        return indexes, sums ** (1 / power) if rooted else sums

    @cached_property
    def _index(self) -> NeighbourIndex:
        return NeighbourIndex(self._placed(self.X, blank_axis=-1), _POWERS.get(self.metric, self.p))

    def _placed(self, X: Array, blank_axis: int) -> Array:
        """For angles, rows of length one. One with no direction is at right angles to all."""
        if self.metric not in ("cosine", "correlation"):
            return X
        X = np.ascontiguousarray(X)
        if self.metric == "correlation":
            X = X - X.mean(axis=1, keepdims=True)
        placed = np.column_stack([X, np.zeros((len(X), 2))])
        lengths = np.linalg.norm(X, axis=1)
        placed[:, blank_axis] = lengths == 0
        units: Array = placed / np.where(lengths == 0, 1, lengths)[:, None]
        return units

    def _vote(self, targets: Array, weights: Array) -> Array:
        if self.n_classes:
            cells = targets.astype(np.intp) + self.n_classes * np.arange(len(targets))[:, None]
            totals = np.bincount(cells.ravel(), weights.ravel(), len(targets) * self.n_classes)
            return normalised(totals.reshape(-1, self.n_classes))
        means: Array = (targets * weights).sum(axis=1) / weights.sum(axis=1)
        return means

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_index"}


def _closeness(distances: Array) -> Array:
    """Inverse distances, as multiples of the nearest's; exact matches take all of the weight."""
    nearest = distances[:, :1]
    closeness: Array = np.divide(
        nearest, distances, out=np.ones(distances.shape), where=distances > nearest
    )
    return closeness


def _fit(
    training: Training, k: int, weights: str, metric: str, p: float, **search_hints: object
) -> NearestRows:
    metric = _SYNONYMS.get(metric, metric)
    if metric == "minkowski":
        metric = {1.0: "cityblock", 2.0: "euclidean"}.get(p, metric)
    by_distance = weights == "distance"
    return NearestRows(training.X, training.y, len(training.labels), k, by_distance, metric, p)


def _specialise(task: Task, given: Options, constrained: bool) -> Learner:
    if given.get("p", 2) != 2 and given.get("metric", "minkowski") != "minkowski":
        raise OptionError("p", f"`p` has no meaning for the metric `{given['metric']}`")
    return KNN


_HINT = "accepted as in scikit-learn; the search is exact and chooses its own method"
KNN = Learner(
    name="knn",
    summary="the vote or mean of the nearest training rows",
    options=(
        Option("k", options.whole(), 5, "how many neighbours", ("n_neighbors",)),
        Option("weights", options.one_of("uniform", "distance"), "uniform", "how each one counts"),
        Option("metric", options.one_of(*_METRICS, *_SYNONYMS), "minkowski", "the distance"),
        Option("p", options.POSITIVE, 2.0, "the power of the minkowski metric"),
        Option("algorithm", options.one_of("auto", "ball_tree", "kd_tree", "brute"), "auto", _HINT),
        Option("leaf_size", options.whole(), 30, _HINT),
    ),
    positional="k",
    modules=("voteql.neighbours.kd_tree", "voteql.neighbours.brute_force"),
    fit=_fit,
    estimate=estimates.neighbours,
    needs=Needs(scaled=True),
    sees_all_classes=True,
    specialise=_specialise,
    nested="k",
)
