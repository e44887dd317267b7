"""Notices and progress. Both go to the `curation` logger, which the command line prints."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("curation")


def notice(message: str) -> None:
    """Tell the user of something that did not stop the work."""
    logger.warning("%s", message)


@contextmanager
def collecting_notices() -> Iterator[list[str]]:
    """The notices that are given meanwhile. The user still gets them."""
    notices: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            notices.append(record.getMessage())
        return True

    logger.addFilter(collect)
    try:
        yield notices
    finally:
        logger.removeFilter(collect)


def step(message: str) -> None:
    """Say what is being worked on."""
    logger.info("%s", message)


def count(number: int, noun: str) -> str:
    """`1 vote`, `1,200 votes`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
