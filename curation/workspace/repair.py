"""`curate repair`: make the human record readable again, deleting nothing."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from curation.core.errors import CurateError, RowErrors
from curation.core.files import checksum
from curation.core.schema import Line
from curation.workspace.journal import Transaction, transaction
from curation.workspace.lines import find_fault, is_conflict_marker, read_lines
from curation.workspace.paths import Workspace, WorkspaceLike, open_workspace
from curation.workspace.record import record_files

_COLUMNS = ["file", "line", "fault", "recovered", "text", "kept_in"]
_OPENING = '{"format"'
_SHOWN_BYTES = 200


def repair(*, dry_run: bool = False, workspace: WorkspaceLike = ".") -> pd.DataFrame:
    """Move conflict markers and torn lines out of the record, to data/annotations/damaged/.

    Both sides of a conflict stay, and so does a complete line that was joined to a torn one.

    Args:
        dry_run: Report what would be moved, and change nothing.
        workspace: The workspace's folder.

    Returns:
        A row for each moved line: its `file`, `line` number, `fault` and `text`, how many complete
        lines were `recovered` from it, and the file that it is `kept_in`.

    Raises:
        CurateError: A line is complete but has a wrong field, which a person must mend; a later
            version of curate wrote the record; or the workspace cannot be written.

    Example:
        >>> with open("data/annotations/decisions.jsonl", "a") as record:
        ...     print("=======", file=record)
        >>> curation.repair()[["fault", "text"]].to_dict("records")
        [{'fault': 'conflict marker', 'text': '======='}]
        >>> curation.repair().empty
        True
    """
    space, rows = open_workspace(workspace), list[tuple[object, ...]]()
    with space.writing(), transaction(space.data) as changes:
        for path, kind in record_files(space):
            if not _is_sound(path, kind):
                rows += _repair_file(space, None if dry_run else changes, path, kind)
    return pd.DataFrame(rows, columns=_COLUMNS)


def _is_sound(path: Path, kind: type[Line]) -> bool:
    with suppress(CurateError):
        for _ in read_lines(path, kind):
            pass
        return True
    return False


def _repair_file(
    space: Workspace, changes: Transaction | None, path: Path, kind: type[Line]
) -> Iterator[tuple[object, ...]]:
    """Set aside one file's unreadable lines, unless `changes` is None, and yield a row each."""
    errors, moved = RowErrors(str(path), "line"), {}
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if fault := find_fault(line, kind, f"{path}, line {number},"):
                if fault.unreadable:
                    moved[number] = line, list(_recover_lines(line, kind, str(path)))
                else:  # Someone's work, which they can mend and which must not stop counting.
                    errors.add(number, fault.message)
    errors.check()
    if not moved:  # No single line is at fault, so let the reader raise its own error.
        list(read_lines(path, kind))
    kept_in = space.annotations / "damaged" / f"{path.stem}-{checksum(path)[:12]}.txt"
    if changes:
        changes.write(kept_in, b"".join(line for line, _ in moved.values()))
        with changes.replacing(path) as new, path.open("rb") as old:
            for number, line in enumerate(old, 1):
                new.writelines(moved[number][1] if number in moved else [line])
    source, target = (one.relative_to(space.root).as_posix() for one in (path, kept_in))
    for number, (line, recovered) in moved.items():
        problem = "conflict marker" if is_conflict_marker(line) else "torn"
        text = line.strip()[:_SHOWN_BYTES].decode(errors="replace")
        yield source, number, problem, len(recovered), text, target


def _recover_lines(line: bytes, kind: type[Line], where: str) -> Iterator[bytes]:
    """Yield the sound lines inside a damaged one, as when a torn file was appended to."""
    text, at = line.decode(errors="surrogateescape"), 0
    while (at := text.find(_OPENING, at)) >= 0:
        with suppress(ValueError, RecursionError):
            end = json.JSONDecoder().raw_decode(text, at)[1]
            if not find_fault(inner := text[at:end].encode(errors="surrogateescape"), kind, where):
                yield inner + b"\n"
        at += 1
