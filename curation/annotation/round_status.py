"""`curate round status`: report a round's progress, agreement and audit."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from curation.agreement.audit import audit
from curation.agreement.selection import select
from curation.agreement.summary import sizes
from curation.annotation.label_studio.annotations import find_stranded
from curation.annotation.label_studio.client import Client, find_credentials
from curation.annotation.label_studio.reconcile import fetch_tasks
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
    """A round's progress, by the votes that have been pulled.

    Attributes:
        name: The round's name.
        items: The number of items in the round.
        complete: The number of items that have all their votes.
        votes: The number of votes so far.
        votes_wanted: The number of votes that would complete every item.
        annotators: A row for each person, with their votes, flags, median seconds for a vote and
            accuracy on gold items.
        agreement: Krippendorff's alpha for each set of the round's votes.
        audit: The error rate that the audit items show, or None if the round has no audit.
        stranded: The ids of the items that lack votes but that the server will not serve again,
            or None if no server could be asked.
        pivotal: The ids of the items whose outcome one more vote could change.
    """

    name: str
    items: int
    complete: int
    votes: int
    votes_wanted: int
    annotators: pd.DataFrame
    agreement: pd.DataFrame
    audit: dict[str, Any] | None
    stranded: list[str] | None
    pivotal: list[str]


def round_status(name: str, *, workspace: WorkspaceLike = ".") -> RoundStatus:
    """Report how far a round has come. Only votes that have been pulled are counted.

    Args:
        name: The round's name.
        workspace: The workspace's folder.

    Returns:
        The round's progress, annotators, agreement and audit, and the items that need attention.

    Raises:
        CurateError: There is no such round.

    Example:
        >>> _ = curation.new_round("may", budget=10, votes=3)
        >>> status = curation.round_status("may")
        >>> status.items, status.votes, status.votes_wanted
        (10, 0, 30)
    """
    space = open_workspace(workspace)
    state = load_state(space)
    view = RoundView(state, name)
    votes, wanted = view.votes, view.about["votes_per_item"]
    judged = view.judged
    admitted = (state.admitted["round"] == name).any()
    if len(votes) and not admitted:
        notice(
            f"The votes of {name} do not count: they are simulated, or excluded in curation.toml."
        )
    agreement = [
        sizes(ratings) | {"alpha": estimate_alpha(ratings.patterns)}
        for ratings in (select(state, round=name) if admitted else ())
    ]
    return RoundStatus(
        name=name,
        items=len(view.items),
        complete=int((votes["key"].value_counts() >= wanted).sum()),
        votes=len(votes),
        votes_wanted=wanted * len(view.items),
        annotators=_summarize_annotators(view),
        agreement=to_user_frame(estimates_frame(agreement)),
        audit=as_json(audit(state, name)),
        stranded=_list_stranded(space, view),
        pivotal=judged["item_id"][pivotal(state)[judged["item"]]].tolist(),
    )


def _summarize_annotators(view: RoundView) -> pd.DataFrame:
    """Return a row for each annotator.

    Gold accuracy leaves out decisions that later votes dispute. A flag on a gold item is a miss.
    """
    state, votes = view.state, view.votes
    gold = (votes["kind"] == "gold") & ~votes["item"].isin(disputed_decisions(state))
    verdicts = state.decisions["verdict"].reindex(votes["item"]).set_axis(votes.index)
    answers = votes["label"].mask(votes["broken"], "broken")
    answers = answers.mask(votes["no_implicature"], "no_implicature")
    votes = votes.assign(is_gold=gold, right=gold & (answers == verdicts.fillna(votes["gold"])))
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


def _list_stranded(space: Workspace, view: RoundView) -> list[str] | None:
    """Return the ids of the stranded items, or None if no server can be asked."""
    try:
        if not (credentials := find_credentials(space)):
            return None
        keys = find_stranded(view, fetch_tasks(Client(*credentials, attempts=1), view))
    except CurateError as error:
        notice(f"The server could not be checked for stranded tasks. {error}")
        return None
    return view.items["item_id"][view.items["key"].isin(list(keys))].tolist()
