import subprocess
import sys

import numpy as np
import pytest
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, TweedieRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC, SVR
from sklearn.utils import all_estimators, get_tags

pytestmark = pytest.mark.filterwarnings("ignore")

X, NEW_X = np.random.default_rng(0).random((2, 60, 6))
LABELS = np.argsort(X[:, 0] + X[:, 1]).argsort() // 20
VALUES = 1 + X.sum(axis=1)
QUICK = {"n_estimators": 3, "max_iter": 5, "min_samples_leaf": 3, "cv": 2, "random_state": 0}


def quick(estimator):
    known = estimator.get_params(deep=False)
    return estimator.set_params(**{name: QUICK[name] for name in QUICK.keys() & known.keys()})


def without_arguments():
    for _, cls in all_estimators(["classifier", "regressor"]):
        try:
            estimator = cls()
        except TypeError:
            continue
        # The one that can be built with no inner estimator, but not fitted.
        yield cls(GaussianNB()) if cls is SelfTrainingClassifier else quick(estimator)


WITH_OPTIONS = [
    PCA(2),
    PCA(2, whiten=True, svd_solver="randomized", random_state=0),
    PCA(3, svd_solver="arpack", random_state=0),
    QuantileTransformer(n_quantiles=10, output_distribution="normal"),
    SelectKBest(k=2),
    SelectKBest(f_regression, k=2),
    make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()),
    CalibratedClassifierCV(method="isotonic", cv=[(np.arange(30), np.arange(30, 60))]),
    CalibratedClassifierCV(method="temperature", cv=2),
    quick(GradientBoostingClassifier(init="zero", subsample=0.5)),
    quick(GradientBoostingRegressor(loss="huber")),
    quick(GradientBoostingRegressor(loss="quantile")),
    quick(HistGradientBoostingClassifier(early_stopping=True, max_features=0.5)),
    quick(HistGradientBoostingRegressor(loss="poisson", monotonic_cst=[1, 0, 0, 0, 0, 0])),
    quick(RandomForestClassifier(oob_score=True, class_weight={0: 2.0, 1: 1.0, 2: 1.0})),
    KNeighborsClassifier(algorithm="ball_tree", metric="manhattan", weights="distance"),
    KNeighborsClassifier(algorithm="brute", p=3),
    KNeighborsRegressor(metric="seuclidean", metric_params={"V": np.ones(6)}),
    RadiusNeighborsClassifier(0.2, outlier_label="most_frequent"),
    LabelSpreading(kernel="knn"),
    RidgeClassifier(solver="sag", random_state=0),
    SVC(kernel="poly", probability=True, random_state=0),
    SVR(epsilon=100),
    TweedieRegressor(power=1.5),
]


def assert_same(found, expected):
    # A sliced array is stored without its gaps, and BLAS then adds in another order.
    if isinstance(expected, np.ndarray) and expected.dtype == float:
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)
    else:
        np.testing.assert_equal(found, expected)


def answers(estimator, rows):
    methods = ("predict", "predict_proba", "decision_function", "transform")
    return {name: getattr(estimator, name)(rows) for name in methods if hasattr(estimator, name)}


@pytest.mark.parametrize(
    "estimator", [*without_arguments(), *WITH_OPTIONS], ids=lambda each: type(each).__name__
)
def test_estimator_gives_the_same_answers_and_bytes(file, estimator):
    tags = get_tags(estimator)
    columns = slice(None) if tags.input_tags.two_d_array else 0
    if tags.estimator_type != "regressor":
        targets = [LABELS, LABELS % 2] if is_classifier(estimator) else [LABELS]
    elif tags.target_tags.single_output and not hasattr(estimator, "n_components"):
        targets = [VALUES]
    else:
        targets = [np.column_stack([VALUES, X[:, 0]])]
    for y in targets:
        fitted, twin = (clone(estimator).fit(X[:, columns], y) for _ in range(2))
        assert file.write(twin) == file.write(fitted)
        loaded = file.read()
        for rows in (NEW_X[:, columns], NEW_X[:1, columns]):
            expected = answers(fitted, rows)
            for method, found in answers(loaded, rows).items():
                assert_same(found, expected[method])


def test_text_labels_and_column_names_survive(file):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(X, columns=list("abcdef"))
    fitted = KNeighborsClassifier().fit(frame, np.array(["x", "y", "z"], object)[LABELS])
    loaded = file.round_trip(fitted)
    assert list(loaded.feature_names_in_) == list("abcdef")
    assert list(loaded.predict(frame)) == list(fitted.predict(frame))


def test_an_estimator_is_shared(file):
    fitted = GaussianNB().fit(X, LABELS)
    first, second = file.round_trip([fitted, fitted])
    assert first is second


def test_jobs_and_cache_folders_are_not_kept(file, tmp_path):
    forest = RandomForestClassifier(2, n_jobs=2)
    fitted = make_pipeline(forest, memory=str(tmp_path / "cache")).fit(X, LABELS)
    loaded = file.round_trip(fitted)
    assert (loaded.memory, loaded[-1].n_jobs) == (None, None)
    assert forest.n_jobs == 2


def test_a_loaded_estimator_prints_nothing(file, capsys):
    loaded = file.round_trip(RandomForestClassifier(2, verbose=99).fit(X, LABELS))
    capsys.readouterr()
    loaded.predict(X)
    assert capsys.readouterr() == ("", "")


def test_another_release_of_scikit_learn_loads_without_a_warning(file, recwarn):
    file.write(GaussianNB().fit(X, LABELS))
    structure = file.entries()["payload.json"]
    assert sklearn.__version__.encode() in structure
    file.replace({"payload.json": structure.replace(sklearn.__version__.encode(), b"1.9.99")})
    assert file.read().n_features_in_ == 6
    assert not recwarn.list


def test_plain_data_needs_neither_skops_nor_scikit_learn(file):
    file.write([np.arange(3)])
    script = (
        "import io, sys; from voteql.modelfile import *;"
        "write_archive(io.BytesIO(), *read_archive(sys.argv[1], lambda manifest: ()), ());"
        "print(sorted({'skops', 'sklearn'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, file.path], text=True) == "[]\n"
