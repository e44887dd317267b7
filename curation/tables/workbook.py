"""Read Excel and OpenDocument workbooks."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from io import BytesIO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from curation.core.errors import CurateError, unknown_name
from curation.tables.archives import opened_zip
from curation.tables.cells import as_text
from curation.tables.sheet_sizes import check_sheets
from curation.tables.table import (
    SAMPLE_ROWS,
    SeveralSheetsError,
    Table,
    count_known_names,
    find_header,
    from_grid,
)

_DAMAGE = (CalamineError, OSError, ValueError, OverflowError)
_Range = tuple[tuple[int, int], tuple[int, int]]


def parse_workbook(
    data: bytes, name: str, known: Collection[str], sheet: str | None, fill_merged: bool
) -> Table:
    """Read the named sheet of a workbook, or else the visible one that holds a table."""
    damaged = (
        f"{name} cannot be opened as a workbook. It may be cut short or have a password. "
        "Save it again as xlsx or CSV."
    )
    if data.startswith(b"PK"):
        with opened_zip(data, name, damaged) as archive:
            check_sheets(archive, len(data), name)
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise CurateError(f"{name}: {unknown_name('sheet', sheet, book.sheet_names)}")
        visible = [
            info.name
            for info in book.sheets_metadata
            if info.visible == SheetVisibleEnum.Visible and info.typ == SheetTypeEnum.WorkSheet
        ]
        sheets = {t: book.get_sheet_by_name(t) for t in (visible if sheet is None else [sheet])}
        grids = {
            title: [[*map(as_text, row)] for row in one.to_python(skip_empty_area=False)]
            for title, one in sheets.items()
        }
        merged = {title: one.merged_cell_ranges or [] for title, one in sheets.items()}
    except BaseException as error:
        # A panic in the reader is no `Exception`, and its class cannot be imported.
        if isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException":
            raise CurateError(damaged) from None
        raise
    sheet = _choose_sheet(grids, name, known)
    filled = fill_merged and _fill_merged(grids[sheet], merged[sheet], known)
    table = from_grid(name, grids[sheet], known, f'sheet "{sheet}"')
    return replace(table, sheet=sheet, sheets=book.sheet_names, has_merged_cells=filled)


def _fill_merged(grid: list[list[str]], ranges: Sequence[_Range], known: Collection[str]) -> bool:
    """Give each merged cell's value to all that it covers, and return whether any cell changed.

    A title above the header, and a note below the table, stay one cell.
    """
    header, changed = find_header(grid[:SAMPLE_ROWS], known) or 0, False
    for (top, left), (bottom, right) in ranges:
        if bottom < header or top >= len(grid) or left >= len(grid[top]):
            continue
        value, row = grid[top][left], grid[top]
        if top == bottom and (top == header or not any([*row[:left], *row[right + 1 :]])):
            continue
        for row in grid[max(top, header) : bottom + 1]:
            for column in range(left, min(right + 1, len(row))):
                changed |= row[column] != value
                row[column] = value
    return changed


def _choose_sheet(grids: dict[str, list[list[str]]], name: str, known: Collection[str]) -> str:
    """Return the one sheet that looks like the table. If two do, the user must choose."""
    scores = {}
    for title, grid in grids.items():
        at = find_header(grid[:SAMPLE_ROWS], known)
        if at is not None:
            several = sum(1 for cell in grid[at] if cell.strip()) > 1 and len(grid) > at + 1
            scores[title] = (several, min(count_known_names(grid[at], known), 2))
    if not scores:
        raise CurateError(f"{name} is empty. Give a workbook with a header and rows below it.")
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise SeveralSheetsError(name, best)
    return best[0]
