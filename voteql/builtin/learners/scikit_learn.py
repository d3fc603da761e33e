"""scikit-learn's classifiers and regressors, under their class names and as it ships them."""

import inspect
from collections.abc import Iterator
from typing import Any

from voteql.plugin import Learner, estimator_learner, options


def scikit_learn_catalogue() -> Iterator[Learner]:
    from sklearn.utils import all_estimators

    for role in ("classifier", "regressor"):
        for name, cls in all_estimators(role):
            parameters = inspect.signature(cls).parameters
            if not _stands_alone(name, parameters):
                continue
            source: dict[str, Any] = {role: cls}
            yield estimator_learner(
                name,
                (inspect.getdoc(cls) or name).splitlines()[0].rstrip("."),
                options=(options.CLASS_WEIGHT,) if "class_weight" in parameters else (),
                seeded="random_state" in parameters,
                **source,
            )


def _stands_alone(name: str, parameters: Any) -> bool:
    """Whether it needs no other estimator, and predicts a single target."""
    complete = all(each.default is not each.empty for each in parameters.values())
    return complete and name != "SelfTrainingClassifier" and not name.startswith("MultiTask")
