"""What a linear model sees of a pair of texts. Everything is hashed, so no vocabulary is kept."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from curation.core.words import Words

Hashes = NDArray[np.uint64]
Cells = tuple[NDArray[np.int64], Hashes]
"""A row and a feature for each cell."""

_BITS = 21
_MIX = np.uint64(0x9E3779B97F4A7C15)
_CROSSED_WORDS = 20
_COMMON_SHARE = 0.01


def _ngrams(words: Words, hashes: Hashes) -> Cells:
    """Return the runs of one to three words, and the opening word."""
    first = words.place == 0
    rows, features, runs = [words.row, words.row[first]], [hashes, hashes[first] * _MIX], hashes
    for length in (1, 2):
        runs = runs[:-1] * _MIX + hashes[length:]
        inside = words.place[length:] >= length
        rows.append(words.row[length:][inside])
        features.append(runs[inside])
    return np.concatenate(rows), np.concatenate(features)


def _crossed(one: Words, ours: Hashes, two: Words, theirs: Hashes) -> Cells:
    """Pair each early word of one text with each of the other."""
    sizes = np.bincount(two.row, minlength=two.texts)
    repeats = np.minimum(sizes, _CROSSED_WORDS)[one.row] * (one.place < _CROSSED_WORDS)
    left = np.repeat(np.arange(len(one.row)), repeats)
    offset = np.arange(len(left)) - np.repeat(repeats.cumsum() - repeats, repeats)
    right = (sizes.cumsum() - sizes)[one.row[left]] + offset
    return one.row[left], ours[left] * _MIX + theirs[right]


class Features:
    """The features that a sample of pairs has use for, and its `matrix`. No label is looked at."""

    def __init__(self, pairs: pd.DataFrame) -> None:
        words = Words.of(pairs["utterance"]), Words.of(pairs["counterpart"])
        counts = pd.Series(np.concatenate([side.hashes for side in words])).value_counts()
        self._common = counts.index[counts >= _COMMON_SHARE * len(pairs)]
        blocks = self._blocks(*words)
        self._columns, self._weights, start = [], [], 0
        for block, _ in blocks:
            uses = np.bincount(block.indices, minlength=1 << _BITS)
            kept = uses >= 2
            self._columns.append(np.where(kept, kept.cumsum() - 1 + start, -1).astype(np.int32))
            self._weights.append(np.sqrt(np.log((len(pairs) + 1) / uses[kept])))
            start += int(kept.sum())
        self.matrix = self._combine(blocks)

    def of(self, pairs: pd.DataFrame) -> Any:
        """Return the features of other pairs, as a sparse matrix."""
        return self._combine(
            self._blocks(Words.of(pairs["utterance"]), Words.of(pairs["counterpart"]))
        )

    def _shape(self, words: Words, other: Words) -> Hashes:
        """Reduce each rare word to whether the other text has it too."""
        common = pd.Index(words.hashes).isin(self._common)
        return np.where(common, words.hashes, words.also_in(other).astype(np.uint64) + np.uint64(1))

    def _blocks(self, utterances: Words, counterparts: Words) -> list[tuple[Any, float]]:
        shapes = self._shape(utterances, counterparts), self._shape(counterparts, utterances)
        stems = pd.util.hash_array(utterances.vocabulary.str[:4].to_numpy(object))[utterances.code]
        weighted: list[tuple[Cells, float]] = [
            (_ngrams(utterances, utterances.hashes), 1.0),
            (_ngrams(counterparts, counterparts.hashes), 0.5),
            (_crossed(utterances, utterances.hashes, counterparts, counterparts.hashes), 1.0),
            (_ngrams(utterances, shapes[0]), 0.7),
            (_crossed(utterances, shapes[0], counterparts, shapes[1]), 0.7),
            ((utterances.row, stems), 0.5),
            (
                _ngrams(
                    counterparts,
                    np.where(counterparts.also_in(utterances), np.uint64(1), counterparts.hashes),
                ),
                0.5,
            ),
        ]
        blocks = []
        for (row, feature), weight in weighted:
            column = ((feature * _MIX) >> np.uint64(64 - _BITS)).astype(np.int32)
            cells = (np.ones(len(row), np.float32), (row.astype(np.int32), column))
            blocks.append((csr_array(cells, shape=(utterances.texts, 1 << _BITS)), weight))
        return blocks

    def _combine(self, blocks: list[tuple[Any, float]]) -> Any:
        """Scale each block to the length of its weight, and put them side by side."""
        weights, parts = np.concatenate([*self._weights, [0.0]]), []
        for (block, weight), columns in zip(blocks, self._columns, strict=True):
            row = np.repeat(np.arange(block.shape[0], dtype=np.int32), np.diff(block.indptr))
            column = columns[block.indices]
            row, column = row[column >= 0], column[column >= 0]
            lengths = np.sqrt(np.bincount(row, weights[column] ** 2, block.shape[0]))
            parts.append((weights[column] * weight / np.maximum(lengths, 1e-9)[row], row, column))
        data, row, column = map(np.concatenate, zip(*parts, strict=True))
        return csr_array((data, (row, column)), shape=(blocks[0][0].shape[0], len(weights)))
