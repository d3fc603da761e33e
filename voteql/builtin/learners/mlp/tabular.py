"""`tabular_mlp`: a network trained in RealMLP's manner, at a cyclic rate for a fixed time."""

import numpy as np

from voteql.builtin.learners import estimates
from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.mlp.widths import WIDTHS
from voteql.plugin import Learner, Needs, Option, Training, options


def _fit(
    training: Training,
    layers: tuple[int, ...],
    epochs: int,
    batch_size: int,
    learning_rate: float,
    weight_decay: float,
    sparsity: float,
) -> Layers:
    from voteql.builtin.learners.mlp.network import Network

    network = Network(training, layers, "relu", alpha=0, precision=np.float32)
    network.cyclic_adam(epochs, batch_size, learning_rate, weight_decay, sparsity)
    return network.layers()


TABULAR_MLP = Learner(
    name="tabular_mlp",
    summary="a neural network for tables, best after `ramps`",
    options=(
        Option("layers", WIDTHS, (64, 64), "the hidden layers' widths"),
        Option("epochs", options.whole(1, 100_000), 40, "how many passes over the rows"),
        Option("batch_size", options.whole(), 128, "the rows of one step"),
        Option("learning_rate", options.POSITIVE, 0.01, "the size of the steps at their largest"),
        Option("weight_decay", options.NOT_NEGATIVE, 0.1, "shrinks all the weights"),
        Option("sparsity", options.NOT_NEGATIVE, 0.05, "shrinks those of weak columns to nothing"),
        options.SEED,
    ),
    modules=("voteql.builtin.learners.mlp.network",),
    fit=_fit,
    estimate=lambda shape, layers, epochs, **given: estimates.network(shape, layers, epochs),
    needs=Needs(scaled=True, scaled_target=True),
    takes_weights=True,
)
