"""Make a release again from the inputs that its manifest records."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

from curation.core import limits
from curation.core.errors import CurateError
from curation.dataset.state import State
from curation.release.contents import Pseudonyms
from curation.release.draft import Draft, draft
from curation.release.manifest import Manifest
from curation.release.recipe import recipe_of, require_rebuildable
from curation.sources import store
from curation.sources.corpus import RawFile
from curation.sources.read_options import INDEX, parse_index
from curation.workspace import Workspace
from curation.workspace.record import Record, read_record
from curation.workspace.settings import SourceNotes, parse_settings

_NUMBERED = ("exclude_annotators", "exclude_rounds", "same_annotators")


def _candidates(space: Workspace, entry: dict[str, Any]) -> Iterator[RawFile]:
    """Yield the files that may be a recorded one, also with the line endings that git changes."""
    folder = space.raw / entry["source"]
    aside = [place / entry["sha256"] for place in (space.replaced, space.replaced_corpora)]
    for path in [folder / entry["file"], *aside, *folder.glob("*")]:
        if path.is_file():
            name = (
                path.name
                if path.parent == folder and entry["file"] == "withheld"
                else entry["file"]
            )
            yield RawFile(name, data := path.read_bytes())
            yield RawFile(name, unix := data.replace(b"\r\n", b"\n"))
            yield RawFile(name, unix.replace(b"\n", b"\r\n"))


def _recorded_file(space: Workspace, entry: dict[str, Any]) -> RawFile:
    if found := next((f for f in _candidates(space, entry) if f.sha256 == entry["sha256"]), None):
        return found
    raise CurateError(
        f"The workspace lacks {entry['source']}/{entry['file']} with the checksum "
        f"{entry['sha256']}. Import that file to rebuild."
    )


def _recorded_source(space: Workspace, manifest: Manifest, name: str) -> store.Source:
    entries = [entry for entry in manifest["inputs"]["raw"] if entry["source"] == name]
    files = {index: _recorded_file(space, entry) for index, entry in enumerate(entries)}
    # A name that has an annotator's in it is not in the manifest, but source.json has it.
    tables = [
        how
        for file in files.values()
        if file.name == INDEX
        for how in parse_index(file.data, INDEX)
    ]
    for index, entry in enumerate(entries):
        if "table" in entry:
            files[index] = RawFile(tables[entry["table"]].file, files[index].data)
    return store.read_source(name, [*files.values()])


def _recorded_lines(space: Workspace, manifest: Manifest) -> Record:
    parts = manifest["inputs"]["record"]
    batches = {name: part["batches"] for name, part in parts.items()}
    record = read_record(space, batches)
    if len(record.retractions) < parts["retractions"]["lines"]:  # Copies have been merged since.
        record = read_record(space, batches, as_written=True)
    if short := [
        name for name, part in parts.items() if len(getattr(record, name)) < part["lines"]
    ]:
        raise CurateError(
            f"data/annotations/ lacks some of the {' and '.join(short)} that the release was made "
            "from. To rebuild, restore those very lines from git or a copy; entering them again "
            "makes different lines."
        )
    return record


def _recorded_state(space: Workspace, manifest: Manifest) -> State:
    """Return the workspace's state as it was when a release was made from it."""
    with limits.lifted():
        sources = [_recorded_source(space, manifest, name) for name in manifest["sources"]]
    record, policy = _recorded_lines(space, manifest), manifest["policy"]
    notes = {
        name: {key.name: about[key.name] for key in fields(SourceNotes) if key.name in about}
        for name, about in manifest["credits"].items()
    }
    stated = {"sources": notes, "release": manifest.get("about", {})}
    settings = parse_settings(policy | {key: [] for key in _NUMBERED} | stated)
    numbers = Pseudonyms(State(sources, record, settings))
    people, rounds = (
        {at: name for name, at in one.items()} for one in (numbers.names, numbers.rounds)
    )
    settings = replace(
        settings,
        exclude_annotators=tuple(people[at] for at in policy["exclude_annotators"] if at in people),
        exclude_rounds=tuple(rounds[at] for at in policy["exclude_rounds"] if at in rounds),
        same_annotators=tuple(
            tuple(people[at] for at in group if at in people)
            for group in policy.get("same_annotators", ())
        ),
    )
    return State(sources, record, settings)


def draft_again(space: Workspace, manifest: Manifest) -> Draft:
    """Return the draft that a release was made from, or raise if an input of it is not here."""
    require_rebuildable(recipe := recipe_of(manifest))
    return draft(_recorded_state(space, manifest), recipe)
