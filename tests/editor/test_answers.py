"""`▮` marks the cursor."""

from pathlib import Path

import pytest

from tests.language.fuzzing import Writer
from voteql import editor
from voteql.language.parser import keywords
from voteql.plugin import Option, Rule, largest, options
from voteql.report.reference import describe
from voteql.testing import using

EXAMPLES = Path(__file__).parents[2] / "examples"
ON = "# on churn.csv\n"


def at(text, folder=EXAMPLES):
    return editor.Document(editor.Source("spec", text.replace("▮", "")), folder), text.find("▮")


def offered(text, folder=EXAMPLES):
    return [each.text for each in editor.completions(*at(text, folder))[1]]


@pytest.mark.parametrize(
    ("text", "some", "never"),
    [
        ("▮", "target missing let soft lr pca", "weights"),
        ("let near = knn\nsoft(lr, ne▮\nlet later = rf", "near rf stack raw", "later target rmse"),
        ("soft(lr,\nseed 1\nta▮", "target", "cv="),
        ("stack(\n  lr,\n  ▮\n)", "rf cv= passthrough=", "target"),
        ("stack(lr -> ▮)", "lr", "cv="),
        ("scale | ▮", "lr", "target"),
        ("soft(Deci▮", "DecisionTreeClassifier", "target"),
        ("soft(svm[C=1, ▮], rf)", "gamma= probability", "lr"),
        ("knn[▮=3]", "k", "k="),
        ("knn[k=1..9, ▮", "trials=", "lr"),
        ("lightgbm[▮", "num_leaves=", "lr"),
        ("boost(cart, kind=▮)", "real discrete", "one lr"),
        ("boost(cart, kind={real, ▮", "discrete", "lr"),
        ("bag(cart, by=▮)", "soft median", "stack"),
        ("bag(cart, replace=▮)", "true false", "or"),
        ("best(lr, rf, metric=▮)", "log_loss", "lr"),
        ("soft(lr, rf) ▮", "weights ties reject threshold interval else", "target lr"),
        ("hard((soft(a, b) wei▮), c)", "weights", "lr"),
        ("soft(lr, rf) weights ▮", "learned", "lr"),
        ("hard(lr, rf) ties ▮", "first soft", "lr"),
        ("lr threshold ▮", "learned costs", "lr"),
        ("lr interval 0.9 ▮", "else", "lr"),
        (ON + "relative[▮", "tenure", "lr"),
        (ON + "target churn\ncosts {▮", "yes", "tenure"),
        ("lr reject ▮", "below risk", "lr"),
        ("majority(lr, rf) else ▮", "gbm", "below"),
        ("metrics f1, ▮", "roc_auc rmse", "f1"),
        ("task ▮", "regression", "lr"),
        ("evaluate ▮", "kfold holdout", "lr"),
        ("evaluate kfold(3, ▮", "repeats=", "lr"),
        ("route(▮", "when else", "lr"),
        ("route(when a is ▮", "missing not", "lr"),
        ("route(when a < 1 ▮", "then and or", "lr"),
        ("route(when a < 1 then ▮", "lr", "when"),
        (ON + "derive total = tenure * ▮", "monthly log1p", "lr"),
        (ON + "derive total = tenure+1\nwhere (▮", "total tenure abs", "lr"),
        (ON + "where tenure > 1 and churn = ▮", "yes no", "lr"),
        (ON + "ordinal churn (no, ▮", "yes", "tenure"),
        (ON + "text ▮", "contract", "lr"),
        (ON + "votes customer, ▮", "agent", "lr"),
        (ON + "target ▮", "churn tenure", "lr"),
        (ON + "missing 0 in ▮", "tenure", "lr"),
        (ON + "cols[tenure, ▮] | lr", "monthly", "lr"),
        (ON + "hard(column[▮", "model_a", "lr"),
        (ON + "route(when tenure < 1 or ▮", "contract not", "lr"),
        (ON + 'route(when contract not in ("x", "On▮', '"One', "tenure"),
        (ON + "soft(lr,\npositive ▮\ntarget churn", "yes no", "tenure"),
    ],
)
def test_completion(text, some, never):
    words = {word for each in offered(text) for word in each.split()}
    assert set(some.split()) <= words
    assert not set(never.split()) & words


@pytest.mark.parametrize(
    "text", ["lr # so▮", "let ▮", "derive ▮", "knn[k=▮", ON + "seed ▮", "target ▮"]
)
def test_nothing_is_offered(text):
    assert offered(text) == []


def test_a_plugin_is_completed():
    side = Option("side", options.one_of("left", "right"), "left", "which")
    with using(Rule(name="boldest", summary="the top", combine=largest, options=(side,))):
        assert "boldest" in offered("▮")
        assert offered("boldest(lr, side=▮") == ["left", "right"]


def test_the_table_is_read_again_when_it_changes_and_its_names_are_quoted(tmp_path):
    (tmp_path / "表.csv").write_text("年龄,a b\n1,x\n2,y\n", encoding="utf-8")
    assert offered("# on 表.csv\ndrop ▮", tmp_path) == ["年龄", '"a b"']
    (tmp_path / "表.csv").write_text("c,d\n1,x\n2,y\n")
    assert offered("# on 表.csv\ndrop ▮", tmp_path) == ["c", "d"]


def test_hover():
    assert editor.hover(*at("soft(lr, kn▮n"))[1] == describe("knn")
    assert editor.hover(*at("so▮ft(lr)"))[1] == describe("soft")
    assert editor.hover(*at("let knn = lr # c\nsoft(kn▮n"))[1] == "let knn = lr"
    assert editor.hover(*at("bag(lr, fr▮ac=1)"))[1].startswith("frac: ")
    assert editor.hover(*at("metrics f1, m▮cc"))[1] == describe("mcc")
    assert editor.hover(*at("drop kn▮n")) is None


def test_definition():
    span = editor.definition(*at("let a = lr\nensemble b = a\nsoft(a, b▮, "))
    assert (span.text, span.line, span.column) == ("b", 2, 10)
    assert editor.definition(*at("let lr = l▮r[C=2]")) is None
    assert editor.definition(*at("let k = lr\nknn[k▮=3]")) is None


@pytest.mark.parametrize(
    "text",
    [
        "sofft(lr, rf)",
        "knn[wieghts=distance]",
        "soft(lr, rf) wieghts 1,2",
        "metrcs f1\nlr",
        "metrics acuracy\nlr",
        ON + 'target "chrun"\nlr',
        ON + 'target churn\nroute(when contract = "One yaer" then lr, else nb)',
    ],
)
def test_a_quick_fix_mends_the_spec(text):
    document, _ = at(text)
    (found,) = editor.diagnose(document).mistakes
    mended = text[: found.span.start] + editor.quick_fix(document, found) + text[found.span.end :]
    assert editor.diagnose(at(mended)[0]).mistakes == ()


def test_warnings_have_places(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    for name in ("absent.csv", "folder.csv"):
        found = editor.diagnose(at(f"# on {name}\nlet idle = rf\nlr", tmp_path)[0])
        assert (found.mistakes, [each.span.text for each in found.warnings]) == ((), [name, "idle"])
    assert editor.diagnose(at("# on Mondays\nlr")[0]) == editor.Diagnosis()


def test_half_written_specs_are_answered():
    writer, labels = Writer(1), set()
    for _ in range(60):
        text = ON + writer.spec()
        offset = writer.random.randrange(len(ON), len(text) + 1)
        for document in (at(text)[0], at(text[:offset])[0]):
            span, found = editor.completions(document, offset)
            assert span.start <= offset <= span.end
            labels |= {each.label for each in found}
            editor.hover(document, offset)
            editor.definition(document, offset)
        assert all(each.span for each in editor.diagnose(document).mistakes)
    assert len(labels & keywords()) > 10
