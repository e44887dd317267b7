"""Words of many texts at once, as numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Scripts without spaces are taken a character at a time.
_APART = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}?!,])"


@dataclass(frozen=True)
class Words:
    """Every word of some texts, in order and in lower case. `?`, `!`, `,` and `n't` are words."""

    row: NDArray[np.int64]
    code: NDArray[np.int64]
    vocabulary: pd.Index
    texts: int

    @classmethod
    def of(cls, texts: pd.Series) -> "Words":
        which, distinct = pd.factorize(texts.fillna(""))
        cells = pc.utf8_lower(pa.array(distinct, pa.large_string()))
        for pattern, replacement in (
            ("’", "'"),
            (_APART, r" \1 "),
            (r"(n't|'s|'m|'re|'ve|'ll|'d)\b", r" \1"),
            (r"[^\pL\pM\pN_'?!, ]+|(^| )'+( |$)", " "),
        ):
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        lists = pa.chunked_array(pa.table([pc.ascii_split_whitespace(cells)], ["w"])["w"])
        lists = lists.combine_chunks().take(which)
        flat = lists.flatten().dictionary_encode()
        code = np.asarray(flat.indices, np.int64)
        vocabulary = pd.Index(flat.dictionary.to_pylist(), dtype="str")
        filled = np.asarray(vocabulary != "")[code]
        row = np.asarray(lists.value_parent_indices(), np.int64)
        return cls(row[filled], code[filled], vocabulary, len(texts))

    @cached_property
    def hashes(self) -> NDArray[np.uint64]:
        """Return a number for each word that is the same in every text and every run."""
        return np.asarray(pd.util.hash_array(self.vocabulary.to_numpy(object))[self.code])

    @cached_property
    def place(self) -> NDArray[np.int64]:
        """Return each word's position in its text."""
        sizes = np.bincount(self.row, minlength=self.texts)
        return np.asarray(np.arange(len(self.row)) - (sizes.cumsum() - sizes)[self.row])

    def among(self, words: list[str]) -> NDArray[np.bool_]:
        return np.asarray(self.vocabulary.isin(words)[self.code])

    def keys(self, hashes: NDArray[np.uint64] | None = None) -> NDArray[np.uint64]:
        """Return a number for each word in each row, to find the words that two columns share."""
        return (self.hashes if hashes is None else hashes) + self.row.astype(np.uint64)

    def also_in(self, other: "Words") -> NDArray[np.bool_]:
        """Return whether each word is in the same row of another column."""
        return np.asarray(pd.Index(self.keys()).isin(other.keys()))
