"""The members of `auto`, as VoteQL.

No table gets a plan of its own. Settings slide with the rows and the classes, and a member's work
tapers before it is left out, so that the cost has no cliffs.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from voteql.builtin.learners.auto.aim import Aim
from voteql.plugin import Shape

_TINY_ROWS = 500
_SVM_ROWS, _SVM_CLASSES = 2_500, 50  # its work grows with the square of each
_EARLY_STOPPING_ROWS = 4_000  # fewer cannot spare the rows to watch, nor judge by them
_FEWEST_TREES = 10
_NETWORK_ROWS = 160_000  # that a network passes over, in about a thousand steps

Members = Iterator[tuple[str, str]]  # each name, and its model
Settings = dict[str, Any]


@dataclass(frozen=True)
class Portfolio:
    shape: Shape
    aim: Aim
    high: bool  # effort

    def members(self) -> dict[str, str]:
        members = dict(self._linear())
        # How these did in one period says little about the next, and they cost trees their weight.
        if not self.shape.timed or self.shape.n_classes > _SVM_CLASSES:
            members |= dict(self._kernels()) | dict(self._networks())
        members |= dict(self._forests()) | dict(self._boosters())
        return {name: self._in_units(model) for name, model in members.items()}

    @property
    def folds(self) -> int | None:
        """More rows set the weights well with fewer folds. None shares an evaluation's fits."""
        folds = round(self._by_rows({2_000: 5, 4_000: 3, 30_000: 3, 80_000: 2}))
        return None if folds == 5 or self.shape.timed else folds

    @property
    def calibrated(self) -> bool:
        """An average is less sure than it should be. Few rows would set a temperature badly."""
        return self.shape.task == "classification" and self.shape.rows > _TINY_ROWS

    def _by_rows(self, values: Mapping[int, float]) -> float:
        """Between those given for some numbers of rows, on a log scale."""
        places = np.log(list(values))
        return float(np.interp(np.log(max(1, self.shape.rows)), places, list(values.values())))

    def _in_units(self, model: str) -> str:
        if self.shape.task == "classification":
            return model
        is_trees = model.split(" | ")[-1].startswith(("lightgbm", "rf", "et"))
        bound = None if is_trees else "clip_target"
        units = None if model.startswith("log_target") else self.aim.units
        return " | ".join(filter(None, [bound, units, model]))

    def _linear(self) -> Members:
        shape = self.shape
        yield "linear", "lr" if shape.n_classes else "ridge"
        if shape.n_classes == 2 and not shape.timed:
            yield "additive", "ramps | lr[C=0.2]"
        if shape.n_classes and shape.rows <= _TINY_ROWS and not shape.weighted:
            yield "gaussian", "pca[50] | lda[shrinkage=0.05]"

    def _kernels(self) -> Members:
        shape = self.shape
        if shape.rows <= _SVM_ROWS * (2 if self.high else 1) and shape.n_classes <= _SVM_CLASSES:
            if not shape.n_classes:
                yield "kernel", "svm[C=3, epsilon=0.2]"
            elif shape.rows <= _TINY_ROWS:
                yield "kernel", "quantile | calibrate(svm[C=3], cv=3)"
            else:
                yield "kernel", "calibrate(svm[C=5], cv=3)"
            if self.high:
                robust = "calibrate(svm[C=1], cv=3)" if shape.n_classes else "svm[C=1]"
                yield "robust", f"ramps[0] | {robust}"
        if self.high and 20 < shape.rows <= 50_000 and not shape.weighted:
            yield "near", "select[30] | knn[k=10, weights=distance]"

    def _networks(self) -> Members:
        classes = self.shape.n_classes
        if self.shape.rows <= 50_000 and classes <= _SVM_CLASSES:
            # `select` loses nothing unless the table is wide.
            layers, alpha = ((32, 16), 4) if not classes else (48, 6)
            steps = round((100 if not classes else 60) / max(1, classes / 10))
            small = _model("mlp", layers=layers, alpha=alpha, solver="lbfgs", max_iter=steps)
            yield "net", f"select[100] | {small}"
        # Noisy targets want few columns and clean ones want detail. The weights tell which it is.
        if classes or self.high:
            yield "sparse", f"ramps[0] | {self._network(64, 0.01, sparsity=0.15, decay=0.3)}"
        if classes > 2:
            width = min(256, 48 + 4 * classes)
            wide = self._network(width, 0.02, sparsity=0, decay=0.3, work=min(6, classes / 4))
            yield "wide", f"ramps[0] | {wide}"
        if not classes or self.high or (classes == 2 and self.shape.rows > _SVM_ROWS):
            yield "detailed", f"ramps[16] | {self._network(64, 0.02, sparsity=0.03, decay=0.1)}"
        if self.high:
            for name, bins, sparsity in (("firm", 8, 0.1), ("supple", 4, 0.05), ("fine", 32, 0.02)):
                network = self._network(96, 0.03, sparsity, decay=0.1, work=3)
                yield name, f"ramps[{bins}] | {network}"
            if not classes:
                network = self._network(64, 0.02, sparsity=0.06, decay=0.1, work=2)
                yield "logged_net", f"log_target[if=skewed] | ramps | {network}"

    def _network(
        self, width: int, rate: float, sparsity: float, decay: float, work: float = 1
    ) -> str:
        rows = max(1, self.shape.rows)
        caution = (2_500 / max(rows, 150)) ** 0.5  # as the noise in an estimate shrinks
        return _model(
            "tabular_mlp",
            layers=(width, width),
            epochs=round(min(500, max(10, max(1, work) * _NETWORK_ROWS / rows))),
            batch_size=round(self._by_rows({20_000: 128, 200_000: 512})),
            learning_rate=rate,
            sparsity=sparsity * caution,
            weight_decay=decay * caution,
        )

    def _forests(self) -> Members:
        trees = self._by_rows({500: 100, 2_500: 80, 5_000: 50, 40_000: 50, 100_000: 0})
        if self.shape.n_classes > 10:  # they are then most of what trees contribute
            trees = max(trees, 40)
        if (n := round(trees * (3 if self.high else 1))) >= _FEWEST_TREES:
            share = self._by_rows({2_500: 0.5 if self.shape.n_classes else 0.7, 5_000: 0.9})
            yield "extra", _model("et", n=n, features=0.4 if self.shape.n_classes > 10 else share)
            if self.shape.n_classes <= _SVM_CLASSES:
                leaf = round(self._by_rows({2_500: 2, 5_000: 3}))
                yield "forest", _model("rf", n=n, features=0.33, min_samples_leaf=leaf)

    def _boosters(self) -> Members:
        by_rows, rows = self._by_rows, self.shape.rows
        # Under `time`, early stopping would hold out the latest rows, which matter most.
        stops = not self.shape.timed and rows > _TINY_ROWS
        leaves = by_rows({500: 6, 1_000: 10, 4_000: 21, 10_000: 48, 50_000: 48, 200_000: 127})
        deep: Settings = {"num_leaves": round(leaves), "lambda_l2": 3}
        if stops and rows > _EARLY_STOPPING_ROWS:
            yield from self._booster(
                "deep",
                by_rows({4_000: 500, 20_000: 3_000, 50_000: 3_000, 200_000: 1_500}),
                by_rows({4_000: 0.06, 20_000: 0.04, 50_000: 0.04, 200_000: 0.08}),
                patience=round(by_rows({4_000: 50, 20_000: 100, 50_000: 100, 200_000: 30})),
                validation_fraction=by_rows({50_000: 0.08, 200_000: 0.05}),
                min_data_in_leaf=10,
                feature_fraction_bynode=0.5,
                max_bin=511,
                **deep,
            )
        else:
            rate = (0.025 if self.shape.n_classes else 0.04) * by_rows({4_000: 1, 50_000: 2})
            sampled: Settings = {"min_data_in_leaf": 8, "features": 0.5, "bagging_fraction": 0.7}
            yield from self._booster("deep", 250, rate, **sampled, **deep)
        shallow: Settings = {"min_data_in_leaf": 5, "features": 0.5, "lambda_l2": 2}
        if stops and rows > _SVM_ROWS:
            rounds = by_rows({2_500: 500, 10_000: 3_000, 50_000: 3_000, 200_000: 1_000})
            size: Settings = {
                "num_leaves": round(by_rows({50_000: 6, 200_000: 16})),
                "max_bin": 1_023,
            }
            yield from self._booster("shallow", rounds, 0.12, 40, fade=2, **size, **shallow)
        else:
            size = {"num_leaves": max(4, round(leaves / 4)), "max_bin": 63}
            rounds = 120 if self.shape.n_classes and not self.shape.timed else 300
            yield from self._booster("shallow", rounds, 0.06, fade=2, **size, **shallow)
        rounds = by_rows({500: 1_000, 10_000: 3_000, 40_000: 3_000, 100_000: 0})
        yield from self._booster(
            "jittery",
            rounds if stops else min(rounds, 150 if self.shape.n_classes else 200),
            0.1,
            patience=stops * 40,
            fade=2,
            num_leaves=round(by_rows({2_000: 8, 5_000: 24})),
            min_data_in_leaf=round(by_rows({2_000: 3, 5_000: 5})),
            extra_trees="true",
            lambda_l2=2,
            max_bin=63 if rows <= _SVM_ROWS else 255,
        )
        if self.high:
            yield from self._varied_boosters(stops, leaves)

    def _varied_boosters(self, stops: bool, leaves: float) -> Members:
        rounds, patience = (1_500, 80) if stops else (300, 0)
        ranges: Settings = {
            "num_leaves": f"4..{round(3 * leaves)}",
            "min_data_in_leaf": "2..40",
            "feature_fraction_bynode": "0.2..0.9",
            "bagging_fraction": "0.6..1.0",
            "lambda_l2": "0.1..20",
        }
        rate = self._by_rows({10_000: 0.03, 200_000: 0.06})
        yield from self._booster("varied", rounds, rate, patience, trials=4, **ranges)
        jittery: Settings = {"extra_trees": "true", "trials": 2} | ranges
        yield from self._booster("shaken", rounds, 2 * rate, patience, **jittery)
        if not self.shape.n_classes:
            plain: Settings = {"num_leaves": round(leaves), "min_data_in_leaf": 5, "features": 0.5}
            for name, model in self._booster("logged", rounds, rate, patience, **plain):
                # A Poisson loss has a logarithm of its own.
                if self.aim.objective != "poisson":
                    yield name, f"log_target[if=skewed] | {model}"

    def _booster(
        self, name: str, rounds: float, rate: float, patience: int = 0, fade: int = 1, **more: Any
    ) -> Members:
        """A round grows a tree for each class, so more classes get fewer and longer steps.

        With enough of them it is left out, `fade` times sooner than the first.
        """
        if (classes := self.shape.n_classes) > 2:
            trees = self._by_rows({1_000: 1_600, 100_000: 3_200}) / fade
            most = trees / classes - trees / 80 * fade
            rate = max(rate, min(0.2, rate * rounds / max(most, 1), 10 / max(most, 1)))
            rounds = min(rounds, most)
        if rounds < _FEWEST_TREES:
            return
        stopping = {"early_stopping_rounds": patience} if patience else {}
        loss = {"objective": self.aim.objective} if self.aim.objective else {}
        settings = {"n": round(rounds), "learning_rate": rate} | loss | stopping | more
        yield name, _model("lightgbm", **settings)


def _model(learner: str, **options: Any) -> str:
    written = (f"{name}={_value(value)}" for name, value in options.items())
    return f"{learner}[{', '.join(written)}]"


def _value(value: Any) -> str:
    return repr(float(f"{value:.2g}")) if isinstance(value, float) else str(value)
