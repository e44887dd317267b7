"""Every task. A new one is a module and an entry here."""

from curation.core.tasks import choice, nli, polar

TASKS = {module.TASK.name: module.TASK for module in (polar, nli, choice)}
DEFAULT_TASK = polar.TASK
"""The task of a table whose columns point to no other."""
ALL_LABELS = tuple(dict.fromkeys(label for task in TASKS.values() for label in task.scheme.labels))
MOST_LABELS = max(len(task.scheme.labels) for task in TASKS.values())
