"""A run as plain values: what `--json` prints."""

import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from voteql.evaluation.findings import Findings, ModelFindings
from voteql.report import sentences
from voteql.report.advice import advice
from voteql.report.numbers import Numbers


def document(findings: Findings) -> dict[str, Any]:
    evaluation, schema, numbers = (
        findings.evaluation,
        findings.evaluation.schema,
        Numbers.of(findings),
    )
    choice = findings.choice
    whole = {
        "task": schema.task,
        "target": schema.target,
        "guessed": evaluation.guessed,
        "caveats": evaluation.schema.caveats,
        "rows": evaluation.rows,
        "unselected_rows": schema.unselected_rows,
        "classes": schema.classes,
        "positive": None if schema.positive is None else schema.classes[schema.positive],
        "features": {column.name: column.kind for column in schema.columns},
        "left_out": schema.left_out,
        "evaluation": {
            "scheme": evaluation.scheme,
            "description": evaluation.description,
            "folds": len(evaluation.folds),
            "repeats": evaluation.repeats,
            "tested_rows": len(findings.evidence.rows),
            "overlapping_rows": evaluation.overlap.rows.sum() if evaluation.overlap else 0,
            "metrics": evaluation.metrics,
        },
        "fits": {"run": evaluation.fits_run, "cached": evaluation.fits_cached},
        "results": [_result(model, numbers) for model in findings.models],
        "fit_seconds": {each.name: each.fit_seconds for each in evaluation.outcomes},
        "beats_baseline": findings.beats_baseline,
        "choice": choice
        and {**vars(choice), "text": " ".join(sentences.choice(findings, numbers))},
        **_segments(findings),
        "advice": advice(findings, numbers),
        "notes": evaluation.notes,
        "spec": evaluation.spec,
        "source": evaluation.source,
        "seed": evaluation.seed,
        "versions": evaluation.versions,
    }
    return {key: _plain(value) for key, value in whole.items()}


def _segments(findings: Findings) -> dict[str, Any]:
    by = findings.evaluation.tested.segments
    if by is None:
        return {}
    scores = [{"model": it.name, **vars(each)} for it in findings.ensembles for each in it.segments]
    return {"by": by.column, "segments": scores}


def _result(model: ModelFindings, numbers: Numbers) -> dict[str, Any]:
    outcome, standing = model.outcome, model.standing
    extras: dict[str, Any] = {
        "members": outcome.members,
        "weights": {name: _total_weight(model, name) for name, _ in model.weights},
        "learned_weights": outcome.learned_weights or None,
        "out_of_bag": outcome.out_of_bag,
        "thresholds": outcome.thresholds,
        "learned": dict(outcome.learned),
        "interval": standing.bounds,
        "branches": model.branches,
        "curve": [
            {"members": size, "score": outcome.curve[size]} for size in sorted(outcome.curve)
        ],
        "importance": model.importance,
    }
    if outcome.role == "ensemble":
        verdict, scatter = model.verdict, model.profile.predicted_actual
        extras |= {
            "verdict": verdict and {**vars(verdict), "text": sentences.verdict(model, numbers)},
            "leave_one_out": model.absences,
            "diversity": model.diversity and _present(vars(model.diversity)),
            "ambiguity": model.ambiguity,
            **vars(model.profile),
            "predicted_actual": scatter and _present(vars(scatter)),
            "disputed_rows": model.disputed_rows,
            "figures": model.figures,
        }
    if voters := model.voters:
        extras |= {
            "voters": voters.by_voter,
            "krippendorff_alpha": voters.alpha,
            "least_sure": voters.least_sure,
        }
    return {
        "name": outcome.name,
        "role": outcome.role,
        "rank": standing.rank,
        "coverage": standing.coverage,
        "metrics": standing.metrics,
        "tied_rows": standing.tied_rows,
        **_present(extras),
    }


def _total_weight(model: ModelFindings, member: str) -> float:
    """A member may be listed twice."""
    return sum(weight for name, weight in model.weights if name == member)


def _present(figures: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in figures.items()
        if value is not None and (not isinstance(value, list | tuple | dict) or value)
    }


def _plain(value: Any) -> Any:
    """Lists, dictionaries and scalars, with None for NaN and the infinities."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return np.where(
            np.isfinite(value), np.asarray(value, dtype=object), np.array(None)
        ).tolist()
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value]
