"""A spec's settings: the columns' roles, the evaluation, the metrics and the seed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from voteql import limits
from voteql.data.cells.labels import tidy
from voteql.data.roles import Mention, Missing, Roles
from voteql.data.schema import find_name
from voteql.data.splits import Scheme
from voteql.errors import Span, mistake
from voteql.language.syntax import Setting
from voteql.language.values import check_word, literal
from voteql.mistakes import Mistakes
from voteql.plan.costs import WrittenCosts, read_costs
from voteql.plan.expressions import check_no_target, read_formula
from voteql.plan.metrics import find_metric
from voteql.plan.signature import Signature
from voteql.plugin import options
from voteql.plugin.metric import Metric
from voteql.plugin.options import Option

_COLUMN_LISTS = ("drop", "features", "categorical", "numeric", "date", "text")
_REPEATABLE = (*_COLUMN_LISTS, "missing", "ordinal", "derive")
_CHOICES = {
    "task": ("classification", "regression"),
    "dates": ("day_first", "month_first"),
    "decimal": ("comma", "point"),
}
_STRATIFY = Option("stratify", options.FLAG, True, "keep the class shares in each part")
SCHEMES = {
    "kfold": (
        Option("folds", options.whole(2, limits.FOLDS), 5, "how many folds", ("k",)),
        Option("repeats", options.whole(1, limits.FOLDS), 1, "how many shuffles"),
        _STRATIFY,
    ),
    "holdout": (Option("share", options.PART, 0.25, "the share to test on"), _STRATIFY),
    "folds": (Option("column", options.LABEL, options.REQUIRED, "the column of each row's fold"),),
}


@dataclass(frozen=True)
class Settings:
    roles: Roles = field(default_factory=Roles)
    scheme: Scheme = field(default_factory=Scheme)
    metrics: tuple[tuple[Metric, Span], ...] = ()
    costs: WrittenCosts | None = None
    seed: int = 0
    stratify: Span | None = None  # where `stratify=true` is written


def read_settings(written: Sequence[Setting], mistakes: Mistakes) -> Settings:
    settings = Settings()
    seen: dict[str, Span] = {}
    for setting in written:
        with mistakes.noted():
            if setting.keyword in seen and setting.keyword not in _REPEATABLE:
                cure = f"keep this one or the one on line {seen[setting.keyword].line}"
                raise mistake(f"`{setting.keyword}` is set twice", cure, setting.span)
            seen[setting.keyword] = setting.span
            settings = _with(settings, setting)
    for setting in written:
        with mistakes.noted():
            if setting.keyword == "derive" and settings.roles.target:
                check_no_target(setting, settings.roles.target)
    with mistakes.noted():
        if settings.roles.time and settings.scheme.repeats > 1:
            message = "`repeats` reshuffles the rows, and under `time` their order is fixed"
            raise mistake(message, "leave it out", settings.scheme.span)
    with mistakes.noted():
        if settings.roles.time and settings.stratify:
            message = "`stratify` reshuffles the rows, and under `time` their order is fixed"
            raise mistake(message, "leave it out", settings.stratify)
    return settings


def _with(settings: Settings, setting: Setting) -> Settings:
    keyword, values = setting.keyword, setting.values
    if keyword == "costs":
        return replace(settings, costs=read_costs(setting))
    if keyword in ("derive", "where", "ordinal"):
        return replace(settings, roles=_with_columns(settings.roles, setting))
    for value in values:
        if value.items or value.kind == "tuple":
            cure = "write plain values, separated by commas"
            raise mistake(f"`{keyword}` takes no brackets", cure, value.span)
    if keyword == "evaluate":
        return _with_scheme(settings, setting)
    if keyword == "metrics":
        named = Mistakes.each(lambda value: (find_metric(value), value.span), values)
        return replace(settings, metrics=tuple({it[0].name: it for it in named}.values()))
    if keyword == "missing":
        columns = tuple(Mention(column.text, column.span) for column in setting.columns)
        missing = (*settings.roles.missing, Missing(tuple(it.text for it in values), columns))
        return replace(settings, roles=replace(settings.roles, missing=missing))
    if keyword == "date" and values[0].text in _CHOICES["dates"]:
        cure = f"write `dates {values[0].text}`"
        raise mistake("`date` names columns, and `dates` their notation", cure, setting.span)
    mentions = tuple(Mention(value.text, value.span) for value in values)
    change: dict[str, Any] = {keyword: mentions[0]}
    if keyword in _COLUMN_LISTS:
        change[keyword] = getattr(settings.roles, keyword) + mentions
    elif keyword == "votes":
        if not len(set(mentions)) == len(mentions) == 3:
            cure = "write `votes ITEM, VOTER, LABEL`"
            raise mistake("`votes` takes three different columns", cure, setting.span)
        change[keyword] = mentions
    elif len(values) > 1:
        message = f"`{keyword}` takes one value, and has {len(values)}"
        raise mistake(message, "keep one of them", values[1].span)
    elif keyword == "seed":
        if not options.SEEDS.accepts(seed := literal(values[0])):
            cure = f"give {options.SEEDS.description}"
            raise mistake(f"the seed cannot be `{values[0].text}`", cure, values[0].span)
        return replace(settings, seed=seed)
    elif keyword in _CHOICES:
        change[keyword] = check_word(values[0], f"`{keyword}` setting", _CHOICES[keyword])
        if keyword == "task":
            change["task_span"] = setting.span
    return replace(settings, roles=replace(settings.roles, **change))


def _with_columns(roles: Roles, setting: Setting) -> Roles:
    if setting.keyword == "where":
        return replace(roles, where=read_formula(setting, roles))
    if setting.keyword == "derive":
        return replace(roles, derived=(*roles.derived, read_formula(setting, roles)))
    levels = tuple(tidy(value.text) for value in setting.values)
    if len(set(levels)) < len(levels):
        span = setting.values[0].span.to(setting.values[-1].span)
        raise mistake("this order has a level twice", "keep one of them", span)
    for column in setting.columns:
        if find_name(column.text, (each.text for each in roles.ordinal)):
            raise mistake(f"`{column.text}` is given two orders", "keep one of them", column.span)
        roles = replace(roles, ordinal=(*roles.ordinal, Mention(column.text, column.span, levels)))
    return roles


def _with_scheme(settings: Settings, setting: Setting) -> Settings:
    name = setting.values[0]
    declared = SCHEMES[check_word(name, "evaluation", list(SCHEMES))]
    bound, *_ = Signature(name, declared, declared[0].name, brackets="()").bind(
        setting.options, None
    )
    if bound.picks:
        raise mistake("an evaluation cannot be swept", "give one value", bound.picks[0].span)
    if name.text == "folds":
        roles = replace(
            settings.roles, folds=Mention(bound.values["column"], bound.spans["column"])
        )
        return replace(settings, roles=roles, scheme=Scheme("given", span=setting.span))
    scheme = Scheme("kfold" if name.text == "kfold" else "holdout", **bound.values)
    if (total := scheme.folds * scheme.repeats) > limits.FOLDS:
        message = f"this makes {total:,} folds, and the limit is {limits.FOLDS:,}"
        raise mistake(message, "use fewer folds or repeats", setting.span)
    stratify = bound.spans.get("stratify") if scheme.stratify else None
    return replace(settings, scheme=replace(scheme, span=setting.span), stratify=stratify)
