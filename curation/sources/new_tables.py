"""Settle how the tables of one `add items` are read, and say how that was."""

import dataclasses
from collections.abc import Sequence
from itertools import combinations
from pathlib import PurePath
from typing import Any

from curation.core.errors import CurateError, join_names, quoted, require_one_of
from curation.core.labels import read_split, split_named_by, translate
from curation.core.messages import count, notice
from curation.core.tasks.scheme import check_labels
from curation.core.text import fold, listed
from curation.sources.incoming import Incoming
from curation.sources.item_columns import FIELDS
from curation.sources.read_options import ReadOptions
from curation.sources.table_versions import (
    first_clash,
    has_whole_ids,
    is_namesake,
)
from curation.sources.user_tables import UserTable
from curation.tables.headers import Columns, describe_columns
from curation.tables.read import require_sheet
from curation.tables.votes.fields import PERSON, VOTE_FIELDS, VoteOptions
from curation.workspace import Workspace
from curation.workspace.predictions import read_predictions


def sort_columns(
    columns: Columns, annotators: Sequence[str] | None, layout: str | None
) -> dict[str, Any]:
    """Divide the user's columns into those of the items and those of their votes."""
    parts: dict[str, Any] = {"columns": {}, "lists": {}, "votes": {}}
    for name, headers in columns.items():
        name, named = (
            require_one_of("field", fold(name), [*FIELDS, "votes", "annotator"]),
            listed(headers),
        )
        if name in ("votes", "annotator"):
            parts["votes"][name] = named
        elif name in ("id", "options") and (named[1:] or "*" in "".join(named)):
            parts["lists"][name] = named
        else:
            parts["columns"][name] = named if named[1:] else "".join(named)
    options = VoteOptions.checked(layout, annotators, parts["votes"])
    return parts | {"layout": options.layout, "votes": options.columns}


def read_new_table(
    source: str, one: Incoming, given: ReadOptions, split: str | None, earlier: Sequence[UserTable]
) -> UserTable:
    """Read a new table. One that the source has, byte for byte, keeps what was settled for it."""
    how = dataclasses.replace(given, file=one.file.name, origin=one.origin)
    same = [
        old.reading
        for old in earlier
        if old.file.data == one.file.data
        and is_namesake(old, one.file.name, given.sheet or old.table.sheet)
    ]
    if same:
        was = same[0]
        how = dataclasses.replace(
            how,
            encoding=how.encoding or was.encoding,
            fill_merged=was.fill_merged,
            export=was.export,
        )
        how = dataclasses.replace(how, id_prefix=how.id_prefix or was.id_prefix)
        if not (how.votes or how.layout):
            how = dataclasses.replace(how, votes=was.votes, layout=was.layout)
    table = UserTable(source, one.file, how)
    require_sheet(table.parsed.whole, given.sheet)
    if (
        split
        and (table.cells("split") != "").any()
        and (table.cells("split").map(read_split) != split).any()
    ):
        raise CurateError(
            f"{table.table.name} has a column of splits. Leave --split out, or give --column "
            "split= "
            "to pass the column over."
        )
    names = (
        one.split_name,
        table.table.sheet or "",
        PurePath(one.file.name.removesuffix(".gz")).stem,
    )
    named = same[0].split if same else next(filter(None, map(split_named_by, names)), "test")
    return table.with_options(
        split=split or named,
        subset="" if read_split(one.split_name) else one.split_name,
        whole_ids=has_whole_ids(table, earlier),
    )


def choose_scheme(
    given: ReadOptions, new: UserTable, one: Incoming, earlier: Sequence[UserTable], replace: bool
) -> tuple[str, ...]:
    """Return the source's own labels: those given, those it has, or the table's class names."""
    if new.task.has_options and given.scheme:
        raise CurateError(
            "An item with options has their letters as its labels. Leave --scheme out."
        )
    if given.scheme or new.task.has_options:
        return tuple(given.scheme)
    if earlier and earlier[0].task is new.task and (earlier[0].reading.scheme or not replace):
        return tuple(earlier[0].reading.scheme)
    at = new.columns.found.get("label")
    classes = {**new.table.classes, **one.classes}.get(
        "" if at is None else new.table.header[at], ()
    )
    names = [*dict.fromkeys(filter(None, (translate(name, given.labels) for name in classes)))]
    return () if all(map(new.task.scheme.read, names)) else check_labels(names)


def require_same_order(
    space: Workspace,
    source: str,
    earlier: Sequence[UserTable],
    labels: Sequence[str],
    new: UserTable,
) -> None:
    """Refuse to move a label to another place, since models' probabilities are stored by place."""
    if not earlier:
        return
    before = earlier[0].reading.scheme or earlier[0].task.scheme.labels
    if any(a != b for a, b in zip(before, labels or new.task.scheme.labels, strict=False)):
        answers = read_predictions(space).dropna(subset="probabilities")
        if answers["item_id"].str.startswith(f"{source}:").any():
            raise CurateError(
                f"Models' probabilities for {source} are stored in the order {join_names(before)}. "
                "Keep that order in --scheme, or add the items under another --source."
            )


def with_own_ids(new: Sequence[UserTable], prefix: str) -> list[UserTable]:
    """Where the tables of one command number their items alike, put its name before each id."""
    if prefix or not any(first_clash(one, other) for one, other in combinations(new, 2)):
        return list(new)
    names = [table.reading.split for table in new]
    if len({*names}) < len(new):
        names = [fold(one.reading.subset or PurePath(one.file.name).stem) for one in new]
    notice(
        "The tables share ids, so each id now starts with its table's name: "
        f"{join_names(f'{n}-' for n in names)}."
    )
    return [one.with_options(id_prefix=f"{name}-") for one, name in zip(new, names, strict=True)]


def point_out_columns(new: UserTable) -> None:
    """Say so where a column that was not recognised may be the label, the id or the votes."""
    name, columns, has_votes = new.table.name, new.columns, new.parsed.votes is not None
    others = new.table.other_columns(columns.used)
    if "label" not in columns.found and new.reading.constant_label is None and not has_votes:
        notice(f"{name} has no label column. If one is the label, give --column label=HEADER.")
    if "id" not in columns.found and not columns.lists["id"] and others:
        notice(
            f"{name} has no id column, so ids are made from the text. If one is the id, "
            "give --column id=HEADER."
        )
    voting = [
        one for one in others if fold(one) in VOTE_FIELDS["votes"] or PERSON.fullmatch(fold(one))
    ]
    if voting and not has_votes:
        notice(
            f"{name}: no votes were read from {join_names(map(quoted, voting))}. To bring them in, "
            "give --annotators A,B,C or --column votes=HEADER."
        )
    if new.reading.free_text and (
        unread := int((new.rows["label"].isna() & (new.rows["raw_label"] != "")).sum())
    ):
        notice(f"{name}: {count(unread, 'text')} with no label at the start, left unlabelled.")


def describe_table(new: UserTable) -> str:
    how, columns, votes = new.reading, new.columns, new.parsed.votes
    rest = "kept in meta, and released unless they are personal"
    parts = [describe_columns(new.table, columns.found, columns.used, rest)]
    for name, several in columns.lists.items():
        parts += [f"{name}: {join_names(new.table.header[at] for at in several)}"] * bool(several)
    parts += [f"split: {how.split}"] * ("split" not in columns.found)
    parts += [f"labels: {join_names(how.scheme)}"] * bool(how.scheme)
    if votes:
        voters = votes.settled.get("votes") or votes.settled["label"]
        parts.append(f"upstream's votes: {join_names(map(quoted, voters), 12)} ({votes.kind})")
    return "; ".join(parts + [f"from {how.origin}"] * bool(how.origin))
