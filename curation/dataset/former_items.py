"""The texts that items had before their source changed, and the rows of tables that show them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from curation.core.columns import is_in, map_distinct, text_series, to_list
from curation.core.errors import RowErrors, join_names
from curation.core.messages import notice
from curation.core.schema import TEXT_COLUMNS, TEXT_FIELDS
from curation.core.text import clean
from curation.dataset.matching import joined_texts, match_rows
from curation.dataset.state import State
from curation.dataset.votes.counting import Integers, source_of
from curation.tables import Table, find_columns, split_list

_ITEM_COLUMNS = ["id", "text_hash", "source", "scheme", *TEXT_COLUMNS]


def former_items(state: State) -> pd.DataFrame:
    """Return the recorded texts that their items have lost, as items of the present sources."""
    texts, items = state.record.former_texts, state.items
    if texts.empty:
        return items[_ITEM_COLUMNS][:0]
    texts = texts.drop_duplicates(["item_id", "text_hash"])
    texts = texts[~is_in(texts["item_id"] + texts["text_hash"], items["id"] + items["text_hash"])]
    schemes = items[["source", "scheme"]].drop_duplicates("source")
    texts = texts.assign(id=texts["item_id"], source=source_of(texts["item_id"]))
    return texts.merge(schemes)[_ITEM_COLUMNS]


def _listed_options(table: Table, items: pd.DataFrame) -> pd.Series | None:
    """Return each row's options joined, if the table has any and so do some items."""
    column = find_columns(table, {"options": ()}).get("options")
    if column is None or items["options"].isna().all():
        return None
    return map_distinct(table.column(column), lambda cell: _joined(split_list(cell, "|\n")))


def _joined(options: Sequence[str] | None) -> str:
    return "|".join(map(clean, options or ()))


def _hashes(table: Table) -> pd.Series | None:
    """Return the column `text_hash`, if the table has it as an export wrote it."""
    if (column := find_columns(table, {"text_hash": ()}).get("text_hash")) is None:
        return None
    cells = table.column(column)
    return cells if cells.str.fullmatch("[0-9a-f]{16}").all() else None


def _parts_shown(table: Table, found: Mapping[str, int], items: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of a table that say which text was seen, named as the items' are."""
    shown = {name: table.column(found[name]) for name in TEXT_FIELDS if name in found}
    more = {"options": _listed_options(table, items), "text_hash": _hashes(table)}
    shown |= {name: cells for name, cells in more.items() if cells is not None}
    return pd.DataFrame(shown, table.cells.index)


def _same_parts(shown: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    parts = items[shown.columns]
    if "options" in shown:
        parts = parts.assign(options=text_series(map(_joined, to_list(items["options"]))).array)
    return parts


def _keys(parts: pd.DataFrame) -> pd.Series:
    columns = [cells for _, cells in parts.items()]
    return joined_texts(columns) if columns else pd.Series("", parts.index, "str")


def _check_present(
    shown: pd.DataFrame, own: pd.DataFrame, by_letter: bool, errors: RowErrors
) -> None:
    """Refuse the rows that go against their items' `own` parts, and name those in doubt."""
    differs = pd.DataFrame(
        {name: _keys(shown[[name]]).array != _keys(own[[name]]).array for name in shown},
        shown.index,
    )
    if "text_hash" in differs:
        errors.add_all(
            shown.index[differs["text_hash"]],
            "its text_hash is not its item's, so the text has changed. Judge the item anew.",
        )
    if by_letter and "options" in differs:
        lists = zip(shown.index, shown["options"], own["options"], strict=True)
        errors.add_all(
            (n for n, a, b in lists if a != b and sorted(a.split("|")) == sorted(b.split("|"))),
            "its options are in another order than its item's. Give labels as the options' texts.",
        )
    texts = shown.columns.intersection([*TEXT_FIELDS])
    is_rough = differs[texts].any(axis=1) & shown[texts].ne("").any(axis=1)
    if is_rough.any() and not errors.faults:
        rows = join_names(map(str, shown.index[is_rough]), 5)
        notice(
            f"{errors.file}, row {rows}: the text differs from its item's in case or punctuation, "
            "and is taken as the same."
        )


def match_any_text(
    table: Table,
    found: Mapping[str, int],
    items: pd.DataFrame,
    former: pd.DataFrame,
    source: str | None,
    errors: RowErrors,
    by_letter: bool,
) -> tuple[Integers, bool]:
    """Find each row's item among `items` and then `former`, and say if all show the text seen.

    A row is about a former text if it fits that exactly, and no present item as well. It does not
    show which was seen if it has its item's text only roughly, or only parts that did not change.
    `by_letter` says whether the table gives any option by its letter.
    """
    at = match_rows(table, found, items, source, faults := RowErrors(table.name))
    shown = _parts_shown(table, found, items)
    if shown.columns.empty and (former.empty or not faults.faults):
        errors.faults += faults.faults
        return at, False
    own = _same_parts(shown, items.take(np.maximum(at, 0)))
    given, before = _keys(shown), _keys(_same_parts(shown, former))
    is_exact = (at >= 0) & (given.array == _keys(own).array)
    if (is_old := ~is_exact & (at >= -1) & is_in(given, before)).any():
        fitting = np.flatnonzero(is_in(before, given[is_old]))[::-1]  # The latest goes first.
        among = former.take(fitting).reset_index(drop=True)
        old = match_rows(table.rows_where(is_old), found, among, source, RowErrors(""))
        at[is_old] = np.where(old >= 0, len(items) + fitting[old], at[is_old])
    is_former = at >= len(items)
    mended = {*table.cells.index[is_former]}
    errors.faults += [fault for fault in faults.faults if fault[0] not in mended]
    is_rough = (at >= 0) & ~is_former & ~is_exact
    _check_present(shown[is_rough], own[is_rough], by_letter, errors)
    ids = items["id"].take(np.where(is_exact, at, 0))
    is_plain = is_exact & ~is_in(ids + given.array, former["id"] + before)
    return at, bool((is_plain | is_former).all()) and not shown.columns.empty


def has_letters(labels: pd.Series) -> bool:
    return any(len(cell.strip("(). ")) == 1 for cell in labels.unique())
