"""The leaderboard and the held-out predictions as data frames."""

import warnings

import numpy as np
import polars as pl

from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.evaluation.evidence import Evidence
from voteql.evaluation.findings import Findings
from voteql.report.table_files import distinct_name, spelt
from voteql.trained import PROPORTIONS

_BOUNDS = ("lower", "upper")


def leaderboard_frame(findings: Findings) -> pl.DataFrame:
    standings = findings.leaderboard
    columns = [
        pl.Series("name", [each.outcome.name for each in standings]),
        pl.Series("role", [each.outcome.role for each in standings]),
        pl.Series("rank", [each.rank for each in standings], pl.Int64),
    ]
    for metric in findings.evaluation.metrics:
        summaries = [each.metrics[metric] for each in standings]
        columns += [
            pl.Series(metric, [each and each.mean for each in summaries], pl.Float64),
            pl.Series(f"{metric}_std", [each and each.std for each in summaries], pl.Float64),
        ]
    columns += [
        pl.Series("coverage", [each.coverage for each in standings], pl.Float64),
        pl.Series("tied_rows", [each.tied_rows for each in standings], pl.Int64),
        pl.Series("fit_seconds", [each.outcome.fit_seconds for each in standings], pl.Float64),
    ]
    if any(bounds := [each.bounds for each in standings]):
        columns += [
            pl.Series("interval_coverage", [it and it.coverage for it in bounds], pl.Float64),
            pl.Series("interval_width", [it and it.width for it in bounds], pl.Float64),
        ]
    return pl.DataFrame(columns)


def predictions_frame(evidence: Evidence, proba: bool) -> pl.DataFrame:
    """The tested rows in the file's order, once for each repeat."""
    evaluation, tested = evidence.evaluation, evidence.evaluation.tested
    sizes = [len(fold.rows) for fold in evaluation.folds]
    folds = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.concatenate([fold.rows for fold in evaluation.folds])
    order = np.lexsort((rows, folds // evidence.folds_per_repeat))
    rows = rows[order]
    columns = {"row": pl.Series(evidence.row_numbers(rows), dtype=pl.Int64)}
    if tested.y is not None:
        columns["fold"] = pl.Series(folds[order] + 1)
        columns["actual"] = spelt(tested.y[rows], np.zeros(len(rows), dtype=bool), evidence.labels)
    id_column = evaluation.schema.id
    if id_column is not None and tested.ids is not None:
        ids = pl.Series(tested.ids[rows].tolist(), dtype=pl.String)
        columns = {"row": columns["row"], distinct_name(id_column, columns): ids, **columns}
    names = {outcome.name for outcome in evaluation.outcomes}
    for outcome in evaluation.outcomes:
        decision = Decision.join(outcome.decisions)
        name = distinct_name(outcome.name, {*columns, *(names - {outcome.name})})
        columns[name] = spelt(decision.prediction[order], decision.rejected[order], evidence.labels)
        more = {end: values for end, values in decision.arrays().items() if end in _BOUNDS}
        if proba and outcome.gives in PROPORTIONS:
            more |= _probabilities(evidence, decision)
        for suffix, values in more.items():
            free = distinct_name(f"{name}.{suffix}", {*columns, *names})
            columns[free] = pl.Series(values[order], dtype=pl.Float64, nan_to_null=True)
    if evaluation.unscored is None:
        return pl.DataFrame(columns)
    frames = pl.DataFrame(columns), predictions_frame(Evidence(evaluation.unscored), proba)
    whole = pl.concat(frames, how="diagonal_relaxed")
    return whole.sort("row") if evaluation.repeats == 1 else whole


def _probabilities(evidence: Evidence, decision: Decision) -> dict[str, Array]:
    if decision.scores is None or decision.confidence is None:
        cure = "pass `proba=True` to `voteql.run` as well"
        text = f"to save memory, so large a run kept no probabilities of its members; {cure}"
        warnings.warn(text, UserWarning, stacklevel=4)
        return {}
    labels = (f"p_{label}" for label in evidence.evaluation.schema.classes)
    return {"confidence": decision.confidence, **dict(zip(labels, decision.scores.T, strict=True))}
