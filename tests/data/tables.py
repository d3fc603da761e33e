"""Small tables written by the tests, and the steps that every test takes with them."""

import csv
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

from voteql.data.dataset import UNANSWERED
from voteql.data.encoding import encode
from voteql.data.file_options import DEFAULT_OPTIONS, FileOptions
from voteql.data.inference import infer_schema
from voteql.data.reading import read_batches, read_table
from voteql.data.roles import Mention, Roles
from voteql.data.schema import Schema
from voteql.errors import VoteQLError

_FOLDER = tempfile.TemporaryDirectory()


def saved(content):
    """A new file that holds these bytes or this text; anything else is a source already."""
    if not isinstance(content, str | bytes):
        return content
    path = Path(tempfile.mkdtemp(dir=_FOLDER.name)) / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def rows_text(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def columns_text(separator=",", **columns):
    """A table of these columns. Unless one is `y`, two alternating classes are added."""
    rows = len(next(iter(columns.values())))
    columns.setdefault("y", ["ab"[row % 2] for row in range(rows)])
    return rows_text([list(columns), *zip(*columns.values(), strict=True)], separator)


def noise(rows, seed=0):
    return np.random.default_rng(seed).integers(100, 999, rows).tolist()


def roles(**settings):
    def value(key, written):
        if written is None or key in ("task", "dates", "decimal", "only_voters", "missing"):
            return written
        return tuple(map(Mention, written)) if isinstance(written, list) else Mention(written)

    return Roles(**{key: value(key, written) for key, written in settings.items()})


def train(content, target="y", sheet=None, encoding=None, header=True, **settings):
    table = read_table(saved(content), FileOptions(sheet, encoding, header))
    schema = infer_schema(table, roles(target=target, **settings))
    return schema, encode(table, schema, "train")


def batches(content, schema):
    """Rows to predict, read with the schema as a model file would hold it."""
    schema = Schema.restored(json.loads(json.dumps(schema.to_json())))
    return [
        encode(batch, schema, "predict")
        for batch in read_batches(saved(content), DEFAULT_OPTIONS, schema)
    ]


def predict(content, schema):
    return np.vstack([batch.X for batch in batches(content, schema)])


def unanswered(content, schema):
    """The notes that name the rows which `predict` cannot read."""
    said = (note for batch in batches(content, schema) for note in batch.notes)
    return "\n".join(note.text for note in said if note.topic == UNANSWERED)


def kinds(schema):
    return {column.name: column.kind for column in schema.columns} | schema.left_out


def notes(dataset):
    return "\n".join(note.text for note in dataset.notes)


def refusal(step, *arguments, **options):
    """The headlines and cures of the mistake that the step must raise."""
    with pytest.raises(VoteQLError) as caught:
        step(*arguments, **options)
    return "\n".join(f"{each.message}\nhelp: {each.help}" for each in caught.value.diagnostics)
