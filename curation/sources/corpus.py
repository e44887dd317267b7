"""What an importer is given, and what it makes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import quote

import orjson
import pyarrow as pa

from curation.errors import CurateError, RowErrors, listing, quoted
from curation.schema import Item, arrow_schema
from curation.tables import Table, parse_table
from curation.text import SEPARATOR, clean, clean_turns, digest, fold, numbered

UPSTREAM_VOTES = pa.schema(
    [
        ("item", pa.int64()),
        ("annotator", pa.string()),
        ("label", pa.string()),
        ("raw_label", pa.string()),
    ]
)


Vote = tuple[str | None, str, str]
"""The annotator, the label and the raw label."""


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
            context and clean_turns(context),
            question and clean(question),
            clean(utterance),
            hypothesis and clean(hypothesis),
            tuple(map(clean, options)) if options else (),
        )

    def hash(self) -> str:
        return digest(SEPARATOR.join(self[:4] + (self.options or ("",))))


class Imported(NamedTuple):
    items: pa.Table
    votes: pa.Table
    """Upstream's own, with `item` as a row number of `items`."""


class Items:
    """Collects the items and votes of one source, and gives the items their ids."""

    def __init__(self, source: str, task: str) -> None:
        self.source, self.task = source, task
        self.texts: list[Text] = []
        self.hashes: list[str] = []
        self.labels: list[str | None] = []
        self.metas: list[dict[str, Any]] = []
        self._keys: list[str] = []
        self._rest: list[tuple[str | None, str, str | None, str | None]] = []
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
        text_hash = text.hash()
        self.texts.append(text)
        self.hashes.append(text_hash)
        self.labels.append(label)
        self.metas.append(meta)
        self._keys.append(key or text_hash)
        self._rest.append((subset or None, split, group, raw_label or None))
        return len(self.texts) - 1

    def add_votes(self, item: int, votes: tuple[Vote, ...]) -> None:
        self._voted.append(item)
        self._ballots.append(self._distinct_ballots.setdefault(votes, len(self._distinct_ballots)))

    def _vote_table(self) -> pa.Table:
        """Many items have the same votes, so each distinct set is converted once."""
        kind = pa.list_(pa.struct(list(UPSTREAM_VOTES)[1:]))
        ballots = pa.array([*self._distinct_ballots], kind).take(
            pa.array(self._ballots, pa.int64())
        )
        item = pa.array(self._voted, pa.int64()).take(ballots.value_parent_indices())
        return pa.table([item, *ballots.flatten().flatten()], schema=UPSTREAM_VOTES)

    def build(self) -> Imported:
        if not self.texts:
            raise CurateError(f"The files given for {self.source} hold no items. Give its items.")
        subsets, splits, groups, raw_labels = zip(*self._rest, strict=True)
        columns: dict[str, Any] = {
            name: [part or None for part in parts] if any(parts) else [None] * len(parts)
            for name, parts in zip(Text._fields, zip(*self.texts, strict=True), strict=True)
        }
        # Without a group of its own, an item stays with the others on its question or premise.
        topics = [text.question or text.utterance for text in self.texts]
        hashed = {t: digest(t) for t in {t for t, g in zip(topics, groups, strict=True) if not g}}
        columns |= {
            "id": [f"{self.source}:{key}" for key in self._distinct_keys()],
            "source": [self.source] * len(splits),
            "subset": subsets,
            "split": splits,
            "group": [
                f"{self.source}:{group or hashed[topic]}"
                for group, topic in zip(groups, topics, strict=True)
            ],
            "task": [self.task] * len(splits),
            "label": self.labels,
            "raw_label": raw_labels,
            "text_hash": self.hashes,
            "meta": [orjson.dumps(meta).decode() for meta in self.metas],
        }
        return Imported(pa.table(columns, schema=arrow_schema(Item)), self._vote_table())

    def _distinct_keys(self) -> list[str]:
        """Twins that share a key are numbered by label, so that reordering moves no id."""
        if len(set(self._keys)) == len(self._keys):
            return self._keys
        first: dict[str, int] = {}
        errors = RowErrors("")
        for at, key in enumerate(self._keys):
            if self.hashes[other := first.setdefault(key, at)] != self.hashes[at]:
                errors.file = errors.file or self.metas[at]["file"]
                if errors.file == self.metas[at]["file"]:
                    errors.add(
                        self.metas[at]["row"],
                        f"the id {quoted(key)} is also that of {self.metas[other]['file']}, row "
                        f"{self.metas[other]['row']}, which has other text. Give each its own id.",
                    )
        errors.check()
        order = sorted(range(len(self._keys)), key=lambda at: self.labels[at] or "")
        keys = dict(zip(order, numbered(self._keys[at] for at in order), strict=True))
        return [keys[at] for at in range(len(order))]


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
        self._names = [fold(name) for name in self.table.header]

    def has(self, *names: str) -> bool:
        return all(fold(name) in self._names for name in names)

    def rows(self, *names: str) -> list[tuple[Any, ...]]:
        """Each row as its meta (file, row and every other filled cell), then the named cells."""
        table = self.table
        if missing := [name for name in names if not self.has(name)]:
            raise CurateError(
                f"{table.name} has no column {listing(map(quoted, missing))}. Its columns: "
                f"{listing(table.header)}. Give the file with upstream's header."
            )
        used = [self._names.index(fold(name)) for name in names]
        metas: list[dict[str, Any]] = [{"file": table.name, "row": row} for row in table.rows]
        add_other_cells(metas, table, used)
        return list(zip(metas, *(table.column(at).tolist() for at in used), strict=True))


def add_other_cells(metas: Sequence[dict[str, Any]], table: Table, used: Sequence[int]) -> None:
    """Put each filled cell beyond the `used` columns in its row's meta."""
    for name, position in table.other_columns(used).items():
        key = f"{name} (column {position + 1})" if name in ("file", "row") else name
        for meta, cell in zip(metas, table.column(position).tolist(), strict=True):
            if cell:
                meta[key] = cell
