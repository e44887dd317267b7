"""What other tools need to use a release: Croissant metadata and lm-evaluation-harness tasks."""

from collections.abc import Mapping
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from curation.release.layout import LICENSE, data_path, task_in
from curation.release.manifest import Manifest

_TERMS = (
    "arrayShape", "citeAs", "column", "equivalentProperty", "extract", "field", "fileProperty",
    "fileObject", "fileSet", "format", "includes", "isArray", "isLiveDataset", "jsonPath", "key",
    "md5", "parentField", "path", "recordSet", "references", "regex", "repeated", "replace",
    "samplingRate", "separator", "source", "subField", "transform",
)  # fmt: skip
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS},
}
_TYPES = {
    pa.string(): "sc:Text",
    pa.int64(): "sc:Integer",
    pa.float64(): "sc:Float",
    pa.bool_(): "sc:Boolean",
}
_CONTEXT_LINE = "{% if context %}{{ context }}\n{% endif %}"
_CLASSES = " label and original_label are indexes into: {}."
_LOADER = '''"""Lets the tasks beside this file find their data, wherever the release is."""

from pathlib import Path


def load(source, **_):
    from datasets import load_dataset

    return load_dataset(str(Path(__file__).absolute().parents[1]), source)
'''


def _field(records: str, path: str, column: pa.Field) -> dict[str, Any]:
    listed = pa.types.is_list(column.type)
    return {
        "@type": "cr:Field",
        "@id": f"{records}/{column.name}",
        "dataType": _TYPES[column.type.value_type if listed else column.type],
        "source": {"fileObject": {"@id": path}, "extract": {"column": column.name}},
        **({"isArray": True, "arrayShape": "-1"} if listed else {}),
    }


def render_croissant(manifest: Manifest, tables: Mapping[str, pa.Table]) -> bytes:
    """Return croissant.json, with a record set for each split of each config."""
    parts = {
        f"{config}_{split}": (config, data_path(config, split))
        for config, splits in manifest["configs"].items()
        for split in splits
    }
    credits = manifest["credits"].values()
    classes = {
        name: _CLASSES.format(", ".join(task_in(manifest, name).scheme.labels))
        for name in manifest["sources"]
    }
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": "curated-implicature-data",
        "description": f"Data on implicature, cleaned by votes. {LICENSE} has the licences.",
        "version": manifest["version"],
        "license": sorted({about["license"] or "none stated" for about in credits}),
        "citeAs": "\n".join(filter(None, (about["citation"] for about in credits)))
        or "See README.md.",
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": path,
                "contentUrl": path,
                "encodingFormat": "application/x-parquet",
                "sha256": manifest["files"][path]["sha256"],
            }
            for _, path in parts.values()
        ],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": name,
                "description": f"The rows of {path}.{classes.get(config, '')}",
                "field": [_field(name, path, column) for column in tables[config].schema],
            }
            for name, (config, path) in parts.items()
        ],
    }
    return orjson.dumps(document, option=orjson.OPT_INDENT_2) + b"\n"


def render_harness_tasks(manifest: Manifest, tables: Mapping[str, pa.Table]) -> dict[str, str]:
    """Return the files of lm_eval/: a task for each source that has released rows with text."""
    files = {}
    for name, source in manifest["sources"].items():
        if not (splits := list(manifest["configs"].get(name, ()))) or source.get("ids_only"):
            continue
        task = task_in(manifest, name)
        # The target is a class index, so no label below the highest one in use can be left out.
        used = task.scheme.labels[: pc.max(tables[name]["label"]).as_py() + 1]
        config = {
            "task": f"curate_{name}",
            "tag": "curate",
            "dataset_kwargs": {"source": name},
            "test_split": splits[-1],
            **({"fewshot_split": splits[0]} if len(splits) > 1 else {}),
            "output_type": "multiple_choice",
            "doc_to_text": _CONTEXT_LINE + task.harness_prompt,
            "doc_to_choice": "options" if task.has_options else [*task.scheme.labels_to_ask(used)],
            "doc_to_target": "label",
            "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
            "metadata": {"version": manifest["version"]},
        }
        text = yaml.safe_dump(config, sort_keys=False) + "custom_dataset: !function release.load\n"
        files[f"lm_eval/curate_{name}.yaml"] = text
    return files | ({"lm_eval/release.py": _LOADER} if files else {})
