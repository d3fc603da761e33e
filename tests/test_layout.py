"""The rules of docs/architecture.md that the import contracts cannot state."""

import ast
from collections import Counter
from pathlib import Path

import grimp

import voteql

SOURCES = sorted(Path(voteql.__file__).parent.rglob("*.py"))


def test_no_two_files_import_each_other():
    graph = grimp.build_graph("voteql", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    del imports["voteql"]  # it names the public classes for type checkers, and loads none
    pairs = [(a, b) for a, others in imports.items() for b in others if a in imports.get(b, ())]
    assert pairs == []


def test_no_two_classes_share_a_name():
    statements = (each for path in SOURCES for each in ast.parse(path.read_text("utf-8")).body)
    names = Counter(each.name.lstrip("_") for each in statements if isinstance(each, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
