"""Bytes to text, in whatever encoding a file was saved."""

import codecs
import re
import unicodedata

from curation.core.errors import CurateError, quoted
from curation.core.messages import notice

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What Excel saves as "CSV" in Western Europe and the Americas, on Windows and on a Mac.
_WESTERN = ("cp1252", "mac_roman")
_ELSEWHERE = (
    "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "koi8_r",
    "cp932", "euc_jp", "gb18030", "big5", "cp949", "cp850",
)  # fmt: skip
_SAMPLE = 200_000
_FENCE = re.compile(r"```\w*(?=\r?\n)")


def decode(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text of a file, and its encoding. A guessed encoding comes with a notice."""
    chosen = encoding or _evident(data) or "utf-8"
    try:
        text = data.decode(chosen)
    except LookupError:
        raise CurateError(
            f"There is no encoding {quoted(chosen)}. Give one such as utf-8 or cp1252."
        ) from None
    except UnicodeError as error:
        guess = None if encoding or _evident(data) else _guess(data)
        if guess is None:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise CurateError(
                f"{name}, line {line}: this is not {chosen} text. "
                "Save the file as UTF-8, or name its encoding with --encoding."
            ) from None
        text, chosen = data.decode(guess), guess
        example = re.search(r"\w{0,20}[^\x00-\x7f]+\w{0,20}", text)
        notice(
            f"{name} is not UTF-8 and was read as {guess}, which gives "
            f"{quoted(example[0] if example else '')}. If that is wrong, save it as UTF-8 or "
            "give --encoding."
        )
    text = text.rstrip("\x00\x1a")
    if "\x00" in text:
        raise CurateError(
            f"{name}, line {text.count(chr(10), 0, text.index(chr(0))) + 1}: this is not text. "
            "Save the table as CSV, xlsx, JSON Lines or Parquet."
        )
    return text.replace("\ufeff", ""), chosen


def strip_code_fence(text: str) -> str:
    """Without the Markdown fence that a chat's answer comes in. Lines keep their numbers."""
    if (opening := _FENCE.match(text)) and (closed := text.rstrip()).endswith("\n```"):
        return closed[opening.end() : -3]
    return text


def _evident(data: bytes) -> str | None:
    """The encoding that a byte-order mark, or UTF-16's zero bytes, give away."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:200]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _guess(data: bytes) -> str | None:
    lenient = data.decode("utf-8", errors="replace")
    damaged = lenient.count("\ufffd")
    if len(lenient) - len(lenient.encode("ascii", errors="ignore")) - damaged >= 2 * damaged:
        return None  # UTF-8 with a stray byte: any other reading would garble the rest.
    # A detector has too little to go on in mostly English text, so Western readings go first.
    for encoding in _WESTERN:
        try:
            if _looks_western(data.decode(encoding)[:_SAMPLE]):
                return encoding
        except UnicodeError:
            continue
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=[*_WESTERN, *_ELSEWHERE]).best()
    return best.encoding if best else None


def _looks_western(text: str) -> bool:
    """Whether accents and symbols stand where Western European writing puts them."""
    runs = list(re.finditer(r"[^\x00-\x7f]+", text))
    odd = 0
    for run in runs:
        before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
        letters = [char for char in run[0] if unicodedata.category(char) in ("Ll", "Lu")]
        inside = before.isalpha() and after.isalpha()
        odd += (
            len(letters) > 2
            or len(run[0]) > 4
            or (before.islower() and run[0][0].isupper())
            or (
                inside and any(char not in letters and char not in "’‘´–—…·\xa0" for char in run[0])
            )
        )
    return odd <= len(runs) / 10
