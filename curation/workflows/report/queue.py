"""The suspects that the page searches, a list for each column."""

from collections import defaultdict
from typing import Any

import pandas as pd

from curation.core.columns import from_categorical, to_list
from curation.core.schema import FLAGS
from curation.dataset.checks.check import QUESTIONS
from curation.ranking.queue import Ranking

MOST_ITEMS = 100_000
"""A browser searches this many quickly. `export suspects` has them all."""


def _listed(ranking: Ranking, question: str, shown: pd.Index) -> list[int]:
    """Return the suspects on one question in their order, as rows of the page."""
    suspect = ranking.order(question)
    rows = shown.get_indexer(suspect.index[suspect])
    return [int(row) for row in rows[rows >= 0]]


def suspect_columns(ranking: Ranking) -> dict[str, Any]:
    """Return the most suspect items, with their outcomes and votes, as a list for each column."""
    state, table = ranking.state, ranking.table()
    table = table.sort_values("suspect", ascending=False, kind="stable").head(MOST_ITEMS)
    at, outcomes = table.index.to_numpy(), state.outcomes.loc[table.index]
    columns = {str(name): to_list(column) for name, column in table.round(2).items()}
    votes = state.counted
    votes = from_categorical(votes[votes["annotator"].notna() & votes["item"].isin(at)])
    described = votes["annotator"] + ": " + votes["label"].fillna("no label")
    for flag in FLAGS:
        described = described.mask(votes[flag], described + f", {flag}")
    voters = defaultdict(list)
    for item, text in zip(votes["item"].tolist(), described.tolist(), strict=True):
        voters[item].append(text)
    return columns | {
        "lists": {question: _listed(ranking, question, table.index) for question in QUESTIONS},
        "released_label": to_list(outcomes["released_label"]),
        "outcome": to_list(outcomes["reason"]),
        "votes": state.context.votes_text(at),
        "voters": [voters.get(item) for item in at.tolist()],
    }
