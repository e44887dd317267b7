"""Four rules that derive new sentence pairs from old ones. They are written for English."""

import random
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from curation.core.columns import to_records

Row = Mapping[str, Any]
Change = dict[str, str]
"""The columns that differ from the original's."""

POSS_SUBSET = "possessed_definites_existence"
_POSSESSED = re.compile(r"(?P<owner>\w+)(?P<mark>'s|(?<=s)') (?P<rest>.+)")
_BEFORE_VERB = re.compile(r"(.+?) (?:do|does|did|might)(?:n't)?\b")
_PLURALS = ("children", "men", "women", "people")
_WOMEN = (
    "Mary", "Patricia", "Jennifer", "Linda", "Elizabeth", "Barbara", "Susan", "Jessica", "Sarah",
    "Karen", "Lisa", "Nancy", "Betty", "Sandra", "Margaret", "Ashley", "Emily", "Donna", "Michelle",
    "Carol", "Amanda", "Laura", "Emma", "Helen", "Olivia",
)  # fmt: skip
_MEN = (
    "James", "Robert", "John", "Michael", "David", "William", "Richard", "Joseph", "Thomas",
    "Charles", "Daniel", "Matthew", "Anthony", "Donald", "Steven", "Paul", "Andrew", "Joshua",
    "Kevin", "Brian", "George", "Edward", "Jason", "Ryan", "Jacob",
)  # fmt: skip
_NOT_PEOPLE = (
    "I", "America", "Australia", "Britain", "Canada", "China", "England", "Europe", "France",
    "Germany", "India", "Italy", "Japan", "London", "Mexico", "Paris", "Russia", "Spain",
    "American", "Chinese", "English", "French", "German", "Italian", "Spanish", "Monday", "Tuesday",
    "Wednesday", "Thursday", "Friday", "Saturday", "Sunday",
)  # fmt: skip
_PROPER = re.compile(r"\b[A-Z][a-z]+\b")


def _possessed(premise: str) -> str | None:
    """The possessed noun phrase of a statement, which ends where its auxiliary starts."""
    found = _POSSESSED.search(premise)
    thing = found and not premise.endswith("?") and _BEFORE_VERB.match(found["rest"])
    return thing[1] if thing else None


def remove_possessed(rows: list[Row], seed: int) -> list[Change]:
    """POSS: "Ann's cats do purr" becomes "Ann does purr"."""
    # In a question the verb gives no clue, but a statement of the same paradigm does.
    things = {row["group"]: thing for row in rows if (thing := _possessed(row["utterance"]))}
    changes: list[Change] = []
    for row in rows:
        premise, found = row["utterance"], _POSSESSED.search(row["utterance"])
        thing = _possessed(premise) or things.get(row["group"])
        if row["subset"] != POSS_SUBSET or not (
            found and thing and found["rest"].startswith(f"{thing} ")
        ):
            changes.append({})
            continue
        do = "do" if found["mark"] == "'" or found["owner"].lower() in _PLURALS else "does"
        start = re.sub(r"^Do(es)?\b", do.capitalize(), premise[: found.end("owner")])
        rest = re.sub(r"^ do(es)?(?=n't| )", f" {do}", found["rest"][len(thing) :])
        changes.append(
            {"utterance": start + rest, "paper_label": "neutral", "strict_label": "neutral"}
        )
    return changes


def _people(rows: list[Row]) -> set[str]:
    """Words that are capitalised inside a sentence, stand alone, and never follow an article."""
    inside: Counter[str] = Counter()
    otherwise: Counter[str] = Counter()
    for text in {row[part] for row in rows for part in ("utterance", "hypothesis")}:
        words = re.findall(r"[\w']+", text)
        for at, word in enumerate(words):
            if at and _PROPER.fullmatch(name := word.removesuffix("'s")):
                after = words[at + 1] if at + 1 < len(words) else ""
                joined = (name == word and after.istitle()) or (
                    at > 1 and _PROPER.fullmatch(words[at - 1])
                )
                no_person = joined or words[at - 1].lower() in ("the", "a", "an")
                (otherwise if no_person else inside)[name] += 1
    found = {name for name in inside if inside[name] > otherwise[name]}
    return {*found, *_WOMEN, *_MEN} - set(_NOT_PEOPLE)


def _renamed(text: str, new: Mapping[str, str]) -> str:
    return _PROPER.sub(lambda found: new.get(found[0], found[0]), text)


def replace_names(rows: list[Row], seed: int) -> list[Change]:
    """NAMES. The paper makes every changed pair neutral.

    The strict rule does so only if the hypothesis has a replaced name. "It is Ann who sang" and
    "It is Joan who sang" both presuppose that someone did.
    """
    people, changes = _people(rows), []
    for row in rows:
        premise, said = row["utterance"], set(_PROPER.findall(row["hypothesis"]))
        old = [name for name in dict.fromkeys(_PROPER.findall(premise)) if name in people]
        # With a pronoun in the sentence, the new names must suit it.
        pool = (
            _WOMEN
            if re.search(r"\b(she|her|herself)\b", premise)
            else _MEN
            if re.search(r"\b(he|his|him|himself)\b", premise)
            else _WOMEN + _MEN
        )
        free = [name for name in pool if name not in said and name not in old]
        new = dict(
            zip(old, random.Random(f"{seed}/{row['id']}").sample(free, len(free)), strict=False)
        )
        changed = _renamed(premise, new)
        strict = "neutral" if said & new.keys() else row["label"]
        changes.append(
            {"utterance": changed, "paper_label": "neutral", "strict_label": strict} if new else {}
        )
    return changes


def first_half(rows: list[Row], seed: int) -> list[Change]:
    """1ST-HALF: the first half of the premise's words, rounded up."""
    halves = (row["utterance"].split() for row in rows)
    return [{"utterance": " ".join(words[: (len(words) + 1) // 2])} for words in halves]


def shuffle_words(rows: list[Row], seed: int) -> list[Change]:
    """RNDMZ: the words of each sentence in a random order, with their punctuation."""
    changes = []
    for row in rows:
        rng = random.Random(f"{seed}/{row['id']}")
        words = {part: row[part].split() for part in ("utterance", "hypothesis")}
        changes.append(
            {part: " ".join(rng.sample(each, len(each))) for part, each in words.items()}
        )
    return changes


TRANSFORMS: dict[str, Callable[[list[Row], int], list[Change]]] = {
    "POSS": remove_possessed,
    "NAMES": replace_names,
    "1ST-HALF": first_half,
    "RNDMZ": shuffle_words,
}


def derive(items: pd.DataFrame, transform: str, rule: str, seed: int) -> pd.DataFrame:
    """A row for each item. One that the transform cannot change keeps its text and label."""
    rows: list[Row] = [
        *to_records(items[["id", "subset", "group", "utterance", "hypothesis", "label"]])
    ]
    derived = []
    for row, change in zip(rows, TRANSFORMS[transform](rows, seed), strict=True):
        new = {**row, "paper_label": row["label"], "strict_label": row["label"], **change}
        derived.append(
            new
            | {
                "id": f"{row['id'].partition(':')[2]}-{transform.lower()}",
                "label": new[f"{rule}_label"],
                "label_origin": "rule",
                "transform": transform,
                "changed": any(new[part] != row[part] for part in ("utterance", "hypothesis")),
                "original_id": row["id"],
                "original_utterance": row["utterance"],
                "original_label": row["label"],
            }
        )
    return pd.DataFrame(derived, index=items.index)
