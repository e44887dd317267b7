"""`curate export`: the workspace as tables."""

from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np
import pandas as pd

from curation.errors import require_one_of
from curation.frames import plain, string_lists
from curation.labels import FLAG_SETS
from curation.state import State, load_state
from curation.tables import write_table
from curation.workspace import Place


def items_table(state: State) -> pd.DataFrame:
    """The items as imported, with what the policy makes of them."""
    outcomes = state.outcomes.assign(votes=state.tally.labels.sum(axis=1))
    return pd.concat([state.items.drop(columns="meta"), outcomes, state.items["meta"]], axis=1)


def flag_lists(votes: pd.DataFrame) -> pd.Series:
    bits = (votes["no_implicature"] + 2 * votes["broken"].astype(int)).to_numpy()
    return string_lists(FLAG_SETS).take(bits).set_axis(votes.index)


def judgments_table(state: State, votes: pd.DataFrame | None = None) -> pd.DataFrame:
    """Every vote that was not retracted, and whether it is `counted`."""
    votes, items = state.all_votes if votes is None else votes, state.items
    table = state.record.judgments.reindex(votes["line"]).set_axis(votes.index)
    upstream = votes["line"] < 0
    about = items[["id", "text_hash"]].take(np.maximum(votes["item"], 0)).set_axis(votes.index)
    ordinal = (votes.groupby("item").cumcount() + 1).astype("str")
    item_ids = about["id"].where(upstream, table["item_id"])
    columns = {
        "id": table["id"].fillna(item_ids + "#" + ordinal),
        "item_id": item_ids,
        "source": item_ids.str.replace(r":.*", "", regex=True),
        "text_hash": about["text_hash"].where(upstream, table["text_hash"]),
        **{name: votes[name] for name in ("annotator", "label", "raw_label")},
        "flags": flag_lists(votes),
        "flags_offered": votes["flags_offered"],
        **{name: table[name] for name in ("note", "round", "time", "seconds")},
        "simulated": votes["simulated"],
        "counted": votes.index.isin(state.counted["vote"]),
    }
    return pd.DataFrame(columns)


def findings_table(state: State) -> pd.DataFrame:
    found = state.holds
    about = state.items[["id", "source"]].take(found["item"].to_numpy()).set_axis(found.index)
    return pd.concat([about.rename(columns={"id": "item_id"}), found.drop(columns="item")], axis=1)


def decisions_table(state: State) -> pd.DataFrame:
    """Every decision ever made, and whether it `stands`."""
    lines = state.record.decisions.drop(columns=["format", "batch"])
    return lines.assign(
        source=lines["item_id"].str.replace(r":.*", "", regex=True),
        undone=lines["id"].isin(state.record.retractions["target"]),
        stands=lines["id"].isin(state.decisions["id"]),
    )


TABLES: dict[str, Callable[[State], pd.DataFrame]] = {
    "items": items_table,
    "judgments": judgments_table,
    "decisions": decisions_table,
    "findings": findings_table,
}


def export(
    table: str,
    out: str | PathLike[str] | None = None,
    *,
    source: str | Sequence[str] | None = None,
    workspace: Place = ".",
) -> pd.DataFrame:
    """The `items`, `judgments`, `decisions` or `findings`; also written to `out`, if given."""
    make = TABLES[require_one_of("table", table, TABLES)]
    state = load_state(workspace)
    frame = make(state)
    if source:
        frame = frame[frame["source"].isin(state.names(source))]
    if out is not None:
        write_table(frame, out)
    return plain(frame)
