"""People could not agree on an item."""

import numpy as np
import pandas as pd

from curation.dataset.checks.check import Check, CheckContext, make_findings


def find(context: CheckContext) -> pd.DataFrame:
    ordered = np.sort(context.tally.labels, axis=1)
    total, lead = ordered.sum(axis=1), ordered[:, -1] - ordered[:, -2]
    at = np.flatnonzero((total >= 2) & (5 * lead <= total))
    reasons = (f"The votes are split: {votes}." for votes in context.votes_text(at))
    return make_findings(at, reasons, 0.4 - lead[at] / total[at])


CHECK = Check("split_votes", "The top label leads by a fifth of the votes or less.", find)
