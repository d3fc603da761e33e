import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

from voteql.errors import VoteQLError, mistake
from voteql.modelfile import read_archive
from voteql.plugin import Format

DAMAGED = "is truncated or damaged"
NOT_A_MODEL = "is not a VoteQL model file"


def refused(file, message, formats=()):
    with pytest.raises(VoteQLError, match=message):
        file.read(formats)


def test_a_missing_file(file):
    refused(file, "model.vqm does not exist")


def test_a_folder(file):
    file.path.mkdir()
    refused(file, NOT_A_MODEL)


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", pickle.dumps([1]), b"PK\3\4" + b"x" * 99])
def test_another_kind_of_file(file, content):
    file.path.write_bytes(content)
    refused(file, NOT_A_MODEL)


@pytest.mark.parametrize("manifest", [[], {}, {"format": "1"}, {"format": True}, {"format": 0}])
def test_another_programs_manifest(file, manifest):
    file.write(None)
    file.replace({"manifest.json": manifest})
    refused(file, NOT_A_MODEL)


def test_another_zip(file):
    file.write(None)
    file.replace({"manifest.json": None})
    refused(file, NOT_A_MODEL)


def test_a_newer_format_whatever_else_has_changed(file):
    file.write(None)
    file.replace({"manifest.json": {"format": 3}, "payload.json": None, "arrays.bin": None})
    refused(file, r"is in a newer format \(3\)")


def test_truncation_at_every_length(file):
    whole = file.write(np.arange(3))
    for length in range(len(whole)):
        file.path.write_bytes(whole[:length])
        refused(file, DAMAGED)


def test_no_format_is_given_an_array_that_fails_its_checksum(file):
    given = []
    format = Format("slice", slice, lambda part: part.stop, given.append)
    whole = file.write([slice(b"first"), np.zeros(100_000)], [format])
    file.path.write_bytes(whole.replace(b"first", b"worst"))
    refused(file, DAMAGED, [format])
    assert given == []


def test_a_format_that_no_plugin_provides(file):
    file.forge([["object", "lost\x1b[2J", None]])
    with pytest.raises(VoteQLError, match=r"`lost.*`, which no installed plugin") as caught:
        file.read()
    assert "\x1b" not in str(caught.value)


@pytest.mark.parametrize("failure", [KeyError("k"), MemoryError(), mistake("no"), RecursionError()])
def test_any_failure_in_a_formats_load(file, failure):
    def load(state):
        raise failure

    file.forge([["object", "fragile", None]])
    refused(file, f"{DAMAGED}: its `fragile` part is unsound", [Format("fragile", slice, id, load)])


def test_the_callers_refusal_comes_first_and_unchanged(file):
    def refuse(manifest):
        raise mistake("needs the plugin `extra`")

    file.forge([["nonsense"]])
    with pytest.raises(VoteQLError, match=r"^error: needs the plugin `extra`"):
        read_archive(file.path, refuse)


@pytest.mark.parametrize(
    ("parts", "data", "problem"),
    [
        ([["array", "|O", [1], "C"]], bytes(8), "unknown type"),
        ([["array", "<f8,<f8", [1], "C"]], bytes(16), "unknown type"),
        ([["array", "<f8", [10**12], "C"]], bytes(8), "larger than the file"),
        ([["array", "<f8", [-1, -1], "C"]], bytes(8), "impossible shape"),
        ([["array", "<f8", [10**12, 0], "C"]], b"", "far more data"),
        ([["array", "|b1", [1], "C"]], b"\2", "booleans holds other values"),
        ([["scalar", "<U1"]], b"\xff" * 4, "text holds other values"),
        ([["bytes", 10**12]], b"", "larger than the file"),
        ([["bytes", 1]], b"ab", "belongs to no array"),
        ([["list", [0]]], b"", "not there"),
        ([["list"], ["list", [-1]]], b"", "not there"),
        ([["list"], ["list"]], b"", "belongs to nothing"),
        ([["list", "x" * 65]], b"", "long text"),
        ([["dict", "key"]], b"", "a key has no value"),
        ([["list"], ["dict", [0], 1]], b"", "unhashable"),
        ([["pickle", "data"]], b"", "no known kind"),
        ([["list"], *(["list", [n]] for n in range(2_000))], b"", "nested more than"),
        ([["tuple"], *(["tuple", [n], [n]] for n in range(99))], b"", "far more data"),
        ([["bytes", 10**5], ["list", *[[0]] * 10**4]], bytes(10**5), "far more data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsound_parts(file, parts, data, problem):
    file.forge(parts, data)
    refused(file, f"{DAMAGED}: .*{problem}")


@pytest.mark.parametrize("name", ["manifest.json", "payload.json"])
def test_deeply_nested_json(file, name):
    file.write(None)
    file.replace({name: b"[" * 200_000})
    refused(file, DAMAGED)


def test_compression_that_zipfile_cannot_bound(file):
    file.write(None)
    file.replace({}, zipfile.ZIP_BZIP2)
    refused(file, "unusual compression")


@pytest.mark.parametrize("declared", [20_000_000, 100])
def test_a_zip_bomb_is_not_inflated(file, declared):
    file.write(None)
    file.replace({"payload.json": b" " * 20_000_000}, zipfile.ZIP_DEFLATED)
    sizes = struct.pack("<I", 20_000_000), struct.pack("<I", declared)
    file.path.write_bytes(file.path.read_bytes().replace(*sizes))
    tracemalloc.start()
    try:
        refused(file, DAMAGED)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
