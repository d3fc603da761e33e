"""What `voteql.run` returns. Each output imports its libraries only when it is asked for."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from voteql.errors import mistake
from voteql.evaluation.findings import Findings
from voteql.evaluation.record import Evaluation
from voteql.files import StrPath, replacing
from voteql.report.document import document
from voteql.report.terminal import heading, results_text

if TYPE_CHECKING:
    import pandas
    import polars


def plot_format(path: StrPath) -> str:
    """The kind of picture that `path` asks for. Call it before fitting, to refuse others early."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg"):
        raise mistake(f"cannot tell what kind of picture {path} is", "end its name in .png or .svg")
    return kind


class Results:
    """The scores, verdicts and held-out predictions of one run."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation
        self.findings = Findings(evaluation)

    def to_dict(self) -> dict[str, Any]:
        """What `voteql run --json` prints."""
        return document(self.findings)

    def to_polars(self) -> polars.DataFrame:
        """The leaderboard, best first."""
        from voteql.report.frames import leaderboard_frame

        return leaderboard_frame(self.findings)

    to_frame = to_polars

    def to_pandas(self) -> pandas.DataFrame:
        """The leaderboard, best first."""
        import pandas

        # Polars' own conversion would need PyArrow as well.
        return pandas.DataFrame({each.name: each.to_numpy() for each in self.to_polars()})

    def predictions(self, proba: bool = False) -> polars.DataFrame:
        """Every model's held-out answers, with null for a rejected row.

        `proba` adds `NAME.confidence` and `NAME.p_<class>` for each model that has them.
        """
        from voteql.report.frames import predictions_frame

        return predictions_frame(self.findings.evidence, proba)

    def save_predictions(self, path: StrPath, proba: bool = False) -> None:
        """Write `predictions()` as CSV, or as Parquet or a workbook if `path` ends that way."""
        from voteql.report.table_files import write_table

        with replacing(path) as file:
            write_table([self.predictions(proba).to_dict()], file, path)

    def save_plot(self, path: StrPath) -> None:
        """Draw the box plot of fold scores, as PNG or SVG."""
        from voteql.report.plots import box_plot

        if not self.evaluation.metrics:
            raise mistake("with no target there are no scores to plot", "name one with `target`")
        picture = box_plot(self.findings, plot_format(path))
        with replacing(path) as file:
            file.write(picture)

    def save_report(self, path: StrPath) -> None:
        """Write the report: one HTML file that needs no network."""
        from voteql.report.html import report_page

        page = report_page(self.findings)
        with replacing(path) as file:
            file.write(page.encode())

    def _repr_html_(self) -> str:
        from voteql.report.html import notebook_summary

        return notebook_summary(self.findings)

    def __str__(self) -> str:
        run = self.evaluation
        top = heading(run.schema, run.source, run.rows, run.guessed)
        return f"{top}\n{results_text(self.findings)}"

    __repr__ = __str__
