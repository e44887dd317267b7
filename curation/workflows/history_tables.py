"""The workspace's tables in order of `text`: the position of the first item with a row's text."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from curation.core.columns import positions
from curation.core.messages import step
from curation.dataset.state import State
from curation.dataset.votes.counting import Integers
from curation.ranking.queue import Ranking
from curation.workflows.export import decisions_table, findings_table, items_table, judgments_table
from curation.workspace import Workspace

_CHUNK_ROWS = 500_000


def history_tables(space: Workspace, state: State) -> dict[str, Iterable[pa.Table]]:
    findings = findings_table(Ranking(space, state, state.names(None), learns=False))
    step("Indexing the items' histories")
    items, decisions = items_table(state), decisions_table(state)
    return {
        "items": _in_order(items, state.twins),
        "judgments": _judgments(state),
        "decisions": _in_order(decisions, _texts(state, decisions)),
        "findings": _in_order(findings, _texts(state, findings)),
    }


def _texts(state: State, rows: pd.DataFrame) -> Integers:
    """-1 where the item is gone."""
    return np.append(state.twins, -1)[positions(rows["item_id"], state.items["id"])]


def _chunks(texts: Integers) -> list[Integers]:
    """Positions in order of text, cut only between texts."""
    order = np.argsort(texts, kind="stable")
    ordered = texts[order]
    return np.split(order, np.searchsorted(ordered, ordered[_CHUNK_ROWS::_CHUNK_ROWS]))


def _table(rows: pd.DataFrame, texts: Integers) -> pa.Table:
    return pa.Table.from_pandas(rows, preserve_index=False).add_column(0, "text", pa.array(texts))


def _in_order(rows: pd.DataFrame, texts: Integers) -> Iterator[pa.Table]:
    return (_table(rows.take(at), texts[at]) for at in _chunks(texts))


def _judgments(state: State) -> Iterator[pa.Table]:
    """A vote on an item whose text has changed is still a part of its history."""
    votes = state.all_votes
    texts, stale = state.twins[votes["item"]], (votes["item"] < 0).to_numpy()
    texts[stale] = _texts(
        state, state.record.judgments.rows(votes["line"].to_numpy()[stale], ["item_id"])
    )
    return (_table(judgments_table(state, votes.take(at)), texts[at]) for at in _chunks(texts))
