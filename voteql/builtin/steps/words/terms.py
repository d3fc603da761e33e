"""Texts as TF-IDF rows. A term is known only by its hash, so that a model holds no word."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from voteql.plugin import Array, Stored, Texts, check_cancelled, is_array, parallel_map, require

Unit = Literal["word", "char_wb"]  # scikit-learn's names for what an n-gram is made of
Sparse = Any  # a scipy.sparse.csr_array

LONGEST_NGRAM = 8
_HASHES = 2**31 - 1
_FEWEST_ROWS = 2  # a term of one row can tell nothing of another
_TEXTS_PER_BATCH = 2_000

# Thai and Lao, Burmese, Khmer, symbols, kana, ideographs and emoji: each character is a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u3040-\u30ff\u3400-\u9fff"
    "\U0001f300-\U0001faff\U00020000-\U0003ffff"
)
_PUNCTUATION = r"\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\xbf\u060c\u061f\u0964\u2000-\u206f\u3000-\u3004"
# Not `\w`, which would break a Hindi or Tamil word at each vowel sign.
_WORD = re.compile(rf"[^\s{_PUNCTUATION}{_UNSPACED}]+|[{_UNSPACED}]")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@dataclass(frozen=True)
class TermCounts:
    """1 + log(count) for each distinct text of a column, and each term that any of them has."""

    terms: Array  # rising
    rows: Sparse

    @staticmethod
    def of(texts: Texts, unit: Unit, lengths: tuple[int, int]) -> TermCounts:
        """Nothing is learned here, so one pass serves every fold."""
        return texts.remember(("terms", unit, lengths), lambda: _count(texts, unit, lengths))


def _count(texts: Texts, unit: Unit, lengths: tuple[int, int]) -> TermCounts:
    from scipy import sparse
    from sklearn.feature_extraction.text import HashingVectorizer

    vectoriser = HashingVectorizer(
        analyzer=unit,
        ngram_range=lengths,
        preprocessor=_folded,
        token_pattern=_WORD.pattern,
        n_features=_HASHES,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    batches = []
    for start in range(0, len(texts.distinct), _TEXTS_PER_BATCH):
        check_cancelled()
        batches.append(vectoriser.transform(texts.distinct[start : start + _TEXTS_PER_BATCH]))
    hashes = np.sort(np.concatenate([batch.indices for batch in batches]))
    terms = hashes[np.diff(hashes, prepend=np.int32(-1)) > 0]  # `np.unique` is slower on so many

    def renumbered(batch: Sparse) -> Sparse:
        own, places = np.unique(batch.indices, return_inverse=True)
        columns = np.searchsorted(terms, own).astype(np.int32)[places]
        contents = 1 + np.log(batch.data), columns, batch.indptr
        return sparse.csr_array(contents, shape=(batch.shape[0], len(terms)))

    return TermCounts(terms, sparse.vstack(parallel_map(renumbered, batches), format="csr"))


@dataclass(frozen=True)
class Vocabulary(Stored):
    unit: Unit
    lengths: tuple[int, int]  # of the shortest and longest n-gram
    terms: Array  # rising
    idf: Array

    def check(self) -> None:
        require(1 <= self.lengths[0] <= self.lengths[1] <= LONGEST_NGRAM, "its n-grams are unsound")
        listed = is_array(self.terms, None, kinds="i") and len(self.terms)
        require(listed and (np.diff(self.terms) > 0).all(), "its terms are not in order")
        require(is_array(self.idf, len(self.terms)), "its weights do not match its terms")

    @staticmethod
    def learn(
        texts: Texts, cells: Array, unit: Unit, lengths: tuple[int, int], most: int
    ) -> Vocabulary:
        """The `most` commonest terms of these cells."""
        counts = TermCounts.of(texts, unit, lengths)
        rows_with = np.bincount(counts.rows[texts.positions(cells)].indices)
        kept = np.flatnonzero(rows_with >= _FEWEST_ROWS)
        kept = np.sort(kept[np.argsort(-rows_with[kept], kind="stable")[:most]])
        idf = 1 + np.log((1 + len(cells)) / (1 + rows_with[kept]))
        return Vocabulary(unit, lengths, counts.terms[kept], idf.astype(np.float32))

    def tf_idf(self, texts: Texts, cells: Array) -> Sparse:
        """(cells, terms), with rows of length 1, or 0 for a text with no known term."""
        from scipy import sparse
        from sklearn.utils.sparsefuncs_fast import inplace_csr_row_normalize_l2

        counts = TermCounts.of(texts, self.unit, self.lengths)
        places = np.searchsorted(counts.terms, self.terms)
        present = np.flatnonzero(np.append(counts.terms, -1)[places] == self.terms)
        rows = counts.rows[texts.positions(cells)][:, places[present]]
        columns = present.astype(rows.indices.dtype)[rows.indices]
        contents = rows.data * self.idf[columns], columns, rows.indptr
        weighted = sparse.csr_array(contents, shape=(len(cells), len(self.terms)))
        inplace_csr_row_normalize_l2(weighted)
        return weighted
