import json
from pathlib import Path

from click.testing import CliRunner

from voteql.cli import main

IRIS = str(Path(__file__).parents[2] / "examples" / "iris.csv")


def checked(*arguments):
    result = CliRunner().invoke(main, ["check", "--json", *arguments])
    return result.exit_code, json.loads(result.stdout)


def test_a_mistake_is_a_record_with_its_span():
    span = {"file": "<spec>", "start": 15, "end": 18, "line": 2, "column": 6}
    mistake = {
        "message": "there is no learner `knm`",
        "help": "did you mean `knn`?",
        "span": span | {"end_line": 2, "end_column": 9},
    }
    assert checked("-e", "target 品种\nsoft(knm, lr)") == (
        2,
        {"diagnostics": [mistake], "notes": []},
    )


def test_syntax_errors_and_unreadable_files_are_records_too():
    assert checked("-e", "soft(lr")[1]["diagnostics"][0]["span"]["column"] == 5
    status, found = checked("-e", "lr", "absent.csv")
    assert (status, found["diagnostics"][0]["span"]) == (2, None)


def test_a_sound_spec_has_only_its_notes():
    found = checked("-e", "let idle = rf; lr", IRIS, "--target", "species")
    assert found == (0, {"diagnostics": [], "notes": ["`idle` is never used"]})
