"""Find the item that each row of a user's table names, by id or by text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curation.core.columns import (
    is_in,
    join_columns,
    map_distinct,
    positions,
    strip_float_suffixes,
    text_series,
)
from curation.core.errors import (
    CurateError,
    RowErrors,
    join_names,
    quoted,
    require_one_of,
    unknown_name,
)
from curation.core.messages import count, notice
from curation.core.schema import TEXT_FIELDS
from curation.core.text import SEPARATOR, clean, fold
from curation.dataset.votes.counting import Integers, twin_groups
from curation.tables import Table
from curation.tables.headers import ITEM_NAMES, Fields
from curation.tables.votes import fields

NAMING_FIELDS: Fields = {"item_id": ITEM_NAMES, **fields.NAMING_FIELDS}
_NONE, _SEVERAL = -1, -2
_ENOUGH_ROWS = 50


def _keys(items: pd.DataFrame) -> pd.Series:
    return items["id"].str.replace(r"^[^:]*:", "", regex=True)


def _known_spelling(ids: pd.Series, items: pd.DataFrame, sources: pd.Series) -> pd.Series:
    """Read `12.0` as `12`, unless an item in the row's source, or in any, really has that id."""
    if ids.equals(short := strip_float_suffixes(ids, "(?:.*:)?")):
        return ids
    in_own_source = is_in(sources + ":" + ids, items["id"])
    is_key = np.where(sources == "", is_in(ids, _keys(items)), in_own_source)
    return ids.where(is_in(ids, items["id"]) | is_key, short)


def find_item(items: pd.DataFrame, name: str) -> int:
    """Return the position of the one item with this id, key, or utterance."""
    wanted = _known_spelling(text_series([name := name.strip()]), items, text_series([""])).iloc[0]
    if len(found := np.flatnonzero(items["id"] == wanted)):
        return int(found[0])
    found = np.flatnonzero(_keys(items) == wanted)
    if not len(found):
        found = np.flatnonzero(items["utterance"] == clean(name))
    if not len(found):
        raise CurateError(
            f"No item has the id or the utterance {quoted(name)}. An id looks like "
            f"{items['id'].iloc[0]}; `curate export items --out items.csv` lists them."
        )
    if len(items.iloc[found].drop_duplicates(["source", "text_hash"])) > 1:
        raise CurateError(
            f"{quoted(name)} names several items: {join_names(items['id'].iloc[found], 8)}. "
            "Give one of these ids."
        )
    return int(found[0])


@dataclass(frozen=True)
class _Lookup:
    items: pd.DataFrame
    twins: Integers
    sources: pd.Series
    """The source that each row must be in; "" for any."""

    def __call__(self, wanted: pd.Series, keys: pd.Series) -> Integers:
        """Find the first item with each row's key, which only twins may share."""
        found = np.full(len(wanted), _NONE)
        for source in self.sources.unique():
            rows = (self.sources == source).to_numpy()
            among = np.flatnonzero((self.items["source"] == source) | (not source))
            candidates = keys.iloc[among]
            first = positions(candidates, candidates)
            target = np.append(among, _NONE)
            target[first[self.twins[among] != self.twins[among[first]]]] = _SEVERAL
            found[rows] = target[positions(wanted[rows], candidates)]
        return found


def joined_texts(columns: list[pd.Series], normalise: Callable[[str], str] = clean) -> pd.Series:
    return join_columns((map_distinct(cells.fillna(""), normalise) for cells in columns), SEPARATOR)


def _loosely(text: str) -> str:
    return fold(text) or clean(text)


def match_rows(
    table: Table,
    found: Mapping[str, int],
    items: pd.DataFrame,
    source: str | None,
    errors: RowErrors,
) -> Integers:
    """Return the position of each row's item. A row that names none gets -1 or less, and a fault.

    A full id is taken at its word, and any text beside it must agree. Otherwise the text decides,
    since a bare number may be only a row's. A bare key is used where there is no text.
    """
    parts = [name for name in TEXT_FIELDS if name in found]
    if "item_id" not in found and not parts:
        raise CurateError(
            f"{table.name} has no id column and no text to find the items by. Its columns: "
            f"{join_names(map(quoted, table.header))}. Name one with --column item_id=HEADER."
        )
    names = items["source"].unique().tolist()
    sources = table.column(found.get("source")).str.lower()
    if source is not None:
        sources[:] = require_one_of("source", source, names)
    # A "source" column that names none of ours is about something else.
    sources = sources if sources.isin(names).any() else table.column(None)
    lookup = _Lookup(items, twin_groups(items), sources)
    ids = _known_spelling(table.column(found.get("item_id")), items, sources)
    at = positions(ids, items["id"])
    faults = dict.fromkeys(np.flatnonzero(_elsewhere(at, items, sources)).tolist(), "elsewhere")
    by_key = np.full(len(at), _NONE)
    if ((at < 0) & (ids != "")).any():
        by_key = np.where(ids != "", lookup(ids, _keys(items)), _NONE)
    cells = [table.column(found[name]) for name in parts]
    has_text = np.any([(cell != "").to_numpy() for cell in [*cells, table.column(None)]], axis=0)
    if has_text.any():
        own = [items[name] for name in parts]
        given, stored = joined_texts(cells, _loosely), joined_texts(own, _loosely)

        def agrees(candidates: Integers) -> np.ndarray:
            texts = stored.take(np.maximum(candidates, 0)).set_axis(given.index)
            return (candidates >= 0) & (texts == given).to_numpy()

        faults |= dict.fromkeys(np.flatnonzero(has_text & (at >= 0) & ~agrees(at)).tolist(), "text")
        by_text = lookup(joined_texts(cells), joined_texts(own))
        if (by_text == _NONE).any():
            by_text = np.where(by_text == _NONE, lookup(given, stored), by_text)
        by_key = np.where(has_text & ~agrees(by_key), by_text, by_key)
    at = np.where(at >= 0, at, by_key)
    settled = items["source"].take(at[at >= 0])
    doubt = (at == _SEVERAL).any() and len(names) > 1 and (sources == "").all()
    if doubt and len(settled) >= _ENOUGH_ROWS and settled.nunique() == 1:
        notice(
            f"{table.name}: {count(int((at == _SEVERAL).sum()), 'row')} could be in several "
            f"sources. All the others are in {settled.iloc[0]}, so these were taken to be."
        )
        return match_rows(table, found, items, settled.iloc[0], errors)
    bad = [*faults, *np.flatnonzero(at < 0).tolist()]
    shown = (column.iloc[bad].tolist() for column in (ids, sources, *cells))
    for row, number, key, within, *words in zip(bad, table.cells.index[bad], *shown, strict=True):
        text = " / ".join(filter(None, words))
        errors.add(number, _fault(faults.get(row), at[row], key, text, within, names))
    at[list(faults)] = _NONE
    return at


def _elsewhere(at: Integers, items: pd.DataFrame, sources: pd.Series) -> np.ndarray:
    actual = items["source"].take(np.maximum(at, 0)).set_axis(sources.index)
    return (at >= 0) & ((sources != "") & (actual != sources)).to_numpy()


def _fault(kind: str | None, at: int, key: str, text: str, source: str, names: list[str]) -> str:
    if source and source not in names:
        return unknown_name("source", source, names)
    if kind == "elsewhere":
        return f"{key} is not in {source}. Correct the id or the source."
    if kind == "text":
        return f"{key} has other text than {quoted(text)}. Correct the id, or leave the text out."
    named = f"the text {quoted(text)}" if text else f"the id {quoted(key)}"
    if at == _SEVERAL:
        return f"several items have {named}. Give full ids (SOURCE:KEY), more text, or --source."
    if not text and not key:
        return "it names no item. Give its id or its text."
    return f"no item has {named}. `curate export items` lists the ids and texts."


def match_headings(
    table: Table, items: pd.DataFrame, source: str | None, errors: RowErrors
) -> Integers:
    """Find the item that each column of a survey is about, from a table of header and wording.

    Either may be an id, or end in one in brackets as a grid's rows do. Otherwise the wording must
    hold all the text of one item.
    """
    at = np.full(len(table.cells), _NONE)
    table = table.only([0, 1])
    for heading in (table.column(0), table.column(1)):
        for ids in (heading, heading.str.replace(r"(?s)^.*\[(.+)\]$", r"\1", regex=True)):
            named = table.with_columns({"id": ids})
            found = match_rows(named, {"item_id": 2}, items, source, RowErrors(""))
            at = np.where(at >= 0, at, found)
    among = items[items["source"] == source] if source else items
    texts = among[["source", "text_hash", *TEXT_FIELDS[1:]]].drop_duplicates(
        ["source", "text_hash"]
    )
    parts = (
        []
        if (at >= 0).all()
        else [
            (position, [f"_{fold(text)}_" for text in row if isinstance(text, str)])
            for position, _, _, *row in texts.itertuples()
        ]
    )
    for place in np.flatnonzero(at < 0).tolist():
        header, wording = table.cells.iloc[place]
        held = f"_{fold(wording)}_"
        fitting = [position for position, own in parts if all(text in held for text in own)]
        # A grid's row has only the utterance, which must then be long enough to tell.
        fitting = fitting or [n for n, own in parts if own[-1].count("_") > 3 and own[-1] in held]
        if len(fitting) == 1:
            at[place] = fitting[0]
        else:
            errors.add(
                1,
                f"the column {quoted(header)} has the id or the text of "
                f"{'several items' if fitting else 'no item'}. Head it with an id, or leave it "
                "out with --ignore HEADER.",
            )
    return at
