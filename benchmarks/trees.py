"""Forests, bagging and boosting against scikit-learn, scikit-learn-intelex and onnxruntime."""

from collections import defaultdict
from functools import partial

import numpy as np
import onnxruntime
import skl2onnx
import sklearnex.ensemble as intel
from sklearn import ensemble, metrics, tree

from benchmarks.tables import numeric
from benchmarks.timing import THREADS, duration, geometric_mean, in_turn, row, table, times
from voteql import VoteQLClassifier, VoteQLRegressor

SHAPES = (  # rows, columns, classes
    (1_000, 20, 2),
    (2_000, 500, 2),
    (5_000, 10, 0),
    (20_000, 16, 26),
    (30_000, 12, 0),
    (50_000, 30, 2),
    (500_000, 10, 2),
)
FOREST, BAG, BOOST = "rf[n=100]", "bag(cart, n=100, frac=0.7)", "boost(cart[depth=2], n=100)"


def contenders(spec, classes):
    """VoteQL, scikit-learn and, where it has one, scikit-learn-intelex."""
    kind = "Classifier" if classes else "Regressor"
    ours = (VoteQLClassifier if classes else VoteQLRegressor)(spec, n_jobs=THREADS)
    shared = {"n_estimators": 100, "random_state": 0}
    cart = getattr(tree, f"DecisionTree{kind}")
    if spec == BOOST:
        return ours, getattr(ensemble, f"AdaBoost{kind}")(cart(max_depth=2), **shared)
    shared["n_jobs"] = THREADS
    forest = getattr(intel, f"RandomForest{kind}")
    if spec == FOREST:
        return ours, getattr(ensemble, f"RandomForest{kind}")(**shared), forest(**shared)
    bag = getattr(ensemble, f"Bagging{kind}")(cart(), max_samples=0.7, **shared)
    return ours, bag, forest(max_features=None, max_samples=0.7, **shared)


def onnx_predictor(forest, X):
    options = {"zipmap": False} if hasattr(forest, "classes_") else None
    graph = skl2onnx.to_onnx(forest, X[:1].astype(np.float32), options=options)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
    return lambda X: session.run(None, {"X": X.astype(np.float32)})


def main():
    ratios, predictions = defaultdict(list), []
    table("Fitting", "model", "table", "VoteQL", "scikit-learn", "intelex", "scores, in that order")
    for spec in (FOREST, BAG, BOOST):
        for rows, columns, classes in SHAPES:
            X, y, X_test, y_test = numeric(rows, columns, classes)
            name = f"{rows:,} × {columns}, {f'{classes} classes' if classes else 'regression'}"
            models = contenders(spec, classes)
            (ours, *peers), _ = in_turn(*(partial(model.fit, X, y) for model in models))
            score = metrics.accuracy_score if classes else metrics.r2_score
            scores = ", ".join(f"{score(y_test, model.predict(X_test)):.3f}" for model in models)
            gains = [peer / ours for peer in peers]
            ratios[spec].append(gains)
            row(f"`{spec}`", name, duration(ours), *[*map(times, gains), ""][:2], scores)
            if spec == FOREST:
                predictions.append((name, time_predictions(models, X_test)))
    for spec, gains in ratios.items():
        means = [times(geometric_mean(each)) for each in zip(*gains, strict=True)]
        row(f"`{spec}`", "**geometric mean**", "", *[*means, ""][:2], "")

    table("Forest prediction, 10,000 rows", "trained on", "VoteQL", "intelex", "onnxruntime")
    for name, (ours, *peers) in predictions:
        row(name, duration(ours), *[*(times(peer / ours) for peer in peers), "not run"][:2])
    against_faster = [min(peers) / ours for _, (ours, *peers) in predictions]
    row("**geometric mean, against the faster**", "", times(geometric_mean(against_faster)), "")


def time_predictions(models, X):
    ours, plain, fast = models
    predictors = [ours.predict, fast.predict]
    # The converter is pure Python, and needs many gigabytes for a larger forest.
    if sum(each.tree_.value.size for each in plain.estimators_) < 3_000_000:
        predictors.append(onnx_predictor(plain, X))
    return in_turn(*(partial(predict, X) for predict in predictors), rounds=9)[0]
