"""A forked child has none of Polars' threads, so it must do without them or say so."""

import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, sys
import numpy as np, pandas as pd, polars as pl
import voteql

rows = np.arange(1_200)
frame = pd.DataFrame({
    "id": [f"u{row}" for row in rows],
    "size": np.sin(rows),
    "price": [f"${row * 7 % 900}.50" for row in rows],
    "plain": [f"{row * 13 % 800}.25" for row in rows],
    "day": [f"{2000 + row % 23}-{1 + row % 12:02}-{1 + row % 25:02}" for row in rows],
    "wide": [f"{row * 7919 % 9000 + 900:,}" if row % 50 else "unknown" for row in rows],
    "code": [f"k{row * 7919}" for row in rows],
    "city": np.array(["Oslo", "Rome", None])[rows % 3],
    "y": np.where(np.sin(rows) > 0, "yes", "no"),
})
frame.loc[5, "y"] = None
frame.to_csv(sys.argv[1], index=False)
SPEC = "target y\\nid id\\nsoft(lr, nb)"
model = voteql.fit(SPEC, sys.argv[1])
expected = model.predict(frame).tolist()
polars_frame = pl.read_csv(sys.argv[1])
ATTEMPTS = {
    "pandas": lambda: model.predict(frame),
    "polars": lambda: model.predict(polars_frame),
    "file": lambda: model.predict(sys.argv[1]),
    "lazy": lambda: model.predict(polars_frame.lazy()),
    "fit": lambda: voteql.fit(SPEC, frame).predict(frame),
    "polars fit": lambda: voteql.fit(SPEC, polars_frame).predict(frame),
    "run": lambda: voteql.run(SPEC, frame).predictions().is_empty() or model.predict(frame),
}

def attempt(name):
    try:
        return "same" if ATTEMPTS[name]().tolist() == expected else "different"
    except voteql.RunError as error:
        return "refused" if "`spawn`" in str(error) else str(error)

with multiprocessing.get_context("fork").Pool(1) as pool:
    for name in ATTEMPTS:
        print(name, pool.apply_async(attempt, [name]).get(60), sep=":", flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_forked_child_answers_or_refuses_and_never_hangs(tmp_path):
    command = [sys.executable, "-c", SCRIPT, tmp_path / "table.csv"]
    done = subprocess.run(command, text=True, capture_output=True)
    outcomes = dict(line.split(":", 1) for line in done.stdout.splitlines())
    assert done.returncode == 0, (outcomes, done.stderr)
    assert outcomes["pandas"] == outcomes["polars"] == "same"
    assert outcomes["file"] == outcomes["lazy"] == "refused"
    assert outcomes["fit"] == outcomes["polars fit"] == outcomes["run"] == "same"
