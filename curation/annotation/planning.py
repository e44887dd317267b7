"""What a round will take before anything is sent: votes, hours and the size of its audit."""

from bisect import bisect_left
from os import PathLike
from pathlib import Path

from curation.core.decoding import decode
from curation.core.errors import CurateError
from curation.core.files import read_bytes
from curation.stats.estimate import proportion
from curation.workspace.record import Record

_GUESSED_SECONDS = 20.0
_TIMED_VOTES = 20
_LARGEST_AUDIT = 10_000_000


def seconds_per_vote(stored: Record) -> float:
    """Return the median time of the votes so far, or a guess while few have been timed."""
    timed = stored.judgments.rows(columns=["seconds"])["seconds"].dropna()
    return float(timed.median()) if len(timed) >= _TIMED_VOTES else _GUESSED_SECONDS


def require_rate(rate: float | None) -> None:
    if rate is not None and not 0 <= rate < float("inf"):
        raise CurateError("--rate is the pay for an hour, from 0 up.")


def audit_size(margin: float, error_rate: float) -> int:
    """Return a sample size whose exact 95% interval is at most twice `margin` wide.

    That holds if the sample's share of errors turns out to be `error_rate`, or further from a half.
    """
    if not (0 < margin < 0.5 and 0 <= error_rate <= 1):
        raise CurateError("Give --audit-margin and --error-rate as shares: 0.05 is five points.")

    def is_enough(size: int) -> bool:
        found = proportion(error_rate * size, size)
        return (found.high or 1) - (found.low or 0) <= 2 * margin

    return bisect_left(range(_LARGEST_AUDIT), True, lo=1, key=is_enough)


def read_guidelines(file: str | PathLike[str]) -> str:
    path = Path(file).expanduser()
    if not (text := decode(read_bytes(path), path.name)[0].replace("\r\n", "\n").strip()):
        raise CurateError(f"{path.name} is empty. Write the guidelines in it, as Markdown.")
    return text
