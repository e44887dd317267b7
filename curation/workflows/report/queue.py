"""The suspects that the page searches, a list for each column."""

from collections import defaultdict
from typing import Any

from curation.core.columns import from_categorical, to_list
from curation.core.schema import FLAGS
from curation.ranking.queue import Ranking

MOST_ITEMS = 100_000
"""A browser searches this many quickly. `export suspects` has them all."""


def suspect_columns(ranking: Ranking) -> dict[str, Any]:
    """Return the most suspect items, with their outcomes and votes, as a list for each column."""
    state, table = ranking.state, ranking.suspects.head(MOST_ITEMS)
    at, outcomes = table.index.to_numpy(), state.outcomes.loc[table.index]
    columns = {str(name): to_list(table[name]) for name in table.columns if name != "score"}
    votes = state.counted
    votes = from_categorical(votes[votes["annotator"].notna() & votes["item"].isin(at)])
    described = votes["annotator"] + ": " + votes["label"].fillna("no label")
    for flag in FLAGS:
        described = described.mask(votes[flag], described + f", {flag}")
    voters = defaultdict(list)
    for item, text in zip(votes["item"].tolist(), described.tolist(), strict=True):
        voters[item].append(text)
    return columns | {
        "score": table["score"].round(2).tolist(),
        "released_label": to_list(outcomes["released_label"]),
        "outcome": to_list(outcomes["reason"]),
        "votes": state.context.votes_text(at),
        "voters": [voters.get(item) for item in at.tolist()],
    }
