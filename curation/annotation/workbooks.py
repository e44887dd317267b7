"""`curate round sheets`: write workbooks for annotators who have no server, and read them back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_range_abs

from curation.annotation.round_view import RoundView
from curation.core.columns import positions
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.files import atomic_write
from curation.core.labels import task_of_item
from curation.core.messages import notice
from curation.core.schema import FLAGS, TEXT_COLUMNS, TEXT_FIELDS
from curation.core.tasks.registry import TASKS, task_by_key
from curation.core.tasks.scheme import FLAG_NAMES
from curation.core.text import clean, fold, listed
from curation.dataset.matching import NAMING_FIELDS, match_rows
from curation.dataset.state import load_state
from curation.dataset.votes.comparison import voter_and_text
from curation.dataset.votes.read_judgments import read_judgments
from curation.tables import Table, find_columns, known_names
from curation.tables.headers import Columns
from curation.tables.votes.fields import VOTE_FIELDS, VoteOptions
from curation.tables.votes.read import read_votes
from curation.tables.write import new_workbook, write_text_cell
from curation.workspace import WorkspaceLike, open_workspace

_SHEET_FIELDS = {"key": (), **NAMING_FIELDS, **VOTE_FIELDS}
KNOWN_HEADERS = known_names(_SHEET_FIELDS)
_PLAIN_LIST = re.compile(r"[a-z_\n]{1,255}")
_WIDTHS = {"label": 15, "flag": 15, "note": 30, "annotator": 16, "key": 16}


def write_sheets(
    name: str,
    annotators: Sequence[str] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> pd.DataFrame:
    """Write an Excel workbook of a round's items for each annotator.

    Items are dealt out so that each reaches as many people as the round wants. A workbook that
    exists is left alone, since it may have been filled in. `pull_round` reads them back.

    Args:
        name: The round's name.
        annotators: The annotators' names. By default there is a workbook for each vote that an
            item needs, named NAME-1, NAME-2 and so on.
        out: The folder to write to. By default it is reports/NAME/ in the workspace.
        workspace: The workspace's folder.

    Returns:
        A row for each workbook, with its `annotator`, its number of `items` and its `path`.

    Raises:
        CurateError: The round does not exist or has no items left, or the annotators' names would
            not give each a file of their own.

    Example:
        >>> _ = curation.new_round("may", budget=9, votes=2)
        >>> curation.write_sheets("may", ["Ann", "Bo", "Cy"])[["annotator", "items"]]
          annotator  items
        0       Ann      6
        1        Bo      6
        2        Cy      6
    """
    space = open_workspace(workspace)
    view = RoundView(load_state(space), name)
    items, wanted = view.items_to_send(), view.about["votes_per_item"]
    people = [
        clean(one) for one in listed(annotators) or (f"{name}-{n}" for n in range(1, wanted + 1))
    ]
    stems = [re.sub(r"[^\w-]+", "-", one).strip("-") for one in people]
    if len({stem.casefold() for stem in stems} - {""}) < len(people):
        raise CurateError("Give each annotator a name of their own, with a letter or digit in it.")
    if len(people) < wanted:
        notice(f"{name} wants {wanted} votes on each item, and has only {len(people)} annotators.")
    folder = space.report_path(name) if out is None else Path(out).expanduser()
    rows = []
    for turn, (one, stem) in enumerate(zip(people, stems, strict=True)):
        share = [item for n, item in enumerate(items) if (turn - n * wanted) % len(people) < wanted]
        path = folder / f"{stem}.xlsx"
        if path.exists():
            notice(f"{path} exists and may hold votes, so it was left. Delete it to write it anew.")
        else:
            with atomic_write(path) as file:
                _write_workbook(file, one, share)
        rows.append((one, len(share), str(path)))
    return pd.DataFrame(rows, columns=["annotator", "items", "path"])


def _write_workbook(file: IO[bytes], annotator: str, items: list[dict[str, Any]]) -> None:
    """Write one annotator's workbook, with a sheet of guidelines and a sheet of items."""
    cells = [
        task_of_item(item).form_text(item) | {"annotator": annotator, "key": item["key"]}
        for item in items
    ]
    header = [name for name in TEXT_COLUMNS if any(row.get(name) for row in cells)] + [*_WIDTHS]
    with new_workbook(file) as book:
        look = {"text_wrap": True, "valign": "top", "num_format": "@", "bottom": 4}
        text, bold = book.add_format(look), book.add_format(look | {"bold": True})
        entry = book.add_format(look | {"bg_color": "#FFF8DC"})
        guide, sheet = book.add_worksheet("Guidelines"), book.add_worksheet("Items")
        guide.set_column(0, 0, 110)
        lines = ["On the sheet Items, fill in the shaded columns. Leave the others as they are."]
        for key in dict.fromkeys(item["scheme"] for item in items):
            lines += ["", *task_by_key(key).guidelines()]
        for row, line in enumerate(lines):
            heading = not row or any(line.startswith(each.question) for each in TASKS.values())
            write_text_cell(guide, row, 0, line, bold if heading else text)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(items), len(header) - 1)
        for column, name in enumerate(header):
            sheet.set_column(column, column, _WIDTHS.get(name, 38))
            sheet.write_string(0, column, name, bold)
            for row, given in enumerate(cells, 1):
                style = entry if name in ("label", "flag", "note") else text
                write_text_cell(sheet, row, column, given.get(name, ""), style)
        offered = [task_of_item(item).scheme.labels_for(item["options"]) for item in items]
        lists = _write_lists(book, [FLAGS, *offered], text)
        for row, labels in enumerate(offered, 1):
            for name, choices in (("label", labels), ("flag", FLAGS)):
                at = header.index(name)
                rule = {"validate": "list", "source": lists[choices]}
                sheet.data_validation(row, at, row, at, rule)


def _write_lists(
    book: Any, lists: Sequence[tuple[str, ...]], style: Any
) -> dict[tuple[str, ...], str | list[str]]:
    """Return the source of each drop-down list. Any but a plain one goes on a hidden sheet."""
    sources: dict[tuple[str, ...], str | list[str]] = {one: list(one) for one in lists}
    if unfit := [one for one in sources if not _PLAIN_LIST.fullmatch("\n".join(one))]:
        sheet = book.add_worksheet("Labels")
        sheet.hide()
        for column, labels in enumerate(unfit):
            for row, label in enumerate(labels):
                write_text_cell(sheet, row, column, label, style)
            sources[labels] = f"=Labels!{xl_range_abs(0, column, len(labels) - 1, column)}"
    return sources


def read_sheet(
    table: Table, view: RoundView, named: Columns, labels: Mapping[str, str], annotator: str | None
) -> pd.DataFrame:
    """Return the judgments in a filled-in workbook. One bad row rejects the whole file."""
    columns = find_columns(
        table, _SHEET_FIELDS, named, ["key", "label", *["annotator"] * (not annotator)]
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
    items = view.items.take(at).set_axis(keys.index)
    if (gone := used & (items["item"] < 0)).any():
        annotators = table.column(columns.get("annotator")).replace("", annotator or "")
        _require_pulled(items[gone].assign(annotator=annotators), view, errors)
        used &= ~gone
    if not used.any():
        notice(f"{table.name} has no votes yet.")
        return pd.DataFrame()
    cells = table.cells.copy()
    tasks = view.state.items["scheme"].take(items["item"].to_numpy()).tolist()
    for column in {columns["label"], columns.get("flags", columns["label"])}:
        cells[column] = [*map(_read_title, cells[column], tasks)]
    cells[columns["key"]] = items["item_id"]
    sheet = replace(table, cells=cells[used])
    text = {name: at for name, at in columns.items() if name in TEXT_FIELDS}
    _require_own_text(sheet, text | {"item_id": columns["key"]}, view, errors)
    said = {name: headers for name, headers in named.items() if name != "key"}
    options = VoteOptions.checked("long", None, said | {"item": table.header[columns["key"]]})
    votes = read_judgments(
        read_votes(sheet, options), view.state.items, options, annotator=annotator, labels=labels
    )
    return votes.drop(columns="has_text").assign(
        round=view.name, flags_offered=True, file=table.name
    )


def _read_title(cell: str, scheme: str) -> str:
    """Read a label or a flag that was written as the guidelines call it, as "Yes, if"."""
    entries = task_by_key(scheme).scheme.entries
    titles = {one.name: one.title for one in entries if one.title != one.name} | FLAG_NAMES
    return next((name for name, title in titles.items() if fold(title) == fold(cell) != name), cell)


def _require_own_text(
    table: Table, found: Mapping[str, int], view: RoundView, errors: RowErrors
) -> None:
    """Refuse rows whose text is not that of the item that their key names."""
    strays = RowErrors(table.name)
    match_rows(table, found, view.state.items, None, strays)
    errors.add_all(
        (row for row, _ in strays.faults),
        "its key's item has other text. If some columns were sorted without the rest, copy each "
        "key from the row with its text in a fresh sheet. If the text was edited, "
        "put it back.",
    )
    errors.check()


def _require_pulled(rows: pd.DataFrame, view: RoundView, errors: RowErrors) -> None:
    """Refuse votes on items that are gone or changed, unless they were pulled before."""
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
