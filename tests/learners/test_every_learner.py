import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.learners.fitting import fit, scores, specialised, table
from voteql.builtin.learners import voteql_formats, voteql_learners
from voteql.modelfile import read_archive, write_archive
from voteql.notes import collecting
from voteql.plugin import Learner, OptionError
from voteql.threads import Budget, Cancelled, working

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ROOT = Path(__file__).parents[2]
QUICK = {"mlp": {"max_iter": 3}, "gbm": {"n": 5}, "lightgbm": {"n": 5}, "constant": {"label": "1"}}
CASES = [
    (learner.name, classes)
    for learner in voteql_learners()
    if isinstance(learner, Learner)
    for classes in (0, 2, 4)
    if ("classification" if classes else "regression") in learner.tasks
]
every_learner = pytest.mark.parametrize(("name", "classes"), CASES)
FORMATS = {each.type: each for each in voteql_formats()}


def quick_fit(name, X, y):
    return fit(name, X, y, **QUICK.get(name, {}))


@every_learner
def test_a_row_gets_the_same_bits_in_any_batch(name, classes):
    X, y = table(classes, columns=19)
    fitted = quick_fit(name, X, y)
    X = table(classes, 701, 19, seed=1)[0]
    whole = scores(fitted, X)
    for rows in (slice(3, 4), slice(700, None), slice(5, 102), slice(None, None, -1), slice(0)):
        assert_array_equal(scores(fitted, X[rows]), whole[rows])
    assert_array_equal(scores(fitted, np.asfortranarray(X)), whole)


@every_learner
def test_it_survives_a_model_file_and_a_pickle(name, classes, tmp_path):
    X, y = table(classes)
    fitted = quick_fit(name, np.asfortranarray(X), y)
    expected = scores(fitted, X)
    with (tmp_path / "model").open("wb") as file:
        write_archive(file, {}, fitted, voteql_formats())
    loaded = read_archive(tmp_path / "model", lambda manifest: voteql_formats())[1]
    assert_array_equal(scores(loaded, X), expected)
    assert_array_equal(scores(pickle.loads(pickle.dumps(fitted)), X), expected)


@every_learner
def test_a_stored_field_of_the_wrong_kind_is_refused(name, classes):
    fitted = quick_fit(name, *table(classes))
    for part in filter(None, (fitted, getattr(fitted, "kernel", None))):
        stored = FORMATS[type(part)]
        state = stored.dump(part)
        for field in state:
            for wrong in (None, "text", [], np.full((2, 1, 3), 7.0), float("nan")):
                with pytest.raises(ValueError):
                    stored.load(state | {field: wrong})


AWKWARD = {
    "a row for each class": lambda X, y: (X[: len(np.unique(y[:4]))], np.unique(y[:4])),
    "constant columns": lambda X, y: (np.full_like(X, 0.1), y),
    "one column": lambda X, y: (X[:, :1], y),
    "repeated columns": lambda X, y: (X[:, [0, 0, 1, 1]], y),
    "more columns than rows": lambda X, y: (np.tile(X, 6)[:12] ** np.arange(30).clip(1, 3), y[:12]),
    "a large offset": lambda X, y: (X + 1e9, y),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@every_learner
def test_awkward_tables_give_finite_answers(name, classes):
    X, y = table(classes, 60)
    y[:4] = np.arange(4) % classes if classes else 2.5
    for change in AWKWARD.values():
        rows, targets = change(X, y)
        found = scores(quick_fit(name, rows, targets), rows + 0.5)
        assert found.shape == ((len(rows), classes) if classes else (len(rows),))
        assert np.isfinite(found).all()


@pytest.mark.parametrize("name", ["lr", "svm", "mlp", "gbm", "lightgbm"])
def test_a_cancelled_run_stops_the_fit(name):
    budget = Budget(1)
    budget.cancelled = True
    with working(budget), pytest.raises(Cancelled):
        fit(name, *table(2))


@pytest.mark.parametrize(
    ("name", "task", "given", "message"),
    [
        ("lr", "regression", {"C": 2.0}, "classification only"),
        ("lr", "classification", {"solver": "fast"}, "solver"),
        ("lr", "classification", {"n_jobs": 4}, "--jobs"),
        ("svm", "classification", {"epsilon": 0.5}, "regression only"),
        ("knn", "regression", {"metric": "cosine", "p": 3.0}, "no meaning"),
        ("gbm", "classification", {"loss": "poisson"}, "not a loss"),
        ("gbm", "regression", {"loss": "quantile"}, "needs its `quantile`"),
        ("gbm", "regression", {"quantile": 0.9}, "needs `loss=quantile`"),
        ("lightgbm", "classification", {"objective": "huber"}, "regression only"),
        ("lightgbm", "regression", {"objective": "quantile", "alpha": 2.0}, "below 1"),
        ("constant", "regression", {"label": "yes"}, "needs a number"),
        ("SVC", "classification", {"kernel": "precomputed"}, "not a kernel"),
        ("DummyClassifier", "classification", {"strategy": "uniform"}, "its batch"),
    ],
)
def test_a_mistaken_option_is_explained(name, task, given, message):
    with pytest.raises(OptionError, match=message):
        specialised(name, task, **given)


def test_heavy_libraries_wait_until_they_are_needed():
    script = """
import sys
from tests.learners.fitting import fit, specialised, table
from voteql.builtin.learners import voteql_formats, voteql_learners
def heavy():
    return sorted({"sklearn", "scipy", "numba", "lightgbm"} & sys.modules.keys())
voteql_formats()
for learner in voteql_learners():
    if learner.name in ("auto", "column", "saved"):
        continue
    for task in learner.tasks:
        specialised(learner.name, task, **{"label": "1"} if learner.name == "constant" else {})
print(heavy())
for name in "lr svm knn nb lda gbm".split():
    fit(name, *table(2))
print(heavy())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.splitlines() == ["[]", "['numba', 'scipy']"], done.stderr


@pytest.mark.parametrize("name", ["lr", "svm"])
def test_a_solver_that_runs_out_of_steps_says_so(name):
    with collecting(name) as notes:
        fit(name, *table(2), max_iter=2)
    (note,) = notes
    assert note.topic == "not converged" and "raise `max_iter`" in note.text


def test_baselines_ignore_the_features():
    X, y, weights = np.zeros((3, 1)), np.array([0, 1, 1]), np.array([6.0, 1, 1])
    assert fit("dummy", X, y, weights).predict(X[:1]).tolist() == [[0.75, 0.25]]
    assert fit("dummy", X, y * 8.0, weights).predict(X[:1]).tolist() == [2]
    assert fit("constant", X, y, label="b").predict(X[:1]).tolist() == [[0, 1]]
    assert fit("constant", X, y * 1.0, label="-2.5").predict(X[:1]).tolist() == [-2.5]
