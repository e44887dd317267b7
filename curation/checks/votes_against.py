"""More people voted for another label than for the item's own."""

import numpy as np
import pandas as pd

from curation.checks.check import Check, Material, findings
from curation.votes import Integers


def support(material: Material) -> tuple[Integers, Integers]:
    """Each item's votes for its own label, and for the strongest rival."""
    counts = material.tally.labels
    own = np.arange(counts.shape[1]) == material.labels[:, None]
    return (counts * own).sum(axis=1), (counts * ~own).max(axis=1)


def find(material: Material) -> pd.DataFrame:
    own, rival = support(material)
    at = np.flatnonzero((material.labels >= 0) & (rival > own))
    labels = material.items["label"].take(at)
    reasons = (
        f"It is labelled {label}, but the votes are {votes}."
        for label, votes in zip(labels, material.votes_text(at), strict=True)
    )
    return findings(at, reasons, rival[at] / (material.tally.labels[at].sum(axis=1) + 1))


CHECK = Check("votes_against", "Another label has more votes than its own.", find, weighed=True)
