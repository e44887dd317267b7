"""Fetch a corpus's pinned files."""

import logging
import os
import time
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
    """The part of a tqdm bar that pooch calls."""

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


def download(corpus: Corpus, pin: Pin) -> RawFile:
    """The pinned file, whole and with the right checksum, or an error."""
    import pooch

    pooch.get_logger().setLevel(logging.ERROR)
    mirror = os.environ.get(MIRROR, "").rstrip("/")
    url = f"{mirror}/{corpus.name}/{quote(pin.name)}" if mirror else pin.url
    for attempt in range(ATTEMPTS):
        time.sleep(_FIRST_WAIT_SECONDS * (2**attempt - 1))
        step(f"Downloading {pin.name}")
        fetch = pooch.HTTPDownloader(
            progressbar=_Progress(pin.name), chunk_size=1 << 17, timeout=_TIMEOUT_SECONDS
        )
        try:
            with TemporaryDirectory() as folder:
                path = pooch.retrieve(url, f"sha256:{pin.sha256}", "file", folder, downloader=fetch)
                return RawFile(pin.name, Path(path).read_bytes())
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"the server answered {status}" if status else "the connection failed"
            if status and status < 500 and status not in (408, 429):
                break
        except ValueError:
            cause = "what arrived has another checksum than the pinned one"
    # A mirror's address may hold a password, so it is not shown.
    raise CurateError(
        f"{pin.name} could not be downloaded{f' from {MIRROR}' if mirror else ''}: {cause}. "
        f"Nothing was changed. Get {corpus.title}'s files another way (this one is {pin.url}), "
        f"then run: curate import {corpus.name} --from FOLDER"
    )
