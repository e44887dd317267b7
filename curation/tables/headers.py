"""Find which column of a table holds each field."""

import ast
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from curation.core.errors import CurateError, join_names, quoted, require_one_of
from curation.core.schema import FLAGS
from curation.core.text import fold, header_key
from curation.tables.cells import as_text
from curation.tables.table import Table

Fields = Mapping[str, Sequence[str]]
"""Each field that a reader wants, with the other names that people give its column."""

ITEM_NAMES = ("id", "item", "item_no", "task_id", "unit", "unit_id", "example_id", "uid")
ANNOTATOR_NAMES = (
    "annotator_id", "annotator_name", "worker", "worker_id", "rater", "rater_id", "coder",
    "coder_id", "judge", "observer", "labeler", "labeller", "reviewer", "user", "user_id",
    "participant", "participant_id",
)  # fmt: skip
VOTE_NAMES = ("vote", "judgment", "judgement", "rating", "annotation", "category", "new_label")
NOTE_NAMES = ("notes", "comment", "comments", "remark", "remarks")
TEXT_NAMES: Fields = {
    "context": ("situation", "history", "scenario"),
    "question": ("context_utterance", "question_x", "query"),
    "utterance": (
        "answer", "response", "reply", "premise", "sentence1", "response_utterance", "answer_y",
    ),
    "hypothesis": ("sentence2",),
    "options": ("choices", "option"),
}  # fmt: skip


def known_names(fields: Fields, mapping: Mapping[str, str] | None = None) -> set[str]:
    """Return every header that would be recognised, in its folded form."""
    names = {*fields, *(name for others in fields.values() for name in others)}
    names |= {name.replace("_", "") for name in names}
    return (names | {fold(header) for header in (mapping or {}).values()}) - {""}


def position_of(table: Table, header: str) -> int:
    """Return the position of the one column that the user means by `header`."""
    matches = [at for at, name in enumerate(table.header) if name == header.strip()] or [
        at for at, name in enumerate(table.header) if fold(name) == fold(header)
    ]
    if not matches:
        raise CurateError(
            f"{table.name} has no column {quoted(header)}. Its columns: {join_names(table.header)}."
        )
    if len(matches) > 1:
        raise CurateError(f"{table.name} has several columns {quoted(header)}. Rename all but one.")
    return matches[0]


def find_columns(
    table: Table,
    fields: Fields,
    mapping: Mapping[str, str] | None = None,
    required: Collection[str] = (),
) -> dict[str, int]:
    """Return the position of each field's column.

    The user's `mapping` (field to header; "" for none) goes first, then a field's own name, then
    its other names. Two columns with an equal claim are an error, unless they hold the same cells.
    """
    mapping = {
        require_one_of("field", fold(field), fields): header
        for field, header in (mapping or {}).items()
    }
    positions = {field: position_of(table, header) for field, header in mapping.items() if header}
    headers = [header_key(name) for name in table.header]
    for own_name in (True, False):
        for field, others in fields.items():
            if field in positions or field in mapping:
                continue
            names = {header_key(name) for name in ([field] if own_name else others)}
            claims = [at for at, name in enumerate(headers) if name in names]
            if claims := [at for at in claims if at not in positions.values()]:
                positions[field] = _choose_column(table, field, claims)
    require_columns(table, positions, required)
    return positions


def require_columns(table: Table, found: Collection[str], required: Collection[str]) -> None:
    """Raise unless each `required` field is among those `found`."""
    if missing := [field for field in required if field not in found]:
        raise CurateError(
            f"{table.name} has no {' and no '.join(missing)} column. Its columns: "
            f"{join_names(map(quoted, table.header))}. Add the column, or name it with "
            f"--column {missing[0]}=HEADER."
        )


def _choose_column(table: Table, field: str, claims: list[int]) -> int:
    """Return the one column that holds a field, passing over empty ones and exact copies."""
    if len(claims) > 1:
        claims = [at for at in claims if (table.column(at) != "").any()] or claims
    if any(not table.column(at).equals(table.column(claims[0])) for at in claims[1:]):
        headers = " and ".join(quoted(table.header[at]) for at in claims)
        raise CurateError(
            f"{table.name}: the columns {headers} could each be the {field}. "
            f"Choose with --column {field}=HEADER, or rename one."
        )
    return claims[0]


def describe_columns(
    table: Table, found: Mapping[str, int], used: Collection[int] = (), rest: str = "not read"
) -> str:
    """Say how a table was read, and what became of the columns that hold no field."""
    titles = {field: table.header[at] for field, at in found.items()}
    named = ", ".join(
        field if header_key(field) == header_key(title) else f"{field}={quoted(title)}"
        for field, title in titles.items()
    )
    others = join_names(table.other_columns({*found.values(), *used}), 8)
    parts = [table.how, named and f"columns: {named}", others and f"{rest}: {others}"]
    return "; ".join(filter(None, parts))


def stack_columns(table: Table, headers: Sequence[str]) -> Table:
    """Turn a column for each annotator into the two columns `annotator` and `label`."""
    stacked = list(dict.fromkeys(position_of(table, header) for header in headers))
    # A `label` beside the annotators' columns is the item's, not a vote.
    taken = known_names({"annotator": ANNOTATOR_NAMES, "label": VOTE_NAMES, "note": NOTE_NAMES})
    others = {at: name for at, name in enumerate(table.header) if at not in stacked}
    for at, name in others.items():
        if fold(name) in (*FLAGS, "flag", "flags") and table.column(at).ne("").any():
            raise CurateError(
                f"{table.name}: nothing says whose flags are in {quoted(name)}. Put each flag in "
                "its annotator's column, or give a row for each vote."
            )
    rest = [at for at, name in others.items() if fold(name) not in taken]
    parts = [
        table.cells[rest].assign(annotator=table.header[at], label=table.cells[at])
        for at in stacked
    ]
    header = [*(table.header[at] for at in rest), "annotator", "label"]
    cells = pd.concat(parts).set_axis(range(len(header)), axis="columns")
    how = f"{table.how}; a column for each of {join_names(table.header[at] for at in stacked)}"
    return replace(table, header=header, cells=cells, how=how)


def split_list(cell: str, separators: Sequence[str]) -> list[str]:
    """Split a cell that holds a JSON or Python list, or text joined by one of `separators`."""
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(parts := parse(cell), list):
                    return [as_text(part).strip() for part in parts]
    separator = next((mark for mark in separators if mark in cell), None)
    return [part.strip() for part in cell.split(separator)] if separator else [cell] * bool(cell)
