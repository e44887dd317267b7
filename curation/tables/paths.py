"""Columns that are named by a path into the JSON of another, as in `meta.labels[0]`."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from curation.core.columns import map_distinct
from curation.core.errors import CurateError, quoted
from curation.tables.cells import as_text, parse_nested
from curation.tables.table import Table


def _follow(value: Any, steps: Sequence[str]) -> Any:
    """Return what a path leads to, or None. A name is looked up in each member of a list."""
    if not steps:
        return value
    if isinstance(value, list):
        if not re.fullmatch(r"-?[0-9]{1,9}", steps[0]):
            members = [_follow(member, steps) for member in value]
            return members if any(member is not None for member in members) else None
        with suppress(IndexError):
            return _follow(value[int(steps[0])], steps[1:])
    for end in range(len(steps), 0, -1) if isinstance(value, dict) else ():
        if (key := ".".join(steps[:end])) in value:
            return _follow(value[key], steps[end:])
    return None


def _column_at(table: Table, path: str) -> Table:
    steps = re.sub(r"\[(-?[0-9]+)\]", r".\1", path.replace("[]", "").replace("[*]", "")).split(".")
    for end in range(len(steps) - 1, 0, -1):
        if (root := ".".join(steps[:end])) in table.header:
            cells = map_distinct(
                table.column(table.header.index(root)),
                lambda cell: as_text(_follow(parse_nested(cell), steps[end:])),  # noqa: B023
            )
            if (cells != "").any():
                return table.with_columns({path: cells})
            if table.column(table.header.index(root)).str.match(r"[\[{]").any():
                raise CurateError(
                    f"{table.name}: no cell of {quoted(root)} has anything at {quoted(path)}. "
                    "Check the path: keys and positions are joined by dots, as in a.0.b."
                )
    return table


def with_paths(table: Table, headers: Iterable[str]) -> Table:
    """Add a column for each of these headers that the table lacks, and that is a path into it."""
    for header in map(str.strip, headers):
        if (0, header) not in table.places:
            table = _column_at(table, header)
    return table
