"""Tables in data/work/, each stamped with everything that it was made from."""

from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from curation.errors import CurateError
from curation.files import replacing
from curation.workspace.paths import Workspace

_STAMP = b"curate.stamp"


@cache
def _code() -> str:
    """A digest of the package, so that no other version's work is trusted."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def stamp_of(*inputs: object) -> str:
    return sha256(orjson.dumps([_code(), inputs])).hexdigest()


def recall(workspace: Workspace, name: str, stamp: str) -> pa.Table | None:
    """A stored table; None if it is missing, stale or damaged."""
    with (
        suppress(OSError, ValueError, pa.ArrowException),
        pq.ParquetFile(workspace.work / f"{name}.parquet", page_checksum_verification=True) as file,
    ):
        if (file.schema_arrow.metadata or {}).get(_STAMP) == stamp.encode():
            return file.read().replace_schema_metadata()
    return None


def keep(workspace: Workspace, name: str, stamp: str, table: pa.Table) -> None:
    """Store a table if that is possible: a read-only workspace is only slower."""
    with suppress(CurateError), replacing(workspace.work / f"{name}.parquet") as file:
        stamped = table.replace_schema_metadata({_STAMP: stamp})
        pq.write_table(
            stamped, file, write_page_checksum=True, write_statistics=False, use_dictionary=False
        )
