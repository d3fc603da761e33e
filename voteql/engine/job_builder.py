"""What nodes need in order to add their jobs to a graph."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from voteql.data.frame import Frame
from voteql.digests import digest
from voteql.engine.jobs import Graph, Job, Sizes
from voteql.engine.rows import RowSet, rows_of
from voteql.engine.scheduler import run_inline
from voteql.notes import Note


class JobBuilder:
    def __init__(
        self,
        graph: Graph,
        n_classes: int,
        run: Callable[[Job], Any] | None = None,
        salt: int | None = None,
    ) -> None:
        """`run` gives a job's value, and `salt` sets the seeds of one generated member apart."""
        self.add, self.n_classes, self.salt = graph.add, n_classes, salt
        self.notes: list[Note] = []
        self.decisions: dict[tuple[str, RowSet, RowSet], Job] = {}
        self.fits: dict[Job, tuple[Any, int]] = {}  # its largest node, and its rows
        self.predicts_at_once = True  # so that a fitted model can be freed early
        self._run = run or partial(run_inline, graph)
        self._sizes: dict[str, Sizes] = {}

    def wait_for(self, job: Job) -> Any:
        """Run a job now, since its value decides which jobs come next. Only `fit` waits."""
        return self._run(job)

    def sizes_of(self, *identity: Any) -> Sizes:
        key = digest(identity)
        return self._sizes.setdefault(key, Sizes(key))


def build_and_run(build: Callable[[JobBuilder, RowSet], Job], frame: Frame, salt: int) -> Any:
    """The value of a small graph over `frame`, worked out on this thread."""
    graph = Graph()
    builder = JobBuilder(graph, len(frame.labels), salt=salt)
    return builder.wait_for(build(builder, rows_of(graph, "rows", frame)))
