"""`curate import`: bring the built-in corpora into a workspace."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path, PurePath

import pandas as pd

from curation.core.errors import CurateError, join_names, require_one_of
from curation.core.files import is_data, read_bytes
from curation.core.messages import notice
from curation.sources import store
from curation.sources.corpora.registry import CORPORA
from curation.sources.corpus import Corpus, RawFile
from curation.sources.download import download
from curation.tables.read import stored_name
from curation.workspace import WorkspaceLike, open_workspace
from curation.workspace.journal import transaction

_FOLDER_DEPTH = 4


def import_sources(
    sources: str | Sequence[str] = (),
    *,
    from_: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> pd.DataFrame:
    """Import built-in corpora, from their pinned addresses or from local files.

    A file that the workspace already has is not downloaded again.

    Args:
        sources: The corpora's names. By default, all five, or all that `from_` holds.
        from_: A local file or folder, in place of a download.
        workspace: The workspace's folder.

    Returns:
        A row for each `source`, with its numbers of `items`, `votes` and `files`, and whether it
        `changed`.

    Raises:
        CurateError: If any file cannot be fetched or read. Nothing is stored then.

    Example:
        >>> with open("few.csv", "w") as file:
        ...     print("Context utterance,Response utterance,Implicature", file=file)
        ...     print("Is it far?,Pack a lunch.,Yes.", file=file)
        >>> curation.import_sources("george_mamidi", from_="few.csv")["items"].tolist()
        [1]
    """
    space = open_workspace(workspace)
    names = [sources] if isinstance(sources, str) else list(dict.fromkeys(sources))
    corpora = [CORPORA[require_one_of("built-in corpus", name, CORPORA)] for name in names]
    local = None if from_ is None else _local_files(corpora, Path(from_).expanduser())
    with space.writing():
        ready = []
        for name in (names or CORPORA) if local is None else local:
            corpus = CORPORA[name]
            files = {file.name: file for file in store.raw_files(store.raw_paths(space, name))}
            if local is None:
                files |= {p.name: download(corpus, p) for p in corpus.pins if p.name not in files}
            else:
                known = {file.sha256: file.name for file in files.values()}
                files |= {f.name: f for f in local[name] if known.get(f.sha256, f.name) == f.name}
            sums = {title: files[title].sha256 for title in sorted(files)}
            source = store.get_source(space, name, sums)
            ready.append((source or store.read_source(name, [*files.values()]), [*files.values()]))
        with transaction(space.data) as changes, ThreadPoolExecutor() as pool:
            stored = list(pool.map(lambda each: store.store_source(space, changes, *each), ready))
        rows = []
        for (source, given), changed in zip(ready, stored, strict=True):
            _notice_differences(CORPORA[source.name], source.checksums)
            rows.append((source.name, *map(len, source.imported[:2]), len(given), changed))
    return pd.DataFrame(rows, columns=["source", "items", "votes", "files", "changed"])


def _notice_differences(corpus: Corpus, checksums: dict[str, str]) -> None:
    pinned = {pin.name: pin.sha256 for pin in corpus.pins}
    if other := [name for name, sha256 in checksums.items() if pinned.get(name) != sha256]:
        notice(
            f"{corpus.name}: the checksum of {join_names(other)} is not a pinned one, so counts "
            "may differ from published ones. It was imported, and a release's manifest records it."
        )
    if missing := [name for name in pinned if name not in checksums]:
        notice(f"{corpus.name} was imported without {join_names(missing)}.")


def _belongs(corpus: Corpus, path: Path) -> bool:
    patterns = [*(pin.name for pin in corpus.pins), *corpus.patterns]
    return any(PurePath(str(path).lower()).match(pattern.lower()) for pattern in patterns)


def _files_under(folder: Path) -> list[Path]:
    """Deep enough for a clone of an upstream repository."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        deep = len(Path(parent).relative_to(folder).parts) >= _FOLDER_DEPTH
        folders[:] = [] if deep else [n for n in folders if not n.startswith((".", "__"))]
        found.extend(Path(parent, name) for name in names)
    return sorted(filter(is_data, found))


def _local_files(corpora: Sequence[Corpus], path: Path) -> dict[str, list[RawFile]]:
    if not path.exists():
        raise CurateError(f"There is no file or folder {path}. Check the path given to --from.")
    found: dict[str, list[RawFile]] = {}
    everything = _files_under(path) if path.is_dir() else [path]
    for corpus in corpora or CORPORA.values():
        own_folder = path / corpus.name
        candidates = _files_under(own_folder) if own_folder.is_dir() else everything
        paths = [candidate for candidate in candidates if _belongs(corpus, candidate)]
        if len(corpora) == 1 and path.is_file():
            paths = [path]
        if paths:
            found[corpus.name] = _name_files(corpus, paths)
        elif corpora:
            raise CurateError(
                f"{path} holds none of {corpus.name}'s files. Expected "
                f"{join_names(pin.name for pin in corpus.pins)}; or give one file to --from."
            )
    if not found:
        raise CurateError(
            f"{path} holds no file of {join_names(CORPORA)}. Name the corpus (curate import circa "
            "--from FILE), or bring your own table with: curate add items FILE --source NAME"
        )
    if path.is_dir() and not corpora and (absent := [n for n in CORPORA if n not in found]):
        notice(f"{path} holds no files of {join_names(absent)}.")
    return found


def _name_files(corpus: Corpus, paths: Sequence[Path]) -> list[RawFile]:
    """Read the files, giving a renamed copy of a pinned file its pinned name."""
    pinned = {pin.sha256: pin.name for pin in corpus.pins}
    files: dict[str, tuple[Path, RawFile]] = {}
    zipped = any(path.suffix.lower() == ".zip" for path in paths)
    for path in paths:
        suffix = path.suffix.lower()
        if zipped and suffix == ".jsonl":
            continue  # An archive beside its unpacked copy.
        file = RawFile(stored_name(path.with_suffix(suffix)), read_bytes(path))
        if file.sha256 in pinned:
            name = pinned[file.sha256]
        else:
            # Any version of a corpus that comes as one file takes that file's place.
            whole = len(corpus.pins) == 1 and suffix != ".jsonl"
            name = corpus.pins[0].name if whole else file.name
        if name in files and files[name][1].data != file.data:
            raise CurateError(
                f"{files[name][0]} and {path} differ, and each could be {corpus.name}'s {name}. "
                "Give --from the one file or folder that you mean."
            )
        files[name] = (path, file if name == file.name else RawFile(name, file.data))
    return [file for _, file in files.values()]
