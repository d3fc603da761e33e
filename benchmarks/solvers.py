"""Each hand-written solver alone, beside scikit-learn's, on prepared numbers and one thread."""

from functools import partial

from sklearn import decomposition, linear_model, neural_network, svm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_limits

from benchmarks.tables import numeric
from benchmarks.timing import in_turn, row, table, times
from voteql.plugin import Training
from voteql.registry import registry

ROWS, FEW_ROWS = (1_000, 50_000), (1_000, 4_000)
ADAM = {"max_iter": 10}
LBFGS = {"max_iter": 30, "solver": "lbfgs"}
SOLVERS = [  # name, options, scikit-learn's estimator, classes, rows
    ("lr", {}, linear_model.LogisticRegression(max_iter=1000), (2, 5), ROWS),
    ("lr", {}, linear_model.LinearRegression(), (0,), ROWS),
    ("ridge", {}, linear_model.Ridge(), (0,), ROWS),
    ("svm", {}, svm.SVC(), (2, 5), FEW_ROWS),
    ("svm", {}, svm.SVR(), (0,), FEW_ROWS),
    ("nb", {}, GaussianNB(), (2, 5), ROWS),
    ("lda", {}, LinearDiscriminantAnalysis(), (2, 5), ROWS),
    ("mlp", ADAM, neural_network.MLPClassifier(**ADAM), (2,), FEW_ROWS),
    ("mlp", LBFGS, neural_network.MLPClassifier(**LBFGS), (2,), FEW_ROWS),
    ("pca", {}, decomposition.PCA(0.95), (2,), ROWS),
]


def main():
    table("Solvers alone", "name", "beside", "classes", "rows", "10 columns", "60 columns")
    with threadpool_limits(1):
        for name, given, estimator, class_counts, sizes in SOLVERS:
            for classes in class_counts:
                for rows in sizes:
                    tables = (numeric(rows, columns, classes)[:2] for columns in (10, 60))
                    speeds = [_speed(name, given, estimator, classes, *each) for each in tables]
                    row(f"`{name}`", repr(estimator), classes, f"{rows:,}", *map(times, speeds))


def _speed(name, given, estimator, classes, X, y):
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = y if classes else (y - y.mean()) / y.std()
    training = Training(X, y, None, tuple(map(str, range(classes))), (), 0, None)
    definition = registry()[name]
    options = {key: value for key, value in definition.defaults.items() if key != "seed"} | given
    ours = partial(definition.fit, training, **options)
    ours()  # imports, and loads compiled code
    (our_time, their_time), _ = in_turn(ours, partial(estimator.fit, X, y), seconds=0.3)
    return their_time / our_time
