"""`curate round push`: make the server hold each of a round's tasks exactly once."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from curation.annotation.label_studio.annotations import drafts_of, key_of, stranded
from curation.annotation.label_studio.client import Client, UnsureError, connect, waits
from curation.annotation.label_studio.form import KEY, instructions, labeling_config
from curation.annotation.label_studio.reconcile import Fetched, fetch, marker_of, record_tasks
from curation.annotation.round_view import RoundView
from curation.core.messages import count, notice, step
from curation.core.tasks.registry import TASKS
from curation.dataset.state import load_state
from curation.workspace import WorkspaceLike, open_workspace

# A larger import can lock annotators out of a SQLite database.
_BATCH = 2500


def push_round(
    name: str, *, requeue: bool = False, simulated: bool = False, workspace: WorkspaceLike = "."
) -> pd.DataFrame:
    """Make a project for each task of a round. Returns `task`, `url`, `tasks` and `added`.

    With `requeue`, the round is pulled (as `simulated` says), and annotations that take a place
    without being a vote are deleted from the server, so that their tasks are served again.
    """
    space = open_workspace(workspace)
    with space.writing():
        view = RoundView(load_state(space), name)
        client = connect(space)
        tasks: dict[tuple[str, str], dict[str, dict[str, str]]] = defaultdict(dict)
        for item in view.to_show():
            text = TASKS[item["task"]].form_text(item)
            tasks[item["selection"], item["task"]][item["key"]] = {KEY: item["key"], **text}
        rows = []
        for (selection, task), wanted in tasks.items():
            project, fresh = _project(client, view, selection, task, wanted.values())
            added = _fill(client, project, wanted, fresh)
            rows.append((task, f"{client.address}/projects/{project}", len(wanted), added))
        if requeue:
            fetched = fetch(client, view)
            record_tasks(space, view, fetched, simulated)
            _requeue(client, RoundView(load_state(space), name), fetched)
    return pd.DataFrame(rows, columns=["task", "url", "tasks", "added"])


def _project(
    client: Client, view: RoundView, selection: str, task: str, texts: Collection[Mapping[str, str]]
) -> tuple[int, bool]:
    """The project's id, and whether it was just made."""
    marker = f"{marker_of(selection)}-{task}"
    settings = {
        "title": f"{view.name[:40]} ({task})",
        "description": "Choose Label All Tasks to begin.",
        "label_config": labeling_config(
            TASKS[task], marker, any(text.get("context") for text in texts)
        ),
        "expert_instruction": instructions(TASKS[task]),
        "show_instruction": True,
        "maximum_annotations": view.about["votes_per_item"],
        "enable_empty_annotation": False,
        "show_collab_predictions": False,
    }
    failure = None
    for _ in waits():
        if found := client.projects(marker):
            for spare in found[1:]:  # Left by a request that got through after it had timed out.
                if not client.tasks(spare["id"]):
                    client.repeat("DELETE", f"projects/{spare['id']}/")
            return found[0]["id"], False
        try:
            return client.send("POST", "projects/", settings)["id"], failure is None
        except UnsureError as error:
            failure = error
    raise failure or AssertionError


def _fill(client: Client, project: int, wanted: dict[str, dict[str, str]], fresh: bool) -> int:
    """Send what is missing. After any doubt, what is there is read again before more is sent."""
    there = set() if fresh else _tidy(client, project)
    added, failure = len(wanted.keys() - there), None
    for _ in waits():
        if failure:
            there = _tidy(client, project)
        missing = [{"data": data} for key, data in wanted.items() if key not in there]
        try:
            for start in range(0, len(missing), _BATCH):
                step(f"Sending task {start + 1:,} of {len(missing):,}")
                client.send("POST", f"projects/{project}/import", missing[start : start + _BATCH])
        except UnsureError as error:
            failure = error
            continue
        held = client.repeat("GET", f"projects/{project}/") or {}
        if held.get("task_number") == len(there | wanted.keys()) or wanted.keys() <= _tidy(
            client, project
        ):
            return added
        failure = UnsureError("Label Studio did not keep every task. Run the command again.")
    raise failure or AssertionError


def _tidy(client: Client, project: int) -> set[str]:
    """Delete second copies that nobody has worked on, and return the keys that are there."""
    copies: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for task in client.tasks(project):
        copies[key_of(task)].append(task)
    copies.pop("", None)
    spare = []
    for same in copies.values():
        same.sort(key=lambda task: not (task["annotations"] or drafts_of(task)))
        spare += [task["id"] for task in same[1:] if not (task["annotations"] or drafts_of(task))]
    if spare:
        selected = {"selectedItems": {"all": False, "included": spare}}
        client.repeat("POST", "dm/actions", selected, id="delete_tasks", project=project)
    return set(copies)


def _requeue(client: Client, view: RoundView, fetched: Fetched) -> None:
    freed = stranded(view, fetched.tasks)
    for annotations in freed.values():
        for annotation in annotations:
            client.repeat("DELETE", f"annotations/{annotation}/")
    notice(f"{count(len(freed), 'stranded task')} requeued.")
