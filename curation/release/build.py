"""`curate release`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pyarrow as pa

from curation.core.errors import CurateError
from curation.core.files import write_folder
from curation.core.messages import step
from curation.core.schema import SplitGiven
from curation.dataset.state import State, load_state
from curation.release import splits
from curation.release.changes import COLUMNS
from curation.release.contents import Pseudonyms
from curation.release.diff import Diff, Side, between
from curation.release.draft import Draft, draft
from curation.release.layout import data_path, releases, version_numbers
from curation.release.manifest import MADE_FROM, Manifest, provenance
from curation.release.stored import StoredRelease, item_frame
from curation.workspace import Workspace, WorkspaceLike, cache, open_workspace
from curation.workspace.record import read_lines_of


@dataclass(frozen=True)
class Release:
    version: str
    path: Path
    created: bool
    """False when nothing had changed, and this is the latest release."""
    manifest: Manifest
    diff: Diff | None = None
    """From the version before, if this one was just made."""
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


def make_release(
    version: str | None = None,
    *,
    source: str | Sequence[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> Release:
    """Write data/curated/VERSION/, of every source or the named ones. None is ever overwritten.

    With no version, the first is 1.0.0. A later one raises the minor number if scores can move,
    and the patch number if only metadata did. None is made if nothing has changed.
    """
    space = open_workspace(workspace)
    if version is not None:
        version_numbers(version := version.removeprefix("v"))
    with space.writing():
        state = load_state(space)
        state = replace(state, sources=[s for s in state.sources if s.name in state.names(source)])
        return release_state(space, state, version)[0]


def release_state(
    space: Workspace, state: State, version: str | None = None
) -> tuple[Release, State]:
    """The release, and the state with any splits that it gave. The caller holds the lock."""
    if version is not None and (space.curated / version).exists():
        raise CurateError(
            f"Version {version} exists, and a release is never overwritten. "
            "Leave the version out to make the next one."
        )
    if version is None and (latest := current_release(space, state)):
        return latest, state
    if splits.remember(space, state):
        state = state.with_lines(splits=read_lines_of(space, SplitGiven))
    return _write(space, state, version), state


def _write(space: Workspace, state: State, version: str | None) -> Release:
    made = draft(state).packed()
    earlier = [
        folder
        for folder in releases(space)
        if not version or version_numbers(folder.name) < version_numbers(version)
    ]
    found, history = None, []
    if earlier:
        base = StoredRelease.at(earlier[-1])
        if version is None and _is_the_same(made, base.manifest):
            cache.keep_value(space, "unchanged", _stamp(made.manifest, base.manifest), True)
            return Release(earlier[-1].name, earlier[-1], False, base.manifest)
        found, following = _since(base, made)
        version = version or following
        entry = {
            "version": version,
            "since": earlier[-1].name,
            "changes": found.counts,
            "policy": list(found.policy),
        }
        history = [*base.manifest["history"], entry]
    path = space.curated / (version := version or "1.0.0")
    write_folder(path, made.files(version, history).items())
    return Release(version, path, True, StoredRelease.at(path).manifest, found)


def _since(base: StoredRelease, made: Draft) -> tuple[Diff, str]:
    """What has changed, and the version that this calls for."""
    step(f"Comparing it with {base.manifest['version']}")
    pa.default_memory_pool().release_unused()
    old = Side(base.items(COLUMNS), base.manifest)
    new = Side(item_frame(made.tables, made.manifest, COLUMNS), made.manifest)
    found = between(old, new)
    return found, _next_version(old, new, found)


def _imported(side: Side) -> pd.DataFrame:
    return side.items[["id", "original_label"]].sort_values("id", ignore_index=True)


def _next_version(old: Side, new: Side, found: Diff) -> str:
    major, minor, patch = version_numbers(old.manifest["version"])
    # Scores on the imported labels cover excluded items too.
    scores_move = found.counts or not _imported(old).equals(_imported(new))
    return f"{major}.{minor + 1}.0" if scores_move else f"{major}.{minor}.{patch + 1}"


def _is_the_same(made: Draft, manifest: Manifest) -> bool:
    """Whether the record only grew by what has no effect, such as a decision and its undo."""
    data = {data_path(one.config, one.split): sha256(one.data).hexdigest() for one in made.written}
    held = {
        path: file["sha256"] for path, file in manifest["files"].items() if path.startswith("data/")
    }
    return (
        data == held
        and made.manifest["inputs"]["raw"] == manifest["inputs"]["raw"]
        and all(
            made.manifest[key] == manifest[key]
            for key in ("policy", "credits", "sources", "audits")
        )
    )


def _stamp(now: Manifest, latest: Manifest) -> str:
    return cache.stamp_of([now[key] for key in MADE_FROM], latest["checksum"])


def current_release(space: Workspace, state: State) -> Release | None:
    """The latest release, if it is known to be what the workspace would give."""
    for folder in releases(space)[-1:]:
        manifest, now = StoredRelease.at(folder).manifest, provenance(state, Pseudonyms(state))
        same = all(manifest.get(key) == now[key] for key in MADE_FROM)
        if same or cache.recall_value(space, "unchanged", _stamp(now, manifest)):
            return Release(folder.name, folder, False, manifest)
    return None
