"""The values that a spec names in `missing`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import voteql
from tests.data.tables import columns_text, noise, predict, refusal, saved, train
from voteql.data.roles import Mention, Missing

COLUMNS = {"t": [-200.0, 16.5, 23, 9], "c": ["u", "Unknown", "v", "u"], "y": [3.5, 1, 7, -200]}


@pytest.mark.parametrize("source", [columns_text(**COLUMNS), pd.DataFrame(COLUMNS)])
def test_they_are_blanks_in_training_and_later(source):
    schema, dataset = train(source, missing=(Missing(("-200", "unknown")),))
    assert_array_equal(dataset.X, [[np.nan, 0], [16.5, np.nan], [23, 1]])
    assert dataset.y.tolist() == [3.5, 1, 7]
    assert np.isnan(predict("t,c\n-200,UNKNOWN\n", schema)).all()


def test_in_confines_them_to_some_columns():
    _, dataset = train(columns_text(**COLUMNS), missing=(Missing(("-200",), (Mention("T"),)),))
    assert np.isnan(dataset.X[0, 0]) and dataset.y[-1] == -200


def test_a_saved_model_applies_them_to_an_array(tmp_path):
    X = np.array(noise(40), dtype=float)[:, None]
    estimator = voteql.VoteQLRegressor("missing -200\nlr").fit(X, 2 * X[:, 0])
    estimator.model_.save(tmp_path / "model.vqm")
    answers = voteql.load(tmp_path / "model.vqm").predict(np.array([[-200], [np.nan]]))
    assert answers[0] == answers[1] > 0


def test_a_far_value_that_recurs_is_pointed_out():
    text = columns_text(t=[*range(10, 46), *[-200] * 4], x=noise(40))
    assert any("`missing -200 in t`" in note for note in voteql.fit("lr", saved(text)).notes)


def test_an_unknown_column_is_named():
    spec = "missing 0 in temp\nlr"
    assert "no column `temp`" in refusal(voteql.fit, spec, saved(columns_text(**COLUMNS)))
