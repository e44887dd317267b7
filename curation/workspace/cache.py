"""What is kept in data/work/, each stamped with everything that it was made from.

Nothing heavy is imported until a table is needed, so that a kept answer comes quickly. What cannot
be kept is passed over: a read-only workspace is only slower.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import orjson

from curation.core.errors import CurateError
from curation.core.files import atomic_write, checksum, is_data, write_file
from curation.workspace.paths import Workspace

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

STATE_FILES = (
    "curation.toml",
    "data/raw/[!.]*/*",
    "data/annotations/*.jsonl",
    "data/annotations/judgments/*.jsonl",
)
PREDICTION_FILES = "data/predictions/*.parquet"
MODEL_FILES = ("data/work/*.words.parquet", "data/work/*.pretrained.parquet")
RANKING_FILES = (*STATE_FILES, PREDICTION_FILES, *MODEL_FILES)
_STAMP = b"curate.stamp"


@cache
def _code() -> str:
    """A digest of the package, so that no other version's work is trusted."""
    package = Path(__file__).parents[1]
    files = sorted([*package.rglob("*.py"), *package.glob("*/templates/*.*")])
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def stamp_of(*inputs: object) -> str:
    return sha256(orjson.dumps([_code(), inputs])).hexdigest()


def stamp_of_files(workspace: Workspace, *patterns: str) -> str:
    """By their content, since a copy or a checkout keeps no times."""
    root = workspace.root
    paths = sorted(filter(is_data, chain.from_iterable(map(root.glob, patterns))))
    return stamp_of([(ascii(str(path.relative_to(root))), checksum(path)) for path in paths])


def path_of(workspace: Workspace, name: str) -> Path:
    return workspace.work / f"{name}.parquet"


def open_table(workspace: Workspace, name: str, stamp: str) -> "pq.ParquetFile | None":
    """None if it is missing or stale. Reading a damaged part of it raises an error."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with suppress(OSError, ValueError, pa.ArrowException):
        file = pq.ParquetFile(path_of(workspace, name), page_checksum_verification=True)
        if (file.schema_arrow.metadata or {}).get(_STAMP) == stamp.encode():
            return file
    return None


def recall(workspace: Workspace, name: str, stamp: str) -> "pa.Table | None":
    """A stored table; None if it is missing, stale or damaged."""
    import pyarrow as pa

    if file := open_table(workspace, name, stamp):
        with suppress(OSError, ValueError, pa.ArrowException), file:
            return file.read().replace_schema_metadata()
    return None


def write_table(
    file: IO[bytes], stamp: str, parts: Iterable["pa.Table"], rows: int | None = None
) -> None:
    """With `rows`, it is stored that many at a time, each with the range of its first column."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rest = iter(parts)
    schema = (first := next(rest)).schema.with_metadata({_STAMP: stamp})
    with pq.ParquetWriter(
        file,
        schema,
        write_page_checksum=True,
        write_statistics=schema.names[:1] if rows else False,
        use_dictionary=[one.name for one in schema if pa.types.is_dictionary(one.type)],
    ) as writer:
        for part in chain([first], rest):
            writer.write_table(part.cast(schema), rows)


def keep(workspace: Workspace, name: str, stamp: str, table: "pa.Table") -> None:
    with suppress(CurateError), atomic_write(path_of(workspace, name)) as file:
        write_table(file, stamp, [table])


def recall_value(workspace: Workspace, name: str, stamp: str) -> Any:
    """A stored JSON value; None if it is missing, stale or damaged."""
    with suppress(OSError, ValueError, TypeError):
        seal, value = orjson.loads((workspace.work / f"{name}.json").read_bytes())
        return value if seal == stamp_of(stamp, value) else None
    return None


def keep_value(workspace: Workspace, name: str, stamp: str, value: object) -> None:
    with suppress(CurateError, TypeError):
        write_file(workspace.work / f"{name}.json", orjson.dumps([stamp_of(stamp, value), value]))
