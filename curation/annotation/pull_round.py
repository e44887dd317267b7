"""`curate round pull`: bring a round's votes in, from the server or from files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from curation.annotation.label_studio.annotations import (
    check_tasks,
    from_flat_export,
    is_flat_export,
)
from curation.annotation.label_studio.client import connect
from curation.annotation.label_studio.form import KEY
from curation.annotation.label_studio.reconcile import Fetched, fetch, record_tasks
from curation.annotation.round_view import RoundView
from curation.annotation.workbooks import KNOWN, read_sheet
from curation.core.errors import CurateError, join_names
from curation.core.files import is_data, read_bytes
from curation.core.messages import count, notice
from curation.core.schema import Judgment
from curation.dataset.state import load_state
from curation.dataset.votes.add_votes import reconcile, repeats, voter_and_text
from curation.tables import Table, parse_table
from curation.tables.read import name_of
from curation.tables.structured import json_document
from curation.workspace import Workspace, WorkspaceLike, open_workspace, record

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class Pulled:
    """Numbers of annotations. The last five are not votes."""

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
    workspace: WorkspaceLike = ".",
) -> Pulled:
    """Append what is new in a round. It can be run at any time, and again.

    `from_` is a Label Studio export, returned workbooks, or a folder of those. `simulated` marks
    the votes as scripted.
    """
    space = open_workspace(workspace)
    with space.writing():
        view = RoundView(load_state(space), name)
        if from_:
            found = _from_files(space, view, _paths(from_), simulated, encoding)
        else:
            found = record_tasks(space, view, fetch(connect(space), view), simulated)
            if missing := max(len(view.present) - found["tasks"], 0):
                notice(
                    f"The server lacks {count(missing, 'task')} of {name}. No vote on them was "
                    f"taken back, and `curate round push {name}` sends them."
                )
    del found["tasks"]
    return Pulled(**found)


def _paths(given: Paths) -> list[Path]:
    paths = []
    for path in (
        Path(one).expanduser() for one in ([given] if isinstance(given, str | PathLike) else given)
    ):
        paths += sorted(filter(is_data, path.iterdir())) if path.is_dir() else [path]
    if not paths:
        raise CurateError("That folder has no files. Put the returned workbooks in it.")
    return paths


def _from_files(
    space: Workspace, view: RoundView, paths: list[Path], simulated: bool, encoding: str | None
) -> Counter[str]:
    """Every file is read before anything is recorded."""
    exports, sheets, faults = [], [], []
    for path in paths:
        try:
            data, known = read_bytes(path), KNOWN | {KEY, "annotation_id"}
            table = parse_table(data, name_of(path), known, encoding=encoding)
            if is_flat_export(table) or "annotations" in table.header:
                exports.append(_export(table, data, view))
            else:
                sheets.append(read_sheet(table, view))
        except CurateError as error:
            faults.append(str(error))
    if faults:
        raise CurateError("\n".join(faults))
    found: Counter[str] = Counter()
    if votes := [part for part in sheets if len(part)]:
        found += _record_sheets(space, view, pd.concat(votes, ignore_index=True), simulated)
    for export in exports:
        found += record_tasks(space, RoundView(load_state(space), view.name), export, simulated)
    return found


def _export(table: Table, data: bytes, view: RoundView) -> Fetched:
    try:
        tasks: Any
        if "annotations" in table.header:
            tasks = json_document(data, table.name)
            tasks = tasks.get("tasks", [tasks]) if isinstance(tasks, dict) else tasks
        else:
            notice(
                f"{table.name} is a JSON-MIN or CSV export, which loses skips, drafts, deletions "
                "and who overwrote what. An overwritten annotation counts for its first author. "
                "Export as JSON if you can."
            )
            tasks = from_flat_export(table)
        ours = check_tasks(view, tasks)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise CurateError(
            f"{table.name} is not as Label Studio exports it ({error}). Export the project as JSON."
        ) from None
    if not ours:
        raise CurateError(f"{table.name} has no task of round {view.name}. Name its own round.")
    if strangers := len(tasks) - ours:
        notice(f"{table.name}: {count(strangers, 'task')} not of round {view.name}, so left out.")
    return Fetched(tasks, {})


def _record_sheets(
    space: Workspace, view: RoundView, votes: pd.DataFrame, simulated: bool
) -> Counter[str]:
    stored = view.state.record
    votes = votes.assign(simulated=simulated)
    said = votes.assign(who=voter_and_text(votes)[0], flags=votes["flags"].astype(str))
    said = said.drop_duplicates(["who", "label", "flags", "note"])
    if (twice := said["who"].duplicated()).any():
        both = said[said["who"] == said["who"][twice].iloc[0]]
        raise CurateError(
            f"{join_names(both['file'].unique())}: {both['annotator'].iloc[0]} has two votes on "
            "one item. If they are two people's, correct the annotator column; if not, give only "
            "the newer file."
        )
    new, _ = reconcile(votes.loc[said.index], stored)
    held = stored.live(stored.judgments_of(view.name))
    keys, keys_before = voter_and_text(new, held)
    edited = int((again := np.isin(keys, keys_before)).sum())
    for (file, who), rows in new[again].groupby(["file", "annotator"]):
        notice(
            f"{file} changes {count(len(rows), 'vote')} that {who} gave before. If it is someone "
            f"else's work, correct its annotator column, and pull it and {who}'s file again."
        )
    with record.append(space, stored) as additions:
        additions.add(Judgment, new, repeats(new))
    return Counter(new=len(new) - edited, edited=edited, unchanged=len(said) - len(new))
