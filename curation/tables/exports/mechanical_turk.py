"""Mechanical Turk's batch results: a row for each assignment, with `Input.` and `Answer.` columns.

Work is rejected by its status, or by a reason in the column `Reject` of a file under review.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from curation.core.columns import text_series
from curation.core.labels import is_missing
from curation.tables.cells import as_text, parse_nested
from curation.tables.exports.export import Export, ExportFormat, find
from curation.tables.table import Table

_HEADERS = {
    "hit": "HITId",
    "assignment": "AssignmentId",
    "annotator": "WorkerId",
    "status": "AssignmentStatus",
    "reject": "Reject",
    "seconds": "WorkTimeInSeconds",
    "form": "Answer.taskAnswers",
}
_PREFIXED = re.compile(r"(?i)(input|answer)[._ ](.+)")
_NUMBERED = re.compile(r"(?i)(input|answer)\.([^.]+?)[_-]?([0-9]+)(\..+)?")
_SLOT = "place in the HIT"


def _flatten(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value = value[0]
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flatten(member, f"{path}.{key}")
    else:
        yield path, as_text(value)


def _with_form(table: Table, at: int) -> Table:
    """Add a column for each answer in `Answer.taskAnswers`, which holds a whole form as JSON."""
    rows = [dict(_flatten(parse_nested(cell) or {}, "Answer")) for cell in table.column(at)]
    names = dict.fromkeys(name for row in rows for name in row)
    return table.with_columns(
        {name: text_series([row.get(name, "") for row in rows]) for name in names}
    )


def _with_buttons(table: Table, answers: list[int]) -> tuple[Table, list[int]]:
    """Join the true-or-false columns of a group of buttons into one with those that are on."""
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for at in answers:
        group, _, button = table.header[at].removesuffix(".on").rpartition(".")
        if group and table.column(at).str.lower().isin(["true", "false", ""]).all():
            groups[group][at] = button
    for group, buttons in groups.items():
        if len(buttons) > 1 and (
            group != "Answer" or all(table.header[at].endswith(".on") for at in buttons)
        ):
            states = zip(*(table.column(at).str.lower() == "true" for at in buttons), strict=True)
            chosen = [
                [n for n, is_on in zip(buttons.values(), row, strict=True) if is_on]
                for row in states
            ]
            answers = [*(at for at in answers if at not in buttons), len(table.header)]
            table = table.with_columns(
                {group: text_series([json.dumps(on) if on else "" for on in chosen])}
            )
    return table, answers


def _by_slot(table: Table) -> Table:
    """Give each item of a HIT a row, where Input.text_1 goes with Answer.label_1, and so on."""
    parts = {
        at: found for at, name in enumerate(table.header) if (found := _NUMBERED.fullmatch(name))
    }
    inputs, answers = (
        {m[3] for m in parts.values() if m[1].lower() == kind} for kind in ("input", "answer")
    )
    if len(answers) < 2 or not answers <= inputs:
        return table
    numbered = {at: m for at, m in parts.items() if m[3] in answers}
    shared = {name: table.cells[at] for at, name in enumerate(table.header) if at not in numbered}
    slots = [
        shared
        | {
            f"{m[1]}.{m[2]}{m[4] or ''}": table.cells[at]
            for at, m in numbered.items()
            if m[3] == slot
        }
        | {_SLOT: slot}
        for slot in sorted(answers, key=int)
    ]
    cells = pd.concat(map(pd.DataFrame, slots)).fillna("").astype("str").sort_index(kind="stable")
    return replace(
        table, header=[*cells.columns], cells=cells.set_axis(range(cells.shape[1]), axis=1)
    )


def read(table: Table, label: Sequence[str]) -> Export | None:
    own = find(table, **_HEADERS)
    if "annotator" not in own or not own.keys() & {"hit", "assignment", "status"}:
        return None
    table = _with_form(table, own["form"]) if "form" in own else table
    if not any(header in table.header for header in label if _NUMBERED.fullmatch(header)):
        own = find(table := _by_slot(table), **_HEADERS, slot=_SLOT)
    parts = {at: found for at, name in enumerate(table.header) if (found := _PREFIXED.match(name))}
    data = [at for at, found in parts.items() if found[1].lower() == "input"]
    if not (answers := [at for at in parts if at not in data and at != own.get("form")]):
        return None
    table, answers = _with_buttons(table, answers)
    aliases = {at: name[len("Answer.") :] for at, name in enumerate(table.header) if at in answers}
    rejected = table.column(own.get("status")).str.lower() == "rejected"
    rejected |= ~table.column(own.get("reject")).map(is_missing).astype(bool)
    return Export(
        table=replace(table, aliases=aliases | {at: parts[at][2] for at in data}),
        answers=answers,
        fields={name: own[name] for name in ("annotator", "seconds") if name in own},
        data=data,
        task=[own[name] for name in ("hit", "slot") if name in own] if "hit" in own else data,
        left_out={"rejected assignment": rejected.to_numpy()},
    )


FORMAT = ExportFormat("mechanical_turk", "Mechanical Turk results", [*_HEADERS.values()], read)
