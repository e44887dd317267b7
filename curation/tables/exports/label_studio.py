"""Label Studio's JSON export: a task with its `data` and a list of `annotations`.

The format is at https://labelstud.io/guide/task_format. Drafts and predictions are kept under
other keys, and are not votes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from curation.core.errors import RowErrors
from curation.core.messages import count, notice
from curation.tables.cells import as_text, parse_nested
from curation.tables.exports.export import Export, ExportFormat, find
from curation.tables.in_memory import from_records
from curation.tables.table import Table

_OF_A_REGION = {"start", "x", "points", "rle", "ranges"}
_OWN = ("task", "completed_by", "lead_time", "created_at")


def control_value(value: Mapping[str, Any]) -> Any:
    """Return what a control holds for the whole item. A region's value is no such thing."""
    if value.keys() & _OF_A_REGION:
        return None
    if "taxonomy" in value:
        return [" / ".join(map(str, path)) for path in value["taxonomy"]]
    if isinstance(text := value.get("text"), list):
        return "\n".join(map(str, text))
    kinds = ("choices", "rating", "number", "selected", "text")
    return next((value[kind] for kind in kinds if kind in value), None)


def _user(given: Any) -> str:
    if not isinstance(given, dict):
        return as_text(given)
    # Every member who has been removed has the address "Deleted".
    return as_text(
        given.get("id") if given.get("email") in (None, "", "Deleted") else given["email"]
    )


def _rows(task: str, data: Mapping[str, Any], annotations: list[Any]) -> list[dict[Any, Any]]:
    """Return a row for each of a task's annotations, or one for a task that has none."""
    rows = []
    for one in annotations or [{"result": []}]:
        own = (task, _user(one.get("completed_by")), one.get("lead_time"), one.get("created_at"))
        row: dict[Any, Any] = {("own", name): cell for name, cell in zip(_OWN, own, strict=True)}
        row |= {("data", name): cell for name, cell in data.items()}
        for part in one["result"] or ():
            if (value := control_value(part.get("value") or {})) is not None:
                row["text" if part.get("type") == "textarea" else "control", part["from_name"]] = (
                    value
                )
        skipped = one.get("was_cancelled") or one.get("skipped")
        editor = one.get("updated_by")
        author = one.get("completed_by")
        edited = isinstance(editor, int) and editor != (
            author.get("id") if isinstance(author, dict) else author
        )
        rows.append(row | {("state", ""): "skipped" if skipped else "edited" if edited else ""})
    return rows


def read(table: Table, label: Sequence[str]) -> Export | None:
    at = find(table, task="id", data="data", annotations="annotations")
    at = find(table, annotations="completions") | at
    if (
        not {"data", "annotations"} <= at.keys()
        or not table.column(at["data"]).str.startswith("{").all()
    ):
        return None
    rows: list[dict[Any, Any]] = []
    numbers, errors = [], RowErrors(table.name, "task")
    cells = (table.column(at.get(name)) for name in ("task", "data", "annotations"))
    for number, task, data, annotations in zip(table.rows, *cells, strict=True):
        try:
            own = _rows(task or str(number), parse_nested(data), parse_nested(annotations))
        except (AttributeError, KeyError, TypeError):
            if '"result"' not in annotations and not rows:
                return None
            errors.add(number, "it is not as Label Studio exports it. Export the project again.")
            continue
        rows += own
        numbers += [number] * len(own)
    errors.check()
    state = np.array([row.pop(("state", "")) for row in rows])
    keys = list(dict.fromkeys(key for row in rows for key in row))
    kinds = {
        kind: [n for n, key in enumerate(keys) if key[0] == kind]
        for kind in ("data", "control", "text")
    }
    header = [f"data.{name}" if kind == "data" else str(name) for kind, name in keys]
    aliases = {n: keys[n][1] for n in kinds["data"]} | dict.fromkeys(range(len(_OWN)), "")
    flat = from_records(rows).cells.set_axis(numbers)
    if edited := int((state == "edited").sum()):
        notice(
            f"{table.name}: {count(edited, 'annotation')} last saved by someone other than the "
            "author. Each counts as its author's vote."
        )
    fields = {"annotator": 1, "seconds": 2, "time": 3}
    return Export(
        table=replace(table, header=header, cells=flat, aliases=aliases),
        answers=kinds["control"] or kinds["text"],
        fields=fields | ({"note": kinds["text"][0]} if kinds["control"] and kinds["text"] else {}),
        data=kinds["data"],
        task=[0],
        left_out={"skipped annotation": state == "skipped"},
    )


FORMAT = ExportFormat("label_studio", "a Label Studio export", (), read)
