"""The table that `voteql predict` writes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from voteql.core.decision import Decision
from voteql.data.dataset import Dataset
from voteql.data.drift import DriftTally
from voteql.data.encoding import encode
from voteql.data.frame import Frame
from voteql.data.table import Table
from voteql.engine.scheduler import Engine
from voteql.kinds.common.fitted import Answerer
from voteql.reasons import Explainer, Reasons
from voteql.report.table_files import Values, distinct_name, spelt
from voteql.trained import TrainedModel

_CELLS_AT_ONCE = 2**23


def prediction_batches(
    trained: TrainedModel,
    batches: Iterable[Table],
    engine: Engine,
    say: Callable[[list[str]], None],
    *,
    proba: bool,
    votes: bool,
    reasons: int = 0,
) -> Iterator[dict[str, Values]]:
    """One batch at a time, so that the table need not fit in memory."""
    members = [partial(_without_scores, it) for it in trained.fitted.answerers()] if votes else []
    step = max(1_000, _CELLS_AT_ONCE // (1 + len(members) + len(trained.schema.classes)))
    said: set[tuple[str, str]] = set()
    explainer = Explainer(trained, engine) if reasons else None
    tally = DriftTally(trained.schema)
    for batch in batches:
        step = len(batch) if trained.schema.crowd else step
        for start in range(0, len(batch), step):
            rows = np.arange(start, min(start + step, len(batch)))
            table = encode(
                batch if len(batch) <= step else batch.take(rows), trained.schema, "predict"
            )
            say([note.text for note in table.notes if (note.topic, note.subject) not in said])
            said.update((note.topic, note.subject) for note in table.notes)
            tally.add_sample(table)
            decisions = trained.ask([trained.fitted.decide, *members], table, engine)
            why = _largest(explainer.reasons(table, decisions[0]), reasons) if explainer else {}
            yield _columns(trained, table, decisions, proba, why)
    say(tally.alarms())


def _largest(reasons: Reasons, count: int) -> dict[str, Values]:
    """A column with no effect is no reason."""
    order = np.argsort(-np.abs(reasons.effects), axis=1, kind="stable")[:, :count]
    effects = np.take_along_axis(reasons.effects, order, axis=1)
    columns: dict[str, Values] = {}
    for place, (named, effect) in enumerate(zip(order.T, effects.T, strict=True), start=1):
        none = np.isnan(effect) | (effect == 0)
        columns[f"reason_{place}"] = spelt(named, none, reasons.columns)
        columns[f"effect_{place}"] = np.where(none, np.nan, effect)
    return columns


def _without_scores(answerer: Answerer, frame: Frame) -> Decision:
    return replace(answerer(frame), scores=None)


def _columns(
    trained: TrainedModel,
    table: Dataset,
    decisions: list[Decision],
    proba: bool,
    reasons: dict[str, Values],
) -> dict[str, Values]:
    classes, (decision, *votes) = trained.schema.classes, decisions
    columns: dict[str, Values] = {
        "prediction": spelt(decision.prediction, decision.rejected, classes)
    }
    if classes:
        unknown = np.full(len(table), np.nan)
        confidence = decision.confidence if trained.has_probabilities else None
        columns["confidence"] = unknown if confidence is None else confidence
        columns["rejected"] = decision.rejected
    if decision.lower is not None and decision.upper is not None:
        columns |= {"lower": decision.lower, "upper": decision.upper}
    if proba:
        for label, shares in zip(classes, np.asarray(decision.scores).T, strict=True):
            columns[f"p_{label}"] = shares
    columns |= reasons
    ids: dict[str, Values] = {}
    if trained.schema.id is not None and table.ids is not None:
        ids[distinct_name(trained.schema.id, columns)] = pl.Series(
            table.ids.tolist(), dtype=pl.String
        )
    columns = ids | columns
    for name, vote in zip(trained.member_names, votes, strict=False):
        columns[distinct_name(name, columns)] = spelt(vote.prediction, vote.rejected, classes)
    return columns
