"""`curate round status`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from curation.agreement.audit import audit
from curation.agreement.selection import select
from curation.agreement.summary import sizes
from curation.annotation.label_studio.annotations import stranded
from curation.annotation.label_studio.client import connect, credentials
from curation.annotation.label_studio.reconcile import fetch
from curation.annotation.open_queue import disputed_decisions, pivotal
from curation.annotation.round_view import RoundView
from curation.core.columns import to_user_frame
from curation.core.errors import CurateError
from curation.core.messages import notice
from curation.dataset.state import load_state
from curation.stats.coefficients import estimate_alpha
from curation.stats.estimate import as_json, estimates_frame, proportion
from curation.workspace import Workspace, WorkspaceLike, open_workspace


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


def round_status(name: str, *, workspace: WorkspaceLike = ".") -> RoundStatus:
    """How far a round has come, by the votes that have been pulled."""
    space = open_workspace(workspace)
    state = load_state(space)
    view = RoundView(state, name)
    votes, wanted = view.votes, view.about["votes_per_item"]
    judged = view.judged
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
        items=len(view.items),
        complete=int((votes["key"].value_counts() >= wanted).sum()),
        votes=len(votes),
        votes_wanted=wanted * len(view.items),
        annotators=_people(view),
        agreement=to_user_frame(estimates_frame(agreement)),
        audit=as_json(audit(state, name)),
        stranded=_stranded(space, view),
        pivotal=judged["item_id"][pivotal(state)[judged["item"]]].tolist(),
    )


def _people(view: RoundView) -> pd.DataFrame:
    """Gold accuracy leaves out decisions that later votes overturned. A flag on gold is a miss."""
    state, votes = view.state, view.votes
    gold = (votes["kind"] == "gold") & ~votes["item"].isin(disputed_decisions(state))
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


def _stranded(space: Workspace, view: RoundView) -> list[str] | None:
    try:
        if credentials(space) is None:
            return None
        keys = stranded(view, fetch(connect(space, attempts=1), view).tasks)
    except CurateError as error:
        notice(f"Stranded tasks could not be looked for. {error}")
        return None
    return view.items["item_id"][view.items["key"].isin(list(keys))].tolist()
