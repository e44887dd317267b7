"""A table of text, and how one is made from a grid of cells."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from curation.core import limits
from curation.core.columns import text_series
from curation.core.errors import CurateError, RowErrors, join_names
from curation.core.messages import count, notice
from curation.core.text import clean, fold

Row = Sequence[str]
SAMPLE_ROWS = 200
_TITLE_ROWS = 30
_CHUNK_CELLS = 200_000


@dataclass(frozen=True)
class Table:
    """Cells are text, "" where empty. Columns go by position, since headers can repeat."""

    name: str
    header: list[str]
    cells: pd.DataFrame
    """Indexed by the row numbers that the user sees in the file."""
    how: str
    """How the file was read, for the user."""
    encoding: str | None = None
    sheet: str | None = None

    @property
    def rows(self) -> list[int]:
        return self.cells.index.tolist()

    def column(self, position: int | None) -> pd.Series:
        """A column's trimmed cells; all empty for a column that the table lacks."""
        return self._empty.copy() if position is None else self.cells[position].str.strip()

    @cached_property
    def _empty(self) -> pd.Series:
        return pd.Series("", index=self.cells.index, dtype="str")

    def other_columns(self, used: Collection[int]) -> dict[str, int]:
        """The columns beyond `used` that have a header or a cell, each under a distinct name."""
        others: dict[str, int] = {}
        for position, name in enumerate(self.header):
            if position not in used and (name or (self.column(position) != "").any()):
                distinct = name and name not in others
                others[name if distinct else f"{name} (column {position + 1})".strip()] = position
        return others


def from_columns(
    name: str, header: Sequence[str], columns: Sequence[pd.Series], rows: Iterable[int], how: str
) -> Table:
    """Make a table of equally long columns, without its empty rows."""
    cells = pd.DataFrame(dict(enumerate(columns)))
    cells = cells.set_axis(pd.Index(rows if isinstance(rows, np.ndarray) else list(rows)))
    empty = np.ones(len(cells), dtype=bool)
    for position in cells:
        if (lengths := cells[position].str.len()).max() > limits.CELL.most:
            limits.CELL.check(lengths.max(), f"{name}, row {lengths.idxmax()}")
        if empty.any():
            empty &= (cells[position].str.strip() == "").to_numpy()
    if empty.all():
        raise CurateError(f"{name} is empty: it has no rows of data. Give a file that has some.")
    return Table(name, [clean(cell) for cell in header], cells[~empty], how)


def extent(row: Row) -> int:
    """The width of a row without its empty cells at the end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def known_cells(row: Row, known: Collection[str]) -> int:
    return len({name for cell in row if len(cell) < 200 and (name := fold(cell)) in known})


def find_header(sample: Sequence[Row], known: Collection[str]) -> int | None:
    """Where the header is among the first rows, below any title; None if all are empty."""
    filled = [position for position, row in enumerate(sample) if extent(row)]
    if not filled:
        return None
    candidates = filled[:_TITLE_ROWS]
    named = max(candidates, key=lambda position: known_cells(sample[position], known))
    widths = sorted(extent(sample[position]) for position in filled)
    usual = widths[len(widths) // 2]
    top = {cell.strip() for cell in sample[filled[0]]} - {""}
    if len(top) >= max(usual, 3) and known_cells(sample[filled[0]], known):
        return filled[0]  # Whatever words the rows below it hold.
    names = known_cells(sample[named], known)
    if names >= 2 or (names and named == filled[0] and extent(sample[named]) >= 2):
        return named
    for position in candidates:
        cells = sum(1 for cell in sample[position] if cell.strip())
        if extent(sample[position]) >= usual and cells >= min(2, usual):
            return position
    return filled[0]


def from_grid(name: str, grid: Iterable[Row], known: Collection[str], how: str) -> Table:
    """Make a table from the rows of a sheet or a delimited file."""
    rows = iter(grid)
    sample = list(islice(rows, SAMPLE_ROWS))
    at = find_header(sample, known)
    if at is None:
        raise CurateError(f"{name} is empty. Give a file with a header and rows below it.")
    header = list(sample[at])
    width = len(header)
    errors = RowErrors(name)
    short: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in header]
    body, first = chain(sample[at + 1 :], rows), at + 2
    limits.COLUMNS.check(width, name)
    while chunk := list(islice(body, _CHUNK_CELLS // max(width, 10) + 1)):
        limits.CELLS.check((first + len(chunk)) * width, name)
        for offset in [offset for offset, row in enumerate(chunk) if len(row) != width]:
            row = chunk[offset]
            if extent(row) > width:
                errors.add(
                    first + offset,
                    f"it has {extent(row)} cells and the header has {width}. "
                    "Put quotes around text that holds the separator.",
                )
            elif extent(row) and len(row) < extent(header):
                short.append(first + offset)
            chunk[offset] = [*row, *[""] * width][:width]
        for column, cells in zip(chunks, zip(*chunk, strict=True), strict=True):
            column.append(pa.array(cells, pa.large_string()))
        first += len(chunk)
    errors.check()
    if short:
        notice(
            f"{name}: {count(len(short), 'row')} with fewer cells than the header "
            f"({join_names(map(str, short), 5)}); the missing cells were read as empty."
        )
    columns = [
        pd.Series(pa.chunked_array(column), dtype="str") if column else text_series([])
        for column in chunks
    ]
    return below_header(name, header, at, columns, how)


def below_header(name: str, header: Row, at: int, columns: Sequence[pd.Series], how: str) -> Table:
    """Make a table of everything below the header, which has `at` rows above it."""
    # Files that were pasted together repeat the header.
    repeated = np.full(len(columns[0]), len(header) > 1)
    for series, title in zip(columns, header, strict=True):
        repeated &= (series == title).to_numpy()
    if repeated.any():
        columns = [cells.mask(repeated, "") for cells in columns]
        how += ", repeated header left out"
    if at:
        how += f", header in row {at + 1}"
    return from_columns(name, header, columns, np.arange(len(columns[0])) + at + 2, how)
