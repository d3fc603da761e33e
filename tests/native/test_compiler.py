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
from voteql.trees import bin_columns
logging.basicConfig(level=logging.INFO, format="%(name)s: %(message)s")
print(bin_columns([[5.0], [2.0], [3.0]], [0, 1, 1]).codes)
"""
INNER = """
from voteql.native.compiler import inlined
@inlined
def answer():
    return {}
"""
OUTER = """
from inner import answer
from voteql.native.compiler import kernel
@kernel
def ask():
    return answer()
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
    for file in Path(cache).rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:40])
    assert "later runs reuse it" in code_in_read_only_install(NUMBA_CACHE_DIR=cache)
    assert code_in_read_only_install(NUMBA_CACHE_DIR=cache) == ""


@pytest.fixture
def run_kernel(tmp_path):
    """Runs a kernel that inlines a function from another file."""
    (tmp_path / "outer.py").write_text(OUTER)

    def run(answer, before=""):
        (tmp_path / "inner.py").write_text(INNER.format(answer))
        script = f"{before}\nimport outer; print(outer.ask())"
        search_path = str(HERE.parents[1])
        return int(python("-B", "-c", script, folder=tmp_path, PYTHONPATH=search_path).stdout)

    return run


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_failed_write_does_not_revive_old_code(run_kernel, tmp_path):
    nearly_full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert run_kernel(1) == 1
    assert run_kernel(2, before=nearly_full) == 2
    assert not [path for path in (tmp_path / "__pycache__").rglob("*") if path.is_file()]
    assert run_kernel(2) == 2
    assert len(list(tmp_path.glob("__pycache__/*/*"))) == 1


def test_an_edit_after_the_import_does_not_take_the_old_code(run_kernel):
    edit = f"import outer, pathlib; pathlib.Path('inner.py').write_text({INNER.format(2)!r})"
    assert run_kernel(1, before=edit) == 1
    assert run_kernel(2) == 2


def test_the_kernels_pass_with_bounds_checking_on():
    names = "hard_tables", "predicting", "storage"
    files = [HERE.parent / "trees" / f"test_{name}.py" for name in names]
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", *files, NUMBA_BOUNDSCHECK="1")
    assert " passed" in done.stdout


def test_listing_the_learners_does_not_import_numba():
    done = python("-c", "import sys, voteql.builtin.learners.trees; print('numba' in sys.modules)")
    assert done.stdout == "False\n"
