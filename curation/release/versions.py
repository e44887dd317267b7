"""data/versions/: the manifest of every release, which git carries where it leaves releases out."""

from curation.core.errors import CurateError
from curation.core.files import read_bytes, require_no_conflict, write_folder
from curation.core.messages import notice
from curation.release.draft import Draft
from curation.release.layout import MANIFEST, VERSION, releases, version_numbers
from curation.release.manifest import Manifest, edition_of, manifest_bytes, parse_manifest
from curation.release.rebuild import draft_again
from curation.release.stored import StoredRelease, Version
from curation.workspace import Workspace


def versions(space: Workspace) -> list[str]:
    """Return the versions that exist, here or in another copy, lowest first."""
    recorded = (path.stem for path in space.versions.glob("*.json"))
    names = {*filter(VERSION.fullmatch, recorded), *(folder.name for folder in releases(space))}
    return sorted(names, key=version_numbers)


def manifest_of(space: Workspace, version: str) -> Manifest:
    """Return a version's manifest, or raise if two copies have each made that version."""
    path, folder = space.versions / f"{version}.json", space.curated / version
    if not path.exists():
        return StoredRelease.at(folder).manifest
    data = read_bytes(path).replace(b"\r\n", b"\n")
    remedy = (
        f"Two copies each made a version {version}. Keep the side that was shared or published, "
        f"move the other's data/curated/{version} away, and release again."
    )
    require_no_conflict(data, str(path), remedy)
    manifest = parse_manifest(data, str(path))
    if folder.exists() and StoredRelease.at(folder).manifest != manifest:
        raise CurateError(f"{folder} is not the release that {path} records. {remedy}")
    return manifest


def make_again(space: Workspace, version: str) -> Draft:
    """Rebuild a version that another copy made, and write its folder if the bytes are the same."""
    manifest = manifest_of(space, version)
    made = draft_again(space, manifest).packed()
    files = made.files(edition_of(manifest))
    if files[MANIFEST] == manifest_bytes(manifest):
        with space.writing():
            if not (space.curated / version).exists():
                write_folder(space.curated / version, files.items())
        notice(f"{version} was made in another copy, and has been rebuilt here to the same bytes.")
    return made


def bring_back(space: Workspace, version: Version) -> None:
    """See to it that a version which git knows of has its folder, or raise."""
    known = versions(space)
    name = known[-1] if version == "latest" and known else str(version).removeprefix("v")
    if name in known and not (space.curated / name).exists():
        make_again(space, name)
        if not (space.curated / name).exists():
            raise CurateError(
                f"{name} was made in another copy, with other versions of curate or pyarrow. "
                f"Copy data/curated/{name} from there."
            )
