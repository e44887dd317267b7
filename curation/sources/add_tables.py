"""Add tables to a user's source."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from curation.core import limits
from curation.core.columns import is_in, text_series
from curation.core.digests import digest_of_sorted
from curation.core.errors import CurateError
from curation.core.messages import count
from curation.core.notebook import Result
from curation.sources import store
from curation.sources.corpus import RawFile
from curation.sources.incoming import Incoming
from curation.sources.new_tables import (
    as_spelled_before,
    choose_scheme,
    describe_table,
    point_out_columns,
    read_new_tables,
    require_same_order,
    with_own_ids,
)
from curation.sources.read_options import ItemTableOptions, index_file
from curation.sources.table_versions import (
    Request,
    place,
    require_free_ids,
    stored_tables,
)
from curation.sources.user_tables import (
    UserTable,
    combine,
    join_rows,
    joined_votes,
    require_one_task,
)
from curation.workspace import Workspace
from curation.workspace.record import read_record


@dataclass(frozen=True)
class AddedItems(Result):
    """What `add_items` did.

    Attributes:
        source: The source's name.
        task: Its task.
        items: How many items it has now.
        added: How many rows were new.
        removed: How many earlier rows changed or went.
        changed: Whether anything was stored.
        read_as: How each table was read, as a sentence.
        votes: How many votes came with the source's tables.
        changes: In a dry run, the items whose status or released label would change.
    """

    source: str
    task: str
    items: int
    added: int
    removed: int
    changed: bool
    read_as: str
    votes: int = 0
    changes: pd.DataFrame | None = None


def add_tables(
    space: Workspace,
    source: str,
    files: Sequence[Incoming],
    given: ItemTableOptions,
    request: Request,
) -> tuple[AddedItems, tuple[store.Source, list[RawFile]] | None]:
    """Fit tables in with a source's others. Return any new version of it, with its files."""
    replace = request.replace
    earlier = stored_tables(space, source, [one.file.name for one in files])
    new = [t for one in files for t in read_new_tables(source, one, given, request, earlier)]
    if request.version_of and (new[1:] or replace or request.new_table):
        raise CurateError("--version-of takes one table, without --replace or --new-table.")
    require_one_task(source, new if replace else [*earlier, *new])
    own = as_spelled_before(
        space, choose_scheme(given, new[0], files[0], earlier, replace), earlier
    )
    require_same_order(space, source, earlier, own, new[0])
    new = with_own_ids([table.with_options(scheme=own) for table in new], given.id_prefix, earlier)
    kept, batch = [] if replace else [*earlier], list[UserTable]()
    for table in new:
        tables = place(table, kept, batch, request)
        kept, batch = (
            [one for one in tables if one in kept],
            batch + [one for one in tables if one not in kept],
        )
    if not (replace or request.version_of):
        _require_same_ids(space, [old for old in earlier if old not in kept], batch)
    if is_new_scheme := bool(earlier) and tuple(earlier[0].reading.scheme) != own:
        kept = [table.with_options(scheme=own) for table in kept]
    languages = {table.reading.language for table in earlier} - {""}
    if is_new_language := bool(given.language) and {given.language} != languages:
        if languages and any(table.reading.language for table in kept) and batch:
            raise CurateError(
                f"{source} is in {min(languages)}. Give each language a source of its own."
            )
        kept = [table.with_options(language=given.language) for table in kept]
    batch = [
        table.with_options(language=given.language or min(languages, default="")) for table in batch
    ]
    before, after = _contents(earlier), _contents([*kept, *batch])
    added, gone = (
        int((~is_in(a.items, b.items)).sum()) for a, b in ((after, before), (before, after))
    )
    if changed := bool(
        added or gone or is_new_scheme or is_new_language or before.rest != after.rest
    ):
        for at, table in enumerate(batch):
            require_free_ids(table, [*kept, *batch[:at]])
    for table in new:
        point_out_columns(table)
    read_as = ". ".join(
        (f"{one.title}: " if len(new) > 1 else "") + describe_table(one) for one in new
    )
    return AddedItems(
        source, new[0].task.name, len(after.items), added, gone, changed, read_as, after.votes
    ), _as_source(source, [*kept, *batch]) if changed else None


def _require_same_ids(
    space: Workspace, replaced: Sequence[UserTable], new: Sequence[UserTable]
) -> None:
    """Ask before another prefix parts items from the votes and decisions on them."""
    for old in replaced:
        if all(table.reading.id_prefix != old.reading.id_prefix for table in new):
            stored = read_record(space)
            worked = [*stored.judgments.distinct("item_id"), *stored.decisions["item_id"]]
            if lost := int((f"{old.source}:" + old.rows["key"]).isin(worked).sum()):
                raise CurateError(
                    f"With other ids, the votes and decisions on {count(lost, 'item')} of "
                    f"{old.title} would no longer count. Nothing was changed. To go on, give "
                    f"--version-of {shlex.quote(old.file.name)}, and add them again by the new ids."
                )


class _Contents(NamedTuple):
    items: pd.Series
    """The identity of each."""
    votes: int = 0
    rest: object = None
    """Whatever else a new reading of the same items can change."""


def _contents(tables: Sequence[UserTable]) -> _Contents:
    if not tables:
        return _Contents(text_series([]))
    rows, _ = join_rows(tables)
    votes = joined_votes(tables).to_pandas()
    votes["item"] = rows["identity"].array.take(votes["item"].to_numpy())
    total = int(
        pd.util.hash_pandas_object(votes[["item", "annotator", "label"]], index=False).sum()
    )
    others = rows["meta"].str.replace(r'^\{"file":"(?:[^"\\]|\\.)*","row":\d+', "", regex=True)
    return _Contents(
        rows["identity"], len(votes), (total, digest_of_sorted(rows["identity"] + others))
    )


def _as_source(name: str, tables: Sequence[UserTable]) -> tuple[store.Source, list[RawFile]]:
    # What was guessed is stored, so that the tables read the same under any later version.
    files = [*(table.file for table in tables), index_file([t.settled_options() for t in tables])]
    with limits.lifted():  # The new tables were checked as they were read.
        if any(table.parsed.votes for table in tables):  # This shows that they will open again.
            source = store.read_source(name, files)
        else:
            sums = {file.name: file.sha256 for file in files}
            source = store.Source(
                name, sums, combine(name, tables), [table.file.name for table in tables]
            )
    return source, files
