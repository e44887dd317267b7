"""Parse Label Studio's tasks and annotations, as its API and its exports give them."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson
import pandas as pd

from curation.annotation.label_studio.form import KEY
from curation.annotation.round_view import RoundView
from curation.core.columns import map_distinct, to_records
from curation.core.errors import RowErrors, quoted
from curation.core.labels import is_missing, read_flag, task_of_item
from curation.core.messages import notice
from curation.core.schema import FLAGS
from curation.core.text import header_key, label_key, parse_number, strip_float_suffix
from curation.tables import Table
from curation.tables.cells import as_text
from curation.workspace.record import TIME_FORMAT

Json = Mapping[str, Any]
_CONTROLS = ("label", *FLAGS, "flags", "note")
_FLAT_COLUMNS = (
    KEY,
    "annotation_id",
    "annotator",
    "created_at",
    "updated_at",
    "lead_time",
    *_CONTROLS,
)


class Annotation(NamedTuple):
    """One person's answer to one task."""

    raw: Json
    user: int | str | None
    email: str | None
    origin: str
    """Its identity, as ID/USER/CREATED. The id alone is reused after a deletion."""
    time: str
    label: str | None
    flags: list[str]
    note: str | None
    problem: str | None
    """Why it is not a vote, or None if it is one."""

    @property
    def seconds(self) -> float | None:
        text = as_text(self.raw.get("lead_time"))
        if (seconds := parse_number(text.replace(",", "."))) is None and not is_missing(text):
            notice(f"The lead_time {quoted(text)} is no number, so its vote has no seconds.")
        return seconds

    def undoes(self, time: str) -> bool:
        """Return whether this annotation cancels its own version that was recorded at `time`.

        When another person overwrites it, the author's earlier versions are still votes.
        """
        if self.problem == "overwritten":
            return time == self.time
        return bool(self.problem) and time <= self.time


class StudioTask(NamedTuple):
    """An item as Label Studio holds it. A flat export has no times for it."""

    key: str
    annotations: list[Annotation]
    drafts: int
    created: str | None = None
    updated: str | None = None


def _parse_time(text: str) -> str:
    """Return a server's time in the record's format, which sorts as text."""
    moment = datetime.fromisoformat(text)
    if not 1970 <= moment.year < 9000:
        raise ValueError(f"{text} is not a likely time")
    if len(text) == len("2030-01-31T09:30:00.000000Z") and text.endswith("Z"):
        return text
    return (moment.astimezone(UTC) if moment.tzinfo else moment).strftime(TIME_FORMAT)


def normalize_origins(lines: pd.DataFrame) -> pd.DataFrame:
    """Rewrite `12.0` as `12` in the origins of recorded lines. Version 0.1.0 stored both forms."""
    origins = map_distinct(
        lines["origin"], lambda origin: "/".join(map(strip_float_suffix, origin.split("/")))
    )
    return lines.assign(origin=origins)


def key_of(task: Json) -> str:
    return str(task["data"].get(KEY) or "")


def count_drafts(task: Json) -> int:
    """Count a task's drafts. An export lists them, but the API only says whether there is one."""
    return len(task.get("drafts") or ()) or int(bool(task.get("draft_exists")))


def _parse_user(value: Any) -> Any:
    """Return a user's id, which is a number in lists and exports and an object in snapshots."""
    user = value.get("id") if isinstance(value, Mapping) else value
    return int(text) if (text := strip_float_suffix(user)).isascii() and text.isdigit() else user


def _parse_annotation(raw: Json, allowed_labels: Sequence[str]) -> Annotation:
    """Read an annotation. Text and choices from controls that were added by hand go in its note."""
    author = raw["completed_by"]
    user = _parse_user(author)
    origin = f"{strip_float_suffix(raw['id'])}/{user}/{_parse_time(raw['created_at'])}"
    email = (raw.get("created_username") or "").rpartition(",")[0].rpartition(" ")[2]
    email = author.get("email") if isinstance(author, Mapping) else email
    email = email or (author if isinstance(author, str) and "@" in author else None)
    if not isinstance(user, int | str | None) or not isinstance(email, str | None):
        raise ValueError(f"the annotation {origin} names no annotator")

    labels: list[str] = []
    ticked: list[str] = []
    lines: list[str] = []
    for part in raw["result"] or ():
        value = part.get("value") or {}
        choices, text = value.get("choices") or (), value.get("text") or []
        (labels if part.get("from_name") == "label" else ticked).extend(map(str, choices))
        lines += [text] if isinstance(text, str) else text
    lines += [f"[{choice}]" for choice in ticked if choice not in FLAGS]
    # A spreadsheet may have changed the letter case in a flat export, or 1 to 1.0.
    spelled = {label_key(name): name for name in allowed_labels}
    labels = [spelled.get(label_key(name), name) for name in labels]
    label, flags = next(iter(labels), None), [flag for flag in FLAGS if flag in ticked]
    note = "\n".join(map(str, lines)).strip() or None

    problems = {
        "skipped": raw.get("was_cancelled"),  # Even where it still holds a label.
        "overwritten": _parse_user(raw.get("updated_by")) not in (None, user),
        "unknown_label": len(labels) > 1 or label not in (None, *allowed_labels),
        "empty": not (label or flags),
    }
    problem = next((name for name, applies in problems.items() if applies), None)
    time = _parse_time(raw["updated_at"])
    return Annotation(raw, user, email, origin, time, label, flags, note, problem)


def parse_tasks(view: RoundView, raw_tasks: Sequence[Json]) -> list[StudioTask]:
    """Return the tasks that belong to the round, each with its annotations, oldest first."""
    items = to_records(
        view.state.items[["scheme", "options"]].take(view.present["item"].to_numpy())
    )
    labels_by_key: dict[str, Sequence[str]] = dict.fromkeys(view.items["key"], view.state.labels)
    for key, item in zip(view.present["key"], items, strict=True):
        labels_by_key[key] = task_of_item(item).scheme.labels_for(item["options"])
    tasks = []
    for raw in raw_tasks:
        if labels := labels_by_key.get(key := key_of(raw)):
            annotations = [_parse_annotation(one, labels) for one in raw["annotations"] or ()]
            annotations.sort(key=lambda annotation: annotation.time)
            times = (raw["created_at"], raw["updated_at"]) if "created_at" in raw else ()
            tasks.append(StudioTask(key, annotations, count_drafts(raw), *map(_parse_time, times)))
    return tasks


def find_stranded(view: RoundView, tasks: Sequence[StudioTask]) -> dict[str, list[int]]:
    """Map the key of each task that is full but lacks votes to its surplus annotations' ids."""
    record = view.state.record
    # An annotation that was pulled before someone overwrote it is still its author's vote.
    pulled = set(normalize_origins(record.live(record.judgments_of(view.name)))["origin"].dropna())
    stranded = {}
    for task in tasks:
        taken = [one for one in task.annotations if one.problem != "skipped"]
        votes = {
            one.user: one
            for one in taken
            if not one.problem or (one.problem == "overwritten" and one.origin in pulled)
        }
        if len(votes) < view.about["votes_per_item"] <= len(taken):
            stranded[task.key] = [one.raw["id"] for one in taken if votes.get(one.user) is not one]
    return stranded


def is_flat_export(table: Table) -> bool:
    return header_key(KEY) in map(header_key, table.header)


def unflatten_export(table: Table, labels: Collection[str]) -> list[Json]:
    """Return the tasks of a JSON-MIN or CSV export, which has a row for each annotation."""
    header, errors = [header_key(name) for name in table.header], RowErrors(table.name)
    names = [name for name in _FLAT_COLUMNS if header_key(name) in header]
    cells = pd.DataFrame({name: table.column(header.index(header_key(name))) for name in names})
    tasks: dict[str, dict[str, Any]] = {}
    for line, row in zip(table.rows, to_records(cells), strict=True):
        task = tasks.setdefault(row[KEY], {"data": {KEY: row[KEY]}, "annotations": []})
        if is_missing(row["annotation_id"]):
            continue
        if not row["annotator"]:
            errors.add(line, "the annotator is empty. Export the project again.")
        for time in (row["created_at"], row["updated_at"]):
            try:
                _parse_time(time)
            except ValueError:
                errors.add(line, f"{quoted(time)} is not a time. Give the file as it was exported.")
        annotation = {"id": row["annotation_id"], "completed_by": row["annotator"]}
        annotation |= {name: row.get(name) for name in ("created_at", "updated_at", "lead_time")}
        annotation["result"] = [
            {"from_name": name, "value": _parse_cell(row[name], name)}
            for name in _CONTROLS
            if row.get(name)
            and (name == "note" or row[name] in labels or not is_missing(row[name]))
        ]
        task["annotations"].append(annotation)
    errors.check()
    return list(tasks.values())


def _parse_cell(cell: str, control: str) -> Any:
    """Return a control's value. A flat export writes one choice as text, and several as JSON."""
    if cell.startswith(('{"choices"', '{"text"')):
        return orjson.loads(cell)
    if control == "note":
        return {"text": [cell]}
    return {"choices": [read_flag(cell) or cell]}
