"""The items that wait for an adjudicator, and those that one more vote could settle."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from curation.core.columns import from_categorical, text_series
from curation.core.labels import class_indexes
from curation.core.schema import FLAGS, RELEASED, TEXT_COLUMNS
from curation.dataset.policy import Evidence, distinct_evidence, judge
from curation.dataset.state import State
from curation.dataset.votes.counting import Integers


def disputed_decisions(state: State) -> Integers:
    """The decided items where `min_votes` or more later votes mostly go against the decision."""
    votes = state.counted[
        state.counted["item"].isin(state.decisions.index) & (state.counted["line"] >= 0)
    ]
    votes = from_categorical(votes)
    decided = state.decisions.loc[votes["item"]].set_axis(votes.index)
    times = state.record.judgments.rows(votes["line"].to_numpy(), ["time"])["time"]
    later = times.set_axis(votes.index) > decided["time"]
    flagged = votes["no_implicature"] | votes["broken"]
    excluded = decided["verdict"].isin(FLAGS)
    against = pd.Series(
        np.where(excluded, ~flagged, flagged | (votes["label"] != decided["verdict"])), votes.index
    )
    counts = against[later].groupby(votes["item"][later]).agg(["sum", "size"])
    mostly = (counts["size"] >= state.settings.min_votes) & (2 * counts["sum"] > counts["size"])
    return counts.index[mostly].to_numpy(np.int64)


def open_queue(state: State) -> pd.Series:
    """Why each open item is open, by position, with one item for each text."""
    status, tally, twins = state.outcomes["status"], state.tally, state.twins
    released = status.isin(RELEASED).to_numpy()
    from_round = (tally.round_labels.sum(axis=1) + tally.offered) > 0
    outcome = (
        np.arange(tally.labels.shape[1])
        == class_indexes(state.outcomes["released_label"], state.items)[:, None]
    )
    undecided = ~state.items.index.isin(state.decisions.index)
    grounds = {
        "Later votes go against the decision.": state.items.index.isin(disputed_decisions(state)),
        "No rule can settle it.": status.isin(["held", "conflict", "contested"]),
        "A round left it ambiguous.": from_round & (status == "ambiguous"),
        "A twin of it is ambiguous.": undecided
        & released
        & np.isin(twins, twins[status == "ambiguous"]),
        "Someone flagged it.": undecided
        & (released | (status == "unlabelled"))
        & (tally.flagged > 0),
        "Someone in a round dissented.": undecided
        & released
        & (tally.round_labels * ~outcome).any(axis=1),
    }
    why: pd.Series = pd.concat(
        text_series([reason] * len(at), pd.Index(at))
        for reason, applies in grounds.items()
        for at in [np.flatnonzero(applies)]
    )
    return why.loc[~pd.Index(twins[why.index]).duplicated()]


def _with_one_more(item: Evidence) -> Iterator[Evidence]:
    offered = item._replace(offered=item.offered + 1)
    for label in item.votes:
        yield offered._replace(
            votes=item.votes | {label: item.votes[label] + 1},
            round_votes=item.round_votes | {label: item.round_votes[label] + 1},
        )
    yield offered._replace(flagged=item.flagged + 1, broken=item.broken + 1)


def pivotal(state: State) -> np.ndarray:
    """Whether one more vote could move each item in or out of the release, or relabel it."""
    cases, case = distinct_evidence(
        state.items, state.tally, state.decisions["verdict"], state.held
    )
    policy = state.settings
    moves = [
        any(judge(more, policy).label != judge(item, policy).label for more in _with_one_more(item))
        for item in cases
    ]
    return np.asarray(np.array(moves)[case])


def gold_labels(state: State) -> pd.Series:
    """The label of each item that can measure annotators: decided, or unanimous and clean."""
    tally, status = state.tally, state.outcomes["status"]
    as_shown = state.decisions[list(TEXT_COLUMNS)].isna().all(axis=1)
    decided = (status == "decided") & state.items.index.isin(
        as_shown.index[as_shown].difference(pd.Index(disputed_decisions(state)))
    )
    unanimous = (
        (status == "confirmed")
        & (tally.labels.max(axis=1) == tally.labels.sum(axis=1))
        & (tally.flagged == 0)
    )
    clean = unanimous & ~state.items.index.isin(state.findings["item"])
    return state.outcomes["released_label"].where(decided | clean).dropna()
