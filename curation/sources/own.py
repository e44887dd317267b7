"""Users' own tables of items."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

from curation.errors import CurateError, RowErrors, quoted
from curation.labels import is_missing, not_a_label, read_label, read_split, scheme_of, translate
from curation.schema import LABELS, SPLITS
from curation.sources.corpus import Imported, Items, RawFile, Text, add_other_cells
from curation.tables import Table, find_columns, known_names, parse_table, split_list
from curation.tables.columns import ITEM_NAMES, TEXT_NAMES, Fields, require_columns
from curation.text import clean, fold

FIELDS: Fields = {
    "id": ("item_id", "key", *ITEM_NAMES),
    **TEXT_NAMES,
    "label": ("gold", "gold_label", "implicature", "ground_truth", "correct_answer"),
    "subset": (),
    "split": (),
    "group": ("group_id", "dialogue_id", "dialog_id"),
}
_NEEDED = {
    "polar": ("question", "utterance"),
    "nli": ("utterance", "hypothesis"),
    "choice": ("utterance", "options"),
}
_ONLY_IN = {"hypothesis": "nli", "options": "choice"}
_OPTION_COLUMN = re.compile(r"(?:option|choice)_?([a-z]|\d+)")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How one table is read. It is stored beside the table."""

    file: str
    task: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    encoding: str | None = None


class Row(NamedTuple):
    key: str
    text: Text
    label: str | None
    subset: str
    split: str
    group: str
    raw_label: str
    meta: dict[str, Any]

    @property
    def identity(self) -> tuple[object, ...]:
        """What makes a row the same item again, however its file was saved."""
        return self[:6]


class OwnTable:
    """A table of items, with its columns found."""

    def __init__(self, source: str, file: RawFile, reading: Reading) -> None:
        self.source, self.reading = source, reading
        known = known_names(FIELDS, reading.columns)
        self.table: Table = parse_table(
            file.data, file.name, known, sheet=reading.sheet, encoding=reading.encoding
        )
        self.found = find_columns(self.table, FIELDS, reading.columns)
        lettered = {
            match[1]: at
            for at, name in enumerate(self.table.header)
            if (match := _OPTION_COLUMN.fullmatch(fold(name))) and "options" not in self.found
        }
        self._option_columns = [at for _, at in sorted(lettered.items())]
        # An export of one task has the other tasks' columns too, with nothing in them.
        given = {name for name, at in self.found.items() if (self.table.column(at) != "").any()}
        given |= {"options"} if lettered else set()
        self.task = reading.task or next((_ONLY_IN[n] for n in _ONLY_IN if n in given), "polar")
        for name, task in _ONLY_IN.items():
            if task != self.task and name in given:
                self.found.pop(name, None)
        if self.task != "choice":
            self._option_columns = []
        require_columns(self.table, {*self.found, *given}, _NEEDED[self.task])

    @property
    def used(self) -> list[int]:
        return [*self.found.values(), *self._option_columns]

    def settled_reading(self) -> Reading:
        """The reading with nothing left to guess."""
        header = self.table.header
        named = {name: header[self.found[name]] if name in self.found else "" for name in FIELDS}
        return replace(
            self.reading,
            task=self.task,
            columns={
                name: title for name, title in named.items() if header.count(title) < 2 or not title
            },
            sheet=self.table.sheet,
            encoding=self.table.encoding,
        )

    def _cells(self, name: str) -> list[str]:
        return self.table.column(self.found.get(name)).tolist()

    def _options(self) -> list[list[str]]:
        if not self._option_columns:
            return [split_list(cell, "|\n;") if cell else [] for cell in self._cells("options")]
        columns = [self.table.column(at).tolist() for at in self._option_columns]
        rows = [list(cells) for cells in zip(*columns, strict=True)]
        for cells in rows:
            while cells and not cells[-1]:
                cells.pop()
        return rows

    def rows(self) -> Iterator[Row]:
        """The items. Any bad row rejects the table."""
        table, task = self.table, self.task
        errors = RowErrors(table.name)
        metas: list[dict[str, Any]] = [{"file": table.name, "row": row} for row in table.rows]
        add_other_cells(metas, table, self.used)
        texts = map(Text.of, *map(self._cells, Text._fields[:4]), self._options())
        others = map(self._cells, ("id", "label", "subset", "split", "group"))
        label_of = cache(lambda cell, options: self._label(cell, options))
        split_of = cache(lambda cell: "test" if is_missing(cell) else read_split(cell))
        keyed = any(self._cells("id"))
        for meta, text, key, cell, subset, split, group in zip(metas, texts, *others, strict=True):
            faults = [f"the {name} is empty." for name in _NEEDED[task] if not getattr(text, name)]
            if text.options and not (2 <= len(text.options) <= 4 and all(text.options)):
                faults.append(
                    "give two to four options, none empty, as a JSON list or joined by |."
                )
            if keyed and not key:
                faults.append("the id is empty. Give every row an id, or none.")
            label, valid = label_of(cell, text.options)
            if not valid:
                faults.append(not_a_label(cell, scheme_of(task, text.options)))
            if not split_of(split):
                faults.append(f"{quoted(split)} is not a split. Use one of: {', '.join(SPLITS)}.")
            for fault in faults:
                errors.add(meta["row"], fault)
            key, group = (clean(part).removeprefix(f"{self.source}:") for part in (key, group))
            yield Row(key, text, label, clean(subset), split_of(split) or "", group, cell, meta)
        errors.check()

    def _label(self, cell: str, options: Sequence[str]) -> tuple[str | None, bool]:
        meant = translate(cell, self.reading.labels)
        label = read_label(meant, self.task, options)
        return label, label is not None or is_missing(meant)


def combine(source: str, tables: Sequence[OwnTable]) -> Imported:
    """The items of a source's tables. A row that an earlier table already gave is the same item."""
    task = tables[0].task
    items = Items(source, task)
    seen: Counter[tuple[object, ...]] = Counter()
    for table in tables:
        if table.task != task:
            raise CurateError(
                f"{table.table.name} holds {table.task} items, and {source} holds {task} items "
                f"({', '.join(LABELS[task])}). Give it a source of its own with --source."
            )
        here: Counter[tuple[object, ...]] = Counter()
        for row in table.rows():
            if len(tables) > 1:
                here[row.identity] += 1
                if here[row.identity] <= seen[row.identity]:
                    continue
            items.add(
                row.text,
                key=row.key,
                label=row.label,
                raw_label=row.raw_label,
                subset=row.subset,
                split=row.split,
                group=row.group,
                meta=row.meta,
            )
        seen |= here
    return items.build()
