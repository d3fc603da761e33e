"""The zip archive, and what a user is told when it cannot be written or read."""

import json
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from voteql.errors import VoteQLError, mistake
from voteql.files import StrPath
from voteql.modelfile import bounds
from voteql.modelfile.buffers import ArrayReader
from voteql.modelfile.pack import Packed
from voteql.modelfile.unpack import UnknownFormatError, reason, unpack
from voteql.plugin.formats import Format
from voteql.stored import require

FORMAT = 2

Manifest = dict[str, Any]

_MANIFEST, _PAYLOAD, _ARRAYS = "manifest.json", "payload.json", "arrays.bin"
_ZIP_SIGNATURE = b"PK\x03\x04"
_FIRST_NAME_OFFSET = 30
_UNIX = 3


def write_archive(
    file: IO[bytes],
    manifest: Manifest | Callable[[set[str]], Manifest],
    payload: object,
    formats: Sequence[Format],
) -> None:
    """Write a model file. `manifest` may be a function of the names of the formats used."""
    try:
        packed = Packed(payload, formats)
        document = {"parts": packed.parts, "root": packed.root}
        structure = json.dumps(document, separators=(",", ":")).encode()
        n_bytes = len(structure) + sum(map(len, packed.buffers))
        bounds.check_unfolded(packed.extent.unfolded_bytes, n_bytes)
    except VoteQLError:
        raise
    except ValueError as problem:
        raise mistake(f"cannot save the model: {problem}") from problem

    described = manifest(packed.format_names) if callable(manifest) else manifest
    text = json.dumps({"format": FORMAT, **described}, indent=2, ensure_ascii=False) + "\n"
    with zipfile.ZipFile(file, "w") as archive:
        # A lone surrogate has no UTF-8, and its backslash form is also its JSON escape.
        _write_entry(archive, _MANIFEST, [text.encode(errors="backslashreplace")])
        _write_entry(archive, _PAYLOAD, [structure])
        _write_entry(archive, _ARRAYS, packed.buffers)


def _write_entry(archive: zipfile.ZipFile, name: str, buffers: Sequence[Any]) -> None:
    entry = zipfile.ZipInfo(name)
    entry.create_system, entry.external_attr = _UNIX, 0o644 << 16
    entry.file_size = sum(map(len, buffers))
    with archive.open(entry, "w") as stream:
        for buffer in buffers:
            stream.write(buffer)


def read_archive(
    path: StrPath, formats_for: Callable[[Manifest], Sequence[Format]]
) -> tuple[Manifest, Any]:
    """The manifest and payload of a model file. `formats_for` sees the manifest first."""
    with _open(path) as file:
        file_bytes = os.fstat(file.fileno()).st_size
        with reporting_damage(path):
            archive = _open_zip(file, path)
            bounds.check_unpacked(sum(entry.file_size for entry in archive.filelist), file_bytes)
            manifest = _read_json(archive, _MANIFEST)
        _check_format(manifest, path)
        formats = formats_for(manifest)
        with reporting_damage(path), _open_entry(archive, _ARRAYS) as stream:
            reader = ArrayReader(stream, archive.getinfo(_ARRAYS).file_size)
            return manifest, unpack(_read_json(archive, _PAYLOAD), reader, formats, file_bytes)


def _open(path: StrPath) -> IO[bytes]:
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise _not_a_model(path)
        return Path(path).open("rb")
    except FileNotFoundError:
        raise mistake(f"the model file {path} does not exist", "check its path") from None
    except OSError as failure:
        raise mistake(f"cannot read the model file {path}: {failure.strerror}") from None


def _open_zip(file: IO[bytes], path: StrPath) -> zipfile.ZipFile:
    head = file.read(_FIRST_NAME_OFFSET + len(_MANIFEST))
    require(head, "it is empty")
    starts_like_a_model = _ZIP_SIGNATURE.startswith(head[:4]) and _MANIFEST.encode().startswith(
        head[_FIRST_NAME_OFFSET:]
    )
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        if _MANIFEST in archive.namelist():
            return archive
    require(not starts_like_a_model, "its end is missing or unreadable")
    raise _not_a_model(path)


def _open_entry(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    require(name in archive.namelist(), f"it has no {name}")
    # zipfile cannot limit the output of the other methods.
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    require(archive.getinfo(name).compress_type in methods, f"{name} has an unusual compression")
    return archive.open(name)


def _read_json(archive: zipfile.ZipFile, name: str) -> Any:
    with _open_entry(archive, name) as stream:
        # Given no size, zipfile inflates all there is before it applies the declared one.
        return json.loads(stream.read(archive.getinfo(name).file_size))


def _check_format(manifest: Any, path: StrPath) -> None:
    version = manifest.get("format") if isinstance(manifest, dict) else None
    if type(version) is not int or version < 1:
        raise _not_a_model(path)
    if version > FORMAT:
        raise mistake(
            f"{path} is in a newer format ({version}) than this VoteQL reads ({FORMAT})",
            "upgrade VoteQL",
        )


def _not_a_model(path: StrPath) -> VoteQLError:
    return mistake(f"{path} is not a VoteQL model file", "`voteql fit` writes one")


@contextmanager
def reporting_damage(path: StrPath) -> Iterator[None]:
    try:
        yield
    except VoteQLError:
        raise
    except UnknownFormatError as unknown:
        raise mistake(
            f"{path} has a part in the format `{unknown!s:.80}`,"
            " which no installed plugin provides",
            "install the plugin that the model was fitted with, or a newer version of it",
        ) from None
    except Exception as failure:
        # zipfile, json, numpy and skops each fail on bad data in many ways of their own.
        raise mistake(
            f"the model file {path} is truncated or damaged: {reason(failure):.300}",
            "copy it again, or fit the model again",
        ) from failure
