"""The sentences that the terminal, the JSON and the report share."""

from collections.abc import Sequence

from voteql.data.roles import JOINED
from voteql.data.schema import Schema
from voteql.errors import counted, listing
from voteql.evaluation.findings import Findings, ModelFindings
from voteql.evaluation.leaderboard import summarise
from voteql.evaluation.record import Evaluation
from voteql.report.numbers import Numbers, percent
from voteql.report.voters import figure, shows_voters

UNRANKED = "Unranked, as they can reject rows and are scored on the rest:"
_RESULTS = {"better": "better than", "worse": "worse than", "too_close": "too close to tell from"}

_MOST_JOINED = 12


def task(schema: Schema) -> str:
    if schema.task == "regression":
        return "regression"
    return f"classification, {counted(len(schema.classes), 'class', 'classes')}"


def left_out(schema: Schema) -> dict[str | None, list[str]]:
    """The names of the columns that are not features, by reason."""
    names: dict[str | None, list[str]] = {}
    voters = set(schema.voter_names)
    for name, reason in schema.left_out.items():
        if reason != JOINED or name not in voters:
            names.setdefault(reason, []).append(name)
    if len(joined := names.get(JOINED, [])) > _MOST_JOINED:
        joined[_MOST_JOINED:] = [f"and {len(joined) - _MOST_JOINED:,} more"]
    return names


def selection(schema: Schema) -> str | None:
    if schema.where is None:
        return None
    return f"{schema.where.name}, which leaves out {counted(schema.unselected_rows, 'row')}"


def guesses(schema: Schema, guessed: Sequence[str]) -> str | None:
    other = "regression" if schema.task == "classification" else "classification"
    texts = {
        "target": "the target (name it with `target COLUMN`)",
        "task": f"the task (change it with `task {other}`)",
    }
    return " and ".join(texts[each] for each in guessed) or None


def scheme(findings: Findings) -> str:
    evaluation, tested = findings.evaluation, len(findings.evidence.rows)
    if not evaluation.metrics:
        return "nothing is scored, as there is no target"
    text = f"{evaluation.description}, seed {evaluation.seed}"
    if evaluation.scheme != "test" and tested < evaluation.rows:
        text += f"; only {tested:,} of {evaluation.rows:,} rows are tested"
    return text


def overlap(evaluation: Evaluation) -> str | None:
    if evaluation.overlap is None:
        return None
    rows = evaluation.overlap.rows
    text = f"{rows.sum():,} of {counted(len(rows), 'test row')} also in the training table"
    if evaluation.overlap.by_chance:
        return f"{text}, about as many as its own repeated rows would suggest"
    return f"{text}, which flatters the scores"


def ranking(evaluation: Evaluation) -> str | None:
    """None unless the table chose the first metric."""
    if evaluation.dominant_class is None:
        return None
    label, share = evaluation.dominant_class
    return f"{evaluation.metrics[0]}, since one class, {label}, is {percent(share)} of the table"


def positive_class(evaluation: Evaluation) -> str | None:
    """None unless a metric depends on it."""
    using = ", ".join(it for it in evaluation.metrics if evaluation.definitions[it].uses_positive)
    if not using:
        return None
    if evaluation.schema.positive is None:
        return f"each in turn, averaged (for {using})"
    return f"{evaluation.schema.classes[evaluation.schema.positive]} (for {using})"


def verdict(model: ModelFindings, numbers: Numbers) -> str | None:
    found = model.verdict
    if found is None:
        silent = not model.standing.coverage
        return f"`{model.name}` rejected every row, so it has no score." if silent else None
    rival = "its best member" if len(model.members) > 1 else "its member"
    where = ""
    if found.coverage < 1:
        who = "it" if found.coverage == model.standing.coverage else "both"
        where = f", on the {percent(found.coverage)} of rows that {who} answered"
    if model.evidence.trained_on.any():
        where += ", leaving out the training rows"
    figures = _figures(found.metric, found.difference, found.interval, numbers)
    result = _RESULTS[found.result]
    text = f"`{model.name}` is {result} {rival}, `{found.best_member}`{where}: {figures}."
    if found.not_compared:
        text += f" Could not compare {listing(found.not_compared, 3)} by {found.metric}."
    return text


def choice(findings: Findings, numbers: Numbers) -> list[str]:
    """Whether the first model is clearly ahead, and which is cheapest of its equals."""
    found = findings.choice
    if found is None:
        return []
    first, by_name = f"`{found.first}`", findings.evidence.by_name
    other = "other " if by_name[found.first].role == "ensemble" else ""
    text = f"{first} is first, and clearly ahead of every {other}ensemble."
    if not found.clearly_ahead:
        close = [name for name in found.too_close if by_name[name].role == "ensemble"]
        text = f"{first} is first, but not clearly ahead of {listing(close, 3)}."
    if found.cheapest == found.first:
        return [text, "Ship it, as no cheaper model comes close."]
    figures = _figures(found.metric, found.difference, found.interval, numbers)
    return [text, f"The cheapest model too close to tell from it is `{found.cheapest}`: {figures}."]


def _figures(
    metric: str, difference: float, interval: tuple[float, float] | None, numbers: Numbers
) -> str:
    if interval == (0, 0):
        return f"they have the same {metric}"
    doubt = "too few rows for an interval"
    if interval:
        doubt = f"95% interval {' to '.join(numbers.change(metric, end) for end in interval)}"
    return f"{metric} {numbers.change(metric, difference)} ({doubt})"


def caution(findings: Findings) -> str | None:
    """What to know before trusting any of the models."""
    if findings.evidence.labelled and not findings.evidence.held_out:
        return "No verdict, as most test rows are training rows: test on rows that are new."
    found = findings.baseline
    if found is None or found.result == "beaten":
        return None
    dummy = "the dummy baseline"
    if (cheapest := findings.evidence.cheapest_class) is not None:
        dummy = f"a constant answer of `{findings.evidence.labels[cheapest]}`"
    if found.result == "perhaps":
        return (
            f"`{found.model}` leads {dummy} by {found.metric}, but narrowly: "
            "among this many models, that could be luck."
        )
    return f"Nothing clearly beats {dummy} by {found.metric}."


def details(model: ModelFindings, numbers: Numbers) -> list[tuple[str, str]]:
    """What the model found while fitting, as pairs of a topic and its text."""
    outcome, found = model.outcome, []
    if outcome.out_of_bag is not None:
        metric = model.evidence.evaluation.metrics[0]
        found.append(("Out-of-bag", f"{metric} {numbers.score(metric, outcome.out_of_bag)}"))
    if outcome.learned_weights:
        found.append(("Weights chosen", _weights(model)))
    found += [(name, figure(value)) for name, value in model.figures.items()]
    if shows_voters(model) and model.voters and model.voters.alpha is not None:
        found.append(("Krippendorff's alpha", f"{model.voters.alpha:.3f} (1 is full agreement)"))
    if bounds := model.standing.bounds:
        low, high = percent(bounds.lowest_fifth), percent(bounds.highest_fifth)
        text = f"hold {low} of rows in the lowest fifth of predictions, and {high} in the highest"
        found.append((f"{bounds.level * 100:g}% bounds", text))
    if outcome.thresholds:
        found.append(("Threshold", _thresholds(model)))
    for name, by_fold in outcome.learned.items():
        low, high = f"{min(by_fold):.3g}", f"{max(by_fold):.3g}"
        found.append((f"Learned {name}", low if low == high else f"{low} to {high}, by fold"))
    return found


def _weights(model: ModelFindings) -> str:
    heaviest = sorted(model.weights, key=lambda pair: -pair[1])
    chosen = [f"{name} {weight:.2f}" for name, weight in heaviest if weight >= 0.005]
    rest = [name for name, weight in heaviest if weight < 0.005]
    if len(rest) > 3:
        return f"{', '.join(chosen)}; under 0.01 for the other {len(rest)}"
    return ", ".join([*chosen, *(f"{name} 0.00" for name in rest)])


def _thresholds(model: ModelFindings) -> str:
    folds = model.outcome.thresholds
    summary = summarise(folds)
    if summary is None:
        return "none kept the risk low enough, so every row is rejected"
    low, high = f"{min(summary.known):.3f}", f"{max(summary.known):.3f}"
    text = f"confidence {low}" if low == high else f"confidence {low} to {high}, by fold"
    if failed := folds.count(None):
        text += f"; none passed in {failed} of {len(folds)} folds, whose rows are all rejected"
    return text
