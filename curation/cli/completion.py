"""Shell completion of names. It reads only a few small files, and must never fail."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import typer

from curation.core.tasks.registry import ALL_LABELS

Completer = Callable[..., list[str]]
_ROUND = re.compile(r'"name":"([\w.-]+)"')
_SAFE = re.compile(r"\w[\w.-]*")


def _data(context: typer.Context) -> Path:
    return Path(context.find_root().params.get("folder") or "").expanduser() / "data"


def _names(context: typer.Context, pattern: str) -> list[str]:
    return sorted(path.name for path in _data(context).glob(pattern) if _SAFE.fullmatch(path.name))


def sources(context: typer.Context) -> list[str]:
    """Offer the workspace's sources."""
    return _names(context, "raw/*")


def versions(context: typer.Context) -> list[str]:
    """Offer the workspace's releases."""
    return [*_names(context, "curated/*"), "latest"]


def rounds(context: typer.Context) -> list[str]:
    """Offer the rounds that were planned or that have votes."""
    names = [name.removesuffix(".jsonl") for name in _names(context, "annotations/judgments/*")]
    with suppress(OSError, ValueError):
        names += _ROUND.findall((_data(context) / "annotations/rounds.jsonl").read_text("utf-8"))
    return sorted(set(names))


def flags() -> list[str]:
    from curation.core.schema import FLAGS

    return list(FLAGS)


def one_of(*choices: str) -> Completer:
    """Return a completer that offers fixed choices."""
    return lambda: list(choices)


labels = one_of(*ALL_LABELS)
