"""The paths of a release's files, and the columns of its configs."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from curation.core.errors import CurateError, quoted
from curation.core.tasks.registry import scheme_key, task_by_key
from curation.core.tasks.task import Task
from curation.release.recipe import ITEM_COLUMNS, JUDGMENT_COLUMNS, Recipe, recipe_of
from curation.workspace import Workspace

EXCLUDED, JUDGMENTS = "excluded", "judgments"
MANIFEST, CARD, LICENSE = "manifest.json", "README.md", "LICENSE.md"
CROISSANT = "croissant.json"
VERSION = re.compile(r"(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})")
CLASS_COLUMNS = ("label", "original_label")
_DTYPES = {pa.string(): "string", pa.int64(): "int64", pa.float64(): "float64", pa.bool_(): "bool"}


def _feature(kind: pa.DataType) -> dict[str, Any]:
    if pa.types.is_list(kind):
        # Old and new versions of `datasets` both read "Sequence". Only new ones read "List".
        return {"feature": _feature(kind.value_type), "_type": "Sequence"}
    return {"dtype": _DTYPES[kind], "_type": "Value"}


def config_schema(recipe: Recipe, config: str, task: Task | None = None) -> pa.Schema:
    """Return a config's columns, with the features that `datasets` looks for.

    With a task, the labels are class indexes. The features are written here because importing
    `datasets` takes longer than making a release.
    """
    if config == JUDGMENTS:
        columns = {name: JUDGMENT_COLUMNS[name] for name in recipe.judgment_columns}
    else:
        columns = {name: ITEM_COLUMNS[name] for name in recipe.item_columns}
    features = {name: _feature(kind) for name, kind in columns.items()}
    if task:
        classes = {"names": task.scheme.labels, "_type": "ClassLabel"}
        columns |= dict.fromkeys(CLASS_COLUMNS, pa.int64())
        features |= dict.fromkeys(CLASS_COLUMNS, classes)
    return pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})


def stored_schema(manifest: dict[str, Any], config: str) -> pa.Schema:
    """Return the columns that a config has in the release with this manifest."""
    task = task_in(manifest, config) if config in manifest["sources"] else None
    return config_schema(recipe_of(manifest), config, task)


def scheme_keys(manifest: dict[str, Any]) -> dict[str, str]:
    """Return the task and the labels of each source of a release."""
    return {
        name: scheme_key(
            one["task"], one.get("labels", ()), manifest["credits"][name].get("labels")
        )
        for name, one in manifest["sources"].items()
    }


def task_in(manifest: dict[str, Any], source: str) -> Task:
    """Return the task of a release's source, with its scheme."""
    return task_by_key(scheme_keys(manifest)[source])


def data_path(config: str, split: str) -> str:
    return f"data/{config}/{split}.parquet"


def version_numbers(version: str) -> tuple[int, ...]:
    """Return a version's major, minor and patch numbers, or raise if it is not a version."""
    if not (parts := VERSION.fullmatch(version)):
        raise CurateError(f"{quoted(version)} is not a version. Give three numbers, as in 1.2.0.")
    return tuple(map(int, parts.groups()))


def releases(workspace: Workspace) -> list[Path]:
    """Return the folders of a workspace's releases, lowest version first."""
    folders = [path for path in workspace.curated.glob("*") if VERSION.fullmatch(path.name)]
    return sorted(folders, key=lambda path: version_numbers(path.name))
