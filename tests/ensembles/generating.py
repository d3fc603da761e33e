"""Seeded specs that put every combiner inside every other, and awkward tables to run them on."""

import itertools
import random

import numpy as np
import polars as pl

_SHARED = (
    "median", "min", "max", "bag", "boost", "stack", "blend", "greedy", "best", "route", "rank",
    "weighted",
)  # fmt: skip
_FOR_CLASSES = ("hard", "majority", "soft", "product", "dynamic", "calibrate", *_SHARED)
_FOR_VALUES = ("mean", *_SHARED)
# (whether the task is classification, the outer combiner, the inner one)
PAIRS = [
    *((True, *pair) for pair in itertools.product(_FOR_CLASSES, repeat=2)),
    *((False, *pair) for pair in itertools.product(_FOR_VALUES, repeat=2)),
]
_FIXED = ("hard", "majority", "soft", "product", "mean", "median", "min", "max")
_GIVING_VOTES = ("hard", "majority", "dynamic")
_TARGET_STEPS = (
    "log_target[if=possible]", "log_target[if=skewed]", "clip_target", "clip_target[0]",
    "relative[b]", "relative[amount]", "offset[a]", "offset[tick]",
)  # fmt: skip
# Lines that prepare the table, with the features that they make.
_PREPARATIONS = (
    ("ordinal size (small, mid, large)", "size"),
    ("missing -999 in amount", "amount"),
    ("text remark", "remark"),
    ("date stamp", "stamp"),
    ("derive ratio = a / b + log(rare)", "ratio"),
    ('derive age = "2024-03-01" - day\nderive old = age > 40 or b is missing', "age, old"),
    ('derive warm = colour in ("red", "blue") and max(a, b, 0) < sqrt(abs(amount))', "warm"),
    ("where a > -1.5 or b is missing", "a"),
)
_STEPS = ("scale", "minmax", "quantile", "pca[2]", "pca", "select[2]", "raw", "impute", "encode[2]")
_CONDITIONS = (
    "a < 0", "a > 100", "b is missing", "not b >= 0.5", 'colour = "red"', 'day < "2024-01-20"',
    'colour in ("red", "blue") and a > -1', 'colour != "blue" or rare is not missing',
)  # fmt: skip


def awkward_table(seed, classes, rows):
    """Blanks, ties, repeated rows, rare levels and classes, and weights of zero."""
    draw = np.random.default_rng(seed)

    def blanked(values, share):
        return pl.Series(values).scatter(np.flatnonzero(draw.random(rows) < share), None)

    a, b = draw.normal(size=(2, rows)).round(draw.choice([0, 3]))
    signal = a + b + draw.normal(size=rows)
    colour = draw.choice(["red", "blue", "green", "teal"], rows, p=[0.5, 0.3, 0.17, 0.03])
    colour[:2] = "red", "blue"
    y = (signal * draw.choice([1e-3, 1, 1e6])).round(6) + draw.choice([0, 1_000])
    if classes:
        labels = np.array(draw.choice([["no", "yes", "rejected"], ["007", "1", "12"]]))
        y = labels[(signal > draw.choice([0, 2])).astype(int)].astype(labels.dtype)
        y[:classes] = labels[:classes]  # a third class has one row
    group = draw.integers(8, size=rows)
    words = draw.choice(["late", "kind", "cold", "好吃", "fresh", "=A1", "<b>"], (rows, 4))
    shares = {f"other.p_{label}": draw.integers(1, 10, rows) / 10 for label in sorted(set(y))}
    frame = pl.DataFrame(
        {
            "key": [f"k{at}" for at in range(rows)],
            "a": a,
            "b": blanked(b, 0.2),
            "rare": pl.Series(np.arange(rows) / 7).scatter(np.arange(2, rows), None),
            "colour": blanked(colour, 0.05).scatter([0, 1], colour[:2]),
            "day": np.datetime64("2024-01-01") + draw.integers(40, size=rows),
            "tick": draw.integers(15, size=rows),
            "team": group,
            "part": group % draw.choice([2, 3, 4]),
            "w": np.where(np.arange(rows) < 3, 1, draw.choice([0, 0.01, 1, 1, 50], rows)),
            "said": blanked(draw.permutation(y), 0.2),
            "chance": blanked(draw.random(rows).round(1), 0.2),
            **(shares if classes else {}),
            "said_too": draw.permutation(y),
            "size": blanked(draw.choice(["small", "mid", "large"], rows), 0.1),
            "amount": draw.choice([-999, 0, 1.5, 20, 300], rows),
            "stamp": 20240101 + draw.integers(28, size=rows),
            "remark": blanked([" ".join(each) for each in words], 0.1),
            "y": y,
        }
    )
    return pl.concat([frame, frame[-3:]])


class SpecWriter:
    """Tracks what each model must give, so that nearly every spec is valid.

    `guests` are the models from elsewhere that it may name.
    """

    def __init__(self, seed, labels, guests=()):
        self.random, self.labels, self.guests = random.Random(seed), labels, guests
        self.classes = len(labels)
        self.weighted = self.chance(0.25)
        self.costed = self.classes and self.chance(0.4)
        self.conditions = list(_CONDITIONS)

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *choices):
        return self.random.choice(choices)

    def spec(self, outer, inner):
        timed, grouped = self.chance(0.2), self.chance(0.25)
        schemes = ["kfold(2)", "kfold(4)", "holdout(0.3)"]
        schemes += [] if timed else ["kfold(2, repeats=2, stratify=false)", "folds(part)"]
        prepared = [each for each in _PREPARATIONS if self.chance(0.25)]
        for _, name in prepared:
            if name in ("size", "ratio"):
                self.conditions.append("size >= mid" if name == "size" else "ratio < 0")
        lines = [
            "target y\nfeatures a, b, rare, colour, day",
            *(f"{line}\nfeatures {names}" for line, names in prepared),
            *self.stakes(),
            f"task {'classification' if self.classes else 'regression'}",
            f"seed {self.random.randrange(100)}",
            f"evaluate {self.pick(*schemes)}",
            *["id key"] * self.chance(0.5),
            *["time tick"] * timed,
            *["group team"] * grouped,
            *["sample_weight w"] * self.weighted,
            *[f"metrics {self.metrics()}"] * self.chance(0.4),
            f"model = {self.ensemble(outer, inner, needs_chances=False, may_reject=True)}",
        ]
        return "\n".join(lines)

    def stakes(self):
        if self.classes > 2 or (self.classes and self.chance(0.3)):
            yield f'positive "{self.pick(*self.labels[:2])}"'
        if self.costed:
            one, other = self.random.sample(self.labels, 2)
            cost = self.pick("5", "0", f'{{"{other}": 3, "{one}": -1}}')
            yield f'costs {{"{one}": {cost}}}'

    def metrics(self):
        """One reads labels, for `threshold learned`."""
        last = self.pick("recall", "balanced_accuracy") if self.classes else "mape"
        return f"{self.metric()}, {last}"

    def metric(self):
        if not self.classes:
            return self.pick("rmse", "mae", "r2")
        names = ["accuracy", "f1", "mcc", "roc_auc", "brier", "average_precision", "f2", "kappa"]
        return self.pick(*names, "quadratic_kappa", *["cost"] * self.costed)

    def learner(self, needs_chances, may_abstain=True):
        names = ["lr", "cart", "stump", "dummy", "rf[n=3]", "et[n=2]", "gbm[n=2]"]
        names += ["mlp[layers=2, max_iter=3, early_stopping]", "lightgbm[early_stopping_rounds=1]"]
        names += [] if self.weighted else ["knn[k=1]", "knn[k=4]"]
        names += ["best(cart[depth=1..9, trials=2], cv=2)"]
        names += [each for each in self.guests if may_abstain or "saved" not in each]
        if not self.classes:
            names += ["ridge", "svm", "linear_svm", "constant[2]", *["column[said]"] * may_abstain]
        else:
            names += ["nb", "svm[probability]", *["lda"] * (not self.weighted)]
            names += ["column[chance]"] * (may_abstain and self.classes == 2)
            names += ["column[other]"] * may_abstain
            if not needs_chances:
                names += ["svm", "linear_svm", *["column[said]"] * may_abstain]
        name = self.pick(*names)
        clause = self.answer_clause(needs_chances) * self.chance(0.15)
        return f"({self.piped(name)}{clause})" if clause else self.piped(name)

    def piped(self, model):
        """A step must have a learner to prepare for, and a target step only learners."""
        if "column" in model or "saved" in model:
            return model
        if not self.classes and "constant" not in model and self.chance(0.3):
            model = f"{self.pick(*_TARGET_STEPS)} | {model}"
        return f"{self.pick(*_STEPS)} | {model}" if self.chance(0.2) else model

    def answer_clause(self, gives_chances):
        if not self.classes:
            return f" interval {self.pick(0.5, 0.9)}"
        kinds = ["0.2", "0.5", "learned", "learned", *["costs"] * self.costed]
        return f" threshold {self.pick(*kinds)}" * gives_chances

    def ensemble(self, name, inner, needs_chances, may_reject):
        """`name(…)` round an `inner` ensemble, or round learners alone where that is None."""
        gives_votes = name in _GIVING_VOTES or (
            not needs_chances and name in ("bag", "best", "route", "stack") and self.chance(0.5)
        )
        reads_chances = not gives_votes
        members = [self.learner(reads_chances) for _ in range(self.pick(1, 2, 2, 3))]
        takes_rejecting = name in (*_FIXED, "bag", "route") and may_reject and self.chance(0.7)
        if inner:
            deeper = self.pick(*(_FOR_CLASSES if self.classes else _FOR_VALUES))
            deeper = deeper if self.chance(0.1) else None
            members[0] = f"({self.ensemble(inner, deeper, reads_chances, takes_rejecting)})"
        learned = name in _FIXED and name not in ("min", "max") and not takes_rejecting
        text, rejects = self.call(name, members), name == "majority"
        if name == "bag" and self.classes and gives_votes:
            text = f"bag({members[0]}, n=4, by=hard)"
        text = self.piped(text)
        if learned and self.chance(0.4):
            text += " weights learned"
        elif name in _FIXED and self.chance(0.4):
            choices = (0, 1) if name in ("min", "max") else (0, 0.1, 0.2, 0.3, 2)
            text += " weights 1" + "".join(f",{self.pick(*choices)}" for _ in members[1:])
        if not self.classes:
            return text + self.answer_clause(False) * self.chance(0.4)
        if name not in ("majority", "stack", "blend", "route") and self.chance(0.3):
            ties = self.pick("first", "reject", "random", *["soft"] * (name in ("min", "product")))
            text, rejects = f"{text} ties {ties}", ties == "reject"
        text += self.answer_clause(not gives_votes) * self.chance(0.35)
        if self.chance(0.2):
            text, rejects = f"{text} reject {self.pick('below 0.6', 'below 1', 'risk 0.4')}", True
        calibrated = needs_chances and gives_votes
        if rejects and (calibrated or not may_reject or self.chance(0.4)):
            text += f" else {self.learner(needs_chances, may_abstain=False)}"
        return f"calibrate(({text}))" if calibrated else text

    def call(self, name, members):
        listed = ", ".join(members)
        inner = self.pick("", ", cv=2", ", cv=2", ", cv=3, refit=false")
        if name == "bag":
            rules = ["median", "max", *["product"] * bool(self.classes)]
            how = ["", ", frac=0.2", ", replace=false, frac=0.8", ", features=0.4"]
            return f"bag({members[0]}, n=3{self.pick(*how, *(f', by={it}' for it in rules))})"
        if name == "boost":
            kinds = ["", ", rate=0.3", ", rate=5", *[", kind=real"] * bool(self.classes)]
            return f"boost({members[0]}, n=3{self.pick(*kinds)})"
        if name in ("stack", "blend"):
            meta = self.learner(needs_chances=True, may_abstain=False)
            if self.chance(0.25):
                names = ("bag", "boost", "stack", "best", "route", "median")
                meta = self.call(self.pick(*names), [meta, "cart"])
            how = inner if name == "stack" else self.pick("", ", holdout=0.4", ", refit=true")
            return f"{name}({listed} -> {meta}{how}{self.pick('', '', ', passthrough=true')})"
        if name == "route":
            last = self.learner(needs_chances=True)
            conditions = self.random.sample(self.conditions, len(members))
            branches = map("when {} then {}".format, conditions, members)
            return f"route({', '.join(branches)}, else {last})"
        if name in ("greedy", "best", "weighted"):
            tempers = name == "greedy" and bool(self.classes)
            how = ["", f", metric={self.metric()}", *[", n=5, calibrate=true"] * tempers]
            return f"{name}({listed}{inner}{self.pick(*how)})"
        if name == "dynamic":
            method = self.pick("knora_u", "knora_e", "ola", "desp")
            return f"dynamic({listed}{inner}, by={method}, k={self.pick(1, 7, 500)})"
        return f"calibrate({members[0]}{inner})" if name == "calibrate" else f"{name}({listed})"


def case(seed, guests=()):
    """A spec, a table to train on, and one to test on. Consecutive seeds go through `PAIRS`."""
    classifies, outer, inner = PAIRS[seed % len(PAIRS)]
    draw = random.Random(seed)
    classes = draw.choice([2, 2, 3]) if classifies else 0
    rows = draw.choice([14, 40, 40, 90])
    data = awkward_table(seed, classes, rows + 12)
    test = data[rows:].with_columns(pl.col("colour").replace("green", "new"))
    test = test.with_columns(pl.col("tick", "team") + 100)
    spec = SpecWriter(seed, data["y"][:classes].to_list(), guests).spec(outer, inner)
    return spec, pl.concat([data[:rows], data[4:6]]), test


def long_case(seed):
    """As `case`, with a row for each vote, and a truth for only some of the items."""
    classes = (2, 3, 0)[seed % 3]
    items = awkward_table(seed, classes, 60)[:60]
    writer = SpecWriter(seed, items["y"][:classes].to_list())
    draw, pick = np.random.default_rng(seed), writer.pick
    voters = pick(3, 3, 25)
    votes = pl.concat(
        items.with_columns(worker=pl.Series(draw.permutation(60) % voters), label=column)
        for column in ("said", "said_too", "y")
    ).with_columns(
        worker=pl.format("w{}", "worker"),
        y=pl.when(~pl.col("key").str.ends_with("7")).then("y"),
    )
    rules = (
        ["hard", "majority", "best", "dynamic"] if classes else ["mean", "median", "max", "rank"]
    )
    calls = [f"{name}(column[*]{pick('', '', ', lr')})" for name in (*rules, "weighted")]
    model = pick(*calls, "stack(column[w*] -> lr)", f"route(when a < 0 then {calls[0]}, else lr)")
    model = pick(model, model, f"calibrate({model})" if classes else f"bag({model}, n=2)")
    model += writer.answer_clause(model.startswith("calibrate")) * writer.chance(0.6)
    model += pick("", " reject below 0.6", " reject risk 0.4 else lr") * bool(classes)
    lines = [
        "votes key, worker, label\ntarget y\nfeatures a, b, colour",
        f"task {'classification' if classes else 'regression'}",
        *(f"{line}\nfeatures {names}" for line, names in _PREPARATIONS if writer.chance(0.15)),
        *writer.stakes(),
        pick("", "group team", "time tick"),
        f"evaluate {pick('kfold(2)', 'holdout(0.3)')}\nmodel = {model}",
    ]
    later = pl.col("key").is_in(items["key"][48:].to_list())
    test = votes.filter(later).with_columns(pl.col("tick", "team") + 100)
    return "\n".join(lines), votes.filter(~later), test
