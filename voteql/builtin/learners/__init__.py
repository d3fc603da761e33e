"""The built-in learners. trees.py registers `cart`, `stump`, `rf` and `et` itself."""

from collections.abc import Iterable

from voteql.builtin.learners import (
    auto,
    column,
    constant,
    dummy,
    gbm,
    knn,
    lda,
    lightgbm,
    linear_svm,
    lr,
    mlp,
    nb,
    ridge,
    saved,
    svm,
)
from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.lightgbm import boosted_trees
from voteql.builtin.learners.mlp.tabular import TABULAR_MLP
from voteql.builtin.learners.scikit_learn import scikit_learn_catalogue
from voteql.builtin.learners.svm.kernel import Kernel
from voteql.builtin.learners.svm.support_vectors import SupportVectors
from voteql.plugin import FittedEstimator, Format, Learner, ModelFile, Recipe, Voter, hookimpl


@hookimpl
def voteql_learners() -> Iterable[Learner | Recipe | Voter | ModelFile]:
    return (
        auto.AUTO,
        column.COLUMN,
        saved.SAVED,
        lr.LR,
        ridge.RIDGE,
        svm.SVM,
        linear_svm.LINEAR_SVM,
        knn.KNN,
        nb.NB,
        lda.LDA,
        mlp.MLP,
        TABULAR_MLP,
        gbm.GBM,
        lightgbm.LIGHTGBM,
        dummy.DUMMY,
        constant.CONSTANT,
    )


@hookimpl
def voteql_catalogue() -> Iterable[Learner]:
    return scikit_learn_catalogue()


@hookimpl
def voteql_formats() -> Iterable[Format]:
    return (
        Format.of("estimator", FittedEstimator),
        Format.of("layers", Layers),
        Format.of("svm_kernel", Kernel),
        Format.of("support_vectors", SupportVectors),
        Format.of("nearest_rows", knn.NearestRows),
        Format.of("gaussians", nb.Gaussians),
        Format.of("same_answer", dummy.SameAnswer),
        boosted_trees.FORMAT,
    )
