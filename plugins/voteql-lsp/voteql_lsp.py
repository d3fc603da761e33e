"""The command `voteql lsp`. Every run of VoteQL imports this module, so the server is apart."""

from __future__ import annotations

from typing import TYPE_CHECKING

from voteql.plugin import hookimpl

if TYPE_CHECKING:
    import click


@hookimpl
def voteql_commands() -> list[click.Command]:
    import click

    @click.command()
    @click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors add it
    def lsp() -> None:
        """Serve an editor over standard input and output."""
        from voteql_lsp_server import serve

        serve()

    return [lsp]
