"""curation.toml."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any

from curation.core import limits
from curation.core.decoding import decode, strip_code_fence
from curation.core.errors import CurateError, unknown_name
from curation.core.files import read_bytes
from curation.core.schema import SPLITS, Policy, SplitShares
from curation.workspace.paths import Workspace

_KEY_PART = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+') *+\. *+"""
_DEEP_KEY = re.compile(rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}){{{limits.NESTING.most}}}")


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
    text = (
        decode(read_bytes(path, limits.SETTINGS), path.name)[0]
        .replace("\r\n", "\n")
        .replace("\r", "\n")
    )
    try:
        if _DEEP_KEY.search(text):  # The parser's memory grows with the square of a key's depth.
            raise RecursionError
        given = _parse(strip_code_fence(text))
    except RecursionError:
        raise limits.NESTING.error(path.name) from None
    except ValueError as error:
        raise CurateError(
            f"{path.name} is not valid TOML: {error}. Mend that line; text goes in straight quotes."
        ) from None
    limits.check_nesting(given, path.name)
    try:
        return parse_settings(given)
    except CurateError as error:
        raise CurateError(f"{path.name}: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)
    return tomllib.loads(text.replace("\xa0", " "))  # As copied from a web page.


def parse_settings(given: Mapping[str, Any]) -> Settings:
    from pydantic import TypeAdapter, ValidationError

    _require_known(given, Settings)
    if isinstance(given.get("splits"), dict):
        _require_known(given["splits"], SplitShares)
    if isinstance(sources := given.get("sources"), dict):
        for notes in sources.values():
            if isinstance(notes, dict):
                _require_known(notes, SourceNotes)
    try:
        settings = TypeAdapter(Settings).validate_json(json.dumps(given, default=str), strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        quotes = fault["type"] in ("int_type", "float_type", "bool_type")
        hint = " Write it without quotes." * (quotes and isinstance(fault["input"], str))
        raise CurateError(f"{key} = {fault['input']!r:.200}. {fault['msg']}.{hint}") from None
    for key in ("min_votes", "min_flags"):
        if not 1 <= getattr(settings, key) < 2**31:
            raise CurateError(f"{key} = {getattr(settings, key)}. Give a whole number from 1 up.")
    for key in ("confirm_share", "overturn_share"):
        if not 0 <= getattr(settings, key) <= 1:
            raise CurateError(f"{key} = {given[key]}. Give a share from 0 to 1, such as 0.75.")
    shares = [getattr(settings.splits, split) for split in SPLITS] if settings.splits else [1]
    if not (min(shares) >= 0 and abs(sum(shares) - 1) <= 0.011):
        raise CurateError(
            "Under [splits], give train, validation and test shares that add up to 1."
        )
    if settings.splits and abs(settings.splits.seed) >= 2**63:
        raise CurateError("Under [splits], give a seed of up to 18 digits.")
    return settings


def _require_known(given: Mapping[str, Any], kind: type) -> None:
    keys = [key.name for key in fields(kind)]
    for key in given:
        if key not in keys:
            raise CurateError(unknown_name("key", key, keys))
