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

_MARKER = pa.table({"unchanged": [True]})


@dataclass(frozen=True)
class Release:
    """A version in data/curated/.

    Attributes:
        version: Its three numbers, as text.
        path: Its folder.
        created: False when nothing had changed, and this is the latest release.
        manifest: The content of its manifest.json.
        diff: What changed since the version before, if this one was just made.
        report: Where `run` or `demo` wrote the report.
    """

    version: str
    path: Path
    created: bool
    manifest: Manifest
    diff: Diff | None = None
    report: Path | None = None

    @property
    def counts(self) -> pd.DataFrame:
        """Return a row for each source: its numbers of items and votes, and its `statuses`."""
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
    """Build a cleaned data set in data/curated/. A release is never overwritten.

    Args:
        version: Three numbers. By default the first is 1.0.0, and a later one raises the minor
            number if scores can move, or else the patch number. None is made if nothing changed.
        source: The sources to release. By default, all.
        workspace: The workspace's folder.

    Returns:
        The new `Release`, or the latest one if nothing changed.

    Raises:
        CurateError: If the version exists, or a source is unknown.

    Example:
        >>> _ = curation.decide("demo_answers:1", exclude="broken", by="simulated adjudicator")
        >>> curation.make_release().version
        '1.1.0'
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
    """Release a state, and return it too, with any new splits. The caller holds the lock."""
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
            cache.put(space, "unchanged", _inputs(made.manifest, base.manifest), _MARKER)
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
    """Return what has changed, and the version that this calls for."""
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
    """Return whether the record only gained lines with no effect, as a decision and its undo."""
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


def _inputs(now: Manifest, latest: Manifest) -> object:
    return [now[key] for key in MADE_FROM], latest["checksum"]


def current_release(space: Workspace, state: State) -> Release | None:
    """Return the latest release, if it is known to be what the workspace would give."""
    for folder in releases(space)[-1:]:
        manifest, now = StoredRelease.at(folder).manifest, provenance(state, Pseudonyms(state))
        same = all(manifest.get(key) == now[key] for key in MADE_FROM)
        if same or cache.get(space, "unchanged", _inputs(now, manifest)) is not None:
            return Release(folder.name, folder, False, manifest)
    return None
