import io
import subprocess
import sys

import numpy as np
import pytest

from tests.evaluation.made_up import Run, busy_run, known_metrics
from voteql.escapes import display_width
from voteql.report.results import Results
from voteql.report.terminal import heading, results_text


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def prose(run, scheme="kfold"):
    return " ".join(str(Results(run.evaluation(scheme))).split())


def test_a_whole_small_run():
    y, row = np.arange(100) % 2, np.arange(100)
    run = Run(y, metrics=("accuracy", "recall"), folds=2)
    run.add("lr", y ^ (row < 20)).add("nb", y ^ (row >= 69))
    run.ensemble("vote", y ^ (row == 0), tied=row < 3, out_of_bag=0.75)
    run.ensemble("picky", y, rejected=row >= 90, thresholds=(0.8, 0.9))
    evaluation = run.add("dummy", 0 * y, "baseline").evaluation()
    file = io.StringIO()
    print(heading(evaluation.schema, "table.csv", 100), file=file)
    print(results_text(Results(evaluation).findings), file=file)
    assert file.getvalue().startswith("""\
Target:     y (classification, 2 classes: no, yes)
Data:       table.csv, 100 rows, 1 feature
Left out:   key (the id)
Evaluation: 2-fold cross-validation, seed 0
Positive:   yes (for recall)

    model                  accuracy         recall  coverage  tied
1 * vote              0.990 ± 0.010  1.000 ± 0.000      100%     3
2   lr                0.800 ± 0.000  0.800 ± 0.000      100%
3   nb                0.690 ± 0.010  0.680 ± 0.000      100%
4   dummy (baseline)  0.500 ± 0.500  0.000 ± 0.000      100%

Unranked, as they can reject rows and are scored on the rest:
  * picky             1.000 ± 0.000  1.000 ± 0.000     90.0%
""")
    assert "vote\n  Out-of-bag: accuracy 0.750\n" in file.getvalue()
    assert "picky\n  Threshold: confidence 0.800 to 0.900, by fold\n" in file.getvalue()
    assert "on the 90.0% of rows that it answered" in prose(run)
    assert file.getvalue().endswith("Fits: 15 run, 5 cached\n")


@pytest.mark.parametrize("width", [40, 80, 132])
def test_long_names_and_many_metrics_fit_and_lose_nothing(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    names = ("猫" * 70, "knn[" + "k=1," * 40 + "]", "stack(" + "rf, " * 30 + "lr)", "[bold]$x$")
    metrics = tuple(
        name for name, it in known_metrics().items() if it.reads != "values" and not it.uses_costs
    )
    text = str(Results(busy_run(names=names, metrics=metrics).evaluation()))
    assert max(map(display_width, text.splitlines())) <= width
    board = "".join(text[: text.index("Weights chosen")].split())
    assert all(name.replace(" ", "") in board for name in (*names, *metrics))


def test_control_characters_are_spelt_out():
    text = str(Results(busy_run(("\x1b[2J", "a\nb"), ("\x1b[31m", "b\r", "c")).evaluation()))
    assert "\\x1b[2J, a\\nb" in text
    assert not {"\x1b", "\r"} & set(text)


@pytest.mark.parametrize(
    ("error", "shown"), [(51234.5, "51,234 ± 0"), (0.00125, "0.001250 ±"), (2e-14, "2.000e-14 ±")]
)
def test_digits_suit_the_targets_scale(error, shown):
    assert shown in prose(Run(np.zeros(10), (), ("mae",)).ensemble("one", np.full(10, error)))


@pytest.mark.parametrize("count", [2, 3, 4])
def test_one_more_column_does_not_repeat_the_leaderboard(count):
    metrics = ("accuracy", "log_loss", "roc_auc", "f1")[:count]
    text = str(Results(busy_run(metrics=metrics).evaluation()))
    (header,) = (line for line in text.splitlines() if line.split()[:1] == ["model"])
    assert header.split() == ["model", *metrics, "coverage", "tied"]
    assert text.count("dummy (baseline)") == 1


def test_noise_does_not_beat_the_dummy():
    y, one, two = np.random.default_rng(0).integers(2, size=(3, 200))
    run = Run(y).add("one", one).ensemble("two", two).add("dummy", 0 * y, "baseline")
    assert "Nothing clearly beats the dummy" in prose(run)


def test_text_and_json_import_no_slow_library(pytestconfig):
    script = """
import sys
from tests.evaluation.made_up import busy_run
from voteql.report.results import Results
results = Results(busy_run().evaluation("holdout"))
str(results), results.to_dict()
print(*{"scipy", "sklearn", "matplotlib", "jinja2", "pandas"} & set(sys.modules))
"""
    root = pytestconfig.rootpath
    assert not subprocess.check_output([sys.executable, "-c", script], cwd=root).strip()
