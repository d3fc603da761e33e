"""The model file (`.vqm`), format 1: a zip archive of three entries, written uncompressed.

    manifest.json   what the caller wants a person to read, and `"format": 1`
    payload.json    `{"parts": [PART, ...], "root": VALUE}`
    arrays.bin      the items of each bytes, array and scalar part, in order, with no gaps

A VALUE is JSON's null, true, false, a number, a string of up to 64 characters, or `[n]` for part n.
A part refers only to earlier parts, so an object can be shared but cannot contain itself, and
every part is used. A PART is one of:

    ["list", VALUE...]   ["tuple", VALUE...]   ["dict", KEY, VALUE, KEY, VALUE...]
    ["text", STRING]     ["int", HEX]          ["float", "inf" | "-inf" | "nan"]
    ["bytes", LENGTH]    ["scalar", DTYPE]     ["array", DTYPE, SHAPE, "C" | "F"]
    ["object", NAME, VALUE]                    what the Format called NAME dumped
    ["estimator", SCHEMA, VALUE...]            a skops schema, and the bytes of its files 0, 1...

A DTYPE is little-endian and spelt as numpy does: "|b1", "<i4", "<f8", "<U12".

Reading runs no code from the file. What it unpacks and allocates is bounded by the file's size
(`bounds`). Estimators are limited to reviewed types, and the state that their compiled code relies
on is checked (`scikit_learn/`). An estimator is kept for prediction only: its `n_jobs`, `memory`,
folds, optimiser and random generators become None.
"""

from voteql.modelfile.container import FORMAT, read_archive, write_archive

__all__ = ["FORMAT", "read_archive", "write_archive"]
