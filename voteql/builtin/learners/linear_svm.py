"""`linear_svm`: a linear support vector machine, fitted by scikit-learn."""

from functools import partial

from voteql.builtin.learners import estimates
from voteql.builtin.learners.linear import MAX_ITER, TOL, C, train_linear
from voteql.plugin import Needs, estimator_learner, options

LINEAR_SVM = estimator_learner(
    "linear_svm",
    "a linear support vector machine, quick on many rows",
    classifier="sklearn.svm:LinearSVC",
    regressor="sklearn.svm:LinearSVR",
    options=(C, MAX_ITER, TOL, options.CLASS_WEIGHT),
    only_for={"class_weight": "classification"},
    train=partial(train_linear, "margins"),
    gives="margins",
    takes_weights=True,
    estimate=estimates.linear,
    needs=Needs(scaled=True, scaled_target=True),
)
