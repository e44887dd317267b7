"""`curate publish`: one commit and a tag, and then a read-back."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from curation.core.errors import CurateError, join_names, quoted, require_one_of
from curation.core.messages import notice, step
from curation.core.schema import SPLITS
from curation.release.layout import MANIFEST, version_numbers
from curation.release.manifest import Manifest
from curation.release.parts import part_files
from curation.release.stored import StoredRelease, Version, open_local
from curation.release.verify import verify
from curation.workspace import WorkspaceLike, open_workspace

_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_NOT_A_LICENCE = ("", "none", "none stated", "unknown", "n/a", "tbd")


@dataclass(frozen=True)
class Published:
    repo: str
    version: str
    sources: list[str]
    files: dict[str, int]
    """Each one's size in bytes."""
    private: bool
    commit: str | None
    """None in a dry run."""


def publish(
    version: Version,
    repo: str,
    *,
    public: bool = False,
    dry_run: bool = False,
    source: Sequence[str] | None = None,
    split: Sequence[str] | None = None,
    ids_only: Sequence[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> Published:
    """Push a release to the Hugging Face Hub, tagged with its version. It can be run again.

    `source` and `split` send a part of it, and `ids_only` names sources to send without their text.
    """
    if not _REPO.fullmatch(repo):
        raise CurateError(f"{quoted(repo)} is not a repository's name. Give it as ORG/NAME.")
    verify(version, workspace=workspace)
    whole = open_local(open_workspace(workspace), version)
    every = list(whole.manifest["sources"])
    sources, splits, bare = (
        {
            require_one_of(kind, name, choices)
            for name in ([given] if isinstance(given, str) else given or ())
        }
        for kind, given, choices in (
            ("source", source, every),
            ("split", split, SPLITS),
            ("source", ids_only, every),
        )
    )
    if sources or splits or bare:
        chosen = [name for name in every if not sources or name in sources | bare]
        files = part_files(whole, chosen, splits or SPLITS, bare)
    else:
        files = {path: whole.fetch(path) for path in (*whole.manifest["files"], MANIFEST)}
    sent = StoredRelease(repo, files.__getitem__)
    if public:
        _require_licences(sent.manifest)
    commit, private = (None, not public) if dry_run else _push(repo, sent, files, public)
    sizes = {path: len(data) for path, data in files.items()}
    return Published(
        repo, sent.manifest["version"], list(sent.manifest["sources"]), sizes, private, commit
    )


def _require_licences(manifest: Manifest) -> None:
    unlicensed = [
        name
        for name, about in manifest["credits"].items()
        if (about["license"] or "").strip().lower() in _NOT_A_LICENCE
        and not manifest["sources"][name].get("ids_only")
    ]
    if unlicensed:
        first = unlicensed[0]
        raise CurateError(
            f"No licence is stated for {join_names(unlicensed)}, so that text cannot be public.\n"
            "- Leave it out, by naming the others with --source;\n"
            f'- or state it in curation.toml ([sources.{first}] license = "…") and release again;\n'
            f"- or send only ids, labels and corrections, with --ids-only {first}."
        )


def _push(
    repo: str, sent: StoredRelease, files: Mapping[str, bytes], public: bool
) -> tuple[str, bool]:
    """The tagged commit, and whether the repository is private."""
    from huggingface_hub import HfApi

    from curation.release.hub import hub_errors, on_hub

    api, version = HfApi(), sent.manifest["version"]
    where: dict[str, Any] = {"repo_id": repo, "repo_type": "dataset"}
    step(f"Looking at {repo}")
    with hub_errors(repo, "Opening the repository"):
        api.create_repo(**where, private=not public, exist_ok=True)
        info = api.dataset_info(repo)
        tagged = _tagged_commit(api, repo, version)
    if not info.private and not public:
        raise CurateError(f"{repo} is public. Give --public to publish there, or name another.")
    if info.private and public:
        notice(
            f"{repo} is private and stays so, since its history may hold what must not be public. "
            "Change that in its settings, or publish to a new repository."
        )
    if tagged and on_hub(repo, tagged).fetch(MANIFEST) != files[MANIFEST]:
        raise CurateError(
            f"{repo} has a tag {version} with other content, and a tag is never moved. "
            "Publish under a new version, or to another repository."
        )
    commit = tagged or _commit(api, repo, info.sha, sent.manifest, files)
    if not tagged:
        with hub_errors(repo, "Tagging"):
            api.create_tag(**where, tag=version, revision=commit)
    _read_back(repo, commit, sent)
    return commit, bool(info.private)


def _tagged_commit(api: Any, repo: str, version: str) -> str | None:
    from huggingface_hub.errors import HfHubHTTPError

    try:
        return str(api.dataset_info(repo, revision=version).sha)
    except HfHubHTTPError as error:
        if error.response.status_code != 404:
            raise
    return None


def _commit(
    api: Any, repo: str, parent: str | None, manifest: Manifest, files: Mapping[str, bytes]
) -> str:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete

    from curation.release.hub import hub_errors, on_hub

    with hub_errors(repo, "Listing the repository"):
        there = set(api.list_repo_files(repo, repo_type="dataset", revision=parent))
    ours: set[str] = set()
    if MANIFEST in there:
        data = on_hub(repo, parent).fetch(MANIFEST)
        with suppress(CurateError):  # Someone else's file of that name lists nothing of ours.
            earlier = StoredRelease(repo, lambda _: data).manifest
            ours = {MANIFEST, *earlier["files"]}
            if version_numbers(earlier["version"]) > version_numbers(manifest["version"]):
                notice(f"The main branch goes back from {earlier['version']}, whose tag stays.")
    if replaced := sorted((there - ours) & files.keys()):
        notice(f"Replacing {join_names(replaced)} in {repo}, whose history keeps what was there.")
    operations = [
        *(CommitOperationAdd(path, data) for path, data in files.items()),
        *(CommitOperationDelete(path) for path in sorted(there & ours - files.keys())),
    ]
    step(f"Uploading to {repo}")
    with hub_errors(repo, "The commit"):
        message = f"Release {manifest['version']}"
        made = api.create_commit(
            repo, operations, commit_message=message, repo_type="dataset", parent_commit=parent
        )
    # With nothing to commit, the client reports whatever the head now is.
    if on_hub(repo, made.oid).fetch(MANIFEST) != files[MANIFEST]:
        raise CurateError(f"{repo} changed meanwhile. Look at what changed, and run this again.")
    return str(made.oid)


def _read_back(repo: str, commit: str, sent: StoredRelease) -> None:
    import datasets

    from curation.release.hub import hub_errors

    # The Hub's own conversion lags behind a commit, and is not what was sent.
    exported, datasets.config.USE_PARQUET_EXPORT = datasets.config.USE_PARQUET_EXPORT, False
    try:
        for config in sent.manifest["configs"]:
            step(f"Reading {config} back")
            with (
                TemporaryDirectory() as cache,
                hub_errors(repo, "It is published, but reading it back"),
            ):
                found = datasets.load_dataset(
                    repo, config, revision=commit, cache_dir=cache, keep_in_memory=True
                )
                labels = [
                    label for rows in found.values() for label in rows.data["label"].to_pylist()
                ]
            if labels != sent.table(config, ["label"])["label"].to_pylist():
                raise CurateError(
                    f"{repo} gives other rows for {config} than were sent. Do not cite it."
                )
    finally:
        datasets.config.USE_PARQUET_EXPORT = exported
