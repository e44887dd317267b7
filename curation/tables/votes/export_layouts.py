"""Choose the votes among the answers that another tool exported."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from curation.core.columns import join_columns, map_distinct
from curation.core.errors import CurateError, join_names, quoted
from curation.core.labels import read_flag
from curation.core.text import fold
from curation.tables.exports.export import Export
from curation.tables.headers import find_columns, positions_of, split_list
from curation.tables.table import Table
from curation.tables.votes.columns import Column, find_alike, sample_columns
from curation.tables.votes.fields import DETAIL_FIELDS, TIME_FIELD, Layout, VoteOptions
from curation.tables.votes.layouts import find_ids
from curation.tables.votes.spelling import Spelling

_NOTE = re.compile(r"(^|_)(notes?|comments?|remarks?|feedback)($|_)")
_ABOUT_THE_PERSON = re.compile(
    r"(^|_)(age|old_are_you|gender|sex|language|country|nationality|education|name|e_?mail)($|_)"
)
_SCREENING = re.compile(
    r"consent|native_(\w+_)?speaker|18_(years|or)|attention|participate|in_this_study"
)


def _list(table: Table, columns: Sequence[Column]) -> str:
    return join_names(quoted(table.header[column.at]) for column in columns)


def layout_of_export(
    export: Export, options: VoteOptions, ignored: Collection[int]
) -> tuple[Table, Layout] | None:
    """Return an export's layout, or None if the options say that it has another than its tool's."""
    kind = "transposed" if export.by_person else "long"
    as_rows = export.by_person and (options.named("label") or options.named("item"))
    if options.layout not in (None, kind, "transposed") or as_rows:
        return None
    table = export.table
    wanted = options.about({"annotator": (), **DETAIL_FIELDS, **TIME_FIELD})
    fields = {
        name: at for name, at in export.fields.items() if name not in wanted and at not in ignored
    }
    fields |= find_columns(table, dict.fromkeys(wanted, ()), wanted)
    sample = sample_columns(table, Spelling(options.labels, options.missing))
    answers = [sample[at] for at in export.answers if at not in (*ignored, *fields.values())]
    named = positions_of(table, options.named("votes") or options.named("label"))
    if export.by_person:
        return table, Layout(kind, [], named or _find_items(export, answers), fields, [])
    table, answers = _with_details(
        table, [c for c in answers if c.at not in named], fields, bool(named)
    )
    if not named and len(answers) != 1:
        raise CurateError(
            f"{table.name}: which of {_list(table, answers or sample)} holds the votes? Give "
            "--column label=HEADER. If each is about another item, give --column votes=HEADER for "
            "each."
        )
    if len(named) > 1 and not options.named("votes"):
        find_columns(table, {"label": ()}, options.about({"label": ()}))
    data = replace(
        table,
        aliases={at: table.titles[at] * (at in export.data) for at in range(len(table.header))},
    )
    ids = find_ids(data, options)
    votes = named or [answers[0].at]
    if ids and "item" not in options.columns and export.task:
        # An id that several of the tool's tasks share is not enough, unless their data is alike.
        tasks, kinds = (
            len(table.cells[at].drop_duplicates()) for at in (export.task, [*export.data])
        )
        is_enough = len(table.cells[ids].drop_duplicates()) >= min(tasks, kinds)
    else:
        is_enough = bool(ids)
    item = ids if is_enough else export.task
    return table, Layout("transposed" if votes[1:] else kind, item, votes, fields, ids)


def _with_bars(cell: str) -> str:
    return "|".join(split_list(cell, "|"))


def _with_details(
    table: Table, answers: list[Column], fields: dict[str, int], is_named: bool
) -> tuple[Table, list[Column]]:
    """Add the answers that are flags or a note to `fields`, and return the other filled ones."""
    answers = [column for column in answers if column.filled]
    flags = [
        c
        for c in answers
        if all(read_flag(part) for key in c.uses for part in split_list(key, "|"))
    ]
    notes = [column for column in answers if _NOTE.search(column.name)]
    if not (rest := [column for column in answers if column not in flags + notes]) and not is_named:
        return table, answers
    if notes:
        fields.setdefault("note", notes[0].at)
    if flags and "flags" not in fields:
        parts = (map_distinct(table.column(column.at), _with_bars) for column in flags)
        fields["flags"] = len(table.header)
        table = table.with_columns({"flags set": join_columns(parts, "|")})
    return table, rest


def _find_items(export: Export, answers: list[Column]) -> list[int]:
    """Return a survey's questions that are items, and not about the person who answers."""
    table = export.table
    wording = {column: fold(export.wording.get(column.at, column.title)) for column in answers}
    alike = {*find_alike(answers).votes}
    answers = [
        column
        for column in answers
        if not (_NOTE.search(wording[column]) or _ABOUT_THE_PERSON.search(wording[column]))
        or (column in alike and not column.is_numeric)
    ]
    votes, doubtful = find_alike(answers)
    doubtful += [column for column in votes if _SCREENING.search(wording[column])]
    if doubtful or not votes:
        raise CurateError(
            f"{table.name}: it is not clear whether {_list(table, doubtful or answers)} is an "
            "item. "
            "Leave out what is not with --ignore HEADER, or name the items with --column "
            "votes=HEADER, in which * stands for any text."
        )
    return [column.at for column in votes]
