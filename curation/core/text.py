"""How text is normalised, hashed and compared."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from math import isfinite
from unicodedata import normalize

SEPARATOR = "\x1f"
_NOT_WORD = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d+)([eE][+-]?\d+)?")
WITH_POINT = r"([0-9]+)[.,]0"
_WHOLE = re.compile(WITH_POINT)
_MARKDOWN = re.compile(
    r"[\\`*|~${}]|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])|&(?=\S)|^[#+=-](?![\d.])"
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@lru_cache(maxsize=1 << 16)
def clean(text: str) -> str:
    """NFC, trimmed, with each run of white space as one space."""
    return " ".join(normalize("NFC", text).split())


@lru_cache(maxsize=1 << 10)
def clean_turns(text: str) -> str:
    """Like `clean`, but each turn stays on its own line."""
    return "\n".join(filter(None, map(clean, text.splitlines())))


def digest(text: str, length: int = 16) -> str:
    """The first hex digits of the SHA-256 of `text`."""
    return sha256(text.encode()).hexdigest()[:length]


def fold(name: str) -> str:
    """A header or label without its case, spacing and punctuation: `Item ID ` is `item_id`."""
    return _NOT_WORD.sub("_", normalize("NFKC", name).casefold()).strip("_")


def parse_number(text: str) -> float | None:
    """The number that a text plainly is. `nan`, `1_000` and `1,5` are not."""
    return value if _NUMBER.fullmatch(text) and isfinite(value := float(text)) else None


def header_key(name: str) -> str:
    """What the spellings of a header share: `ItemID` and `Item Id` are both `itemid`."""
    return fold(name).replace("_", "")


def strip_float_suffix(value: object) -> str:
    """As text, with `12.0` as `12`, which is what pandas and some spreadsheets make of an id."""
    text = str(value)
    return found[1] if (found := _WHOLE.fullmatch(text)) else text


def annotator_key(name: str) -> str:
    """What identifies an annotator: `Ann`, `ann ` and `Ann.` are one person."""
    return clean(normalize("NFKC", name)).casefold().rstrip(".")


def escape_controls(text: str) -> str:
    """Spell out control characters, so that text cannot drive a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def escape_markdown(text: str) -> str:
    """Text that stays text on one line of Markdown, in a table or out of it."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", escape_controls(" ".join(text.split())))
    return escaped.replace("<", "&lt;").replace(">", "&gt;")


def numbered(keys: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Make keys distinct: a repeat gets `-2`, then `-3`, passing over any that is in use."""
    keys = list(keys)
    used, given = set(taken), set(keys)
    if len(given) == len(keys) and used.isdisjoint(given):
        return keys
    repeats: Counter[str] = Counter()
    distinct = []
    for key in keys:
        free = key
        while free in used or (free != key and free in given):
            repeats[key] += 1
            free = f"{key}-{repeats[key] + 1}"
        used.add(free)
        distinct.append(free)
    return distinct
