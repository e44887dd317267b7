"""`curate verify`: check a release by itself, or against a rebuild from its inputs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

from curation.core.errors import CurateError, quoted
from curation.core.files import is_data
from curation.core.messages import notice, step
from curation.core.schema import RELEASED
from curation.core.tasks.task import Task
from curation.release.address import without_address
from curation.release.card import card_metadata
from curation.release.figures import count_source
from curation.release.layout import (
    CARD,
    EXCLUDED,
    JUDGMENTS,
    MANIFEST,
    data_path,
    stored_schema,
    task_in,
)
from curation.release.manifest import Manifest, edition_of
from curation.release.rebuild import draft_again
from curation.release.stored import StoredRelease, Version, open_local
from curation.release.versions import bring_back
from curation.workspace import Workspace, WorkspaceLike, open_workspace

_COLUMNS = {"id", "source", "split", "task", "label", "status", "simulated"}
_CARD_COUNTS = ("imported", "released", "excluded", "votes")


@dataclass(frozen=True)
class Verified:
    """A release that passed every check.

    Attributes:
        version: The release's version.
        checksum: The manifest's checksum, which stands for the whole release.
        files: How many files were checked, with the manifest.
        rebuilt: Whether it was also rebuilt from its recorded inputs.
    """

    version: str
    checksum: str
    files: int
    rebuilt: bool


def verify(version: Version, *, rebuild: bool = False, workspace: WorkspaceLike = ".") -> Verified:
    """Check a release's checksums, columns, counts and card.

    Args:
        version: A version, `latest`, or a release's folder.
        rebuild: Also make it again from the inputs that it records, which the workspace must
            still have, and compare the two.
        workspace: The workspace's folder.

    Returns:
        A `Verified`, with the checksum that stands for the whole release.

    Raises:
        CurateError: The release does not exist, or fails a check. The message names each file
            at fault.

    Example:
        >>> result = curation.verify("latest", rebuild=True)
        >>> result.version, result.rebuilt
        ('1.0.0', True)
    """
    space = open_workspace(workspace)
    bring_back(space, version)
    stored = open_local(space, version)
    manifest = stored.manifest
    step(f"Verifying {manifest['version']}")
    faults = list(_file_faults(stored))
    if "published" in manifest and not faults:
        notice(f"This copy was published to {quoted(manifest['published']['url'], 200)}.")
        faults = list(_file_faults(stored := without_address(stored)))
    faults = faults or list(_content_faults(stored))
    if rebuild and not faults:
        faults = list(_rebuild_faults(space, stored))
    if faults:
        raise CurateError("\n".join([f"{stored.where} does not verify:", *faults]))
    return Verified(manifest["version"], manifest["checksum"], len(manifest["files"]) + 1, rebuild)


def _file_faults(stored: StoredRelease) -> Iterator[str]:
    for path in stored.manifest["files"]:
        try:
            stored.read(path)
        except CurateError as error:
            yield str(error)
    folder = Path(stored.where)
    for extra in filter(is_data, sorted(folder.glob("data/**/*"))):
        if extra.relative_to(folder).as_posix() not in stored.manifest["files"]:
            yield f"{extra} is not in the manifest. Move it out of the release."


def _content_faults(stored: StoredRelease) -> Iterator[str]:
    manifest, tables = stored.manifest, {}
    for config in (*manifest["sources"], EXCLUDED, JUDGMENTS):
        task = task_in(manifest, config) if config in manifest["sources"] else None
        schema = stored_schema(manifest, config)
        columns = [name for name in schema.names if name in _COLUMNS]
        tables[config] = schema.empty_table().select(columns)
        for split, size in manifest["configs"].get(config, {}).items():
            file = pq.ParquetFile(pa.BufferReader(stored.fetch(path := data_path(config, split))))
            if (file.schema_arrow, file.schema_arrow.metadata) != (schema, schema.metadata):
                yield f"{path} does not have the columns of a release."
                return
            rows = file.read(columns)
            for fault in _row_faults(rows, split, size["rows"], task):
                yield f"{path} {fault}."
            tables[config] = pa.concat_tables([tables[config], rows])
    ids = pa.concat_tables(t.select(["id"]) for name, t in tables.items() if name != JUDGMENTS)[
        "id"
    ]
    if pc.count_distinct(ids).as_py() != len(ids):
        yield "data/ has an id in more than one row."
    for name, source in manifest["sources"].items():
        counts = count_source(tables, name, source["imported"], source["task"])
        if wrong := [key for key, value in counts.items() if source[key] != value]:
            yield f"{MANIFEST}: {name}'s {', '.join(wrong)} is not what the files hold."
        if counts["released"] + counts["excluded"] != source["imported"]:
            yield f"{MANIFEST}: {name}'s released and excluded items do not add up to the imported."
    yield from _card_faults(stored.read(CARD).decode(), manifest)


def _row_faults(rows: pa.Table, split: str, expected: int, task: Task | None) -> Iterator[str]:
    if len(rows) != expected:
        yield f"has {len(rows):,} rows, and the manifest says {expected:,}"
    if rows["split"].unique().to_pylist() != [split]:
        yield "has rows of another split"
    labels = set(rows["label"].unique().to_pylist())
    if task and not labels <= set(range(len(task.scheme.labels))):
        yield "has a label that is missing or out of range"
    statuses = rows["status"].unique().to_pylist() if "status" in rows.column_names else ()
    if any((status in RELEASED) != bool(task) for status in statuses):
        yield "has a status that does not belong in it"


def _card_faults(card: str, manifest: Manifest) -> Iterator[str]:
    expected = card_metadata(manifest)
    try:
        stated = yaml.load(
            re.split(r"(?m)^---$", card)[1], getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        )
        agrees = all(stated[key] == expected[key] for key in ("configs", "dataset_info"))
    except (yaml.YAMLError, IndexError, KeyError, TypeError):
        agrees = False
    if not agrees:
        yield f"{CARD}: its configs, columns or sizes are not those of the files."
    for name, source in manifest["sources"].items():
        numbers = " | ".join(f"{source[key]:,}" for key in _CARD_COUNTS)
        if f"| `{name}` | {source['task']} | {numbers} |" not in card:
            yield f"{CARD}: its counts for {name} are not those of the files."


def _rebuild_faults(space: Workspace, stored: StoredRelease) -> Iterator[str]:
    manifest = stored.manifest
    if "part_of" in manifest:
        raise CurateError("This is a published part of a release. Rebuild the whole one instead.")
    made = draft_again(space, manifest)
    files = made.files(edition_of(manifest))
    exact = made.manifest["software"] == manifest["software"]
    if not exact:
        notice(
            "It was made with other versions of curate or pyarrow, so rows are compared, not bytes."
        )
    for path in sorted({*files, *manifest["files"]}):
        old = stored.fetch(path) if path in (MANIFEST, *manifest["files"]) else None
        if old == (new := files.get(path)) or not (exact or path.startswith("data/")):
            continue
        if exact or not (old and new and _rows(old).equals(_rows(new))):
            yield f"{path} is not what the recorded inputs give."


def _rows(data: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read()
