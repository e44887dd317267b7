"""Results in data/work/, each stamped with all that it was made from, so that none is stale.

A result that cannot be stored is passed over: a read-only workspace is only slower.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from itertools import chain
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from curation.core.errors import CurateError
from curation.core.files import atomic_write, checksum, is_data
from curation.workspace.paths import Workspace

_STAMP = b"curate.stamp"


@cache
def _digest_code() -> str:
    """Return a digest of the package, so that no other version's work is trusted."""
    package = Path(__file__).parents[1]
    files = sorted([*package.rglob("*.py"), *package.rglob("templates/*.*")])
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _stamp(inputs: object) -> bytes:
    described = orjson.dumps([_digest_code(), inputs], option=orjson.OPT_SORT_KEYS)
    return sha256(described).hexdigest().encode()


def checksums(workspace: Workspace, *patterns: str) -> dict[str, str]:
    """Describe some files by their content, since a copy or a checkout keeps no times."""
    paths = filter(is_data, chain.from_iterable(map(workspace.root.glob, patterns)))
    return {ascii(str(path.relative_to(workspace.root))): checksum(path) for path in paths}


def get(workspace: Workspace, name: str, inputs: object) -> pa.Table | None:
    """Return a stored table, or None if it is missing, damaged or made from other `inputs`."""
    path = workspace.work / f"{name}.parquet"
    with (
        suppress(OSError, ValueError, pa.ArrowException),
        pq.ParquetFile(path, page_checksum_verification=True) as file,
    ):
        if (file.schema_arrow.metadata or {}).get(_STAMP) == _stamp(inputs):
            return file.read().replace_schema_metadata()
    return None


def put(workspace: Workspace, name: str, inputs: object, table: pa.Table) -> None:
    """Store a table with the `inputs` that it was made from, which are any JSON value."""
    with suppress(CurateError), atomic_write(workspace.work / f"{name}.parquet") as file:
        pq.write_table(
            table.replace_schema_metadata({_STAMP: _stamp(inputs)}),
            file,
            write_page_checksum=True,
            write_statistics=False,
            use_dictionary=[one.name for one in table.schema if pa.types.is_dictionary(one.type)],
        )


def cached(
    workspace: Workspace, name: str, inputs: Callable[[], object], build: Callable[[], pa.Table]
) -> pa.Table:
    """Return the stored table, or build and store it.

    Readers take no lock, so `inputs` is called again afterwards, and a table whose inputs changed
    while it was built is not stored.
    """
    if (table := get(workspace, name, before := inputs())) is None:
        table = build()
        if inputs() == before:
            put(workspace, name, before, table)
    return table
