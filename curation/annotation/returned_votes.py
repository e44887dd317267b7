"""Read and record a returned table of keys, annotators and labels, such as a workbook."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from curation.annotation.back_end import ReturnedFile
from curation.annotation.round_view import RoundView
from curation.core.columns import map_distinct, positions, text_series, to_records
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.messages import count, notice
from curation.core.schema import TEXT_FIELDS, Judgment
from curation.core.tasks.prompts import lettered_options
from curation.core.tasks.registry import task_by_key
from curation.core.tasks.scheme import FLAG_NAMES
from curation.core.text import fold
from curation.dataset.matching import NAMING_FIELDS, match_rows
from curation.dataset.votes.comparison import Comparison, repeats, voter_and_text
from curation.dataset.votes.read_judgments import read_judgments
from curation.dataset.votes.reports import report_alike_names
from curation.tables import Table, find_columns, known_names
from curation.tables.votes.fields import VOTE_FIELDS, VoteOptions
from curation.tables.votes.read import read_votes
from curation.workspace import Workspace, record

_SHEET_FIELDS = {"key": (), **NAMING_FIELDS, **VOTE_FIELDS}
KNOWN_HEADERS = known_names(_SHEET_FIELDS)


def read_returned(file: ReturnedFile, view: RoundView) -> pd.DataFrame:
    """Return the judgments in a table, with the source's labels. A bad row rejects it all."""
    table, (named, labels, annotator, *_) = file.table, file.options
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
    shown = {one["key"]: one["options"] for one in to_records(view.shown[["key", "options"]])}
    cells[columns["label"]] = [*map(_read_option, cells[columns["label"]], map(shown.get, keys))]
    cells[columns["key"]] = items["item_id"]
    sheet = replace(table, cells=cells[used])
    text = {name: at for name, at in columns.items() if name in TEXT_FIELDS}
    _require_own_text(sheet, text | {"item_id": columns["key"]}, view, errors)
    said = {name: headers for name, headers in named.items() if name != "key"}
    options = VoteOptions.checked("long", None, said | {"item": table.header[columns["key"]]})
    votes = read_judgments(
        read_votes(sheet, options), view.shown, options, annotator=annotator, labels=labels
    )
    given = zip(view.shown["key"].take(votes["item"].to_numpy()), votes["label"], strict=True)
    votes["label"] = text_series([view.meanings[key].get(label) for key, label in given])
    return votes.drop(columns="has_text").assign(round=view.name, file=table.name)


def _read_title(cell: str, scheme: str) -> str:
    """Read a label or a flag that was written as the guidelines call it, as "Yes, if"."""
    entries = task_by_key(scheme).scheme.entries
    titles = {one.name: one.title for one in entries if one.title != one.name} | FLAG_NAMES
    return next((name for name, title in titles.items() if fold(title) == fold(cell) != name), cell)


def _read_option(cell: str, options: list[str] | None) -> str:
    """Read an option that was copied with its letter, as "b. the shed"."""
    return cell.strip()[0] if cell.strip() in lettered_options(options).splitlines() else cell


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


def record_returned(
    space: Workspace, view: RoundView, tables: list[pd.DataFrame], simulated: bool
) -> Counter[str]:
    """Record the votes of some tables, and report those that change an earlier vote."""
    if not (tables := [table for table in tables if len(table)]):
        return Counter()
    stored = view.state.record
    votes = pd.concat(tables, ignore_index=True).assign(simulated=simulated)
    distinct = votes.assign(who=voter_and_text(votes)[0], flags=votes["flags"].astype(str))
    distinct = distinct.drop_duplicates(["who", "label", "flags", "note"], keep="last")
    _require_one_file_each(distinct)
    every = stored.judgments_of(view.name)
    same = Comparison(
        votes := votes.loc[distinct.index], recorded := stored.live(every), view.state.settings
    )
    latest = same.voter.latest_line(everything := np.ones(len(recorded), bool))
    differs = np.append(same.whole.lines, -1)[latest] != same.whole.rows
    # An answer that a later row overrides is recorded once, and the later one after it.
    is_last = ~distinct["who"].duplicated(keep="last").to_numpy()
    earlier = ~is_last & ~same.whole.rows_in(everything)
    new = votes[earlier | (is_last & (differs | distinct["who"].isin(distinct["who"][earlier])))]
    _report_repeats(votes[earlier], new, every[~every.index.isin(recorded.index)], view)
    _require_no_renaming(new, recorded, same)
    known = filter(None, stored.judgments.distinct("annotator"))
    report_alike_names(new["annotator"].unique(), known, view.state.settings)
    keys, keys_before = voter_and_text(new, recorded)
    edited = int((again := np.isin(keys, keys_before)).sum())
    for (file, who), rows in new[again].groupby(["file", "annotator"]):
        notice(
            f"{file} changes {count(len(rows), 'vote')} that {who} gave before, on "
            f"{join_names(rows['item_id'], 10)}, as a person counts once on an item. If it is "
            "someone else's work, correct its "
            f"annotator column, and pull it and {who}'s file again."
        )
    with record.append(space, stored) as additions:
        additions.add(Judgment, new, repeats(new))
    return Counter(new=len(new) - edited, edited=edited, unchanged=len(distinct) - len(new))


def _require_one_file_each(votes: pd.DataFrame) -> None:
    """Refuse files that disagree on what a person answered, since they are in no order."""
    by_file = votes.drop_duplicates(["who", "file"])
    for who in by_file["who"][by_file["who"].duplicated()].head(1):
        both = by_file[by_file["who"] == who]
        raise CurateError(
            f"{join_names(both['file'])}: {both['annotator'].iloc[0]} has two votes on "
            f"{both['item_id'].iloc[0]}. If they are two people's, correct the annotator column; "
            "if not, pull the files one at a time, the newer last."
        )


def _report_repeats(
    overridden: pd.DataFrame, new: pd.DataFrame, retracted: pd.DataFrame, view: RoundView
) -> None:
    """Name the answers that add no vote, and those that come back after a retraction."""
    same = Comparison(new, retracted, view.state.settings)
    revived = new[same.whole.rows_in(np.ones(len(retracted), bool))]
    for rows, what in (
        (overridden, "answered more than once, and only the last answer counts"),
        (revived, "had a vote retracted, and this file brings it back"),
    ):
        for (file, who), own in rows.groupby(["file", "annotator"]):
            notice(f"{file}: on {join_names(own['item_id'].unique(), 10)}, {who} {what}.")
    if new.empty and view.is_adaptive:
        notice("These votes were all pulled before. What is still wanted must come from others.")


def _require_no_renaming(new: pd.DataFrame, recorded: pd.DataFrame, same: Comparison) -> None:
    """Ask about a workbook that was pulled under the name of its file, and now has another."""
    others = recorded[~same.person.lines_in()]
    names = map_distinct(others["annotator"], fold)
    for (file, who), rows in new.groupby(["file", "annotator"]):
        theirs = others[names == fold(PurePath(str(file)).name.partition(".")[0])]
        if len(theirs) and Comparison(rows, theirs, same.policy).unsigned.lines_in().all():
            raise CurateError(
                f"{file} names {who}, and has every answer that was pulled as "
                f"{theirs['annotator'].iloc[0]}'s. Nothing was changed. If they are one person, "
                "list "
                "both names under same_annotators in curation.toml. If not, rename the file."
            )
