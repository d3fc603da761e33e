"""Rules that learn from held-out outputs, against naive references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.optimize import minimize
from sklearn import datasets, metrics
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import voteql
from tests.ensembles.running import decision, means, noise, outcome, run, table
from tests.leaks.spying import spying

TREE = "DecisionTreeClassifier[max_depth=3, random_state=0]"


class Case:
    """Members, with their out-of-fold outputs and their answers for new rows."""

    def __init__(self, X, y, members, estimators, splitter, method):
        self.X, self.y, self.new = X[:200], y[:200], X[200:]
        self.train, self.test = table(self.X, self.y), table(self.new, y[200:])
        self.members, self.estimators = members, estimators
        self.folds = list(splitter(5, shuffle=True, random_state=0).split(self.X, self.y))
        self.held = np.array(
            [
                cross_val_predict(it, self.X, self.y, cv=self.folds, method=method)
                for it in estimators
            ]
        )
        self.method = method
        self.answers = self.answers_from(np.arange(200))

    def answers_from(self, rows):
        fits = [each.fit(self.X[rows], self.y[rows]) for each in self.estimators]
        return np.array([getattr(fit, self.method)(self.new) for fit in fits])

    def loss(self, outputs):
        if outputs.ndim == 1:
            return metrics.mean_squared_error(self.y, outputs)
        return -np.log(np.maximum(outputs[np.arange(200), self.y], 1e-15)).mean()

    def outcome(self, model):
        result = outcome("raw | " + model.format(self.members), self.train, self.test)
        (ours,) = result.decisions
        return result.member_weights, ours.prediction if ours.scores is None else ours.scores


@pytest.fixture(scope="module")
def classes():
    X, y = datasets.make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
    tree = DecisionTreeClassifier(max_depth=3, random_state=0)
    estimators = [GaussianNB(), KNeighborsClassifier(3), tree, KNeighborsClassifier(31)]
    members = f"nb, knn[k=3], {TREE}, knn[k=31]"
    return Case(X, y, members, estimators, StratifiedKFold, "predict_proba")


@pytest.fixture(scope="module")
def values():
    X, y = datasets.make_friedman1(300, 5, noise=1, random_state=0)
    estimators = [LinearRegression(), KNeighborsRegressor(2), Ridge(500)]
    return Case(X, y, "lr, knn[k=2], ridge[alpha=500]", estimators, KFold, "predict")


@pytest.fixture(params=["classes", "values"])
def case(request):
    return request.getfixturevalue(request.param)


def test_greedy_is_forward_selection_with_replacement(case):
    picks, stages = [], []
    for _ in range(20):
        trials = [case.loss(case.held[[*picks, at]].mean(axis=0)) for at in range(len(case.held))]
        picks.append(np.argmin(trials))
        stages.append(min(trials))
    picks = picks[: np.argmin(np.round(stages, 12)) + 1]
    weights, answers = case.outcome("greedy({}, n=20)")
    assert len(set(picks)) > 1
    assert_allclose(weights, np.bincount(picks, minlength=len(weights)) / len(picks))
    assert_allclose(answers, case.answers[picks].mean(axis=0), atol=1e-7)


def test_best_is_the_member_with_the_lowest_loss(case):
    best = np.argmin([case.loss(each) for each in case.held])
    assert_allclose(case.outcome("best({})")[1], case.answers[best], atol=1e-7)


def test_the_metric_decides_who_is_best(classes):
    best = (classes.held.argmax(axis=2) == classes.y).mean(axis=1).argmax()
    assert np.argmax(classes.outcome("best({}, metric=accuracy)")[0]) == best
    assert np.argmax(classes.outcome("best({})")[0]) != best


LEARNED_RULES = ["best({})", "greedy({})", "weighted({})"]


def weights_under(settings, model, data):
    return outcome(f"{settings}\n{model}", data, data).member_weights


@pytest.mark.parametrize("rule", [*LEARNED_RULES, "mean({}) weights learned"])
def test_a_learned_rule_serves_the_first_metric_unless_told_otherwise(rule):
    data = table(noise(200)[0], np.where(np.arange(200) % 5, 0.5, 50.5))
    median_and_mean = "constant[0.5], constant[10.5]"
    model, insisting = rule.format(median_and_mean), rule.format(median_and_mean + ", metric=rmse")
    settings = "task regression; metrics"
    assert weights_under(f"{settings} mae, rmse", model, data) == (1, 0)
    assert weights_under(f"{settings} r2, mae", model, data) == (0, 1)
    assert weights_under(f"{settings} mae", insisting, data) == (0, 1)
    assert weights_under("task regression", model, data) == (0, 1)
    for metric, answer in (("mae", 0.5), ("rmse", 10.5)):
        spec, X = f"{settings} {metric}; {model}", data.drop("y")
        assert_allclose(voteql.fit(spec, data).predict(X), answer)
        assert_allclose(voteql.VoteQLRegressor(spec).fit(X, data["y"]).predict(X), answer)


def test_the_first_metric_is_part_of_the_cache_key(tmp_path):
    data = table(noise(200)[0], np.where(np.arange(200) % 5, 0.5, 50.5))
    for metrics_line, weights in (("mae, rmse", (1, 0)), ("rmse, mae", (0, 1))):
        spec = f"task regression; metrics {metrics_line}; best(constant[0.5], constant[10.5])"
        results = voteql.run(spec, data, cache=tmp_path)
        assert results.evaluation.outcomes[0].member_weights == weights


@pytest.mark.parametrize("rule", LEARNED_RULES)
@pytest.mark.parametrize("positive", [0, 1])
def test_the_first_metric_is_about_the_positive_class(rule, positive):
    model = rule.format("constant[0], constant[1]")
    weights = weights_under(f"positive {positive}; metrics f1", model, table(*noise(100)))
    assert np.argmax(weights) == positive


@pytest.mark.parametrize("rule", LEARNED_RULES)
@pytest.mark.parametrize("metric", ["accuracy", "roc_auc"])
def test_the_stand_in_gives_way_to_a_member_that_is_right_but_unsure(rule, metric):
    X, _ = noise(600)
    data = table(X, (X[:, 0] + X[:, 1]).argsort().argsort() // 300)
    model = rule.format("cols[x0] | lr, lr[C=0.001]")
    assert np.argmax(weights_under("", model, data)) == 0
    assert np.argmax(weights_under(f"metrics {metric}", model, data)) == 1


@pytest.mark.parametrize("rule", LEARNED_RULES)
def test_the_stand_in_decides_where_the_metric_cannot(rule):
    X, _ = noise(600)
    rare = np.random.default_rng(1).random(600) < np.where(X[:, 0] > 0, 0.15, 0.01)
    data, model = table(X, rare.astype(int)), rule.format("dummy, cols[x0] | lr[C=0.05]")
    for metric in ("f1", "accuracy"):  # neither member ever answers the rare class
        found = weights_under(f"positive 1; metrics {metric}", model, data)
        assert found == weights_under("", model, data)
        assert np.argmax(found) == 1


def test_log_loss_as_the_first_metric_leaves_members_without_probabilities_alone():
    data = table(*noise(100))
    model = "best(lr, svm)"
    assert weights_under("metrics log_loss", model, data) == weights_under("", model, data)


def test_learned_weights_are_the_optimum(case):
    count = len(case.held)

    def loss(weights):
        return case.loss(np.tensordot(weights, case.held, axes=1))

    whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    optimum = minimize(loss, np.ones(count) / count, bounds=[(0, 1)] * count, constraints=whole)
    rule = "soft" if case.held.ndim == 3 else "mean"
    weights, answers = case.outcome(rule + "({}) weights learned")
    assert loss(weights) == approx(optimum.fun, rel=1e-4)
    assert_array_equal(np.array(weights) == 0, optimum.x < 1e-6)
    assert_allclose(answers, np.tensordot(weights, case.answers, axes=1), atol=1e-7)


@pytest.mark.parametrize("model", ["greedy({})", "best({})", "mean({}) weights learned"])
def test_a_member_of_no_weight_is_neither_refitted_nor_saved(model, tmp_path):
    X, _ = noise(200)
    data, path = table(X, X.sum(axis=1)), tmp_path / "model.vqm"
    with spying() as fits:
        voteql.fit(model.format("lr, spy"), data).save(path)  # a spy itself cannot be saved
    assert [len(fit.training.y) for fit in fits] == [160] * 5
    assert_allclose(voteql.load(path).predict(data), data["y"])


def test_without_refitting_the_inner_folds_models_are_averaged(case):
    weights, answers = case.outcome("greedy({}, refit=false)")
    averaged = np.mean([case.answers_from(train) for train, _ in case.folds], axis=0)
    assert_allclose(answers, np.tensordot(weights, averaged, axes=1), atol=1e-7)


def test_a_stack_without_refitting(values):
    meta = LinearRegression().fit(values.held.T, values.y)
    averaged = np.mean([values.answers_from(train) for train, _ in values.folds], axis=0)
    answers = values.outcome("stack({} -> lr, refit=false)")[1]
    assert_allclose(answers, meta.predict(averaged.T), atol=1e-6)


def trusted(method, right, n_classes):
    """Each member's say, from whether it was `right` on each neighbour, nearest first."""
    if method == "knora_u":
        return right.sum(axis=1)
    if method == "ola":
        return np.arange(len(right)) == right.mean(axis=1).argmax()
    if method == "desp":
        return right.mean(axis=1) > 1 / n_classes
    while not right.all(axis=1).any():
        right = right[:, :-1]
    return right.all(axis=1)


@pytest.mark.parametrize("method", ["knora_u", "knora_e", "ola", "desp"])
@pytest.mark.parametrize("k", [1, 7])
def test_dynamic_selection(classes, method, k):
    right, votes = classes.held.argmax(axis=2) == classes.y, classes.answers.argmax(axis=2)
    shares = classes.outcome(f"dynamic({{}}, by={method}, k={k})")[1]
    for at, row in enumerate(classes.new):
        near = np.argsort(((classes.X - row) ** 2).sum(axis=1))[:k]
        say = trusted(method, right[:, near], 3)
        tally = np.bincount(votes[:, at], say if say.any() else None, minlength=3)
        assert_allclose(shares[at], tally / tally.sum())


def test_dynamic_selection_measures_distance_on_scaled_columns(classes):
    spec, scaler = f"dynamic(nb, {TREE})", StandardScaler().fit(classes.X)
    stretched = (
        table(X * [1e3, 1, 1, 1, 1, 1], classes.y[: len(X)]) for X in (classes.X, classes.new)
    )
    scaled = (table(scaler.transform(X), classes.y[: len(X)]) for X in (classes.X, classes.new))
    spec = spec.replace("nb", "nb[var_smoothing=0]")
    assert_allclose(decision(spec, *stretched).scores, decision(f"raw | {spec}", *scaled).scores)


@pytest.mark.parametrize("count", [2, 3])
def test_calibration_cures_overconfidence(count):
    X, y = datasets.make_classification(
        900, 20, n_informative=3, n_redundant=17, n_classes=count, flip_y=0.1, random_state=0
    )
    spec = "plain = greedy(nb)\nfull = calibrate(nb)\ncooled = greedy(nb, calibrate=true)"
    losses = means(run(spec, table(X, y)), "log_loss")
    assert max(losses["full"], losses["cooled"]) < 0.8 * losses["plain"]
