import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import voteql

HERE = Path(__file__).parent
CODE_A_COLUMN = """
import logging
from voteql.trees import code_columns
logging.basicConfig(level=logging.INFO, format="%(name)s: %(message)s")
print(code_columns([[5.0], [2.0], [3.0]]).codes)
"""


def python(*arguments, folder=HERE.parents[1], **variables):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=inherited | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def code_in_read_only_install(tmp_path):
    """Files stand where cache folders would go, since permissions do not stop a superuser."""
    package = tmp_path / "voteql"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(voteql.__file__).parent, package, ignore=ignored)
    (package / "trees" / "__pycache__").touch()
    (tmp_path / "home").touch()
    no_home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))

    def run(**variables):
        done = python("-c", CODE_A_COLUMN, folder=tmp_path, **no_home, **variables)
        assert done.stdout == "[[2 0 1]]\n"
        return done.stderr

    return run


def test_with_no_folder_to_write_to_it_compiles_and_says_so(code_in_read_only_install):
    (note,) = code_in_read_only_install().splitlines()
    assert note.startswith("voteql: compiling")
    assert "NUMBA_CACHE_DIR" in note


def test_compiled_code_is_kept_and_replaced_if_damaged(code_in_read_only_install, tmp_path):
    cache = str(tmp_path / "cache")
    assert "later runs reuse it" in code_in_read_only_install(NUMBA_CACHE_DIR=cache)
    for index in Path(cache).rglob("*.nbi"):
        index.write_bytes(index.read_bytes()[:40])
    assert "later runs reuse it" in code_in_read_only_install(NUMBA_CACHE_DIR=cache)
    assert code_in_read_only_install(NUMBA_CACHE_DIR=cache) == ""


def test_the_kernels_pass_with_bounds_checking_on():
    files = [HERE / f"test_{name}.py" for name in ("hard_tables", "predicting", "storage")]
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", *files, NUMBA_BOUNDSCHECK="1")
    assert " passed" in done.stdout


def test_listing_the_learners_does_not_import_numba():
    done = python("-c", "import sys, voteql.builtin.learners.trees; print('numba' in sys.modules)")
    assert done.stdout == "False\n"
