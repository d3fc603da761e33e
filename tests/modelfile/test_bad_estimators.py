"""Estimators that would run something, or send compiled code out of bounds."""

import io
import json
import os

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RANSACRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from voteql.errors import VoteQLError
from voteql.modelfile.scikit_learn import skops_parts as estimators

X = np.random.default_rng(0).random((60, 4))
Y = np.arange(60) % 3

TREE = DecisionTreeClassifier(max_depth=3)
BOOSTING = GradientBoostingClassifier(n_estimators=2)
HISTOGRAM = HistGradientBoostingRegressor(max_iter=2)


def setting(**attributes):
    return lambda estimator: vars(estimator).update(attributes)


def deleting(name):
    return lambda estimator: delattr(estimator, name)


def at_root(field, value):
    def change(estimator):
        if hasattr(estimator, "tree_"):
            getattr(estimator.tree_, field)[0] = value
        else:
            estimator._predictors[0][0].nodes[field][0] = value

    return change


def shortening(name):
    return lambda estimator: setattr(estimator, name, getattr(estimator, name)[:-1].copy())


UNSOUND = [
    (TREE, at_root("children_left", 10**9), "outside the tree"),
    (TREE, at_root("children_right", 0), "backwards"),
    (TREE, at_root("feature", 4), "column that is not there"),
    (TREE, at_root("feature", -2), "column that is not there"),
    (TREE, deleting("n_features_in_"), "how many columns"),
    (TREE, setting(tree_=None), "no nodes"),
    (TREE, setting(n_classes_=10**9), "`n_classes_` is too large"),
    (BOOSTING, setting(init_="zero", n_trees_per_iteration_=1), "too many trees in a stage"),
    (BOOSTING, setting(n_features_in_=1), "different columns"),
    (BOOSTING, lambda booster: booster.estimators_.fill(GaussianNB()), "not fitted trees"),
    (HISTOGRAM, at_root("left", 10**6), "outside the tree"),
    (HISTOGRAM, at_root("feature_idx", 4), "column that is not there"),
    (HISTOGRAM, at_root("is_categorical", 1), "categorical_features"),
    (HISTOGRAM, setting(_in_fit=True), "half fitted"),
    *(
        (SVC(), shortening(name), "do not fit together")
        for name in ("support_", "support_vectors_", "_n_support", "_dual_coef_", "_intercept_")
    ),
    (SVC(), setting(_probA=np.ones(1), _probB=np.ones(1)), "do not fit together"),
    (SVC(), setting(kernel="precomputed"), "kernel of its own"),
    (SVC(), setting(kernel=RBF()), "kernel of its own"),
    (SVC(), setting(_impl="epsilon_svr"), "replaces its class's `_impl`"),
    (KNeighborsClassifier(), setting(_y=Y + 5), "out of bounds"),
    (
        KNeighborsClassifier(),
        setting(_y=np.zeros(10**5, np.int8), classes_=np.array(["x" * 10**5])),
        "labels are too long",
    ),
    (KNeighborsClassifier(), shortening("_y"), "inconsistent numbers"),
    (KNeighborsClassifier(), setting(metric_params={"Y_norm_squared": X[0]}), "metric_params"),
    (KNeighborsClassifier(), setting(weights=os.getcwd), "getcwd` in `weights`"),
    (KernelRidge(), setting(kernel=np.add), "add` in `kernel`"),
    (KernelRidge(), setting(kernel=int), "builtins.int` in `kernel`"),
    (GaussianNB(), setting(predict=None), "replaces its class's `predict`"),
    (GaussianNB(), lambda bayes: setting(run=GaussianNB().fit)(bayes), "may not hold"),
    (RANSACRegressor(), lambda it: setting(estimator_=TREE.fit(X, Y).tree_)(it), "Tree` in"),
    (FunctionTransformer(), setting(func=print), "print` in `func`"),
    (KMeans(2), setting(), "may not hold `sklearn.cluster"),
]


@pytest.mark.parametrize(("estimator", "change", "problem"), UNSOUND)
def test_neither_saved_nor_opened(file, monkeypatch, estimator, change, problem):
    fitted = type(estimator)(**estimator.get_params(deep=False)).fit(X, Y)
    change(fitted)
    with pytest.raises(VoteQLError, match=f"cannot save the model: .*{problem}"):
        file.write(fitted)
    with monkeypatch.context() as careless_writer:
        careless_writer.setattr(estimators, "load_estimator", lambda schema, files: None)
        file.write(fitted)
    with pytest.raises(VoteQLError, match=f"damaged: .*{problem}"):
        file.read()


def plain(value):
    names = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode"}
    return names | {"content": json.dumps(value)}


@pytest.mark.parametrize(
    ("estimator", "attribute", "node", "problem"),
    [
        (KNeighborsClassifier(), "n_jobs", plain(-1), "sets `n_jobs`"),
        (KNeighborsClassifier(), "n_jobs\0", plain(-1), "NUL in a key"),
        (make_pipeline(GaussianNB()), "memory", plain("folder"), "sets `memory`"),
        (KernelRidge(), "kernel_params", plain({"n_jobs": 9}), "container in place of a value"),
        (KernelRidge(), "alpha", plain(1) | {"__id__": 1}, "refers to its own parts"),
        (KernelRidge(), "alpha", plain(1) | {"__loader__": "FunctionNode"}, "may not hold"),
    ],
)
def test_an_edited_schema(file, estimator, attribute, node, problem):
    file.write(estimator.fit(X, Y))
    document = file.document()
    document["parts"][-1][1]["content"]["content"][attribute] = node
    file.replace({"payload.json": document})
    with pytest.raises(VoteQLError, match=problem):
        file.read()


def test_a_tree_that_declares_billions_of_outputs(file):
    file.write(TREE.fit(X, Y))
    document = file.document()
    tree = document["parts"][-1][1]["content"]["content"]["tree_"]
    tree["__reduce__"]["args"]["content"][2] = plain(2**31)
    file.replace({"payload.json": document})
    with pytest.raises(VoteQLError, match="impossible number of outputs"):
        file.read()


@pytest.mark.parametrize(
    ("dtype", "shape", "problem"),
    [
        ("<f8", (10**12,), "not of its declared size"),
        ("<f8", (10**12, 0), "not of its declared size"),
        ("|O", (0,), "unknown type"),
        ([("field", "|O")], (0,), "unknown type"),
        ("<U0", (10**12,), "unknown type"),
    ],
)
def test_an_array_header_that_lies(file, dtype, shape, problem):
    file.write(KernelRidge(alpha=np.ones(1)))
    schema = file.document()["parts"][-1][1]
    npy = io.BytesIO()
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(npy, header)
    file.forge([["bytes", npy.tell()], ["estimator", schema, [0]]], npy.getvalue())
    with pytest.raises(VoteQLError, match=problem):
        file.read()
