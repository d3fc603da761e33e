"""The leaderboard and the held-out predictions as data frames."""

import numpy as np
import polars as pl

from voteql.evaluation.evidence import Evidence
from voteql.evaluation.findings import Findings
from voteql.report.table_files import distinct_name, spelt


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
    return pl.DataFrame(columns)


def predictions_frame(evidence: Evidence) -> pl.DataFrame:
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
        answers = np.concatenate([each.prediction for each in outcome.decisions])[order]
        rejected = np.concatenate([each.rejected for each in outcome.decisions])[order]
        name = distinct_name(outcome.name, {*columns, *(names - {outcome.name})})
        columns[name] = spelt(answers, rejected, evidence.labels)
    return pl.DataFrame(columns)
