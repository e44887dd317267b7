"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO, TextIOWrapper
from itertools import islice

import pandas as pd
import pyarrow as pa

from curation.core import limits
from curation.core.errors import CurateError
from curation.tables.table import (
    SAMPLE_ROWS,
    Row,
    Table,
    below_header,
    extent,
    find_header,
    from_grid,
    known_cells,
)

_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
_DECLARED = re.compile(r'"?sep=([,;|\t])"?[ \t,;]*(?=[\r\n])', re.IGNORECASE)
_SAMPLE_CHARACTERS = 300_000


class _BadQuotesError(CurateError):
    """A quoted cell that does not end where a cell should."""


def parse_delimited(text: str, name: str, known: Collection[str]) -> Table:
    csv.field_size_limit(limits.CELL.now)
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _choose_separator(text, known)
    how = f"separated by {_SEPARATORS[separator]}"
    sample = _sample(text, separator)
    # Short rows are filled up, so a small file can stand for a vast table.
    width = len(sample[find_header(sample, known) or 0]) if sample else 0
    limits.COLUMNS.check(width, name)
    if '"' not in text:
        limits.CELLS.check(width * text.count("\n"), name)
    if table := _parse_plain(text, sample, name, separator, known, how):
        return table
    try:
        return from_grid(name, _rows(text, name, separator), known, how)
    except _BadQuotesError:
        if separator == "\t":  # Many tab-separated files have no quoting at all.
            return from_grid(name, _rows(text, name, separator, quoting=False), known, how)
        # Typed by hand, with spaces between a closing quote and the separator.
        tidy = re.sub(
            rf'("(?:[^"]|"")*+") *(?=[{separator}\r\n]|$)|"(?:[^"]|"")*+"',
            lambda found: found[1] or found[0],
            text,
        )
        return from_grid(name, _rows(tidy, name, separator), known, how)


def _parse_plain(
    text: str, sample: list[Row], name: str, separator: str, known: Collection[str], how: str
) -> Table | None:
    """A large file with even rows and no quoted cell, read ten times faster by Arrow."""
    if len(text) < _SAMPLE_CHARACTERS or separator == " ":
        return None
    if find_header(sample, known) != 0 or text.startswith('"') or f'{separator}"' in text[:10_000]:
        return None
    from pyarrow import csv as arrow

    names = [str(position) for position in range(len(sample[0]))]
    try:
        grid = arrow.read_csv(
            pa.BufferReader(text.encode()),
            arrow.ReadOptions(column_names=names),
            arrow.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = [pd.Series(column, dtype="str").str.lstrip(" ") for column in grid.columns]
    if any(column.str.startswith('"').any() for column in columns):
        return None
    return below_header(name, sample[0], 0, [c[1:].reset_index(drop=True) for c in columns], how)


def _reader(data: bytes, separator: str, *, quoting: bool, strict: bool) -> Iterator[list[str]]:
    return csv.reader(
        TextIOWrapper(BytesIO(data), "utf-8", newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )


def _rows(text: str, name: str, separator: str, *, quoting: bool = True) -> Iterator[Row]:
    row_names = _has_row_names(_sample(text, separator), separator)
    number = 0
    try:
        for number, row in enumerate(
            _reader(text.encode(), separator, quoting=quoting, strict=True), 1
        ):
            yield ["", *row] if row_names and number == 1 else row
    except csv.Error as error:
        if "field limit" in str(error):
            raise _BadQuotesError(*limits.CELL.error(f"{name}, row {number + 1}").args) from None
        raise _BadQuotesError(
            f"{name}, row {number + 1}: a quoted cell does not close where it should. "
            'The file may be cut short; a quote inside a quoted cell is written twice ("").'
        ) from None


def _sample(text: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    head = text[:_SAMPLE_CHARACTERS].encode()
    with suppress(csv.Error):
        rows.extend(islice(_reader(head, separator, quoting=True, strict=False), SAMPLE_ROWS))
    return rows[:-1] if len(text) > _SAMPLE_CHARACTERS and len(rows) > 2 else rows


def _has_row_names(sample: list[Row], separator: str) -> bool:
    """R's write.table gives its column of row names no header cell."""
    if separator not in " \t" or len(sample) < 2 or len(sample[0]) < 2:
        return False
    body = [row for row in sample[1:] if row]
    return (
        all(len(row) == len(sample[0]) + 1 for row in body)
        and any(row[-1].strip() for row in body)
        and len({row[0] for row in body}) == len(body)
    )


def _choose_separator(text: str, known: Collection[str]) -> str:
    def fit(separator: str) -> tuple[bool, int, float, int]:
        sample = _sample(text, separator)
        if _has_row_names(sample, separator):
            sample[0] = ["", *sample[0]]
        at = find_header(sample, known)
        if at is None:
            return False, 0, 0.0, 0
        header, body = sample[at], [row for row in sample[at + 1 :] if extent(row)]
        fitting = sum(extent(row) <= len(header) <= len(row) for row in body) / max(
            len(body) + sum(map(bool, sample[:at])), 1
        )
        names = known_cells(header, known)
        alone = known_cells(sample[0], known) and len(sample[0]) == 1 and not names
        several = extent(header) > 1 and (names > 1 or fitting >= 0.3) and not alone
        return several, names, fitting, extent(header)

    fits = {separator: fit(separator) for separator in _SEPARATORS if separator != " "}
    best = max(fits, key=fits.__getitem__)
    if not fits[best][0] and not fits[best][1]:
        several, _, fitting, _ = fit(" ")
        if several and fitting == 1:
            return " "
    return best
