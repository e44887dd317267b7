"""Read a label out of what a model wrote. None means that there is no answer to read."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from curation.core.tasks import polar
from curation.core.text import label_key

_LETTER = r"[^\W_]"
_START, _END = rf"(?<!{_LETTER})(?<!{_LETTER}['’-])", rf"(?!['’-]?{_LETTER})"
_NO_ANSWER = re.compile(r"\b(?:[Aa]|I) (?!or\b|and\b|is\b)(?=\w)")
"""The English article and pronoun, which have a word after them, where options have letters."""


@cache
def _pattern(labels: tuple[str, ...]) -> re.Pattern[str]:
    """Match a label as whole words, in the group `n` for the nth. The longest goes first."""
    order = sorted(range(len(labels)), key=lambda at: -len(labels[at]))
    parts = (map(re.escape, labels[at].casefold().replace("_", " ").split()) for at in order)
    phrases = ("[ _]+".join(words) or "(?!)" for words in parts)
    groups = (f"(?P<n{at}>{phrase})" for at, phrase in zip(order, phrases, strict=True))
    return re.compile(f"{_START}(?:{'|'.join(groups)}){_END}")


def _mentions(text: str, labels: Sequence[str]) -> list[tuple[str, str, str]]:
    """Return each label that a text names, with the text before it and after it."""
    text = text.casefold()
    return [
        (labels[int(str(found.lastgroup)[1:])], text[: found.start()], text[found.end() :])
        for found in _pattern(tuple(labels)).finditer(text)
    ]


def _without_articles(text: str, labels: Sequence[str]) -> str:
    return _NO_ANSWER.sub("word ", text) if "a" in labels else text


def first_word(text: str, labels: Sequence[str]) -> str | None:
    """Return the label that a text starts with."""
    found = _mentions(_without_articles(text, labels), labels)[:1]
    return next((label for label, before, _ in found if not re.search(_LETTER, before)), None)


def last_word(text: str, labels: Sequence[str]) -> str | None:
    """Return the last word if it is a label, as Ruis et al. do."""
    found = _mentions(text, labels)[-1:]
    return next((label for label, _, after in found if not re.search(_LETTER, after)), None)


def whole_word(text: str, labels: Sequence[str]) -> str | None:
    """Return the only label that occurs as a whole word, as Korde and Resnik do."""
    named = {label for label, _, _ in _mentions(_without_articles(text, labels), labels)}
    return named.pop() if len(named) == 1 else None


def after_reasoning(text: str, labels: Sequence[str]) -> str | None:
    """Return the label that follows the last "Answer:", or else the last word."""
    *before, end = re.split(r"(?i)\banswer\W*:", text)
    return whole_word(end.strip().partition("\n")[0], labels) if before else last_word(text, labels)


def from_json(text: str, labels: Sequence[str]) -> str | None:
    """Return the label in a JSON object's only property. True and false mean yes and no."""
    with suppress(ValueError, AttributeError):
        (value,) = json.loads(text[text.index("{") : text.rindex("}") + 1]).values()
        key = label_key(
            polar.TASK.scheme.polarity[value] if isinstance(value, bool) else str(value)
        )
        return next((label for label in labels if label_key(label) == key), None)
    return None


Parser = Callable[[str, Sequence[str]], str | None]
NAMED_PARSERS: dict[str, Parser] = {
    parser.__name__: parser
    for parser in (first_word, whole_word, last_word, after_reasoning, from_json)
}
"""What `--parser` can name."""
PARSERS: dict[str, dict[str, Parser]] = {
    "completion": {"whole_word": whole_word, "last_word": last_word},
    "reasoning": {"after_reasoning": after_reasoning},
}
