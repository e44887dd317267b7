"""The three ways to answer a yes/no question outright, each graded by how sure the sign is.

A reply can give a polarity word, leave out what the question already says (ellipsis), or say the
question's proposition again (restatement). Any other reply leaves its answer to be inferred.
"""

import math
import re
from itertools import dropwhile
from typing import NamedTuple

from curation.dataset.directness import lexicon
from curation.dataset.directness.clauses import (
    Clause,
    Question,
    Words,
    content_stems,
    parse_question,
    split_clauses,
    split_words,
    stem,
)

_FORMULA = re.compile("|".join(lexicon.FORMULAS))
_HEDGE = re.compile(lexicon.HEDGE)
_BOTH_WAYS = re.compile(r"\W*(?:yes|no),? (?:and|or) (?:yes|no)\b", re.IGNORECASE)
_SIMILE = re.compile(
    r"\bas (?!long|soon|much|well|far|often)(\w+) as\b|(?<!would )\b\w+s like an?\b"
)
_ADJUNCT = lexicon.ADVERBIAL | lexicon.TIME | lexicon.PREPOSITIONS | lexicon.DETERMINERS | {"and"}
_SENTENCE_ADVERBS = lexicon.CERTAINTY | lexicon.FREQUENCY
_CLAUSE_OPENERS = lexicon.CONDITIONS | {"because", "but", "and", "though"}
_LIGHT_STEMS = frozenset(map(stem, lexicon.TIME | {"have", "thing"}))
_PHRASE_OPENERS = lexicon.DETERMINERS | lexicon.PREPOSITIONS
_EVERY = re.compile(r"\b(?:all|every\w*)\b", re.IGNORECASE)
_TURN_TAKERS = (("right",), ("ok",), ("okay",), ("alright",))
"""Before more words, these usually just open a turn."""
_ANSWERING = lexicon.ADVERBIAL | lexicon.SUBJECTS
_VERBAL = lexicon.SUBJECTS - {"this", "that", "it", "there"} | {*lexicon.AUXILIARIES, "let"}


class Directness(NamedTuple):
    score: float
    """From 0 to 1: about the share of such replies that are direct."""
    kind: str = ""
    """`polarity`, `ellipsis` or `restatement`."""
    words: str = ""
    """The clause that shows it."""


def _polarity(words: Words) -> float:
    """Score a yes, a no, or a word or phrase that conventionally stands for one."""
    first, *rest = words
    # Before a noun, as in "no one" and "no wonder", "no" is a determiner.
    if first in lexicon.PARTICLES and (first != "no" or not rest or rest[0] in lexicon.SUBJECTS):
        return 0.97
    core = [word for word in words if word not in lexicon.DEGREE and word != "not"]
    if core[:2] in (["that", "is"], ["you", "are"]) and lexicon.VERDICTS & {*core[2:]}:
        core = core[2:]
    if core and all(word in lexicon.CERTAINTY or word in lexicon.VERDICTS for word in core):
        return 0.92
    return 0.9 if _FORMULA.fullmatch(" ".join(words)) else 0


def _short_answer(words: Words, question: Question) -> float:
    """Score a subject and an auxiliary with the rest left out, as in "I never have"."""
    if words[0] in _ADJUNCT:  # An adjunct can come first, as in "In summer I do".
        words = tuple(dropwhile(lambda word: word not in lexicon.SUBJECTS, words))
    subject, *rest = words or [""]
    verb = next((at for at, word in enumerate(rest) if word not in lexicon.ADVERBIAL), None)
    if subject not in lexicon.SUBJECTS or verb is None:
        return 0
    if rest[-1] == "to" and len(rest) <= 3:  # "I'd love to", "I used to"
        return 0.7
    if (family := lexicon.AUXILIARIES.get(rest[verb])) is None:
        return 0
    tail = [word for word in rest[verb + 1 :] if word not in ("not", "been", "be")]
    echoes = family == question.auxiliary or question.auxiliary is None
    if tail == ["to"] or all(word in _SENTENCE_ADVERBS for word in tail):
        return 0.93 if echoes and subject in question.subjects else 0.7
    if tail[0] in _CLAUSE_OPENERS:
        return 0.7 if echoes else 0.45
    if all(word in _ADJUNCT for word in tail):
        # After "be", such words are more often a predicate of their own, as in "I am off".
        return 0.7 if echoes and family != "be" else 0.35
    return 0.4 if echoes and family != "be" and tail[0] in lexicon.PREPOSITIONS - {"to"} else 0


def _fragment(words: Words, question: Question) -> float:
    """Score a phrase with no verb of its own, which attaches to the question's proposition."""
    first = words[1] if words[0] in ("only", "just") and words[1:] else words[0]
    if first in lexicon.CONDITIONS or words[:3] == ("as", "long", "as"):
        return 0.2  # It says when, and leaves the yes to be inferred.
    if all(word in _ADJUNCT or word.isdigit() or word == "one" for word in words):
        is_amount = any(word in lexicon.MEASURES or word.isdigit() for word in words)
        return 0.55 if is_amount and words[0] != "not" else 0.88
    if words[0] == "not" or "than" in words[1:2]:
        return 0.75
    if _VERBAL.intersection(words) or words[0] in lexicon.SUBJECTS or len(words) > 6:
        return 0
    stems = set(content_stems(words))
    if stems and stems <= question.content:
        return 0.85
    if words[0] in lexicon.ADVERBIAL or words[0] in lexicon.PREPOSITIONS:
        return 0.42 if len(stems) <= 2 else 0.25
    return 0.3 if len(words) <= 2 else 0.12


def _restatement(words: Words, question: Question) -> float:
    """Score a sentence by how much of the question it repeats, and how little it adds.

    The same predicate about the same things answers the question. Another predicate, or new
    content, is a related fact from which the answer has to be inferred.
    """
    stems = content_stems(words)
    shared = question.content.intersection(stems)
    new = len({*stems} - shared - _LIGHT_STEMS - {question.noun})
    same_predicate = question.predicate in stems[:2]
    refers_back = any(word in lexicon.PRONOUNS for word in words[2:]) or words[0] in ("it", "they")
    covered = len(shared) / max(len(question.content), 1)
    if refers_back and shared and not new:
        covered = max(covered, 0.8)
    odds = (
        -2.8
        + 1.8 * same_predicate
        + 2.2 * covered
        + 0.7 * (words[0] in question.subjects or question.noun in stems[:1])
        + 0.9 * (not new)
        - 0.5 * min(new, 5)
    )
    # "It is lovely": one bare word about the same thing is often a synonym that no list has.
    is_bare = len(stems) == 1 and stem(words[-1]) == stems[0] and lexicon.COPULAS & {*words[1:2]}
    if is_bare and words[0] in question.subjects | {"it"} and _PHRASE_OPENERS.isdisjoint(words[1:]):
        odds = max(odds, 0.2 if question.auxiliary == "be" else -0.8)
    return 0.85 / (1 + math.exp(-odds))


def _is_afterthought(clause: Clause) -> bool:
    """Return whether a later clause is a bare yes or no, or a set phrase for one."""
    is_polar = {*clause.words} <= lexicon.PARTICLES or _FORMULA.fullmatch(" ".join(clause.words))
    return bool(is_polar) and not clause.is_question


def rate_reply(question: str, reply: str) -> Directness:
    """Rate how directly a reply answers a yes/no question."""
    if not (clauses := split_clauses(reply)):
        is_please = split_words(reply) == ("please",)  # Alone, it accepts an offer.
        return Directness(0.9, "polarity", reply) if is_please else Directness(0.01)
    clause, *later = clauses
    # In "Last night, I slept badly", the time only sets the scene.
    is_fronted = f"{clause.text}," in reply and later and later[0].words[0] in lexicon.SUBJECTS
    if is_fronted and clause.words[-1] in lexicon.TIME and clause.words[0] not in _ANSWERING:
        clause, *later = later
    if clause.is_question or _BOTH_WAYS.match(reply):
        return Directness(0.01)
    asked, text = parse_question(question), " ".join(clause.words)
    words = tuple(text[hedge.end() :].split()) if (hedge := _HEDGE.match(text)) else clause.words
    polarity = _polarity(clause.words)
    if later and clause.words in _TURN_TAKERS:
        polarity = 0.4
    elif polarity:
        return Directness(polarity, "polarity", clause.text)
    ellipsis = max(_short_answer(words, asked), _fragment(words, asked))
    restatement = _restatement(words, asked)
    if simile := _SIMILE.search(text):
        # It has to be interpreted, unless it only grades the question's own adjective.
        grades = simile[1] and stem(simile[1]) in asked.content
        ellipsis, restatement = (
            0.3 * ellipsis,
            max(restatement, 0.55) if grades else 0.3 * restatement,
        )
    if "some" in words and _EVERY.search(question):  # The classic scalar implicature.
        ellipsis, restatement = 0.3 * ellipsis, 0.3 * restatement
    score, kind = max((polarity, "polarity"), (ellipsis, "ellipsis"), (restatement, "restatement"))
    if score < 0.7 and (late := next(filter(_is_afterthought, later), None)):
        return Directness(0.7, "polarity", late.text)
    return Directness(score, kind, clause.text)
