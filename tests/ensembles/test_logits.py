import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import voteql
from tests.ensembles.running import decision, table
from tests.learners import fitting


@pytest.mark.parametrize(("classes", "option"), [(2, ""), (3, ", logits=true")])
def test_probabilities_become_log_odds_and_margins_stay(classes, option, tmp_path):
    X, y = fitting.table(classes)
    width = 1 if classes == 2 else classes

    def log_odds(outputs):
        margins, p = outputs[:, :width], outputs[:, width:]
        return np.hstack([margins, np.log((p + 0.01) / (1.01 - p))])

    oracle = StackingClassifier(
        [("ridge", RidgeClassifier()), ("nb", GaussianNB())],
        make_pipeline(FunctionTransformer(log_odds), StandardScaler(), LogisticRegression()),
        cv=StratifiedKFold(3, shuffle=True, random_state=0),
    )
    expected = oracle.fit(X, y).predict_proba(X + 0.1)
    spec, new = f"stack(RidgeClassifier, nb -> lr, cv=3{option})", table(X + 0.1, y)
    voteql.fit(spec, table(X, y)).save(tmp_path / "model.vqm")
    assert_allclose(voteql.load(tmp_path / "model.vqm").predict_proba(new), expected, atol=1e-6)
    assert_allclose(decision(spec, table(X, y), new).scores, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "classes", "default"),
    [
        ("stack(nb, knn -> lr{})", 2, True),
        ("blend(nb, knn -> lr[C=3]{})", 2, True),
        ("stack(nb, knn -> lr{})", 3, False),
        ("stack(nb, knn -> lda{})", 2, False),
    ],
)
def test_they_are_the_default_only_for_lr_and_two_classes(model, classes, default):
    data = table(*fitting.table(classes))

    def answers(option):
        return voteql.fit(model.format(option), data).predict_proba(data)

    assert_array_equal(answers(""), answers(f", logits={default}"))
    assert not np.allclose(answers(""), answers(f", logits={not default}"))
