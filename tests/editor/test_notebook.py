from pathlib import Path

from jupyter_client.manager import run_kernel

IRIS = Path(__file__).parents[2] / "examples" / "iris.csv"


def test_a_cell_runs_in_a_real_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    with run_kernel() as kernel:

        def run(cell):
            messages = []
            kernel.execute_interactive(cell, timeout=300, output_hook=messages.append)
            return {each["msg_type"]: each["content"] for each in messages}

        run(f"%load_ext voteql\nimport polars as pl\nframe = pl.read_csv({str(IRIS)!r})")
        shown = run("%%voteql frame --target 'species' -o found\nvote = soft(lr, nb)")
        assert "<table" in shown["execute_result"]["data"]["text/html"]
        kept = run("found.to_dict()['results'][0]['name'] in ('vote', 'lr', 'nb')")
        assert kept["execute_result"]["data"]["text/plain"] == "True"

        traceback = run("%%voteql frame\nsofft(lr, nb)")["error"]["traceback"]
        assert traceback[0] == "error: there is no combiner `sofft`"
        assert "no variable `other`" in run("%%voteql other\nlr")["stream"]["text"]
