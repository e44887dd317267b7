"""`curate round sheets`: write workbooks for annotators who have no server, and read them back."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from curation.annotation.round_view import RoundView
from curation.core.columns import positions
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.files import atomic_write
from curation.core.messages import notice
from curation.core.schema import FLAGS, TEXT_COLUMNS
from curation.core.tasks.registry import TASKS
from curation.core.tasks.task import FLAG_NAMES
from curation.core.text import clean, fold
from curation.dataset.matching import match_rows
from curation.dataset.state import load_state
from curation.dataset.votes.add_votes import voter_and_text
from curation.dataset.votes.read_judgments import FIELDS, read_votes
from curation.tables import Table, find_columns, known_names
from curation.tables.write import new_workbook, write_text_cell
from curation.workspace import WorkspaceLike, open_workspace

SHEET_FIELDS = {"key": (), **FIELDS}
KNOWN_HEADERS = known_names(SHEET_FIELDS)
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
    people = [clean(one) for one in annotators or (f"{name}-{n}" for n in range(1, wanted + 1))]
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
        TASKS[item["task"]].form_text(item) | {"annotator": annotator, "key": item["key"]}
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
        for task in dict.fromkeys(item["task"] for item in items):
            lines += ["", *TASKS[task].guidelines()]
        for row, line in enumerate(lines):
            heading = not row or any(line.startswith(each.question) for each in TASKS.values())
            guide.write_string(row, 0, line, bold if heading else text)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(items), len(header) - 1)
        for column, name in enumerate(header):
            sheet.set_column(column, column, _WIDTHS.get(name, 38))
            sheet.write_string(0, column, name, bold)
            for row, given in enumerate(cells, 1):
                style = entry if name in ("label", "flag", "note") else text
                write_text_cell(sheet, row, column, given.get(name, ""), style)
        for row, item in enumerate(items, 1):
            labels = TASKS[item["task"]].scheme.labels_for(item["options"])
            for name, choices in (("label", labels), ("flag", FLAGS)):
                at = header.index(name)
                sheet.data_validation(row, at, row, at, {"validate": "list", "source": [*choices]})


def read_sheet(table: Table, view: RoundView) -> pd.DataFrame:
    """Return the judgments in a filled-in workbook. One bad row rejects the whole file."""
    columns = find_columns(table, SHEET_FIELDS, required=("key", "annotator", "label"))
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
        annotators = table.column(columns["annotator"])
        _require_pulled(items[gone].assign(annotator=annotators), view, errors)
        used &= ~gone
    if not used.any():
        notice(f"{table.name} has no votes yet.")
        return pd.DataFrame()
    cells, header = table.cells.copy(), list(table.header)
    tasks = view.state.items["task"].take(items["item"].to_numpy()).tolist()
    for column in {columns["label"], columns.get("flags", columns["label"])}:
        cells[column] = [*map(_read_title, cells[column], tasks)]
    cells[columns["key"]], header[columns["key"]] = items["item_id"], "item_id"
    named = replace(table, header=header, cells=cells[used])
    _require_own_text(named, view, errors)
    read = read_votes(
        named, view.state.items, source=None, annotator=None, columns=None, labels=None
    )
    return read.judgments.assign(round=view.name, flags_offered=True, file=table.name)


def _read_title(cell: str, task: str) -> str:
    """Read a label or a flag that was written as the guidelines call it, as "Yes, if"."""
    titles = {label.name: label.title for label in TASKS[task].scheme.entries} | FLAG_NAMES
    return next((name for name, title in titles.items() if fold(title) == fold(cell) != name), cell)


def _require_own_text(table: Table, view: RoundView, errors: RowErrors) -> None:
    """Refuse rows whose text is not that of the item that their key names."""
    strays = RowErrors(table.name)
    match_rows(table, find_columns(table, FIELDS), view.state.items, None, strays)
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
