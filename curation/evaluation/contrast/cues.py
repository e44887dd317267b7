"""Find surface cues to a label: known ones in sentence pairs, and words in any source."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from curation.core.columns import to_records
from curation.core.labels import class_indexes, task_of
from curation.core.tasks import nli
from curation.core.words import Words
from curation.evaluation.scoring import estimate_means, estimate_shares
from curation.ranking.pairs import too_small

_FUNCTION_WORDS = {
    "a", "an", "the", "this", "that", "these", "those", "all", "both", "no", "not", "n't", "'s",
    "it", "there", "is", "are", "was", "were", "be", "been", "do", "does", "did", "has", "have",
    "had", "might", "if", "who", "which", "only", "exactly", "to", "of", "okay", "one", "used",
}  # fmt: skip
_FORMS = (
    "get got gotten, hide hid hidden, go went gone, leave left, find found, lose lost, buy bought, "
    "break broke broken, fall fell fallen, take took taken, sell sold, come came, run ran, "
    "see saw seen, freeze froze frozen, eat ate eaten"
)
_IRREGULAR = {form: verb.split()[0] for verb in _FORMS.split(", ") for form in verb.split()}
_FEWEST = 20


def _words(text: str) -> list[str]:
    return re.findall(r"n't|'s|\w+?(?=n't)|\w+", text.lower())


def _subject(text: str) -> str:
    """Return the first word that is not a function word."""
    return next((word for word in _words(text) if word not in _FUNCTION_WORDS), "")


def _verb(text: str) -> str:
    """Return the stem of the second content word, the best guess at a verb without a parser."""
    word = [*(word for word in _words(text) if word not in _FUNCTION_WORDS), "", ""][1]
    return re.sub(r"(ing|ed|es|s|e)$", "", _IRREGULAR.get(word, word))


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = _words(text)
    return set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}


def _shares_a_phrase(premise: str, hypothesis: str) -> bool:
    contained = f" {' '.join(_words(hypothesis))} " in f" {' '.join(_words(premise))} "
    return contained or bool(_phrases(premise) & _phrases(hypothesis))


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))


CUES: dict[str, Callable[[str, str], bool]] = {
    '"exactly" in the hypothesis': lambda p, h: _has(r"\bexactly\b", h),
    '"exactly one" in the hypothesis': lambda p, h: _has(r"\bexactly one\b", h),
    "negation in the premise": lambda p, h: _has(r"n't\b|\b(not|never|cannot)\b", p),
    '"no one" in the hypothesis': lambda p, h: _has(r"\bno one\b", h),
    '"someone" in the hypothesis': lambda p, h: _has(r"\bsomeone\b", h),
    "the same verb": lambda p, h: _verb(p) == _verb(h) != "",
    "the same subject": lambda p, h: _subject(p) == _subject(h),
    "a shared phrase": _shares_a_phrase,
    '"if …, it\'s okay"': lambda p, h: _has(r"^if\b.*it's okay", p),
    '"it is … who …"': lambda p, h: _has(r"\b(it (is|isn't|might be)|is it)\b.* (who|that)\b", p),
}


def label_shares(labels: pd.Series) -> dict[str, float]:
    """Return each NLI label's share of `labels`, or nothing if there are none."""
    return {name: float((labels == name).mean()) for name in nli.TASK.scheme.labels if len(labels)}


def measure_cues(items: pd.DataFrame, seed: int) -> list[dict[str, Any]]:
    """Return a row for each cue in `all` the items, and in each subset that has the cue."""
    rows = []
    for cue, applies in CUES.items():
        marked = items.assign(has_cue=list(map(applies, items["utterance"], items["hypothesis"])))
        for subset, part in [("all", marked), *marked.groupby("subset")]:
            if part["has_cue"].any():
                rows.append({"cue": cue, "subset": subset} | _compare_sides(part, seed))
    return rows


def _compare_sides(items: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Compare the labels, and any `prediction`, of the items with a cue and those without it."""
    sides = {"with": items["has_cue"], "without": ~items["has_cue"]}
    row: dict[str, Any] = {"items": len(items), "support": int(items["has_cue"].sum())}
    for column in items.filter(["label", "prediction"]):
        row |= {f"{column}s_{side}": label_shares(items[column][at]) for side, at in sides.items()}
    if "prediction" in items:
        right = items["prediction"] == items["label"]
        sums = pd.DataFrame(sides | {f"right_{side}": right & at for side, at in sides.items()})
        figures = {f"accuracy_{side}": (f"right_{side}", side) for side in sides}
        row |= estimate_shares(sums, figures, seed)
    return row


def find_giveaways(items: pd.DataFrame, most: int = 30) -> list[dict[str, Any]]:
    """Return the words whose presence predicts a label, by a z-test at 1% over all the words.

    Groups and not items are counted in the test, since the items of a group repeat their words.
    """
    from scipy.special import ndtri

    label, scheme = class_indexes(items["label"], items), task_of(items).scheme
    usual, parts = np.bincount(label) / len(label), []
    group = pd.factorize(items["group"])[0]
    for part in ("question", "utterance", "hypothesis"):
        words = Words.of(items[part])
        seen = pd.DataFrame({"row": words.row, "code": words.code}).drop_duplicates()
        seen = seen.assign(label=label[seen["row"]], group=group[seen["row"]])
        sizes = seen.groupby("code").agg(items=("row", "size"), groups=("group", "nunique"))
        table = seen.groupby(["code", "label"]).size().reset_index(name="hits")
        table = table.join(sizes, on="code")
        parts.append(table.assign(part=part, word=words.vocabulary.take(table["code"].to_numpy())))
    table = pd.concat(parts, ignore_index=True).query(f"items >= {_FEWEST}")
    table = table.assign(share=table["hits"] / table["items"], usual=usual[table["label"]])
    precision = np.sqrt(table["groups"] / (table["usual"] * (1 - table["usual"])))
    table["z"] = (table["share"] - table["usual"]) * precision
    table = table[table["z"] > -ndtri(0.01 / max(len(table), 1))].nlargest(most, "z")
    table["label"] = [scheme.labels[at] for at in table["label"]]
    return to_records(table[["word", "part", "label", "items", "share", "usual", "z"]])


def score_partial_input(items: pd.DataFrame, seed: int) -> dict[str, Any] | None:
    """Score a linear model that sees only the task's `partial_input`, or None for few items."""
    from curation.ranking import text_model

    if too_small(items):
        return None
    task, label = task_of(items), class_indexes(items["label"], items)
    utterance = "" if task.has_options else items[task.partial_input]
    guesses = text_model.guess(items.assign(question="", hypothesis="", utterance=utterance))
    right = {"accuracy": guesses == label, "majority": label == np.bincount(label).argmax()}
    return {"sees": task.partial_input, **estimate_means(right, seed)}
