import re
from dataclasses import replace
from pathlib import Path

import pytest

import voteql
from tests.plugins.packages import command, install
from voteql.plugin import hookimpl
from voteql.registry import registry, using

RULE = """
from voteql.plugin import Rule, hookimpl, weighted_sum

@hookimpl
def voteql_combiners():
    return [Rule(name="{}", summary="a rule from outside", combine=weighted_sum)]
"""
HOOK = "from voteql.plugin import hookimpl\n@hookimpl\n"
BROKEN = {
    "bad-syntax": ("def (", "SyntaxError"),
    "bad-import": ("import no_such_library", "no_such_library"),
    "bad-exit": ("raise SystemExit(3)", "SystemExit"),
    "bad-hook-name": (HOOK + "def voteql_combiner(): return []", "voteql_combiner"),
    "bad-signature": (HOOK + "def voteql_steps(table): return []", "table"),
    "bad-hook": (RULE.format("half") + HOOK + "def voteql_steps(): 1 / 0", "ZeroDivisionError"),
    "bad-formats": (RULE.format("half") + HOOK + "def voteql_formats(): [][0]", "IndexError"),
    "bad-format": (RULE.format("half") + HOOK + "def voteql_formats(): return [1]", "not a format"),
    "bad-answer": (HOOK + "def voteql_learners(): return ['lr']", "not a learner"),
}


def test_broken_plugins_are_named_and_spare_the_others(tmp_path):
    for name, (source, _) in BROKEN.items():
        install(tmp_path, name, source)
    install(tmp_path, "good", RULE.format("sound"))
    listed = command(tmp_path, "list")
    assert listed.returncode == 0
    assert re.search(r"sound +a rule from outside \[good\]", listed.stdout)
    assert not re.search(r"^  half ", listed.stdout, re.MULTILINE)
    assert "Traceback" not in listed.stderr
    for name, (_, cause) in BROKEN.items():
        assert re.search(f"`{name}` is broken.*{cause}", listed.stderr)
    assert command(tmp_path, "check", "-e", "sound(lr, nb)").returncode == 0


def test_a_clash_names_both_plugins_and_spoils_only_that_name(tmp_path):
    install(tmp_path, "first", RULE.format("twin"))
    install(tmp_path, "second", RULE.format("twin"))
    install(tmp_path, "third", RULE.format("plurality"))
    for name, owners in (("twin", "`first`, `second`"), ("plurality", "`voteql`, `third`")):
        checked = command(tmp_path, "check", "-e", f"{name}(lr, nb)")
        assert checked.returncode == 2
        assert f"the name `{name}` is claimed by {owners}" in checked.stderr
    assert command(tmp_path, "check", "-e", "soft(lr, nb)").returncode == 0


@pytest.mark.parametrize(
    ("name", "plugin"),
    [("borda", "borda"), ("dawid_skene", "dawid-skene"), ("xgboost", "boosters")],
)
def test_the_shipped_plugins_are_installed_and_import_only_the_public_api(name, plugin):
    found = registry().find(name).plugin
    assert found.name == f"voteql-{plugin}"
    source = "".join(
        path.read_text()
        for path in Path(found.module.__file__).parent.glob("*.py")
        if "test" not in path.name
    )
    imported = re.findall(r"^\s*(?:from|import) (voteql\b[\w.]*)", source, re.MULTILINE)
    assert set(imported) == {"voteql.plugin"}


def test_using_lends_a_name_for_a_while():
    with using(replace(registry()["soft"], name="lent")):
        assert voteql.check("lent(lr, nb)") == ()
    with pytest.raises(voteql.VoteQLError, match="no combiner `lent`"):
        voteql.check("lent(lr, nb)")


def test_using_hides_an_installed_name():
    installed = registry()["soft"]
    with using(draft := replace(installed, summary="a draft")):
        assert registry()["soft"] is draft
    assert registry()["soft"] is installed


def test_using_a_broken_plugin_raises_and_leaves_nothing_behind():
    class Broken:
        @hookimpl
        def voteql_steps(self):
            return ["scale"]

    with pytest.raises(TypeError, match="not a learner"), using(Broken()):
        pass
    assert not registry().broken


def test_a_clash_in_the_catalogue_names_both_plugins(tmp_path):
    source = "def voteql_catalogue(): return [Learner(name='SVC', summary='mine', fit=print)]"
    install(tmp_path, "rival", f"from voteql.plugin import Learner\n{HOOK}{source}")
    checked = command(tmp_path, "check", "-e", "SVC")
    assert checked.returncode == 2 and "`voteql`, `rival`" in checked.stderr


@pytest.mark.parametrize("body", ["1 / 0", "return ['lr']"])
def test_a_failed_catalogue_spares_the_plugins_other_names_and_says_so(tmp_path, body):
    install(tmp_path, "partly", f"{RULE.format('sound')}{HOOK}def voteql_catalogue(): {body}")
    checked = command(tmp_path, "check", "-e", "sound(lr, GaussianNB)")
    assert checked.returncode == 0
    assert "the catalogue of the plugin `partly` failed" in checked.stderr
    assert "skipped" not in checked.stderr
