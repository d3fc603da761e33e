"""`greedy` of a sweep over ranges, against as many Optuna trials over the same ranges.

    python -m benchmarks.ranges TABLES WORK

Both use three inner folds and one thread, on the splits of benchmarks.auto.
"""

import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

import lightgbm
import optuna
import pandas as pd
from sklearn.model_selection import KFold, cross_val_score

from benchmarks.auto import Figures, error_of, run_voteql
from benchmarks.auto_tables import SETS, WARM_UP

_TABLES = ("titanic", "german_credit", "pima_diabetes", "concrete", "sklearn_diabetes")
_TRIALS, _ROUNDS = 30, 100
_RANGES = {
    "num_leaves": (4, 64),
    "learning_rate": (0.02, 0.3),
    "min_child_samples": (3, 60),
    "colsample_bytree": (0.4, 1.0),
}
_WRITTEN = ", ".join(f"{name}={low}..{high}" for name, (low, high) in _RANGES.items())
_SPEC = f"greedy(lightgbm[n={_ROUNDS}, {_WRITTEN}, trials={_TRIALS}], cv=3)"


def run_optuna(folder: Path, task: str) -> Figures:
    start, classifies = time.process_time(), task == "classification"
    train = pd.read_csv(folder / "train.csv")
    y, X = train.pop("target"), pd.get_dummies(train, dtype=float)
    kind = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
    model = kind(n_estimators=_ROUNDS, n_jobs=1, verbose=-1)

    def objective(trial: optuna.Trial) -> float:
        for name, (low, high) in _RANGES.items():
            suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
            model.set_params(**{name: suggest(name, low, high, log=high >= 10 * low)})  # type: ignore[arg-type]
        scoring = "neg_log_loss" if classifies else "neg_mean_squared_error"
        folds = KFold(3, shuffle=True, random_state=0)
        return -float(cross_val_score(model, X.to_numpy(), y, scoring=scoring, cv=folds).mean())

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=_TRIALS)
    model.set_params(**study.best_params).fit(X.to_numpy(), y)
    seconds = time.process_time() - start
    test = pd.get_dummies(pd.read_csv(folder / "test.csv"), dtype=float)
    predict = model.predict_proba if classifies else model.predict
    outputs = predict(test.reindex(columns=X.columns, fill_value=0).to_numpy())
    return {"seconds": seconds} | error_of(folder, task, outputs)


def main(tables: Path, work: Path) -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    run_voteql("greedy(lightgbm[n=1..2])", WARM_UP.write_splits(tables, work)[0], WARM_UP.task)
    ratios = []
    for table in (each for each in SETS["tuning"] if each.name in _TABLES):
        folder = table.write_splits(tables, work)[0]
        ours, theirs = run_voteql(_SPEC, folder, table.task), run_optuna(folder, table.task)
        ratios.append([ours[name] / theirs[name] for name in ("error", "seconds")])
        print(table.name, "error {:.3f}, time {:.2f}".format(*ratios[-1]), flush=True)
    for summary in (geometric_mean, median, max):
        error, seconds = map(summary, zip(*ratios, strict=True))
        print(f"{summary.__name__}: error {error:.3f}, time {seconds:.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
