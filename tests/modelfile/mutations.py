"""Seeded damage to any model file: `mutate(content, random.Random(seed))`."""

import copy
import io
import json
import math
import zipfile

import numpy as np

ODD_VALUES = [
    *(None, True, 0, 1, -1, 2, 255, 2**31, 2**63, 10**30, 0.5, 1e308, float("nan")),
    *("", "x", "zero", "precomputed", "<f8", "|O", "F", [], {}, [0], [[0]]),
]
ODD_ITEMS = [b"\0", b"\1", b"\x7f", b"\xff", b"\xff" * 8, b"\0" * 8, b"\xff\xff\xff\x7f"]


def mutate(content, random):
    """Either raw damage, or a changed value inside a zip whose checksums are right."""
    if random.random() < 0.1:
        return _damage_bytes(content, random)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest, document = json.loads(entries["manifest.json"]), json.loads(entries["payload.json"])
    data = bytearray(entries["arrays.bin"])
    changes = [
        lambda: _change_json(manifest, random),
        lambda: _change_json(document, random),
        lambda: _change_setting(document, random),
        lambda: _change_items(document, data, random),
        lambda: _reshape(document, random),
    ]
    random.choices(changes, [1, 4, 8, 8, 1])[0]()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr("payload.json", json.dumps(document))
        archive.writestr("arrays.bin", bytes(data))
    return buffer.getvalue()


def _damage_bytes(content, random):
    # Most of a zip's structure is near its two ends.
    at = random.choice([random.randrange(len(content)), random.randrange(-250, 50) % len(content)])
    return content[:at] + random.choice([b"", *ODD_ITEMS]) + content[at + random.randrange(5) :]


def _slots(container):
    for key in container if isinstance(container, dict) else range(len(container)):
        yield container, key
        if isinstance(container[key], dict | list):
            yield from _slots(container[key])


def _change_json(root, random):
    slots = list(_slots(root))
    (container, key), (other, other_key) = random.choices(slots, k=2)
    if random.random() < 0.2:
        del container[key]
    else:
        container[key] = copy.deepcopy(random.choice([other[other_key], random.choice(ODD_VALUES)]))


def _change_setting(document, random):
    """Changes that keep the structure, and so reach the formats and the estimators."""
    settings = [
        (container, key)
        for container, key in _slots(document["parts"])
        if (isinstance(container[key], dict) and "__loader__" in container[key])
        or (key and container in document["parts"] and container[0] in ("list", "tuple", "dict"))
    ]
    if not settings:
        return
    (container, key), (other, other_key) = random.choices(settings, k=2)
    value = random.choice(ODD_VALUES)
    if random.random() < 0.3:
        container[key], other[other_key] = copy.deepcopy((other[other_key], container[key]))
        _renumber_files(document)
    elif isinstance(container[key], dict):
        container[key] = container[key] | {"content": json.dumps(value)}
    else:
        container[key] = value


def _renumber_files(document):
    for part in document["parts"]:
        if part[0] == "estimator" and isinstance(part[1], dict):
            nodes = [node for node, key in _slots(part[1]) if key == "file"]
            files = part[2:]
            part[2:] = [files[int(node["file"]) % len(files)] for node in nodes] if files else []
            for number, node in enumerate(nodes):
                node["file"] = str(number)


def _change_items(document, data, random):
    """Picks an array first, so that small ones, which hold the counts, are hit as often."""
    ends = np.cumsum([0, *filter(None, map(_n_bytes, document["parts"]))])
    if len(ends) > 1:
        which = random.randrange(len(ends) - 1)
        start, stop = ends[which : which + 2]
        if data[start:stop].startswith(b"\x93NUMPY") and random.random() < 0.9:
            start = min(data.index(b"\n", start) + 1, stop - 1)
        at, item = random.randrange(start, stop), random.choice(ODD_ITEMS)
        data[at : min(at + len(item), stop)] = item[: stop - at]


def _n_bytes(part):
    match part:
        case ["bytes", length]:
            return length
        case ["scalar", dtype]:
            return np.dtype(dtype).itemsize
        case ["array", dtype, shape, _]:
            return np.dtype(dtype).itemsize * math.prod(shape)
    return 0


def _reshape(document, random):
    """Another shape or type for the same bytes."""
    if arrays := [part for part in document["parts"] if part[0] == "array"]:
        part = random.choice(arrays)
        n_bytes, size = _n_bytes(part), math.prod(part[2])
        shapes = [[size], [size, 1], [1, size], part[2][::-1]]
        options = [(part[1], shape) for shape in shapes] + [("|i1", [n_bytes])]
        part[1:3] = random.choice([*options, (part[1].replace("f", "i"), part[2])])
