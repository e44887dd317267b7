"""Users' own tables of items."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from curation.core.columns import (
    has_float_suffix,
    join_columns,
    list_series,
    map_distinct,
    positions,
    strip_float_suffixes,
    text_series,
)
from curation.core.digests import digest_rows, number_repeats, strip_repeat_numbers
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.labels import SAY_WHAT, is_missing, not_a_label, read_split, translate
from curation.core.languages import UNKNOWN, is_plainly_not_english
from curation.core.schema import SPLITS, TEXT_FIELDS
from curation.core.tasks.choice import LETTERS
from curation.core.tasks.registry import scheme_key, task_by_key
from curation.core.tasks.scheme import Scheme
from curation.core.text import clean
from curation.sources import choices
from curation.sources.assemble import (
    UPSTREAM_VOTES,
    Imported,
    assemble,
    clean_cells,
    meta_column,
    text_columns,
)
from curation.sources.corpus import RawFile
from curation.sources.corpus_votes import CorpusTable, join_upstream_votes, read_labelled_votes
from curation.sources.item_columns import FIELDS, ItemColumns, find_item_columns
from curation.sources.read_options import ItemTableOptions
from curation.tables import Table, split_list
from curation.tables.votes.read import ID_JOINER

_SAMPLE_ROWS = 500


def _as_lines(cell: str) -> str:
    return "\n".join(split_list(cell, ""))


class UserTable:
    """A table of items, read as its options say. Nothing is worked out before it is used."""

    def __init__(
        self,
        source: str,
        file: RawFile,
        reading: ItemTableOptions,
        parsed: CorpusTable | None = None,
    ) -> None:
        self.source, self.file, self.reading = source, file, reading
        self.parsed = parsed or CorpusTable.parse(file, reading)
        self.table: Table = self.parsed.items
        self.columns: ItemColumns = find_item_columns(self.table, reading)
        self.task = self.columns.task

    @property
    def title(self) -> str:
        """Its file's name, with the sheet if the workbook has several."""
        name = self.table.name
        return f"{name} (sheet {self.table.sheet})" if len(self.table.sheets) > 1 else name

    def with_options(self, **changes: Any) -> "UserTable":
        """Return the table under other options, of those that do not change how it is parsed."""
        return UserTable(self.source, self.file, replace(self.reading, **changes), self.parsed)

    def settled_options(self) -> ItemTableOptions:
        """Return the options with every guess filled in."""
        header, found = self.table.header, self.columns.found
        named = {name: header[found[name]] if name in found else "" for name in FIELDS}
        several = {name: [header[at] for at in own] for name, own in self.columns.lists.items()}
        return replace(
            self.parsed.settle(self.reading),
            task=self.task.name,
            columns={
                name: title for name, title in named.items() if header.count(title) < 2 or not title
            },
            lists={name: titles for name, titles in several.items() if titles},
        )

    def cells(self, name: str) -> pd.Series:
        if name == "id" and (several := self.columns.lists["id"]):
            return join_columns(
                map(strip_float_suffixes, map(self.table.column, several)), ID_JOINER
            )
        if name == "context" and (several := self.columns.lists["context"]):
            parts = (map_distinct(self.table.column(at), _as_lines) for at in several)
            return join_columns(parts, "\n").str.replace(r"\n+", "\n", regex=True).str.strip()
        cells = self.table.column(self.columns.found.get(name))
        if name == "context" and self.reading.turns:
            return map_distinct(cells, _as_lines)
        return cells

    @property
    def has_float_ids(self) -> bool:
        """Whether every id is a whole number with `.0` after it."""
        return bool(has_float_suffix(self.cells("id")).all())

    def _structured(self, cell: str) -> Collection[str]:
        is_keyed = self.reading.mends and "label" in cell
        return choices.scores(cell) or (choices.keyed(cell).values() if is_keyed else ())

    @cached_property
    def _options(self) -> list[list[str]]:
        if not (several := self.columns.lists["options"]):
            rows = [
                [*(self._structured(cell) or split_list(cell, "|\n;"))]
                for cell in self.cells("options")
            ]
        else:
            columns = [self.table.column(at).tolist() for at in several]
            rows = [list(cells) for cells in zip(*columns, strict=True)]
            for cells in rows:
                while cells and not cells[-1]:
                    cells.pop()
        return [[*map(clean, row)] for row in rows]

    @cached_property
    def _scheme(self) -> Scheme:
        if self.task.has_options:
            return LETTERS
        return task_by_key(scheme_key(self.task.name, self.reading.scheme)).scheme

    def _read_vote(self, cell: str, options: Sequence[str] = ()) -> tuple[str | None, str | None]:
        """Read a cell that must be a label or empty, and return the label and any fault."""
        meant, scheme = translate(cell, self.reading.labels), self._scheme
        if (label := scheme.read(meant, options)) or is_missing(meant):
            return label, None
        if meant.casefold() in map(str.casefold, options):
            return None, f"{quoted(cell)} could name two options. Write every label as a letter."
        fault = not_a_label(cell, scheme.labels_for(options)) + SAY_WHAT
        return None, fault + (
            " --scheme A,B,C gives a source labels of its own." if not options else ""
        )

    def read_label(self, cell: str, options: Sequence[str] = ()) -> tuple[str | None, str | None]:
        """Read an item's own label, which may be free text."""
        label, fault = self._read_vote(cell, options)
        if fault is None or options:
            return label, fault
        opening = self._scheme.read_opening(translate(cell, self.reading.labels))
        if self.reading.free_text:
            return opening, None
        return None, fault + (
            " --free-text reads the label that a text starts with." if opening else ""
        )

    def _label_cells(self) -> pd.Series:
        cells, constant = self.cells("label"), self.reading.constant_label
        if constant is None and self.task.has_options and (cells == "").all():
            return map_distinct(self.cells("options"), choices.best_option)
        if constant is None:
            return cells
        if (cells != "").any():
            raise CurateError(
                f"{self.table.name} has a column of labels. Leave --constant-label out, or give "
                "--column label= to pass the column over."
            )
        headers = [self.table.header[at] for at in self.columns.lists["options"]]
        return cells + (
            LETTERS.labels[headers.index(constant)] if constant in headers[:26] else constant
        )

    def _labelled_texts(self, errors: RowErrors) -> pd.DataFrame:
        parts, cells = {name: self.cells(name) for name in TEXT_FIELDS}, self._label_cells()
        if not self.task.has_options:
            errors.add_each(map_distinct(cells, lambda cell: self.read_label(cell)[1]))
            label = map_distinct(cells, lambda cell: self.read_label(cell)[0])
            return text_columns(parts).assign(label=label, raw_label=cells)
        labels, named = [], cells
        if self.reading.mends and not self.reading.labels:
            if (at := self.columns.found.get("options")) is not None:
                named = choices.by_keys(cells, choices.keys_beside(self.table, at))
            choices.require_no_places(self.table.name, named, self._options)
        meant = [translate(cell, self.reading.labels) for cell in named.tolist()]
        are_letters = choices.are_letters(meant, self._options)
        for row, cell, given in zip(self.table.rows, named.tolist(), self._options, strict=True):
            if not given:
                errors.add(row, "the options are empty.")
            elif not (2 <= len(given) <= len(LETTERS.labels) and all(given)):
                errors.add(row, "give 2 to 26 options, none empty, as a JSON list or joined by |.")
            # Where every label is a letter, an option's text that is one too does not matter.
            found, fault = self.read_label(
                cell, [f"({one})" for one in LETTERS.labels_for(given)] if are_letters else given
            )
            labels.append(found)
            if fault:
                errors.add(row, fault)
        texts = text_columns(parts, list_series(self._options, cells.index))
        return texts.assign(label=text_series(labels, cells.index), raw_label=cells)

    @cached_property
    def _all_rows(self) -> pd.DataFrame:
        errors, reading = RowErrors(self.table.name), self.reading
        rows = self._labelled_texts(errors)
        for name in set(self.task.required_fields) - {"options"}:
            errors.add_all(rows.index[rows[name] == ""], f"the {name} is empty.")
        if not (unnamed := self.cells("id") == "").all():
            errors.add_all(rows.index[unnamed], "the id is empty. Give every row an id, or none.")
        splits = self.cells("split")
        split = map_distinct(
            splits, lambda one: reading.split if is_missing(one) else read_split(one)
        )
        fault = f"is not a split. Use one of: {', '.join(SPLITS)}; or give --column split="
        errors.add_each(map_distinct(splits[split.isna()], lambda cell: f"{quoted(cell)} {fault}"))
        errors.check()
        key, group = (
            clean_cells(self.cells(name)).str.removeprefix(f"{self.source}:")
            for name in ("id", "group")
        )
        key = strip_float_suffixes(key) if reading.whole_ids else key
        key = (reading.id_prefix + key).mask(key == "", "") if reading.id_prefix else key
        subset = clean_cells(self.cells("subset")).replace("", reading.subset)
        same = digest_rows([key, rows["text_hash"], rows["label"].fillna(""), subset, split, group])
        return rows.assign(
            key=key,
            subset=subset,
            split=split,
            group=group,
            meta=meta_column(self.table, self.columns.used),
            identity=same,
        )

    @cached_property
    def _item_of_row(self) -> np.ndarray:
        """The first row of each row's item. Where rows are votes, an item has several."""
        votes = self.parsed.votes
        if votes is None or votes.kind != "long":
            return np.arange(len(self._all_rows))
        keys = self._all_rows["identity"] + votes.names.array
        return positions(keys, keys)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The items, by row number, as `assemble` takes them. Any bad row rejects the table.

        `identity` is what makes a row the same item again, however its file was saved. Rows of one
        table that are alike each have their own.
        """
        rows = self._all_rows
        if len(first := np.unique(self._item_of_row)) < len(rows):
            rows = rows.take(first)
        return rows.assign(identity=number_repeats(rows["identity"]))

    @cached_property
    def votes(self) -> pd.DataFrame:
        """The votes that came with the items, with `item` as a position in `rows`."""
        options = self._options if self.task.has_options else None
        votes = read_labelled_votes(self.parsed.votes, self._read_vote, options)
        item = np.unique(self._item_of_row, return_inverse=True)[1][votes["at"].to_numpy(int)]
        return votes.assign(item=item)


def join_rows(tables: Sequence[UserTable]) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the items of some tables, and which of them each of the tables' rows is."""
    rows = pd.concat(table.rows for table in tables)
    if not tables[1:]:
        return rows, np.arange(len(rows))
    place = np.arange(len(rows))
    is_twin = np.repeat([t.reading.twins for t in tables], [len(t.rows) for t in tables])
    first = positions(rows["identity"], rows["identity"])
    kept, item = np.unique(
        np.where(is_twin & (rows["key"] == ""), place, first), return_inverse=True
    )
    rows = rows.take(kept)
    return rows.assign(identity=number_repeats(strip_repeat_numbers(rows["identity"]))), item


def joined_votes(tables: Sequence[UserTable]) -> pa.Table:
    """Return the votes that came with some tables, with `item` as a row of `join_rows`."""
    if not any(table.parsed.votes for table in tables):
        return UPSTREAM_VOTES.empty_table()
    ends = np.cumsum([len(table.rows) for table in tables[:-1]], dtype=int)
    return join_upstream_votes(
        [table.votes for table in tables], np.split(join_rows(tables)[1], ends)
    )


def require_one_task(source: str, tables: Sequence[UserTable]) -> None:
    task = tables[0].task
    for table in tables:
        if table.task is not task:
            raise CurateError(
                f"{table.table.name} holds {table.task.name} items, and {source} holds "
                f"{task.name} items "
                f"({join_names(tables[0].reading.scheme or task.scheme.labels)}). "
                "Give it a source of its own with --source."
            )


def combine(source: str, tables: Sequence[UserTable]) -> Imported:
    """Join a source's tables, and the votes that came with them."""
    require_one_task(source, tables)
    task, (rows, _) = tables[0].task, join_rows(tables)
    labels = tuple(tables[0].reading.scheme)
    if task.has_options and (most := rows["options"].list.len().max()) > len(task.scheme.labels):
        labels = LETTERS.labels[:most]
    votes = joined_votes(tables)
    free_text = any(table.reading.free_text for table in tables)
    stated = [table.reading.language for table in tables if table.reading.language]
    some = rows.iloc[:: len(rows) // _SAMPLE_ROWS + 1]
    is_foreign = not stated and is_plainly_not_english(
        text for name in TEXT_FIELDS for text in some[name].fillna("").str[:500]
    )
    return assemble(source, task.name, rows, votes)._replace(
        labels=labels, free_text=free_text, language=UNKNOWN if is_foreign else "".join(stated[-1:])
    )
