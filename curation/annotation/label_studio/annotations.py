"""What a Label Studio annotation says, in the API's and the exports' shapes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import orjson
import pandas as pd

from curation.annotation.label_studio.form import KEY
from curation.annotation.round_view import RoundView
from curation.core.columns import map_distinct, to_records
from curation.core.errors import RowErrors, quoted
from curation.core.labels import is_missing
from curation.core.messages import notice
from curation.core.schema import FLAGS
from curation.core.tasks.registry import ALL_LABELS, TASKS
from curation.core.text import fold, header_key, parse_number, strip_float_suffix
from curation.tables import Table
from curation.tables.cells import as_text
from curation.workspace.record import TIME_FORMAT

Task = Mapping[str, Any]
_CONTROLS = ("label", *FLAGS, "flags", "note")
_FLAT = (KEY, "annotation_id", "annotator", "created_at", "updated_at", "lead_time", *_CONTROLS)


def stamp(text: str) -> str:
    """A server's time in the record's form, which sorts as text."""
    moment = datetime.fromisoformat(text)
    if not 1970 <= moment.year < 9000:
        raise ValueError(f"{text} is not a likely time")
    if len(text) == len("2030-01-31T09:30:00.000000Z") and text.endswith("Z"):
        return text
    return (moment.astimezone(UTC) if moment.tzinfo else moment).strftime(TIME_FORMAT)


def plain_origins(lines: pd.DataFrame) -> pd.DataFrame:
    """Version 0.1.0 recorded an export's ids as they were written, even as `12.0`."""
    plain = map_distinct(
        lines["origin"], lambda origin: "/".join(map(strip_float_suffix, origin.split("/")))
    )
    return lines.assign(origin=plain)


def key_of(task: Task) -> str:
    return str(task["data"].get(KEY) or "")


def drafts_of(task: Task) -> int:
    """The API only says whether there is a draft. An export lists them."""
    return len(task.get("drafts") or ()) or int(bool(task.get("draft_exists")))


def _user(value: Any) -> Any:
    """A number in lists and exports, and an object in some snapshots."""
    user = value.get("id") if isinstance(value, Mapping) else value
    return int(text) if (text := strip_float_suffix(user)).isascii() and text.isdigit() else user


@dataclass(frozen=True)
class Annotation:
    raw: Mapping[str, Any]
    labels: Sequence[str]
    """Those that its item can have."""

    @property
    def user(self) -> Any:
        return _user(self.raw["completed_by"])

    @property
    def email(self) -> str | None:
        by, named = self.raw["completed_by"], self.raw.get("created_username") or ""
        found = (
            by.get("email")
            if isinstance(by, Mapping)
            else named.rpartition(",")[0].rpartition(" ")[2]
        )
        return found or (by if isinstance(by, str) and "@" in by else None)

    @property
    def origin(self) -> str:
        """Ids are reused after a deletion, so the time of making is part of an identity."""
        return f"{strip_float_suffix(self.raw['id'])}/{self.user}/{stamp(self.raw['created_at'])}"

    @property
    def time(self) -> str:
        return stamp(self.raw["updated_at"])

    @property
    def seconds(self) -> float | None:
        given = as_text(self.raw.get("lead_time"))
        if (seconds := parse_number(given.replace(",", "."))) is None and not is_missing(given):
            notice(f"The lead_time {quoted(given)} is no number, so its vote has no seconds.")
        return seconds

    @cached_property
    def _choices(self) -> tuple[list[str], list[str]]:
        """Those of the label's control, and those of any other."""
        found: tuple[list[str], list[str]] = ([], [])
        for part in self.raw["result"] or ():
            view = (part.get("value") or {}).get("choices") or ()
            found[part.get("from_name") != "label"].extend(map(str, view))
        return found

    @property
    def label(self) -> str | None:
        return next(iter(self._choices[0]), None)

    @property
    def flags(self) -> list[str]:
        return [flag for flag in FLAGS if flag in self._choices[1]]

    @property
    def note(self) -> str | None:
        """A box that was added to the form by hand is kept here too."""
        texts = [(part.get("value") or {}).get("text") or [] for part in self.raw["result"] or ()]
        lines = [line for text in texts for line in ([text] if isinstance(text, str) else text)]
        lines += [f"[{choice}]" for choice in self._choices[1] if choice not in FLAGS]
        return "\n".join(map(str, lines)).strip() or None

    @cached_property
    def problem(self) -> str | None:
        """Why it is not a vote."""
        if self.raw.get("was_cancelled"):
            return "skipped"  # Even where it still holds a label.
        if _user(self.raw.get("updated_by")) not in (None, self.user):
            return "overwritten"
        if len(self._choices[0]) > 1 or self.label not in (None, *self.labels):
            return "unknown_label"
        return None if self.label or self.flags else "empty"

    def undoes(self, time: str) -> bool:
        """Whether the version of it that was recorded for `time` no longer stands.

        What another person wrote over is still its author's vote, and only the overwriting is not.
        """
        return (
            time == self.time
            if self.problem == "overwritten"
            else bool(self.problem) and time <= self.time
        )


def read_tasks(view: RoundView, tasks: Sequence[Task]) -> Iterator[tuple[Task, list[Annotation]]]:
    """The round's own tasks, each with its annotations, oldest first."""
    items = to_records(view.state.items[["task", "options"]].take(view.present["item"].to_numpy()))
    schemes: dict[str, Sequence[str]] = dict.fromkeys(view.items["key"], ALL_LABELS)
    for key, item in zip(view.present["key"], items, strict=True):
        schemes[key] = TASKS[item["task"]].scheme.labels_for(item["options"])
    for task in tasks:
        if labels := schemes.get(key_of(task)):
            found = [Annotation(raw, labels) for raw in task["annotations"] or ()]
            yield task, sorted(found, key=lambda annotation: annotation.time)


def check_tasks(view: RoundView, tasks: Sequence[Task]) -> int:
    """Count the round's own tasks, reading all of each, so that a fault shows before any change."""
    ours = list(read_tasks(view, tasks))
    for task, annotations in ours:
        drafts_of(task)
        if "created_at" in task:
            stamp(task["created_at"]), stamp(task["updated_at"])
        for one in annotations:
            if not isinstance(one.user, int | str | None) or not isinstance(one.email, str | None):
                raise ValueError(f"the annotation {one.origin} names no annotator")
            _ = one.origin, one.problem, one.note, orjson.dumps(one.raw)
    return len(ours)


def stranded(view: RoundView, tasks: Sequence[Task]) -> dict[str, list[int]]:
    """The tasks that are full yet short of votes, with the annotations that only take a place."""
    stored = view.state.record
    # An annotation that was pulled before someone overwrote it is still its author's vote.
    voted = set(plain_origins(stored.live(stored.judgments_of(view.name)))["origin"].dropna())
    wanted, found = view.about["votes_per_item"], {}
    for task, annotations in read_tasks(view, tasks):
        taking = [one for one in annotations if one.problem != "skipped"]
        votes = {
            one.user: one
            for one in taking
            if not one.problem or (one.problem == "overwritten" and one.origin in voted)
        }
        if len(votes) < wanted <= len(taking):
            found[key_of(task)] = [
                one.raw["id"] for one in taking if votes.get(one.user) is not one
            ]
    return found


def is_flat_export(table: Table) -> bool:
    return header_key(KEY) in map(header_key, table.header)


def from_flat_export(table: Table) -> list[Task]:
    """JSON-MIN and CSV have a row for each annotation, and a column for each control."""
    header, errors = [header_key(name) for name in table.header], RowErrors(table.name)
    cells = {
        name: table.column(header.index(header_key(name)))
        for name in _FLAT
        if header_key(name) in header
    }
    tasks: dict[str, dict[str, Any]] = {}
    for line, row in zip(table.rows, to_records(pd.DataFrame(cells)), strict=True):
        task = tasks.setdefault(row[KEY], {"data": {KEY: row[KEY]}, "annotations": []})
        if is_missing(row["annotation_id"]):
            continue
        if not row["annotator"]:
            errors.add(line, "the annotator is empty. Export the project again.")
        for name in ("created_at", "updated_at"):
            try:
                stamp(row[name])
            except ValueError:
                errors.add(
                    line, f"{quoted(row[name])} is not a time. Give the file as it was exported."
                )
        task["annotations"].append(
            {
                "id": row["annotation_id"],
                "completed_by": row["annotator"],
                **{name: row.get(name) for name in ("created_at", "updated_at", "lead_time")},
                "result": [
                    {"from_name": name, "value": _value(row[name], name)}
                    for name in _CONTROLS
                    if row.get(name) and (name == "note" or not is_missing(row[name]))
                ],
            }
        )
    errors.check()
    return list(tasks.values())


def _value(cell: str, control: str) -> Any:
    """One choice is a string there, and two are an object."""
    if cell.startswith(('{"choices"', '{"text"')):
        return orjson.loads(cell)
    if control == "note":
        return {"text": [cell]}
    known = fold(cell) in (*ALL_LABELS, *FLAGS) and "?" not in cell
    return {"choices": [fold(cell) if known else cell]}
