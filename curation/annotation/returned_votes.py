"""Read a returned table of keys, annotators and labels, such as a workbook."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from curation.annotation.back_end import ReturnedFile
from curation.core.columns import positions, text_series, to_list
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.messages import notice
from curation.core.schema import TEXT_FIELDS
from curation.core.tasks.prompts import lettered_options
from curation.core.tasks.registry import task_by_key
from curation.core.tasks.scheme import FLAG_NAMES
from curation.core.text import fold
from curation.dataset.intake.delivery import Delivery
from curation.dataset.intake.matches import voter_and_text
from curation.dataset.matching import NAMING_FIELDS, match_rows
from curation.dataset.round_view import RoundView
from curation.dataset.votes.read_judgments import read_judgments
from curation.tables import Table, find_columns, known_names
from curation.tables.votes.fields import VOTE_FIELDS, VoteOptions
from curation.tables.votes.read import read_votes

_SHEET_FIELDS = {"key": ("meta_key",), **NAMING_FIELDS, **VOTE_FIELDS}
KNOWN_HEADERS = known_names(_SHEET_FIELDS)


def read_returned(file: ReturnedFile, view: RoundView) -> Delivery:
    """Return the judgments in a table, with the source's labels. A bad row rejects it all."""
    table, (named, labels, annotator, *_) = file.table, file.options
    columns = find_columns(
        table, _SHEET_FIELDS, named, ["key", "label", *(["annotator"] if not annotator else [])]
    )
    keys, errors = table.column(columns["key"]).str.lower(), RowErrors(table.name)
    at = positions(keys, view.items["key"])
    if (at < 0).all():
        raise CurateError(f"{table.name} has no item of round {view.name}. Name its own round.")
    for row, key in zip(keys.index[at < 0], keys[at < 0], strict=True):
        errors.add(row, f"{quoted(key)} is not a key of {view.name}. Copy it from a fresh sheet.")
    errors.check()
    label, flag, note = (table.column(columns.get(name)) for name in ("label", "flags", "note"))
    used = label.ne("") | flag.ne("")
    if len(skipped := keys.index[~used & note.ne("")]):
        notice(f"{table.name}: skipped with only a note, in row {join_names(map(str, skipped))}.")
    sent, unread = view.sent.assign(id=view.sent["key"]), pd.DataFrame()
    if (is_lost := used & ~keys.isin(sent["key"])).any():
        annotators = table.column(columns.get("annotator")).replace("", annotator or "")
        unread = view.items.take(at).set_axis(keys.index).assign(annotator=annotators)[is_lost]
        _require_pulled(unread, view, errors)
        used &= ~is_lost
    if not used.any():
        notice(f"{table.name} has no votes yet.")
        return no_votes(table.name, view)
    cells, keys = table.cells[used].copy(), keys[used]
    items = sent.take(positions(keys, sent["key"]))
    for column in {columns["label"], columns.get("flags", columns["label"])}:
        cells[column] = [*map(_read_title, cells[column], items["scheme"])]
    options_shown = to_list(items["options"])
    cells[columns["label"]] = [*map(_read_option, cells[columns["label"]], options_shown)]
    cells[columns["key"]] = keys
    sheet = replace(table, cells=cells)
    text = {name: at for name, at in columns.items() if name in TEXT_FIELDS}
    _require_own_text(sheet, text | {"item_id": columns["key"]}, sent, errors)
    said = {name: headers for name, headers in named.items() if name != "key"}
    options = VoteOptions.checked("long", None, said | {"item": table.header[columns["key"]]})
    votes = read_judgments(
        read_votes(sheet, options), sent, options, annotator=annotator, labels=labels
    )
    given = zip(votes["item_id"], votes["label"], strict=True)
    votes = votes.drop(columns="has_text").assign(
        label=text_series([view.meanings[key].get(label) for key, label in given]),
        item_id=view.sent["id"].take(votes["item"].to_numpy()).array,
        simulated=file.options.simulated,
    )
    has_own_name = not view.is_adaptive or bool(table.sheet)
    return Delivery(table.name, view.name, votes, has_own_name=has_own_name, unread=unread)


def no_votes(name: str, view: RoundView) -> Delivery:
    rows = view.state.record.judgments.rows(np.zeros(0, np.int64)).drop(columns=["time", "order"])
    return Delivery(name, view.name, rows, has_own_name=False)


def _read_title(cell: str, scheme: str) -> str:
    """Read a label or a flag that was written as the guidelines call it, as "Yes, if"."""
    entries = task_by_key(scheme).scheme.entries
    titles = {one.name: one.title for one in entries if one.title != one.name} | FLAG_NAMES
    return next((name for name, title in titles.items() if fold(title) == fold(cell) != name), cell)


def _read_option(cell: str, options: list[str] | None) -> str:
    """Read an option that was copied with its letter, as "b. the shed"."""
    return cell.strip()[0] if cell.strip() in lettered_options(options).splitlines() else cell


def _require_own_text(
    table: Table, found: Mapping[str, int], sent: pd.DataFrame, errors: RowErrors
) -> None:
    """Refuse rows whose text is not that of the item that their key names."""
    strays = RowErrors(table.name)
    match_rows(table, found, sent, None, strays)
    errors.add_all(
        (row for row, _ in strays.faults),
        "its key's item has other text. If some columns were sorted without the rest, copy each "
        "key from the row with its text in a fresh sheet. If the text was edited, "
        "put it back.",
    )
    errors.check()


def _require_pulled(rows: pd.DataFrame, view: RoundView, errors: RowErrors) -> None:
    """Refuse votes on items whose text is no longer known, unless they were pulled before."""
    keys, recorded = voter_and_text(rows, view.state.record.judgments_of(view.name))
    errors.add_all(
        rows.index[~np.isin(keys, recorded)],
        "its item is gone or has other text now. Bring the item back, or clear this row's vote.",
    )
    errors.check()
    notice(
        f"{errors.file}: row {join_names(map(str, rows.index))} passed over, since the item has "
        "changed. The vote that was pulled before is kept."
    )
