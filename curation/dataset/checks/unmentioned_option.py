"""A right option that names something which the dialogue never did."""

import numpy as np
import pandas as pd

from curation.core.errors import quoted
from curation.core.words import Words
from curation.dataset.checks.check import (
    WRONG_LABEL,
    Check,
    CheckContext,
    make_findings,
    right_options,
)

_USUAL_SHARE = 0.2
_STEM = 5


def _stems(words: Words) -> np.ndarray:
    stems = words.vocabulary.str.replace(r"(ie|e)?s$|[ey]$", "", regex=True).str[:_STEM]
    return words.keys(pd.util.hash_array(stems.to_numpy(object))[words.code])


def find(context: CheckContext) -> pd.DataFrame:
    right, texts = right_options(context), context.texts
    parts = [texts[name][right.index] for name in ("context", "question", "utterance")]
    option, dialogue = Words.of(right), Words.of(parts[0] + " " + parts[1] + " " + parts[2])
    # "The" marks a thing as known already. The word after it should have been said.
    definite = np.flatnonzero(np.roll(option.among(["the"]), 1) & (option.place > 0))
    unsaid = definite[~pd.Index(_stems(option)[definite]).isin(_stems(dialogue))]
    at = right.index.to_numpy()[option.row[unsaid]]
    reasons = (
        f"The right option names {quoted(f'the {word}')}, which the dialogue never mentions."
        for word in option.vocabulary.take(option.code[unsaid])
    )
    found = make_findings(at, reasons, 0.6)
    # Where options paraphrase as a rule, a new word is no sign of a mistake.
    source = pd.factorize(context.items["source"])[0]
    own = source[found["item"]]
    most = np.maximum(5, _USUAL_SHARE * np.bincount(source[right.index])[own])
    rare: pd.DataFrame = found[np.bincount(own)[own] <= most]
    return rare


CHECK = Check(
    "unmentioned_option",
    "The right option names something never mentioned.",
    find,
    about=WRONG_LABEL,
    items_only=True,
)
