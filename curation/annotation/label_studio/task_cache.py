"""Keep a project's tasks in data/work/, so that a pull reads only those that changed."""

from typing import Any

import orjson
import pyarrow as pa

from curation.annotation.label_studio.client import Client, Listing
from curation.workspace import Workspace, cache


def _totals(tasks: list[dict[str, Any]]) -> tuple[int, int]:
    annotations = (one for task in tasks for one in task["annotations"])
    return len(tasks), sum(not one["was_cancelled"] for one in annotations)


def _updated(client: Client, project: int, earlier: Listing) -> Listing | None:
    """Return an earlier listing with what has changed since, or None if that does not add up.

    No change shows where a task was deleted or a backup restored, but the server's totals do.
    """
    changed = client.list_changes(project, earlier.time)
    by_id = {task["id"]: task | {"draft_exists": False} for task in earlier.tasks}
    tasks = [task for _, task in sorted((by_id | {t["id"]: t for t in changed.tasks}).items())]
    return Listing(tasks, changed.time) if _totals(tasks) == client.count_tasks(project) else None


def current_tasks(client: Client, space: Workspace, project: int) -> list[dict[str, Any]]:
    """Return all of a project's tasks as the server has them now."""
    name, inputs = f"label_studio/{project}", [client.address, project]
    listing = None
    if (stored := cache.get(space, name, inputs)) is not None:
        listing = _updated(client, project, Listing(*orjson.loads(stored["listing"][0].as_py())))
    listing = listing or client.list_changes(project, None)
    cache.put(space, name, inputs, pa.table({"listing": [orjson.dumps([*listing])]}))
    return listing.tasks
