"""skops schemas: what is left out of one, and what one may contain.

skops checks the names of types. It does not check where they are used, or the sizes that its
files declare, and its own trusted list changes between releases.
"""

import io
import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from voteql import limits
from voteql.modelfile import buffers
from voteql.modelfile.scikit_learn import trusted
from voteql.modelfile.scikit_learn.trusted import Name
from voteql.stored import require

Node = dict[str, Any]

_OLDEST_PROTOCOL = 2
_NONE = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode", "content": "null"}

_SIDE_EFFECTS = ("n_jobs", "memory")
# Prediction needs none of these, except `_tree`, the neighbour index, which is rebuilt.
_UNKEPT_ATTRIBUTES = (*_SIDE_EFFECTS, "_tree", "_optimizer", "_loss_function_", "closs")
_UNKEPT_LOADERS = ("RandomStateNode", "RandomGeneratorNode")

_NUMPY_SCALARS = {("numpy", np.dtype(code).type.__name__) for code in "bBhHiIlLqQefdU"}
# Not bool: skops makes a key by calling its type on its text, so every key would become True.
_KEY_TYPES = _NUMPY_SCALARS | {("builtins", name) for name in ("int", "float", "str")}
_ANYWHERE: dict[str, set[Name] | frozenset[Name]] = {
    "JsonNode": {("builtins", "str")},
    "ListNode": {("builtins", "list")},
    "TupleNode": {("builtins", "tuple")},
    "SliceNode": {("builtins", "slice")},
    "DictNode": {("builtins", "dict")},
    "DTypeNode": {("numpy", "dtype")},
    "NdArrayNode": _NUMPY_SCALARS | {("numpy", "bool"), ("numpy", "ndarray")},
    "ObjectNode": trusted.OBJECTS,
}
_EMPTY_ARRAY_ITEMS = 2**16


def trim(schema: Node) -> list[str]:
    """Drop what prediction does not need and what varies between runs; number the files.

    Returns the files' former names, in order.
    """
    files: list[str] = []
    for node, attribute in _walk(schema):
        is_folds = attribute == "cv" and node["__loader__"] != "JsonNode"
        if attribute in _UNKEPT_ATTRIBUTES or node["__loader__"] in _UNKEPT_LOADERS or is_folds:
            node.clear()
            node.update(_NONE)
        node.pop("__id__", None)
        if "file" in node:
            files.append(node["file"])
            node["file"] = str(len(files) - 1)
    return files


def audit(schema: Node, files: list[bytes]) -> list[str]:
    """Refuse a schema that skops should not be given. Returns the types it names."""
    require(schema["protocol"] >= _OLDEST_PROTOCOL, "an estimator is in an old skops protocol")
    names: set[Name] = set()
    used: list[str] = []
    for node, attribute in _walk(schema):
        name = (node["__module__"], node["__class__"])
        require(
            _is_allowed(node["__loader__"], name, attribute),
            f"a model file may not hold `{name[0]}.{name[1]}`"
            + (f" in `{attribute}`" if attribute else ""),
        )
        # With ids, skops would substitute an earlier node for the one that was audited.
        require("__id__" not in node, "an estimator refers to its own parts")
        require(attribute not in _SIDE_EFFECTS or node == _NONE, f"an estimator sets `{attribute}`")
        _check_content(node)
        if "file" in node:
            used.append(node["file"])
        names.add(name)
    require(used == [str(number) for number in range(len(files))], "an estimator lacks its arrays")
    for file in files:
        _check_npy(file)
    return [".".join(name) for name in names]


def _walk(node: Node, attribute: str | None = None) -> Iterator[tuple[Node, str | None]]:
    """Each node that skops would load, parents first, with the nearest dict key above it."""
    yield node, attribute
    match node["__loader__"]:
        case "DictNode":
            yield from _walk(node["key_types"], "key_types")
            for key, child in node["content"].items():
                # numpy's text drops trailing NULs, so the key loaded would not be the one audited.
                require("\0" not in key, "an estimator has a NUL in a key")
                yield from _walk(child, key)
        case "ListNode" | "TupleNode":
            for child in node["content"]:
                yield from _walk(child, attribute)
        case "NdArrayNode" if node["type"] != "numpy":
            for child in (node["shape"], *node["content"]):
                yield from _walk(child, attribute)
        case "TreeNode":
            yield from _walk(node["__reduce__"]["args"])
            yield from _walk(node["content"])
        case "ObjectNode" | "DTypeNode" if "content" in node:
            yield from _walk(node["content"])


def _is_allowed(loader: str, name: Name, attribute: str | None) -> bool:
    if name in _ANYWHERE.get(loader, ()):
        return True
    match loader:
        case "ObjectNode":
            return attribute in trusted.CONFINED_OBJECTS.get(name, ())
        case "TreeNode":
            return attribute == "tree_" and name == ("sklearn.tree._tree", "Tree")
        case "TypeNode":
            return attribute in ("key_types", "dtype") and name in _KEY_TYPES
        case "FunctionNode":
            return attribute == "score_func" and name in trusted.SCORE_FUNCTIONS
    return False


def _check_content(node: Node) -> None:
    if node["__loader__"] == "JsonNode":
        is_single = not isinstance(json.loads(node["content"]), list | dict)
        require(is_single, "an estimator has a container in place of a value")
    elif node["__loader__"] == "TreeNode":
        # The constructor allocates by its last argument, before any array has been seen.
        arguments = node["__reduce__"]["args"]
        n_outputs = arguments["content"][-1]
        require(
            (arguments["__loader__"], n_outputs["__loader__"]) == ("TupleNode", "JsonNode")
            and 0 < json.loads(n_outputs["content"]) <= limits.CLASSES,
            "a tree has an impossible number of outputs",
        )


def _check_npy(file: bytes) -> None:
    """numpy allocates what a header declares before it finds the data missing."""
    stream = io.BytesIO(file)
    require(np.lib.format.read_magic(stream) == (1, 0), "an estimator's array has an odd header")
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    fields = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    require(
        all(field.kind in "biufU" and field.itemsize and field.isnative for field in fields),
        "an estimator's array has an unknown type",
    )
    n_items = math.prod(shape)
    require(
        min(shape, default=0) >= 0
        and n_items * dtype.itemsize == len(file) - stream.tell()
        and math.prod(filter(None, shape)) <= max(n_items, _EMPTY_ARRAY_ITEMS),
        "an estimator's array is not of its declared size",
    )
    buffers.check_items(np.frombuffer(file, dtype, n_items, stream.tell()))
