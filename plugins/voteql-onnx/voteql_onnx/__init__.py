"""The command `voteql export`. Every run of VoteQL imports this module, so the work is apart."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import voteql
from voteql.plugin import check_outputs, hookimpl, replacing

if TYPE_CHECKING:
    import click


def export(model: voteql.Model, path: str | os.PathLike[str]) -> int:
    """Write the model as ONNX, whole or not at all. Returns how many rows it was checked on."""
    from voteql_onnx.check import check
    from voteql_onnx.translation import translate

    translation = translate(model.parts())
    rows = check(translation, model)
    with replacing(path) as file:
        file.write(translation.content)
    return rows


@hookimpl
def voteql_commands() -> list[click.Command]:
    import click

    @click.command("export")
    @click.argument("model")
    @click.option("-o", "--output", required=True, metavar="FILE", help="The ONNX file to write.")
    def command(model: str, output: str) -> None:
        """Write a saved model as one ONNX graph."""
        if not output:
            raise click.UsageError("-o needs the name of a file, such as model.onnx")
        check_outputs([output], [model])
        rows = export(voteql.load(model), output)
        click.echo(f"Exported:   {click.format_filename(output)}, checked on {rows:,} made-up rows")

    return [command]
