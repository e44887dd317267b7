"""A table's rows as JSON, made a column at a time.

The ids in the human record are digests of these bytes, so they must never change.
"""

from collections.abc import Iterator

import orjson
import pyarrow as pa
import pyarrow.compute as pc

_CHUNK_ROWS = 50_000


def _pairs(name: str, column: pa.Array) -> pa.Array:
    """Write `"name":value` for each cell as orjson does, once for each distinct cell."""
    key = orjson.dumps(name).decode() + ":"
    if pa.types.is_list(column.type):
        filled = pc.greater(pc.list_value_length(column), 0).fill_null(False)
        empty = pc.if_else(column.is_valid(), "[]", None)
        lists = pc.replace_with_mask(empty, filled, _dumped(column.filter(filled)))
        return pc.binary_join_element_wise(key, lists, "")
    encoded = column.dictionary_encode()
    if pa.types.is_string((distinct := encoded.dictionary).type):
        escaped = pc.match_substring_regex(distinct, r'["\\\x00-\x1f]')
        quoted = pc.binary_join_element_wise('"', distinct, '"', "")
        written = pc.replace_with_mask(quoted, escaped, _dumped(distinct.filter(escaped)))
    else:
        written = _dumped(distinct)
    return pc.binary_join_element_wise(key, written, "").take(encoded.indices)


def _dumped(cells: pa.Array) -> pa.Array:
    return pa.array([orjson.dumps(cell) for cell in cells.to_pylist()], pa.string())


def encode(table: pa.Table) -> Iterator[pa.Array]:
    """Yield each row as a JSON object without its nulls, some at a time."""
    for start in range(0, len(table), _CHUNK_ROWS):
        chunk = table.slice(start, _CHUNK_ROWS)
        pairs = [
            _pairs(name, column.combine_chunks())
            for name, column in zip(chunk.column_names, chunk.columns, strict=True)
            if column.null_count < len(column)
        ]
        inner = pc.binary_join_element_wise(*pairs, ",", null_handling="skip")
        yield pc.binary_join_element_wise("{", inner, "}", "")
