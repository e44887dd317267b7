"""What a tool's export is turned into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from curation.core.text import header_key
from curation.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class Export:
    """An export as a plain table, with the part that each column plays. Columns go by position."""

    table: Table
    answers: Sequence[int]
    """What people filled in. The votes are among these."""
    fields: Mapping[str, int]
    """The `annotator`, and any `seconds`, `time` or `note`."""
    data: Sequence[int] = ()
    """The items' own data, as it was given to the tool."""
    task: list[int] = field(default_factory=list)
    """The tool's own id of an item, which means nothing outside it."""
    left_out: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """The rows that are not votes, by what they are instead."""
    by_person: bool = False
    """Whether a row is a person and a column an item, as in a survey."""
    wording: Mapping[int, str] = field(default_factory=dict)
    """A survey's questions, where its headers are only their numbers."""
    name: str = ""
    title: str = ""


@dataclass(frozen=True)
class ExportFormat:
    name: str
    title: str
    headers: Sequence[str]
    """Some headers that it has, which help to find its header row."""
    read: Callable[[Table, Sequence[str]], Export | None]
    """Takes a table and the user's header for the label. Returns None without the signature."""


def find(table: Table, **headers: str) -> dict[str, int]:
    """Return the position of each of some headers that a table has, under a name for it."""
    places = {header_key(name): at for at, name in reversed(list(enumerate(table.header)))}
    return {name: places[key] for name, h in headers.items() if (key := header_key(h)) in places}
