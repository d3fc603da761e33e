"""`auto` against AutoGluon Tabular, on the same 70/30 splits.

    PYTHON -m benchmarks.auto SIDE --tables FOLDER --work FOLDER
    python -m benchmarks.auto SIDE --against SIDE --tables FOLDER --work FOLDER

The first form fits one side, and keeps its figures in the work folder; a split that has them is
skipped. For AutoGluon's sides, PYTHON has `autogluon.tabular[lightgbm,catboost,xgboost,fastai]`.
The second compares two sides. All get the same columns and one thread, and optimise the error that
is reported: log loss or RMSE. The clock is processor time. It covers reading the training file and
fitting, after one untimed fit that loads the libraries.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean, median
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks.auto_tables import SETS, WARM_UP, PublicTable

Figures = dict[str, float]


@contextmanager
def _timed() -> Iterator[Figures]:
    figures: Figures = {}
    start = time.process_time()
    yield figures
    figures["seconds"] = time.process_time() - start


def error_of(folder: Path, task: str, outputs: Any) -> Figures:
    truth = pd.read_csv(folder / "test.csv")["target"]
    if task == "regression":
        return {"error": float(root_mean_squared_error(truth, outputs))}
    return {"error": float(log_loss(truth, outputs, labels=range(outputs.shape[1])))}


def run_autogluon(folder: Path, task: str, **settings: Any) -> Figures:
    from autogluon.tabular import TabularPredictor  # type: ignore[import-not-found]

    # Its time limit then counts processor time, so a busy machine does not cut it short.
    epoch = time.time() - time.process_time()
    with TemporaryDirectory() as path, mock.patch("time.time", lambda: epoch + time.process_time()):
        with _timed() as figures:
            train = pd.read_csv(folder / "train.csv")
            kind = "binary" if train["target"].nunique() == 2 else "multiclass"
            kind, metric = (task, "rmse") if task == "regression" else (kind, "log_loss")
            # By default it drops classes of under ten rows, which log loss would punish.
            keep = {"label_count_threshold": 2}
            model = TabularPredictor("target", kind, metric, path, verbosity=1, learner_kwargs=keep)
            model.fit(train, num_cpus=1, **settings)
        predict = model.predict if task == "regression" else model.predict_proba
        outputs = predict(pd.read_csv(folder / "test.csv").drop(columns="target"))
        figures["models"] = len(model.model_names())
    return figures | error_of(folder, task, outputs.to_numpy())


def run_voteql(spec: str, folder: Path, task: str) -> Figures:
    import voteql

    with _timed() as figures:
        text = f"target target\ntask {task}\n{spec}"
        model = voteql.fit(text, folder / "train.csv", jobs=1, cache=False)
    predict = model.predict if task == "regression" else model.predict_proba
    return figures | error_of(folder, task, predict(folder / "test.csv"))


SIDES: dict[str, Callable[[Path, str], Figures]] = {
    "auto": partial(run_voteql, "auto"),
    "high": partial(run_voteql, "auto[effort=high]"),
    "default": run_autogluon,
    "best_v150": partial(run_autogluon, presets="best_v150", time_limit=120),
}


def measure(side: str, tables: tuple[PublicTable, ...], source: Path, work: Path) -> None:
    warm_up = SIDES["default" if side == "best_v150" else side]
    warm_up(WARM_UP.write_splits(source, work)[0], WARM_UP.task)
    splits = [(it, table.task) for table in tables for it in table.write_splits(source, work)]
    # Every table's first split comes first, so that a run that is cut short covers the most.
    for folder, task in sorted(splits, key=lambda split: split[0].name):
        if not (file := folder / f"{side}.json").exists():
            file.write_text(json.dumps(SIDES[side](folder, task)))
            print(folder, file.read_text(), flush=True)


def compare(sides: tuple[str, str], tables: tuple[PublicTable, ...], work: Path) -> None:
    """A table's figures are means over the splits that both sides have."""
    print("| table | splits | error | peer's | ratio | seconds | peer's | ratio |")
    print("|---|" + "--:|" * 7)
    ratios = []
    for table in tables:
        files = [[it / f"{side}.json" for side in sides] for it in (work / table.name).glob("*")]
        pairs = [
            [json.loads(file.read_text()) for file in pair]
            for pair in files
            if all(file.exists() for file in pair)
        ]
        if not pairs:
            continue
        (error, theirs), (seconds, their_seconds) = (
            [mean(pair[at][name] for pair in pairs) for at in (0, 1)]
            for name in ("error", "seconds")
        )
        ratios.append((error / theirs, seconds / their_seconds))
        print(
            f"| {table.name} | {len(pairs)} | {error:.5g} | {theirs:.5g} | {ratios[-1][0]:.3f} "
            f"| {seconds:.1f} | {their_seconds:.1f} | {ratios[-1][1]:.2f} |"
        )
    for name, summary in (("geometric mean", geometric_mean), ("median", median), ("worst", max)):
        error, seconds = map(summary, zip(*ratios, strict=True))
        print(f"| {name} | | | | {error:.3f} | | | {seconds:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("side", choices=SIDES)
    parser.add_argument("--against", choices=SIDES, help="compare the figures that are there")
    tables = os.environ.get("VOTEQL_PUBLIC_TABLES")
    about = "the folder of tables; by default VOTEQL_PUBLIC_TABLES"
    parser.add_argument("--tables", type=Path, default=tables, required=not tables, help=about)
    parser.add_argument("--work", type=Path, required=True, help="for the splits and the figures")
    parser.add_argument("--set", choices=SETS, default="reporting")
    given = parser.parse_args()
    if given.against:
        compare((given.side, given.against), SETS[given.set], given.work)
    else:
        measure(given.side, SETS[given.set], given.tables, given.work)


if __name__ == "__main__":
    main()
