"""What to try next. Each line is true of the metric that ranks, and names a change to make."""

from collections.abc import Callable

from voteql.evaluation.findings import Findings, ModelFindings
from voteql.report.numbers import Numbers, percent

_MOST_LINES = 3
_FEW_MEMBERS = 8  # among more, one copy changes little


def advice(findings: Findings, numbers: Numbers) -> list[str]:
    if not findings.evidence.held_out:
        return []
    lines = []
    # Tuning members is pointless while none beats the dummy, but a threshold may be all they lack.
    for rule in (_no_threshold,) if findings.beats_baseline is False else _RULES:
        for model in findings.ensembles:
            called = f"`{model.name}`" if len(findings.ensembles) > 1 else "the ensemble"
            if line := rule(model, called, numbers):
                lines.append(line)
                break
    return lines[:_MOST_LINES]


def _no_threshold(model: ModelFindings, called: str, numbers: Numbers) -> str | None:
    if model.better_threshold is None:
        return None
    curve, gain = model.better_threshold
    metric = model.evidence.metrics[curve.metric]
    clause = "threshold costs" if metric.name == "cost" else "threshold learned"
    change = f"{metric.name} {numbers.change(metric.name, metric.direction * gain.mean)}"
    rule = f"answering `{curve.label}` from a probability of {curve.best:g}"
    return f"Add `{clause}` to {called}: {rule} gives {change}."


def _harmful_member(model: ModelFindings, called: str, numbers: Numbers) -> str | None:
    # Without one of two members there is no ensemble, and the verdict has compared them already.
    if len(model.members) < 3 or model.harmful_member is None:
        return None
    absence, gain = model.harmful_member
    sign = model.evidence.metrics[absence.metric].direction
    text = f"{absence.metric} {numbers.change(absence.metric, sign * gain.mean)}"
    if len(changes := [change for change in absence.folds if change is not None]) > 1:
        text += f", better in {sum(sign * each > 0 for each in changes)} of {len(changes)} folds"
    return f"Try {called} without `{absence.member}`: {text}."


def _lost_to_member(model: ModelFindings, called: str, numbers: Numbers) -> str | None:
    verdict = model.verdict
    if verdict is None or verdict.result != "worse":
        return None
    has_probabilities = all(member.gives == "probabilities" for member in model.members)
    if model.evidence.metrics[verdict.metric].reads_scores and model.outcome.gives == "shares":
        cure = "combine the members' probabilities with `soft`"
        if not has_probabilities:
            cure = f"use `{verdict.best_member}` alone"
        return f"Counting votes in {called} loses the detail that {verdict.metric} reads: {cure}."
    if model.outcome.leave_one_out is None:
        return None
    return (
        f"Weaker members drown out `{verdict.best_member}` in {called}: use it alone, "
        "or let `greedy` or `weights learned` choose the weights."
    )


def _near_copies(model: ModelFindings, called: str, numbers: Numbers) -> str | None:
    if model.verdict is None or model.verdict.result == "better":
        return None
    if model.outcome.branches or model.outcome.learned_weights or len(model.members) > _FEW_MEMBERS:
        return None
    copies = model.near_copies
    if copies is None:
        return None
    if copies.compared == "labels":
        why = f"they disagree on {percent(copies.figure)} of rows"
    else:
        why = f"their {copies.compared} correlate at {copies.figure:.3f}"
    return (
        f"`{copies.first}` and `{copies.second}` are near copies ({why}): "
        "swap one for another kind of learner."
    )


# The most useful first. Each speaks once, about the first ensemble that it applies to.
_RULES: tuple[Callable[[ModelFindings, str, Numbers], str | None], ...] = (
    _no_threshold,
    _harmful_member,
    _lost_to_member,
    _near_copies,
)
