"""README.md and LICENSE.md of a release."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from curation.core.schema import RELEASED, STATUS_MEANINGS, TEXT_FIELDS
from curation.core.tasks.task import Task
from curation.core.text import escape_markdown
from curation.release.changes import KINDS
from curation.release.layout import LICENSE, data_path, stored_schema, task_in
from curation.release.manifest import Manifest
from curation.stats.estimate import Estimate

_EXAMPLES = 5
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_TEMPLATES = Environment(
    loader=PackageLoader("curation.release"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {
    "text": escape_markdown,
    "n": "{:,}".format,
    "percent": lambda share: f"{share * 100:g}%",
    "estimate": lambda figures: Estimate(**figures).text(),
}


def _feature(name: str, feature: Mapping[str, Any]) -> dict[str, Any]:
    """Rewrite a feature from a Parquet file's metadata in the form that a card uses."""
    if "names" in feature:
        names = {str(index): label for index, label in enumerate(feature["names"])}
        return {"name": name, "dtype": {"class_label": {"names": names}}}
    if "feature" in feature:
        return {"name": name, "sequence": feature["feature"]["dtype"]}
    return {"name": name, "dtype": feature["dtype"]}


def card_metadata(manifest: Manifest) -> dict[str, Any]:
    """Return the YAML above the card, which tells `datasets` how to load the release."""
    configs: list[dict[str, Any]] = []
    infos = []
    for config, splits in manifest["configs"].items():
        paths = {split: data_path(config, split) for split in splits}
        content = "".join(manifest["files"][path]["sha256"] for path in paths.values())
        entry = {
            "config_name": config,
            "version": manifest["version"],
            # The cache of `datasets` goes by this metadata, not by the files' content.
            "description": f"content {sha256(content.encode()).hexdigest()[:16]}",
            "data_files": [{"split": split, "path": path} for split, path in paths.items()],
        }
        configs.append(entry if configs else entry | {"default": True})
        info = json.loads(stored_schema(manifest, config).metadata[b"huggingface"])["info"]
        features = [_feature(name, feature) for name, feature in info["features"].items()]
        sizes = [
            {"name": split, "num_bytes": size["bytes"], "num_examples": size["rows"]}
            for split, size in splits.items()
        ]
        infos.append({"config_name": config, "features": features, "splits": sizes})
    return {
        "pretty_name": f"Curated implicature data {manifest['version']}",
        "license": "other",
        "license_name": "per-source",
        "license_link": LICENSE,
        "task_categories": ["text-classification"],
        "tags": ["implicature", "pragmatics"],
        "configs": configs,
        "dataset_info": infos,
    }


def _relabelled(table: pa.Table, task: Task) -> list[dict[str, Any]]:
    """Return a few of the items whose label changed, those with the widest margin first."""
    changed = table.filter(pc.not_equal(table["label"], table["original_label"]))
    rows = changed.slice(0, 10_000).to_pylist()
    rows.sort(key=lambda row: -max(row["vote_shares"] or [0]))
    return [
        {
            "id": row["id"],
            "text": " / ".join(filter(None, (row[name] for name in TEXT_FIELDS[1:]))),
            "was": task.scheme.labels[row["original_label"]],
            "now": task.scheme.labels[row["label"]],
            "reason": row["reason"],
        }
        for row in rows[:_EXAMPLES]
    ]


def render_card(manifest: Manifest, tables: Mapping[str, pa.Table]) -> str:
    """Return the text of README.md."""
    sources = manifest["sources"]
    tasks = {name: task_in(manifest, name) for name in sources}
    with_text = [name for name, source in sources.items() if not source.get("ids_only")]
    statuses = {status for source in sources.values() for status in source["statuses"]}
    body = _TEMPLATES.get_template("card.md.jinja").render(
        manifest,
        examples=[row for name in with_text for row in _relabelled(tables[name], tasks[name])],
        meanings={status: text for status, text in STATUS_MEANINGS.items() if status in statuses},
        released=RELEASED,
        tasks=tasks,
        kinds=KINDS,
    )
    metadata = yaml.dump(card_metadata(manifest), Dumper=_DUMPER, sort_keys=False)
    return f"---\n{metadata}---\n\n{body}"


def render_license(manifest: Manifest) -> str:
    """Return the text of LICENSE.md."""
    return _TEMPLATES.get_template("license.md.jinja").render(manifest)
