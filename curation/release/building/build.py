"""`curate release`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from curation.core.errors import CurateError, join_names
from curation.core.messages import notice, step
from curation.core.notebook import Result
from curation.core.schema import Beyond
from curation.dataset import splits
from curation.dataset.leaks import seen_in_training
from curation.dataset.public_meta import report_unlisted
from curation.dataset.state import State, load_state
from curation.dataset.votes.counting import source_of
from curation.release.building.contents import Pseudonyms
from curation.release.building.draft import Draft, draft
from curation.release.building.history import with_whole_sources
from curation.release.building.provenance import provenance
from curation.release.building.rebuild import bring_back, make_again
from curation.release.card.readme import report_card
from curation.release.layout import MANIFEST, data_path, version_numbers
from curation.release.manifest import Edition, Manifest, Provenance, Step
from curation.release.manifest_file import fields_of, to_json
from curation.release.reading.comparison import Diff, between, side_of, stored_side
from curation.release.reading.stored import StoredRelease
from curation.release.reading.versions import manifest_of, versions
from curation.sources.corpora.registry import CORPORA
from curation.sources.store import source_names
from curation.workspace import Workspace, WorkspaceLike, cache, open_workspace
from curation.workspace.additions import Additions
from curation.workspace.journal import transaction
from curation.workspace.taken_tables import describe_repeat, merged_repeats

_MARKER = pa.table({"unchanged": [True]})


@dataclass(frozen=True)
class Release(Result):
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
    manifest: dict[str, Any]
    diff: Diff | None = None
    report: Path | None = None

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"counts": self.counts}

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
        return release_state(space, only_sources(load_state(space), source), version)[0]


def only_sources(state: State, source: str | Sequence[str] | None) -> State:
    """Return the state to release of some sources, or of all, with the sets that those make."""
    if not source:
        require_whole(state)
    left_out = state.spans.keys() - {*state.names(source)}
    sets = {name: one for name, one in state.settings.sets.items() if not left_out & {*one.sources}}
    if lacking := state.settings.sets.keys() - sets.keys():
        notice(f"Sets that need other sources are left out: {join_names(sorted(lacking))}.")
    sources = [one for one in state.sources if one.name not in left_out]
    part = replace(state, sources=sources, settings=replace(state.settings, sets=sets))
    if not left_out:
        return part
    ids, work = state.items["id"], state.pair_work
    held, seen = (
        sorted(one[~source_of(one).isin(left_out)])
        for one in (
            ids.take(work["item"][work["holds"]].to_numpy()),
            ids[seen_in_training(state, splits.assign(state))],
        )
    )
    return replace(part, beyond=Beyond(held, seen)) if held or seen else part


def require_whole(state: State) -> None:
    """Raise if the record or the latest release has a source that this copy lacks."""
    stored, space = state.record, state.space
    ids = [stored.judgments.rows(stored.live_lines, ["item_id"])["item_id"].drop_duplicates()]
    ids += [stored.live(stored.decisions)["item_id"], stored.round_items["item_id"]]
    named = {*source_of(pd.concat(ids))}
    for latest in versions(space)[-1:] if space else ():
        if space and not (space.curated / latest).exists():
            named |= manifest_of(space, latest).sources.keys()
    if lacking := sorted(named - state.spans.keys()):
        corpora = [name for name in lacking if name in CORPORA]
        remedies = [f"Run `curate import {' '.join(corpora)}`"] if corpora else []
        if len(corpora) < len(lacking):
            remedies.append("Bring their folders back into data/raw/")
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
    space.record_versions()
    for repeat in merged_repeats(state.record):
        raise CurateError(describe_repeat(*repeat))
    if version is None and (latest := current_release(space, state)):
        return latest, state
    with transaction(space.data) as changes:  # New splits stand only with the release.
        state = splits.remember(state, additions := Additions(state.record))
        additions.write(space, changes)
        made = draft(state).packed()
        earlier = [
            v
            for v in versions(space)
            if not version or version_numbers(v) < version_numbers(version)
        ]
        if (
            version is None
            and earlier
            and is_the_same(made, base := manifest_of(space, earlier[-1]))
        ):
            is_here = (space.curated / base.version).exists()
            bring_back(space, base.version)
            cache.put(space, "unchanged", _inputs(made.contents, base), _MARKER)
            return _release(space, base.version, created=not is_here), state
        edition, found = _edition(space, state, made, version, earlier)
        files = made.files(edition)
        changes.write_folder(space.curated / edition.version, files.items())
        changes.write(space.versions / f"{edition.version}.json", files[MANIFEST])
    report_unlisted(state)
    manifest = manifest_of(space, edition.version)
    splits.report_empty(state, manifest.configs)
    report_card(manifest)
    return replace(_release(space, edition.version, created=True), diff=found), state


def _release(space: Workspace, version: str, created: bool) -> Release:
    folder = space.curated / version
    return Release(version, folder, created, StoredRelease.at(folder).document)


def _edition(
    space: Workspace, state: State, made: Draft, version: str | None, earlier: Sequence[str]
) -> tuple[Edition, Diff | None]:
    """Give a draft its version and history, and return what changed since the one before."""
    found, history = None, []
    if earlier:
        base = manifest_of(space, earlier[-1])
        found, following = _since(space, base, made)
        version = version or following
        entry = Step(
            version=version,
            since=base.version,
            changes=found.counts if found else None,
            policy=[*found.policy] if found else [],
        )
        held = _sources_by_version(space, earlier) | {version: [*made.contents.sources]}
        history = with_whole_sources([*base.history, entry], held)
    # A release has a date only once it has an address, so that others are the same on any day.
    is_dated = state.settings.release.url and not state.settings.release.date
    edition = Edition(
        version=version or "1.0.0",
        date=datetime.now(UTC).date().isoformat() if is_dated else None,
        partial=state.spans.keys() < {*source_names(space)},
        history=history,
    )
    return edition, found


def _sources_by_version(space: Workspace, names: Sequence[str]) -> dict[str, list[str]]:
    found = {}
    for name in names:
        with suppress(CurateError):  # A damaged old version must not stop a new one.
            found[name] = [*manifest_of(space, name).sources]
    return found


def _since(space: Workspace, base: Manifest, made: Draft) -> tuple[Diff | None, str]:
    """Return what has changed, if that can be known, and the version that this calls for."""
    step(f"Comparing it with {base.version}")
    pa.default_memory_pool().release_unused()
    major, minor, patch = version_numbers(base.version)
    if (folder := space.curated / base.version).exists():
        old = stored_side(StoredRelease.at(folder))
    else:
        try:
            old = side_of(make_again(space, base.version).tables, base)
        except CurateError as error:
            notice(f"The changes since {base.version} are not known. {error}")
            return None, f"{major}.{minor + 1}.0"
    found = between(old, new := side_of(made.tables, made.contents))
    # Scores on the imported labels cover excluded items too.
    scores_move = found.counts or not _imported(old.items).equals(_imported(new.items))
    return found, f"{major}.{minor + 1}.0" if scores_move else f"{major}.{minor}.{patch + 1}"


def _imported(items: pd.DataFrame) -> pd.DataFrame:
    return items[["id", "original_label"]].sort_values("id", ignore_index=True)


def is_the_same(made: Draft, manifest: Manifest) -> bool:
    """Return whether the record only gained lines with no effect, as a decision and its undo."""
    data = {data_path(one.config, one.split): sha256(one.data).hexdigest() for one in made.written}
    held = {path: file.sha256 for path, file in manifest.files.items() if path.startswith("data/")}
    told = attrgetter(
        "inputs.raw", "policy", "credits", "about", "sources", "audits", "rounds", "set_definitions"
    )
    return data == held and told(made.contents) == told(manifest)


def _inputs(now: Provenance, latest: Manifest) -> object:
    return to_json(fields_of(now, Provenance)), latest.checksum


def _is_all_undone(state: State, manifest: Manifest, now: Provenance) -> bool:
    """Tell whether the record has gained only decisions that no longer stand."""
    then, own = manifest.inputs, ("decisions", "retractions")
    rest = all(
        now.inputs.record[name] == part for name, part in then.record.items() if name not in own
    )
    live = state.record.live(state.record.decisions)
    return (
        rest
        and then.raw == now.inputs.raw
        and bool(live["batch"].isin(then.record["decisions"].batches).all())
    )


def current_release(space: Workspace, state: State) -> Release | None:
    """Return the latest release, if it is known to be what the workspace would give."""
    name = next(reversed(versions(space)), None)
    if name is None or not (space.curated / name).exists():
        return None
    manifest, now = manifest_of(space, name), provenance(state, Pseudonyms(state))
    differing = [key for key, value in vars(now).items() if getattr(manifest, key) != value]
    if differing and cache.get(space, "unchanged", _inputs(now, manifest)) is None:
        is_undone = differing == ["inputs"] and _is_all_undone(state, manifest, now)
        if not (is_undone or differing == ["software"]) or not is_the_same(
            draft(state).packed(), manifest
        ):
            return None
        cache.put(space, "unchanged", _inputs(now, manifest), _MARKER)
    return _release(space, name, created=False)
