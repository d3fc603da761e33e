"""Random specs for `voteql.check`, which must pass each or give proper diagnostics.

`python -m tests.language.fuzzing SECONDS [SEED]` runs it at length, under a memory cap.
"""

import random
import re
import sys
import time
import traceback

import numpy as np
import polars as pl

import voteql
from voteql.errors import Source
from voteql.language.formatter import format_spec
from voteql.plan.combiners import options_of
from voteql.plan.names import ROLES
from voteql.registry import BUILT_IN, registry

COLUMNS = (
    *("x", "y", "kind", "day", "vote", "p", "w", "label", "X", '"no such"', "time", "empty"),
    *("note", "made", "text", "where"),
)
VALUES = (
    *("0", "1", "2", "3", "-1", "0.5", "1.0", "1e3", "1e400", "1e-400", "9" * 30, "true", "false"),
    *("none", "auto", "a", "b", '""', '"2024-01-05"', "soft", "hard", "real", "f1", "rmse", "()"),
    *("(1, 2)", "(a,)", "((1,),)", "{1, 2}", "{a: 1}", "{a: {1}}", "{(1,), 2}", "(x, y)", "x"),
    *("1..9", "0.1..0.9", "3..1", "-1..1e308", "1..1", "{1..2}", "{x: 1}", "{a: {b: -2}}", "cost"),
)
CLAUSES = (
    *("weights 1", "weights 2,1", "weights 1,0,1", "weights learned", "weights -1,0"),
    *("ties first", "ties soft", "ties reject", "reject below 0.7", "reject risk 0.2"),
    *("threshold 0.3", "threshold learned", "threshold costs", "threshold 1", "interval 0.9"),
    *("interval learned", "interval 1e-400"),
)
SETTINGS = (
    *("target", "drop", "features", "categorical", "numeric", "id", "group", "time"),
    *("sample_weight", "positive", "seed", "metrics", "task", "dates", "decimal"),
    *("date", "text", "missing", "costs", "votes"),
)
FUNCTIONS = ("log", "log1p", "sqrt", "abs", "min", "max", "exp")
OPERATORS = ("+", "-", "*", "/", "<", "=", "!=", ">=", "and", "or")
ESTIMATORS = (
    "SVC",
    "KNeighborsRegressor",
    "HistGradientBoostingClassifier",
    "LogisticRegressionCV",
)
NOISE = (
    *"()[]{},|=:;#\"'\\\n\r\t\0<>!.-+%（é名\u202e\ufeff\ud800",
    "->",
    " else ",
    " when ",
    " not ",
    " in ",
    "..",
    "*",
)


def small_table():
    rows = np.arange(40)
    return pl.DataFrame(
        {
            "x": np.sin(rows),
            "y": np.cos(rows * 3),
            "kind": ["a", "b", "b", None] * 10,
            "day": [f"2024-01-{row % 28 + 1:02}" for row in rows],
            "vote": ["a", "b", None, "b", "a"] * 8,
            "p": np.sin(rows) ** 2,
            "w": rows % 3 + 1,
            "empty": [None] * 40,
            "note": [f"call {row} went {row % 3} ways today" for row in rows],
            "label": ["a", "b", "a", "a", "b", "b", "b", "a"] * 5,
        }
    )


class Writer:
    """Follows the grammar, with no care for meaning."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.daring = 1.0  # the chance of each optional part; few make more specs sound
        own = [each.definition for each in registry().entries if each.plugin.name == BUILT_IN]
        self.known = {
            role: [it for it in own if isinstance(it, kinds)] for role, kinds in ROLES.items()
        }
        self.known["learner"] += [registry()[name] for name in ESTIMATORS]

    def some(self, make, *counts):
        count = self.pick(counts) if self.random.random() < self.daring else counts[0]
        return [make() for _ in range(count)]

    def options(self, definition):
        names = [option.name for option in options_of(definition)] + ["probability", "trials"]
        if getattr(definition, "more_options", None):
            names += definition.more_options(self.pick(definition.tasks))
        return self.some(lambda: f"{self.pick(names)}={self.pick(VALUES)}", 0, 0, 1, 1, 2)

    def use(self, role):
        definition = self.pick(self.known[role])
        options = self.options(definition)
        if definition.positional and self.pick((True, False)):
            options.insert(0, self.pick((*COLUMNS, "2", "a", "*", "v*", "1..3")))
        return definition.name + f"[{', '.join(options)}]" * bool(options)

    def condition(self):
        column, value = self.pick(COLUMNS), self.pick(VALUES[:21])
        plain = [f"{column} {each} {value}" for each in ("<", "=", "!=", ">=")]
        test = self.pick([*plain, f"{column} in ({value}, a)", f"{column} is not missing"])
        if self.random.random() < 0.3:
            return f"not ({test} {self.pick(('and', 'or'))} {self.condition()})"
        return test

    def expression(self, depth):
        def inner():
            return self.expression(depth - 1)

        if not depth:
            return self.pick((*COLUMNS, "x", "w", "day", *VALUES[:11], '"2024-01-05"'))
        shapes = [
            lambda: f"{inner()} {self.pick(OPERATORS)} {inner()}",
            lambda: f"({inner()}{self.pick(OPERATORS[:4])}{inner()})",
            lambda: f"{self.pick(FUNCTIONS)}({', '.join(self.some(inner, 1, 2, 0))})",
            lambda: f"{self.pick(('-', 'not '))}{inner()}",
            lambda: f"{inner()} {self.pick(('is missing', 'in (a, 1)', 'not in ()'))}",
            self.condition,
        ]
        return self.pick(shapes)()

    def model(self, depth):
        shape = self.random.random() if depth else 0
        if shape < 0.3:
            return self.pick(
                [self.use("learner"), "lr", "nb", "cart", "m", "column[vote]", "column[p]"]
            )
        if shape < 0.4:
            return f"{self.pick([self.use('step'), 'raw'])} | {self.model(depth - 1)}"
        if shape < 0.5:
            return f"({self.claused(depth - 1)})"
        definition = self.pick(self.known["combiner"])
        single = definition.name in ("bag", "boost", "calibrate")
        items = self.some(lambda: self.model(depth - 1), *([1] if single else [2, 1, 3]))
        if definition.name == "route":
            items = [f"when {self.condition()} then {each}" for each in items] + ["else lr"]
        if definition.name in ("stack", "blend"):
            items[-1] += f" -> {self.model(depth - 1)}"
        return f"{definition.name}({', '.join(items + self.options(definition))})"

    def claused(self, depth):
        clauses = self.some(lambda: self.pick(CLAUSES), 0, 0, 1, 1, 2)
        fallback = self.some(lambda: f"else {self.model(depth)}", 0, 0, 0, 0, 1)
        return " ".join([self.model(depth), *clauses, *fallback])

    def setting(self):
        scheme = f"evaluate {self.pick(('kfold', 'holdout', 'folds'))}({self.pick((*VALUES, 'w'))})"
        plain = f"{self.pick(SETTINGS)} {self.pick((*COLUMNS, *COLUMNS, *VALUES))}"
        column, other, third = (self.pick(COLUMNS) for _ in range(3))
        value, expression = self.pick(VALUES), self.expression(self.pick((0, 1, 1, 2, 3)))
        preparations = [
            f"missing {value}, a in {column}",
            f"ordinal {self.pick((column, 'kind', 'label'))} (a, b, {value})",
            f"derive {self.pick((column, 'made', 'made'))} = {expression}",
            f"derive made = {expression}; {self.pick(SETTINGS)} made",
            f"where {expression}",
            f"votes {column}, {other}, {third}",
            f"costs {{{self.pick(('a', column))}: {value}}}",
        ]
        return self.pick([scheme, plain, plain, plain, "target y", "target y", *preparations])

    def spec(self):
        self.daring = self.pick((0.2, 0.4, 1.0))
        lines = [
            *self.some(self.setting, self.pick((0, 1)), 1, 2, 3),
            f"let m = {self.pick(('lr', 'rf', self.use('learner')))}",
        ]
        lines += self.some(
            lambda: self.pick(("", "ensemble ", "n = ")) + self.claused(self.pick((0, 1, 2))),
            1,
            1,
            2,
        )
        return self.mutated("\n".join(lines)) if self.random.random() < 0.3 else "\n".join(lines)

    def mutated(self, text):
        pieces = re.findall(r"\w+|\W", text)
        for _ in range(self.pick((1, 1, 2, 5))):
            at = self.random.randrange(len(pieces) + 1)
            new = self.pick([[], [self.pick(NOISE)], [self.pick(VALUES)], pieces[at // 2 :][:3]])
            pieces[at : at + self.pick((0, 1, 1, 4, 999))] = new
        return "".join(pieces)


def is_accepted(text, table):
    """Raises anything but a proper diagnostic."""
    try:
        voteql.check(text, table)
    except voteql.VoteQLError as error:
        str(error).encode()
        for each in error.diagnostics:
            assert each.help, each.message
            assert each.span or table is not None, each.message
            assert each.span is None or each.span.source.text == text, each.message
        return False
    formatted = format_spec(Source("<spec>", text))
    assert format_spec(Source("<spec>", formatted)) == formatted
    voteql.check(formatted, table)
    if table is not None:
        voteql.explain(text, table)
    return True


def main(seconds, seed=0):
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    writer, table, end = Writer(seed), small_table(), time.monotonic() + seconds
    faults, tried, accepted = set(), 0, 0
    while time.monotonic() < end:
        text, tried = writer.spec(), tried + 1
        try:
            accepted += is_accepted(text, table if tried % 2 else None)
        except Exception as fault:
            place = traceback.extract_tb(fault.__traceback__)[-1]
            if (kind := (place.filename, place.lineno, repr(fault)[:30])) not in faults:
                faults.add(kind)
                print(ascii(text), traceback.format_exc(-3), sep="\n", flush=True)
    print(f"{tried:,} specs, {accepted:,} accepted, {len(faults)} kinds of fault")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
