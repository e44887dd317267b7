"""`curate release`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pyarrow as pa

from curation.core.errors import CurateError, join_names, quoted
from curation.core.files import write_folder
from curation.core.messages import notice, step
from curation.core.schema import SplitGiven
from curation.dataset.state import State, load_state
from curation.dataset.votes.counting import source_of
from curation.release import splits
from curation.release.card import report_card
from curation.release.changes import COLUMNS
from curation.release.contents import Pseudonyms
from curation.release.diff import Diff, Side, between
from curation.release.draft import Draft, draft
from curation.release.history import with_whole_sources
from curation.release.layout import data_path, version_numbers
from curation.release.manifest import MADE_FROM, Manifest, provenance
from curation.release.privacy import cells_of, choose_meta
from curation.release.recipe import current_recipe, recipe_of, released_meta
from curation.release.stored import StoredRelease, item_frame
from curation.release.versions import bring_back, make_again, manifest_of, versions
from curation.sources.corpora.registry import CORPORA
from curation.sources.store import source_names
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
        CurateError: If the version exists, a source is unknown, or the record refers to a source
            that this copy lacks.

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
        if not source:
            require_whole(state)
        state = replace(state, sources=[s for s in state.sources if s.name in state.names(source)])
        return release_state(space, state, version)[0]


def require_whole(state: State) -> None:
    """Raise if the record or the latest release has a source that this copy lacks."""
    stored, space = state.record, state.space
    ids = [stored.judgments.rows(stored.live_lines, ["item_id"])["item_id"].drop_duplicates()]
    ids += [stored.live(stored.decisions)["item_id"], stored.round_items["item_id"]]
    named = {*source_of(pd.concat(ids))}
    for latest in versions(space)[-1:] if space else ():
        if space and not (space.curated / latest).exists():
            named |= manifest_of(space, latest)["sources"].keys()
    if lacking := sorted(named - state.spans.keys()):
        corpora = [name for name in lacking if name in CORPORA]
        remedies = [f"Run `curate import {' '.join(corpora)}`"] * bool(corpora)
        remedies += ["Bring their folders back into data/raw/"] * (len(corpora) < len(lacking))
        raise CurateError(
            f"This copy lacks {join_names(lacking)}, which the record or an earlier release refers "
            f"to. {'. '.join(remedies)}. To release without them, name the others with --source."
        )


def release_state(
    space: Workspace, state: State, version: str | None = None
) -> tuple[Release, State]:
    """Release a state, and return it too, with any new splits. The caller holds the lock."""
    if version in versions(space):
        space.record_versions()  # The command that made it may have been killed before it could.
        raise CurateError(
            f"Version {version} exists, and a release is never overwritten. "
            "Leave the version out to make the next one."
        )
    if version is None and (latest := current_release(space, state)):
        # A workspace that 0.2.0 left stays as it is, until git needs to know its versions.
        if space.is_in_git or "recipe" in latest.manifest:
            space.record_versions()
        return latest, state
    if splits.remember(space, state):
        state = state.with_lines(splits=read_lines_of(space, SplitGiven))
    made = _write(space, state, version)
    space.record_versions()
    return made, state


def _write(space: Workspace, state: State, version: str | None) -> Release:
    chosen = choose_meta(state)
    made = draft(state, current_recipe(chosen)).packed()
    earlier = [
        v for v in versions(space) if not version or version_numbers(v) < version_numbers(version)
    ]
    found, history = None, []
    if earlier:
        base, folder = manifest_of(space, earlier[-1]), space.curated / earlier[-1]
        if version is None and _is_the_same(made, base):
            is_here = folder.exists()
            bring_back(space, earlier[-1])
            cache.put(space, "unchanged", _inputs(made.manifest, base), _MARKER)
            return Release(earlier[-1], folder, not is_here, base)
        found, following = _since(space, base, made)
        version = version or following
        entry = {
            "version": version,
            "since": earlier[-1],
            "changes": found.counts if found else None,
            "policy": list(found.policy) if found else [],
        }
        held = _sources_by_version(space, earlier) | {version: [*made.manifest["sources"]]}
        history = with_whole_sources([*base["history"], entry], held)
    path = space.curated / (version := version or "1.0.0")
    edition: Manifest = {"version": version, "history": history}
    if state.spans.keys() < {*source_names(space)}:
        edition["partial"] = True
    # A release has a date only once it has an address, so that others are the same on any day.
    if state.settings.release.url and not state.settings.release.date:
        edition["date"] = datetime.now(UTC).date().isoformat()
    write_folder(path, made.files(edition).items())
    _report_meta(chosen)
    splits.report_empty(state, manifest := StoredRelease.at(path).manifest)
    report_card(manifest)
    return Release(version, path, True, manifest, found)


def _sources_by_version(space: Workspace, names: Sequence[str]) -> dict[str, list[str]]:
    found = {}
    for name in names:
        with suppress(CurateError):  # A damaged old version must not stop a new one.
            found[name] = [*manifest_of(space, name)["sources"]]
    return found


def _report_meta(chosen: dict[str, dict[str, bool]]) -> None:
    for source, columns in chosen.items():
        kept, held = (
            [quoted(n) for n in columns if columns[n] is is_kept] for is_kept in (True, False)
        )
        if held or {*columns} - {"file", "row"}:
            withheld = f" Withheld: {join_names(held)}." * bool(held)
            notice(
                f"{source}: meta has {join_names(kept, 100) or 'nothing'}.{withheld} To choose, "
                "give "
                f"the list as meta under [sources.{source}] in curation.toml."
            )


def _since(space: Workspace, base: Manifest, made: Draft) -> tuple[Diff | None, str]:
    """Return what has changed, if that can be known, and the version that this calls for."""
    step(f"Comparing it with {base['version']}")
    pa.default_memory_pool().release_unused()
    if (folder := space.curated / base["version"]).exists():
        items = StoredRelease.at(folder).items(COLUMNS)
    else:
        try:
            items = item_frame(make_again(space, base["version"]).tables, base, COLUMNS)
        except CurateError as error:
            notice(f"The changes since {base['version']} are not known. {error}")
            major, minor, _ = version_numbers(base["version"])
            return None, f"{major}.{minor + 1}.0"
    old, new = (
        Side(items, base),
        Side(item_frame(made.tables, made.manifest, COLUMNS), made.manifest),
    )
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
            made.manifest.get(key) == manifest.get(key)
            for key in ("policy", "credits", "about", "sources", "audits")
        )
    )


def _inputs(now: Manifest, latest: Manifest) -> object:
    return [now.get(key) for key in MADE_FROM], latest["checksum"]


def current_release(space: Workspace, state: State) -> Release | None:
    """Return the latest release, if it is known to be what the workspace would give."""
    for folder in (space.curated / name for name in versions(space)[-1:]):
        if not folder.exists():
            break
        manifest, now = manifest_of(space, folder.name), provenance(state, Pseudonyms(state))
        same = all(manifest.get(key) == now.get(key) for key in MADE_FROM)
        if same and not _has_personal_meta(state, manifest):
            return Release(folder.name, folder, False, manifest)
        if cache.get(space, "unchanged", _inputs(now, manifest)) is not None:
            return Release(folder.name, folder, False, manifest)
    return None


def _has_personal_meta(state: State, manifest: Manifest) -> bool:
    """Tell whether a release by an earlier rule has columns that today's would withhold."""
    if (recipe := recipe_of(manifest)).meta_columns is not None:
        return False
    released = released_meta(state.items, recipe)
    return any(
        not all(map(columns.get, cells_of(released[state.spans[source]].tolist())))
        for source, columns in choose_meta(state).items()
    )
