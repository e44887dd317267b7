"""`curate add items`: bring a user's own table into a workspace."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from curation.core import limits
from curation.core.columns import is_in, text_series
from curation.core.errors import CurateError, quoted, require_one_of
from curation.core.labels import read_split
from curation.core.messages import count, notice
from curation.core.schema import SPLITS
from curation.core.tasks.registry import TASKS
from curation.core.tasks.scheme import check_labels
from curation.sources import store
from curation.sources.corpora.registry import CORPORA
from curation.sources.corpus_votes import ANY_EXPORT
from curation.sources.incoming import incoming
from curation.sources.new_tables import (
    choose_scheme,
    describe_table,
    point_out_columns,
    read_new_table,
    require_same_order,
    sort_columns,
    with_own_ids,
)
from curation.sources.read_options import ReadOptions, index_file
from curation.sources.table_versions import (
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
from curation.tables import TableSource
from curation.tables.headers import Columns, listed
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
        read_as: How each table was read, as a sentence.
        votes: How many votes came with the source's tables.
    """

    source: str
    task: str
    items: int
    added: int
    removed: int
    changed: bool
    read_as: str
    votes: int = 0


def add_items(
    file: TableSource,
    source: str,
    *,
    task: str | None = None,
    scheme: Sequence[str] | None = None,
    split: str | None = None,
    columns: Columns | None = None,
    ignore: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    constant_label: str | None = None,
    free_text: bool = False,
    id_prefix: str | None = None,
    annotators: Sequence[str] | None = None,
    layout: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    replace: bool = False,
    workspace: WorkspaceLike = ".",
) -> AddedItems:
    """Add tables of items to a source of your own, with any votes that came with them.

    A table with the name of an earlier one, and some of its items, is a new version of it.

    Args:
        file: A file, another tool's export, `hf://datasets/ORG/NAME`, a table in memory, or a list
            of those.
        source: Your name for these items.
        task: `polar`, `nli`, `choice` or `utterance`. By default, the columns decide.
        scheme: The source's own labels, in class order. By default, its task's.
        split: The split of these items. By default, the one that a sheet or a file is named
            after, or else `test`.
        columns: The header of each field's column, where it is not recognised. `""` means none.
            `id`, `options` and `votes` take a list of headers too.
        ignore: Columns to leave out.
        labels: What your own spellings of labels mean, as in `{"1": "yes"}`.
        constant_label: The label of every item, or the column of every item's right option.
        free_text: Whether to read the label that a text starts with, as in "Yes. It sells fast."
        id_prefix: Text to put before each id, where tables number their items alike.
        annotators: The columns that each hold one person's votes.
        layout: `long`, `wide`, `joined` or `counts`, for the votes, where two would fit.
        sheet: The sheet of a workbook.
        encoding: The file's encoding, where the guess is wrong.
        replace: Whether these tables take the place of all the source's tables.
        workspace: The workspace's folder.

    Returns:
        What was added, as `AddedItems`.

    Raises:
        CurateError: If the name is taken, or any row is at fault. Nothing is stored then.

    Example:
        >>> rows = [{"question": "Cold?", "answer": "I am blue.", "label": "very"}]
        >>> added = curation.add_items(rows, "mine", scheme=["no", "a bit", "very"])
        >>> added.task, added.items
        ('polar', 1)
    """
    space = open_workspace(workspace)
    _require_source_name(source)
    given = ReadOptions(
        file="",
        task=task and require_one_of("task", task, TASKS),
        labels={str(name): str(meaning) for name, meaning in (labels or {}).items()},
        sheet=sheet,
        encoding=encoding,
        scheme=()
        if scheme is None
        else check_labels(scheme.split(",") if isinstance(scheme, str) else scheme),
        id_prefix=id_prefix or "",
        constant_label=None if constant_label is None else str(constant_label),
        free_text=free_text,
        ignore=listed(ignore),
        fill_merged=True,
        export=ANY_EXPORT,
        **sort_columns(columns or {}, annotators, layout),
    )
    split = split and require_one_of("split", read_split(split) or split, SPLITS)
    files = incoming(file)
    with space.writing():
        earlier = stored_tables(space, source, [one.file.name for one in files])
        new = [read_new_table(source, one, given, split, earlier) for one in files]
        require_one_task(source, new if replace else [*earlier, *new])
        own = choose_scheme(given, new[0], files[0], earlier, replace)
        require_same_order(space, source, earlier, own, new[0])
        new = with_own_ids([table.with_options(scheme=own) for table in new], id_prefix)
        kept, batch = [] if replace else [*earlier], list[UserTable]()
        for table in new:
            tables = place(table, kept, batch)
            kept, batch = (
                [one for one in tables if one in kept],
                batch + [one for one in tables if one not in kept],
            )
        if is_new_scheme := bool(earlier) and tuple(earlier[0].reading.scheme) != own:
            kept = [table.with_options(scheme=own) for table in kept]
        before, after = _contents(earlier), _contents([*kept, *batch])
        added, gone = (
            int((~is_in(a.items, b.items)).sum()) for a, b in ((after, before), (before, after))
        )
        if changed := bool(added or gone or is_new_scheme or before.rest != after.rest):
            for at, table in enumerate(batch):
                require_free_ids(table, [*kept, *batch[:at]])
            _store(space, source, [*kept, *batch])
    if gone:
        notice(
            f"{count(gone, 'earlier row')} of {source} changed or went. The replaced table is "
            "kept in data/raw/. Votes on a changed item are kept, but no longer count; "
            "`curate decide` can correct an item's text without that."
        )
    for table in new:
        point_out_columns(table)
    read_as = ". ".join(f"{one.table.name}: " * (len(new) > 1) + describe_table(one) for one in new)
    return AddedItems(
        source, new[0].task.name, len(after.items), added, gone, changed, read_as, after.votes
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
    ignored = {name for table in tables for name in table.reading.ignore}
    return _Contents(rows["identity"], len(votes), (total, ignored))


def _store(space: Workspace, name: str, tables: Sequence[UserTable]) -> None:
    # What was guessed is stored, so that the tables read the same under any later version.
    files = [*(table.file for table in tables), index_file([t.settled_options() for t in tables])]
    with limits.lifted():  # The new tables were checked as they were read.
        if any(table.parsed.votes for table in tables):  # This shows that they will open again.
            source = store.read_source(name, files)
        else:
            sums = {file.name: file.sha256 for file in files}
            source = store.Source(name, sums, combine(name, tables))
    with transaction(space.data) as changes:
        store.store_source(space, changes, source, files)


def _require_source_name(name: str) -> None:
    if name in CORPORA or name in _RESERVED:
        raise CurateError(f"The name {quoted(name)} is taken. Give --source another, as my_{name}.")
    if not _SOURCE_NAME.fullmatch(name):
        raise CurateError(
            f"{quoted(name)} cannot name a source. Use up to 64 lower-case letters, digits, "
            "hyphens and underscores, starting with a letter or a digit."
        )
