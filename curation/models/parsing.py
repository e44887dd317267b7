"""Read a label out of what a model wrote. None means that there is no answer to read."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from curation.core.tasks import polar

_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def last_word(text: str, labels: Sequence[str]) -> str | None:
    """Return the last word if it is a label, as Ruis et al. do."""
    return next((word for word in _words(text)[-1:] if word in labels), None)


def whole_word(text: str, labels: Sequence[str]) -> str | None:
    """Return the only label that occurs as a whole word, as Korde and Resnik do."""
    if "a" in labels:  # The English article is no answer. It has a word after it.
        text = re.sub(r"(?i)\ba (?!or\b|and\b|is\b)(?=\w)", " ", text)
    named = set(_words(text)) & set(labels)
    return named.pop() if len(named) == 1 else None


def after_reasoning(text: str, labels: Sequence[str]) -> str | None:
    """Return the label that follows the last "Answer:", or else the last word."""
    *before, end = re.split(r"(?i)\banswer\W*:", text)
    return whole_word(end.strip().partition("\n")[0], labels) if before else last_word(text, labels)


def from_json(text: str, labels: Sequence[str]) -> str | None:
    """Return the label in a JSON object's only property. True and false mean yes and no."""
    with suppress(ValueError, AttributeError):
        (value,) = json.loads(text[text.index("{") : text.rindex("}") + 1]).values()
        value = polar.TASK.scheme.polarity[value] if isinstance(value, bool) else value.casefold()
        return str(value) if value in labels else None
    return None


Parser = Callable[[str, Sequence[str]], str | None]
PARSERS: dict[str, dict[str, Parser]] = {
    "completion": {"whole_word": whole_word, "last_word": last_word},
    "reasoning": {"after_reasoning": after_reasoning},
}
