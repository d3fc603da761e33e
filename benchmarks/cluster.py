"""One forest of 1,000 trees on one Dask worker and on two: python -m benchmarks.cluster FOLDER"""

import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from distributed import Client, LocalCluster

import voteql
from benchmarks.timing import duration, in_turn, row, table, times

CASES = {
    "magic": "target class; rf[n=1000]",
    "adult": "target class; rf[n=1000]",
    "california_housing": "target median_house_value; rf[n=1000, min_samples_leaf=5]",
}


@contextmanager
def workers(count):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=count, threads_per_worker=1, **local) as it, Client(it) as client:
        yield client


def main(folder):
    table("A forest on Dask", "table", "one worker", "two", "speed")
    with workers(1) as one, workers(2) as two:
        for name, spec in CASES.items():
            fit = partial(voteql.fit, spec, Path(folder) / f"{name}.csv")
            (alone, shared), _ = in_turn(*(partial(fit, client=it) for it in (one, two)), seconds=6)
            row(name, duration(alone), duration(shared), times(alone / shared))


if __name__ == "__main__":
    main(sys.argv[1])
