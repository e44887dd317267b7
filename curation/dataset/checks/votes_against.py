"""More people voted for another label than for the item's own."""

import numpy as np
import pandas as pd

from curation.dataset.checks.check import WRONG_LABEL, Check, CheckContext, make_findings
from curation.dataset.votes.counting import Integers


def support(context: CheckContext) -> tuple[Integers, Integers]:
    """Return each item's votes for its own label, and for the strongest rival."""
    counts = context.tally.labels
    own = np.arange(counts.shape[1]) == context.labels[:, None]
    return (counts * own).sum(axis=1), (counts * ~own).max(axis=1)


def find(context: CheckContext) -> pd.DataFrame:
    own, rival = support(context)
    at = np.flatnonzero((context.labels >= 0) & (rival > own))
    labels = context.items["label"].take(at)
    reasons = (
        f"It is labelled {label}, but the votes are {votes}."
        for label, votes in zip(labels, context.votes_text(at), strict=True)
    )
    return make_findings(at, reasons, rival[at] / (context.tally.labels[at].sum(axis=1) + 1))


CHECK = Check(
    "votes_against",
    "Another label has more votes than its own.",
    find,
    about=WRONG_LABEL,
    weighed=True,
)
