"""What a run hands over to be judged: every listed model's held-out decisions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from voteql.core.decision import Decision
from voteql.core.truth import Costs
from voteql.core.votes import Array, Gives
from voteql.data.dataset import Dataset
from voteql.data.schema import Schema
from voteql.plugin.metric import Metric

Role = Literal["ensemble", "member", "baseline"]
SchemeKind = Literal["kfold", "holdout", "given", "time", "test"]
ByFold = tuple[float | None, ...]


@dataclass(frozen=True)
class Fold:
    rows: Array  # positions in `Evaluation.tested`
    trained_on: int  # how many rows


@dataclass(frozen=True)
class Overlap:
    """The rows of a test table that equal a training row, target and all."""

    rows: Array  # a flag for each row of `Evaluation.tested`
    by_chance: bool  # no more than the training rows' own repeats would lead one to expect


@dataclass(frozen=True, eq=False)
class Outcome:
    """One row of the leaderboard. Tuples of decisions and figures have an entry for each fold."""

    name: str
    role: Role
    gives: Gives
    can_reject: bool
    # To bound memory, a very large run keeps no class scores in its members' decisions.
    decisions: tuple[Decision, ...]
    metrics: Mapping[str, ByFold]  # over the answered rows
    fit_seconds: float  # of all the work it needs, shared or cached work included
    fits: int = 0  # how many fits that work is
    members: tuple[str, ...] = ()  # the names of other outcomes
    rivals: tuple[str, ...] = ()  # the members under its own `threshold`, where those are listed
    member_weights: tuple[float, ...] = ()  # one for each member, if fixed or learned; sum to 1
    learned_weights: bool = False  # then they are means over the folds
    averages: bool = False  # its value is the weighted mean of its members' values
    # For a fixed rule: fold -> its decision without each member in turn.
    leave_one_out: Callable[[int], Sequence[Decision]] | None = None
    out_of_bag: float | None = None  # by the first metric
    curve: Mapping[int, float] = field(default_factory=dict)  # size -> mean of the first metric
    thresholds: ByFold = ()  # set by `reject risk`; None where none passed
    learned: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # each fold's, by name
    has_threshold: bool = False
    interval_level: float | None = None
    branches: tuple[str, ...] = ()  # a route's conditions, and then "else"
    branch_taken: Array | None = None  # for each row of `Evaluation.tested`
    # Column -> how much worse the first metric is with that column shuffled.
    importance: Mapping[str, ByFold] = field(default_factory=dict)
    voters: tuple[str, ...] = ()  # a rule's members; one that is a column goes by that name
    reads_votes: bool = False  # they are all columns of labels, or a long table's values
    # What a trained rule reports, as means over the folds: a number, or one for each of `voters`.
    figures: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    """Without a target (only `column[...]` voters), `tested.y` is None and there are no metrics."""

    spec: str
    source: str  # the table's name
    schema: Schema
    rows: int  # kept in the training table
    tested: Dataset  # the training table, or the test file
    scheme: SchemeKind
    description: str  # such as "5-fold cross-validation, stratified"
    repeats: int  # the folds of one repeat are adjacent
    folds: tuple[Fold, ...]
    metrics: tuple[str, ...]  # the first one ranks
    definitions: Mapping[str, Metric]  # of every metric that was installed
    outcomes: tuple[Outcome, ...]  # ensembles in the spec's order, members, the baseline
    seed: int
    fits_run: int
    fits_cached: int
    versions: Mapping[str, str]
    guessed: tuple[str, ...] = ()  # which of "target" and "task" the user left open
    dominant_class: tuple[str, float] | None = None  # and its share, if it chose the first metric
    overlap: Overlap | None = None
    costs: Costs | None = None
    notes: tuple[str, ...] = ()
    # Where only some rows have a target: those that no fold tests, answered after the folds.
    unscored: Evaluation | None = None

    @property
    def folds_train_each_other(self) -> bool:
        return self.scheme in ("kfold", "given") and self.tested.times is None
