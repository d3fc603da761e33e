"""A text file's bytes as chunks of whole lines, in UTF-8 and with one kind of line end."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import numpy as np

from voteql.errors import VoteQLError, mistake

CHUNK_BYTES = 2**23
CHUNK_LINES = 1_000  # so that a very wide table still comes in batches of many rows
_SUGGESTED_ENCODINGS = ("cp1252", "gbk", "utf-16", "iso8859-1")


def text_chunks(stream: IO[bytes], source: str, encoding: str | None) -> Iterator[bytes]:
    """Without an `encoding` nothing is decoded yet, so that a bad byte is found with its line."""
    try:
        text: IO[Any] = io.TextIOWrapper(stream, encoding) if encoding else stream
        mark = codecs.BOM_UTF8
        while content := _next_lines(text):
            chunk = content.encode() if encoding else _with_newlines(content)
            if mark and b"\0" in chunk[:2]:
                raise cannot_decode(f"line 1 of {source}", encoding)
            yield chunk.removeprefix(mark)
            mark = b""
    except UnicodeError:
        raise cannot_decode(source, encoding) from None
    except LookupError:
        raise mistake(
            f"`{encoding}` is not a text encoding",
            "give `--encoding` a name such as `cp1252`, `gbk`, `shift_jis` or `utf-16`",
        ) from None


def _next_lines(stream: IO[Any]) -> Any:
    lines = list(islice(stream, CHUNK_LINES))
    if not lines:
        return None
    if not isinstance(stream, io.BufferedReader) or not stream.seekable():
        return lines[0][:0].join([*lines, stream.read(CHUNK_BYTES), stream.readline()])
    # Finding the end first spares a copy, which is a tenth of all the time of reading.
    start = stream.tell() - sum(map(len, lines))
    end = stream.seek(CHUNK_BYTES, io.SEEK_CUR) + len(stream.readline())
    stream.seek(start)
    return stream.read(end - start)


def decoded(content: bytes, source: str, first_line: int = 1) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = first_line + content.count(b"\n", 0, error.start)
        raise cannot_decode(f"line {line} of {source}", None) from None


def cannot_decode(place: str, encoding: str | None) -> VoteQLError:
    tried = codecs.lookup(encoding or "utf-8").name
    others = [f"`--encoding {name}`" for name in _SUGGESTED_ENCODINGS if name != tried]
    return mistake(
        f"{place} is not {encoding or 'UTF-8'} text",
        f"name the file's encoding, as in {others[0]}, {others[1]} or {others[2]}, "
        "or save it as UTF-8",
    )


def _with_newlines(chunk: bytes) -> bytes:
    if b"\r" not in chunk:
        return chunk
    codes = np.frombuffer(chunk, np.uint8)
    following = codes.take(np.flatnonzero(codes == ord("\r")) + 1, mode="clip")
    if (following == ord("\n")).all():
        return chunk.replace(b"\r", b"")  # several times quicker than replacing the pair
    return chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
