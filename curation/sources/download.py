"""Fetch a corpus's pinned files."""

import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from curation.core.errors import CurateError
from curation.core.messages import step
from curation.sources.corpus import Corpus, Pin, RawFile

MIRROR = "CURATE_MIRROR"
ATTEMPTS = 3
_TIMEOUT_SECONDS = 30
_FIRST_WAIT_SECONDS = 0.5


class _Progress:
    """A progress display with the methods of a tqdm bar that pooch calls."""

    def __init__(self, name: str) -> None:
        self.name, self.total, self.done = name, 0, 0

    def update(self, size: int) -> None:
        self.done += size
        of = f" of {self.total / 1e6:.1f}" if self.total else ""
        step(f"Downloading {self.name}: {self.done / 1e6:.1f}{of} MB")

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        step(f"Downloaded {self.name}")


def _status_of(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _is_transient(error: BaseException) -> bool:
    """Return whether another attempt could succeed. A wrong checksum is a `ValueError`."""
    status = _status_of(error) or 500
    return isinstance(error, OSError | ValueError) and (status >= 500 or status in (408, 429))


def download(corpus: Corpus, pin: Pin) -> RawFile:
    """Download a pinned file and verify its checksum, retrying after a transient failure."""
    import pooch
    from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_incrementing

    pooch.get_logger().setLevel(logging.ERROR)
    mirror = os.environ.get(MIRROR, "").rstrip("/")
    url = f"{mirror}/{corpus.name}/{quote(pin.name)}" if mirror else pin.url
    try:
        for attempt in Retrying(
            retry=retry_if_exception(_is_transient),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_incrementing(_FIRST_WAIT_SECONDS, 2 * _FIRST_WAIT_SECONDS),
            reraise=True,
        ):
            with attempt, TemporaryDirectory() as folder:
                step(f"Downloading {pin.name}")
                progress = _Progress(pin.name)
                fetch = pooch.HTTPDownloader(progress, chunk_size=1 << 17, timeout=_TIMEOUT_SECONDS)
                path = pooch.retrieve(url, f"sha256:{pin.sha256}", "file", folder, downloader=fetch)
                return RawFile(pin.name, Path(path).read_bytes())
    except OSError as error:
        status = _status_of(error)
        cause = f"the server answered {status}" if status else "the connection failed"
    except ValueError:
        cause = "its checksum differs from the pinned one"
    # A mirror's address may hold a password, so it is not shown.
    raise CurateError(
        f"{pin.name} could not be downloaded{f' from {MIRROR}' if mirror else ''}: {cause}. "
        f"Nothing was changed. Get {corpus.title}'s files another way (this one is {pin.url}), "
        f"then run: curate import {corpus.name} --from FOLDER"
    )
