"""Seeded damage to a text, for IRR and PSI. It works in scripts without spaces too."""

import random
import re
from collections.abc import Sequence

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W\d_{_UNSPACED}]+")
_AFTER_DETERMINER = re.compile(r"(?i)\b(?:a|an|the|my|your|his|her|our|their|this|some) (\w{3,})")
_HEDGES = {
    "en": "Well, it is hard to say.",
    "es": "Bueno, es difícil decirlo.",
    "de": "Na ja, schwer zu sagen.",
    "zh": "嗯，很难说。",
}


def noisy(text: str, language: str, rng: random.Random) -> str:
    """Typing mistakes: in about a third of the words, at least one, two neighbours swap."""
    words = [found for found in _WORD.finditer(text) if len(set(found[0])) > 1]
    letters = list(text)
    for word in rng.sample(words, min(len(words), len(words) // 3 + 1)):
        at = rng.choice(
            [at for at in range(word.start(), word.end() - 1) if text[at] != text[at + 1]]
        )
        letters[at], letters[at + 1] = text[at + 1], text[at]
    return "".join(letters)


def ambiguous(text: str, language: str, rng: random.Random) -> str:
    """A hedge before the answer; a pause, in a language that has none here."""
    return f"{_HEDGES.get(language.lower()[:2], '…')} {text}"


def nouns_of(text: str, given: str) -> list[str]:
    """Those given; else the words after an English determiner; else the longest word."""
    if given:
        return [noun for noun in map(str.strip, given.split("|")) if noun and noun in text]
    return _AFTER_DETERMINER.findall(text) or sorted(_WORD.findall(text), key=len)[-1:]


def _replaced(text: str, new: dict[str, str]) -> str:
    """Whole words only, where the script has spaces."""
    apart = rf"[^\W{_UNSPACED}]"
    nouns = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
    return (
        re.sub(rf"(?<!{apart})(?:{nouns})(?!{apart})", lambda found: new[found[0]], text)
        if new
        else text
    )


def scrambled(text: str, nouns: Sequence[str], pool: Sequence[str], rng: random.Random) -> str:
    """Each noun becomes one from another item of the language."""
    others = [noun for noun in pool if noun not in nouns]
    return _replaced(text, {noun: rng.choice(others) for noun in nouns} if others else {})


def nonsense(text: str, nouns: Sequence[str], pool: Sequence[str], rng: random.Random) -> str:
    """Each noun becomes a word that does not exist, in its own script."""

    def invent(noun: str) -> str:
        if noun.isascii() or re.search("[a-z]", noun):
            return "".join(
                rng.choice(letters) for letters in ("bdfgkz", "aiou", "lmrv", "aiou", "pxz")
            )
        return "".join(rng.choices("".join(pool), k=len(noun) + 1))

    return _replaced(text, {noun: invent(noun) for noun in nouns})
