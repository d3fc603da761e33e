"""`group`, `time`, `folds` and `sample_weight` reach every fit, as a spy learner sees it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import voteql
from tests.ensembles.running import run, table
from tests.leaks.spying import spying

ROWS = 150
RANDOM = np.random.default_rng(0)
# The first feature is a row's name, by which the spy's records are traced back to the table.
NAMES = RANDOM.normal(size=ROWS)
ROW_NAMED = {name: row for row, name in enumerate(NAMES)}
GROUP = RANDOM.permutation(np.arange(ROWS) % 30)
DAY = RANDOM.integers(60, size=ROWS)
WEIGHT = RANDOM.uniform(0.5, 2, ROWS)
FOLD = GROUP % 6
DATA = table(
    np.column_stack([NAMES, RANDOM.normal(size=ROWS)]),
    RANDOM.integers(2, size=ROWS),
    g=GROUP,
    day=np.datetime64("2024-01-01") + DAY,
    w=WEIGHT,
    part=FOLD,
    amount=RANDOM.gamma(2, size=ROWS),
)
MODELS = [
    "stack(spy, spy[1] -> lr)",
    "stack(spy, spy[1] -> lr, cv=3, refit=false)",
    "stack(stack(spy -> lr, cv=2), spy[1] -> lr, cv=3)",
    "blend(spy, spy[1] -> lr, holdout=0.3)",
    "spy[probability]",
    "calibrate(greedy(spy, spy[1], cv=3))",
    "best(spy, spy[1], cv=2)",
    "soft(spy, spy[1]) weights learned",
    "dynamic(spy, spy[1], cv=3)",
    "soft(spy, spy[1]) reject risk 0.4 else spy[2]",
    "route(when x1 > 0 then calibrate(spy, cv=2), else spy[1])",
    "bag(stack(spy, spy[1] -> lr, cv=2), n=2)",
    "soft(spy, spy[1]) threshold learned",
    "weighted(spy, spy[1]) threshold learned reject risk 0.4 else spy[2]",
    "rank(spy, (spy[1] threshold learned), cv=2)",
    "best(spy[tag=1..9, trials=2], cv=2)",
]
FOR_VALUES = [
    "log_target | mean(spy, relative[w] | spy[1]) interval 0.8",
    "greedy(offset[x1] | spy, clip_target | spy[1]) interval 0.8",
    "stack((spy interval 0.5), log_target | spy[1] -> lr, cv=2) interval 0.8",
    "bag((relative[w] | spy interval 0.5), n=2)",
]
PROMISES = {
    "group g": lambda train, test: not np.isin(GROUP[test], GROUP[train]).any(),
    "time day": lambda train, test: DAY[train].max() < DAY[test].min(),
    "evaluate folds(part)": lambda train, test: not np.isin(FOLD[test], FOLD[train]).any(),
}
SETTINGS = [["group g"], ["time day"], ["evaluate folds(part)"], ["group g", "time day"]]


def rows_of(X):
    return np.array([ROW_NAMED[name] for name in X[:, 0]])


def fits_of(settings, model, test=None):
    target = "amount" if model in FOR_VALUES else "y"
    with spying() as fits:
        run("\n".join([f"target {target}", "features x0, x1", *settings, model]), DATA, test)
    return fits


def splits_seen(fits):
    splits = [(rows_of(fit.training.X), rows_of(X)) for fit in fits for X in fit.tested]
    assert len(splits) > 10
    return splits


@pytest.mark.parametrize("settings", SETTINGS, ids=" and ".join)
@pytest.mark.parametrize("model", MODELS + FOR_VALUES)
def test_no_fit_is_tested_across_what_the_spec_declares(settings, model):
    if len(settings) > 1:  # both at once leave few rows, so split those of the first period less
        settings = [*settings, "evaluate kfold(2)"]
    for train, test in splits_seen(fits_of(settings, model)):
        assert all(PROMISES[each](train, test) for each in settings if each in PROMISES)


@pytest.mark.parametrize("promise", PROMISES)
def test_the_spy_sees_the_leak_when_nothing_is_declared(promise):
    assert not any(PROMISES[promise](*each) for each in splits_seen(fits_of([], MODELS[0])))


@pytest.mark.parametrize("setting", PROMISES)
@pytest.mark.parametrize("model", ["stack(spy -> lr)", "bag(spy, n=3)", "boost(spy, n=2)"])
def test_the_splitter_for_early_stopping_and_target_means_keeps_the_promise(setting, model):
    for fit in fits_of([setting], model):
        rows, splitter = rows_of(fit.training.X), fit.training.splitter
        assert splitter.constrained
        for train, test in [splitter.holdout(0.1), *splitter.folds(5)]:
            assert PROMISES[setting](rows[train], rows[test])


@pytest.mark.parametrize("setting", PROMISES)
def test_the_model_after_the_arrow_is_held_to_it_too(setting):
    fits = fits_of([setting], "stack(nb -> calibrate(spy, cv=2), passthrough=true)")
    for fit in fits:
        assert PROMISES[setting](rows_of(fit.training.X[:, 1:]), rows_of(fit.tested[0][:, 1:]))
    assert len(fits) >= 15


@pytest.mark.parametrize("model", MODELS)
def test_no_row_is_tested_by_a_fit_that_saw_it(model):
    # As a member: a bag that is reported also answers its own rows, for the out-of-bag score.
    for train, test in splits_seen(fits_of([], f"hard(({model}), nb)")):
        assert not np.isin(test, train).any()


@pytest.mark.parametrize("member", ["spy", "weightless_spy"])
def test_a_resampled_rows_copies_stay_together(member):
    fits = fits_of([], f"soft(bag(stack({member} -> lr), n=3), nb)")
    splits = splits_seen(fits)
    assert not any(np.isin(test, train).any() for train, test in splits)
    has_copies = any(len(set(train)) < len(train) for train, _ in splits)
    assert has_copies == (member == "weightless_spy")  # otherwise copies become weights


@pytest.mark.parametrize("model", MODELS + FOR_VALUES[:3])
def test_every_fit_gets_its_rows_weights(model):
    fits = fits_of(["sample_weight w"], model)
    assert fits
    for fit in fits:
        copies = fit.training.weights / WEIGHT[rows_of(fit.training.X)]
        copies /= copies.min()  # only ratios matter
        assert_allclose(copies, copies.round() if model.startswith("bag") else 1)


def test_a_learner_that_would_ignore_weights_is_refused():
    with pytest.raises(voteql.VoteQLError, match="weightless_spy"):
        fits_of(["sample_weight w"], "stack(spy, weightless_spy -> lr)")


@pytest.mark.parametrize("setting", PROMISES)
@pytest.mark.parametrize("model", MODELS[:4])
def test_inner_splits_keep_the_promise_with_a_test_file(setting, model):
    unseen = DATA[:5].with_columns(x0=99.0).drop("g", "day")
    fits = fits_of([setting], model, unseen)
    splits = [(fit.training.X, X) for fit in fits for X in fit.tested if X[0, 0] != 99]
    assert splits
    assert all(PROMISES[setting](rows_of(train), rows_of(test)) for train, test in splits)
