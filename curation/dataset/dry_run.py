"""`--dry-run`: make a change in a copy of the workspace, and see what it does to the statuses."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import pandas as pd

from curation.core.columns import text_series
from curation.core.files import cannot_write
from curation.dataset.state import load_state
from curation.sources.store import source_names
from curation.workspace import Workspace

Result = TypeVar("Result")
_COMPARED = ("status", "released_label")


def _outcomes(space: Workspace) -> pd.DataFrame:
    if not source_names(space):
        return pd.DataFrame(dict.fromkeys(("id", *_COMPARED), text_series([])))
    state = load_state(space)
    return state.outcomes[list(_COMPARED)].assign(id=state.items["id"])


def try_out(space: Workspace, change: Callable[[Workspace], Result]) -> tuple[Result, pd.DataFrame]:
    """Return what a change returns, and the items whose status or released label it changes.

    Each has its `id`, `status` and `released_label`, and those two with `previous_` before them.
    """
    with TemporaryDirectory() as folder:
        copy = Workspace(Path(folder))
        try:
            parts = (space.raw, space.annotations, space.predictions, space.work)
            files = [path for part in parts for path in part.rglob("*") if path.is_file()]
            unused = (space.work / "models", space.replies, space.replaced)
            for path in [*files, *filter(Path.exists, [space.settings])]:
                if not any(map(path.is_relative_to, unused)):
                    there = copy.root / path.relative_to(space.root)
                    there.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, there)
        except OSError as error:
            raise cannot_write(copy.root, error) from error
        before = _outcomes(copy).rename(columns={name: f"previous_{name}" for name in _COMPARED})
        result = change(copy)
        both = _outcomes(copy).merge(before, on="id", how="outer")
    differs = [both[name].fillna("") != both[f"previous_{name}"].fillna("") for name in _COMPARED]
    columns = ["id", *(f"{when}{name}" for name in _COMPARED for when in ("previous_", ""))]
    return result, both.loc[differs[0] | differs[1], columns].reset_index(drop=True)
