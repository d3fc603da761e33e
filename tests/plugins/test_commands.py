from tests.plugins.packages import command, install

GREETER = '''
import sys

import click

import voteql
from voteql.plugin import hookimpl

print("imported", file=sys.stderr)


@click.command()
@click.argument("spec")
def greet(spec):
    """Check a spec politely."""
    voteql.check(spec)
    click.echo("hello")


@hookimpl
def voteql_commands():
    return [greet, click.Command("check")]
'''


def test_a_plugin_adds_a_command_that_fails_as_a_built_in_one_does(tmp_path):
    install(tmp_path, "voteql-greeter", GREETER)
    assert command(tmp_path, "greet", "lr").stdout == "hello\n"
    failed = command(tmp_path, "greet", "sofft(lr, rf)")
    assert failed.returncode == 2
    assert "did you mean `soft`?" in failed.stderr
    assert "Check a spec politely. [voteql-greeter]" in command(tmp_path, "list").stdout


def test_help_loads_no_plugin_and_built_in_commands_win(tmp_path):
    install(tmp_path, "voteql-greeter", GREETER)
    helped = command(tmp_path, "--help")
    assert (helped.returncode, helped.stderr) == (0, "")
    assert command(tmp_path, "check", "-e", "lr").stdout == "No mistakes found.\n"


def test_a_command_with_two_owners_names_both(tmp_path):
    install(tmp_path, "voteql-one", GREETER)
    install(tmp_path, "voteql-two", GREETER)
    failed = command(tmp_path, "greet", "lr")
    assert failed.returncode == 2
    assert "`greet` is claimed by `voteql-one`, `voteql-two`" in failed.stderr


def test_a_failing_hook_is_named(tmp_path):
    install(tmp_path, "voteql-greeter", GREETER.replace("[greet,", "['greet',"))
    failed = command(tmp_path, "greet", "lr")
    assert "the commands of the plugin `voteql-greeter` failed" in failed.stderr
    assert "No such command 'greet'" in failed.stderr
