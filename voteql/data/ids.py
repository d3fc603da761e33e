"""The cells of the `id` column."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from voteql.core.votes import Array
from voteql.data.cells.labels import tidy, without_zero_fraction


def ids_of(cells: Iterable[str | None]) -> tuple[Array, Array]:
    """The ids as they were spelt, and hashes that `12` and `12.0` share."""
    ids = [(text or "").strip() or None for text in cells]
    # Tie draws in saved models depend on this hash, so it can never change.
    digests = b"".join(
        blake2b(without_zero_fraction(tidy(text or "")).encode(), digest_size=8).digest()
        for text in ids
    )
    return np.array(ids, dtype=object), np.frombuffer(digests, dtype="<u8").astype(np.uint64)
