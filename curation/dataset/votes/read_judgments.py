"""Read a user's table of votes as judgments."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from curation.core.columns import list_series, map_distinct, select_rows
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.labels import FLAG_SETS
from curation.core.messages import count, notice
from curation.core.schema import FLAGS
from curation.core.text import clean
from curation.dataset.matching import NAMING_FIELDS, match_rows
from curation.dataset.votes.cells import (
    DETAIL_FIELDS,
    TIME_FIELD,
    answer_as,
    in_time_order,
    read_flag_bits,
    read_labels,
    read_seconds,
    read_truths,
    require_no_rival,
)
from curation.tables import Table, find_columns
from curation.tables.headers import ANNOTATOR_NAMES, VOTE_NAMES, Fields, describe_columns

FIELDS: Fields = {
    **NAMING_FIELDS,
    "annotator": ANNOTATOR_NAMES,
    "label": VOTE_NAMES,
    **DETAIL_FIELDS,
    **TIME_FIELD,
    "simulated": (),
}


@dataclass(frozen=True)
class VoteTable:
    judgments: pd.DataFrame
    """In the order given, with `item` as a position."""
    read_as: str


def read_votes(
    table: Table,
    items: pd.DataFrame,
    *,
    source: str | None,
    annotator: str | None,
    columns: Mapping[str, str] | None,
    labels: Mapping[str, str] | None,
) -> VoteTable:
    """Read the judgments in a table. Any bad row rejects it."""
    found = find_columns(table, FIELDS, columns)
    flag_columns = found.keys() & {"flags", *FLAGS}
    if "label" not in found:
        answer_as(table, found, "label")
    if "label" not in found and not flag_columns:
        raise CurateError(
            f"{table.name} has no label column. Its columns: "
            f"{join_names(map(quoted, table.header))}. "
            "Name it with --column label=HEADER, or a column per person with --annotators A,B."
        )
    require_no_rival(table, found, "label", columns or ())
    errors = RowErrors(table.name)
    cells = {name: table.column(found.get(name)) for name in FIELDS}
    at = match_rows(table, found, items, source, errors)
    votes = read_labels(cells["label"], at, items, labels, errors)
    bits = read_flag_bits(cells, votes.pop("flag"), errors)
    offered = pd.Series(bool(flag_columns) or bits.any(), index=bits.index)
    if "flags_offered" in found:
        offered = read_truths(cells["flags_offered"], errors) | (bits > 0)
    votes = votes.assign(
        item=at,
        annotator=_annotators(cells["annotator"], annotator),
        flags=list_series(FLAG_SETS).take(bits.to_numpy()).set_axis(bits.index),
        flags_offered=offered,
        note=cells["note"].mask(cells["note"] == "").str.replace("\r\n", "\n"),
        seconds=read_seconds(cells["seconds"], errors),
        simulated=read_truths(cells["simulated"], errors),
    )
    blank = votes.pop("blank") & (bits == 0)
    errors.add_all(
        votes.index[blank & ~cells["note"].isin(["", "NA"])],
        "it has a note, but no label or flag. Add one, or remove the note.",
    )
    if votes["annotator"].notna().any():
        unnamed = votes.index[votes["annotator"].isna() & ~blank]
        errors.add_all(unnamed, "the annotator is empty. Fill it in, or give --annotator NAME.")
    errors.check()
    if blank.all():
        raise CurateError(f"{table.name} holds no votes: every label is empty. Fill some in.")
    if blank.any():
        rows = join_names(map(str, dict.fromkeys(votes.index[blank])), 5)
        notice(f"{table.name}: {count(int(blank.sum()), 'empty label')} left out (rows {rows}).")
    votes = in_time_order(select_rows(votes, ~blank), cells["time"][~blank], table.name)
    about = items[["id", "text_hash"]].take(votes["item"].to_numpy()).set_axis(votes.index)
    votes = votes.assign(item_id=about["id"], text_hash=about["text_hash"])
    return VoteTable(votes.reset_index(drop=True), describe_columns(table, found))


def _annotators(cells: pd.Series, default: str | None) -> pd.Series:
    if cells.isin(["", "NA"]).all():  # R's empty column. Among names, NA is someone's initials.
        cells = cells.str[:0]
    return map_distinct(cells, lambda name: clean(name) or clean(default or "") or None)
