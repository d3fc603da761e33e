"""python -m benchmarks [SUITE...]"""

import argparse
import compileall
import importlib
import warnings
from pathlib import Path

import voteql

SUITES = (
    "trees",
    "solvers",
    "neighbours",
    "scaling",
    "core",
    "crowds",
    "selection",
    "serving",
    "reasons",
    "runs",
    "text",
    "wide",
    "wrapping",
    "reading",
    "startup",
)

parser = argparse.ArgumentParser(description="Time VoteQL and its peers in turn.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
chosen = parser.parse_args().suites or SUITES
if unknown := set(chosen) - set(SUITES):
    parser.error(f"there is no suite {min(unknown)}")
# As an install does, and as the peers' installs have.
compileall.compile_dir(Path(voteql.__file__).parent, quiet=1)
warnings.simplefilter("ignore")
for suite in chosen:
    importlib.import_module(f"benchmarks.{suite}").main()
