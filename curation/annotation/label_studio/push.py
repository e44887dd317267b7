"""`curate round push`: make the server hold each of a round's tasks exactly once."""

from collections import defaultdict
from typing import NamedTuple

import pandas as pd

from curation.annotation.label_studio.annotations import count_drafts, find_stranded, key_of
from curation.annotation.label_studio.client import Client, TransientError, connect, retrying
from curation.annotation.label_studio.form import KEY, build_form, build_instructions, marker_of
from curation.annotation.label_studio.reconcile import fetch_emails, fetch_tasks, record_tasks
from curation.annotation.round_view import RoundView
from curation.core.labels import task_of_item
from curation.core.messages import count, notice, step
from curation.core.tasks.registry import task_by_key
from curation.core.text import digest
from curation.dataset.state import load_state
from curation.workspace import Workspace, WorkspaceLike, open_workspace

# A larger import can lock annotators out of a SQLite database.
_BATCH = 2500
_DataByKey = dict[str, dict[str, str]]


class _Project(NamedTuple):
    """What the tasks of one project have in common."""

    selection: str
    scheme: str
    source: str
    """Empty, unless the scheme is a source's own."""


def push_round(
    name: str, *, requeue: bool = False, simulated: bool = False, workspace: WorkspaceLike = "."
) -> pd.DataFrame:
    """Send a round's items to Label Studio, with a project for each task or own scheme.

    Each item reaches the server exactly once, so it is safe to call again after an interruption.
    The server is the one at `LABEL_STUDIO_URL`, or else the one that `studio` runs.

    Args:
        name: The round's name.
        requeue: Also pull the round, and then delete the annotations that fill a place on the
            server without being a vote, so that their items are served again.
        simulated: Mark the votes that `requeue` pulls as scripted, not people's.
        workspace: The workspace's folder.

    Returns:
        A row for each project, with its `task`, its `url`, the number of `tasks` that it should
        hold, and how many of those this call `added`.

    Raises:
        CurateError: The round does not exist or has no items left, or the server cannot be
            reached or refuses the token.

    Example:
        >>> _ = curation.new_round("may", budget=5, audit=0, gold=0, source="demo_answers")
        >>> with curation.studio(port=0):
        ...     [int(curation.push_round("may")["added"].sum()) for _ in range(2)]
        [5, 0]
    """
    space = open_workspace(workspace)
    with space.writing():
        view = RoundView(load_state(space), name)
        client = connect(space)
        projects: dict[_Project, _DataByKey] = defaultdict(dict)
        for item in view.items_to_send():
            task = task_of_item(item)
            about = _Project(item["selection"], item["scheme"], item["source"] * task.scheme.is_own)
            projects[about][item["key"]] = {KEY: item["key"], **task.form_text(item)}
        rows = []
        for about, wanted in projects.items():
            project = retrying()(_find_or_create_project, client, view, about, wanted)
            added = _import_missing(client, project, wanted)
            url = f"{client.address}/projects/{project}"
            rows.append((task_by_key(about.scheme).name, url, len(wanted), added))
        if requeue:
            _requeue(client, space, view, simulated)
    return pd.DataFrame(rows, columns=["task", "url", "tasks", "added"])


def _find_or_create_project(
    client: Client, view: RoundView, about: _Project, wanted: _DataByKey
) -> int:
    """Return the id of the round's project for a task, creating it if the server has none."""
    task, source = task_by_key(about.scheme), about.source
    marker = "-".join(
        filter(None, [marker_of(about.selection), source and digest(source), task.name])
    )
    if projects := client.find_projects(marker):
        for spare in projects[1:]:  # Left by a request that got through after it had timed out.
            if not client.list_tasks(spare):
                client.repeat(client.sdk.projects.delete, spare)
        return projects[0]
    has_context = any(data.get("context") for data in wanted.values())
    project = client.send(
        client.sdk.projects.create,
        title=f"{view.name[:37]} ({(source or task.name)[:10]})",
        description="Choose Label All Tasks to begin.",
        label_config=build_form(task, marker, has_context),
        expert_instruction=build_instructions(task),
        show_instruction=True,
        maximum_annotations=view.about["votes_per_item"],
        enable_empty_annotation=False,
        show_collab_predictions=False,
    )
    return int(project.id)


def _import_missing(client: Client, project: int, wanted: _DataByKey) -> int:
    """Import the tasks that a project lacks, and return their number.

    An import that seems to fail may have arrived, so each attempt first reads what is there.
    """
    missing_counts = []
    for attempt in retrying():
        with attempt:
            present = _deduplicate(client, project)
            missing = [{"data": data} for key, data in wanted.items() if key not in present]
            missing_counts.append(len(missing))
            for start in range(0, len(missing), _BATCH):
                step(f"Sending task {start + 1:,} of {len(missing):,}")
                batch = missing[start : start + _BATCH]
                client.send(client.sdk.projects.import_tasks, project, request=batch)
            summary = client.repeat(client.sdk.projects.get, project)
            adds_up = summary and summary.task_number == len(present | wanted.keys())
            if not adds_up and wanted.keys() - _deduplicate(client, project):
                raise TransientError("Label Studio did not keep every task. Run the command again.")
    return missing_counts[0]


def _deduplicate(client: Client, project: int) -> set[str]:
    """Delete the duplicate tasks that nobody has worked on, and return the project's keys."""
    tasks = [task for task in client.list_tasks(project) if key_of(task)]
    in_use = {
        task["id"]: key_of(task) for task in tasks if task["annotations"] or count_drafts(task)
    }
    keys, spare = set(in_use.values()), []
    for task in tasks:
        if task["id"] not in in_use and key_of(task) in keys:
            spare.append(task["id"])
        keys.add(key_of(task))
    if spare:
        selected = {"all": False, "included": spare}
        client.repeat(
            client.sdk.actions.create, id="delete_tasks", project=project, selected_items=selected
        )
    return keys


def _requeue(client: Client, space: Workspace, view: RoundView, simulated: bool) -> None:
    """Pull the round, and then delete the surplus annotations of its stranded tasks."""
    tasks = fetch_tasks(client, view)
    record_tasks(space, view, tasks, fetch_emails(client), simulated)
    stranded = find_stranded(RoundView(load_state(space), view.name), tasks)
    for surplus in stranded.values():
        for annotation in surplus:
            client.repeat(client.sdk.annotations.delete, annotation)
    notice(f"{count(len(stranded), 'stranded task')} requeued.")
