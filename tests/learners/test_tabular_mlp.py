"""`tabular_mlp` and `ramps`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.learners.fitting import Splits, fit, table
from voteql.builtin.steps.ramps import RAMPS
from voteql.plugin import Feature, Training


def test_its_steps_are_those_of_adamw_at_a_cyclic_rate():
    X, y = table(0, rows=50)
    steps, peak, decay = 12, 0.05, 0.5
    given = {"layers": (4,), "batch_size": 50, "weight_decay": decay, "sparsity": 0.0}
    start = fit("tabular_mlp", X, y, epochs=1, learning_rate=0.0, **given)
    terms = [start.weights[0], start.offsets[0], start.weights[1], start.offsets[1]]
    means, squares = [0] * 4, [0] * 4
    for step in range(1, steps + 1):
        hidden = np.maximum(X @ terms[0] + terms[1], 0)
        error = (hidden @ terms[2] + terms[3] - y[:, None]) / len(y)
        back = error @ terms[2].T * (hidden > 0)
        rate = peak * (1 - np.cos(2 * np.pi * np.log2(1 + 3 * (step - 0.5) / steps))) / 2
        for at, slope in enumerate([X.T @ back, back.sum(0), hidden.T @ error, error.sum(0)]):
            means[at] = 0.9 * means[at] + 0.1 * slope
            squares[at] = 0.95 * squares[at] + 0.05 * slope**2
            move = means[at] / (1 - 0.9**step) / (np.sqrt(squares[at] / (1 - 0.95**step)) + 1e-8)
            terms[at] = terms[at] * (1 - rate * decay) - rate * move
    ours = fit("tabular_mlp", X, y, epochs=steps, learning_rate=peak, **given)
    assert_allclose(ours.weights[0], terms[0], atol=1e-4)
    assert_allclose(ours.weights[1], terms[2], atol=1e-4)


def test_sparsity_drops_the_columns_of_noise():
    X, y = table(0, rows=2_000, columns=8)
    sizes = np.linalg.norm(fit("tabular_mlp", X, y, sparsity=0.2).weights[0], axis=1)
    assert sizes[2:7].max() < sizes[[0, 1, 7]].min() / 10


def embedded(X, new, kinds, bins):
    features = tuple(Feature(str(at), kind) for at, kind in enumerate(kinds))
    training = Training(X, np.zeros(len(X)), None, (), features, 0, Splits(len(X)))
    return RAMPS.fit(training, bins=bins).transformer.transform(np.array(new, float))


def test_ramps_scales_by_the_quartiles_and_ramps_between_the_quantiles():
    X = np.column_stack([np.arange(101.0), np.arange(101) % 2, np.ones(101)])
    found = embedded(
        X, [[50, 0, 1], [60, 0, 1], [-1e300, 0, 1]], ["number", "indicator", "number"], 4
    )
    assert found[:, 0] == pytest.approx([0, 0.2 / np.sqrt(1 + 0.04 / 9), -3])
    assert_allclose(found[:, 3:] + 0.5, [[1, 1, 0, 0], [1, 1, 0.4, 0], [0, 0, 0, 0]])


def test_a_wide_table_gets_fewer_ramps():
    X = np.random.default_rng(0).normal(size=(40, 100))
    assert embedded(X, X, ["number"] * 100, 16).shape == (40, 300)
