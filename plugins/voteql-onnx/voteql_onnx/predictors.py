"""What a learner fitted: from prepared columns to class scores, or to one value a row."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from voteql.plugin import Array, Part
from voteql_onnx.arithmetic import exp, highest, minimum, softmax, tanh
from voteql_onnx.graph import Value
from voteql_onnx.refusal import translator_of
from voteql_onnx.trees import leaf_sums

_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda sums: sums,
    "logistic": lambda sums: 0.5 + 0.5 * tanh(0.5 * sums),
    "relu": lambda sums: sums.apply("Max", 0.0),
    "tanh": tanh,
}


class Output(NamedTuple):
    numbers: Value
    labels: Value | None = None  # where they need not be the classes with the top scores


def predicted(predictor: Part, X: Value) -> Output:
    return translator_of(predictor, _PREDICTORS)(predictor, X)


def _from_sums(predictor: Part, sums: Value, width: int) -> Output:
    """One sum scores the second of two classes."""
    if predictor.gives == "values":
        return Output(exp(sums) if predictor.log_link else sums)
    if width > 1:
        return Output(softmax(sums) if predictor.gives == "probabilities" else sums)
    margins = sums * np.array([-1, 1])
    if predictor.gives == "margins":
        return Output(margins)
    return Output(1 / (1 + exp(minimum(-margins, 700))))


def _layers(network: Part, X: Value) -> Output:
    for layer, (weights, offsets) in enumerate(zip(network.weights, network.offsets, strict=True)):
        X = (_ACTIVATIONS[network.activation](X) if layer else X) @ weights + offsets
    return _from_sums(network, X, len(network.offsets[-1]))


def _trees(trees: Part, X: Value) -> Output:
    return Output(leaf_sums(trees.arrays, X) / len(trees.arrays["tree_splits"]))


def _boosted_trees(trees: Part, X: Value) -> Output:
    sums = trees.offset + trees.scale * leaf_sums(trees.forest, X)
    return _from_sums(trees, sums, int(trees.forest["width"][0]))


def _gaussians(bayes: Part, X: Value) -> Output:
    distances = []
    for means, precisions in zip(bayes.means, bayes.precisions, strict=True):
        distances.append(((X - means) * (X - means)) @ precisions[:, None])
    distance, farthest = X.graph.side_by_side(distances), float(np.finfo(float).max)
    return Output(softmax(bayes.offsets - (distance < farthest).choose(distance, farthest)))


def _similarities(kernel: Part, X: Value, chosen: slice) -> Value:
    """(rows, vectors), for the chosen support vectors."""
    vectors = kernel.vectors[chosen]
    if kernel.name == "rbf":
        # The terms of -gamma |x - v|², about the centre, where they cancel least.
        centre = kernel.vectors.mean(axis=0)
        X, vectors = X - centre, vectors - centre
        terms = np.column_stack([2 * vectors, -np.ones(len(vectors)), -(vectors**2).sum(axis=1)])
        extended = X.graph.side_by_side([X, (X * X).across("Sum"), X.graph.for_each_row(1.0)])
        return exp(extended @ (kernel.gamma * terms.T))
    products: Value = X @ vectors.T
    if kernel.name == "linear":
        return products
    base = products * kernel.gamma + kernel.coef0
    return tanh(base) if kernel.name == "sigmoid" else base.apply("Pow", kernel.degree)


def _weighed(machine: Part, X: Value, chosen: slice) -> Value:
    coefficients: Array = machine.coefficients[chosen]
    if not len(coefficients):
        return X.graph.for_each_row(np.zeros(coefficients.shape[1]))
    return _similarities(machine.kernel, X, chosen) @ coefficients


def _support_vectors(machine: Part, X: Value) -> Output:
    """There is a sum for each pair of classes, which favours the first if it is positive."""
    classes = len(machine.counts)
    if classes <= 2:
        sums = _weighed(machine, X, slice(None)) + machine.intercepts
        return (
            Output(sums * np.array([1, -1]), (sums <= 0).as_number()) if classes else Output(sums)
        )
    graph, (first, second) = X.graph, np.triu_indices(classes, 1)
    ends = pairwise([0, *machine.counts.cumsum()])
    parts = graph.side_by_side([_weighed(machine, X, slice(*each)) for each in ends])
    sums = parts.columns(first * (classes - 1) + second - 1)
    sums = sums + parts.columns(second * (classes - 1) + first) + machine.intercepts
    contests = np.argsort(np.append(first, second), kind="stable").reshape(classes, -1)

    def by_class(as_first: Value, as_second: Value) -> Value:
        return graph.side_by_side([as_first, as_second]).columns(contests).across("Sum", 2, False)

    wins, lead = by_class((sums > 0).as_number(), (sums <= 0).as_number()), by_class(sums, -sums)
    margins = wins + lead / (3 * (abs(lead) + 1))
    return Output(margins, highest(margins if machine.break_ties else wins))


_PREDICTORS: dict[str, Callable[[Part, Value], Output]] = {
    "same_answer": lambda constant, X: Output(X.graph.for_each_row(constant.answer)),
    "layers": _layers,
    "trees": _trees,
    "boosted_trees": _boosted_trees,
    "gaussians": _gaussians,
    "support_vectors": _support_vectors,
}
