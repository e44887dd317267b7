"""JSON, JSON Lines, Parquet and pandas tables."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa

from curation.errors import CurateError
from curation.frames import chunked, strings, values
from curation.tables.cells import as_text
from curation.tables.decode import decode
from curation.tables.table import Table, from_columns

_GAP = re.compile(r"[\s,\x1e]*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f'the key "{next(k for k in keys if keys.count(k) > 1)}" stands twice')
    return found


# Fractions stay as they were typed: the id 1.10 is not 1.1.
_DECODER = json.JSONDecoder(parse_float=str, strict=False, object_pairs_hook=_object)


def json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each top-level JSON value of a text, with the line that it starts on."""
    position, line = 0, 1
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line += gap[0].count("\n")
        try:
            value, position = _DECODER.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            fault = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
            raise CurateError(
                f"{name}, line {getattr(error, 'lineno', line)}: this is not valid JSON "
                f"({getattr(error, 'msg', fault)}). The file may be cut short; mend that line "
                "or export the file again."
            ) from None
        yield line, value
        line += text.count("\n", gap.end(), position)


def json_document(data: bytes, name: str) -> Any:
    """The one JSON value in a file."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(data)
    found = [value for _, value in json_values(decode(data, name)[0], name)]
    if len(found) != 1:
        raise CurateError(f"{name} is {'not one JSON value' if found else 'empty'}. Copy it again.")
    return found[0]


def json_lines(data: bytes, name: str) -> list[tuple[int, Any]]:
    """The values in a JSON Lines file, each with its line."""
    with suppress(orjson.JSONDecodeError):
        return list(enumerate(map(orjson.loads, data.splitlines()), 1))
    return list(json_values(decode(data, name)[0], name))


def parse_json(text: str, name: str) -> Table:
    rows = list(json_values(text, name))
    how = "JSON Lines"
    if len(rows) == 1:
        rows, how = list(enumerate(_unwrap(rows[0][1]), 1)), "JSON"
    columns: dict[str, list[str]] = {}
    for position, (number, row) in enumerate(rows):
        if not isinstance(row, dict):
            raise CurateError(
                f'{name}, row {number}: expected an object such as {{"id": "1", "label": "yes"}}. '
                "Save the table with one object for each row."
            )
        for key, value in row.items():
            if key not in columns:
                columns[key] = [""] * len(rows)
            columns[key][position] = str(value).lower() if type(value) is bool else as_text(value)
    try:
        cells = [strings(column) for column in columns.values()]
    except UnicodeEncodeError:
        raise CurateError(
            f"{name} holds half of a Unicode surrogate pair (\\ud800 to \\udfff). "
            "Remove it, or export the file again."
        ) from None
    return from_columns(name, list(columns), cells, [row for row, _ in rows if cells], how)


def _unwrap(document: Any) -> list[Any]:
    """The rows of a JSON document, in the shapes that pandas and most exports write."""
    if isinstance(document, list):
        if document and all(isinstance(row, list) for row in document):
            document = {"columns": document[0], "data": document[1:]}
        else:
            return document
    if not isinstance(document, dict) or not document:
        return [document]
    parts = list(document.values())
    if isinstance(names := document.get("columns"), list) and "data" in document:
        return [
            dict(zip(map(as_text, names), row, strict=True))
            if isinstance(row, list) and len(row) == len(names)
            else row
            for row in document["data"]
        ]
    tables = [part for part in parts if isinstance(part, list) and part]
    tables = [part for part in tables if all(isinstance(row, dict) for row in part)]
    if len(tables) == 1:
        return tables[0]
    if all(isinstance(part, dict) for part in parts):
        if all(key.isdigit() for part in parts for key in part):
            keys = dict.fromkeys(key for part in parts for key in part)
            return [{name: part.get(key) for name, part in document.items()} for key in keys]
        return (
            _unwrap(parts[0]) if len(parts) == 1 else [{"id": k} | v for k, v in document.items()]
        )
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return [document]


def _text_column(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
        return pd.Series(column.cast(pa.large_string()).fill_null(""), dtype="str")
    return strings([as_text(cell) for cell in column.to_pylist()])


def parse_parquet(data: bytes, name: str) -> Table:
    import pyarrow.parquet as pq

    try:
        stored = pq.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise CurateError(
            f"{name} cannot be opened as Parquet ({error}). It may be cut short; save it again."
        ) from None
    # `datasets` stores a label as its class index, and the names in the file's metadata.
    about = json.loads((stored.schema.metadata or {}).get(b"huggingface", b"{}"))
    features = about.get("info", {}).get("features", {})
    header, columns = [], []
    for title, column in zip(stored.column_names, stored.columns, strict=True):
        cells = _text_column(column)
        if isinstance(feature := features.get(title), dict) and "names" in feature:
            classes = {str(index): label for index, label in enumerate(feature["names"])}
            cells = cells.replace(classes | {"-1": ""})
        header.append("" if title.startswith("__index_level_") else title)
        columns.append(cells)
    return from_columns(name, header, columns, np.arange(1, len(stored) + 1), "Parquet")


def from_frame(frame: pd.DataFrame) -> Table:
    """A pandas table as a table of text. A named index counts as a column."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [
        strings([as_text(cell) for cell in values(column)])
        if column.dtype == object
        else _text_column(chunked(column))
        for _, column in frame.items()
    ]
    header = [str(name) for name in frame.columns]
    rows = np.arange(1, len(frame) + 1 if columns else 1)
    return from_columns("the table", header, columns, rows, "a pandas table")
