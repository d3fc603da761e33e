"""The cell magic `%%voteql`."""

from __future__ import annotations

from typing import Any

from IPython.core import magic_arguments
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class

import voteql
from voteql.errors import RunError, Source, VoteQLError
from voteql.language.parser import parse


class CellError(Exception):
    """Stops the notebook's run, and shows the message with no traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).split("\n")


@magics_class
class VoteQLMagics(Magics):
    @magic_arguments.magic_arguments()
    @magic_arguments.argument("frame", help="the variable that holds the table, or its path")
    @magic_arguments.argument("--target", metavar="COL", help="the column to predict")
    @magic_arguments.argument("--test", metavar="FRAME", help="score on this table, not on folds")
    @magic_arguments.argument("-o", "--output", metavar="NAME", help="a variable for the results")
    @cell_magic
    def voteql(self, line: str, cell: str) -> Any:
        """Run the cell's spec on a data frame, and show the results."""
        given = magic_arguments.parse_argstring(self.voteql, line)
        frame = self._variable(given.frame)
        test = self._variable(given.test) if given.test else None
        target = given.target and given.target.strip("\"'")  # IPython keeps the quotes
        try:
            results = voteql.run(parse(Source("<cell>", cell)), frame, target=target, test=test)
        except (VoteQLError, RunError) as error:
            raise CellError(str(error)) from None
        if given.output:
            self._variables[given.output] = results
        return results

    @property
    def _variables(self) -> dict[str, Any]:
        assert self.shell is not None
        return self.shell.user_ns

    def _variable(self, name: str) -> Any:
        if name not in self._variables:
            raise UsageError(f"there is no variable `{name}`; name one that holds a data frame")
        return self._variables[name]
