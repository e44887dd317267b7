"""Users' own tables of items."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from curation.core.columns import (
    has_float_suffix,
    list_series,
    map_distinct,
    strip_float_suffixes,
    text_series,
)
from curation.core.digests import digest_rows, number_repeats
from curation.core.errors import CurateError, RowErrors, quoted
from curation.core.labels import (
    SAY_WHAT,
    is_missing,
    not_a_label,
    read_split,
    translate,
)
from curation.core.schema import SPLITS, TEXT_COLUMNS, TEXT_FIELDS
from curation.core.tasks.registry import DEFAULT_TASK, TASKS
from curation.core.text import clean, fold
from curation.sources.assemble import Imported, assemble, clean_cells, meta_column, text_columns
from curation.sources.corpus import RawFile
from curation.tables import Table, find_columns, known_names, parse_table, split_list
from curation.tables.headers import ITEM_NAMES, TEXT_NAMES, Fields, require_columns

FIELDS: Fields = {
    "id": ("item_id", "key", *ITEM_NAMES),
    **TEXT_NAMES,
    "label": ("gold", "gold_label", "implicature", "ground_truth", "correct_answer"),
    "subset": (),
    "split": (),
    "group": ("group_id", "dialogue_id", "dialog_id"),
}
_OPTION_COLUMN = re.compile(r"(?:option|choice)_?([a-z]|\d+)")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How one table is read. It is stored beside the table."""

    file: str
    task: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    encoding: str | None = None
    whole_ids: bool = False
    """Whether the id `12.0` is `12`."""


class UserTable:
    """A table of items, with its columns found."""

    def __init__(self, source: str, file: RawFile, reading: ReadOptions) -> None:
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
        telling = given & {*TEXT_COLUMNS} - DEFAULT_TASK.fields.keys()
        fitting = (task for task in TASKS.values() if task.counterpart in telling)
        self.task = TASKS[reading.task] if reading.task else next(fitting, DEFAULT_TASK)
        for name in telling - self.task.fields.keys():
            self.found.pop(name, None)
        if not self.task.has_options:
            self._option_columns = []
        require_columns(self.table, {*self.found, *given}, self.task.required_fields)

    @property
    def used(self) -> list[int]:
        return [*self.found.values(), *self._option_columns]

    def settled_options(self) -> ReadOptions:
        """Return the options with every guess filled in."""
        header = self.table.header
        named = {name: header[self.found[name]] if name in self.found else "" for name in FIELDS}
        return replace(
            self.reading,
            task=self.task.name,
            columns={
                name: title for name, title in named.items() if header.count(title) < 2 or not title
            },
            sheet=self.table.sheet,
            encoding=self.table.encoding,
        )

    def _cells(self, name: str) -> pd.Series:
        return self.table.column(self.found.get(name))

    @property
    def has_float_ids(self) -> bool:
        """Whether every id is a whole number with `.0` after it."""
        return bool(has_float_suffix(self._cells("id")).all())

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
        """Read a label cell, and return the label and any fault."""
        meant = translate(cell, self.reading.labels)
        if (label := self.task.scheme.read(meant, options)) or is_missing(meant):
            return label, None
        return None, not_a_label(cell, self.task.scheme.labels_for(options)) + SAY_WHAT

    def _labelled_texts(self, errors: RowErrors) -> pd.DataFrame:
        parts, cells = {name: self._cells(name) for name in TEXT_FIELDS}, self._cells("label")
        if not self.task.has_options:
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
        texts = text_columns(parts, list_series(options, cells.index))
        return texts.assign(label=text_series(labels, cells.index), raw_label=cells)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The items, by row number, as `assemble` takes them. Any bad row rejects the table.

        `identity` is what makes a row the same item again, however its file was saved. Rows of one
        table that are alike each have their own.
        """
        errors = RowErrors(self.table.name)
        rows = self._labelled_texts(errors)
        for name in set(self.task.required_fields) - {"options"}:
            errors.add_all(rows.index[rows[name] == ""], f"the {name} is empty.")
        if not (unnamed := self._cells("id") == "").all():
            errors.add_all(rows.index[unnamed], "the id is empty. Give every row an id, or none.")
        splits = self._cells("split")
        split = map_distinct(splits, lambda cell: "test" if is_missing(cell) else read_split(cell))
        fault = f"is not a split. Use one of: {', '.join(SPLITS)}."
        errors.add_each(map_distinct(splits[split.isna()], lambda cell: f"{quoted(cell)} {fault}"))
        errors.check()
        key, group = (
            clean_cells(self._cells(name)).str.removeprefix(f"{self.source}:")
            for name in ("id", "group")
        )
        key = strip_float_suffixes(key) if self.reading.whole_ids else key
        subset = clean_cells(self._cells("subset"))
        same = digest_rows([key, rows["text_hash"], rows["label"].fillna(""), subset, split, group])
        return rows.assign(
            key=key,
            subset=subset,
            split=split,
            group=group,
            meta=meta_column(self.table, self.used),
            identity=number_repeats(same),
        )


def combine(source: str, tables: Sequence[UserTable]) -> Imported:
    """Join a source's tables. A row that an earlier table already gave is the same item."""
    task = tables[0].task
    for table in tables:
        if table.task is not task:
            raise CurateError(
                f"{table.table.name} holds {table.task.name} items, and {source} holds "
                f"{task.name} items ({', '.join(task.scheme.labels)}). "
                "Give it a source of its own with --source."
            )
    rows = pd.concat(table.rows for table in tables)
    return assemble(source, task.name, rows.drop_duplicates("identity") if tables[1:] else rows)
