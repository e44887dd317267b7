"""Lets lm-evaluation-harness find the data of a release's tasks, wherever the release is.

Each release has a copy of this file beside its tasks, so it imports nothing from curate. Where the
tasks are symbolic links, the harness misses that copy and imports the installed one by this name.
"""

from pathlib import Path
from typing import Any


def load(source: str, config_source: str | None = None, **_: object) -> Any:
    """Load a source from the release that holds the task's file, `config_source`."""
    from datasets import load_dataset

    beside_tasks = Path(config_source or Path(__file__).parent).absolute()
    return load_dataset(str(beside_tasks.parents[1]), source)
