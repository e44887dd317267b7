"""`curate add items`: bring a user's own table into a workspace."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from curation.core import limits
from curation.core.columns import has_float_suffix, is_in, text_series
from curation.core.errors import CurateError, quoted, require_one_of
from curation.core.files import read_bytes
from curation.core.messages import count, notice
from curation.core.tasks.registry import TASKS
from curation.sources import store
from curation.sources.corpora.registry import CORPORA
from curation.sources.corpus import RawFile
from curation.sources.user_tables import ReadOptions, UserTable, combine
from curation.tables import TableSource
from curation.tables.headers import describe_columns
from curation.tables.read import stored_name
from curation.tables.structured import from_frame
from curation.workspace import Workspace, WorkspaceLike, open_workspace
from curation.workspace.journal import transaction

_SOURCE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
# Names that a release, or `datasets`, gives a meaning of its own.
_RESERVED = ("excluded", "judgments", "default", "all")


@dataclass(frozen=True)
class AddedItems:
    """What `add_items` did.

    Attributes:
        source: The source's name.
        task: Its task.
        items: How many items it has now.
        added: How many rows were new.
        removed: How many earlier rows changed or went.
        changed: Whether anything was stored.
        read_as: How the table was read, as a sentence.
    """

    source: str
    task: str
    items: int
    added: int
    removed: int
    changed: bool
    read_as: str


def add_items(
    file: TableSource,
    source: str,
    *,
    task: str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    replace: bool = False,
    workspace: WorkspaceLike = ".",
) -> AddedItems:
    """Add a table of items to a source of your own.

    A table with the name of an earlier one, and some of its items, is a new version of it.

    Args:
        file: A file, or a pandas table.
        source: Your name for these items.
        task: `polar`, `nli` or `choice`. By default, the columns decide.
        columns: The header of each field's column, where it is not recognised. `""` means none.
        labels: What your own spellings of labels mean, as in `{"1": "yes"}`.
        sheet: The sheet of a workbook.
        encoding: The file's encoding, where the guess is wrong.
        replace: Whether the table takes the place of all the source's tables.
        workspace: The workspace's folder.

    Returns:
        What was added, as `AddedItems`.

    Raises:
        CurateError: If the name is taken, or any row is at fault. Nothing is stored then.

    Example:
        >>> import pandas as pd
        >>> rows = pd.DataFrame([{"question": "Cold?", "answer": "I am blue.", "label": "yes"}])
        >>> added = curation.add_items(rows, "mine")
        >>> added.task, added.items
        ('polar', 1)
    """
    space = open_workspace(workspace)
    _require_source_name(source)
    raw = _raw_file(file)
    reading = ReadOptions(
        file=raw.name,
        task=task and require_one_of("task", task, TASKS),
        columns=dict(columns or {}),
        labels=dict(labels or {}),
        sheet=sheet,
        encoding=encoding,
    )
    with space.writing():
        earlier = _stored_tables(space, source, raw.name)
        # The same bytes keep their stored encoding, since another guess would change their text.
        known = next((table.reading.encoding for table, stored in earlier if stored == raw), None)
        reading = dataclasses.replace(reading, encoding=encoding or known)
        new = UserTable(source, raw, reading)
        if _has_whole_ids(new, [table for table, _ in earlier]):
            new.reading = reading = dataclasses.replace(reading, whole_ids=True)
        rows = new.rows
        kept = [] if replace else [*earlier]
        for table, stored in earlier:
            if stored.name == raw.name and not replace:
                if stored == raw or _overlap(rows, table.rows):
                    kept.remove((table, stored))
                else:
                    raw = RawFile(f"{raw.sha256[:8]}-{raw.name}", raw.data)
                    new = UserTable(source, raw, dataclasses.replace(reading, file=raw.name))
        before, after = _identities(earlier), _identities([*kept, (new, raw)])
        added, gone = int((~is_in(after, before)).sum()), int((~is_in(before, after)).sum())
        if added or gone:
            _require_free_ids(new, [table for table, _ in kept])
            _store(space, source, [*kept, (new, raw)])
    if gone:
        notice(
            f"{count(gone, 'earlier row')} of {source} changed or went. The replaced table is "
            "kept in data/raw/. Votes on a changed item are kept, but no longer count; "
            "`curate decide` can correct an item's text without that."
        )
    if "label" not in new.found:
        notice(f"{raw.name} has no label column. If one is the label, give --column label=HEADER.")
    if "id" not in new.found and new.table.other_columns(new.used):
        notice(
            f"{raw.name} has no id column, so ids are made from the text. If one is the id, "
            "give --column id=HEADER."
        )
    rest = "kept in meta, and released unless they look like names or notes"
    read_as = describe_columns(new.table, new.found, new.used, rest)
    return AddedItems(source, new.task.name, len(after), added, gone, bool(added or gone), read_as)


def _has_whole_ids(new: UserTable, earlier: Sequence[UserTable]) -> bool:
    """Decide whether to read `12.0` as `12`. A source never changes, as votes name its ids."""
    if any(table.reading.whole_ids for table in earlier):
        return True
    kept_point = any(has_float_suffix(table.rows["key"]).any() for table in earlier)
    return new.has_float_ids and not kept_point


def _stored_tables(space: Workspace, source: str, coming: str) -> list[tuple[UserTable, RawFile]]:
    """Read the source's tables. The one that is `coming` in may be missing."""
    with limits.lifted():
        return [
            (UserTable(source, stored, how), stored)
            for how in store.load_read_options(space, source)
            if (path := space.raw / source / how.file).exists() or how.file != coming
            for stored in store.raw_files([path])
        ]


def _identities(tables: Sequence[tuple[UserTable, RawFile]]) -> pd.Series:
    every: pd.Series = pd.concat(
        [text_series([]), *(table.rows["identity"] for table, _ in tables)]
    )
    return every.drop_duplicates() if tables[1:] else every


def _overlap(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Return whether two tables share an item: by id if both have ids, and else by text."""
    name = "key" if one["key"].iloc[0] and other["key"].iloc[0] else "text_hash"
    return bool(is_in(one[name], other[name]).any())


def _require_free_ids(new: UserTable, others: Sequence[UserTable]) -> None:
    """Refuse an id that has other content in another table: a correction, or a clash."""
    rows = new.rows[new.rows["key"] != ""]
    for other in others:
        content = (side["identity"].str[:16] for side in (rows, other.rows))
        clash = is_in(rows["key"], other.rows["key"]) & ~is_in(*content)
        for row, key in rows["key"][clash].head(1).items():
            raise CurateError(
                f"{new.table.name}, row {row}: the id {quoted(key)} has other content in "
                f"{other.table.name}, row {(other.rows['key'] == key).idxmax()}. Nothing was "
                "changed. Give it another id, or add --replace if this table is all of "
                f"{new.source}."
            )


def _store(space: Workspace, name: str, tables: Sequence[tuple[UserTable, RawFile]]) -> None:
    # What was guessed is stored, so that the tables read the same under any later version.
    index = store.index_file([table.settled_options() for table, _ in tables])
    files = [*(file for _, file in tables), index]
    with limits.lifted():  # The new table was checked as it was read.
        imported = combine(name, [table for table, _ in tables])
    sums = {file.name: file.sha256 for file in files}
    with transaction(space.data) as changes:
        store.store_source(space, changes, store.Source(name, sums, imported), files)


def _require_source_name(name: str) -> None:
    if name in CORPORA or name in _RESERVED:
        raise CurateError(f"The name {quoted(name)} is taken. Give --source another, as my_{name}.")
    if not _SOURCE_NAME.fullmatch(name):
        raise CurateError(
            f"{quoted(name)} cannot name a source. Use up to 64 lower-case letters, digits, "
            "hyphens and underscores, starting with a letter or a digit."
        )


def _raw_file(file: TableSource) -> RawFile:
    if isinstance(file, pd.DataFrame):
        table = from_frame(file)
        data = table.cells.set_axis(table.header, axis="columns").to_csv(index=False)
        raw = RawFile("", data.encode())
        return RawFile(f"table-{raw.sha256[:8]}.csv", raw.data)
    path = Path(file).expanduser()
    name = stored_name(path)
    return RawFile(f"items-{name}" if name.lower() == store.INDEX else name, read_bytes(path))
