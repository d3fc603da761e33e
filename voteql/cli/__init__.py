"""The `voteql` command. Each command imports what it needs only once its spec has parsed."""

import click

import voteql
from voteql.cli import model_commands, spec_commands, utility_commands
from voteql.cli.console import Commands


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Plugins add more commands; `voteql list` shows those that are installed.",
)
@click.version_option(voteql.__version__, prog_name="voteql")
def main() -> None:
    """Evaluate, fit and use ensembles written in VoteQL.

    \b
    Start with:
      voteql run -e 'soft(lr, rf, gbm)' data.csv --target COLUMN
    """


for command in (*spec_commands.COMMANDS, *model_commands.COMMANDS, *utility_commands.COMMANDS):
    main.add_command(command)
