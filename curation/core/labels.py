"""Labels and splits as people write them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curation.core.columns import positions
from curation.core.errors import quoted
from curation.core.schema import FLAGS
from curation.core.tasks.registry import ALL_LABELS, TASKS
from curation.core.tasks.task import Task
from curation.core.text import clean, fold

_SPLITS = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "development": "validation",
    "test": "test",
    "testing": "test",
}
FLAG_SETS = [[flag for bit, flag in enumerate(FLAGS) if n >> bit & 1] for n in range(4)]
"""Every set of flags, numbered with a bit for each flag."""
SAY_WHAT = " Mend it, or say what it means with --label FROM=TO."
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})


def is_missing(cell: str) -> bool:
    """Return whether a cell is empty, or holds what R, pandas or SQL write for empty."""
    return cell.strip().casefold() in _MISSING


def read_split(cell: str) -> str | None:
    return _SPLITS.get(fold(cell))


def read_flag(cell: str) -> str | None:
    return flag if (flag := fold(cell)) in FLAGS else None


def translate(cell: str, meanings: Mapping[str, str]) -> str:
    """Apply the user's own `--label FROM=TO` pairs."""
    key = clean(cell).casefold()
    return next((to for name, to in meanings.items() if clean(name).casefold() == key), cell)


def task_of(items: pd.DataFrame) -> Task:
    """Return the task of the items of one source."""
    task: Task = TASKS[items["task"].iloc[0]]
    return task


def where_task(items: pd.DataFrame, test: Callable[[Task], object]) -> NDArray[np.bool_]:
    """Return whether each item's task passes a test."""
    return positions(items["task"], [name for name, task in TASKS.items() if test(task)]) >= 0


def class_indexes(
    labels: pd.Series, items: pd.DataFrame, at: NDArray[np.int64] | slice = slice(None)
) -> NDArray[np.int64]:
    """Return each label's place in the scheme of its item, or -1 if that has no such label.

    There is a label for each item, or else `at` has the position of each label's item.
    """
    places = np.full((len(TASKS), len(ALL_LABELS) + 1), -1)
    for row, task in zip(places, TASKS.values(), strict=True):
        row[[*map(ALL_LABELS.index, task.scheme.labels)]] = range(len(task.scheme.labels))
    return np.asarray(places[positions(items["task"], [*TASKS])[at], positions(labels, ALL_LABELS)])


def not_a_label(cell: str, expected: Sequence[str]) -> str:
    return f"{quoted(cell)} is not a label. Expected one of: {', '.join(expected)}."
