"""Cut a question and a reply into the words and clauses that the rules look at."""

import re
from functools import lru_cache
from typing import NamedTuple

from curation.dataset.directness import lexicon

_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")
_CLAUSE = re.compile(r"([^.,;:!?…–—()]+)([.,;:!?…–—()]*)")
_SENTENCE_END = re.compile(r"(?<=[.!?…])\s+")
_CLITICS = {"m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would"}
_NEGATED = re.compile(r"(do|does|did|is|are|was|were|has|have|had|would|could|should|ca|wo)n'?t")
_CONTRACTED = {
    "cannot": ("can", "not"),
    "im": ("i", "am"),
    "ive": ("i", "have"),
    "ma'am": ("maam",),
    "thats": ("that", "is"),
    "ain't": ("is", "not"),
    "let's": ("let", "us"),
}
_DETERMINED = ("the", "your", "my", "his", "her", "these", "those")
_TAKEN_UP_BY = {
    **dict.fromkeys(_DETERMINED, "he she it they"),
    **dict.fromkeys(("it", "this", "that"), "it this that"),
    "you": "i we",
    "i": "you",
    "we": "we you",
    "he": "he",
    "she": "she",
    "they": "they",
    "there": "there",
}
_SPELLED_APART = re.compile(r"\b(?:all right|uh[- ]huh|mm[- ]?hmm)\b")
_JOINED = {"a": "alright", "u": "yeah", "m": "yeah"}
_OBJECT_OPENERS = lexicon.DETERMINERS | lexicon.QUANTITY | {"no", "one"}
_STEM_LETTERS = 6
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ied|ies|ed|es|ly|[esy])$")
Words = tuple[str, ...]


class Clause(NamedTuple):
    text: str
    words: Words
    is_question: bool


class Question(NamedTuple):
    auxiliary: str | None
    """The family of the verb that opens it."""
    subjects: frozenset[str]
    """The pronouns with which a reply can take up its subject."""
    noun: str | None
    """The stem of its subject, where that is not a pronoun."""
    predicate: str | None
    """The stem of the next content word, which a restatement repeats."""
    content: frozenset[str]


@lru_cache(maxsize=1 << 16)
def _expand(word: str) -> Words:
    """Write a contraction out."""
    if negated := _NEGATED.fullmatch(word):
        return {"ca": "can", "wo": "will"}.get(negated[1], negated[1]), "not"
    host, _, clitic = word.partition("'")
    if clitic == "s" and host in lexicon.SUBJECTS:
        return host, "is"
    return _CONTRACTED.get(word) or ((host, _CLITICS[clitic]) if clitic in _CLITICS else (host,))


def split_words(text: str) -> Words:
    text = _SPELLED_APART.sub(lambda found: _JOINED[found[0][0]], text.lower().replace("’", "'"))
    found = _WORD.findall(text)
    return tuple(part for word in found for part in _expand(word))


def _strip_ending(word: str) -> str:
    return re.sub(r"(.)\1$", r"\1", _ENDING.sub("", word))[:_STEM_LETTERS]


_SAME = {_strip_ending(word): group[0] for group in lexicon.SAME_PREDICATE for word in group}


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Return what the forms and near-synonyms of a word share."""
    return _SAME.get(short := _strip_ending(word), short)


def content_stems(words: Words) -> list[str]:
    """Return the stems of the content words. `have` and `been` count where no verb follows them."""
    return [
        stem(word)
        for word, after in zip(words, (*words[1:], ""), strict=True)
        if word not in lexicon.FUNCTION_WORDS
        or (word in ("have", "has", "had") and _opens_object(after))
        or (word, after) == ("been", "to")
    ]


def _opens_object(word: str) -> bool:
    is_plural = word.endswith("s") and word not in lexicon.FUNCTION_WORDS
    return is_plural or word.isdigit() or word in _OBJECT_OPENERS


def split_clauses(reply: str) -> list[Clause]:
    """Return a reply's clauses, without fillers, terms of address and false starts."""
    clauses: list[Clause] = []
    for text, mark in _CLAUSE.findall(reply):
        words = split_words(text)
        kept = [at for at, word in enumerate(words) if word not in lexicon.FILLERS]
        if not kept or (words := words[kept[0] : kept[-1] + 1]) == ("my",):
            continue
        if clauses and words[: len(clauses[-1].words)] == clauses[-1].words:
            clauses.pop()
        clauses.append(Clause(text.strip(" \"'“”-"), words, "?" in mark))
    return clauses


@lru_cache(maxsize=1 << 12)
def parse_question(text: str) -> Question:
    """Analyse the last sentence that asks something."""
    sentences = _SENTENCE_END.split(text)
    words = split_words(next((one for one in reversed(sentences) if "?" in one), sentences[-1]))
    if not words:
        return Question(None, frozenset(), None, None, frozenset())
    opening = next((at for at, word in enumerate(words[:4]) if word in lexicon.AUXILIARIES), None)
    stems = content_stems(words[0 if opening is None else opening + 1 :] or words)
    if "into" in words[:4]:  # "Are you into jazz?"
        stems.insert(0, stem("into"))
    subject = next((word for word in words[:5] if word in _TAKEN_UP_BY), "the")
    if subject in _DETERMINED and stems[1:]:  # A reply need not repeat the subject's noun.
        noun, *stems = stems
    else:
        noun = None
    auxiliary = None if opening is None else lexicon.AUXILIARIES[words[opening]]
    subjects = frozenset(_TAKEN_UP_BY[subject].split())
    return Question(auxiliary, subjects, noun, next(iter(stems), None), frozenset(stems))
