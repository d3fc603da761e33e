import random
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import voteql
from tests.ensembles.generating import PAIRS, case
from tests.language.fuzzing import Writer
from voteql.api.inputs import read_problem
from voteql.cli import main
from voteql.errors import Source
from voteql.language.formatter import format_spec
from voteql.language.parser import parse
from voteql.language.tokens import tokens

ROOT = Path(__file__).parents[2]
MANY = [f"lightgbm[num_leaves={n}]" for n in range(10, 15)]
STYLE = {
    "": "",
    "\n\ntarget   y;seed 1;\n\n\n\nlr\n\n": "target y\nseed 1\n\nlr\n",
    "\ufefflr  # a  \r\nrf\r\n": "lr  # a\nrf\n",
    "soft( a,b , )weights 2 , 1": "soft(a, b) weights 2,1\n",
    "hard((soft(a,b)weights 2,1),c)else(d)": "hard((soft(a, b) weights 2,1), c) else (d)\n",
    "stack(pca [5]|knn[ k = {1,3} ],->lr,cv = 3)": "stack(pca[5] | knn[k={1, 3}] -> lr, cv=3)\n",
    "lr[class_weight = {a : 2,'b c':1},l=(1 ,)]": "lr[class_weight={a: 2, 'b c': 1}, l=(1,)]\n",
    "route(when a=1 and not(b in[x,y])then lr,else rf)": (
        "route(when a = 1 and not (b in [x, y]) then lr, else rf)\n"
    ),
    "evaluate kfold (5,repeats = 2)": "evaluate kfold(5, repeats=2)\n",
    "drop time,weights,id\nmissing -1,9 in a,b": "drop time, weights, id\nmissing -1, 9 in a, b\n",
    "derive a=- x*(y+1)/ log (z) -2\nderive bb=(x)- y - - 3": (
        "derive a  = -x * (y + 1) / log(z) - 2\nderive bb = (x) - y - - 3\n"
    ),
    "where(a>-1)and not(b-c in(1,2))": "where (a > -1) and not (b-c in (1, 2))\n",
    "derive a=max(\nb, # c\n-c)": "derive a = max(\n  b,  # c\n  -c,\n)\n",
    "ordinal a,b(low,high)\ncosts{a:{b:1}}": "ordinal a, b (low, high)\ncosts {a: {b: 1}}\n",
    "ordinal=text [C=1]interval 0.9": "ordinal = text[C=1] interval 0.9\n",
    "knn[k = 1 .. 9,p=.5..2,trials=3]": "knn[k=1..9, p=.5..2, trials=3]\n",
    "cols[a\n# c\n,b,c]|lr": "cols[\n  a,\n  # c\n  b, c\n] | lr\n",
    "hard(column[ oof_* ])": "hard(column[oof_*])\n",
    "let a=lr\n# note\nlet 模型=rf\nensemble b=a\n\nlet long_name=a": (
        "let a    = lr\n# note\nlet 模型 = rf\nensemble b = a\n\nlet long_name = a\n"
    ),
    "soft(\na, b)": "soft(\n  a,\n  b,\n)\n",
    "soft( # why\na # first\n,\n# second\nb\n# last\n) # end": (
        "soft(  # why\n  a,  # first\n  # second\n  b,\n  # last\n)  # end\n"
    ),
    f"stack({','.join(MANY)}->lr,cv=3) else knn[k=3]": (
        "stack(\n  " + ",\n  ".join(MANY) + "\n  -> lr,\n  cv=3,\n) else knn[k=3]\n"
    ),
    f"pca[5] | cols[{'column,' * 14}] | lr": (
        f"pca[5] | cols[\n  {'column, ' * 11}column,\n  column, column\n] | lr\n"
    ),
}


def formatted(text):
    return format_spec(Source("spec", text))


def texts(text, kinds):
    return [each.text for each in tokens(Source("spec", text)) if each.kind in kinds]


def meaning(text):
    """The syntax tree, without its places."""
    return re.sub(r"start=\d+, end=\d+", "", repr(parse(Source("spec", text))))


def untidy(text, seed):
    """The same spec, with spaces, comments and line breaks wherever they are free."""
    draw, depth, pieces = random.Random(seed), 0, []
    for number, token in enumerate(tokens(Source("spec", text))):
        depth += (token.text in "([{") - (token.text in ")]}")
        gaps = [" ", "   "]
        if depth and "*" not in token.text and token.text != ".." and draw.random() < 0.15:
            gaps = ["\n", "\n\n  ", f" # c{number}\n", f"\n# c{number}, (\n"]
        pieces += [token.text, "" if token.kind == "comment" else draw.choice(gaps)]
    return "".join(pieces)


def check_promises(text):
    result = formatted(text)
    assert meaning(result) == meaning(text), text
    assert texts(result, ["comment"]) == texts(text, ["comment"]), text
    assert formatted(result) == result, text
    return result


@pytest.mark.parametrize("text", STYLE)
def test_style(text):
    assert check_promises(text) == STYLE[text]


def test_generated_specs_keep_their_meaning_and_comments():
    writer, sound = Writer(0), 0
    for seed in range(300):
        text = writer.spec()
        try:
            parse(Source("spec", text))
        except voteql.VoteQLError:
            continue
        sound += 1
        check_promises(text)
        check_promises(untidy(text, seed))
    assert sound > 100


@pytest.mark.parametrize("seed", range(0, len(PAIRS), 17))
def test_the_plan_is_the_same(seed):
    spec, table, _ = case(seed)

    def planned(text):
        try:
            return [node.key for node in read_problem(text, table).plan.ensembles]
        except voteql.VoteQLError as error:
            return len(error.diagnostics)

    assert planned(check_promises(untidy(spec, seed))) == planned(spec)
    assert max(map(len, formatted(spec).splitlines())) <= 100


def test_the_manuals_specs_keep_their_meaning():
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    specs = re.findall(r"^```vq\n(.*?)^```$", pages, re.MULTILINE | re.DOTALL)
    assert len(specs) > 10
    for seed, text in enumerate(specs):
        check_promises(text)
        check_promises(untidy(text, seed))


def test_words_that_would_join_are_refused():
    with pytest.raises(voteql.VoteQLError, match="would join"):
        formatted("knn[p=1. ..2]")


def test_the_examples_and_portfolios_are_formatted():
    specs = list(ROOT.glob("examples/*.vq"))
    result = CliRunner().invoke(main, ["fmt", "--check", *map(str, specs)])
    assert (result.exit_code, result.output) == (0, "")


def test_the_command_leaves_a_broken_file_and_formats_the_rest(tmp_path):
    broken, untidy_file = tmp_path / "broken.vq", tmp_path / "untidy.vq"
    broken.write_text("soft( lr,rf")
    untidy_file.write_text("soft( lr,rf)")
    checked = CliRunner().invoke(main, ["fmt", "--check", str(untidy_file)])
    assert (checked.exit_code, untidy_file.read_text()) == (1, "soft( lr,rf)")
    result = CliRunner().invoke(main, ["fmt", str(broken), str(untidy_file)])
    assert result.exit_code == 2
    assert "never closed" in result.stderr
    assert (broken.read_text(), untidy_file.read_text()) == ("soft( lr,rf", "soft(lr, rf)\n")


def test_a_dash_is_standard_input():
    assert CliRunner().invoke(main, ["fmt", "-"], input="drop 名,b").stdout == "drop 名, b\n"
