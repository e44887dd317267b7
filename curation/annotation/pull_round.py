"""`curate round pull`: bring a round's votes in, from the server or from files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
import pandas as pd

from curation.annotation.label_studio.annotations import (
    StudioTask,
    is_flat_export,
    parse_tasks,
    unflatten_export,
)
from curation.annotation.label_studio.client import connect
from curation.annotation.label_studio.form import KEY
from curation.annotation.label_studio.reconcile import fetch_emails, fetch_tasks, record_tasks
from curation.annotation.round_view import RoundView
from curation.annotation.workbooks import KNOWN_HEADERS, read_sheet
from curation.core.errors import CurateError, join_names
from curation.core.files import is_data, read_bytes
from curation.core.messages import count, notice
from curation.core.schema import Judgment
from curation.dataset.state import load_state
from curation.dataset.votes.comparison import Comparison, repeats, voter_and_text
from curation.dataset.votes.reports import report_alike_names
from curation.tables import Table, parse_table
from curation.tables.headers import Columns
from curation.tables.read import name_of
from curation.tables.structured import json_document
from curation.workspace import Workspace, WorkspaceLike, open_workspace, record

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


class _SheetOptions(NamedTuple):
    columns: Columns
    labels: Mapping[str, str]
    annotator: str | None
    sheet: str | None
    encoding: str | None


@dataclass(frozen=True)
class Pulled:
    """The annotations that a pull found, counted by kind. The last five kinds are not votes.

    Attributes:
        new: Votes that were added to the record.
        edited: Votes that changed since they were pulled. The new version counts.
        deleted: Votes that were deleted on the server, and so were retracted.
        unchanged: Votes that the record already had.
        skipped: Tasks that an annotator skipped.
        drafts: Answers that have not been submitted.
        overwritten: Annotations that someone other than their author changed. They are set aside.
        unknown_label: Annotations with a label that their item cannot have. They are set aside.
        empty: Annotations with neither a label nor a flag. They are set aside.
    """

    new: int = 0
    edited: int = 0
    deleted: int = 0
    unchanged: int = 0
    skipped: int = 0
    drafts: int = 0
    overwritten: int = 0
    unknown_label: int = 0
    empty: int = 0


def pull_round(
    name: str,
    *,
    from_: Paths | None = None,
    simulated: bool = False,
    encoding: str | None = None,
    annotator: str | None = None,
    columns: Columns | None = None,
    labels: Mapping[str, str] | None = None,
    sheet: str | None = None,
    workspace: WorkspaceLike = ".",
) -> Pulled:
    """Add a round's new votes to the record, from Label Studio or from files.

    It is safe to call at any time, and repeatedly: no vote is counted twice.

    Args:
        name: The round's name.
        from_: A Label Studio export, a filled-in workbook, a folder of those, or a list of such
            paths. By default the votes come from the server.
        simulated: Mark the votes as scripted, not people's.
        encoding: The encoding of text files. By default it is detected.
        annotator: Whose votes a workbook holds, where it does not say.
        columns: The header of each field's column in a workbook, where it was changed.
        labels: What an annotator's own spellings of labels mean, as in `{"1": "yes"}`.
        sheet: The sheet of a workbook.
        workspace: The workspace's folder.

    Returns:
        The number of annotations of each kind: new, edited, skipped and so on.

    Raises:
        CurateError: There is no such round, the server cannot be read, or a file has a fault.
            Nothing is recorded unless every file can be read.

    Example:
        >>> import pandas as pd
        >>> _ = curation.new_round("may", budget=5, source="demo_answers")
        >>> (path,) = curation.write_sheets("may", ["Ann"])["path"]
        >>> sheet = pd.read_excel(path, "Items", engine="calamine")
        >>> sheet.assign(label="yes").to_csv("ann.csv", index=False)
        >>> [curation.pull_round("may", from_="ann.csv", simulated=True).new for _ in range(2)]
        [5, 0]
    """
    space = open_workspace(workspace)
    reading = _SheetOptions(columns or {}, labels or {}, annotator, sheet, encoding)
    if not from_ and any(reading):
        raise CurateError("The options that say how to read a file go with --from FILE.")
    with space.writing():
        view = RoundView(load_state(space), name)
        if from_:
            return Pulled(**_pull_files(space, view, _list_files(from_), simulated, reading))
        client = connect(space)
        tasks = fetch_tasks(client, view)
        counts = record_tasks(space, view, tasks, fetch_emails(client), simulated)
        if (missing := len(view.present) - len({task.key for task in tasks})) > 0:
            notice(
                f"The server lacks {count(missing, 'task')} of {name}. No vote on them was "
                f"retracted, and `curate round push {name}` sends them."
            )
    return Pulled(**counts)


def _list_files(given: Paths) -> list[Path]:
    paths = []
    for one in [given] if isinstance(given, str | PathLike) else given:
        path = Path(one).expanduser()
        paths += sorted(filter(is_data, path.iterdir())) if path.is_dir() else [path]
    if not paths:
        raise CurateError("That folder has no files. Put the returned workbooks in it.")
    return paths


def _pull_files(
    space: Workspace, view: RoundView, paths: list[Path], simulated: bool, reading: _SheetOptions
) -> Counter[str]:
    """Record the votes in workbooks and exports. Every file is read before any is recorded."""
    exports, sheets, faults = [], [], []
    for path in paths:
        try:
            data, headers = read_bytes(path), KNOWN_HEADERS | {KEY, "annotation_id"}
            table = parse_table(
                data, name_of(path), headers, sheet=reading.sheet, encoding=reading.encoding
            )
            if is_flat_export(table) or "annotations" in table.header:
                if reading.columns or reading.labels or reading.annotator:
                    raise CurateError(
                        f"{table.name} is an export, and --column, --label and --annotator are "
                        "for workbooks. Pull it without them."
                    )
                exports.append(_read_export(table, data, view))
            else:
                sheets.append(
                    read_sheet(table, view, reading.columns, reading.labels, reading.annotator)
                )
        except CurateError as error:
            faults.append(str(error))
    if faults:
        raise CurateError("\n".join(faults))
    counts: Counter[str] = Counter()
    if votes := [sheet for sheet in sheets if len(sheet)]:
        counts += _record_sheets(space, view, pd.concat(votes, ignore_index=True), simulated)
    for tasks in exports:
        counts += record_tasks(space, RoundView(load_state(space), view.name), tasks, {}, simulated)
    return counts


def _read_export(table: Table, data: bytes, view: RoundView) -> list[StudioTask]:
    """Return the round's tasks in a Label Studio export of any format."""
    try:
        if "annotations" in table.header:
            raw: Any = json_document(data, table.name)
            raw = raw.get("tasks", [raw]) if isinstance(raw, dict) else raw
        else:
            notice(
                f"{table.name} is a JSON-MIN or CSV export, which loses skips, drafts, deletions "
                "and who overwrote what. An overwritten annotation counts for its first author. "
                "Export as JSON if you can."
            )
            raw = unflatten_export(table, view.state.labels)
        tasks = parse_tasks(view, raw)
        # Any annotation may have to be stored as it came, so check now that it can be.
        orjson.dumps([annotation.raw for task in tasks for annotation in task.annotations])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise CurateError(
            f"{table.name} is not as Label Studio exports it ({error}). Export the project as JSON."
        ) from None
    if not tasks:
        raise CurateError(f"{table.name} has no task of round {view.name}. Name its own round.")
    if others := len(raw) - len(tasks):
        notice(f"{table.name}: {count(others, 'task')} not of round {view.name}, so left out.")
    return tasks


def _record_sheets(
    space: Workspace, view: RoundView, votes: pd.DataFrame, simulated: bool
) -> Counter[str]:
    """Record the votes from workbooks, and report those that change an earlier vote."""
    stored = view.state.record
    votes = votes.assign(simulated=simulated)
    distinct = votes.assign(who=voter_and_text(votes)[0], flags=votes["flags"].astype(str))
    distinct = distinct.drop_duplicates(["who", "label", "flags", "note"])
    if (twice := distinct["who"].duplicated()).any():
        both = distinct[distinct["who"] == distinct["who"][twice].iloc[0]]
        raise CurateError(
            f"{join_names(both['file'].unique())}: {both['annotator'].iloc[0]} has two votes on "
            "one item. If they are two people's, correct the annotator column; if not, give only "
            "the newer file."
        )
    recorded = stored.live(stored.judgments_of(view.name))
    same = Comparison(votes := votes.loc[distinct.index], recorded, view.state.settings)
    latest = same.voter.latest_line(np.ones(len(recorded), bool))
    new = votes[np.append(same.whole.lines, -1)[latest] != same.whole.rows]
    known = filter(None, stored.judgments.distinct("annotator"))
    report_alike_names(new["annotator"].unique(), known, view.state.settings)
    keys, keys_before = voter_and_text(new, recorded)
    edited = int((again := np.isin(keys, keys_before)).sum())
    for (file, who), rows in new[again].groupby(["file", "annotator"]):
        notice(
            f"{file} changes {count(len(rows), 'vote')} that {who} gave before, on "
            f"{join_names(rows['item_id'], 10)}. If it is someone else's work, correct its "
            f"annotator column, and pull it and {who}'s file again."
        )
    with record.append(space, stored) as additions:
        additions.add(Judgment, new, repeats(new))
    return Counter(new=len(new) - edited, edited=edited, unchanged=len(distinct) - len(new))
