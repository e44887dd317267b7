"""What a back end is: a way to show a round's items, and to bring judgments back.

Each sends out what `wanted.asks_of` gives it. A pull tries each one's `read` on a returned file.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from curation.annotation.round_view import RoundView
from curation.tables import Table
from curation.tables.headers import Columns
from curation.workspace import Workspace


class ReadingOptions(NamedTuple):
    columns: Columns
    labels: Mapping[str, str]
    annotator: str | None
    sheet: str | None
    encoding: str | None


class ReturnedFile(NamedTuple):
    table: Table
    data: bytes
    options: ReadingOptions


@dataclass(frozen=True)
class BackEnd:
    headers: Collection[str]
    """Some headers of the files that come back, which help to find a header row."""
    read: Callable[[ReturnedFile, RoundView], Any]
    """Return what a file holds, or None if the file is not this back end's."""
    record: Callable[[Workspace, RoundView, list[Any], bool], Counter[str]]
    """Record what `read` found in some files, as simulated or not, and count it by kind."""
