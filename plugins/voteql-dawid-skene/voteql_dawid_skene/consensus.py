"""`consensus(...)`: the mean of three models of a crowd, which fail on different crowds.

Each voter has a skill: its chance of being right. A voter with enough votes also has a table,
which corrects that for the classes that it confuses or favours. The three models are:

- mixed: a row is of a clear or a contested kind, with tables for each. Voters who all stumble on
  the same hard rows are then not taken for independent witnesses.
- even: one kind of row, and equally likely classes, so that a rare class is not explained away.
- plain: the mixed model's skills alone, which is steadiest where each voter has few votes.

A state is a class and a kind, and arrays of states are (rows, kinds × classes).
"""

from typing import NamedTuple

import numpy as np

from voteql.plugin import (
    CLASSIFICATION,
    Array,
    HeldOut,
    Learned,
    Option,
    SparseVotes,
    TrainedRule,
    Votes,
    check_cancelled,
    normalised,
    options,
    softmax,
)
from voteql_dawid_skene.tables import Incidence, row_weights

_SETTLED = 1e-4  # the mean change in a row's probabilities
_CELLS_PER_VOTE = 16  # a table with more would stay empty, and memory would outgrow the votes
_MOST_DOUBT = 1_000
# For each class, the votes that a table imagines to follow the voter's skill.
_MIXED_DOUBT, _EVEN_DOUBT = 5.0, 0.75


class _Model(NamedTuple):
    skill: Array  # for each voter, and last for a new one
    corrections: Array  # (tables, answers, states): added to the logarithm that skill alone gives
    shares: Array  # of the states


class _Crowd:
    def __init__(self, votes: SparseVotes, tabled: Array) -> None:
        """`tabled` lists the voters that have a table."""
        self.votes, self.tabled = votes, tabled
        self.cells = votes.rows * votes.n_classes + votes.values
        table_of = np.full(votes.n_members + 1, -1)
        table_of[tabled] = np.arange(len(tabled))
        self.incidence = Incidence(votes, table_of[votes.members], len(tabled))

    def beliefs(self, model: _Model) -> Array:
        """Each state's probability."""
        logs = self.incidence.by_row(model.corrections) + np.log(model.shares)
        by_kind = logs.reshape(self.votes.n_rows, -1, self.votes.n_classes)
        by_kind += self._support(model.skill)[:, None]
        return softmax(logs)

    def consensus(self, mixed: _Model, even: _Model) -> Array:
        plain = softmax(self._support(mixed.skill) + np.log(self.by_class(mixed.shares[None])))
        return (self.by_class(self.beliefs(mixed)) + self.beliefs(even) + plain) / 3

    def by_class(self, states: Array) -> Array:
        kinds = states.reshape(len(states), -1, self.votes.n_classes)
        return np.asarray(sum(kinds.transpose(1, 0, 2)))

    def _support(self, skill: Array) -> Array:
        """(rows, classes): the log odds of the voters who chose each class."""
        votes = self.votes
        odds = np.log(skill / _chance_of_each_mistake(skill, votes.n_classes))
        sums = np.bincount(self.cells, odds[votes.members], votes.n_rows * votes.n_classes)
        return sums.reshape(votes.n_rows, votes.n_classes)


class _Estimator:
    def __init__(self, held: HeldOut, rounds: int) -> None:
        self.votes = votes = held.votes.sparse()
        self.rounds, self.weights = rounds, row_weights(held, votes)
        self.cast = np.bincount(votes.members, self.weights[votes.rows, 0], votes.n_members + 1)
        self.crowd = _Crowd(
            votes, np.flatnonzero(_CELLS_PER_VOTE * self.cast >= votes.n_classes**2)
        )
        counts = votes.counts()
        self.plain_vote, self.doubt = normalised(counts), _doubt_in_skills(votes, counts)

    def mixed(self) -> _Model:
        vote = self.plain_vote
        start = np.hstack([vote * vote, vote * (1 - vote)])
        # The votes' own shares count too, which keeps one class from swallowing the hard rows.
        voted = (vote * self.weights).sum(axis=0)
        return self._converged(start, _MIXED_DOUBT, voted)

    def even(self) -> _Model:
        return self._converged(self.plain_vote, _EVEN_DOUBT, None)

    def skill(self, truths: Array) -> Array:
        """Each voter's share of right votes, drawn towards the crowd's."""
        right = np.bincount(self.votes.members, truths.take(self.crowd.cells), len(self.cast))
        usual = (right.sum() + 1) / (self.cast.sum() + 1.5)
        return np.asarray((right + self.doubt * usual) / (self.cast + self.doubt))

    def _converged(self, beliefs: Array, doubt: float, voted: Array | None) -> _Model:
        """Expectation-maximisation. Without `voted`, the states stay equally likely."""
        for _ in range(self.rounds):
            check_cancelled()
            states = beliefs * self.weights
            skill = self.skill(self.crowd.by_class(states))
            shares = np.ones(states.shape[1]) if voted is None else _shares(states, voted)
            model = _Model(skill, self._corrections(states, skill, doubt), shares)
            beliefs, before = self.crowd.beliefs(model), beliefs
            if np.abs(beliefs - before).sum() < _SETTLED * len(beliefs):
                break
        return model

    def _corrections(self, states: Array, skill: Array, doubt: float) -> Array:
        classes, skill = self.votes.n_classes, skill[self.crowd.tabled, None, None]
        is_right = np.tile(np.eye(classes, dtype=bool), states.shape[1] // classes)
        expected = np.where(is_right, skill, _chance_of_each_mistake(skill, classes))
        counts = self.crowd.incidence.by_table(states) + doubt * classes * expected
        return np.asarray(np.log(counts / counts.sum(axis=1, keepdims=True) / expected))


def _chance_of_each_mistake(skill: Array, n_classes: int) -> Array:
    return (1 - skill) / max(n_classes - 1, 1)


def _shares(states: Array, voted: Array) -> Array:
    totals = np.einsum("rs->s", states).reshape(-1, len(voted)) + 0.1
    classes = totals.sum(axis=0) + voted + 1
    return np.ravel(totals / totals.sum(axis=0) * classes / classes.sum())


def _doubt_in_skills(votes: SparseVotes, counts: Array) -> float:
    """How many of its own votes outweigh what the crowd says of a voter's skill.

    It is Bühlmann's ratio of the variance within voters to that between them, in how far each vote
    agrees with its row's others. Where voters differ only by luck, they all get about one skill.
    """
    others = counts.sum(axis=1)[votes.rows] - 1
    agreement = (counts[votes.rows, votes.values] - 1)[others > 0] / others[others > 0]
    voters = votes.members[others > 0]
    cast = np.bincount(voters)
    total, active = len(voters), np.count_nonzero(cast)
    if not 1 < active < total:
        return _MOST_DOUBT
    means = np.bincount(voters, agreement) / np.maximum(cast, 1)
    within = np.square(agreement - means[voters]).sum() / (total - active)
    between = cast @ np.square(means - agreement.mean()) - (active - 1) * within
    between /= total - cast @ cast / total
    return float(np.clip(within / between, 1, _MOST_DOUBT)) if between > 0 else _MOST_DOUBT


def fit(held: HeldOut, rounds: int) -> Learned:
    estimator = _Estimator(held, rounds)
    models = {"mixed": estimator.mixed(), "even": estimator.even()}
    arrays = {"tabled": estimator.crowd.tabled}
    for name, model in models.items():
        arrays |= {f"{name}.{part}": array for part, array in model._asdict().items()}
    truths = estimator.crowd.consensus(**models) * estimator.weights
    return Learned(arrays, figures={"reliability": estimator.skill(truths)[:-1]})


def combine(votes: Votes, learned: Learned, **_: object) -> Array:
    mixed, even = (
        _Model(*(learned.arrays[f"{name}.{part}"] for part in _Model._fields))
        for name in ("mixed", "even")
    )
    return _Crowd(votes.sparse(), learned.arrays["tabled"]).consensus(mixed, even)


CONSENSUS = TrainedRule(
    name="consensus",
    summary="a vote that learns how far to trust each voter, with no target",
    tasks=CLASSIFICATION,
    options=(Option("rounds", options.whole(1, 10_000), 50, "the most rounds of estimation"),),
    modules=("scipy.sparse",),
    reads="labels",
    supervised=False,
    sparse=True,
    fit=fit,
    combine=combine,
)
