"""Reasons, against Shapley's formula over every subset of eight columns."""

import io
import itertools
import math

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import voteql
from tests.model.tables import MODELS, customers, spec_of
from voteql.cli import main
from voteql.engine.scheduler import engine_for
from voteql.reasons import Explainer

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(500, 8)), columns=list("abcdefgh"))
TABLE = X.assign(y=X.a * X.b * X.c + 2 * X.d + np.abs(X.e) * X.f + RANDOM.normal(0, 0.1, 500))


def typical(model):
    return Explainer(model.trained, engine_for()).typical.X


def test_against_exact_enumeration():
    model, rows = voteql.fit("target y\nmean(gbm, knn, svm)", TABLE), X[:4].to_numpy()
    subsets, background = np.array(list(itertools.product([0, 1], repeat=8))), typical(model)
    exact = np.zeros((4, 8))
    for at, row in enumerate(rows):
        mixed = np.where(subsets[:, None], row, background).reshape(-1, 8)
        worth = model.predict(mixed).reshape(256, -1).mean(axis=1)
        for subset, column in zip(*np.nonzero(subsets == 0), strict=True):
            gain = worth[subset + 2 ** (7 - column)] - worth[subset]
            exact[at, column] += gain / 8 / math.comb(7, subsets[subset].sum())
    error = model.reasons(rows).effects - exact
    assert np.sqrt(np.mean(error**2)) < 0.05 * np.sqrt(np.mean(exact**2))


def test_a_line_has_its_coefficients_effects_through_derived_columns():
    spec = "target y\nderive sum = a + 2 * d\nfeatures sum, f\nlr"
    model = voteql.fit(spec, TABLE)
    slope = LinearRegression().fit(np.c_[X.a + 2 * X.d, X.f], TABLE.y).coef_
    reasons = model.reasons(X[:9])
    assert reasons.columns == ("a", "d", "f")
    moved = (X[["a", "d", "f"]][1:9] - X[["a", "d", "f"]].iloc[0]) * slope[[0, 0, 1]] * [1, 2, 1]
    np.testing.assert_allclose(reasons.effects[1:] - reasons.effects[0], moved, atol=1e-9)


def test_an_unused_column_has_none_and_no_batch_matters():
    model = voteql.fit("target y\nmean(cols[a, b, c] | rf[n=9], cols[d] | lr)", TABLE)
    effects = model.reasons(X[:30]).effects
    assert effects[:, :4].all()
    assert not effects[:, 4:].any()
    np.testing.assert_array_equal(model.reasons(X[7:8]).effects[0], effects[7])


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"crowd"}))
def test_they_add_up_for_every_kind_of_model(name):
    model, rows = voteql.fit(spec_of(name), customers(60, 0)), customers(4, 1)
    decision, reasons = model.decide(rows), model.reasons(rows)
    expected = decision.prediction if decision.scores is None else decision.confidence
    if decision.scores is not None and decision.scores.shape[1] == 2:
        expected = decision.scores[:, model.trained.schema.positive]
    np.testing.assert_allclose(reasons.base + reasons.effects.sum(axis=1), expected, atol=1e-9)


def test_they_reach_into_models_from_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = TABLE.assign(g=np.where(X.d > 0, "up", "down"))
    voteql.fit("target y\nfeatures d\nlr", table[:250]).save("old.vqm")
    theirs = make_pipeline(make_column_transformer((OneHotEncoder(), ["g"])), LinearRegression())
    spec = 'target y\ndrop d\nmean(saved["old.vqm"], theirs)'
    model = voteql.fit(spec, table[250:], models={"theirs": theirs})
    reasons = model.reasons(table[:5])
    np.testing.assert_allclose(reasons.base + reasons.effects.sum(axis=1), model.predict(table[:5]))
    assert np.array(reasons.columns)[reasons.effects.all(axis=0)].tolist() == ["d", "g"]


def test_predict_names_the_largest(tmp_path):
    model = voteql.fit("target y\ncols[d, f] | lr", TABLE)
    model.save(tmp_path / "model.vqm")
    X[:3].astype(object).assign(a=[0, "many", 1]).to_csv(tmp_path / "rows.csv", index=False)
    arguments = ["predict", f"{tmp_path}/model.vqm", f"{tmp_path}/rows.csv", "--reasons", "3"]
    written = pd.read_csv(io.StringIO(CliRunner().invoke(main, arguments).stdout))
    effects = pd.DataFrame(model.reasons(X[:1]).effects, columns=X.columns).iloc[0]
    assert written["reason_1"][0] == effects.abs().idxmax()
    assert written["effect_2"][0] == pytest.approx(effects[written["reason_2"][0]])
    assert written["reason_3"].isna().all()
    assert written.iloc[1].isna().all()
