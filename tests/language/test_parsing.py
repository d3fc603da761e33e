import subprocess
import sys

import pytest

from voteql.errors import Source, VoteQLError
from voteql.language import syntax
from voteql.language.parser import one_line, parse, read_spec


def shown(part):
    """The tree, with every level in brackets of its own."""
    match part:
        case None:
            return ""
        case tuple():
            return " ".join(filter(None, map(shown, part)))
        case syntax.Value(kind="string"):
            return repr(part.text)
        case syntax.Value():
            return part.text or f"({part.kind} {shown(part.items)})"
        case syntax.Argument():
            return shown(part.key) + "=" * bool(part.key) + shown(part.value)
        case syntax.Name():
            return part.name.text + f"[{shown(part.options)}]" * bool(part.options)
        case syntax.Call():
            meta = f" -> {shown(part.meta)}" * bool(part.meta)
            return f"({shown((part.name, part.members, part.branches, part.options))}{meta})"
        case syntax.Pipe():
            return f"(pipe {shown((part.steps, part.model))})"
        case syntax.Group():
            return shown(part.model)
        case syntax.Claused():
            fallback = f" else {shown(part.fallback)}" * bool(part.fallback)
            return f"<{shown((part.model, part.clauses))}{fallback}>"
        case syntax.Clause():
            return f"{part.keyword} {shown(part.values)}"
        case syntax.Setting():
            return f"{part.keyword}: {shown((part.values, part.options))};"
        case syntax.Branch():
            return f"{shown(part.test) or 'else'}:{shown(part.model)}"
        case syntax.Test():
            return f"({part.operator} {shown((part.column, part.values, part.parts))})"
    name = f"{part.name.text} = " if part.name else ""
    return f"{'let ' * (not part.reported)}{name}{shown(part.model)};"


def tree(text):
    spec = parse(Source("spec", text))
    return shown((spec.settings, spec.statements))


SPECS = {
    "ensemble soft(lr, svm[probability], dt) weights 2,1,1": (
        "<(soft lr svm[probability] dt) weights 2 1 1>;"
    ),
    "bag(cart, n=100, frac=0.7)": "(bag cart n=100 frac=0.7);",
    "stack(rf, svc -> lr, cv=5)": "(stack rf svc cv=5 -> lr);",
    "stack(a,b->lr)": "(stack a b -> lr);",
    "stack(\n  a,  # first\n  b,\n  -> lr,\n)": "(stack a b -> lr);",
    "let near = pca[5] | knn[k=15]": "let near = (pipe pca[5] knn[k=15]);",
    "v = lr\nensemble w = nb": "v = lr; w = nb;",
    "seed 1; lr": "seed: 1; lr;",
    "\ufeff# a comment\r\nseed 1\r\n\r\nlr # another\r\n": "seed: 1; lr;",
    "a | b | hard(c) ties first": "<(pipe a b (hard c)) ties first>;",
    "a reject below .8 else b ties reject else c": (
        "<a reject below .8 else <b ties reject else c>>;"
    ),
    "hard((soft(a, b) weights 2,1), c)": "(hard <(soft a b) weights 2 1> c);",
    "knn[k={1,3}, weights=distance]": "knn[k=(sweep 1 3) weights=distance];",
    "mlp[layers=(64, 32), alpha=1e-3]": "mlp[layers=(tuple 64 32) alpha=1e-3];",
    'lr[class_weight={"yes": 5, no: 1}]': "lr[class_weight=(map 'yes' 5 no 1)];",
    "evaluate kfold(10, repeats=3)": "evaluate: kfold 10 repeats=3;",
    "target time\ndrop else, id": "target: time; drop: else id;",
    "target sepal.length\ngroup subject#": "target: sepal.length; group: subject#;",
    'drop "a # b", \'c, d\', "e\\"f"': "drop: 'a # b' 'c, d' 'e\"f';",
    "target 是否流失\nlet 甲 = lr": "target: 是否流失; let 甲 = lr;",
    "drop उम्र, 2nd, lets, timer": "drop: उम्र 2nd lets timer;",
    "positive 007": "positive: 007;",
}
CONDITIONS = {
    "a<-1": "(< a -1)",
    'a == "x"': "(= a 'x')",
    "time >= 1 or b != c and not d <= 2": "(or (>= time 1) (and (!= b c) (not (<= d 2))))",
    "(a = 1 or b = 2) and c > 3": "(and (or (= a 1) (= b 2)) (> c 3))",
    'a in (1, "b")': "(in a 1 'b')",
    "a not in {1}": "(not (in a 1))",
    '"a b" is missing': "(missing 'a b')",
    "not a is not missing": "(missing a)",
}


@pytest.mark.parametrize(("text", "expected"), SPECS.items())
def test_specs(text, expected):
    assert tree(text) == expected


@pytest.mark.parametrize(("text", "expected"), CONDITIONS.items())
def test_conditions(text, expected):
    assert tree(f"route(when {text} then m, else n)") == f"(route {expected}:m else:n);"


def test_one_line_drops_comments_and_keeps_strings():
    text = 'soft(  # "why\n  cols["a # b"] | lr,\n\n  nb,\n)'
    assert one_line(text) == 'soft(cols["a # b"] | lr, nb)'


@pytest.mark.parametrize(
    ("content", "message"), [(None, "cannot read the spec"), (b"\xff\xfe", "is not UTF-8")]
)
def test_a_file_that_cannot_be_read(tmp_path, content, message):
    if content:
        (tmp_path / "a.vq").write_bytes(content)
    with pytest.raises(VoteQLError, match=message):
        read_spec(tmp_path / "a.vq")


@pytest.mark.parametrize(
    ("arguments", "status", "unwanted"),
    [
        (["--help"], 0, ["lark", "numpy"]),
        (["run", "-e", "target y\nsoft(lr,", "absent.csv"], 2, ["numpy"]),
        (["check", "-e", "soft(lr, rff)"], 2, ["sklearn", "numba"]),
    ],
)
def test_quick_answers_import_no_large_library(arguments, status, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "voteql", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == status
    assert "click" in imported
    assert not imported.intersection(unwanted)
    assert "Traceback" not in done.stderr
