"""`curate release`."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from curation.errors import CurateError
from curation.files import new_folder, write_file
from curation.messages import step
from curation.release import figures
from curation.release.card import render_card, render_license
from curation.release.contents import Pseudonyms, release_tables
from curation.release.layout import CARD, LICENSE, MANIFEST, data_path, releases, version_numbers
from curation.release.manifest import FORMAT, Manifest, manifest_bytes, provenance, read_manifest
from curation.schema import SPLITS
from curation.state import State, load_state
from curation.workspace import Place, Workspace, open_workspace


@dataclass(frozen=True)
class Release:
    version: str
    path: Path
    created: bool
    """False when nothing had changed, and this is the latest release."""
    manifest: Manifest
    report: Path | None = None
    """Where `run` and `demo` wrote the report."""

    @property
    def counts(self) -> pd.DataFrame:
        """A row for each source: `imported`, `released`, `excluded`, `votes` and `statuses`."""
        columns = ("imported", "released", "excluded", "votes", "statuses")
        return pd.DataFrame(
            {"source": name} | {column: source[column] for column in columns}
            for name, source in self.manifest["sources"].items()
        )


def make_release(version: str | None = None, *, workspace: Place = ".") -> Release:
    """Write data/curated/VERSION/. An existing version is never overwritten.

    With no version, the first is 1.0.0 and each later one raises the minor number, unless nothing
    has changed since the latest.
    """
    space = open_workspace(workspace)
    if version is not None:
        version_numbers(version := version.removeprefix("v"))
    with space.writing():
        state, earlier = load_state(space), releases(space)
        if version is not None and (space.curated / version).exists():
            raise CurateError(
                f"Version {version} exists, and a release is never overwritten. "
                f"Leave the version out to make {_next_version(earlier)}."
            )
        if version is None and (latest := current_release(space, state)):
            return latest
        version = version or _next_version(earlier)
        files = release_files(state, version)
        with new_folder(space.curated / version) as folder:
            for name, data in files.items():
                write_file(folder / name, data)
    return Release(version, space.curated / version, True, read_manifest(space.curated / version))


def current_release(space: Workspace, state: State) -> Release | None:
    """The latest release, if it was made from what the workspace now holds."""
    for folder in releases(space)[-1:]:
        manifest, now = read_manifest(folder), provenance(state, Pseudonyms(state))
        if all(manifest.get(key) == value for key, value in now.items() if key != "software"):
            return Release(folder.name, folder, False, manifest)
    return None


def _next_version(earlier: list[Path]) -> str:
    if not earlier:
        return "1.0.0"
    major, minor, _ = version_numbers(earlier[-1].name)
    return f"{major}.{minor + 1}.0"


def release_files(state: State, version: str) -> dict[str, bytes]:
    """Every file of a release, by its path."""
    names = Pseudonyms(state)
    _ = state.outcomes  # Both threads need it.
    step("Writing the release")
    with ThreadPoolExecutor(1) as pool:
        agreement = {
            name: pool.submit(figures.agreement, state, names, name) for name in state.spans
        }
        tables = release_tables(state, names)
        written = write_splits(tables)
    sources = {
        name: figures.counts(tables, name) | {"agreement": found.result()}
        for name, found in agreement.items()
    }
    about = {
        "format": FORMAT,
        "version": version,
        **provenance(state, names),
        "sources": sources,
        "audits": figures.audits(state, names),
    }
    return assemble(about, tables, written)


class SplitFile(NamedTuple):
    config: str
    split: str
    data: bytes
    size: dict[str, int]


def write_splits(tables: Mapping[str, pa.Table]) -> list[SplitFile]:
    """Each split as Parquet. An empty one is left out, since `datasets` cannot load it."""
    written = []
    for config, table in tables.items():
        for split in SPLITS:
            if len(rows := table.filter(pc.equal(table["split"], split)).combine_chunks()):
                sink = pa.BufferOutputStream()
                pq.write_table(rows, sink, row_group_size=100_000, write_statistics=False)
                size = {"rows": len(rows), "bytes": rows.nbytes}
                written.append(SplitFile(config, split, sink.getvalue().to_pybytes(), size))
    return written


def assemble(
    manifest: Manifest, tables: Mapping[str, pa.Table], written: Iterable[SplitFile]
) -> dict[str, bytes]:
    """The data files, with a card and a manifest that describe them."""
    manifest = manifest | {"configs": {}, "files": {}}
    files: dict[str, bytes] = {}

    def add(path: str, data: bytes) -> None:
        files[path] = data
        manifest["files"][path] = {"sha256": sha256(data).hexdigest(), "bytes": len(data)}

    for config, split, data, size in written:
        add(data_path(config, split), data)
        manifest["configs"].setdefault(config, {})[split] = size
    add(LICENSE, render_license(manifest).encode())
    add(CARD, render_card(manifest, tables).encode())
    return files | {MANIFEST: manifest_bytes(manifest)}
