"""gzip and zip, unpacked in memory and within the limits. No member's name is ever a path."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from io import BytesIO
from typing import IO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from curation.core import limits
from curation.core.errors import CurateError

_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, OverflowError)


def without_gzip(data: bytes, name: str) -> bytes:
    """The data as it is, unless it is gzipped."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(packed := BytesIO(data)) as stream:
            limits.check_streams([cast(IO[bytes], stream)], packed.tell, name)
        return gzip.decompress(data)
    except _DAMAGE:
        raise CurateError(f"{name} is a damaged or cut-short gzip. Copy it again.") from None


def _true_streams(archive: ZipFile) -> Iterator[IO[bytes]]:
    for member in map(copy, archive.infolist()):
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise BadZipFile  # The other methods cannot be unpacked a little at a time.
        member.file_size = 1 << 62
        yield archive.open(member)


@contextmanager
def opened_zip(data: bytes, name: str, damaged: str) -> Iterator[ZipFile]:
    """`damaged` is the message for an archive that cannot be read."""
    try:
        archive = ZipFile(BytesIO(data))
        limits.check_unpacked(sum(one.file_size for one in archive.infolist()), len(data), name)
        limits.check_streams(_true_streams(archive), data.__len__, name)
        with archive:
            yield archive
    except _DAMAGE:
        raise CurateError(damaged) from None
