"""Notices and progress. Both go to the `curation` logger, which the command line prints."""

import logging

logger = logging.getLogger("curation")


def notice(message: str) -> None:
    """Tell the user of something that did not stop the work."""
    logger.warning("%s", message)


def step(message: str) -> None:
    """Say what is being worked on."""
    logger.info("%s", message)


def count(number: int, noun: str) -> str:
    """Put a number before its noun, as in `1 vote` and `1,200 votes`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
