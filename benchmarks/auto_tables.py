"""The public tables that `auto` is tuned and measured on, and their 70/30 splits."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

_SMALL_ROWS = 1_500  # one split of so few rows is noisy


@dataclass(frozen=True)
class PublicTable:
    name: str  # of a CSV file in the folder, unless `make` is given
    target: str = "target"
    task: str = "classification"
    drop: tuple[str, ...] = ()  # identifiers, and columns that give the target away
    separator: str = ","
    header: bool = True  # without one, the columns are x0, x1, …
    rows: int | None = None  # a sample, where AutoGluon takes minutes on the whole
    make: Callable[[], tuple[Any, Any]] | None = None

    def read(self, folder: Path) -> pd.DataFrame:
        """With the target last, and classes coded."""
        if self.make:
            X, y = self.make()
            frame = pd.DataFrame(X).add_prefix("x").assign(target=y)
        else:
            layout = {"sep": self.separator, "header": 0 if self.header else None}
            frame = pd.read_csv(folder / f"{self.name}.csv", na_values=["?", " "], **layout)
            frame = frame if self.header else frame.add_prefix("x")
        frame = frame.sample(self.rows, random_state=0) if self.rows else frame
        y = frame[self.target]
        frame = frame.drop(columns=[self.target, *self.drop])
        classifies = self.task == "classification"
        return frame.assign(target=np.unique(y, return_inverse=True)[1] if classifies else y)

    def write_splits(self, tables: Path, work: Path) -> list[Path]:
        """A folder with train.csv and test.csv for each split: three of a small table, else one."""
        frame, folders = self.read(tables), []
        strata = frame["target"] if self.task == "classification" else None
        for seed in range(3 if len(frame) <= _SMALL_ROWS else 1):
            folders.append(folder := work / self.name / str(seed))
            if folder.exists():  # the other side's, whose pandas may write them differently
                continue
            folder.mkdir(parents=True)
            parts = train_test_split(frame, test_size=0.3, random_state=seed, stratify=strata)
            for name, part in zip(("train", "test"), parts, strict=True):
                part.to_csv(folder / f"{name}.csv", index=False)
        return folders


def _bundled(name: str, task: str = "classification") -> PublicTable:
    load = getattr(datasets, f"load_{name}")
    return PublicTable(f"sklearn_{name}", task=task, make=lambda: load(return_X_y=True))


def _friedman() -> Any:
    return datasets.make_friedman1(2_000, 20, noise=1, random_state=0)


def _clusters() -> Any:
    return datasets.make_classification(
        2_500, 20, n_informative=8, n_classes=4, flip_y=0.05, random_state=0
    )


_LESIONS = ("hospital_number", "outcome", "lesion_1", "lesion_2", "lesion_3", "cp_data")
_ANNOTATIONS = (
    "airline_sentiment_confidence",
    "airline_sentiment_gold",
    "negativereason",
    "negativereason_confidence",
    "negativereason_gold",
)
WARM_UP = PublicTable("warm_up", "target", "regression", rows=60, make=_friedman)
SETS = {
    "tuning": (
        PublicTable("glass", "Type"),
        PublicTable("horse_colic", "surgical_lesion", drop=_LESIONS),
        _bundled("diabetes", "regression"),
        _bundled("breast_cancer"),
        PublicTable("bike_sharing_daily", "cnt", "regression", ("instant", "casual", "registered")),
        PublicTable("pima_diabetes", "diabetes"),
        PublicTable("titanic", "Survived", drop=("PassengerId", "Name", "Ticket")),
        PublicTable("german_credit", "default"),
        PublicTable("concrete", "strength", "regression"),
        _bundled("digits"),
        PublicTable("friedman", task="regression", make=_friedman),
        PublicTable("clusters", make=_clusters),
        PublicTable("letter", "lettr", rows=4_000),
        PublicTable("bank_marketing", "y", separator=";"),
        PublicTable("winequality_white", "quality", "regression", separator=";"),
        PublicTable(
            "parkinsons_telemonitoring", "total_UPDRS", "regression", ("subject#", "motor_UPDRS")
        ),
        PublicTable("telco_churn", "Churn", drop=("customerID",)),
        PublicTable("magic", "class"),
        PublicTable("california_housing", "median_house_value", "regression"),
        PublicTable("adult", "class"),
    ),
    "reporting": (
        PublicTable("Vehicle", "Class"),
        PublicTable("orange_juice_withmissing", "Purchase"),
        PublicTable("garments_worker_productivity", "actual_productivity", "regression"),
        PublicTable("insurance", "charges", "regression"),
        PublicTable("abalone", "x8", "regression", header=False),
        PublicTable("spam", "type"),
        PublicTable("Air_Satisfaction", "satisfaction", drop=("id",)),
        PublicTable("phoneme", "x5", header=False),
        # These have text, or a column of many levels.
        PublicTable("Sacramento", "price", "regression"),
        PublicTable("laptop_price", "Price_euros", "regression", ("laptop_ID",)),
        PublicTable("Tweets", "airline_sentiment", drop=("tweet_id", *_ANNOTATIONS), rows=3_000),
        PublicTable("movie_metadata", "imdb_score", "regression", ("movie_imdb_link",)),
        PublicTable("sms_spam", "type"),
        PublicTable("Churn_Modelling", "Exited", drop=("RowNumber", "CustomerId")),
    ),
}
