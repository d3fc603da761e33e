"""scikit-learn estimators, through skops. Importing this module imports all of scikit-learn."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import skops.io
from sklearn.exceptions import InconsistentVersionWarning

from voteql.modelfile.scikit_learn import audit, soundness
from voteql.modelfile.scikit_learn.audit import Node

_SCHEMA = "schema.json"


def dump_estimator(estimator: Any) -> tuple[Node, list[bytes]]:
    """skops's schema and files, taken out of its zip so that they are repeatable and bounded."""
    try:
        with zipfile.ZipFile(io.BytesIO(skops.io.dumps(estimator))) as archive:
            schema = json.loads(archive.read(_SCHEMA))
            files = [_zero_padding(archive.read(name)) for name in audit.trim(schema)]
        # Better refused now than when the training data has gone.
        load_estimator(schema, files)
    except Exception as problem:
        raise ValueError(f"`{type(estimator).__name__}` cannot be stored: {problem}") from problem
    return schema, files


def _zero_padding(file: bytes) -> bytes:
    """The gaps in a tree's node records hold whatever was last in that memory."""
    records = np.load(io.BytesIO(file))
    if not records.dtype.names:
        return file
    clean = np.zeros(records.shape, records.dtype)
    for name in records.dtype.names:
        clean[name] = records[name]
    return file[: len(file) - clean.nbytes] + clean.data.tobytes()


def load_estimator(schema: Node, files: list[bytes]) -> Any:
    types = audit.audit(schema, files)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_SCHEMA, json.dumps(schema))
        for number, file in enumerate(files):
            archive.writestr(str(number), file)
    # A model checks its own stored answers, which says more than a version number does.
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        estimator = skops.io.load(buffer, trusted=types)
    for owner in _objects_in(estimator):
        soundness.make_sound(owner)
    return estimator


def _objects_in(value: Any) -> Iterator[Any]:
    """The scikit-learn objects that have attributes, innermost first."""
    if isinstance(value, dict):
        yield from _objects_in(list(value.values()))
    elif isinstance(value, np.ndarray) and value.dtype == object:
        yield from _objects_in(list(value.flat))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _objects_in(item)
    elif type(value).__module__.startswith("sklearn.") and hasattr(value, "__dict__"):
        yield from _objects_in(vars(value))
        yield value
