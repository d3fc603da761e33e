"""The public walk over a model's parts."""

import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

import voteql
from tests.model.tables import customers


@pytest.mark.parametrize("name", ["steps", "generators", "expressions"])
def test_the_walk_meets_each_object_of_the_file_once(name, fitted, tmp_path):
    fitted(name).save(tmp_path / "model.vqm")
    with zipfile.ZipFile(tmp_path / "model.vqm") as file:
        stored = json.loads(file.read("payload.json"))["parts"]
    walked = voteql.load(tmp_path / "model.vqm").parts().fitted.walk()
    assert sorted(part.format for part in walked) == sorted(
        part[1] for part in stored if part[0] == "object"
    )


def test_the_fields_are_enough_to_answer_a_row():
    table = customers(60, seed=0)
    model = voteql.fit(
        "target value\nfeatures spend, plan\nordinal plan (basic, plus, pro)\nlr", table
    )
    root = model.parts()
    cells = {"spend": "100", "plan": "pro"}
    row = np.array([column.read(cells[column.name]) for column in root.schema.features])
    parts = {part.format: part for part in root.walk()}
    scaled, line = (row - parts["rescaled"].shift) / parts["rescaled"].scale, parts["layers"]
    assert_allclose(scaled @ line.weights[0] + line.offsets[0], model.predict(cells))


def test_a_part_cannot_change_the_model(fitted):
    line = next(part for part in fitted("steps").parts().walk() if part.format == "layers")
    with pytest.raises(ValueError, match="read-only"):
        line.weights[0][:] = 0
    assert not hasattr(line, "predict")
