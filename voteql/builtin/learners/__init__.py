"""The built-in learners, other than single trees and forests."""

from collections.abc import Iterable

from voteql.builtin.learners import (
    dummy,
    gbm,
    knn,
    lda,
    lightgbm,
    linear,
    mlp,
    svm,
)
from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.lightgbm import boosted_trees
from voteql.builtin.learners.scikit_learn import scikit_learn_catalogue
from voteql.builtin.learners.soundness import checked
from voteql.builtin.learners.svm.kernel import Kernel
from voteql.builtin.learners.svm.support_vectors import SupportVectors
from voteql.plugin import FittedEstimator, Format, Learner, hookimpl


@hookimpl
def voteql_learners() -> Iterable[Learner]:
    return (
        linear.LR,
        linear.RIDGE,
        svm.SVM,
        linear.LINEAR_SVM,
        knn.KNN,
        lda.NB,
        lda.LDA,
        mlp.MLP,
        gbm.GBM,
        lightgbm.LIGHTGBM,
        dummy.DUMMY,
        dummy.CONSTANT,
    )


@hookimpl
def voteql_catalogue() -> Iterable[Learner]:
    return scikit_learn_catalogue()


@hookimpl
def voteql_formats() -> Iterable[Format]:
    formats = (
        Format.of("estimator", FittedEstimator),
        Format.of("layers", Layers),
        Format.of("svm_kernel", Kernel),
        Format.of("support_vectors", SupportVectors),
        Format.of("nearest_rows", knn.NearestRows),
        Format.of("gaussians", lda.Gaussians),
        Format.of("same_answer", dummy.SameAnswer),
        boosted_trees.FORMAT,
    )
    return [checked(each) for each in formats]
