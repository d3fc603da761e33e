"""A run as plain text, the same on a terminal and in a file."""

import shutil
from collections.abc import Iterator, Sequence

from voteql.data.schema import Schema
from voteql.errors import counted
from voteql.escapes import printable
from voteql.evaluation.findings import Findings, ModelFindings
from voteql.evaluation.leaderboard import Standing
from voteql.evaluation.segment_scores import SegmentScores
from voteql.report import sentences
from voteql.report.advice import advice
from voteql.report.layout import TableRow, fits, paragraph, table, wrap
from voteql.report.numbers import Numbers, amount, percent
from voteql.report.voters import voter_tables

_NARROWEST = 40
_MOST_CLASSES = 8
_MOST_COLUMNS = 15


def heading(schema: Schema, source: str, rows: int, guessed: Sequence[str] = ()) -> str:
    """The target, the task, and each column left out with the reason."""
    task = sentences.task(schema)
    if 0 < len(schema.classes) <= _MOST_CLASSES:
        task += f": {', '.join(schema.classes)}"
    used = [counted(rows, "item" if schema.crowd else "row")]
    if schema.target is not None:
        used.append(counted(len({each.name for each in schema.features}), "feature"))
    if schema.voter_names:
        used.append(counted(len(schema.voting_models), "voter"))
    lines = [
        *fact("Target", f"{'none' if schema.target is None else schema.target} ({task})"),
        *fact("Guessed", sentences.guesses(schema, guessed)),
        *fact("Data", ", ".join([source, *used])),
        *fact("Where", sentences.selection(schema)),
    ]
    for place, (reason, names) in enumerate(sentences.left_out(schema).items()):
        lines += fact("" if place else "Left out", f"{', '.join(names)} ({reason})")
    for caveat in schema.caveats:
        lines += fact("Caution", caveat)
    return "\n".join(lines)


def results_text(findings: Findings) -> str:
    evaluation, numbers, width = findings.evaluation, Numbers.of(findings), terminal_width()
    facts = [
        *fact("Evaluation", sentences.scheme(findings)),
        *fact("Overlap", sentences.overlap(evaluation)),
        *fact("Ranked by", sentences.ranking(evaluation)),
        *fact("Positive", sentences.positive_class(evaluation)),
    ]
    verdicts = [sentences.verdict(model, numbers) for model in findings.ensembles]
    sections = [
        facts,
        _leaderboard(findings, numbers, width),
        *(list(_details(model, numbers, width)) for model in findings.models),
        _listed("Verdict", [*verdicts, sentences.caution(findings)], width),
        _listed("To ship", sentences.choice(findings, numbers), width),
        _listed("Advice", advice(findings, numbers), width),
        *(_segments(model, numbers, width) for model in findings.ensembles),
        *(_importance(model, numbers, width) for model in findings.models),
        [f"Fits: {evaluation.fits_run:,} run, {evaluation.fits_cached:,} cached"],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def terminal_width() -> int:
    return max(_NARROWEST, shutil.get_terminal_size().columns)


def fact(topic: str, text: str | None) -> list[str]:
    if text is None:
        return []
    return paragraph(f"{topic}:".ljust(12) if topic else " " * 12, text, terminal_width())


def _listed(title: str, texts: Sequence[str | None], width: int) -> list[str]:
    lines = []
    for text in filter(None, texts):
        whole = paragraph("  ", text, width, indent=4)
        claim, colon, figures = text.rpartition(": ")
        if colon and len(whole) > 1:
            whole = paragraph("  ", f"{claim}:", width, indent=4) + paragraph(
                "    ", figures, width
            )
        lines += whole
    return [title, *lines] if lines else []


def _leaderboard(findings: Findings, numbers: Numbers, width: int) -> list[str]:
    evaluation = findings.evaluation
    most = len(evaluation.metrics) if len(evaluation.folds) > 1 else 0
    # Rather than repeat the table for one more column, drop spreads: all but the first, if need be.
    for spreads in range(most, min(1, most) - 1, -1):
        header, rows = _leaderboard_rows(findings, numbers, spreads)
        if fits(header, rows, width):
            break
    legend = ["* marks the spec's ensembles"]
    if most:
        legend.append("± is the standard deviation over folds")
    if any(each.tied_rows for each in findings.leaderboard):
        legend.append("tied counts the rows whose vote was tied")
    return [*table(header, rows, width), "", *wrap("; ".join(legend), width)]


def _leaderboard_rows(
    findings: Findings, numbers: Numbers, spreads: int
) -> tuple[TableRow, list[TableRow | str]]:
    """The first `spreads` metrics show their standard deviations."""
    standings, metrics = findings.leaderboard, findings.evaluation.metrics
    columns = {
        metric: _scores(standings, metric, numbers, place < spreads)
        for place, metric in enumerate(metrics)
    }
    if any(each.rejects for each in standings) or not columns:
        columns["coverage"] = [percent(each.coverage) for each in standings]
    if any(bounds := [each.bounds for each in standings]):
        columns["interval coverage"] = [percent(it.coverage) if it else "" for it in bounds]
        columns["width"] = [amount(it.width) if it else "" for it in bounds]
    if any(each.tied_rows for each in standings):
        columns["tied"] = [f"{each.tied_rows:,}" if each.tied_rows else "" for each in standings]
    rows: list[TableRow | str] = []
    for place, each in enumerate(standings):
        if each.rejects and metrics and not (place and standings[place - 1].rejects):
            rows.append(sentences.UNRANKED)
        role = each.outcome.role
        lead = f"{each.rank or ''} {'*' if role == 'ensemble' else ' '} "
        name = each.outcome.name + (" (baseline)" if role == "baseline" else "")
        rows.append(TableRow(lead, name, [cells[place] for cells in columns.values()]))
    return TableRow("", "model", list(columns)), rows


def _scores(standings: list[Standing], metric: str, numbers: Numbers, spread: bool) -> list[str]:
    summaries = [each.metrics[metric] for each in standings]
    means = [numbers.score(metric, each.mean if each else None) for each in summaries]
    if not spread:
        return means
    stds = [numbers.score(metric, each.std) if each else "" for each in summaries]
    size = max(map(len, stds))
    return [
        f"{mean} ± {std:>{size}}" if std else mean for mean, std in zip(means, stds, strict=True)
    ]


def _details(model: ModelFindings, numbers: Numbers, width: int) -> Iterator[str]:
    details, voters = sentences.details(model, numbers), voter_tables(model)
    if details or model.branches or voters:
        yield from wrap(model.name, width)
    for topic, text in details:
        yield from paragraph("  ", f"{topic}: {text}", width, indent=4)
    for title, (first, *header), lines in voters:
        rows = [TableRow("    ", name, [*map(printable, cells)]) for name, *cells in lines]
        yield from paragraph("  ", title, width, indent=4)
        yield from table(TableRow("    ", first, [*map(printable, header)]), rows, width)
    if model.branches:
        metrics = model.evidence.evaluation.metrics[:1]
        rows = [
            TableRow(
                "  ",
                branch.condition,
                [f"{branch.rows:,}", *(numbers.score(m, branch.metrics[m]) for m in metrics)],
            )
            for branch in model.branches
        ]
        yield from table(TableRow("", "branch", ["rows", *metrics]), rows, width)


def _segments(model: ModelFindings, numbers: Numbers, width: int) -> list[str]:
    by = model.evidence.evaluation.tested.segments
    if by is None or not model.segments:
        return []
    title = wrap(f"{model.name} by {by.column}", width)
    return title + segment_table(by.column, model.segments, numbers, width)


def segment_table(
    column: str, segments: Sequence[SegmentScores], numbers: Numbers, width: int
) -> list[str]:
    first, *others = segments[0].metrics
    columns = {
        "rows": [f"{it.rows:,}" for it in segments],
        first: [numbers.score(first, it.metrics[first]) for it in segments],
        "95% interval": [numbers.span(first, it.interval) for it in segments],
        **{name: [numbers.score(name, it.metrics[name]) for it in segments] for name in others},
    }
    if any(it.coverage < 1 for it in segments):
        columns["coverage"] = [percent(it.coverage) for it in segments]
    cells = zip(*columns.values(), strict=True)
    rows = [TableRow("  ", it.segment, row) for it, row in zip(segments, cells, strict=True)]
    return table(TableRow("", column, list(columns)), rows, width)


def _importance(model: ModelFindings, numbers: Numbers, width: int) -> list[str]:
    if not model.importance:
        return []
    metric = model.evidence.evaluation.metrics[0]
    rows = [
        TableRow("  ", column, [numbers.score(metric, each.mean), numbers.score(metric, each.std)])
        for column, each in model.importance.items()
    ]
    lines = wrap(f"Importance in {model.name}: {metric} lost by shuffling a column", width)
    lines += table(TableRow("", "column", ["mean", "std"]), rows[:_MOST_COLUMNS], width)
    if len(rows) > _MOST_COLUMNS:
        lines.append(f"  and {len(rows) - _MOST_COLUMNS:,} more in --json")
    return lines
