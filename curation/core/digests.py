"""Digests and distinct keys, for millions of rows at once."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curation.core.columns import is_in, replace_cells, text_series, to_chunked
from curation.core.text import SEPARATOR, digest

_CHUNK_ROWS = 200_000


def count_earlier(keys: pd.Series | NDArray[Any]) -> NDArray[np.int64]:
    """Count, for each row, the earlier rows that have its key."""
    codes, distinct = pd.factorize(keys, use_na_sentinel=False)
    if len(distinct) == len(codes):
        return np.zeros(len(codes), np.int64)
    return np.array(pd.Series(codes).groupby(codes).cumcount(), np.int64)


def number_repeats(keys: pd.Series, taken: pd.Series | None = None) -> pd.Series:
    """Make keys distinct: a repeat gets `-2`, then `-3`, passing over any that is in use."""
    taken, earlier = text_series([]) if taken is None else taken, count_earlier(keys)
    if not len(at := np.flatnonzero((earlier > 0) | (in_use := is_in(keys, taken)))):
        return keys
    repeated, number = keys.take(at), earlier[at] + in_use[at] + 1
    used = pd.concat([keys, taken])
    used = used[used.str.contains("-", regex=False)]
    while (clash := is_in(numbered := repeated + "-" + number.astype(str), used)).any():
        number += pd.Series(clash).groupby(repeated.array).cummax().to_numpy()
    return replace_cells(keys, at, numbered)


def strip_repeat_numbers(ids: pd.Series) -> pd.Series:
    """Undo `number_repeats`, for keys that have no hyphen of their own."""
    return ids.str.replace("-.*", "", regex=True)


def digest_rows(parts: Sequence[Any]) -> pd.Series:
    """Return a digest of each row of some columns of text, joined by the separator."""
    table = pa.table([pa.array(part) for part in parts], ["part"] * len(parts))
    found: list[str] = []
    between = pa.scalar(SEPARATOR, pa.large_string())
    for start in range(0, len(table), _CHUNK_ROWS):
        texts = pc.binary_join_element_wise(*table.slice(start, _CHUNK_ROWS).columns, between)
        found += map(digest, texts.to_pylist())
    return text_series(found, parts[0].index)


def digest_of_sorted(texts: pd.Series | pa.ChunkedArray, between: str = "") -> str:
    """Return the SHA-256 of some texts, sorted and joined."""
    column = (to_chunked(texts) if isinstance(texts, pd.Series) else texts).combine_chunks()
    total, order = sha256(), pc.array_sort_indices(column)
    for start in range(0, len(order), _CHUNK_ROWS):
        some = column.take(order[start : start + _CHUNK_ROWS]).to_pylist()
        total.update(((between if start else "") + between.join(some)).encode())
    return total.hexdigest()
