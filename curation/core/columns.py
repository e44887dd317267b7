"""Columns of text in Arrow and pandas, with no change of type and no Python object for each."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from curation.core.text import FLOAT_SUFFIX

_DICTIONARY = pa.dictionary(pa.int32(), pa.large_string())


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Convert a table to pandas. Lists stay in Arrow memory, where they are cheap."""
    frame: pd.DataFrame = table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_list(kind) else None
    )
    return frame


def to_arrow(frame: pd.DataFrame, schema: pa.Schema) -> pa.Table:
    """Convert the schema's columns of a frame, with no trace of pandas in the metadata."""
    columns = [pa.array(frame[column.name], from_pandas=True) for column in schema]
    return pa.table(
        [
            pa.nulls(len(values), column.type)
            if values.null_count == len(values)
            else values.cast(column.type)
            for values, column in zip(columns, schema, strict=True)
        ],
        schema=schema,
    )


def to_list(column: pd.Series) -> list[Any]:
    """Return a column as Python values, with None for what is missing."""
    if column.dtype == object:
        return [None if cell is pd.NA or cell != cell else cell for cell in column]
    listed: list[Any] = pa.array(column, from_pandas=True).to_pylist()
    return listed


def to_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows as dictionaries that JSON can hold."""
    names = [str(name) for name in frame.columns]
    columns = [to_list(frame[name]) for name in frame.columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def select_rows(frame: pd.DataFrame, wanted: pd.Series | NDArray[np.bool_]) -> pd.DataFrame:
    """Return the wanted rows, with no copy if they stand together."""
    at = np.flatnonzero(wanted)
    together = len(at) and at[-1] - at[0] + 1 == len(at)
    return frame.iloc[at[0] : at[-1] + 1] if together else frame.take(at)


def to_user_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Prepare a frame for users: rows numbered from 0, and lists as Python lists."""
    frame = from_categorical(frame).reset_index(drop=True)
    lists = [name for name in frame.columns if isinstance(frame[name].dtype, pd.ArrowDtype)]
    return frame.assign(**{name: pd.Series(to_list(frame[name]), dtype=object) for name in lists})


def text_series(cells: Iterable[str | bytes | None], index: pd.Index | None = None) -> pd.Series:
    """Make a column of text, whose type does not depend on what it holds."""
    return pd.Series(pa.array(cells, pa.large_string()), index=index, dtype="str")


def list_series(cells: Any, index: pd.Index | None = None) -> pd.Series:
    """Make a column of lists of text."""
    kind = pa.list_(pa.string())
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells, kind)), index=index)


def to_share_lists(shares: NDArray[np.float64], widths: NDArray[np.int64]) -> pd.Series:
    """Make a column of lists from the first `widths` of each row. A row of zeros is missing."""
    is_filled = np.asarray(shares.any(axis=1))
    kept = (np.arange(shares.shape[1]) < widths[:, None]) & is_filled[:, None]
    offsets = np.concatenate([[0], kept.sum(axis=1).cumsum()]).astype(np.int32)
    lists = pa.ListArray.from_arrays(offsets, shares[kept], mask=pa.array(~is_filled))
    return pd.Series(pd.arrays.ArrowExtensionArray(lists))


def from_share_lists(column: pd.Series, width: int = 1) -> NDArray[np.float64]:
    """Return a row of at least this width for each list of numbers, filled up with zeros."""
    lists = to_chunked(column).cast(pa.list_(pa.float64())).combine_chunks()
    sizes = np.asarray(pc.list_value_length(lists).fill_null(0))
    matrix = np.zeros((len(lists), max(width, sizes.max(initial=0))))
    matrix[np.arange(matrix.shape[1]) < sizes[:, None]] = np.asarray(lists.flatten())
    return matrix


def has_any(column: pd.Series | pa.ChunkedArray, wanted: Sequence[str]) -> NDArray[np.bool_]:
    """Return whether each list of texts has one of those that are wanted."""
    lists = (to_chunked(column) if isinstance(column, pd.Series) else column).combine_chunks()
    is_hit, found = pc.is_in(lists.flatten(), pa.array(wanted)), np.zeros(len(lists), bool)
    found[np.asarray(pc.list_parent_indices(lists).filter(is_hit))] = True
    return found


def to_categorical(*parts: pd.Series | pa.ChunkedArray) -> pd.Series:
    """Join columns of text end to end, as a categorical column that sorts as text does.

    Where few texts repeat millions of times, it takes a tenth of the memory and the time.
    """
    chunks = [
        chunk.dictionary_encode().cast(_DICTIONARY)
        for part in parts
        for chunk in (to_chunked(part) if isinstance(part, pd.Series) else part).chunks
    ]
    # Older versions of Arrow drop empty chunks, and then cannot join none.
    nothing = pa.array([], pa.string()).dictionary_encode().cast(_DICTIONARY)
    unified = pa.chunked_array(chunks, _DICTIONARY).unify_dictionaries()
    joined = pa.concat_arrays(unified.chunks or [nothing])
    order = pc.sort_indices(joined.dictionary)
    codes = np.append(np.argsort(order), -1).astype(np.int32)[joined.indices.fill_null(-1)]
    texts = pd.Index(pd.Series(joined.dictionary.take(order), dtype="str"))
    return pd.Series(pd.Categorical.from_codes(codes, texts))


def is_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def from_categorical(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn each categorical column back into plain text."""
    names = [str(name) for name, column in frame.items() if is_categorical(column)]
    return frame.assign(**{name: to_text_series(frame[name]) for name in names})


def to_text_series(column: pd.Series) -> pd.Series:
    return pd.Series(to_chunked(column).cast(pa.large_string()), column.index, dtype="str")


def to_chunked(column: pd.Series) -> pa.ChunkedArray:
    """Return a column's Arrow data, always as a chunked array."""
    return pa.table([pa.array(column, from_pandas=True)], ["cells"])["cells"]


def map_distinct(column: pd.Series, function: Callable[[str], str | None]) -> pd.Series:
    """Apply a function of text once per distinct value. What is missing stays missing."""
    codes, distinct = pd.factorize(column)
    mapped = text_series([*(function(cell) for cell in distinct.tolist()), None])
    return (
        (to_categorical(mapped) if is_categorical(column) else mapped)
        .take(codes)
        .set_axis(column.index)
    )


def join_columns(columns: Iterable[pd.Series], between: str) -> pd.Series:
    """Join some columns of text, row by row."""
    joined, *rest = columns
    for cells in rest:
        joined = joined + between + cells
    return joined


def replace_cells(column: pd.Series, at: ArrayLike, cells: pd.Series) -> pd.Series:
    """Return a copy with other cells at some positions, which pandas cannot always assign."""
    order = np.arange(len(column))
    order[np.asarray(at)] = len(column) + np.arange(len(cells))
    both: pd.Series = pd.concat([column, cells], ignore_index=True)
    return both.take(order).set_axis(column.index)


def strip_float_suffixes(ids: pd.Series, before: str = "", after: str = "") -> pd.Series:
    """Turn each `12.0` into `12`. `before` and `after` are patterns for the rest of an id."""
    if not ids.str.contains(FLOAT_SUFFIX).any():  # Looking is much quicker than replacing.
        return ids
    return ids.str.replace(f"^({before}[0-9]+){FLOAT_SUFFIX}({after})$", r"\1\2", regex=True)


def has_float_suffix(ids: pd.Series) -> pd.Series:
    """Return whether each id is written like `12.0`."""
    return strip_float_suffixes(ids) != ids


def unify_spelling(column: pd.Series, key: Callable[[str], str | None]) -> pd.Series:
    """Give texts with one key their commonest spelling. A text with no key becomes missing."""
    spelling: dict[str | None, str | None] = {None: None}
    counts = column.value_counts()
    for _, text in sorted(zip((-counts).tolist(), counts.index.tolist(), strict=True)):
        spelling.setdefault(key(text), text)
    return map_distinct(column, lambda text: spelling[key(text)])


def positions(wanted: pd.Series, among: pd.Series | Sequence[str]) -> NDArray[np.int64]:
    """Return where each wanted text first stands in `among`, or -1."""
    if is_categorical(wanted):
        each = np.append(positions(pd.Series(wanted.cat.categories, dtype="str"), among), -1)
        return np.asarray(each[wanted.cat.codes])
    held = among if isinstance(among, pd.Series) else text_series(among)
    found = pc.index_in(
        to_chunked(wanted).cast(pa.large_string()),
        value_set=to_chunked(held).cast(pa.large_string()),
        skip_nulls=True,
    )
    return np.asarray(found.fill_null(-1), dtype=np.int64)


def is_in(wanted: pd.Series, others: pd.Series) -> NDArray[np.bool_]:
    """Return whether each text is among the `others`, with less memory than `isin` takes."""
    return positions(wanted, others) >= 0
