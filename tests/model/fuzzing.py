"""Damages whole model files. For a long run: `python -m tests.model.fuzzing SECONDS [FOLDER]`."""

import random
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import polars as pl

import voteql
from tests.modelfile.mutations import mutate

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format1"


def outcome(original, seed, path, rows):
    """What became of one mutant. Any other exception is a fault."""
    path.write_bytes(mutate(original, random.Random(seed)))
    try:
        model = voteql.load(path)
    except voteql.VoteQLError as error:
        assert "MemoryError" not in str(error) and "Unable to allocate" not in str(error)
        return "refused"
    try:
        with warnings.catch_warnings(action="ignore"):
            answers = model.predict(rows, rejected_label=None)
    except (voteql.VoteQLError, voteql.RunError):
        return "failed"
    assert answers.shape == (len(rows),)
    return "predicted"


def fuzz(seconds, folder):
    models, rows = sorted(folder.glob("*.vqm")), pl.read_csv(folder / "rows.csv")
    tally, end = Counter(), time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as scratch:
        while time.monotonic() < end:
            model, seed = random.choice(models), random.randrange(10**9)
            try:
                tally[outcome(model.read_bytes(), seed, Path(scratch, "mutant.vqm"), rows)] += 1
            except Exception as fault:
                tally["faults"] += 1
                print(model.name, seed, repr(fault), flush=True)
    return tally


if __name__ == "__main__":
    print(fuzz(float(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else FIXTURES))
