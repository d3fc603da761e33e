"""One row through `auto` on telco_churn.csv: python -m benchmarks.one_row FOLDER"""

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path
from statistics import median

import onnxruntime
import pandas as pd
import polars as pl
import voteql_onnx

import voteql
from benchmarks.timing import duration, row, table


def onnx_call(model, record):
    with tempfile.TemporaryDirectory() as folder:
        voteql_onnx.export(model, path := Path(folder) / "model.onnx")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
    inputs = {each.name: [[record[each.name]]] for each in session.get_inputs()}
    return partial(session.run, ["prediction"], inputs)


def main(folder):
    path = Path(folder) / "telco_churn.csv"
    model = voteql.fit("target Churn; id customerID; auto", path)
    frame = pd.read_csv(path, na_values=" ").drop(columns="Churn")[:1]
    record = frame.to_dict("records")[0]
    calls = {
        "pandas": partial(model.predict, frame),
        "Polars": partial(model.predict, pl.from_pandas(frame)),
        "a dict": partial(model.predict, record),
        "its ONNX export": onnx_call(model, record),
    }
    table("One row through `auto`", "as", "median", "99th percentile")
    for name, call in calls.items():
        seconds = sorted(timeit.repeat(call, number=1, repeat=1000))
        row(name, duration(median(seconds)), duration(seconds[989]))


if __name__ == "__main__":
    main(sys.argv[1])
