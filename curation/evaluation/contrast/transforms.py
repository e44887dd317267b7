"""Four rules that derive new sentence pairs from old ones. They are written for English."""

import random
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import pandas as pd

from curation.core.columns import to_records
from curation.core.tasks import nli

Row = dict[str, Any]
Change = dict[str, str]
"""The columns that differ from the original's."""

_, _NEUTRAL, _ = nli.TASK.scheme.labels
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
    """Return the possessed noun phrase of a statement, which ends where its auxiliary starts."""
    match = _POSSESSED.search(premise)
    thing = match and not premise.endswith("?") and _BEFORE_VERB.match(match["rest"])
    return thing[1] if thing else None


def remove_possessed(rows: list[Row], seed: int) -> list[Change]:
    """Remove what is possessed (POSS), so that "Ann's cats do purr" becomes "Ann does purr"."""
    # In a question the verb gives no clue, but a statement of the same paradigm does.
    things = {row["group"]: thing for row in rows if (thing := _possessed(row["utterance"]))}
    return [_without_possessed(row, things.get(row["group"])) for row in rows]


def _without_possessed(row: Row, thing_of_group: str | None) -> Change:
    premise, match = row["utterance"], _POSSESSED.search(row["utterance"])
    thing = row["subset"] == POSS_SUBSET and (_possessed(premise) or thing_of_group)
    if not (match and thing and match["rest"].startswith(f"{thing} ")):
        return {}
    do = "do" if match["mark"] == "'" or match["owner"].lower() in _PLURALS else "does"
    start = re.sub(r"^Do(es)?\b", do.capitalize(), premise[: match.end("owner")])
    rest = re.sub(r"^ do(es)?(?=n't| )", f" {do}", match["rest"][len(thing) :])
    return {"utterance": start + rest, "paper_label": _NEUTRAL, "strict_label": _NEUTRAL}


def _find_people(rows: list[Row]) -> set[str]:
    """Return known names, and capitalised words that mostly stand alone and follow no article."""
    inside: Counter[str] = Counter()
    otherwise: Counter[str] = Counter()
    for text in {row[part] for row in rows for part in ("utterance", "hypothesis")}:
        words = re.findall(r"[\w']+", text)
        for at, word in enumerate(words):
            if at and _PROPER.fullmatch(name := word.removesuffix("'s")):
                after = words[at + 1] if at + 1 < len(words) else ""
                before_name = name == word and after.istitle()
                after_name = at > 1 and _PROPER.fullmatch(words[at - 1])
                no_person = before_name or after_name or words[at - 1].lower() in ("the", "a", "an")
                (otherwise if no_person else inside)[name] += 1
    return {*(inside - otherwise), *_WOMEN, *_MEN} - set(_NOT_PEOPLE)


def replace_names(rows: list[Row], seed: int) -> list[Change]:
    """Replace the names in the premise (NAMES). The paper makes every changed pair neutral.

    The strict rule does so only if the hypothesis has a replaced name. "It is Ann who sang" and
    "It is Joan who sang" both presuppose that someone did.
    """
    people = _find_people(rows)
    return [_with_new_names(row, people, random.Random(f"{seed}/{row['id']}")) for row in rows]


def _with_new_names(row: Row, people: set[str], rng: random.Random) -> Change:
    premise, in_hypothesis = row["utterance"], set(_PROPER.findall(row["hypothesis"]))
    old = [name for name in dict.fromkeys(_PROPER.findall(premise)) if name in people]
    # With a pronoun in the sentence, the new names must suit it.
    pool = _MEN if re.search(r"\b(he|his|him|himself)\b", premise) else _WOMEN + _MEN
    pool = _WOMEN if re.search(r"\b(she|her|herself)\b", premise) else pool
    free = [name for name in pool if name not in in_hypothesis and name not in old]
    new = dict(zip(old, rng.sample(free, len(free)), strict=False))
    changed = _PROPER.sub(lambda match: new.get(match[0], match[0]), premise)
    strict = _NEUTRAL if in_hypothesis & new.keys() else row["label"]
    return {"utterance": changed, "paper_label": _NEUTRAL, "strict_label": strict} if new else {}


def keep_first_half(rows: list[Row], seed: int) -> list[Change]:
    """Keep the first half of the premise's words, rounded up (1ST-HALF)."""
    halves = (row["utterance"].split() for row in rows)
    return [{"utterance": " ".join(words[: (len(words) + 1) // 2])} for words in halves]


def shuffle_words(rows: list[Row], seed: int) -> list[Change]:
    """Put each sentence's words, with their punctuation, in a random order (RNDMZ)."""
    changes = []
    for row in rows:
        rng = random.Random(f"{seed}/{row['id']}")
        words = {part: row[part].split() for part in ("utterance", "hypothesis")}
        changes.append({part: " ".join(rng.sample(one, len(one))) for part, one in words.items()})
    return changes


TRANSFORMS: dict[str, Callable[[list[Row], int], list[Change]]] = {
    "POSS": remove_possessed,
    "NAMES": replace_names,
    "1ST-HALF": keep_first_half,
    "RNDMZ": shuffle_words,
}


def derive(items: pd.DataFrame, transform: str, rule: str, seed: int) -> pd.DataFrame:
    """Return a derived row for each item. One that cannot be changed keeps its text and label."""
    rows = to_records(items[["id", "subset", "group", "utterance", "hypothesis", "label"]])
    derived = []
    for row, change in zip(rows, TRANSFORMS[transform](rows, seed), strict=True):
        new = {**row, "paper_label": row["label"], "strict_label": row["label"], **change}
        new["id"] = f"{row['id'].partition(':')[2]}-{transform.lower()}"
        new.update(label=new[f"{rule}_label"], label_origin="rule", transform=transform)
        new["changed"] = any(new[part] != row[part] for part in ("utterance", "hypothesis"))
        derived.append(new | {f"original_{key}": row[key] for key in ("id", "utterance", "label")})
    return pd.DataFrame(derived, index=items.index)
