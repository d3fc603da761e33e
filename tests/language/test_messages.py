"""Whole messages beside the specs that cause them, in the `messages` folder.

`python -m tests.language.test_messages` rewrites the messages; read the difference afterwards.
"""

from pathlib import Path

import pytest

import voteql
from tests.language.fuzzing import small_table
from voteql.errors import Diagnostic, Source, Span, render_diagnostics

FILES = sorted(Path(__file__).with_name("messages").glob("*.txt"))
CASE, ANSWER = "=== spec\n", "--- gives\n"


def cases(file):
    return [each.split(ANSWER) for each in file.read_text(encoding="utf-8").split(CASE)[1:]]


def answer(spec, file):
    try:
        notes = voteql.check(spec.rstrip("\n"), small_table() if file.stem == "table" else None)
    except voteql.VoteQLError as error:
        return str(error)
    return "\n".join(f"note: {note}" for note in notes)


@pytest.mark.parametrize(
    ("file", "spec", "expected"),
    [pytest.param(file, *case, id=case[0].strip()) for file in FILES for case in cases(file)],
)
def test_message(file, spec, expected):
    assert answer(spec, file) == expected.rstrip("\n") != ""


def test_the_caret_allows_for_wide_letters_and_controls_are_spelt_out():
    text = "名前\t\x1b[2J here\r\nlr"
    span = Span(Source("a.vq", text), text.index("here"), text.index("\r"))
    assert render_diagnostics([Diagnostic("no `\x1b`", "yes", span)]).splitlines() == [
        "error: no `\\x1b`",
        " --> a.vq:1:9",
        "  |",
        "1 | 名前 \\x1b[2J here",
        "  |              ^^^^",
        "help: yes",
    ]


if __name__ == "__main__":
    for file in FILES:
        written = [f"{CASE}{spec}{ANSWER}{answer(spec, file)}\n" for spec, _ in cases(file)]
        file.write_text("\n".join(written), encoding="utf-8")
