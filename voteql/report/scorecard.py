"""What `voteql score` prints."""

from __future__ import annotations

from typing import Any

from voteql.data.drift import Drift
from voteql.errors import counted
from voteql.evaluation.scorecard import Scorecard
from voteql.report.layout import TableRow, table
from voteql.report.numbers import Numbers, amount, percent
from voteql.report.terminal import fact, segment_table, terminal_width

NO_SUMMARY = "this model file has no summary of its training columns; fit it again to see drift"


def scorecard_document(card: Scorecard) -> dict[str, Any]:
    def drift(found: Drift) -> dict[str, Any]:
        return {"distance": found.distance, "drifted": found.drifted}

    document: dict[str, Any] = {"rows": card.rows, "coverage": card.coverage}
    if card.scored:
        document |= {"scored": card.scored, "metrics": {it.name: x for it, x in card.metrics}}
    if card.bounds:
        document["interval"] = card.bounds
    if card.by:
        document |= {"by": card.by, "segments": [vars(each) for each in card.segments]}
    document["drift"] = {name: drift(found) for name, found in (card.drift or {}).items()}
    if card.answers:
        document["answers"] = drift(card.answers)
    notes = [note.text for note in card.notes]
    return document | {"notes": notes if card.drift is not None else [*notes, NO_SUMMARY]}


def scorecard_text(name: str, card: Scorecard) -> str:
    numbers = Numbers((metric, [] if value is None else [value]) for metric, value in card.metrics)
    scored = f"{card.scored:,} scored" if card.scored else "no target to score against"
    lines = [
        *fact("Model", name),
        *fact("Data", f"{card.source}, {counted(card.rows, 'row')}; {scored}"),
        *fact("Coverage", percent(card.coverage) if card.coverage < 1 else None),
    ]
    if card.metrics:
        scores = (f"{it.name} {numbers.score(it.name, value)}" for it, value in card.metrics)
        lines += fact("Metrics", ", ".join(scores))
    if bounds := card.bounds:
        held = (
            f"hold {percent(bounds['coverage'])} of rows, at a width of {amount(bounds['width'])}"
        )
        lines += fact("Bounds", held)
    if card.by:
        lines += ["", *segment_table(card.by, card.segments, numbers, terminal_width())]
    return "\n".join([*lines, "", *_drift_lines(card)])


def _drift_lines(card: Scorecard) -> list[str]:
    if card.drift is None:
        return fact("Drift", NO_SUMMARY)
    ranked = sorted(card.drift.items(), key=lambda pair: (not pair[1].drifted, -pair[1].distance))
    named = [*ranked, *([("(the answers)", card.answers)] if card.answers else [])]
    rows = [
        TableRow("  ", name, [f"{found.distance:.2f}", "yes" if found.drifted else ""])
        for name, found in named
    ]
    lines = table(TableRow("", "Drift", ["distance", "drifted"]), rows, terminal_width())
    alarms = [
        line for name, it in ranked if it.alarm for line in fact("Unlike", f"{name}: {it.alarm}")
    ]
    return [*lines, "", *alarms] if alarms else lines
