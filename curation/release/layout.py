"""The paths of a release's files, and the columns of its configs."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from curation.core.errors import CurateError, quoted
from curation.core.schema import Item, arrow_schema
from curation.core.tasks.registry import TASKS
from curation.workspace import Workspace

EXCLUDED, JUDGMENTS = "excluded", "judgments"
MANIFEST, CARD, LICENSE = "manifest.json", "README.md", "LICENSE.md"
CROISSANT = "croissant.json"
_VERSION = re.compile(r"(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})")
CLASS_COLUMNS = ("label", "original_label")
_DTYPES = {pa.string(): "string", pa.int64(): "int64", pa.float64(): "float64", pa.bool_(): "bool"}
_ITEM_COLUMNS = {
    **{column.name: column.type for column in arrow_schema(Item) if column.name != "meta"},
    **dict.fromkeys(("original_label", "status", "reason"), pa.string()),
    "votes": pa.int64(),
    "vote_shares": pa.list_(pa.float64()),
    "checks": pa.list_(pa.string()),
    **dict.fromkeys(("original_text", "license", "meta"), pa.string()),
}
_JUDGMENT_COLUMNS = {
    **dict.fromkeys(("item_id", "source", "split", "text_hash"), pa.string()),
    "annotator": pa.int64(),
    **dict.fromkeys(("label", "raw_label"), pa.string()),
    "flags": pa.list_(pa.string()),
    "flags_offered": pa.bool_(),
    "round": pa.string(),
    "simulated": pa.bool_(),
}


def _feature(kind: pa.DataType) -> dict[str, Any]:
    if pa.types.is_list(kind):
        # Old and new versions of `datasets` both read "Sequence". Only new ones read "List".
        return {"feature": _feature(kind.value_type), "_type": "Sequence"}
    return {"dtype": _DTYPES[kind], "_type": "Value"}


def config_schema(config: str, task: str | None = None) -> pa.Schema:
    """Return a config's columns, with the features that `datasets` looks for.

    With a task, the labels are class indexes. The features are written here because importing
    `datasets` takes longer than making a release.
    """
    columns = dict(_JUDGMENT_COLUMNS if config == JUDGMENTS else _ITEM_COLUMNS)
    features = {name: _feature(kind) for name, kind in columns.items()}
    if task:
        classes = {"names": TASKS[task].scheme.labels, "_type": "ClassLabel"}
        columns |= dict.fromkeys(CLASS_COLUMNS, pa.int64())
        features |= dict.fromkeys(CLASS_COLUMNS, classes)
    return pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})


def stored_schema(manifest: dict[str, Any], config: str) -> pa.Schema:
    """Return the columns that a config has in the release with this manifest."""
    return config_schema(config, manifest["sources"].get(config, {}).get("task"))


def data_path(config: str, split: str) -> str:
    return f"data/{config}/{split}.parquet"


def version_numbers(version: str) -> tuple[int, ...]:
    """Return a version's major, minor and patch numbers, or raise if it is not a version."""
    if not (parts := _VERSION.fullmatch(version)):
        raise CurateError(f"{quoted(version)} is not a version. Give three numbers, as in 1.2.0.")
    return tuple(map(int, parts.groups()))


def releases(workspace: Workspace) -> list[Path]:
    """Return the folders of a workspace's releases, lowest version first."""
    folders = [path for path in workspace.curated.glob("*") if _VERSION.fullmatch(path.name)]
    return sorted(folders, key=lambda path: version_numbers(path.name))
