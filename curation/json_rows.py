"""A table's rows as JSON, made a column at a time.

The ids in the human record are digests of these bytes, so they must never change.
"""

from collections.abc import Iterator

import orjson
import pyarrow as pa
import pyarrow.compute as pc

_CHUNK_ROWS = 50_000


def _json_cells(column: pa.Array) -> pa.Array:
    """Each cell as orjson writes it."""
    if pa.types.is_string(column.type):
        special = pc.match_substring_regex(column, r'["\\\x00-\x1f]').fill_null(False)
        plain = pc.binary_join_element_wise('"', column, '"', "")
    elif pa.types.is_list(column.type):
        special = pc.greater(pc.list_value_length(column), 0).fill_null(False)
        plain = pc.if_else(column.is_valid(), "[]", None)
    else:
        coded = column.dictionary_encode()
        return _dumped(coded.dictionary).take(coded.indices)
    return pc.replace_with_mask(plain, special, _dumped(column.filter(special)))


def _dumped(cells: pa.Array) -> pa.Array:
    return pa.array([orjson.dumps(cell) for cell in cells.to_pylist()], pa.string())


def encode(table: pa.Table) -> Iterator[pa.Array]:
    """Each row as a JSON object without its nulls, some at a time."""
    for start in range(0, len(table), _CHUNK_ROWS):
        chunk = table.slice(start, _CHUNK_ROWS)
        pairs = [
            pc.binary_join_element_wise(
                orjson.dumps(name).decode() + ":", _json_cells(column.combine_chunks()), ""
            )
            for name, column in zip(chunk.column_names, chunk.columns, strict=True)
            if column.null_count < len(column)
        ]
        inner = pc.binary_join_element_wise(*pairs, ",", null_handling="skip")
        yield pc.binary_join_element_wise("{", inner, "}", "")
