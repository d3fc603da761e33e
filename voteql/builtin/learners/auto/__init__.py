"""`auto`: writes a spec that suits the table's size, its order and the metric."""

import textwrap

from voteql.builtin.learners.auto.aim import aim_of
from voteql.builtin.learners.auto.portfolio import Portfolio
from voteql.plugin import Option, Recipe, Shape, options

_LINE_WIDTH = 100
_PERIODS = 10


def _spec(shape: Shape, effort: str = "normal", metric: str | None = None) -> str:
    """The planner has put `metric` into the shape; its line here is for those who copy the text."""
    aim = aim_of(shape)
    portfolio = Portfolio(shape, aim, high=effort == "high")
    members = portfolio.members()
    arguments = list(members)
    if portfolio.folds:
        arguments.append(f"cv={portfolio.folds}")
    if shape.timed:
        arguments.append(f"periods={_PERIODS}")
    if portfolio.calibrated:
        arguments.append("calibrate=true")
    if aim.threshold:
        # Weights that suit a metric at one half are poor at any other threshold.
        arguments.append("metric=log_loss")
    lines = [f"metrics {shape.metric}", ""] if metric else []
    lines += [f"let {name} = {model}" for name, model in members.items()]
    clause = f" threshold {aim.threshold}" if aim.threshold else ""
    lines += ["", f"greedy({', '.join(arguments)}){clause}"]
    return "".join(_wrapped(line) + "\n" for line in lines)


def _wrapped(line: str) -> str:
    """Only the last brackets are long, and a statement runs on inside them."""
    if len(line) <= _LINE_WIDTH:
        return line
    opening, closing = "[]" if line.endswith("]") else "()"
    start, end = line.rindex(opening) + 1, line.rindex(closing)
    inside = textwrap.indent(textwrap.fill(line[start:end], _LINE_WIDTH - 2), "  ")
    return f"{line[:start]}\n{inside}\n{line[end:]}"


AUTO = Recipe(
    name="auto",
    summary="a strong portfolio under a learned combiner; `voteql explain` prints it",
    options=(
        Option(
            "effort", options.one_of("normal", "high"), "normal", "high does several times the work"
        ),
        options.LOSS,
        options.SEED,
    ),
    spec=_spec,
    shows_members=True,
)
