"""`curate round status`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from curation.agreement.selection import select
from curation.agreement.summary import sizes
from curation.errors import CurateError
from curation.frames import plain
from curation.messages import notice
from curation.rounds.audit import audit
from curation.rounds.chosen import Chosen
from curation.rounds.label_studio.annotations import stranded
from curation.rounds.label_studio.client import connect, credentials
from curation.rounds.label_studio.reconcile import fetch
from curation.rounds.queue import overturned, pivotal
from curation.state import load_state
from curation.stats.coefficients import estimate_alpha
from curation.stats.estimate import as_json, estimates_frame, proportion
from curation.workspace import Place, Workspace, open_workspace


@dataclass(frozen=True)
class RoundStatus:
    name: str
    items: int
    complete: int
    """Items that have all their votes."""
    votes: int
    votes_wanted: int
    annotators: pd.DataFrame
    agreement: pd.DataFrame
    audit: dict[str, Any] | None
    stranded: list[str] | None
    """Ids of items that the server will not serve again. None if no server could be asked."""
    pivotal: list[str]
    """Ids of items whose outcome one more vote could change."""


def round_status(name: str, *, workspace: Place = ".") -> RoundStatus:
    """How far a round has come, by the votes that have been pulled."""
    space = open_workspace(workspace)
    state = load_state(space)
    chosen = Chosen(state, name)
    votes, wanted = chosen.votes, chosen.about["votes_per_item"]
    judged = chosen.judged
    counts = (state.admitted["round"] == name).any()
    if len(votes) and not counts:
        notice(
            f"The votes of {name} do not count: they are simulated, or excluded in curation.toml."
        )
    agreement = [
        sizes(ratings) | {"alpha": estimate_alpha(ratings.patterns)}
        for ratings in (select(state, round=name) if counts else ())
    ]
    return RoundStatus(
        name=name,
        items=len(chosen.items),
        complete=int((votes["key"].value_counts() >= wanted).sum()),
        votes=len(votes),
        votes_wanted=wanted * len(chosen.items),
        annotators=_people(chosen),
        agreement=plain(estimates_frame(agreement)),
        audit=as_json(audit(state, name)),
        stranded=_stranded(space, chosen),
        pivotal=judged["item_id"][pivotal(state)[judged["item"]]].tolist(),
    )


def _people(chosen: Chosen) -> pd.DataFrame:
    """Gold accuracy leaves out decisions that later votes overturned. A flag on gold is a miss."""
    state, votes = chosen.state, chosen.votes
    gold = (votes["kind"] == "gold") & ~votes["item"].isin(overturned(state))
    expected = (
        state.decisions["verdict"]
        .reindex(votes["item"])
        .set_axis(votes.index)
        .fillna(votes["gold"])
    )
    flag = (
        votes["label"]
        .mask(votes["broken"], "broken")
        .mask(votes["no_implicature"], "no_implicature")
    )
    votes = votes.assign(is_gold=gold, right=gold & (flag == expected))
    return estimates_frame(
        {
            "annotator": own["annotator"].iloc[-1],
            "votes": len(own),
            "flags": int((own["broken"] | own["no_implicature"]).sum()),
            "median_seconds": float(own["seconds"].dropna().median()),
            "gold_items": int(own["is_gold"].sum()),
            "gold_accuracy": proportion(int(own["right"].sum()), int(own["is_gold"].sum())),
        }
        for _, own in votes.groupby("person")
    )


def _stranded(space: Workspace, chosen: Chosen) -> list[str] | None:
    try:
        if credentials(space) is None:
            return None
        keys = stranded(chosen, fetch(connect(space, attempts=1), chosen).tasks)
    except CurateError as error:
        notice(f"Stranded tasks could not be looked for. {error}")
        return None
    return chosen.items["item_id"][chosen.items["key"].isin(list(keys))].tolist()
