"""Unpack gzip and zip in memory, within the size limits. No member's name is used as a path."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from curation.core import limits
from curation.core.errors import CurateError

_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, OverflowError)
_CHUNK_BYTES = 1 << 20


def decompress_gzip(data: bytes, name: str) -> bytes:
    """Return the data unpacked if it is gzipped, and otherwise as it is."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(packed := BytesIO(data)) as stream:
            while stream.read(_CHUNK_BYTES):  # Measure it before giving it any memory.
                limits.check_unpacked(stream.tell(), packed.tell(), name)
        return gzip.decompress(data)
    except _DAMAGE:
        raise CurateError(f"{name} is a damaged or cut-short gzip. Copy it again.") from None


def _check_zip_size(archive: ZipFile, packed: int, name: str) -> None:
    """Check the size that an archive states, and then its real size, since it may lie."""
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()), packed, name)
    size = 0
    for member in map(copy, archive.infolist()):
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise BadZipFile  # The other methods cannot be unpacked a little at a time.
        member.file_size = 1 << 62
        with archive.open(member) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                limits.check_unpacked(size := size + len(chunk), packed, name)


@contextmanager
def opened_zip(data: bytes, name: str, damaged: str) -> Iterator[ZipFile]:
    """Open a zip archive that is within the limits. `damaged` is the message if it is broken."""
    try:
        with ZipFile(BytesIO(data)) as archive:
            _check_zip_size(archive, len(data), name)
            yield archive
    except _DAMAGE:
        raise CurateError(damaged) from None
