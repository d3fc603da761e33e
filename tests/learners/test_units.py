"""A model's answers do not depend on the units of a column or target, however extreme."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import voteql
from tests.ensembles.running import table
from tests.learners import fitting

X, CLASSES = fitting.table(2)
VALUES = fitting.table(0)[1]


@pytest.mark.parametrize("unit", [1e-300, 1e-40, 1e170, 1e300])
@pytest.mark.parametrize(
    "model",
    [
        "lr",
        "linear_svm",
        "svm[probability]",
        "knn",
        "lda",
        "scale | nb",
        "mlp[max_iter=3]",
        "pca[2] | lr",
        "select[1] | lr",
        "minmax | lr",
        "quantile | lr",
    ],
)
def test_the_units_of_a_column_do_not_matter(model, unit):
    def answers(rows):
        data = table(rows, CLASSES)
        return voteql.fit(model, data).predict(data)

    assert (answers(X * [unit, 1, 1, 1, 1]) == answers(X)).all()


@pytest.mark.parametrize("unit", [1e-300, 1e-60, 1e300])
def test_nb_refuses_columns_that_it_cannot_square(unit):
    with np.errstate(all="ignore"), pytest.raises(ValueError, match=r"write `scale \| nb`"):
        fitting.fit("nb", X * unit, CLASSES)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("unit", [1e-300, 1e300])
@pytest.mark.parametrize(
    "model", ["lr", "svm", "linear_svm", "knn", "mlp[max_iter=3]", "cart[depth=3]"]
)
def test_the_units_of_the_target_do_not_matter(model, unit):
    def answers(scale):
        data = table(X, VALUES * scale)
        return voteql.fit(f"task regression; {model}", data).predict(data) / scale

    assert_allclose(answers(unit), answers(1), atol=0.01)  # the solvers' tolerance
