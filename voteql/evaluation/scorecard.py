"""A saved model on a later table: its metrics where the truth is known, and the drift."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from voteql.core.decision import Decision
from voteql.core.truth import Costs, Truth
from voteql.data.columns.column import IgnoredColumn
from voteql.data.columns.number import NumberColumn
from voteql.data.dataset import Dataset
from voteql.data.declared.mentions import missing_column
from voteql.data.drift import Drift, DriftTally, compare
from voteql.data.encoding import encode
from voteql.data.roles import Mention
from voteql.data.schema import Schema, find_name
from voteql.data.segments import segmented
from voteql.data.table import Table, stacked
from voteql.engine.scheduler import Engine
from voteql.errors import Source, VoteQLError, mistake
from voteql.evaluation.bounds import within_bounds
from voteql.evaluation.segment_scores import SegmentScores, segment_scores
from voteql.language.parser import parse
from voteql.mistakes import Mistakes
from voteql.notes import Note, once_each
from voteql.plan.metrics import check_target, default_metrics
from voteql.plan.settings import read_settings
from voteql.plugin.metric import Metric
from voteql.trained import TrainedModel, answer_cells


@dataclass(frozen=True)
class Scorecard:
    source: str
    rows: int
    coverage: float
    drift: dict[str, Drift] | None  # None where the model file has no summary
    answers: Drift | None
    notes: tuple[Note, ...]
    # Where the table has the target:
    scored: int = 0
    metrics: Sequence[tuple[Metric, float | None]] = ()
    bounds: dict[str, float] = field(default_factory=dict)  # their coverage and mean width
    by: str | None = None
    segments: Sequence[SegmentScores] = ()


def scorecard(
    trained: TrainedModel,
    batches: Iterable[Table],
    engine: Engine,
    target: str | None = None,
    by: str | None = None,
) -> Scorecard:
    """Of each batch, only the answers and the few columns that scoring reads are kept."""
    schema = trained.schema
    metrics, costs, written_target = _aims(trained)
    name = target or schema.target or written_target
    tally, decisions, numbers, kept = DriftTally(schema), [], [], []
    notes: tuple[Note, ...] = ()
    for batch in batches:
        if by and not find_name(by, [*batch.names, *(it.name for it in schema.derived)]):
            raise VoteQLError(missing_column(Mention(by), batch, batch.names))
        table = encode(batch, schema, "predict")
        tally.add(table)
        decisions.append(trained.decide(table, engine))
        numbers.append(np.asarray(table.row_numbers))
        notes = once_each([*notes, *table.notes])
        kept.append(_only(batch, _columns_to_score(schema, name, by)))
    decision, later = Decision.join(decisions), stacked(kept)
    card = Scorecard(
        source=later.source,
        rows=len(decision.rejected),
        coverage=1 - float(decision.rejected.mean()),
        drift=tally.drift() if schema.summary else None,
        answers=_drift_of_answers(schema, decision),
        notes=notes,
    )
    if not (name and _holds(later, schema, name)):
        if target or by:
            message = f"{later.source} has no target{f' `{name}`' if name else ''} to score against"
            raise mistake(message, "name its column with `--target`, or leave out `--by`")
        return card
    if name != schema.target:
        later, schema = _with_truth_named(later, schema, name)
    known = _with_truth(later, schema, by)
    check_target(dict.fromkeys(it.name for it in metrics), np.asarray(known.y))
    rows = np.searchsorted(np.concatenate(numbers), np.asarray(known.row_numbers))
    return _scored(card, trained, known, decision.take(rows), metrics, costs)


def _aims(trained: TrainedModel) -> tuple[Sequence[Metric], Costs | None, str | None]:
    """The metrics, costs and target of the spec that the model was fitted from."""
    mistakes, schema = Mistakes(), trained.schema
    settings = read_settings(parse(Source(trained.name, trained.spec)).settings, mistakes)
    mistakes.raise_any()
    costs = settings.costs.matrix(schema) if settings.costs else None
    metrics = [metric for metric, _ in settings.metrics]
    target = settings.roles.target.text if settings.roles.target else None
    return metrics or default_metrics(schema.task, costs is not None), costs, target


def _columns_to_score(schema: Schema, target: str | None, by: str | None) -> set[str]:
    by = by and (find_name(by, (it.name for it in schema.derived)) or by)
    names = [target, by, schema.sample_weight, schema.group, schema.time]
    names += [column.name for column in schema.where.columns] if schema.where else []
    names += schema.crowd.names if schema.crowd else ()
    return schema.lineage(filter(None, names))


def _only(table: Table, names: Iterable[str]) -> Table:
    found = filter(None, (find_name(name, table.names) for name in names))
    return replace(table, cells={name: table.cells[name].alone() for name in found}, native=None)


def _with_truth_named(table: Table, schema: Schema, name: str) -> tuple[Table, Schema]:
    """The column `name` becomes the model's target, so that its `where` and `missing` hold."""
    target, found = schema.target or name, find_name(name, table.names)
    cells = {**table.cells, target: table.cells[found]} if found else table.cells
    measures = schema.measures
    if schema.task == "regression" and all(it.name != target for it in measures):
        measures += (NumberColumn(target),)
    derived = tuple(it for it in schema.derived if it.name != target)
    schema = replace(schema, target=target, measures=measures, derived=derived)
    return replace(table, cells=cells), schema


def _holds(table: Table, schema: Schema, name: str) -> bool:
    """Whether the table has cells for that column, or for all that it is derived from."""
    given = schema.lineage([name]) - {it.name for it in schema.derived}
    found = (find_name(it, table.names) for it in given)
    return all(it and any(map(str.strip, table.cells[it].spellings.texts)) for it in found)


def _with_truth(table: Table, schema: Schema, by: str | None) -> Dataset:
    """The rows that have a target and pass `where`, read as a test table with no features."""
    weighted = schema.sample_weight and _holds(table, schema, schema.sample_weight)
    bare = replace(
        schema,
        columns=tuple(IgnoredColumn(it.name) for it in schema.columns if it.name != schema.target),
        sample_weight=schema.sample_weight if weighted else None,
        **dict.fromkeys(("conditions", "voters", "guests", "own"), ()),  # type: ignore[arg-type]
    )
    return segmented(encode(table, bare, "test"), table, schema, by)


def _scored(
    card: Scorecard,
    trained: TrainedModel,
    known: Dataset,
    decision: Decision,
    metrics: Sequence[Metric],
    costs: Costs | None,
) -> Scorecard:
    schema, rows = trained.schema, np.arange(len(known))
    truth = Truth(np.asarray(known.y), known.weights, len(schema.classes), schema.positive, costs)
    return replace(
        card,
        notes=once_each([*card.notes, *known.notes]),
        scored=len(known),
        metrics=[(it, it.measure(truth, decision, trained.gives)) for it in metrics],
        bounds=_bounds(truth, decision),
        by=known.segments.column if known.segments else None,
        segments=segment_scores(known, rows, truth, decision, trained.gives, metrics),
    )


def _bounds(truth: Truth, decision: Decision) -> dict[str, float]:
    answered = np.flatnonzero(~decision.rejected)
    truth = truth.take(answered)
    if (found := within_bounds(truth, decision.take(answered))) is None:
        return {}
    held, widths = found
    return {"coverage": truth.mean(held), "width": truth.mean(widths)}


def _drift_of_answers(schema: Schema, decision: Decision) -> Drift | None:
    summary = schema.summary.answers if schema.summary else None
    return compare(summary, summary.count(answer_cells(decision)), 1) if summary else None
