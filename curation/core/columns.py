"""Columns of text in Arrow and pandas, with no change of type and no Python object for each."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from curation.core.text import WITH_POINT

_CODED = pa.dictionary(pa.int32(), pa.large_string())


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Lists stay in Arrow memory, where a million of them are cheap."""
    frame: pd.DataFrame = table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_list(kind) else None
    )
    return frame


def to_arrow(frame: pd.DataFrame, schema: pa.Schema) -> pa.Table:
    """The schema's columns of a frame, with no trace of pandas in the metadata."""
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
    """A column as Python values, with None for what is missing."""
    if column.dtype == object:
        return [None if cell is pd.NA or cell != cell else cell for cell in column]
    listed: list[Any] = pa.array(column, from_pandas=True).to_pylist()
    return listed


def to_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as dictionaries that JSON can hold."""
    names = [str(name) for name in frame.columns]
    columns = [to_list(frame[name]) for name in frame.columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def select_rows(frame: pd.DataFrame, wanted: pd.Series | NDArray[np.bool_]) -> pd.DataFrame:
    """The wanted rows, with no copy if they stand together."""
    at = np.flatnonzero(wanted)
    together = len(at) and at[-1] - at[0] + 1 == len(at)
    return frame.iloc[at[0] : at[-1] + 1] if together else frame.take(at)


def to_user_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame for users: rows numbered from 0, and lists as Python lists."""
    frame = from_categorical(frame).reset_index(drop=True)
    lists = [name for name in frame.columns if isinstance(frame[name].dtype, pd.ArrowDtype)]
    return frame.assign(**{name: pd.Series(to_list(frame[name]), dtype=object) for name in lists})


def text_series(cells: Iterable[str | bytes | None], index: pd.Index | None = None) -> pd.Series:
    """A column of text, whose type does not depend on what it holds."""
    return pd.Series(pa.array(cells, pa.large_string()), index=index, dtype="str")


def list_series(cells: Any, index: pd.Index | None = None) -> pd.Series:
    """A column of lists of text."""
    kind = pa.list_(pa.string())
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells, kind)), index=index)


def to_categorical(*parts: pd.Series | pa.ChunkedArray) -> pd.Series:
    """Columns of text, one after the other, as a categorical one that sorts as text does.

    Where few texts repeat millions of times, it takes a tenth of the memory and the time.
    """
    chunks = [
        chunk.dictionary_encode().cast(_CODED)
        for part in parts
        for chunk in (to_chunked(part) if isinstance(part, pd.Series) else part).chunks
    ]
    whole = _joined(chunks)
    order = pc.sort_indices(whole.dictionary)
    codes = np.append(np.argsort(order), -1).astype(np.int32)[whole.indices.fill_null(-1)]
    texts = pd.Index(pd.Series(whole.dictionary.take(order), dtype="str"))
    return pd.Series(pd.Categorical.from_codes(codes, texts))


def _joined(chunks: list[pa.Array]) -> pa.DictionaryArray:
    """Older versions of Arrow drop empty chunks, and then cannot join none."""
    nothing = pa.array([], pa.string()).dictionary_encode().cast(_CODED)
    return pa.concat_arrays(
        pa.chunked_array(chunks, _CODED).unify_dictionaries().chunks or [nothing]
    )


def is_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def from_categorical(frame: pd.DataFrame) -> pd.DataFrame:
    """With plain text in place of each coded column."""
    names = [str(name) for name, column in frame.items() if is_categorical(column)]
    return frame.assign(**{name: to_text_series(frame[name]) for name in names})


def to_text_series(column: pd.Series) -> pd.Series:
    return pd.Series(to_chunked(column).cast(pa.large_string()), column.index, dtype="str")


def to_chunked(column: pd.Series) -> pa.ChunkedArray:
    """pandas gives an array for some columns, and a chunked one for others."""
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


def replace_cells(column: pd.Series, at: ArrayLike, cells: pd.Series) -> pd.Series:
    """A column with other cells at some positions. pandas cannot assign to every Arrow column."""
    order = np.arange(len(column))
    order[np.asarray(at)] = len(column) + np.arange(len(cells))
    both: pd.Series = pd.concat([column, cells], ignore_index=True)
    return both.take(order).set_axis(column.index)


def strip_float_suffixes(column: pd.Series) -> pd.Series:
    """What `whole` gives for each cell."""
    return column.str.replace(f"^{WITH_POINT}$", r"\1", regex=True)


def unify_spelling(column: pd.Series, key: Callable[[str], str | None]) -> pd.Series:
    """Give texts with one key their commonest spelling. A text with no key becomes missing."""
    spelling: dict[str | None, str | None] = {None: None}
    counts = column.value_counts()
    for _, text in sorted(zip((-counts).tolist(), counts.index.tolist(), strict=True)):
        spelling.setdefault(key(text), text)
    return map_distinct(column, lambda text: spelling[key(text)])


def positions(wanted: pd.Series, among: pd.Series | Sequence[str]) -> NDArray[np.int64]:
    """Where each wanted text first stands in `among`, or -1."""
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
    """Like `isin`, which makes a Python object of each of the `others`. What is missing is not."""
    return positions(wanted, others) >= 0
