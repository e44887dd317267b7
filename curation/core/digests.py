"""Digests and distinct keys for millions of rows at once."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curation.core.columns import is_in, replace_cells, text_series, to_chunked
from curation.core.text import SEPARATOR, numbered

_CHUNK_ROWS = 200_000


def count_earlier(keys: pd.Series | NDArray[Any]) -> NDArray[np.int64]:
    """How many rows before each have its key."""
    codes, distinct = pd.factorize(keys, use_na_sentinel=False)
    if len(distinct) == len(codes):
        return np.zeros(len(codes), np.int64)
    return np.asarray(pd.Series(codes).groupby(codes).cumcount(), np.int64)


def _by_opening(texts: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The order of some texts by their first eight bytes, and where in it those are shared.

    Numbers sort ten times faster than texts, and few digests open alike.
    """
    padding, nothing = (pa.scalar(text, pa.large_binary()) for text in (bytes(8), b""))
    padded = pc.binary_join_element_wise(texts.cast(pa.large_binary()), padding, nothing)
    openings = pc.binary_slice(padded, 0, 8).cast(pa.binary(8)).view(pa.uint64())
    numbers = np.asarray(openings).view(">u8").astype(np.uint64)
    numbers, shared = numbers[order := np.argsort(numbers)], np.zeros(len(texts), bool)
    shared[1:] = (alike := numbers[1:] == numbers[:-1])
    shared[:-1] |= alike
    return order, shared


def sorted_order(texts: pa.Array) -> NDArray[np.int64]:
    """The positions that sort some texts. Equal ones keep their order."""
    order, shared = _by_opening(texts)
    tied = np.sort(order[shared])
    order[shared] = tied[np.asarray(pc.sort_indices(texts.take(tied)))]
    return order


def number_repeats(keys: pd.Series, taken: pd.Series | None = None) -> pd.Series:
    """What `numbered` gives, for millions of keys that have no hyphen of their own."""
    distinct, repeats = keys, np.zeros(len(keys), np.int64)
    order, shared = _by_opening(to_chunked(keys).combine_chunks())
    tied = np.sort(order[shared])
    repeats[tied] = count_earlier(keys.take(tied))
    if repeats.any():
        endings = text_series(["", *(f"-{number + 2}" for number in range(repeats.max()))])
        distinct = keys + endings.take(repeats).array
    if taken is not None and len(taken) and (clash := is_in(distinct, taken)).any():
        again = is_in(keys, keys[clash])
        theirs = taken[is_in(strip_repeat_numbers(taken), keys[clash])]
        free = text_series(numbered(keys[again].tolist(), theirs.tolist()))
        distinct = replace_cells(distinct, np.flatnonzero(again), free)
    return distinct


def strip_repeat_numbers(ids: pd.Series) -> pd.Series:
    """The keys that `numbered_texts` made some ids from."""
    return ids.str.replace("-.*", "", regex=True)


def digests(parts: Sequence[Any]) -> pd.Series:
    """What `digest` gives for each row of some columns of text, joined by the separator."""
    table, found = pa.table([pa.array(part) for part in parts], ["part"] * len(parts)), []
    between = pa.scalar(SEPARATOR, pa.large_string())
    for start in range(0, len(table), _CHUNK_ROWS):
        texts = pc.binary_join_element_wise(*table.slice(start, _CHUNK_ROWS).columns, between)
        found += [
            sha256(text).hexdigest()[:16] for text in texts.cast(pa.large_binary()).to_pylist()
        ]
    return text_series(found, parts[0].index)


def digest_of_sorted(texts: pd.Series | pa.ChunkedArray, between: str = "") -> str:
    """The SHA-256 of some texts, sorted and joined."""
    column = (to_chunked(texts) if isinstance(texts, pd.Series) else texts).combine_chunks()
    digest = sha256()
    order = sorted_order(column)
    for start in range(0, len(order), _CHUNK_ROWS):
        some = column.take(order[start : start + _CHUNK_ROWS]).to_pylist()
        digest.update((between * bool(start) + between.join(some)).encode())
    return digest.hexdigest()
