"""`curate export`: the workspace as tables."""

from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np
import pandas as pd

from curation.core.columns import from_categorical, is_in, to_text_series, to_user_frame
from curation.core.errors import require_one_of
from curation.core.schema import CARRY_OVER
from curation.dataset.outputs import check_out
from curation.dataset.state import State, load_state
from curation.dataset.votes.counting import flag_lists, source_of
from curation.ranking.queue import Ranking
from curation.tables import write_table
from curation.workspace import WorkspaceLike, open_workspace
from curation.workspace.predictions import read_predictions


def items_table(state: State) -> pd.DataFrame:
    """Return the items as imported, with what the policy makes of them."""
    outcomes = state.outcomes.assign(
        votes=state.tally.labels.sum(axis=1), pattern=to_text_series(state.patterns["pattern"])
    )
    return pd.concat(
        [state.items.drop(columns=["meta", "scheme"]), outcomes, state.items["meta"]], axis=1
    )


def judgments_table(state: State, votes: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return every vote that was not retracted, and whether it is `counted`.

    One that was carried over has the id, the text hash and the letter that it now counts for.
    """
    votes, items = state.all_votes if votes is None else votes, state.items
    upstream = votes["line"] < 0
    recorded = ["id", "item_id", "text_hash", "note", "time"]
    table = state.record.judgments.rows(votes["line"][~upstream].to_numpy(), recorded)
    table = state.carried.move(table.assign(label=None), "label")
    table = table.set_axis(votes.index[~upstream]).reindex(votes.index)
    counted = np.zeros(len(state.all_votes), bool)
    counted[state.counted["vote"]] = True
    about = items[["id", "text_hash"]].take(np.maximum(votes["item"], 0)).set_axis(votes.index)
    ordinal = (votes.groupby("item").cumcount() + 1).astype("str")
    item_ids = about["id"].where(upstream, table["item_id"])
    columns = {
        "id": table["id"].fillna(item_ids + "#" + ordinal),
        "item_id": item_ids,
        "source": source_of(item_ids),
        "text_hash": about["text_hash"].where(upstream, table["text_hash"]),
        **{name: votes[name] for name in ("annotator", "label", "raw_label")},
        "flags": flag_lists(votes),
        "flags_offered": votes["flags_offered"],
        "note": table["note"],
        "round": votes["round"],
        "time": table["time"],
        "seconds": votes["seconds"],
        "simulated": votes["simulated"],
        "counted": counted[votes.index],
    }
    return from_categorical(pd.DataFrame(columns))


def _with_source(lines: pd.DataFrame) -> pd.DataFrame:
    return lines.assign(source=source_of(lines["item_id"]))


def findings_table(ranking: Ranking) -> pd.DataFrame:
    found, state = ranking.findings, ranking.state
    about = state.items[["id", "source"]].take(found["item"].to_numpy()).set_axis(found.index)
    return pd.concat([about.rename(columns={"id": "item_id"}), found.drop(columns="item")], axis=1)


def decisions_table(state: State) -> pd.DataFrame:
    """Return every decision ever made, and whether it `stands`."""
    lines = state.record.decisions.drop(
        columns=["format", "batch", "order", "carried_hash", "carried_labels"]
    )
    by_pattern = state.pattern_decisions["id"].drop(state.decisions.index, errors="ignore")
    undone = lines["id"].isin(state.record.retractions["target"])
    return _with_source(lines).assign(
        undone=undone,
        stands=lines["id"].isin([*state.decisions["id"], *by_pattern])
        | (~undone & (lines["verdict"] == CARRY_OVER)),
    )


def decisions_on(state: State, item_id: str, twins: pd.Series) -> pd.DataFrame:
    """Return the decisions that bear on an item: its pattern's, and those on any twin."""
    lines = decisions_table(state)
    is_shared = is_in(lines["item_id"], twins) & lines["for_pattern"].isna()
    now = state.carried.move(state.record.decisions, "verdict")["item_id"]
    return lines[is_shared | (lines["item_id"] == item_id) | (now == item_id)]


TABLES: dict[str, Callable[[Ranking], pd.DataFrame]] = {
    "items": lambda ranking: items_table(ranking.state),
    "judgments": lambda ranking: judgments_table(ranking.state),
    "decisions": lambda ranking: decisions_table(ranking.state),
    "findings": findings_table,
    "suspects": lambda ranking: ranking.table(),
    "predictions": lambda ranking: _with_source(read_predictions(ranking.space)),
}


def export(
    table: str,
    out: str | PathLike[str] | None = None,
    *,
    source: str | Sequence[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> pd.DataFrame:
    """Return one of the workspace's tables, and write it to a file if asked.

    Args:
        table: `items`, `judgments`, `decisions`, `findings`, `suspects` or `predictions`.
        out: A file to write. Its ending sets the format.
        source: The sources to keep. By default, all.
        workspace: The workspace's folder.

    Returns:
        The table.

    Raises:
        CurateError: If the table or a source is unknown, or the file cannot be written.

    Example:
        >>> items = curation.export("items", "items.csv", source="demo_readings")
        >>> items["task"].unique().tolist()
        ['choice']
    """
    check_out(out, workspace)
    make = TABLES[require_one_of("table", table, TABLES)]
    state = load_state(space := open_workspace(workspace))
    frame = make(Ranking(space, state, state.names(source)))
    if source:
        frame = frame[frame["source"].isin(state.names(source))]
    if out is not None:
        write_table(frame, out)
    return to_user_frame(frame)
