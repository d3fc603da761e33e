"""`mlp`: a neural network. scikit-learn fits it under the less usual options."""

from typing import Any

import numpy as np

from voteql.builtin.learners import estimates
from voteql.builtin.learners.layers import ACTIVATIONS, Layers
from voteql.builtin.learners.mlp.widths import WIDTHS
from voteql.builtin.learners.shortcuts import with_shortcut
from voteql.plugin import (
    Gives,
    Needs,
    Option,
    Training,
    check_cancelled,
    estimator_learner,
    fit_estimator,
    note,
    options,
)

_EPOCHS = 200


class _Interruptible(np.random.RandomState):
    """Each epoch starts with a shuffle, which is the only call that it makes to outside code."""

    def shuffle(self, x: Any) -> None:
        check_cancelled()
        super().shuffle(x)


def _train(estimator: Any, training: Training) -> Layers:
    if estimator.solver == "lbfgs":  # it has no epochs to stop after
        estimator.set_params(early_stopping=False)
    estimator.set_params(random_state=_Interruptible(training.seed))
    # scikit-learn's own validation split fails on few rows and on a class of one.
    fitted = fit_estimator(estimator, training, always_split=True)
    gives: Gives = "probabilities" if training.labels else "values"
    log_link = fitted.out_activation_ == "exp"
    return Layers(fitted.coefs_, fitted.intercepts_, gives, fitted.activation, log_link)


def _fit(
    training: Training,
    solver: str,
    max_iter: int,
    batch_size: int | str,
    learning_rate_init: float,
    **shape: Any,
) -> Layers:
    from voteql.builtin.learners.mlp.network import Network

    network = Network(training, **shape)
    if solver == "lbfgs":
        converged = network.lbfgs(max_iter)
    else:
        batch = 200 if batch_size == "auto" else int(batch_size)
        converged = network.adam(max_iter, batch, learning_rate_init)
    if not converged and max_iter >= _EPOCHS:  # a lower limit is a budget that somebody chose
        note("not converged", "was still improving when it stopped: raise `max_iter`")
    return network.layers()


_WRAPPED = estimator_learner(
    "mlp",
    "a neural network",
    classifier="sklearn.neural_network:MLPClassifier",
    regressor="sklearn.neural_network:MLPRegressor",
    options=(
        Option("layers", WIDTHS, (100,), "the hidden layers' widths", ("hidden_layer_sizes",)),
        Option("activation", options.one_of(*ACTIVATIONS), "relu", "the function between layers"),
        Option("alpha", options.NOT_NEGATIVE, 1e-4, "the penalty on large weights"),
        Option("learning_rate_init", options.POSITIVE, 1e-3, "the size of the first steps"),
        Option("max_iter", options.whole(), _EPOCHS, "the most epochs"),
        Option("solver", options.one_of("adam", "lbfgs", "sgd"), "adam", "lbfgs suits few rows"),
        Option("batch_size", options.whole() | options.one_of("auto"), "auto", "auto is 200 rows"),
        Option("early_stopping", options.FLAG, False, "stop when held-out rows stop improving"),
    ),
    train=_train,
    gives="probabilities",
    takes_weights=True,
    estimate=estimates.network,
    needs=Needs(scaled=True, scaled_target=True),
)
MLP = with_shortcut(
    _WRAPPED,
    _fit,
    ("layers", "activation", "alpha", "learning_rate_init", "max_iter", "solver", "batch_size"),
    modules=("voteql.builtin.learners.mlp.network",),
    suits=lambda task, given: given.get("solver") != "sgd",
)
