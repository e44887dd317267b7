"""A release before it has a version, and the files that it becomes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from curation.messages import step
from curation.release import figures
from curation.release.card import render_card, render_license
from curation.release.consumers import croissant, harness_tasks
from curation.release.contents import Pseudonyms, release_tables
from curation.release.layout import CARD, CROISSANT, LICENSE, MANIFEST, data_path
from curation.release.manifest import FORMAT, Manifest, manifest_bytes, provenance
from curation.schema import SPLITS
from curation.state import State


class SplitFile(NamedTuple):
    config: str
    split: str
    data: bytes
    size: dict[str, int]


@dataclass(frozen=True)
class Draft:
    manifest: Manifest
    tables: dict[str, pa.Table]

    @cached_property
    def written(self) -> list[SplitFile]:
        """Each split as Parquet. An empty one is left out, since `datasets` cannot load it."""
        written = []
        for config, table in self.tables.items():
            for split in SPLITS:
                if len(rows := table.filter(pc.equal(table["split"], split)).combine_chunks()):
                    sink = pa.BufferOutputStream()
                    pq.write_table(rows, sink, row_group_size=100_000, write_statistics=False)
                    size = {"rows": len(rows), "bytes": rows.nbytes}
                    written.append(SplitFile(config, split, sink.getvalue().to_pybytes(), size))
        return written

    def files(self, version: str, history: list[Manifest]) -> dict[str, bytes]:
        """Every file of the release, by its path."""
        manifest: Manifest = {"format": FORMAT, "version": version, **self.manifest}
        manifest |= {"history": history, "configs": {}, "files": {}}
        files: dict[str, bytes] = {}

        def add(path: str, data: bytes) -> None:
            files[path] = data
            manifest["files"][path] = {"sha256": sha256(data).hexdigest(), "bytes": len(data)}

        for config, split, data, size in self.written:
            add(data_path(config, split), data)
            manifest["configs"].setdefault(config, {})[split] = size
        for path, text in harness_tasks(manifest, self.tables).items():
            add(path, text.encode())
        add(CROISSANT, croissant(manifest, self.tables))
        add(LICENSE, render_license(manifest).encode())
        add(CARD, render_card(manifest, self.tables).encode())
        return files | {MANIFEST: manifest_bytes(manifest)}


def draft(state: State) -> Draft:
    names = Pseudonyms(state)
    _ = state.outcomes, names.rounds  # Both threads need them.
    step("Building the release")
    with ThreadPoolExecutor(1) as pool:
        agreement = {
            name: pool.submit(figures.agreement, state, names, name) for name in state.spans
        }
        tables = release_tables(state, names)
    sources = {
        name: figures.counts(tables, name, span.stop - span.start, state.items["task"][span.start])
        | {"agreement": agreement[name].result()}
        for name, span in state.spans.items()
    }
    return Draft(
        provenance(state, names) | {"sources": sources, "audits": figures.audits(state, names)},
        tables,
    )
