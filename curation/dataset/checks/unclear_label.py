"""A label read from free text that is not really a yes or a no."""

import re

import pandas as pd

from curation.core.errors import quoted
from curation.core.tasks.registry import task_by_key
from curation.dataset.checks.check import WRONG_LABEL, Check, CheckContext, make_findings

# Without punctuation after it, "no" is an answer only before the start of a clause. Before a noun
# ("no wonder", "no one") it is a determiner.
_CLAUSE = "i|you|he|she|it|we|they|there|that|this|the|my|your|his|her|our|their|but|because|not"
_CLEAR = re.compile(
    rf"\W*(yes\b|no\s*($|[.,;:!(–—]|-(\s|$))|no\s+({_CLAUSE}|thanks?|never|sir)\b)", re.IGNORECASE
)
_HEDGED = re.compile(r"\W*(yes|no)\s*(\?|(,?\s*and|,?\s*or|/|&)\s*(yes|no)\s*($|\W\s|\W$))", re.I)


def is_clear(raw_label: str) -> bool:
    return bool(_CLEAR.match(raw_label)) and not _HEDGED.match(raw_label)


def find(context: CheckContext) -> pd.DataFrame:
    items = context.items
    from_text = items["source"].isin(context.free_text) & items["raw_label"].notna()
    read = items.loc[from_text & items["label"].notna(), ["raw_label", "label", "scheme"]]
    reasons = {
        at: f"The label {label} was read from {quoted(raw)}, which is not a plain yes or no."
        for at, raw, label, key in read.itertuples()
        for scheme in [task_by_key(key).scheme]
        if label in scheme.polarity and scheme.read_opening(raw) == label and not is_clear(raw)
    }
    return make_findings(list(reasons), reasons.values(), 0.8)


CHECK = Check(
    "unclear_label",
    "The source's free-text label is not a plain yes or no.",
    find,
    about=WRONG_LABEL,
    holds=True,
    items_only=True,
)
