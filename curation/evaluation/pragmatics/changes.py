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


def add_typos(text: str, language: str, rng: random.Random) -> str:
    """Swap two neighbouring letters in about a third of the words, and in at least one."""
    words = [match for match in _WORD.finditer(text) if len(set(match[0])) > 1]
    letters = list(text)
    for word in rng.sample(words, min(len(words), len(words) // 3 + 1)):
        pairs = range(word.start(), word.end() - 1)
        at = rng.choice([at for at in pairs if text[at] != text[at + 1]])
        letters[at], letters[at + 1] = text[at + 1], text[at]
    return "".join(letters)


def add_hedge(text: str, language: str, rng: random.Random) -> str:
    """Put a hedge before the answer, or a pause for a language that has no hedge listed."""
    return f"{_HEDGES.get(language.lower()[:2], '…')} {text}"


def find_nouns(text: str, given: str) -> list[str]:
    """Return the `given` nouns, else the words after English determiners, else the longest word."""
    if given:
        return [noun for noun in map(str.strip, given.split("|")) if noun and noun in text]
    return _AFTER_DETERMINER.findall(text) or sorted(_WORD.findall(text), key=len)[-1:]


def _replace_words(text: str, new: dict[str, str]) -> str:
    """Replace words by `new`. In a script with spaces, only whole words are replaced."""
    apart = rf"[^\W{_UNSPACED}]"
    nouns = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
    pattern = rf"(?<!{apart})(?:{nouns})(?!{apart})"
    return re.sub(pattern, lambda match: new[match[0]], text) if new else text


def swap_nouns(text: str, nouns: Sequence[str], pool: Sequence[str], rng: random.Random) -> str:
    """Replace each noun with one from `pool`, the nouns of the language's other items."""
    others = [noun for noun in pool if noun not in nouns]
    return _replace_words(text, {noun: rng.choice(others) for noun in nouns} if others else {})


def invent_nouns(text: str, nouns: Sequence[str], pool: Sequence[str], rng: random.Random) -> str:
    """Replace each noun with a word that does not exist, in the noun's own script."""

    def invent(noun: str) -> str:
        if noun.isascii() or re.search("[a-z]", noun):
            return "".join(map(rng.choice, ("bdfgkz", "aiou", "lmrv", "aiou", "pxz")))
        return "".join(rng.choices("".join(pool), k=len(noun) + 1))

    return _replace_words(text, {noun: invent(noun) for noun in nouns})
