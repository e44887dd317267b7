"""The texts that items had before their source changed, and the rows of tables that show them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from curation.core.columns import is_in
from curation.core.errors import RowErrors
from curation.core.schema import TEXT_COLUMNS, TEXT_FIELDS
from curation.dataset.matching import joined_texts, match_rows
from curation.dataset.state import State
from curation.dataset.votes.counting import Integers, source_of
from curation.tables import Table

ITEM_COLUMNS = ["id", "text_hash", "source", "scheme", *TEXT_COLUMNS]


def former_items(state: State) -> pd.DataFrame:
    """Return the recorded texts that their items have lost, as items of the present sources."""
    texts, items = state.record.former_texts, state.items
    if texts.empty:
        return items[ITEM_COLUMNS][:0]
    texts = texts.drop_duplicates(["item_id", "text_hash"])
    texts = texts[~is_in(texts["item_id"] + texts["text_hash"], items["id"] + items["text_hash"])]
    schemes = items[["source", "scheme"]].drop_duplicates("source")
    texts = texts.assign(id=texts["item_id"], source=source_of(texts["item_id"]))
    return texts.merge(schemes)[ITEM_COLUMNS]


def match_any_text(
    table: Table,
    found: Mapping[str, int],
    items: pd.DataFrame,
    former: pd.DataFrame,
    source: str | None,
    errors: RowErrors,
) -> tuple[Integers, bool]:
    """Find each row's item among `items` and then `former`, and say if all show the text seen.

    A row is about a former text if it has just that text, and no item has it now. It does not show
    which was seen if it has its item's text only roughly, or only parts that did not change.
    """
    if not (parts := [name for name in TEXT_FIELDS if name in found]):
        return match_rows(table, found, items, source, errors), False
    given = joined_texts([table.column(found[name]) for name in parts])
    now, before = (joined_texts([side[name] for name in parts]) for side in (items, former))
    at = np.full(len(given), -1)
    if (is_old := is_in(given, before) & ~is_in(given, now)).any():
        shown = np.flatnonzero(is_in(before, given[is_old]))
        among = former.take(shown).reset_index(drop=True)
        own = match_rows(table.rows_where(is_old), found, among, source, RowErrors(""))
        at[is_old] = np.where(own >= 0, len(items) + shown[own], -1)
    if (rest := at < 0).any():
        others = table if rest.all() else table.rows_where(rest)
        at[rest] = match_rows(others, found, items, source, errors)
    own, given = np.maximum(at[rest], 0), given[rest]
    is_exact = (now.take(own).array == given.array).all()
    is_old_too = is_in(items["id"].take(own) + given.array, former["id"] + before).any()
    return at, bool(is_exact and not is_old_too)
