"""Specs that grow with a count, so that each can be made just under a limit or far over it."""


def nested(wrapper, depth, inner="lr"):
    for _ in range(depth):
        inner = wrapper.replace("X", inner)
    return inner


def chained(wrapper, lines, last="X"):
    """Each `let` wraps the one before it."""
    lets = [f"let m{at + 1} = {wrapper.replace('X', f'm{at}')}" for at in range(lines)]
    return "\n".join(["let m0 = lr", *lets, last.replace("X", f"m{lines}")])


def sweep(size):
    return "{" + ",".join(map(str, range(1, size + 1))) + "}"


def routed(condition, model="lr"):
    return f"route(when {condition} then {model}, else nb)"


def deep_condition(depth):
    return nested("not (x > 0 and X)", depth, "x = 0")


DEEP = "nested deeper than the limit of 40 levels"
MODELS = "limit of 10,000 models"
SWEEP = "sweep makes more than the limit of 1,000 models"
OVER = {
    "long spec": ("lr\n" + "#" * 100_000, "limit of 100,000 characters"),
    "brackets": ("(" * 40_000 + "lr" + ")" * 40_000, DEEP),
    "unclosed brackets": ("soft(\n" * 15_000, DEEP),
    "nested rules": (nested("soft(X, nb)", 2_000), DEEP),
    "nested tuples": ("mlp[layers=" + nested("(X,)", 5_000, "1") + "]", DEEP),
    "long pipe": ("scale | " * 5_000 + "lr", DEEP),
    "pipes in names": (chained("scale | X", 2_000), DEEP),
    "long else": ("lr reject below 0.9 else " * 3_000 + "lr", DEEP),
    "deep condition": (routed(deep_condition(2_000)), DEEP),
    "deep names": (chained("soft(X)", 3_000), DEEP),
    "renamed under a pipe": (chained("X", 4_000, "scale | X"), DEEP),
    "clauses on names": (chained("X reject below 0.9", 2_000), DEEP),
    "doubling names": (chained("soft(X, X)", 3_000), MODELS),
    "doubling pipes": (chained("soft(pca[2] | X, select[2] | X)", 100), MODELS),
    "many members": ("soft(" + "lr," * 30_000 + ")", MODELS),
    "many statements": ("lr\n" * 30_000, MODELS),
    "many sweeps": (f"rf[seed={sweep(999)}]\n" * 25, MODELS),
    "wide sweep": (f"knn[k={sweep(5_000)}]", SWEEP),
    "sweeps multiply": (f"rf[n={sweep(99)}, depth={sweep(99)}, seed={sweep(99)}]", SWEEP),
    "swept pipe": (f"pca[{sweep(900)}] | " * 20 + "lr", SWEEP),
    "nested sweeps": (nested(f"bag(X, n={sweep(9)})", 30), SWEEP),
    "swept stack": (
        f"stack(lr -> knn[k={sweep(900)}], cv={sweep(900).replace('{1,', '{')})",
        SWEEP,
    ),
    "swept else": (f"knn[k={sweep(900)}] reject below 0.9 else " * 20 + "lr", SWEEP),
    "nested generators": (nested("bag(X, n=1000)", 3), "limit of 10,000,000 member fits"),
    "nested stacks": (nested("stack(X, nb -> lr)", 30), "limit of 100,000 fits"),
    "huge n": ("bag(cart, n=1000000000)", "whole number from 1 to 100,000"),
    "huge forest": ("RandomForestClassifier[n_estimators=999999]", "from 1 to 100,000"),
    "huge number": ("knn[k=" + "9" * 50_000 + "]", "number is too large"),
    "huge exponent": (routed("x < 1e999999"), "number is too large"),
    "many trials": ("lr[C=0.1..9, trials=1001]", "from 1 to 1,000"),
    "long expression": ("derive d = " + "x + " * 600 + "x\nlr", "limit of 1,000 names"),
    "deep expression": ("derive d = " + nested("abs(X)", 2_000, "x") + "\nlr", DEEP),
    "many derived": ("".join(f"derive d{at} = x\n" for at in range(1_100)) + "lr", "1,000 columns"),
    "many folds": ("evaluate kfold(100, repeats=100)\nlr", "folds, and the limit is 1,000"),
}
# The deepest of each shape that is allowed; one more level is refused.
DEEPEST = {
    "rules": (lambda depth: nested("soft(X)", depth), 39),
    "generators": (lambda depth: nested("bag(X, n=1)", depth), 39),
    "blends": (lambda depth: nested("blend(dummy -> X, holdout=0.99)", depth), 39),
    "pipe": (lambda depth: "minmax | " * depth + "lr", 40),
    "else": (lambda depth: "nb reject below 0.9 else " * depth + "lr", 38),
    "names under a pipe": (lambda depth: chained("bag(X, n=1)", depth, "scale | X"), 38),
    "condition": (lambda depth: routed(deep_condition(depth)), 19),
    "condition in names": (
        lambda depth: chained("bag(X, n=1)", depth, "scale | X").replace(
            "= lr", "= " + routed(deep_condition(19))
        ),
        37,
    ),
}
