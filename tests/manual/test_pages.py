"""The manual's examples are run, and its links are followed."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import voteql

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELL_PAGES = ("README.md", "tutorial.md", "deploying.md")
OTHER_PAGES = [ROOT / "CHANGELOG.md", *ROOT.glob("examples/*.md"), *ROOT.glob("plugins/*/*.md")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {"__name__": "__main__"}
    printed = None
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        before, printed = printed, None
        if language == "vq":
            if saved := re.match(r"# (\S+\.vq)\n", text):
                Path(saved[1]).write_text(text, encoding="utf-8")
            table = re.search(r"^# on (\S+)", text, re.MULTILINE)
            assert voteql.run(text, table[1] if table else "churn.csv").to_dict()["results"]
        elif language == "python":
            needs = re.match(r"# needs (\w+)\n", text)
            if not needs or find_spec(needs[1]):
                exec(compile(text, page.name, "exec"), names)
        elif language == "sh" and page.name in SHELL_PAGES and not text.startswith("make "):
            printed = subprocess.check_output(["sh", "-ec", text], encoding="utf-8")
        elif language == "text" and before:
            # What follows a command is its output, with … for what is left out.
            excerpt = ".*".join(re.escape(part.strip()) for part in text.split("…"))
            assert re.search(excerpt, before, re.DOTALL), before


@pytest.mark.parametrize(
    "page", PAGES + sorted(OTHER_PAGES), ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings
            }


def test_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_every_option_of_the_command_line_is_described():
    from voteql.cli import main

    page = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    for command in main.commands.values():
        for option in (each for each in command.params if each.param_type_name == "option"):
            assert any(re.search(f"`{flag}[ `]", page) for flag in option.opts), option.opts
