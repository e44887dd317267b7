"""Surface cues: those that the paper names, and any that a source's own words give."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from curation.core.columns import to_records
from curation.core.labels import class_indexes
from curation.core.schema import LABELS
from curation.core.words import Words
from curation.evaluation.scoring import shares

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
    """The first word that is not a function word."""
    return next((word for word in _words(text) if word not in _FUNCTION_WORDS), "")


def _verb(text: str) -> str:
    """The stem of the next one. With no parser, that is the best guess at the verb."""
    word = [*(word for word in _words(text) if word not in _FUNCTION_WORDS), "", ""][1]
    return re.sub(r"(ing|ed|es|s|e)$", "", _IRREGULAR.get(word, word))


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = _words(text)
    return set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}


def _shares_a_phrase(premise: str, hypothesis: str) -> bool:
    whole = f" {' '.join(_words(hypothesis))} " in f" {' '.join(_words(premise))} "
    return whole or bool(_phrases(premise) & _phrases(hypothesis))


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


def distribution(labels: pd.Series) -> dict[str, float]:
    return (
        {label: float((labels == label).mean()) for label in LABELS["nli"]} if len(labels) else {}
    )


def cue_rows(items: pd.DataFrame, seed: int) -> list[dict[str, Any]]:
    """Each cue in each subset that has it, and in `all`. `items` may have a `prediction`."""
    rows = []
    for cue, applies in CUES.items():
        present = pd.Series(
            list(map(applies, items["utterance"], items["hypothesis"])), items.index
        )
        for subset, part in [("all", items), *items.groupby("subset")]:
            if not (has := present[part.index]).any():
                continue
            row: dict[str, Any] = {
                "cue": cue,
                "subset": subset,
                "items": len(part),
                "support": int(has.sum()),
            }
            sides = {"with": has, "without": ~has}
            row |= {
                f"labels_{side}": distribution(part["label"][which])
                for side, which in sides.items()
            }
            if "prediction" in part:
                right = part["prediction"] == part["label"]
                sums = pd.DataFrame(
                    sides | {f"right_{side}": right & which for side, which in sides.items()}
                )
                row |= {
                    f"predictions_{side}": distribution(part["prediction"][which])
                    for side, which in sides.items()
                }
                row |= shares(
                    sums, {f"accuracy_{side}": (f"right_{side}", side) for side in sides}, seed
                )
            rows.append(row)
    return rows


def giveaways(items: pd.DataFrame, most: int = 30) -> list[dict[str, Any]]:
    """Words whose presence predicts a label, by a z-test at 1% over all the words.

    Groups and not items are counted in the test, since the items of a group repeat their words.
    """
    from scipy.special import ndtri

    label, scheme = class_indexes(items["label"], items), LABELS[items["task"].iloc[0]]
    usual, parts = np.bincount(label) / len(label), []
    for part in ("question", "utterance", "hypothesis"):
        words = Words.of(items[part])
        seen = pd.DataFrame({"row": words.row, "code": words.code}).drop_duplicates()
        seen = seen.assign(
            label=label[seen["row"]], group=pd.factorize(items["group"])[0][seen["row"]]
        )
        sizes = seen.groupby("code").agg(items=("row", "size"), groups=("group", "nunique"))
        table = (
            seen.groupby(["code", "label"])
            .size()
            .rename("hits")
            .reset_index()
            .join(sizes, on="code")
        )
        parts.append(table.assign(part=part, word=words.vocabulary.take(table["code"].to_numpy())))
    table = pd.concat(parts, ignore_index=True).query(f"items >= {_FEWEST}")
    table = table.assign(share=table["hits"] / table["items"], usual=usual[table["label"]])
    table["z"] = (table["share"] - table["usual"]) * np.sqrt(
        table["groups"] / (table["usual"] * (1 - table["usual"]))
    )
    table = table[table["z"] > -ndtri(0.01 / max(len(table), 1))].nlargest(most, "z")
    table["label"] = [scheme[at] for at in table["label"]]
    return to_records(table[["word", "part", "label", "items", "share", "usual", "z"]])


def partial_baseline(items: pd.DataFrame, seed: int) -> dict[str, Any] | None:
    """A linear model that sees only the hypothesis, the answer or the options."""
    from curation.ranking import text_model

    if text_model.too_small(items):
        return None
    task = items["task"].iloc[0]
    sees = {"nli": "hypothesis", "polar": "utterance", "choice": "options"}[task]
    blind = items.assign(
        question="", hypothesis="", utterance="" if task == "choice" else items[sees]
    )
    label = class_indexes(items["label"], items)
    sums = pd.DataFrame(
        {
            "right": text_model.guess(blind) == label,
            "common": label == np.bincount(label).argmax(),
            "items": 1,
        }
    )
    found = shares(sums, {"accuracy": ("right", "items"), "majority": ("common", "items")}, seed)
    return {"sees": sees, **found}
