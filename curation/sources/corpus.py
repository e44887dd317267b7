"""What an importer is given, and what it makes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import orjson
import pandas as pd

from curation.core.columns import list_series, text_series
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.schema import TEXT_FIELDS
from curation.core.text import SEPARATOR, clean, clean_turns, digest, fold, header_key
from curation.sources.assemble import Imported, Vote, assemble, other_cells, vote_table
from curation.tables import Table, parse_table

_REST = ("key", "label", "raw_label", "subset", "split", "group")


@dataclass(frozen=True)
class RawFile:
    name: str
    data: bytes = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return sha256(self.data).hexdigest()


class Pin(NamedTuple):
    """An upstream file at a fixed commit."""

    name: str
    sha256: str
    url: str


def github(repository: str, commit: str, files: Mapping[str, str]) -> tuple[Pin, ...]:
    """Pins for files (path to SHA-256) in a GitHub repository."""
    base = f"https://raw.githubusercontent.com/{repository}/{commit}"
    return tuple(
        Pin(path.rpartition("/")[2], checksum, f"{base}/{quote(path)}")
        for path, checksum in files.items()
    )


class Text(NamedTuple):
    """An item's normalised text; "" or () for a part that it lacks."""

    context: str
    question: str
    utterance: str
    hypothesis: str
    options: tuple[str, ...]

    @classmethod
    def of(
        cls,
        context: str = "",
        question: str = "",
        utterance: str = "",
        hypothesis: str = "",
        options: Sequence[str] = (),
    ) -> "Text":
        return cls(
            clean_turns(context),
            clean(question),
            clean(utterance),
            clean(hypothesis),
            tuple(map(clean, options)) if options else (),
        )

    def hash(self) -> str:
        return digest(SEPARATOR.join(self[:4] + (self.options or ("",))))


class Items:
    """Collects the items and votes of one source, a row at a time."""

    def __init__(self, source: str, task: str) -> None:
        self.source, self.task = source, task
        self.texts: list[Text] = []
        self.metas: list[dict[str, Any]] = []
        self._rest: list[tuple[str | None, ...]] = []
        self._voted: list[int] = []
        self._ballots: list[int] = []
        self._distinct_ballots: dict[tuple[Vote, ...], int] = {}

    def add(
        self,
        text: Text,
        *,
        label: str | None,
        raw_label: str | None,
        meta: dict[str, Any],
        key: str = "",
        subset: str | None = None,
        split: str = "test",
        group: str | None = None,
    ) -> int:
        """Add an item, whose `meta` has its `file` and `row`, and return its position."""
        self.texts.append(text)
        self.metas.append(meta)
        self._rest.append((key, label, raw_label, subset, split, group))
        return len(self.texts) - 1

    def add_votes(self, item: int, votes: tuple[Vote, ...]) -> None:
        self._voted.append(item)
        self._ballots.append(self._distinct_ballots.setdefault(votes, len(self._distinct_ballots)))

    def build(self) -> Imported:
        rows = pd.DataFrame(
            {
                **{
                    name: text_series([getattr(text, name) for text in self.texts])
                    for name in TEXT_FIELDS
                },
                "options": list_series([text.options or None for text in self.texts]),
                "text_hash": text_series([text.hash() for text in self.texts]),
                "meta": text_series([orjson.dumps(meta) for meta in self.metas]),
                **{
                    name: text_series([row[at] for row in self._rest])
                    for at, name in enumerate(_REST)
                },
            }
        )
        voted, ballots = (np.array(part, np.int64) for part in (self._voted, self._ballots))
        votes = vote_table(voted, ballots, [*self._distinct_ballots])
        return assemble(self.source, self.task, rows, votes)


@dataclass(frozen=True, kw_only=True)
class Corpus:
    name: str
    title: str
    description: str
    license: str | None
    """An SPDX identifier; None where upstream states none."""
    license_note: str = ""
    credit: str
    citation: str
    pins: tuple[Pin, ...]
    patterns: tuple[str, ...] = ()
    """Names of further files, in a folder given to --from, that belong to this corpus."""
    read: Callable[[Sequence[RawFile]], Imported]
    scale: Mapping[str, str] = field(default_factory=dict)
    """Upstream's finer scale of votes, each with its label."""
    scale_is_ordered: bool = False
    labels_are_free_text: bool = False


class UpstreamTable:
    """A table whose columns are known by name."""

    def __init__(self, file: RawFile, expected: Sequence[str]) -> None:
        self.table: Table = parse_table(file.data, file.name, {fold(name) for name in expected})
        self.errors = RowErrors(file.name)
        self._names = [header_key(name) for name in self.table.header]

    def has(self, *names: str) -> bool:
        return all(header_key(name) in self._names for name in names)

    def positions(self, *names: str) -> list[int]:
        table = self.table
        if missing := [name for name in names if not self.has(name)]:
            raise CurateError(
                f"{table.name} has no column {join_names(map(quoted, missing))}. Its columns: "
                f"{join_names(table.header)}. Give the file with upstream's header."
            )
        return [*map(self._position, names)]

    def _position(self, name: str) -> int:
        """Of the columns with one header, the first that holds anything."""
        found = [at for at, header in enumerate(self._names) if header == header_key(name)]
        filled = (at for at in found if len(found) == 1 or self.table.column(at).ne("").any())
        return next(filled, found[0])

    def rows(self, *names: str) -> list[tuple[Any, ...]]:
        """Each row as its meta (file, row and every other filled cell), then the named cells."""
        table, used = self.table, self.positions(*names)
        metas: list[dict[str, Any]] = [{"file": table.name, "row": row} for row in table.rows]
        for name, cells in other_cells(table, used).items():
            for meta, cell in zip(metas, cells.tolist(), strict=True):
                if cell:
                    meta[name] = cell
        return list(zip(metas, *(table.column(at).tolist() for at in used), strict=True))
