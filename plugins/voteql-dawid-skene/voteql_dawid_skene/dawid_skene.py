"""`dawid_skene(...)`: the model of 1979, with a table of mistakes for each voter."""

import numpy as np

from voteql.plugin import (
    CLASSIFICATION,
    Array,
    HeldOut,
    Learned,
    Option,
    TrainedRule,
    Votes,
    check_cancelled,
    normalised,
    options,
    softmax,
)
from voteql_dawid_skene.tables import Incidence, row_weights

_SETTLED = 1e-5  # the largest change in any row's probabilities
_MOST_CELLS = 50_000_000


def fit(held: HeldOut, rounds: int, smoothing: float) -> Learned:
    """Expectation-maximisation, from the plain vote."""
    votes = held.votes.sparse()
    if (cells := votes.n_members * votes.n_classes**2) > _MOST_CELLS:
        raise ValueError(
            f"its tables would have {cells:,} cells, and the limit is {_MOST_CELLS:,}; "
            "`consensus` has no such limit"
        )
    incidence, weights = Incidence(votes, votes.members, votes.n_members), row_weights(held, votes)
    beliefs = normalised(votes.counts())
    for _ in range(rounds):
        check_cancelled()
        prior, confusion = _estimate(incidence, beliefs * weights, smoothing)
        beliefs, before = _beliefs(incidence, prior, confusion), beliefs
        if np.abs(beliefs - before).max() < _SETTLED:
            break
    reliability = np.einsum("vcc,c->v", confusion, prior)
    return Learned({"prior": prior, "confusion": confusion}, figures={"reliability": reliability})


def _estimate(incidence: Incidence, truths: Array, smoothing: float) -> tuple[Array, Array]:
    """The classes' shares, and (voters, classes, answers) of how often each answer is given."""
    classes = truths.shape[1]
    # Imagined answers that lean to the truth, so that a voter with few is taken to beat chance.
    imagined = smoothing * (np.eye(classes) + 1 / classes)
    confusion = incidence.by_table(truths).transpose(0, 2, 1) + imagined
    prior = np.einsum("rc->c", truths) + smoothing
    return prior / prior.sum(), confusion / confusion.sum(axis=2, keepdims=True)


def _beliefs(incidence: Incidence, prior: Array, confusion: Array) -> Array:
    return softmax(np.log(prior) + incidence.by_row(np.log(confusion).transpose(0, 2, 1)))


def posterior(votes: Votes, learned: Learned, **_: object) -> Array:
    """Each class's probability, if the voters err independently. A new voter is an average one."""
    cast, known = votes.sparse(), learned.arrays["confusion"]
    confusion = np.concatenate([known, known.mean(axis=0, keepdims=True)])
    incidence = Incidence(cast, cast.members % len(confusion), len(confusion))
    return _beliefs(incidence, learned.arrays["prior"], confusion)


DAWID_SKENE = TrainedRule(
    name="dawid_skene",
    summary="Dawid and Skene's vote, which learns each voter's mistakes with no target",
    tasks=CLASSIFICATION,
    options=(
        Option("rounds", options.whole(1, 10_000), 100, "the most rounds of estimation"),
        Option("smoothing", options.POSITIVE, 1.0, "how much to doubt few answers"),
    ),
    modules=("scipy.sparse",),
    reads="labels",
    supervised=False,
    sparse=True,
    fit=fit,
    combine=posterior,
)
