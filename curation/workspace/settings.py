"""curation.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import orjson

from curation.errors import CurateError, unknown
from curation.schema import SPLITS, Policy, Shares
from curation.tables import read_bytes
from curation.tables.decode import decode
from curation.workspace.paths import Workspace


@dataclass(frozen=True, kw_only=True)
class SourceNotes:
    """What the card says of a source: `[sources.NAME]`."""

    description: str | None = None
    license: str | None = None
    credit: str | None = None
    citation: str | None = None


@dataclass(frozen=True, kw_only=True)
class Settings(Policy):
    sources: dict[str, SourceNotes] = field(default_factory=dict)


def load_settings(workspace: Workspace) -> Settings:
    path = workspace.settings
    if not path.exists():
        return Settings()
    text = decode(read_bytes(path), path.name)[0].replace("\r\n", "\n").replace("\r", "\n")
    try:
        return parse_settings(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise CurateError(
            f"{path.name} is not valid TOML: {error}. Mend that line; text goes in straight quotes."
        ) from None
    except CurateError as error:
        raise CurateError(f"{path.name}: {error}") from None


def parse_settings(given: Mapping[str, Any]) -> Settings:
    from pydantic import TypeAdapter, ValidationError

    _require_known(given, Settings)
    if isinstance(given.get("splits"), dict):
        _require_known(given["splits"], Shares)
    if isinstance(sources := given.get("sources"), dict):
        for notes in sources.values():
            if isinstance(notes, dict):
                _require_known(notes, SourceNotes)
    try:
        settings = TypeAdapter(Settings).validate_json(orjson.dumps(given), strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise CurateError(f"{key} = {fault['input']!r}. {fault['msg']}.") from None
    for key in ("min_votes", "min_flags"):
        if getattr(settings, key) < 1:
            raise CurateError(f"{key} = {getattr(settings, key)}. Give a whole number from 1 up.")
    for key in ("confirm_share", "overturn_share"):
        if not 0 <= getattr(settings, key) <= 1:
            raise CurateError(f"{key} = {given[key]}. Give a share from 0 to 1, such as 0.75.")
    shares = [getattr(settings.splits, split) for split in SPLITS] if settings.splits else [1]
    if min(shares) < 0 or abs(sum(shares) - 1) > 0.011:
        raise CurateError(
            "Under [splits], give train, validation and test shares that add up to 1."
        )
    return settings


def _require_known(given: Mapping[str, Any], kind: type) -> None:
    keys = [key.name for key in fields(kind)]
    for key in given:
        if key not in keys:
            raise CurateError(unknown("key", key, keys))
