"""Read a table of votes as judgments on a workspace's items."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from curation.core.columns import list_series, map_distinct, select_rows
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.labels import FLAG_SETS
from curation.core.messages import count, notice
from curation.core.schema import FLAGS
from curation.core.text import clean
from curation.dataset.former_items import has_letters, match_any_text
from curation.dataset.matching import match_headings
from curation.dataset.votes.cells import read_labels
from curation.dataset.votes.counting import Integers
from curation.tables import find_columns
from curation.tables.votes.details import in_time_order, read_flags, read_seconds, read_truths
from curation.tables.votes.fields import NAMING_FIELDS, VoteOptions
from curation.tables.votes.read import VoteTable

_LONE_TEXT = {"utterance": ("text", "sentence")}


def read_judgments(
    read: VoteTable,
    items: pd.DataFrame,
    options: VoteOptions,
    *,
    former: pd.DataFrame | None = None,
    source: str | None = None,
    annotator: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Return the judgments in the order given, with `item` as a position. A bad row rejects all.

    A row with the text of one of the `former` items is about that, and lies beyond the `items`.
    """
    _require_owners(read, annotator)
    cells, errors = read.votes, RowErrors(read.name)
    if read.export or read.kind == "transposed":  # What nobody answered need not be an item here.
        answered = cells["label"] != ""
        cells = cells[
            answered | cells["flags"].str.strip("|").ne("") if "flags" in cells else answered
        ]
    former, rows_at = items[:0] if former is None else former, cells["at"].to_numpy()
    at, has_text = _find_items(read, rows_at, items, former, options, source, errors)
    if (at >= len(items)).any():
        items = pd.concat([items[former.columns], former], ignore_index=True)
    votes = read_labels(cells["label"], at, items, labels, errors)
    flags = read_flags(cells, votes.pop("flag"), errors)
    bits = flags[list(FLAGS)].to_numpy() @ (2 ** np.arange(len(FLAGS)))
    has_note = "note" in cells and read.kind in ("long", "joined")
    votes = votes.assign(
        item=at,
        has_text=has_text,
        annotator=map_distinct(
            cells["annotator"], lambda name: clean(name) or clean(annotator or "") or None
        ),
        flags=list_series(FLAG_SETS).take(bits).array,
        flags_offered=flags["flags_offered"],
        note=cells["note"].replace("", None).str.replace("\r\n", "\n") if has_note else None,
        seconds=read_seconds(cells["seconds"], errors) if "seconds" in cells else np.nan,
        simulated=read_truths(cells["simulated"], errors) if "simulated" in cells else False,
        **({"time": cells["time"]} if "time" in cells else {}),
    )
    blank = votes.pop("blank") & (bits == 0)
    if has_note:
        errors.add_all(
            votes.index[blank & ~cells["note"].isin(["", "NA"])],
            "it has a note, but no label or flag. Add one, or remove the note.",
        )
    if votes["annotator"].notna().any():
        unnamed = votes.index[votes["annotator"].isna() & ~blank]
        errors.add_all(unnamed, "the annotator is empty. Fill it in, or give --annotator NAME.")
    errors.check()
    if blank.all():
        raise CurateError(f"{read.name} holds no votes: every label is empty. Fill some in.")
    if blank.any():
        rows = join_names(map(str, dict.fromkeys(votes.index[blank])), 5)
        notice(f"{read.name}: {count(int(blank.sum()), 'empty label')} left out (rows {rows}).")
    votes = in_time_order(select_rows(votes, ~blank), read.name).reset_index(drop=True)
    about = items[["id", "text_hash"]].take(votes["item"].to_numpy()).set_axis(votes.index)
    return votes.assign(item_id=about["id"], text_hash=about["text_hash"])


def _require_owners(read: VoteTable, annotator: str | None) -> None:
    """Refuse a reading under which a vote or a flag could be recorded as the wrong person's."""
    votes = read.votes
    for name in {"flags", *FLAGS} & {*votes.columns} if read.kind not in ("long", "joined") else ():
        if votes[name].ne("").any():
            raise CurateError(
                f"{read.name}: nothing says whose flags are in {quoted(str(read.settled[name]))}. "
                "Put "
                "each flag in its annotator's column, or give a row for each vote."
            )
    if read.kind == "transposed" and read.ids is None:
        raise CurateError(
            f"{read.name}: nothing says which item each column of votes is about. Add them one at "
            "a "
            "time, with --column label=HEADER --column item_id=HEADER --round NAME."
        )
    if annotator and read.kind in ("joined", "counts"):
        raise CurateError(
            f"{read.name} has several people's votes on an item. Leave --annotator out."
        )
    if read.unread_label:
        people = ",".join(read.settled["votes"][:8])
        raise CurateError(
            f"{read.name}: the votes could be in {quoted(read.unread_label)} or in the other "
            f"columns. Give --column label={read.unread_label}, or --annotators {people}."
        )


def _find_items(
    read: VoteTable,
    rows: Integers,
    items: pd.DataFrame,
    former: pd.DataFrame,
    options: VoteOptions,
    source: str | None,
    errors: RowErrors,
) -> tuple[Integers, bool]:
    """Return the position of each vote's item, and whether the table shows the text seen."""
    if not len(rows):
        return rows, False
    table, ids = read.items, read.ids
    found = find_columns(table, NAMING_FIELDS, options.about(NAMING_FIELDS))
    if ids is None and not found.keys() - {"source"}:
        found |= find_columns(table, _LONE_TEXT)
    if ids is not None:
        found["item_id"], table = len(table.header), table.with_columns({"id": ids})
    voted = np.bincount(rows, minlength=len(table.cells)) > 0
    table = table if voted.all() else table.rows_where(voted)
    if read.kind == "transposed":
        at, has_text = match_headings(table, items, source, errors), False
    else:
        at, has_text = match_any_text(
            table, found, items, former, source, errors, has_letters(read.votes["label"])
        )
    return np.asarray(at[(voted.cumsum() - 1)[rows]]), has_text
