import json
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from voteql.plugin import Feature, OptionError, Training
from voteql.threads import Budget, Cancelled, parallel_map, working

PLUGIN = runpy.run_path(str(Path(__file__).with_name("voteql_boosters.py")))
LEARNERS = {each.name: each for each in PLUGIN["voteql_learners"]()}
FORMATS = {each.name: each for each in PLUGIN["voteql_formats"]()}

X = np.random.default_rng(0).normal(size=(300, 4))
SIGNAL = X[:, 0] + X[:, 1]
X[::9, 1] = np.nan
FEATURES = tuple(Feature(name, "number") for name in "abcd")
FIRST_ROWS = SimpleNamespace(holdout=lambda share: (np.arange(200), np.arange(200, 300)))


@pytest.fixture(params=LEARNERS)
def name(request):
    pytest.importorskip(request.param)
    return request.param


def target(classes):
    return np.digitize(SIGNAL, [0, 1][: classes - 1]) if classes else SIGNAL - np.median(SIGNAL)


def fit(name, y, rows=X, **given):
    labels = tuple(map(str, np.unique(y))) if y.dtype.kind == "i" else ()
    defaults = {each.name: each.default for each in LEARNERS[name].options if each.name != "seed"}
    training = Training(rows, y, None, labels, FEATURES, 7, FIRST_ROWS)
    return LEARNERS[name].fit(training, **defaults | {"n": 20} | given)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_it_equals_the_library_and_its_stored_self(name, classes, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    fitted = fit(name, target(classes))
    stored = FORMATS[name].load(FORMATS[name].dump(fitted))
    assert_array_equal(stored.predict(X), fitted.predict(X))
    assert_array_equal(fitted.predict(X[5:6]), fitted.predict(X)[5:6])
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")
    prefix, quiet = ("XGB", {}) if name == "xgboost" else ("CatBoost", {"verbose": 0})
    cls = getattr(__import__(name), prefix + ("Classifier" if classes else "Regressor"))
    own = cls(n_estimators=20, random_state=7, **quiet).fit(X, target(classes))
    expected = own.predict_proba(X) if classes else own.predict(X)
    assert_allclose(fitted.predict(X), expected, atol=1e-5)  # single precision


@pytest.mark.parametrize("unit", [1e-300, 1e-40, 1e-6, 1e40, 1e300])
def test_the_units_of_the_target_do_not_matter(name, unit):
    found = fit(name, target(0) * unit).predict(X) / unit
    assert_allclose(found, fit(name, target(0)).predict(X), atol=1e-3)


@pytest.mark.parametrize(
    "rows", [X * 1e-300, X * 1e-40, X * 1e300, X + 1.7e9, 10 ** (30 * X - 150)]
)
def test_columns_beyond_single_precision_keep_their_order(name, rows):
    fitted = FORMATS[name].load(FORMATS[name].dump(fit(name, target(2), rows)))
    assert (fitted.predict(rows).argmax(axis=1) == target(2)).mean() > 0.93


def test_xgboost_takes_its_penalties_in_the_units_of_the_target():
    xgboost, y, given = (
        pytest.importorskip("xgboost"),
        target(0) * 100,
        {"gamma": 5e3, "reg_alpha": 90},
    )
    expected = xgboost.XGBRegressor(n_estimators=20, **given).fit(X, y).predict(X)
    assert_allclose(fit("xgboost", y, **given).predict(X), expected, atol=1e-3)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ({"loss": "absolute_error"}, np.median),
        ({"loss": "quantile", "quantile": 0.9}, lambda y: np.quantile(y, 0.9)),
        ({"loss": "poisson"}, np.mean),
        ({"loss": "tweedie", "tweedie_variance_power": 1.2}, np.mean),
        ({"loss": "gamma"}, np.mean),
    ],
)
def test_each_loss_estimates_its_own_statistic(name, given, wanted, unit):
    if (name, given["loss"]) == ("catboost", "gamma"):
        pytest.skip("CatBoost has no such loss")
    rows = (X[:, :1] > 0).astype(float)
    y = unit * np.random.default_rng(1).exponential(1 + 4 * rows[:, 0])
    fitted = fit(name, y, rows, n=100, learning_rate=0.3, **given)
    found = FORMATS[name].load(FORMATS[name].dump(fitted)).predict(np.array([[0.0], [1.0]]))
    assert_allclose(found, [wanted(y[rows[:, 0] == at]) for at in (0, 1)], rtol=0.05)


def test_a_log_link_refuses_a_negative_target(name):
    with pytest.raises(ValueError, match="needs a positive target"):
        fit(name, target(0), loss="poisson")


def test_a_loss_of_the_other_task_is_refused(name):
    with pytest.raises(OptionError, match="not a loss for classification"):
        LEARNERS[name].specialise("classification", {"loss": "poisson"}, False)


@pytest.mark.parametrize("classes", [0, 2])
def test_monotone_holds_against_the_data(name, classes):
    def steps(**given):
        fitted = fit(name, target(classes), **given)
        answers = [
            fitted.predict(np.column_stack([np.full(300, at), X[:, 1:]])) for at in range(-2, 3)
        ]
        return np.diff(np.reshape(answers, (5, 300, -1))[..., -1], axis=0)

    assert steps(monotone={"a": -1}).max() <= 1e-7 < steps().max()


def test_a_model_stored_without_a_scale_or_quantiles_still_answers(name):
    fitted = fit(name, target(2))
    state = {"model": FORMATS[name].dump(fitted)["model"], "offset": None}
    assert_array_equal(FORMATS[name].load(state).predict(X), fitted.predict(X))


def test_early_stopping_learns_nothing_from_the_watched_rows(name):
    y = np.r_[target(2)[:200], 1 - target(2)[200:]]
    stopped = fit(name, y, early_stopping_rounds=3, learning_rate=0.3)
    first_round = fit(name, y[:200], X[:200], n=1, learning_rate=0.3)
    assert_array_equal(stopped.predict(X) > 0.5, first_round.predict(X) > 0.5)


def test_threads_change_nothing(name, capfd):
    alone = fit(name, target(3)).predict(X)
    with working(Budget(2)):
        fits = [fit(name, target(3)), *parallel_map(lambda _: fit(name, target(3)), range(4))]
    for fitted in fits:
        assert_array_equal(fitted.predict(X), alone)
    assert capfd.readouterr() == ("", "")


def test_a_cancelled_run_stops_the_fit(name):
    budget = Budget(1)
    budget.cancelled = True
    with working(budget), pytest.raises(Cancelled):
        fit(name, target(2), n=100_000)


@pytest.mark.parametrize("state", [None, {"model": b"{}", "offset": None}, {"model": 1}])
def test_a_damaged_model_is_refused(name, state):
    with pytest.raises(ValueError, match=f"stored {name} model"):
        FORMATS[name].load(state)


def test_an_xgboost_tree_that_points_outside_itself_is_refused():
    pytest.importorskip("xgboost")
    state = FORMATS["xgboost"].dump(fit("xgboost", target(2)))
    model = json.loads(state["model"])
    model["learner"]["gradient_booster"]["model"]["trees"][0]["left_children"][0] = 10**6
    with pytest.raises(ValueError, match="unsound"):
        FORMATS["xgboost"].load(state | {"model": json.dumps(model).encode()})


@pytest.mark.parametrize("library", LEARNERS)
def test_a_missing_extra_is_named(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(OptionError, match="not installed") as raised:
        LEARNERS[library].specialise("regression", {}, False)
    assert f"voteql-boosters[{library}]" in raised.value.help
    with pytest.raises(ValueError, match="pip install"):
        FORMATS[library].load({})
