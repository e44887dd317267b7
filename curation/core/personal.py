"""What is personal: the one rule on headers, on values, and on the names of known people."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from curation.core.text import annotator_key, fold

ROLES = (
    "annotator", "worker", "rater", "coder", "judge", "observer", "labeler", "labeller", "reviewer",
    "user", "participant", "respondent",
)  # fmt: skip
"""What a person who votes is called in a header."""
_OTHERS = (
    "author|adjudicator|recipient|turker|mturk|prolific|subject_?id|assignment_?id|session_?id|"
    "response_?id|external_?reference"
)
_OF_A_THING = "file|model|data_?set|source|task|label|class|category|subset|split|corpus|type"
_HEADER = re.compile(
    rf"(?:^|_)(?:{'|'.join(ROLES)}|{_OTHERS}|e_?mail|note|comment|remark|feedback|ip_?addr|phone_?n)"
    r"|(?:^|_)(?:(?:first|last|full|given|family|sur|nick|user)?names?|initials|login|handle|pid|ip"
    r"|address|phone|postcode|zip|birth|dob|latitude|longitude)(?:$|_)|_by$|^(?:by|who)$"
)
_VALUE = re.compile(
    r"\w@[\w-]+\.\w"
    r"|(?<![\w.])(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|1?\d?\d)(?![\w.]\d|\w)"
    r"|(?i:\b(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}\b|\b[0-9a-f]{4}:(?:[0-9a-f]{1,4}:){0,5}:[0-9a-f])"
    r"|\bA(?=[A-Z]*\d)(?=\d*[A-Z])[0-9A-Z]{11,14}\b"  # A worker on Mechanical Turk.
    r"|\b[56][0-9a-f]{23}\b"  # A participant on Prolific.
    r"|\bR_[0-9A-Za-z]{15}\b"  # A response on Qualtrics.
)
_CONTACT_OR_SECRET = re.compile(
    r"(?i)\bpass(word|code)\b|[?&]\w*(token|key|pwd)=|(?<![\w/.-])\+?(\d[ ()-]{0,2}){9,15}(?![\w/])"
)
_KEY = re.compile(r"""["']([^"']{1,80})["']\s*:""")
_QUOTED = re.compile(r"""["']([^"']{1,200})["']""")


def is_personal_header(header: str) -> bool:
    """Tell whether a header is about a person, or heads what a person wrote in private."""
    words = fold(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", header))
    return bool(_HEADER.search(re.sub(rf"({_OF_A_THING})_names?", r"\1", words)))


def is_personal_value(cell: str) -> bool:
    """Tell whether a cell has an address or a platform's id, or an object with a personal key."""
    keys = _KEY.findall(cell) if cell.startswith(("{", "[")) else ()
    return bool(_VALUE.search(cell)) or any(map(is_personal_header, keys))


def has_contact_or_secret(text: str) -> bool:
    """Tell whether prose has an address, a telephone number, a password or a link with a token."""
    return is_personal_value(text) or bool(_CONTACT_OR_SECRET.search(text))


def _words(text: str) -> list[str]:
    """Return the words and numbers of a text, without their accents."""
    return re.findall(r"[^\W_]+", re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", text)))


def _in_any_order(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(word.casefold() for word in words))


class People:
    """Known people's names. A short number or one letter is no one's name."""

    def __init__(self, names: Iterable[str]) -> None:
        keys = {annotator_key(name) for name in names}
        self._keys = {key for key in keys if not re.fullmatch(r".?|[\d.]{1,5}", key)}
        self._words = {
            _in_any_order(words) for words in map(_words, self._keys) if len("".join(words)) > 1
        }
        self._sizes = {*map(len, self._words)}

    def is_one(self, text: str) -> bool:
        """Tell whether a text is someone's name, or is JSON with one as a whole key or value."""
        parts = _QUOTED.findall(text) if text.startswith(("{", "[")) else ()
        return bool(self._keys) and any(annotator_key(one) in self._keys for one in (text, *parts))

    def are_hinted_in(self, text: str) -> bool:
        """Tell whether a text has any one part of someone's name, with a capital, as "Okafor"."""
        names = (key.partition("@")[0] for key in self._keys)
        parts = {word for name in names for word in _words(name) if word.isalpha() and word[2:]}
        capitalised = {word.casefold() for word in _words(text) if word[0].isupper()}
        return self.are_in(text, surely=True) or bool(parts & capitalised - {*ROLES})

    def are_in(self, text: str, surely: bool = False) -> bool:
        """Tell whether a text has someone's name among its words.

        With `surely`, one word in lower case in a sentence does not count: it may be "will".
        """
        words, is_prose = _words(text) if self._words else [], surely and " " in text
        runs = (words[at : at + size] for size in self._sizes for at in range(len(words)))
        return any(
            _in_any_order(run) in self._words
            and not (is_prose and len(run) == 1 and run[0].isalpha() and run[0].islower())
            for run in runs
        )
