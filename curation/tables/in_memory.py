"""Read what a Python program holds: a pandas table, a `Dataset` or `DatasetDict`, or dicts."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from curation.core.columns import text_series, to_chunked, to_list
from curation.core.errors import CurateError
from curation.tables.cells import as_text
from curation.tables.structured import to_text_column
from curation.tables.table import Table, from_columns

NAME = "the table"


def from_frame(frame: pd.DataFrame) -> Table:
    """Turn a pandas table into a table of text. A named index counts as a column."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [
        text_series([as_text(cell) for cell in to_list(column)])
        if column.dtype == object
        else to_text_column(to_chunked(column))
        for _, column in frame.items()
    ]
    return from_columns(NAME, list(map(str, frame.columns)), columns, "a pandas table")


def from_records(rows: Sequence[Mapping[Any, Any]]) -> Table:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = {
        at: pd.Series([row.get(key) for row in rows], dtype=object) for at, key in enumerate(keys)
    }
    return replace(from_frame(pd.DataFrame(cells).set_axis(keys, axis=1)), how="a list of dicts")


def _is_a(source: object, kind: str) -> bool:
    """Test for a class of `datasets`, which is slow to import and is loaded if there is one."""
    return "datasets" in sys.modules and isinstance(source, getattr(sys.modules["datasets"], kind))


def _named(value: Any, feature: Any) -> Any:
    """Put class names in place of indexes, at any depth. `datasets` writes -1 for no label."""
    if isinstance(value, list):
        return [_named(member, getattr(feature, "feature", None)) for member in value]
    if isinstance(value, dict) and isinstance(feature, dict):
        return {key: _named(member, feature.get(key)) for key, member in value.items()}
    if isinstance(value, int) and (names := getattr(feature, "names", None)):
        return names[value] if 0 <= value < len(names) else None if value < 0 else value
    return value


def from_dataset(dataset: Any) -> Table:
    """Turn a `Dataset` into a table of text, with its class names."""
    rows, features = dataset.with_format("arrow")[:], dataset.features
    columns = [
        text_series([as_text(_named(cell, features[name])) for cell in rows[name].to_pylist()])
        if "ClassLabel" in repr(features[name])
        else to_text_column(rows[name])
        for name in rows.column_names
    ]
    classes = {name: kind.names for name, kind in features.items() if hasattr(kind, "names")}
    return replace(from_columns(NAME, rows.column_names, columns, "a Dataset"), classes=classes)


def tables_by_split(source: object) -> dict[str, Table]:
    """Read any table in memory. One that does not say which split it is comes under ""."""
    if isinstance(source, pd.DataFrame):
        return {"": from_frame(source)}
    if _is_a(source, "Dataset"):
        return {str(getattr(source, "split", None) or ""): from_dataset(source)}
    if _is_a(source, "DatasetDict") and isinstance(source, Mapping):
        parts = {str(name): from_dataset(rows) for name, rows in source.items() if len(rows)}
        return parts or {"": from_records([])}
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        return {"": from_records(source)}
    raise CurateError(
        f"This {type(source).__name__} is not a table. Give a file's path, a pandas table, a "
        "Dataset, "
        "a DatasetDict or a list of dicts."
    )


def from_memory(source: object) -> Table:
    """Read any table in memory as one. Several splits are told apart by a column `split`."""
    if len(parts := tables_by_split(source)) == 1:
        return next(iter(parts.values()))
    frames = (
        pd.DataFrame(
            {"split": name}
            | dict(zip(part.header, map(part.column, range(len(part.header))), strict=True))
        )
        for name, part in parts.items()
    )
    return replace(from_frame(pd.concat(frames, ignore_index=True)), how="a DatasetDict")
