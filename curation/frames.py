"""Moving between Arrow and pandas without changing a type."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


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


def values(column: pd.Series) -> list[Any]:
    """A column as Python values, with None for what is missing."""
    if column.dtype == object:
        return [None if cell is pd.NA or cell != cell else cell for cell in column]
    listed: list[Any] = pa.array(column, from_pandas=True).to_pylist()
    return listed


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as dictionaries that JSON can hold."""
    names = [str(name) for name in frame.columns]
    columns = [values(frame[name]) for name in frame.columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def plain(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame for users: rows numbered from 0, and lists as Python lists."""
    frame = frame.reset_index(drop=True)
    lists = [name for name in frame.columns if isinstance(frame[name].dtype, pd.ArrowDtype)]
    return frame.assign(**{name: pd.Series(values(frame[name]), dtype=object) for name in lists})


def strings(cells: Iterable[str | None], index: pd.Index | None = None) -> pd.Series:
    """A column of text, whose type does not depend on what it holds."""
    return pd.Series(pa.array(cells, pa.large_string()), index=index, dtype="str")


def string_lists(cells: Any, index: pd.Index | None = None) -> pd.Series:
    """A column of lists of text."""
    kind = pa.list_(pa.string())
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells, kind)), index=index)


def map_distinct(column: pd.Series, function: Callable[[str], str | None]) -> pd.Series:
    """Apply a function of text once per distinct value. What is missing stays missing."""
    codes, distinct = pd.factorize(column)
    mapped = strings([*(function(cell) for cell in distinct.tolist()), None])
    return mapped.take(codes).set_axis(column.index)


def one_spelling(column: pd.Series, key: Callable[[str], str | None]) -> pd.Series:
    """Give texts with one key their commonest spelling. A text with no key becomes missing."""
    spelling: dict[str | None, str | None] = {None: None}
    counts = column.value_counts()
    for _, text in sorted(zip((-counts).tolist(), counts.index.tolist(), strict=True)):
        spelling.setdefault(key(text), text)
    return map_distinct(column, lambda text: spelling[key(text)])


def positions(wanted: pd.Series, among: pd.Series | Sequence[str]) -> NDArray[np.int64]:
    """Where each wanted text first stands in `among`, or -1."""
    found = pc.index_in(
        pa.array(wanted, pa.large_string(), from_pandas=True),
        value_set=pa.array(among, pa.large_string(), from_pandas=True),
        skip_nulls=True,
    )
    return np.asarray(found.fill_null(-1), dtype=np.int64)
