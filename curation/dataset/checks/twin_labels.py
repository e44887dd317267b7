"""The same text, or nearly the same, with different labels."""

import numpy as np
import pandas as pd

from curation.core.columns import map_distinct
from curation.core.labels import per_task, tasks_of
from curation.core.text import label_key
from curation.dataset.checks.check import (
    WRONG_LABEL,
    Check,
    CheckContext,
    find_rivals,
    make_findings,
)


def find(context: CheckContext) -> pd.DataFrame:
    items, parts = context.items, []
    labels = pd.factorize(map_distinct(items["label"], label_key))[0]
    families = [task.family for task in tasks_of(items)[0]]
    family = per_task(items, lambda task: families.index(task.family))
    for groups, how, score in (
        (context.twins, "the same", 0.6),
        (context.near_duplicate_groups, "nearly the same", 0.4),
    ):
        at, other = find_rivals(pd.factorize(groups * len(families) + family)[0], labels)
        named = (
            items[column].take(rows)
            for column, rows in (("label", at), ("id", other), ("label", other))
        )
        reasons = (
            f"It is labelled {own}, but {twin} has {how} text and is labelled {theirs}."
            for own, twin, theirs in zip(*named, strict=True)
        )
        parts.append(make_findings(at, reasons, np.full(len(at), score)))
    return pd.concat(parts).drop_duplicates("item")


CHECK = Check(
    "twin_labels",
    "The same or nearly the same text has another label.",
    find,
    about=WRONG_LABEL,
    items_only=True,
)
