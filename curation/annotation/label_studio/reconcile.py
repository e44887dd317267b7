"""Bring the record in line with what a server, or an export of one, holds."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import orjson
import pandas as pd

from curation.annotation.label_studio.annotations import (
    Annotation,
    Task,
    drafts_of,
    key_of,
    plain_origins,
    read_tasks,
    stamp,
)
from curation.annotation.label_studio.client import Client
from curation.annotation.round_view import RoundView
from curation.core.columns import to_records
from curation.core.messages import notice
from curation.core.schema import Judgment, SetAside
from curation.workspace import Workspace, record

_UNNAMED = "label-studio-user-"
_SAID = ("label", "flags", "note")


class Fetched(NamedTuple):
    tasks: Sequence[Task]
    users: Mapping[int, str]


def marker_of(selection: str) -> str:
    return f"curate-{selection}"


def fetch(client: Client, view: RoundView) -> Fetched:
    projects = [found for one in view.selections for found in client.projects(marker_of(one))]
    tasks = [task for project in projects for task in client.tasks(project["id"])]
    return Fetched(tasks, client.users() if tasks else {})


class _Changes:
    """What one pull adds to the record and takes back."""

    def __init__(self, view: RoundView, users: Mapping[int, str], simulated: bool) -> None:
        stored = view.state.record
        ours = plain_origins(stored.judgments_of(view.name).dropna(subset="origin"))
        self.seen = set(zip(ours["origin"], ours["time"], strict=True))
        aside = plain_origins(stored.set_aside)
        self.kept_aside = set(zip(aside["origin"], aside["edited"], strict=True))
        self.live: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self.names: dict[str, str] = {}
        for line in to_records(stored.live(ours)):
            self.live[line["item_id"]][line["origin"]].append(line)
            self.names[line["origin"].split("/")[1]] = line["annotator"]
        self.users, self.shared = (
            users,
            {"round": view.name, "flags_offered": True, "simulated": simulated},
        )
        self.found: Counter[str] = Counter()
        self.judgments: list[dict[str, Any]] = []
        self.set_aside: list[dict[str, Any]] = []
        self.retracted: list[str] = []

    def _name(self, one: Annotation) -> str:
        known = self.users.get(one.user) or one.email or self.names.get(str(one.user))
        return known or f"{_UNNAMED}{one.user}"

    def add(self, item: Mapping[str, Any], one: Annotation) -> None:
        before, name = self.live[item["item_id"]].get(one.origin, []), self._name(one)
        # An export may have only a number for someone. They are one person once they have a name.
        if (
            before
            and before[-1]["annotator"].startswith(_UNNAMED)
            and not name.startswith(_UNNAMED)
        ):
            kept = [line for line in before if not one.undoes(line["time"])]
            self.judgments += [line | {"annotator": name} for line in kept]
            self.retracted += [line["id"] for line in before]
        name = (
            before[-1]["annotator"]
            if before and not before[-1]["annotator"].startswith(_UNNAMED)
            else name
        )
        if one.problem:
            self._refuse(one, before)
        elif self._is_news(one, before):
            self.found["edited" if before else "new"] += 1
            self.judgments.append(
                self.shared
                | {part: getattr(one, part) for part in (*_SAID, "origin", "time", "seconds")}
                | {"item_id": item["item_id"], "text_hash": item["text_hash"], "annotator": name}
            )
        else:
            self.found["unchanged"] += 1

    def _is_news(self, one: Annotation, before: list[dict[str, Any]]) -> bool:
        version = (one.origin, one.time)
        if version in self.seen or version in self.kept_aside:
            return False
        return not before or any(before[-1][part] != getattr(one, part) for part in _SAID)

    def _refuse(self, one: Annotation, before: list[dict[str, Any]]) -> None:
        self.found[str(one.problem)] += 1
        if one.problem != "skipped" and (one.origin, one.time) not in self.kept_aside:
            about = {"origin": one.origin, "edited": one.time, "why": one.problem}
            self.set_aside.append(
                self.shared | about | {"annotation": orjson.dumps(one.raw).decode()}
            )
        self.retracted += [line["id"] for line in before if one.undoes(line["time"])]

    def retract_deleted(self, item: Mapping[str, Any], task: Task, present: set[str]) -> None:
        """A vote was deleted only if this very task once had it, and has changed since.

        So a project that was lost and pushed again, a restored backup and an old export take
        nothing back.
        """
        if "created_at" not in task:
            return
        made, changed = stamp(task["created_at"]), stamp(task["updated_at"])
        for origin, lines in self.live[item["item_id"]].items():
            if (
                origin not in present
                and made <= origin.split("/")[2]
                and lines[-1]["time"] < changed
            ):
                self.found["deleted"] += 1
                self.retracted += [line["id"] for line in lines]


def record_tasks(
    space: Workspace, view: RoundView, fetched: Fetched, simulated: bool
) -> Counter[str]:
    """Append what is new, and count what was found. The caller holds the lock."""
    changes = _Changes(view, fetched.users, simulated)
    items = {item["key"]: item for item in to_records(view.items[["key", "item_id", "text_hash"]])}
    tasks = list(read_tasks(view, fetched.tasks))
    present = {one.origin for _, annotations in tasks for one in annotations}
    for task, annotations in tasks:
        changes.found["drafts"] += drafts_of(task)
        for one in annotations:
            changes.add(items[key_of(task)], one)
    for key, task in {key_of(task): task for task, _ in tasks}.items():
        changes.retract_deleted(items[key], task, present)
    changes.found["tasks"] = len({key_of(task) for task, _ in tasks})
    if any(line["annotator"].startswith(_UNNAMED) for line in changes.judgments):
        notice("The export has numbers for its annotators. A pull from the server will name them.")
    with record.append(space, view.state.record) as additions:
        additions.add(Judgment, pd.DataFrame(changes.judgments))
        additions.add(SetAside, pd.DataFrame(changes.set_aside))
        additions.retract(dict.fromkeys(changes.retracted))
    return changes.found
