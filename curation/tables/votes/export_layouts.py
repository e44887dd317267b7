"""Choose the votes among the answers that another tool exported."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from curation.core.columns import join_columns, map_distinct
from curation.core.errors import CurateError, join_names, quoted
from curation.core.labels import read_flag
from curation.core.text import fold
from curation.tables.exports.export import Export
from curation.tables.headers import find_columns, positions_of, split_list
from curation.tables.table import Table
from curation.tables.votes.columns import Column, find_alike, sample_columns
from curation.tables.votes.fields import ABOUT_VOTES, DETAIL_FIELDS, TIME_FIELD, Layout, VoteOptions
from curation.tables.votes.layouts import find_ids
from curation.tables.votes.spelling import Spelling

_NOTE = re.compile(r"(^|_)(notes?|comments?|remarks?|feedback)($|_)")
_ABOUT_THE_PERSON = re.compile(
    r"(^|_)(age|old_are_you|gender|sex|language|country|nationality|education|name|e_?mail)($|_)"
)
_SCREENING = re.compile(
    r"consent|(native|first)_(\w+_)?(speaker|language)|18_(years|or)|attention|participate|take_part"
    r"|(this|the)_(study|survey)|you_are_reading|please_select|how_many_years"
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
    for name in export.doubts.keys() - options.columns.keys():
        raise export.doubts[name]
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
        aliases={
            at: (table.titles[at] if at in export.data else "") for at in range(len(table.header))
        },
    )
    ids = find_ids(data, options)
    votes = named or [answers[0].at]
    item = (
        ids
        if "item" in options.columns
        else export.item or _choose_items(export, table, ids, fields, votes)
    )
    return table, Layout("transposed" if votes[1:] else kind, item, votes, fields, ids)


def _choose_items(
    export: Export, table: Table, ids: list[int], fields: dict[str, int], votes: list[int]
) -> list[int]:
    """Return the columns that tell items apart: the data's id, or the data, or the tool's own id.

    A tool's tasks are one item if they show the same thing to different people.
    """
    who = [at for name, at in fields.items() if name == "annotator"]
    data = [at for at in export.data if at not in (*votes, *export.answers)]

    def repeats(columns: list[int]) -> int:
        return int(table.cells.duplicated([*columns, *who]).sum())

    if ids and (not who or repeats(ids) <= max(repeats(export.task), repeats([*ids, *data]))):
        return ids
    joins_tasks = (
        data and table.cells.duplicated(data).sum() > table.cells.duplicated(export.task).sum()
    )
    return data if joins_tasks and who and repeats(data) <= repeats(export.task) else export.task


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
    return table, [column for column in rest if not ABOUT_VOTES.search(column.name)] or rest


def _out_of_pattern(words: dict[Column, list[str]]) -> list[Column]:
    """Return the questions that lack the opening or the ending which nearly all the others have."""
    for part in (slice(2), slice(-2, None)):
        ends = {
            column: tuple(re.sub(r"\d+", "", word) for word in own[part])
            for column, own in words.items()
        }
        for usual, uses in Counter(ends.values()).most_common(1):
            if uses >= max(4, 0.75 * len(ends)) and len(usual) > 1:
                return [column for column, own in ends.items() if own != usual]
    return []


def _is_answered_like(column: Column, others: Sequence[Column]) -> bool:
    if not (column.is_numeric and others and all(one.is_numeric for one in others)):
        return column in others or (not column.is_numeric and column.resembles(others))
    numbers = np.concatenate([one.numbers for one in others])
    inside = (column.numbers >= np.nanmin(numbers) - 1) & (column.numbers <= np.nanmax(numbers) + 1)
    return bool(2 * inside.sum() > column.filled)


def _find_items(export: Export, answers: list[Column]) -> list[int]:
    """Return a survey's questions that are items, and not about the person who answers."""
    table = export.table
    wording = {column: fold(export.wording.get(column.at, column.title)) for column in answers}
    # A word in a question is only a hint. The question goes if its answers are unlike the rest too.
    hinted = [
        c for c in answers if _NOTE.search(wording[c]) or _ABOUT_THE_PERSON.search(wording[c])
    ]
    plain = find_alike([c for c in answers if c not in hinted]).votes or find_alike(answers).votes
    answers = [c for c in answers if c not in hinted or _is_answered_like(c, plain)]
    votes, doubtful = find_alike(answers)
    doubtful += [column for column in votes if _SCREENING.search(wording[column])]
    doubtful += _out_of_pattern({column: wording[column].split("_") for column in votes})
    if doubtful or not votes:
        raise CurateError(
            f"{table.name}: it is not clear whether "
            f"{_list(table, [*dict.fromkeys(doubtful)] or answers)} is an "
            "item. Leave out what is not with --ignore HEADER, or name the items with --column "
            "votes=HEADER, in which * stands for any text."
        )
    return [column.at for column in votes]
