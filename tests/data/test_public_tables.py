"""Well-known public tables, where VOTEQL_PUBLIC_TABLES names a folder that holds them."""

import os
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.data.tables import refusal, train

FOLDER = os.environ.get("VOTEQL_PUBLIC_TABLES")
pytestmark = pytest.mark.skipif(not FOLDER, reason="VOTEQL_PUBLIC_TABLES is not set")

# The target, its number of classes, and the columns to leave out.
TABLES = {
    "adult": ("class", 2, []),
    "bank_marketing": ("y", 2, []),
    "bike_sharing_daily": ("cnt", 0, ["instant"]),
    "breast_cancer_wisconsin": ("Class", 2, ["Id"]),
    "california_housing": ("median_house_value", 0, []),
    "concrete": ("strength", 0, []),
    "german_credit": ("default", 2, []),
    "glass": ("Type", 6, []),
    "horse_colic": ("surgical_lesion", 2, ["hospital_number"]),
    "letter": ("lettr", 26, []),
    "magic": ("class", 2, []),
    "parkinsons_telemonitoring": ("total_UPDRS", 0, []),
    "penguins": ("species", 3, []),
    "penguins_raw": ("Species", 3, ["Region", "Stage", "Individual ID", "Comments"]),
    "pima_diabetes": ("diabetes", 2, []),
    "telco_churn": ("Churn", 2, ["customerID"]),
    "titanic": ("Survived", 2, ["PassengerId", "Name", "Ticket"]),
    "winequality_white": ("quality", 7, []),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_needs_only_its_target(name):
    path = Path(FOLDER) / f"{name}.csv"
    target, classes, left_out = TABLES[name]
    schema, dataset = train(path, target)
    assert len(schema.classes) == classes
    assert list(schema.left_out) == left_out
    frame = pd.read_csv(path, sep=None, engine="python", na_values=["?", " "])
    numbers = [at for at, column in enumerate(schema.features) if column.kind == "number"]
    assert_allclose(dataset.X[:, numbers], frame[[schema.features[at].name for at in numbers]])
    assert "no header row" in refusal(train, path.read_bytes().partition(b"\n")[2], None)
