import io
import json
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest

from voteql.errors import VoteQLError
from voteql.modelfile import FORMAT, read_archive, write_archive
from voteql.plugin import Format


@dataclass(frozen=True)
class Box:
    content: object


class Crate(Box):
    pass


BOX = Format.of("box", Box)
GRID = np.arange(24.0).reshape(4, 6)


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, False, 0, -(2**63), 2**64, 1.0, -0.0, 5e-324, 0.1 + 0.2),
        *(float("inf"), float("-inf"), float("nan")),
        *("", "naïve 票\n\x00", "\ud800", "long" * 100, b"", b"\x00\xff"),
        *(np.True_, np.int8(-3), np.uint64(2**64 - 1), np.float32(0.1), np.float64("nan")),
        *(np.complex128(1j), np.str_("label"), np.str_("")),
        *([], (), {}, [0], [[1], (2, [3])], ["list", 0]),
        {1: "a", "1": "b", 2.5: "c", None: "d", False: "e", (1, b"x"): "f", np.int64(7): "g"},
        Box([Box(None)]),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_value_comes_back_with_its_type(file, value):
    assert repr(file.round_trip(value, [BOX])) == repr(value)


def test_an_integer_too_long_for_json(file):
    assert file.round_trip(-(7**10_000)) == -(7**10_000)


@pytest.mark.parametrize(
    "array",
    [
        *(
            GRID.astype(code)
            for code in ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c16", ">i4", "U4"]
        ),
        *(GRID[::-1, ::2], GRID[:, 1], GRID.T[::2], np.broadcast_to(GRID, (2, 4, 6))),
        *(np.array(1.5), np.array(True), np.empty((0, 3)), np.empty((5, 0), bool)),
        np.random.default_rng(0).random(100_001),
    ],
)
def test_an_array_comes_back_as_an_ordinary_one(file, array):
    loaded = file.round_trip(array)
    np.testing.assert_array_equal(loaded, array.astype(array.dtype.newbyteorder("=")), strict=True)
    assert type(loaded) is np.ndarray
    assert loaded.flags.writeable and loaded.flags.aligned


def test_column_order_is_kept(file):
    by_row, by_column, sliced = file.round_trip([GRID, GRID.T, GRID.T[:3]])
    assert by_row.flags.c_contiguous and by_column.flags.f_contiguous and sliced.flags.f_contiguous


def test_a_shared_object_is_stored_once_and_shared_again(file):
    array = np.zeros(10_000)
    box = Box(array)
    assert len(file.write([box, box, array, Box(array), array.copy()], [BOX])) < 2.1 * array.nbytes
    first, second, bare, other, copied = file.read([BOX])
    assert first is second and first is not other
    assert first.content is bare is other.content and copied is not bare


def test_what_a_format_dumps_is_not_mistaken_for_an_earlier_temporary(file):
    fresh = Format("box", Box, lambda box: [box.content], lambda state: Box(state[0]))
    boxes = [Box(number) for number in range(100)]
    assert file.round_trip(boxes, [fresh]) == boxes


def test_nesting_deeper_than_recursion_allows(file):
    payload = None
    for _ in range(490):
        payload = Box(payload)
    loaded, depth = file.round_trip(payload, [BOX]), 0
    while loaded is not None:
        loaded, depth = loaded.content, depth + 1
    assert depth == 490


def test_the_layout_of_the_file(file):
    array = np.array([[1, 2], [3, 4]], np.int16, order="F")
    payload = {"a": Box(array), 2: (array, float("nan"), b"hi", np.uint8(9), 2**64, "x" * 65)}
    file.write(payload, [BOX], {"labels": ["é"]})
    assert file.entries() == {
        "manifest.json": '{\n  "format": 2,\n  "labels": [\n    "é"\n  ]\n}\n'.encode(),
        "payload.json": b'{"parts":[["array","<i2",[2,2],"F"],["dict","content",[0]],'
        b'["object","box",[1]],["float","nan"],["bytes",2],["scalar","|u1"],'
        b'["int","0x10000000000000000"],["text","' + b"x" * 65 + b'"],'
        b'["tuple",[0],[3],[4],[5],[6],[7]],["dict","a",[2],2,[8]]],"root":[9]}',
        "arrays.bin": b"\1\0\3\0\2\0\4\0hi\x09",
    }


def test_the_bytes_depend_on_neither_the_clock_nor_interning(file):
    text = "long" * 100
    assert file.write([text, text]) == file.write([text, "".join(list(text))])
    with zipfile.ZipFile(file.path) as archive:
        assert {entry.date_time[0] for entry in archive.filelist} == {1980}


def test_the_manifest_is_seen_before_the_payload(file):
    file.write(Box(1), [BOX], {"spec": "lr \udc80"})
    seen = []
    manifest, payload = read_archive(file.path, lambda manifest: seen.append(manifest) or [BOX])
    assert seen == [manifest] == [{"format": FORMAT, "spec": "lr \udc80"}]
    assert payload == Box(1)


def test_the_manifest_can_depend_on_the_formats_used(file):
    file.write([Box(1)], [BOX, Format.of("crate", Crate)], lambda used: {"used": sorted(used)})
    assert json.loads(file.entries()["manifest.json"])["used"] == ["box"]


def test_a_file_compressed_by_a_zip_program_still_opens(file):
    file.write(GRID)
    file.replace({}, zipfile.ZIP_DEFLATED)
    np.testing.assert_array_equal(file.read(), GRID)


def containing_itself():
    loop = []
    loop.append(loop)
    return loop


def doubled(times):
    payload = []
    for _ in range(times):
        payload = [payload, payload]
    return payload


@pytest.mark.parametrize(
    ("payload", "message"),
    [
        ([Crate(1)], r"(?s)Crate` has no format.*`voteql_formats`"),
        ({1, 2}, "`builtins.set` has no format"),
        (len, "has no format"),
        (np.ma.array([1]), "MaskedArray` has no format"),
        (np.array([None]), "an array of type `object`"),
        (np.zeros(1, "i4,f8"), "an array of type"),
        (containing_itself(), "contains itself"),
        (doubled(40), "far more data than it holds"),
    ],
)
def test_what_cannot_be_stored_is_refused_before_anything_is_written(payload, message):
    buffer = io.BytesIO()
    with pytest.raises(VoteQLError, match=message):
        write_archive(buffer, {}, payload, [BOX])
    assert buffer.getvalue() == b""
