"""Parquet files."""

import json
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curation.core import limits
from curation.core.errors import CurateError
from curation.tables.structured import text_column
from curation.tables.table import Table, from_columns


def _size(cells: pa.Array) -> int:
    """Once each use of a text has its own copy."""
    if pa.types.is_dictionary(cells.type) and not pa.types.is_primitive(cells.type.value_type):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    if pa.types.is_struct(cells.type):
        return sum(map(_size, cells.flatten()))
    return _size(cells.values) if pa.types.is_nested(cells.type) else int(cells.nbytes)


def _read(data: bytes, name: str) -> pa.Table:
    import pyarrow.parquet as pq

    about = pq.read_metadata(pa.BufferReader(data))
    leaves = range(about.num_columns)
    # Not by each column's own metadata: where that is damaged, asking for it aborts the process.
    groups = [*map(about.row_group, range(about.num_row_groups))]
    limits.check_shape(sum(group.num_rows for group in groups), len(leaves), name)
    limits.check_unpacked(sum(group.total_byte_size for group in groups), len(data), name)
    texts = [
        leaf.path for leaf in map(about.schema.column, leaves) if leaf.physical_type == "BYTE_ARRAY"
    ]
    coded = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts)
    size = 0
    for at in range(about.num_row_groups):
        columns = coded.read_row_group(at).columns
        size += sum(_size(chunk) for column in columns for chunk in column.chunks)
        limits.UNPACKED.check(size, name)
    stored = pq.ParquetFile(pa.BufferReader(data)).read()
    stored.validate(full=True)
    return stored


def _class_names(stored: pa.Table, title: str) -> dict[str, str]:
    """`datasets` stores a label as its class index, and the names in the file's metadata."""
    with suppress(ValueError, TypeError, KeyError):
        features = json.loads(stored.schema.metadata[b"huggingface"])["info"]["features"]
        return {str(at): str(label) for at, label in enumerate(features[title]["names"])} | {
            "-1": ""
        }
    return {}


def parse_parquet(data: bytes, name: str) -> Table:
    try:
        stored = _read(data, name)
        titles, columns = stored.column_names, [*map(text_column, stored.columns)]
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        if isinstance(error, MemoryError):
            raise
        raise CurateError(
            f"{name} cannot be opened as Parquet ({error}). It may be cut short; save it again."
        ) from None
    columns = [
        cells.replace(names) if (names := _class_names(stored, title)) else cells
        for title, cells in zip(titles, columns, strict=True)
    ]
    header = ["" if title.startswith("__index_level_") else title for title in titles]
    return from_columns(
        name, header, columns, np.arange(len(stored) if columns else 0) + 1, "Parquet"
    )
