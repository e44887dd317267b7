"""Every task. A new one is a module and an entry here."""

import json
from collections.abc import Mapping, Sequence
from functools import cache

from curation.core.tasks import choice, nli, polar, utterance
from curation.core.tasks.task import Task

TASKS: dict[str, Task] = {
    module.TASK.name: module.TASK for module in (polar, nli, choice, utterance)
}
DEFAULT_TASK = polar.TASK
"""The task of a table whose columns point to no other."""
ALL_LABELS = tuple(dict.fromkeys(label for task in TASKS.values() for label in task.scheme.labels))
"""The labels of the tasks' own schemes. A source may have others."""


def scheme_key(
    task: str, labels: Sequence[str] = (), descriptions: Mapping[str, str] | None = None
) -> str:
    """Return the text that stands for a task with a source's `labels`, or with its own.

    A table of items has it in the column `scheme`, so that any row can be asked for its task.
    """
    return json.dumps([task, list(labels), descriptions or {}]) if labels else task


@cache
def task_by_key(key: str) -> Task:
    """Return the task that a `scheme_key` stands for."""
    if key in TASKS:
        return TASKS[key]
    name, labels, descriptions = json.loads(key)
    return TASKS[name].with_labels(labels, descriptions)
