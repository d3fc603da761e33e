import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from tests.learners.fitting import fit, oracle_scores, scores, table, weights_for

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SEEDED = {"random_state": 0, "max_iter": 1000}
EPOCHS = {"random_state": 0, "max_iter": 4}
CLASSIFIERS = [
    ("lr", {}, LogisticRegression()),
    ("lr", {"C": 0.05, "class_weight": {"b": 4}}, LogisticRegression(C=0.05, class_weight={1: 4})),
    ("lr", {"class_weight": "balanced"}, LogisticRegression(class_weight="balanced")),
    ("lr", {"fit_intercept": False}, LogisticRegression(fit_intercept=False)),
    ("linear_svm", {"C": 0.5}, LinearSVC(C=0.5, **SEEDED)),
    ("linear_svm", {"class_weight": {"a": 2}}, LinearSVC(class_weight={0: 2}, **SEEDED)),
    ("nb", {}, GaussianNB()),
    (
        "mlp",
        {"max_iter": 4, "activation": "logistic"},
        MLPClassifier(activation="logistic", **EPOCHS),
    ),
]
REGRESSORS = [
    ("lr", {}, LinearRegression()),
    ("lr", {"positive": True}, LinearRegression(positive=True)),
    ("ridge", {"alpha": 30.0}, Ridge(30)),
    ("linear_svm", {"C": 0.3}, LinearSVR(C=0.3, **SEEDED)),
    ("linear_svm", {"epsilon": 0.1}, LinearSVR(epsilon=0.1, **SEEDED)),
    ("mlp", {"max_iter": 4, "layers": (8, 4)}, MLPRegressor(hidden_layer_sizes=(8, 4), **EPOCHS)),
]
QUERIES = table(0, 100, seed=5)[0]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("classes", "name", "given", "oracle"),
    [(k, *case) for k in (0, 2, 3) for case in (CLASSIFIERS if k else REGRESSORS)],
)
def test_the_fit_is_the_same(classes, name, given, oracle, weighted):
    X, y = table(classes)
    weights = weights_for(y) if weighted else None
    expected = oracle_scores(oracle.fit(X, y, sample_weight=weights), QUERIES)
    assert_allclose(fit(name, X, y, weights, **given).predict(QUERIES), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("classes", "name", "given", "oracle"),
    [
        (0, "lr", {}, LinearRegression()),
        (0, "ridge", {}, Ridge()),
        (2, "lda", {}, LDA()),
        (3, "lda", {}, LDA()),
        (3, "lda", {"shrinkage": 0.3}, LDA("lsqr", 0.3)),
        (
            2,
            "nb",
            {"priors": (0.9, 0.1), "var_smoothing": 0.1},
            GaussianNB(priors=(0.9, 0.1), var_smoothing=0.1),
        ),
    ],
)
@pytest.mark.parametrize("shape", [(100, 6), (20, 40)])
def test_redundant_columns_are_treated_the_same(classes, name, given, oracle, shape):
    X, y = table(classes, *shape)
    X[:, 2], X[:, 3] = X[:, 0] > 0, X[:, 0] <= 0
    expected = oracle_scores(oracle.fit(X, y), X + 0.1)
    assert_allclose(fit(name, X, y, **given).predict(X + 0.1), expected, atol=1e-7)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"C": 20.0, "gamma": "auto", "cache_size": 0.001},
        {"C": 1e-3},
        {"kernel": "linear", "shrinking": False},
        {"kernel": "poly", "degree": 2, "coef0": 1.0},
        {"kernel": "sigmoid", "gamma": 0.01},
    ],
)
def test_svm_finds_the_optimum_that_libsvm_does(given, classes, weighted):
    X, y = table(classes, 120)
    weights = weights_for(y) if weighted else None
    oracle = (SVC if classes else SVR)(tol=1e-8, **given).fit(X, y, weights)
    fitted = fit("svm", X, y, weights, tol=1e-8, **given)
    # Both keep similarities in single precision.
    assert_allclose(scores(fitted, QUERIES), oracle_scores(oracle, QUERIES), atol=1e-4)
    if classes:
        assert_array_equal(fitted.predict(QUERIES)[0], oracle.predict(QUERIES))


@pytest.mark.parametrize("classes", [0, 2])
def test_svm_finds_it_after_setting_rows_aside(classes):
    X, y = table(classes, 700, 2)
    oracle = (SVC if classes else SVR)(C=30, tol=1e-6).fit(X, y)
    assert oracle.n_iter_ > 3000  # several rounds of the solver
    found = scores(fit("svm", X, y, C=30.0, tol=1e-6), X)
    assert_allclose(found, oracle_scores(oracle, X), atol=1e-3)


def test_svm_weighs_classes_and_breaks_ties():
    X, y = table(4)
    oracle = SVC(class_weight={0: 3, 2: 0.5}, break_ties=True, tol=1e-8).fit(X, y)
    fitted = fit("svm", X, y, class_weight={"a": 3, "c": 0.5}, break_ties=True, tol=1e-8)
    assert_array_equal(fitted.predict(QUERIES)[0], oracle.predict(QUERIES))
    assert fit("svm", X, y, class_weight={"a": 0}).predict(QUERIES)[0].min() > 0


def test_svm_names_features_that_overflow_its_kernel():
    X, y = table(2)
    with pytest.raises(ValueError, match="need scaling"):
        fit("svm", X * 1e30, y, kernel="linear")


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(
    "given",
    [{"p": p} for p in (1.0, 2.0, 3.0)]
    + [
        {"metric": name}
        for name in ("chebyshev", "sqeuclidean", "cosine", "correlation", "canberra")
    ],
)
def test_knn_votes_the_same(given, weights, classes):
    X, y = table(classes)
    oracle = (KNeighborsClassifier if classes else KNeighborsRegressor)(7, weights=weights, **given)
    found = fit("knn", X, y, k=7, weights=weights, **given).predict(QUERIES)
    assert_allclose(found, oracle_scores(oracle.fit(X, y), QUERIES), atol=1e-9)


def test_a_knn_sweep_equals_separate_fits_despite_ties():
    X, y = table(3)
    X, sizes = X.round(), [1, 4, 9, 1000]
    swept = fit("knn", X, y, k=1000).predict_each(X, sizes)
    for k, found in zip(sizes, swept, strict=True):
        assert_array_equal(found, fit("knn", X, y, k=k).predict(X))
    assert_allclose(swept[-1], np.full((len(y), 3), 1 / 3))
