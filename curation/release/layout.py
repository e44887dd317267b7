"""Where a release keeps what, and the columns of its configs."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from curation.core.errors import CurateError, quoted
from curation.core.schema import LABELS, Item, arrow_schema
from curation.workspace import Workspace

EXCLUDED, JUDGMENTS = "excluded", "judgments"
MANIFEST, CARD, LICENSE = "manifest.json", "README.md", "LICENSE.md"
CROISSANT = "croissant.json"
_VERSION = re.compile(r"(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})")
_CLASS_COLUMNS = ("label", "original_label")
_DTYPES = {pa.string(): "string", pa.int64(): "int64", pa.float64(): "float64", pa.bool_(): "bool"}
_ITEM_COLUMNS = [
    *((column.name, column.type) for column in arrow_schema(Item) if column.name != "meta"),
    ("original_label", pa.string()),
    ("status", pa.string()),
    ("reason", pa.string()),
    ("votes", pa.int64()),
    ("vote_shares", pa.list_(pa.float64())),
    ("checks", pa.list_(pa.string())),
    ("original_text", pa.string()),
    ("license", pa.string()),
    ("meta", pa.string()),
]
_JUDGMENT_COLUMNS = [
    *((name, pa.string()) for name in ("item_id", "source", "split", "text_hash")),
    ("annotator", pa.int64()),
    ("label", pa.string()),
    ("raw_label", pa.string()),
    ("flags", pa.list_(pa.string())),
    ("flags_offered", pa.bool_()),
    ("round", pa.string()),
    ("simulated", pa.bool_()),
]


def config_schema(config: str, task: str | None = None) -> pa.Schema:
    """A config's columns, with the features that `datasets` looks for. A task gives ClassLabels.

    Importing `datasets` takes longer than making a release, so the features are written here.
    """
    columns, features = [], {}
    for name, kind in _JUDGMENT_COLUMNS if config == JUDGMENTS else _ITEM_COLUMNS:
        feature: dict[str, Any]
        if task and name in _CLASS_COLUMNS:
            kind, feature = pa.int64(), {"names": list(LABELS[task]), "_type": "ClassLabel"}
        elif pa.types.is_list(kind):
            # Old and new versions both read "Sequence". Only new ones read "List".
            inner = {"dtype": _DTYPES[kind.value_type], "_type": "Value"}
            feature = {"feature": inner, "_type": "Sequence"}
        else:
            feature = {"dtype": _DTYPES[kind], "_type": "Value"}
        columns.append((name, kind))
        features[name] = feature
    return pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})


def features_of(schema: pa.Schema) -> dict[str, dict[str, Any]]:
    features: dict[str, dict[str, Any]] = json.loads(schema.metadata[b"huggingface"])["info"][
        "features"
    ]
    return features


def data_path(config: str, split: str) -> str:
    return f"data/{config}/{split}.parquet"


def version_numbers(version: str) -> tuple[int, ...]:
    if not (parts := _VERSION.fullmatch(version)):
        raise CurateError(f"{quoted(version)} is not a version. Give three numbers, as in 1.2.0.")
    return tuple(map(int, parts.groups()))


def releases(workspace: Workspace) -> list[Path]:
    """The folders of a workspace's releases, lowest version first."""
    found = [path for path in workspace.curated.glob("*") if _VERSION.fullmatch(path.name)]
    return sorted(found, key=lambda path: version_numbers(path.name))
