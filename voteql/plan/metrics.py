"""The metrics that a spec names, or gets by default, and whether they suit its table."""

from __future__ import annotations

from collections.abc import Mapping

from voteql.core.votes import Array, Task
from voteql.errors import Span, mistake
from voteql.kinds.common.context import Context
from voteql.language.syntax import Value
from voteql.language.values import check_word
from voteql.mistakes import Mistakes
from voteql.notes import Note, collecting
from voteql.plugin.metric import Metric
from voteql.plugin.options import OptionError
from voteql.registry import registry

_DEFAULTS = {"classification": ("accuracy", "log_loss"), "regression": ("rmse", "r2")}


def default_metrics(task: Task, has_costs: bool) -> tuple[Metric, ...]:
    names = ("cost", *_DEFAULTS[task]) if has_costs else _DEFAULTS[task]
    return tuple(registry()[name] for name in names)


def find_metric(written: Value) -> Metric:
    known = registry().metrics.values()
    names = [name for each in known for name in (each.name, *each.aliases)]
    metric: Metric = registry()[check_word(written, "metric", names)]
    return metric


def check_metric(context: Context, metric: Metric, span: Span | None) -> None:
    name = f"`{metric.name}`"
    context.check_task(name, metric.tasks, span)
    if metric.uses_costs and context.costs is None:
        cure = 'add a line such as `costs {"bad": 10, "good": 1}`'
        raise mistake(f"{name} needs the cost of each mistake", cure, span)
    if context.shape.weighted and not metric.takes_weights:
        cure = "use another metric, or leave out `sample_weight`"
        raise mistake(f"{name} cannot take sample weights", cure, span)
    context.metric_spans.setdefault(metric.name, span)


def check_target(spans: Mapping[str, Span | None], y: Array) -> list[Note]:
    """Raise if one of the metrics, named at those places, cannot score these targets."""

    def check(name: str, span: Span | None) -> list[Note]:
        metric: Metric = registry()[name]
        with collecting(name) as said:
            try:
                if metric.check:
                    metric.check(y)
            except OptionError as error:
                raise mistake(f"`{name}` {error.message}", error.help, span) from None
        return [Note(it.topic, name, f"`{name}` {it.text}") for it in sorted(said)]

    return [note for notes in Mistakes.each(lambda it: check(*it), spans.items()) for note in notes]
