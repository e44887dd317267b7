"""JSON, JSON Lines and pandas tables."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa

from curation.core import limits
from curation.core.columns import text_series, to_chunked, to_list
from curation.core.decoding import decode, strip_code_fence
from curation.core.errors import CurateError, quoted
from curation.tables.archives import without_gzip
from curation.tables.cells import as_text
from curation.tables.table import Table, from_columns

_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_GAP = re.compile(r"[\s,\x1e]*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} stands twice")
    return found


# Fractions stay as they were typed: the id 1.10 is not 1.1.
_DECODER = json.JSONDecoder(parse_float=str, strict=False, object_pairs_hook=_object)


def json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each top-level JSON value of a text, with the line that it starts on."""
    position, line, escapes = 0, 1, "\\ud" in text or "\\uD" in text
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line += gap[0].count("\n")
        try:
            value, position = _DECODER.raw_decode(text, gap.end())
        except RecursionError:
            raise limits.NESTING.error(f"{name}, line {line}") from None
        except ValueError as error:
            raise CurateError(
                f"{name}, line {getattr(error, 'lineno', line)}: this is not valid JSON "
                f"({getattr(error, 'msg', error)}). The file may be cut short; mend that line "
                "or export the file again."
            ) from None
        if position - gap.end() > 2 * limits.NESTING.most:
            limits.check_nesting(value, f"{name}, line {line}")
        if escapes and _HALF_A_PAIR.search(json.dumps(value, ensure_ascii=False)):
            raise CurateError(
                f"{name}, line {line}: it holds half of a Unicode surrogate pair (\\ud800 to "
                "\\udfff). Remove it, or export the file again."
            )
        yield line, value
        line += text.count("\n", gap.end(), position)


def json_document(data: bytes, name: str) -> Any:
    """The one JSON value in a file."""
    data = without_gzip(data, name)
    with suppress(orjson.JSONDecodeError):
        limits.check_nesting(document := orjson.loads(data), name)
        return document
    found = [value for _, value in json_values(strip_code_fence(decode(data, name)[0]), name)]
    if len(found) != 1:
        raise CurateError(f"{name} is {'not one JSON value' if found else 'empty'}. Copy it again.")
    return found[0]


def json_lines(data: bytes, name: str) -> list[tuple[int, Any]]:
    """The values in a JSON Lines file, each with its line."""
    with suppress(orjson.JSONDecodeError):
        rows = list(map(orjson.loads, data.splitlines()))
        limits.check_nesting(rows, name)
        return list(enumerate(rows, 1))
    return list(json_values(strip_code_fence(decode(data, name)[0]), name))


def parse_json(text: str, name: str) -> Table:
    rows = list(json_values(text, name))
    how = "JSON Lines"
    if len(rows) == 1:
        rows, how = list(enumerate(_unwrap(rows[0][1], name), 1)), "JSON"
    keys = {key for _, row in rows if isinstance(row, dict) for key in row}
    limits.check_shape(len(rows), len(keys), name)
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
    cells = [text_series(column) for column in columns.values()]
    return from_columns(name, list(columns), cells, [row for row, _ in rows if cells], how)


def _unwrap(document: Any, name: str) -> list[Any]:
    """The rows of a JSON document, in the shapes that pandas and most exports write."""
    if isinstance(document, list):
        if document and all(isinstance(row, list) for row in document):
            document = {"columns": document[0], "data": document[1:]}
        else:
            return document
    if not isinstance(document, dict) or not document:
        return [document]
    parts = list(document.values())
    if isinstance(names := document.get("columns"), list) and isinstance(
        document.get("data"), list
    ):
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
            limits.check_shape(len(keys), len(parts), name)
            return [{title: part.get(key) for title, part in document.items()} for key in keys]
        return (
            _unwrap(parts[0], name)
            if len(parts) == 1
            else [{"id": k} | v for k, v in document.items()]
        )
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return [document]


def text_column(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
        return pd.Series(column.cast(pa.large_string()).fill_null(""), dtype="str")
    return text_series([as_text(cell) for cell in column.to_pylist()])


def from_frame(frame: pd.DataFrame) -> Table:
    """A pandas table as a table of text. A named index counts as a column."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [
        text_series([as_text(cell) for cell in to_list(column)])
        if column.dtype == object
        else text_column(to_chunked(column))
        for _, column in frame.items()
    ]
    header = [str(name) for name in frame.columns]
    rows = np.arange(1, len(frame) + 1 if columns else 1)
    return from_columns("the table", header, columns, rows, "a pandas table")
