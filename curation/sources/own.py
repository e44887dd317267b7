"""Users' own tables of items."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from curation.errors import CurateError, RowErrors, quoted
from curation.frames import map_distinct, string_lists, strings, whole_numbers
from curation.identities import digests, numbered_texts
from curation.labels import (
    SAY_WHAT,
    is_missing,
    not_a_label,
    read_label,
    read_split,
    scheme_of,
    translate,
)
from curation.schema import LABELS, SPLITS, TEXT_FIELDS
from curation.sources.columns import Imported, assemble, cleaned, meta_column, text_columns
from curation.sources.corpus import RawFile
from curation.tables import Table, find_columns, known_names, parse_table, split_list
from curation.tables.columns import ITEM_NAMES, TEXT_NAMES, Fields, require_columns
from curation.text import WITH_POINT, clean, fold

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
    whole_ids: bool = False
    """Whether the id `12.0` is `12`."""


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

    def _cells(self, name: str) -> pd.Series:
        return self.table.column(self.found.get(name))

    @property
    def has_pointed_ids(self) -> bool:
        """Whether every id is a whole number with `.0` after it."""
        return bool(self._cells("id").str.fullmatch(WITH_POINT).all())

    def _options(self) -> list[list[str]]:
        if not self._option_columns:
            return [split_list(cell, "|\n;") for cell in self._cells("options").tolist()]
        columns = [self.table.column(at).tolist() for at in self._option_columns]
        rows = [list(cells) for cells in zip(*columns, strict=True)]
        for cells in rows:
            while cells and not cells[-1]:
                cells.pop()
        return rows

    def _label(self, cell: str, options: Sequence[str] = ()) -> tuple[str | None, str | None]:
        """The label, and any fault."""
        meant = translate(cell, self.reading.labels)
        if (label := read_label(meant, self.task, options)) or is_missing(meant):
            return label, None
        return None, not_a_label(cell, scheme_of(self.task, options)) + SAY_WHAT

    def _labelled_texts(self, errors: RowErrors) -> pd.DataFrame:
        parts, cells = {name: self._cells(name) for name in TEXT_FIELDS}, self._cells("label")
        if self.task != "choice":
            errors.add_each(map_distinct(cells, lambda cell: self._label(cell)[1]))
            label = map_distinct(cells, lambda cell: self._label(cell)[0])
            return text_columns(parts).assign(label=label, raw_label=cells)
        options, labels = [[*map(clean, row)] for row in self._options()], []
        for row, cell, given in zip(self.table.rows, cells.tolist(), options, strict=True):
            if not given:
                errors.add(row, "the options are empty.")
            elif not (2 <= len(given) <= 4 and all(given)):
                errors.add(
                    row, "give two to four options, none empty, as a JSON list or joined by |."
                )
            found, fault = self._label(cell, given)
            labels.append(found)
            if fault:
                errors.add(row, fault)
        texts = text_columns(parts, string_lists(options, cells.index))
        return texts.assign(label=strings(labels, cells.index), raw_label=cells)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The items, by row number, as `assemble` takes them. Any bad row rejects the table.

        `identity` is what makes a row the same item again, however its file was saved. Rows of one
        table that are alike each have their own.
        """
        errors = RowErrors(self.table.name)
        rows = self._labelled_texts(errors)
        for name in set(_NEEDED[self.task]) - {"options"}:
            errors.add_all(rows.index[rows[name] == ""], f"the {name} is empty.")
        if not (unnamed := self._cells("id") == "").all():
            errors.add_all(rows.index[unnamed], "the id is empty. Give every row an id, or none.")
        splits = self._cells("split")
        split = map_distinct(splits, lambda cell: "test" if is_missing(cell) else read_split(cell))
        fault = f"is not a split. Use one of: {', '.join(SPLITS)}."
        errors.add_each(map_distinct(splits[split.isna()], lambda cell: f"{quoted(cell)} {fault}"))
        errors.check()
        key, group = (
            cleaned(self._cells(name)).str.removeprefix(f"{self.source}:")
            for name in ("id", "group")
        )
        key = whole_numbers(key) if self.reading.whole_ids else key
        subset = cleaned(self._cells("subset"))
        same = digests([key, rows["text_hash"], rows["label"].fillna(""), subset, split, group])
        return rows.assign(
            key=key,
            subset=subset,
            split=split,
            group=group,
            meta=meta_column(self.table, self.used),
            identity=numbered_texts(same),
        )


def combine(source: str, tables: Sequence[OwnTable]) -> Imported:
    """The items of a source's tables. A row that an earlier table already gave is the same item."""
    task = tables[0].task
    for table in tables:
        if table.task != task:
            raise CurateError(
                f"{table.table.name} holds {table.task} items, and {source} holds {task} items "
                f"({', '.join(LABELS[task])}). Give it a source of its own with --source."
            )
    rows = pd.concat(table.rows for table in tables)
    return assemble(source, task, rows.drop_duplicates("identity") if tables[1:] else rows)
