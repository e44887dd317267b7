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
from curation.workspace.lines import find_fault, is_marker, read_lines
from curation.workspace.paths import Workspace, WorkspaceLike, open_workspace
from curation.workspace.record import record_files

_COLUMNS = ["file", "line", "fault", "recovered", "text", "kept_in"]
_OPENING = '{"format"'
_SHOWN = 200


def repair(*, dry_run: bool = False, workspace: WorkspaceLike = ".") -> pd.DataFrame:
    """Move conflict markers and torn lines out of the record, to data/annotations/damaged/.

    Both sides of a conflict stay, and so does a whole line that was joined to a torn one. Returns
    each moved line's `file`, `line`, `fault` and `text`, how many whole lines were `recovered` from
    it, and the file that it is `kept_in`.
    """
    space, rows = open_workspace(workspace), []
    with space.writing(), transaction(space.data) as changes:
        for path, kind in record_files(space):
            if not _is_sound(path, kind):
                rows += _repair(space, None if dry_run else changes, path, kind)
    return pd.DataFrame(rows, columns=_COLUMNS)


def _is_sound(path: Path, kind: type[Line]) -> bool:
    with suppress(CurateError):
        for _ in read_lines(path, kind):
            pass
        return True
    return False


def _repair(
    space: Workspace, changes: Transaction | None, path: Path, kind: type[Line]
) -> list[tuple[object, ...]]:
    errors, moved = RowErrors(str(path), "line"), {}
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if fault := find_fault(line, kind, f"{path}, line {number},"):
                if fault.unreadable:
                    moved[number] = line, list(_whole_lines(line, kind, str(path)))
                else:  # Someone's work, which they can mend and which must not stop counting.
                    errors.add(number, fault.message)
    errors.check()
    if not moved:
        list(read_lines(path, kind))
    kept_in = space.annotations / "damaged" / f"{path.stem}-{checksum(path)[:12]}.txt"
    if changes:
        changes.write(kept_in, b"".join(line for line, _ in moved.values()))
        with changes.replacing(path) as new, path.open("rb") as old:
            for number, line in enumerate(old, 1):
                new.writelines(moved[number][1] if number in moved else [line])
    names = [one.relative_to(space.root).as_posix() for one in (path, kept_in)]
    return [
        (
            names[0],
            number,
            "conflict marker" if is_marker(line) else "torn",
            len(whole),
            line.strip()[:_SHOWN].decode(errors="replace"),
            names[1],
        )
        for number, (line, whole) in moved.items()
    ]


def _whole_lines(line: bytes, kind: type[Line], where: str) -> Iterator[bytes]:
    """Those inside a damaged line, as when a file was joined to one whose end was torn."""
    text, at = line.decode(errors="surrogateescape"), 0
    while (at := text.find(_OPENING, at)) >= 0:
        with suppress(ValueError, RecursionError):
            end = json.JSONDecoder().raw_decode(text, at)[1]
            if not find_fault(whole := text[at:end].encode(errors="surrogateescape"), kind, where):
                yield whole + b"\n"
        at += 1
