"""`curate consensus`: one label per item. The release policy does not use it."""

from os import PathLike
from typing import Unpack

import numpy as np
import pandas as pd

from curation.core.columns import positions
from curation.core.errors import CurateError, require_one_of
from curation.core.messages import count, notice, step
from curation.core.text import fold
from curation.dataset.votes.ratings import Ratings
from curation.dataset.votes.read_ratings import FileOptions, read_ratings
from curation.stats import consensus as methods
from curation.tables import TableSource, write_table

METHODS = ("dawid-skene", "mace", "majority")
_MOST_CELLS = 100_000_000


def consensus(
    file: TableSource,
    *,
    method: str | None = None,
    out: str | PathLike[str] | None = None,
    **reading: Unpack[FileOptions],
) -> pd.DataFrame:
    """`item`, `label` and `confidence` for any table of votes.

    The method is `dawid-skene` by default, or `majority` where the votes name no annotators.
    `attrs` has the `method` used and how the table was `read_as`.
    """
    if method is not None:
        method = require_one_of("method", fold(method).replace("_", "-"), METHODS)
    ratings = read_ratings(file, reading)
    if ratings.labelled.empty:
        raise CurateError(f"{ratings.name} holds no votes: every label is empty. Fill some in.")
    if ratings.labelled["annotator"].isna().any() and method != "majority":
        if method:
            raise CurateError(f"{method} needs each vote's annotator. Use --method majority.")
        notice(f"Not every vote in {ratings.name} has an annotator, so the method is majority.")
        method = "majority"
    result = fit(ratings, method or METHODS[0])
    if out is not None:
        write_table(result, out)
    result.attrs |= {"method": method or METHODS[0], **ratings.about}
    return result


def fit(
    ratings: Ratings,
    method: str,
    iterations: int = methods.ITERATIONS,
    tolerance: float = methods.TOLERANCE,
) -> pd.DataFrame:
    step(f"Fitting {method}")
    votes, labels = ratings.labelled, ratings.labels
    if method == "dawid-skene" and ratings.repeats is not None and len(ratings.repeats):
        notice("Dawid-Skene is defined on repeated votes, so here they all count.")
        votes = pd.concat([votes, ratings.repeats.dropna(subset="label")])
        labels = Ratings(ratings.name, votes, ratings.order).labels
    # In order of name, so that not even rounding depends on the order of the rows.
    (item, names), (rater, people) = (
        pd.factorize(votes[c], sort=True) for c in ("item", "annotator")
    )
    label = positions(votes["label"], labels)
    if (
        max(len(names), len(people) * len(labels) * (method != "majority")) * len(labels)
        > _MOST_CELLS
    ):
        raise CurateError(
            f"{ratings.name} has {len(labels):,} different labels, too many to choose among. "
            "Consensus is for categories; average ratings on a continuous scale instead."
        )
    if method == "majority":
        shares = methods.majority(item, label, len(labels))
    else:
        model = methods.mace if method == "mace" else methods.dawid_skene
        shares = model(item, rater, label, len(labels), iterations, tolerance).posteriors
    shares = shares.round(9)
    best, rows = shares.argmax(axis=1), np.arange(len(names))
    confidence = shares[rows, best]
    if ties := int((np.bincount(np.nonzero(shares == confidence[:, None])[0]) > 1).sum()):
        notice(f"{count(ties, 'item')} tied, and took the first of the tied labels in label order.")
    chosen = pd.Index(labels, dtype="str").take(best)
    table = pd.DataFrame({"item": names, "label": chosen, "confidence": confidence})
    return table.take(pd.unique(item)).reset_index(drop=True)
