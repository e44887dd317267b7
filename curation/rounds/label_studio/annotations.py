"""What a Label Studio annotation says, in the API's and the exports' shapes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import orjson

from curation.frames import records
from curation.labels import scheme_of
from curation.rounds.chosen import Chosen
from curation.rounds.label_studio.form import KEY
from curation.schema import FLAGS, TASK_OF
from curation.tables import Table
from curation.workspace.record import TIME_FORMAT

Task = Mapping[str, Any]


def stamp(text: str) -> str:
    """A server's time in the record's form, which sorts as text."""
    if len(text) == len("2030-01-31T09:30:00.000000Z") and text.endswith("Z"):
        return text
    moment = datetime.fromisoformat(text)
    return (moment.astimezone(UTC) if moment.tzinfo else moment).strftime(TIME_FORMAT)


def key_of(task: Task) -> str:
    return str(task["data"].get(KEY) or "")


def drafts_of(task: Task) -> int:
    """The API only says whether there is a draft. An export lists them."""
    return len(task.get("drafts") or ()) or int(bool(task.get("draft_exists")))


def _user(value: Any) -> Any:
    """A number in lists and exports, and an object in some snapshots."""
    return value.get("id") if isinstance(value, Mapping) else value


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
        return f"{self.raw['id']}/{self.user}/{stamp(self.raw['created_at'])}"

    @property
    def time(self) -> str:
        return stamp(self.raw["updated_at"])

    @cached_property
    def _choices(self) -> tuple[list[str], list[str]]:
        """Those of the label's control, and those of any other."""
        found: tuple[list[str], list[str]] = ([], [])
        for part in self.raw["result"] or ():
            chosen = (part.get("value") or {}).get("choices") or ()
            found[part.get("from_name") != "label"].extend(map(str, chosen))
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


def read_tasks(chosen: Chosen, tasks: Sequence[Task]) -> Iterator[tuple[Task, list[Annotation]]]:
    """The round's own tasks, each with its annotations, oldest first."""
    items = records(chosen.state.items[["task", "options"]].take(chosen.present["item"].to_numpy()))
    schemes: dict[str, Sequence[str]] = dict.fromkeys(chosen.items["key"], tuple(TASK_OF))
    for key, item in zip(chosen.present["key"], items, strict=True):
        schemes[key] = scheme_of(item["task"], item["options"] or ())
    for task in tasks:
        if labels := schemes.get(key_of(task)):
            found = [Annotation(raw, labels) for raw in task["annotations"] or ()]
            yield task, sorted(found, key=lambda annotation: annotation.time)


def stranded(chosen: Chosen, tasks: Sequence[Task]) -> dict[str, list[int]]:
    """The tasks that are full yet short of votes, with the annotations that only take a place."""
    stored = chosen.state.record
    # An annotation that was pulled before someone overwrote it is still its author's vote.
    voted = set(stored.live(stored.judgments_of(chosen.name))["origin"].dropna())
    wanted, found = chosen.about["votes_per_item"], {}
    for task, annotations in read_tasks(chosen, tasks):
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


def from_flat_export(table: Table) -> list[Task]:
    """JSON-MIN and CSV have a row for each annotation, and a column for each control."""
    tasks: dict[str, dict[str, Any]] = {}
    for row in records(table.cells.set_axis(table.header, axis=1)):
        task = tasks.setdefault(row[KEY], {"data": {KEY: row[KEY]}, "annotations": []})
        if row["annotation_id"]:
            user = row["annotator"]
            task["annotations"].append(
                {
                    "id": row["annotation_id"],
                    "completed_by": int(user) if user.isdigit() else user,
                    "created_at": row["created_at"],
                    "updated_at": row["updated_at"],
                    "lead_time": row.get("lead_time") or None,
                    "result": [
                        {
                            "from_name": name,
                            "value": _value(row[name], "text" if name == "note" else "choices"),
                        }
                        for name in ("label", *FLAGS, "flags", "note")
                        if row.get(name)
                    ],
                }
            )
    return list(tasks.values())


def _value(cell: str, kind: str) -> Any:
    """One choice is a string there, and two are an object."""
    if cell.startswith(('{"choices"', '{"text"')):
        return orjson.loads(cell)
    return {kind: [cell]}
