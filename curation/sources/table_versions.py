"""Fit a new table in among a source's tables: as a new version of one, or beside them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from curation.core import limits
from curation.core.columns import has_float_suffix, is_in
from curation.core.errors import CurateError, quoted
from curation.core.messages import count, notice
from curation.sources import store
from curation.sources.corpus import RawFile
from curation.sources.user_tables import UserTable
from curation.workspace import Workspace

_RENAMED = re.compile(r"^[0-9a-f]{8}-")


def stored_tables(space: Workspace, source: str, coming: Sequence[str]) -> list[UserTable]:
    """Read the source's tables. Those that are `coming` in may be missing."""
    with limits.lifted():
        return [
            UserTable(source, stored, how)
            for how in store.load_read_options(space, source)
            if (path := space.raw / source / how.file).exists() or how.file not in coming
            for stored in store.raw_files([path])
        ]


def has_whole_ids(new: UserTable, earlier: Sequence[UserTable]) -> bool:
    """Decide whether to read `12.0` as `12`. A source never changes, as votes name its ids."""
    if any(table.reading.whole_ids for table in earlier):
        return True
    kept_point = any(has_float_suffix(table.rows["key"]).any() for table in earlier)
    return new.has_float_ids and not kept_point


def is_namesake(old: UserTable, name: str, sheet: str | None) -> bool:
    """Tell whether a stored table came from a file of this name, and from this sheet."""
    return name in (old.file.name, _RENAMED.sub("", old.file.name)) and old.table.sheet == sheet


def _overlap(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Return whether two tables share an item: by id if both have ids, and else by text."""
    name = "key" if one["key"].iloc[0] and other["key"].iloc[0] else "text_hash"
    return bool(is_in(one[name], other[name]).any())


def _is_version(new: UserTable, old: UserTable) -> bool:
    if is_namesake(old, new.file.name, new.table.sheet):
        return old.file.data == new.file.data or _overlap(new.rows, old.rows)
    # A sheet that was renamed is still that table.
    return (
        is_namesake(old, new.file.name, old.table.sheet)
        and old.table.sheet not in new.table.sheets
        and _overlap(new.rows, old.rows)
    )


def place(
    new: UserTable, earlier: Sequence[UserTable], batch: Sequence[UserTable]
) -> list[UserTable]:
    """Return the `earlier` tables that stay, and then the new one unless it only repeats them.

    `batch` has the tables that came before it in the same command.
    """
    kept = [old for old in earlier if not _is_version(new, old)]
    replaced = [old for old in earlier if old not in kept]
    others = [*kept, *batch]
    if any(old.file == new.file and old.table.sheet == new.table.sheet for old in batch):
        return kept
    if any(old.file.name == new.file.name and old.file != new.file for old in others):
        file = RawFile(f"{new.file.sha256[:8]}-{new.file.name}", new.file.data)
        new = UserTable(new.source, file, replace(new.reading, file=file.name))
    if not others:
        return [new]
    shared = is_in(new.rows["identity"], pd.concat(old.rows["identity"] for old in others))
    has_ids = bool(new.rows["key"].iloc[0])
    if replaced:
        twins = any(old.reading.twins for old in replaced)
    else:
        # A table that has all of another is that one, grown.
        grew = any(is_in(old.rows["identity"], new.rows["identity"]).all() for old in kept)
        twins = bool(shared.any()) and not has_ids and (bool(batch) or not (shared.all() or grew))
    if shared.any() and not replaced and (twins or not shared.all()):
        fate = "are twins of those" if twins else "are the same items"
        notice(
            f"{new.title} has {count(int(shared.sum()), 'row')} that another table has. They "
            f"{fate}."
        )
    return [*kept, new.with_options(twins=True) if twins else new]


def first_clash(new: UserTable, other: UserTable) -> tuple[int, str] | None:
    """Return the row and the id of an item that another table has with other content."""
    rows = new.rows[new.rows["key"] != ""]
    content = (side["identity"].str[:16] for side in (rows, other.rows))
    clash = is_in(rows["key"], other.rows["key"]) & ~is_in(*content)
    return (int(rows.index[clash][0]), rows["key"][clash].iloc[0]) if clash.any() else None


def require_free_ids(new: UserTable, others: Sequence[UserTable]) -> None:
    """Refuse an id that has other content in another table: a correction, or a clash."""
    for other in others:
        if clash := first_clash(new, other):
            row, key = clash
            raise CurateError(
                f"{new.title}, row {row}: the id {quoted(key)} has other content in "
                f"{other.title}, row {(other.rows['key'] == key).idxmax()}. Nothing was "
                "changed. If each table numbers its own items, give --id-prefix TEXT. If this "
                f"table is all of {new.source}, give --replace."
            )
