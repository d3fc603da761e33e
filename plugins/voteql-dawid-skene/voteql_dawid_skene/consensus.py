"""`consensus(...)`: the mean of three models of a crowd, which fail on different crowds.

Each voter has a skill: its chance of being right. A voter with enough votes also has a table,
which leaves that skill as it shows which classes it confuses. The three models are:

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
    parallel_map,
    softmax,
)
from voteql_dawid_skene.tables import Incidence, row_weights

_SETTLED = 2e-3  # the mean change in a row's probabilities of the classes
_CELLS_PER_VOTE = 16  # a table with more would stay empty, and memory would outgrow the votes
_MOST_DOUBT = 1_000
# For each class, the votes that a table imagines to follow the voter's skill.
_MIXED_DOUBT, _EVEN_DOUBT = 5.0, 0.75


class _Model(NamedTuple):
    skill: Array  # for each voter, and last for a new one
    tables: Array  # (tables, answers, states): the logarithm of each answer's chance
    shares: Array  # of the states


class _Crowd:
    def __init__(self, votes: SparseVotes, tabled: Array) -> None:
        """`tabled` lists the voters that have a table."""
        self.votes, self.tabled = votes, tabled
        table_of = np.full(votes.n_members + 1, -1)
        table_of[tabled] = np.arange(len(tabled))
        self.incidence = Incidence(votes, table_of[votes.members], len(tabled))
        self.untabled = np.flatnonzero(table_of[votes.members] < 0)

    def beliefs(self, model: _Model) -> Array:
        """Each state's probability."""
        logs = self.incidence.by_row(model.tables)
        logs += np.log(model.shares)
        if len(self.untabled):
            support = self._support(model.skill, self.untabled)
            for kind in self._kinds(logs):
                kind += support
        return softmax(logs)

    def consensus(self, mixed: _Model, even: _Model) -> Array:
        shares = self.by_class(mixed.shares[None])
        plain = softmax(self._support(mixed.skill, slice(None)) + np.log(shares))
        return np.asarray((self.by_class(self.beliefs(mixed)) + self.beliefs(even) + plain) / 3)

    def by_class(self, states: Array) -> Array:
        return np.asarray(sum(self._kinds(states)))

    def right(self, states: Array, by_table: Array) -> Array:
        """How many of each voter's votes are right, given the sums of `states` by table."""
        votes, some = self.votes, self.untabled
        rows, answers = votes.rows[some], votes.values[some]
        chances = np.sum([kind[rows, answers] for kind in self._kinds(states)], axis=0)
        right = np.bincount(votes.members[some], chances, votes.n_members + 1).astype(float)
        right[self.tabled] = np.einsum("tcc->t", self.by_class(by_table))
        return right

    def _kinds(self, states: Array) -> list[Array]:
        classes = self.votes.n_classes
        return [states[..., at : at + classes] for at in range(0, states.shape[-1], classes)]

    def _support(self, skill: Array, some: Array | slice) -> Array:
        """(rows, classes): the log odds of the voters who cast those votes for each class."""
        votes = self.votes
        odds = np.log(skill / _chance_of_each_mistake(skill, votes.n_classes))
        cells = votes.values[some].astype(np.intp) * votes.n_rows + votes.rows[some]
        sums = np.bincount(cells, odds[votes.members[some]], votes.n_rows * votes.n_classes)
        return sums.reshape(votes.n_classes, votes.n_rows).T


class _Estimator:
    def __init__(self, held: HeldOut, rounds: int, gold: bool) -> None:
        self.votes = votes = held.votes.sparse()
        self.rounds, self.weights = rounds, row_weights(held, votes)
        self.cast = np.bincount(votes.members, self.weights[votes.rows, 0], votes.n_members + 1)
        tabled = np.flatnonzero(_CELLS_PER_VOTE * self.cast >= votes.n_classes**2)
        self.crowd, counts = _Crowd(votes, tabled), votes.counts()
        self.plain_vote = normalised(np.asfortranarray(counts))
        self.doubt = _doubt_in_skills(votes, counts)
        self.known = np.flatnonzero(held.y >= 0) if gold else np.empty(0, dtype=int)
        self.is_true = np.eye(votes.n_classes)[held.y[self.known].astype(int)]

    def mixed(self) -> _Model:
        vote = self.plain_vote
        start = np.hstack([vote * vote, vote * (1 - vote)])
        # The votes' own shares count too, which keeps one class from swallowing the hard rows.
        voted = (vote * self.weights).sum(axis=0)
        return self._converged(start, _MIXED_DOUBT, voted)

    def even(self) -> _Model:
        return self._converged(self.plain_vote, _EVEN_DOUBT, None)

    def estimate(self, beliefs: Array, doubt: float, voted: Array | None) -> _Model:
        """Without `voted`, the states are equally likely."""
        states, classes = beliefs * self.weights, self.votes.n_classes
        kinds = states.shape[1] // classes
        possible = (beliefs[self.known] + 1e-12) * np.tile(self.is_true, kinds)
        states[self.known] = normalised(possible) * self.weights[self.known]
        counts = self.crowd.incidence.by_table(states)
        right = self.crowd.right(states, counts)
        usual = (right.sum() + 1) / (self.cast.sum() + 1.5)
        skill = (right + self.doubt * usual) / (self.cast + self.doubt)

        own = skill[self.crowd.tabled, None, None]
        is_right = np.tile(np.eye(classes, dtype=bool), kinds)
        counts += doubt * classes * np.where(is_right, own, _chance_of_each_mistake(own, classes))
        tables = np.log(counts / np.einsum("tas->ts", counts)[:, None])
        shares = np.ones(states.shape[1]) if voted is None else _shares(states, voted)
        return _Model(skill, tables, shares)

    def _converged(self, beliefs: Array, doubt: float, voted: Array | None) -> _Model:
        """Expectation-maximisation."""
        for _ in range(self.rounds):
            check_cancelled()
            model = self.estimate(beliefs, doubt, voted)
            beliefs, before = self.crowd.beliefs(model), beliefs
            if np.abs(self.crowd.by_class(beliefs - before)).sum() < _SETTLED * len(beliefs):
                break
        return model


def _chance_of_each_mistake(skill: Array, n_classes: int) -> Array:
    return np.asarray((1 - skill) / max(n_classes - 1, 1))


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


def fit(held: HeldOut, rounds: int, gold: bool) -> Learned:
    estimator = _Estimator(held, rounds, gold)
    mixed, even = parallel_map(lambda fitted: fitted(), [estimator.mixed, estimator.even])
    arrays = {"tabled": estimator.crowd.tabled}
    for name, model in (("mixed", mixed), ("even", even)):
        arrays |= {f"{name}.{part}": array for part, array in model._asdict().items()}
    agreed = estimator.estimate(estimator.crowd.consensus(mixed, even), _EVEN_DOUBT, None)
    return Learned(arrays, figures={"reliability": agreed.skill[:-1]})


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
    options=(
        Option("rounds", options.whole(1, 10_000), 50, "the most rounds of estimation"),
        Option("gold", options.FLAG, False, "learn from the target too, where it is known"),
    ),
    modules=("scipy.sparse",),
    reads="labels",
    supervised=False,
    semi_supervised="gold",
    sparse=True,
    fit=fit,
    combine=combine,
)
