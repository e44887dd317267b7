"""The same text, or nearly the same, with different labels."""

import numpy as np
import pandas as pd

from curation.checks.check import Check, Material, findings, rivals


def find(material: Material) -> pd.DataFrame:
    items, parts = material.items, []
    for groups, how, score in (
        (material.twins, "the same", 0.6),
        (material.gists, "nearly the same", 0.4),
    ):
        at, other = rivals(groups, material.labels)
        named = (
            items[column].take(rows)
            for column, rows in (("label", at), ("id", other), ("label", other))
        )
        reasons = (
            f"It is labelled {own}, but {twin} has {how} text and is labelled {theirs}."
            for own, twin, theirs in zip(*named, strict=True)
        )
        parts.append(findings(at, reasons, np.full(len(at), score)))
    return pd.concat(parts).drop_duplicates("item")


CHECK = Check(
    "twin_labels", "The same or nearly the same text has another label.", find, items_only=True
)
