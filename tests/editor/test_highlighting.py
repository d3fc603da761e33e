import json
import re
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from pygments.token import STANDARD_TYPES, Token

import voteql
from tests.language.fuzzing import Writer
from voteql.language.highlighter import VoteQLLexer
from voteql.language.parser import keywords
from voteql.language.statements import CLAUSES, OPENING_WORDS

ROOT = Path(__file__).parents[2]
EXTENSION = ROOT / "editors" / "vscode"


def coloured(text, kind):
    return [piece for found, piece in VoteQLLexer().get_tokens(text) if found in kind]


def test_the_keywords_are_read_from_the_grammar():
    assert {*OPENING_WORDS, *CLAUSES, "when", "not"} <= keywords()
    assert all(word.islower() for word in keywords())


@pytest.mark.parametrize("word", sorted(keywords()))
def test_both_know_every_keyword(word):
    assert word in coloured(f"{word} )", Token.Keyword)
    (listed,) = json.loads((EXTENSION / "package.json").read_text())["contributes"]["grammars"]
    text = (EXTENSION / listed["path"]).read_text()
    patterns = re.findall(r'"(?:match|begin)": (.*)', text)
    assert any(re.search(rf"[(|:]{word}[|)\\]", pattern) for pattern in patterns)


def test_a_keyword_that_names_something_is_a_name():
    text = "target time # let\ndate date\nlet missing = knn[weights=distance] reject below 0.5"
    assert coloured(text, Token.Keyword) == ["target", "date", "let", "reject"]
    assert coloured(text, Token.Comment) == ["# let"]
    assert coloured(text, Token.Name.Function) == ["knn"]


def test_no_text_is_lost():
    writer = Writer(2)
    for _ in range(100):
        text = writer.mutated(writer.spec())
        found = list(VoteQLLexer().get_tokens_unprocessed(text))
        assert "".join(piece for _, _, piece in found) == text
        assert all(kind in STANDARD_TYPES for _, kind, _ in found)


def test_the_entry_point_names_the_lexer():
    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    (value,) = points["pygments.lexers"].values()
    assert EntryPoint("voteql", value, "pygments.lexers").load() is VoteQLLexer


def test_the_report_highlights_its_spec(tmp_path):
    results = voteql.run("target species # <b>\ndummy", ROOT / "examples" / "iris.csv")
    results.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert '<span class="k">target</span>' in page
    assert '<span class="c1"># &lt;b&gt;</span>' in page
