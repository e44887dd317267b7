"""Turn a file's bytes into text, in whatever encoding it was saved."""

import re
from itertools import islice

from curation.core.errors import CurateError, join_names, quoted
from curation.core.messages import notice

# The other Latin code pages are left out, or Muñoz in cp1252 would be read as Muńoz.
_USUAL_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252",
    "mac_roman", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "koi8_r", "cp932",
    "euc_jis_2004", "gb18030", "big5hkscs", "cp949",
)  # fmt: skip
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_WORD = re.compile(r'[^ \t\r\n,;|"]+')
_FENCE = re.compile(r"```\w*(?=\r?\n)")


def decode(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """Return a file's text, without byte-order marks, and the name of its encoding.

    With no `encoding`, chardet picks one, and a notice shows the words that depend on a guess.
    """
    chosen = encoding or _detect_encoding(data)
    try:
        text = data.decode(chosen).rstrip("\x00\x1a").replace("\ufeff", "")
    except LookupError:
        raise CurateError(
            f"There is no encoding {quoted(chosen)}. Give one such as utf-8 or cp1252."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise CurateError(
            f"{name}, line {line}: this is not {chosen} text. "
            "Save the file as UTF-8, or name its encoding with --encoding."
        ) from None
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise CurateError(
            f"{name}, line {line}: this is not text. "
            "Save the table as CSV, xlsx, JSON Lines or Parquet."
        )
    if not encoding and chosen not in ("utf-8", "utf-16", "utf-32") and not text.isascii():
        notice(
            f"{name} is not UTF-8 and was read as {chosen}, which gives {_sample_words(text)}. "
            "If that is wrong, save it as UTF-8 or give --encoding, such as --encoding cp1252."
        )
    return text, chosen


def _detect_encoding(data: bytes) -> str:
    """Return chardet's answer, under the name to report and to store with a table."""
    import chardet

    result = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_USUAL_ENCODINGS, compat_names=False
    )
    # ASCII is UTF-8. With control characters in it, chardet names any code page, or none.
    name = result["encoding"] or "utf-8"
    is_ascii = data.isascii() and not name.startswith("utf-16")
    return "utf-8" if is_ascii or name == "utf-8-sig" else name


def _sample_words(text: str) -> str:
    """List up to eight words that between them show the text's characters outside ASCII."""
    places = {match[0]: match.start() for match in islice(_NOT_ASCII.finditer(text), 10_000)}
    words = (
        word
        for char, at in places.items()
        for word in _WORD.findall(text, max(at - 20, 0), at + 20)
        if char in word
    )
    return join_names(map(quoted, dict.fromkeys(words)), 8)


def strip_code_fence(text: str) -> str:
    """Remove the Markdown fence around a text copied from a chat. Lines keep their numbers."""
    if (opening := _FENCE.match(text)) and (closed := text.rstrip()).endswith("\n```"):
        return closed[opening.end() : -3]
    return text
