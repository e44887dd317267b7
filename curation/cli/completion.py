"""What the shell offers for a name. It reads a few small files, and nothing here may fail."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import typer

_ROUND = re.compile(r'"name":"([\w.-]+)"')
_SAFE = re.compile(r"\w[\w.-]*")


def _data(context: typer.Context) -> Path:
    return Path(context.find_root().params.get("folder") or "").expanduser() / "data"


def _names(context: typer.Context, pattern: str) -> list[str]:
    return sorted(path.name for path in _data(context).glob(pattern) if _SAFE.fullmatch(path.name))


def sources(context: typer.Context) -> list[str]:
    return _names(context, "raw/*")


def versions(context: typer.Context) -> list[str]:
    return [*_names(context, "curated/*"), "latest"]


def rounds(context: typer.Context) -> list[str]:
    found = [name.removesuffix(".jsonl") for name in _names(context, "annotations/judgments/*")]
    with suppress(OSError, ValueError):
        found += _ROUND.findall((_data(context) / "annotations/rounds.jsonl").read_text("utf-8"))
    return sorted(set(found))


def labels() -> list[str]:
    from curation.core.tasks.registry import ALL_LABELS

    return list(ALL_LABELS)


def flags() -> list[str]:
    from curation.core.schema import FLAGS

    return list(FLAGS)


def one_of(*choices: str) -> Callable[[], list[str]]:
    return lambda: list(choices)
