"""How far `explain`'s estimate is from a run's processor time and peak memory, on one thread.

    python -m benchmarks.forecast FOLDER

The learners' constants were set on other tables: adult, california_housing, letter and telco_churn.
"""

import sys
from pathlib import Path
from statistics import median

from benchmarks.timing import duration, process, row, table
from voteql.api.inputs import read_problem
from voteql.engine.scheduler import Engine
from voteql.evaluation.evaluator import Evaluator

CASES = (
    ("magic", "target class; svm"),
    ("magic", "target class; soft(lr, rf, gbm, knn)"),
    ("lending_club", "target Class; stack(et, gbm, svm -> lr)"),
    ("melbourne_housing", "target Price; rf"),
    ("used_cars", "target selling_price; mlp"),
    ("winequality_white", "target quality; task classification; soft(gbm, boost(cart[depth=3]))"),
    ("parkinsons_telemonitoring", "target total_UPDRS; drop motor_UPDRS; bag(svm, frac=0.5)"),
    ("bank_marketing", "target y; auto"),
)
_RUN = """
import sys, time, voteql
voteql.run(sys.argv[1], sys.argv[2], jobs=1)
print(time.process_time())
"""


def main(folder):
    table("Estimates", "table", "spec", "time", "estimate over that", "memory", "the same")
    ratios = []
    for name, spec in CASES:
        path = Path(folder) / f"{name}.csv"
        evaluator = Evaluator(read_problem(spec, path), Engine(jobs=1), None)
        forecast = evaluator.forecast(evaluator.fits)
        output, megabytes = process(sys.executable, "-c", _RUN, spec, path)
        ratios.append((forecast.seconds / float(output), forecast.peak_bytes / 2**20 / megabytes))
        time, memory = (f"{each:.2f}" for each in ratios[-1])
        model = spec.rpartition("; ")[2]
        row(name, f"`{model}`", duration(float(output)), time, f"{megabytes:.0f} MB", memory)
    time, memory = (f"{median(each):.2f}" for each in zip(*ratios, strict=True))
    row("median", "", "", time, "", memory)


if __name__ == "__main__":
    main(sys.argv[1])
