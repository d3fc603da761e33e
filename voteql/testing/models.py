"""What every definition must do, seen through a model that uses it."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import voteql
from voteql.core.decision import Decision
from voteql.kinds.common.single_fit import NestedFit, SingleFitNode
from voteql.testing.trials import Trial, alike, require, unwritten

_ROUNDING = 1e-6  # allows for single precision, and for matrix products of other shapes


def it_runs(trial: Trial) -> None:
    """The engine itself refuses outputs of the wrong shape, and any that are not finite."""
    decision = trial.decision.take(np.flatnonzero(~trial.decision.rejected))
    require(len(decision.prediction), "it rejects every row")
    if trial.classes:
        known = np.isin(decision.prediction, range(trial.classes))
        require(known.all(), "a prediction is not the index of a class")
    if trial.node.gives == "probabilities" and (scores := decision.scores) is not None:
        sound = scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-5)
        require(sound, "probabilities must be from 0, and sum to 1 in each row")


def it_is_deterministic(trial: Trial) -> None:
    cure = "draw every random number from the seed that it is given"
    require(alike(trial.answers(trial.fitted), trial.decision), f"two predictions differ; {cure}")
    again = trial.answers(trial.fit(jobs=2))
    require(alike(again, trial.decision), f"a second fit, with two threads, differs; {cure}")


def rows_are_independent(trial: Trial) -> None:
    frame = trial.frames()[1]
    for rows in (np.arange(len(frame))[::-1], np.arange(7), np.array([3]), np.array([11])):
        require(
            alike(
                trial.answers(trial.fitted, frame.take(rows)), trial.decision.take(rows), _ROUNDING
            ),
            "a row's answer depends on the other rows of its batch",
        )


def inputs_are_not_written(trial: Trial) -> None:
    train, test = trial.frames()
    if not trial.node.unweighted_learners:
        train = replace(train, weights=np.linspace(0.5, 2, len(train)))
    with unwritten(train, "fitting wrote to its training rows, which other fits share"):
        fitted = trial.fit(train)
    with unwritten(test, "predicting wrote to its rows, which other members share"):
        trial.answers(fitted, test)


def sample_weights_are_honoured(trial: Trial) -> None:
    if trial.node.unweighted_learners or not isinstance(trial.node, SingleFitNode):
        return
    train = trial.frames()[0]
    weights = np.where(train.y > np.quantile(train.y, 0.4), 10, 0.1)
    if alike(trial.answers(trial.fit(replace(train, weights=weights))), trial.decision, _ROUNDING):
        # Only a model that learns nothing from the target may ignore them.
        other = replace(train, rows=np.where(weights > 1, train.rows, train.rows[::-1]))
        learns = not alike(trial.answers(trial.fit(other)), trial.decision)
        require(not learns, "it claims to take sample weights, and they change nothing")


def smaller_fits_are_nested(trial: Trial) -> None:
    node = trial.node
    if not isinstance(node, SingleFitNode) or node.steps or (node.count or 0) < 2:
        return
    size, largest, frame = (node.count or 0) // 2, trial.fitted, trial.frames()[1]
    alone = trial.answers(trial.fit(node=node.sized(size)))
    assert isinstance(largest, NestedFit)
    parts = [*largest.decide_each(frame, [size]), largest.first(size).decide(frame)]
    require(
        all(alike(_untied(part), _untied(alone)) for part in parts),
        f"the first {size} of a larger fit differ from a fit of {size}, so it is not `nested`",
    )


def _untied(decision: Decision) -> Decision:
    """A generator's ties are drawn by its size."""
    return replace(decision, rejected=decision.rejected | decision.tied)


def it_can_be_a_member(trial: Trial) -> None:
    member = f"(({trial.model}) else dummy)" if trial.node.rejects else f"({trial.model})"
    spec = (
        f"{trial.settings}evaluate holdout(0.3)\nlet it = {member}\n"
        f"{'hard' if trial.classes else 'mean'}(bag(it, n=2), stack(it, dummy -> lr, cv=2))"
    )
    voteql.run(spec, trial.untidy_table, jobs=2)


def it_saves_and_loads(trial: Trial) -> None:
    table = trial.untidy_table
    model = voteql.fit(trial.settings + trial.model, table)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.vqm"))
        loaded = voteql.load(path)
    before, after = model.decide(table), loaded.decide(table)
    require(alike(before, after), "the loaded model answers differently")


CHECKS = (
    it_is_deterministic,
    rows_are_independent,
    inputs_are_not_written,
    sample_weights_are_honoured,
    smaller_fits_are_nested,
    it_can_be_a_member,
    it_saves_and_loads,
)
