"""`curate show`: one item's whole history."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import pandas as pd

from curation.frames import plain, records
from curation.matching import find_item
from curation.state import load_state
from curation.suspects.ranking import Ranking
from curation.views.export import decisions_table, findings_table, items_table, judgments_table
from curation.workspace import Place, open_workspace


@dataclass(frozen=True)
class History:
    item: dict[str, Any]
    """Its columns, with `status`, `reason` and `released_label`."""
    twins: pd.DataFrame
    judgments: pd.DataFrame
    decisions: pd.DataFrame
    findings: pd.DataFrame


def show(item: str, *, workspace: Place = ".") -> History:
    """Everything known of an item, named by its id or its utterance."""
    state = load_state(space := open_workspace(workspace))
    at = find_item(state.items, item)
    same = items_table(state).take(np.flatnonzero(state.twins == state.twins[at]))
    row = records(same.loc[[at]])[0]
    ranking = Ranking(space, state, [row["source"]], learns=False)
    every = state.all_votes
    lines = state.record.judgments.index[state.record.judgments["item_id"].isin(same["id"])]
    votes = judgments_table(state, every[(every["item"] == at) | every["line"].isin(lines)])
    decisions, findings = decisions_table(state), findings_table(ranking)
    return History(
        row | {"meta": orjson.loads(row["meta"])},
        plain(same.drop(index=at)[["id", "split", "label", "status"]]),
        plain(votes),
        plain(decisions[decisions["item_id"].isin(same["id"])]),
        plain(findings[findings["item_id"] == row["id"]]),
    )
