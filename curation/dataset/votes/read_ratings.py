"""Read any table of votes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np
import pandas as pd

from curation.core.columns import map_distinct, text_series, unify_spelling
from curation.core.errors import CurateError, RowErrors, join_names, quoted, require_one_of
from curation.core.labels import is_missing
from curation.core.messages import count, notice, step
from curation.core.schema import FLAGS
from curation.core.text import annotator_key, fold
from curation.dataset.votes.cells import (
    DETAIL_FIELDS,
    TIME_FIELD,
    in_time_order,
    read_flag_bits,
    read_seconds,
    read_truths,
)
from curation.dataset.votes.layouts import FIELDS, LAYOUTS, SUMMARIES, Layout, LayoutDetector
from curation.dataset.votes.ratings import Ratings
from curation.dataset.votes.spelling import Spelling, label_key
from curation.tables import Table, TableSource, find_columns, known_names, read_table, split_list

_MOST_VOTES = 50_000_000
_KINDS = {
    "long": "long, a vote in each row",
    "wide": "wide, a column for each annotator",
    "joined": "votes joined in one cell",
    "counts": "counts of votes for each label",
    "transposed": "a row for each annotator and a column for each item",
}


class FileOptions(TypedDict, total=False):
    """What a user can say about a table of votes."""

    layout: str | None
    annotators: Sequence[str] | None
    columns: Mapping[str, str] | None
    labels: Sequence[str] | None
    missing: Sequence[str] | None
    sheet: str | None
    encoding: str | None


def require_one_input(file: TableSource | None, options: FileOptions, selects: object) -> None:
    """Refuse options that would have no effect, being for a file or for a workspace only."""
    for name, value in options.items():
        require_one_of("option", name, FileOptions.__annotations__)
        if value and file is None and name != "labels":
            raise CurateError(f"The option {name} is for a file of votes. Name the file.")
    if file is not None and selects:
        raise CurateError("A source, subset, round or scale selects from a workspace, not a file.")


def read_ratings(file: TableSource, options: FileOptions) -> Ratings:
    """Read a table of votes in any layout. Only an annotator's last vote on an item counts."""
    step("Reading the votes")
    require_one_input(file, options, None)
    columns, annotators = dict(options.get("columns") or {}), options.get("annotators") or ()
    times = {"time": columns.pop("time")} if "time" in columns else {}
    known = known_names(FIELDS, columns) | set(map(fold, annotators))
    table = read_table(file, known, sheet=options.get("sheet"), encoding=options.get("encoding"))
    table = _drop_totals_row(table)
    labels, missing = options.get("labels") or (), options.get("missing") or ()
    spelling = Spelling([*map(str, labels)], [*map(str, missing)])
    kind = (kind := options.get("layout")) and require_one_of("layout", kind, LAYOUTS)
    layout = LayoutDetector(table, spelling, kind, annotators, columns).detect()
    votes = _extract_votes(table, layout)
    votes["label"] = spelling.read(votes["label"], table.name)
    given = votes["label"].notna()
    votes = votes[given | votes[list(FLAGS)].any(axis=1) if "broken" in votes else given]
    _require_items(table, layout, votes)
    votes["annotator"] = unify_spelling(
        votes["annotator"], lambda name: annotator_key(name) or None
    )
    named = votes["annotator"].notna().to_numpy()
    repeated = votes.duplicated(["item", "annotator"], keep="last").to_numpy() & named
    if repeated.any():
        if layout.kind == "long" and (at := _find_time_column(table, times)) is not None:
            timed = in_time_order(votes, table.column(at)[votes.index], table.name)
            earlier = timed.duplicated(["item", "annotator"], keep="last")
            repeated = earlier.reindex(votes.index).to_numpy() & named
        notice(
            f"{table.name}: an annotator voted on an item again after "
            f"{count(int(repeated.sum()), 'vote')} (rows "
            f"{join_names(map(str, votes.index[repeated].unique()), 5)}). Only the last counts."
        )
    if named.any() and not named.all():
        notice(f"{table.name}: {count(int((~named).sum()), 'vote')} with no annotator.")
    about = {"read_as": _describe_reading(table, layout)}
    latest = (votes[~repeated] if repeated.any() else votes).reset_index(drop=True)
    return Ratings(table.name, latest, spelling.order, about, votes[repeated])


def _find_time_column(table: Table, named: Mapping[str, str]) -> int | None:
    try:
        return find_columns(table, TIME_FIELD, named).get("time")
    except CurateError as error:
        if named:
            raise
        notice(f"{error} Until then, the rows' order counts.")
        return None


def _drop_totals_row(table: Table) -> Table:
    """Leave out a last row of totals or means, with a notice."""
    first = table.column(0)
    title = first.iloc[-1]
    if len(first) > 1 and fold(title) in SUMMARIES and (first == title).sum() == 1:
        others = table.cells.iloc[-1, 1:].str.strip()
        if all(not cell or cell[0] in "=-.0123456789" for cell in others):
            notice(f"{table.name}: row {first.index[-1]}, {quoted(title)}, was left out.")
            return replace(table, cells=table.cells.iloc[:-1])
    return table


def _name_items(table: Table, layout: Layout) -> pd.Series:
    if not layout.item:
        return text_series(map(str, range(1, len(table.cells) + 1)), table.cells.index)
    names = table.column(layout.item[0])
    for at in layout.item[1:]:
        names = names + " / " + table.column(at)
    return names


def _extract_votes(table: Table, layout: Layout) -> pd.DataFrame:
    """Return each vote's `item`, `annotator` and `label` as typed, indexed by row number."""
    item = _name_items(table, layout)
    nobody = text_series([None]).take(np.zeros(len(item), int)).set_axis(item.index)
    people = table.column(layout.fields["annotator"]) if "annotator" in layout.fields else nobody
    people = nobody if people.isin(["", "NA"]).all() else people
    base = pd.DataFrame({"item": item, "annotator": people})
    columns = {at: table.column(at) for at in layout.votes}
    if layout.kind == "long":
        return base.assign(label=columns[layout.votes[0]], **_read_details(table, layout))
    if layout.kind in ("wide", "transposed"):
        names = [table.header[at] for at in columns]
        if len(set(map(annotator_key, names))) < len(names):
            raise CurateError(f"{table.name} has two columns with one header. Rename one.")
        role = "annotator" if layout.kind == "wide" else "item"
        return pd.concat(
            base.assign(label=cells, **{role: table.header[at]}) for at, cells in columns.items()
        )
    if not item.is_unique:
        notice(f"{table.name}: some items have several rows, whose votes were put together.")
    if layout.kind == "joined":
        codes, distinct = pd.factorize(columns[layout.votes[0]])
        joiners = "," if layout.joiner == "[" else layout.joiner
        parts = [split_list(cell, joiners) for cell in distinct]
        labels = text_series([label for code in codes.tolist() for label in parts[code]])
        rows = np.repeat(np.arange(len(base)), np.array([*map(len, parts)])[codes])
        return base.take(rows).assign(label=labels.array)
    counts = _read_counts(table, columns)
    return pd.concat(
        base.take(np.repeat(np.arange(len(base)), votes)).assign(label=table.header[at])
        for at, votes in counts.items()
    ).astype({"label": "str"})


def _read_counts(table: Table, columns: Mapping[int, pd.Series]) -> dict[int, np.ndarray]:
    errors, counts = RowErrors(table.name), {}
    for at, cells in columns.items():
        keys = map_distinct(cells, lambda cell: "0" if is_missing(cell) else label_key(cell))
        is_count = keys.str.fullmatch(r"[0-9]{1,9}")
        for row, cell in zip(cells.index[~is_count], cells[~is_count], strict=True):
            errors.add(
                row,
                f"{quoted(cell)} under {quoted(table.header[at])} is not a count. Mend it, or "
                "list the columns of counts with --labels.",
            )
        counts[at] = keys.where(is_count, "0").astype("int64").to_numpy()
    errors.check()
    if not counts or sum(int(votes.sum()) for votes in counts.values()) > _MOST_VOTES:
        raise CurateError(
            f"{table.name} has no counts, or over {_MOST_VOTES:,} votes. "
            "List the columns of counts with --labels."
        )
    return counts


def _read_details(table: Table, layout: Layout) -> dict[str, pd.Series]:
    """Return the seconds and the flags of a long table, where it has them."""
    fields, errors, details = layout.fields, RowErrors(table.name), {}
    if "seconds" in fields:
        details["seconds"] = read_seconds(table.column(fields["seconds"]), errors)
    if fields.keys() & {"flags", *FLAGS}:
        cells = {name: table.column(fields.get(name)) for name in DETAIL_FIELDS}
        bits = read_flag_bits(cells, table.column(None), errors)
        details |= {flag: (bits & 2**bit) > 0 for bit, flag in enumerate(FLAGS)}
        offered = read_truths(cells["flags_offered"], errors) | ("flags_offered" not in fields)
        details["flags_offered"] = offered | (bits > 0)
    errors.check()
    return details


def _require_items(table: Table, layout: Layout, votes: pd.DataFrame) -> None:
    errors = RowErrors(table.name)
    errors.add_all(votes.index[votes["item"] == ""], "it has votes but no item. Fill the item in.")
    errors.check()
    if layout.kind == "long" and not layout.item:
        notice(f"{table.name} has no item column, so each row is an item with one vote.")


def _describe_reading(table: Table, layout: Layout) -> str:
    def names(columns: Sequence[int]) -> str:
        titles = (table.header[at] for at in columns)
        return join_names((quoted(name) if name else "the unnamed column" for name in titles), 12)

    used = [at for name, at in layout.fields.items() if name in ("annotator", "seconds", "flags")]
    parts = [_KINDS[layout.kind], table.how]
    if layout.kind != "transposed":
        parts.append(f"items: {names(layout.item) or 'one to a row'}")
    if "annotator" in layout.fields:
        parts.append(f"annotators: {names([layout.fields['annotator']])}")
    parts.append(f"votes: {names(layout.votes)}")
    if others := table.other_columns([*layout.item, *layout.votes, *used]):
        parts.append(f"not read: {names([*others.values()])}")
    return "; ".join(parts)
