"""Read JSON and JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson
import pandas as pd
import pyarrow as pa

from curation.core import limits
from curation.core.columns import text_series
from curation.core.decoding import decode, strip_code_fence
from curation.core.errors import CurateError, quoted
from curation.tables.archives import decompress_gzip
from curation.tables.cells import as_text
from curation.tables.table import Table, from_columns

_SURROGATE = re.compile("[\ud800-\udfff]")
_GAP = re.compile(r"[\s,\x1e]*")


def _make_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} stands twice")
    return members


# Fractions stay as they were typed: the id 1.10 is not 1.1.
_DECODER = json.JSONDecoder(parse_float=str, strict=False, object_pairs_hook=_make_object)


def _read_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Yield each top-level JSON value of a text, after the line that it starts on."""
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
        if escapes and _SURROGATE.search(json.dumps(value, ensure_ascii=False)):
            raise CurateError(
                f"{name}, line {line}: it holds half of a Unicode surrogate pair (\\ud800 to "
                "\\udfff). Remove it, or export the file again."
            )
        yield line, value
        line += text.count("\n", gap.end(), position)


def json_document(data: bytes, name: str) -> Any:
    """Return the one JSON value in a file, which may be gzipped."""
    data = decompress_gzip(data, name)
    with suppress(orjson.JSONDecodeError):
        limits.check_nesting(document := orjson.loads(data), name)
        return document
    values = [value for _, value in json_lines(data, name)]
    if len(values) != 1:
        raise CurateError(
            f"{name} is {'not one JSON value' if values else 'empty'}. Copy it again."
        )
    return values[0]


def json_lines(data: bytes, name: str) -> list[tuple[int, Any]]:
    """Return the values in a JSON Lines file, each after the number of its line."""
    return list(_read_values(strip_code_fence(decode(data, name)[0]), name))


def parse_json(text: str, name: str) -> Table:
    """Read a table from JSON Lines, or from one JSON document."""
    rows, how = list(_read_values(text, name)), "JSON Lines"
    if len(rows) == 1:
        rows, how = list(enumerate(_find_rows(rows[0][1], name), 1)), "JSON"
    for number, row in rows:
        if not isinstance(row, dict):
            raise CurateError(
                f'{name}, row {number}: expected an object such as {{"id": "1", "label": "yes"}}. '
                "Save the table with one object for each row."
            )
    keys = list(dict.fromkeys(key for _, row in rows for key in row))
    limits.check_shape(len(rows), len(keys), name)
    columns = [text_series([_format_value(row.get(key)) for _, row in rows]) for key in keys]
    return from_columns(name, keys, columns, how, [number for number, _ in rows] if keys else None)


def _format_value(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else as_text(value)


def _find_rows(document: Any, name: str) -> list[Any]:
    """Return the rows of a JSON document, in the shapes that pandas and most exports write."""
    match document:
        case [[*header], *rows] if all(isinstance(row, list) for row in rows):
            return _find_rows({"columns": header, "data": rows}, name)
        case [*rows]:
            return rows
        case {"columns": [*header], "data": [*rows]}:
            return [
                dict(zip(map(as_text, header), row, strict=True))
                if isinstance(row, list) and len(row) == len(header)
                else row
                for row in rows
            ]
    if not isinstance(document, dict) or not document:
        return [document]
    parts = list(document.values())
    lists = [part for part in parts if isinstance(part, list)]
    tables = [part for part in lists if part and all(isinstance(row, dict) for row in part)]
    if len(tables) == 1:
        return tables[0]
    if len(lists) == len(parts) and len(set(map(len, lists))) == 1:  # A list for each column.
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if not all(isinstance(part, dict) for part in parts):
        return [document]
    keys = dict.fromkeys(key for part in parts for key in part)
    if all(key.isdigit() for key in keys):  # An object for each column, keyed by row number.
        limits.check_shape(len(keys), len(parts), name)
        return [{title: part.get(key) for title, part in document.items()} for key in keys]
    if len(parts) == 1:
        return _find_rows(parts[0], name)
    return [{"id": key} | row for key, row in document.items()]


def to_text_column(column: pa.ChunkedArray) -> pd.Series:
    """Return an Arrow column as text, with "" for what is missing."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
        return pd.Series(column.cast(pa.large_string()).fill_null(""), dtype="str")
    return text_series([as_text(cell) for cell in column.to_pylist()])
