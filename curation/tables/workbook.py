"""Read Excel and OpenDocument workbooks."""

from collections.abc import Collection
from dataclasses import replace
from io import BytesIO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from curation.core.errors import CurateError, join_names, unknown_name
from curation.tables.archives import opened_zip
from curation.tables.cells import as_text
from curation.tables.sheet_sizes import check_sheets
from curation.tables.table import SAMPLE_ROWS, Row, Table, count_known_names, find_header, from_grid

_DAMAGE = (CalamineError, OSError, ValueError, OverflowError)


def parse_workbook(data: bytes, name: str, known: Collection[str], sheet: str | None) -> Table:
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
        grids: dict[str, list[Row]] = {
            title: [
                [as_text(cell) for cell in row]
                for row in book.get_sheet_by_name(title).to_python(skip_empty_area=False)
            ]
            for title in (visible if sheet is None else [sheet])
        }
    except BaseException as error:
        # A panic in the reader is no `Exception`, and its class cannot be imported.
        if isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException":
            raise CurateError(damaged) from None
        raise
    sheet = _choose_sheet(grids, name, known)
    return replace(from_grid(name, grids[sheet], known, f'sheet "{sheet}"'), sheet=sheet)


def _choose_sheet(grids: dict[str, list[Row]], name: str, known: Collection[str]) -> str:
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
        raise CurateError(
            f"{name} has a table on several sheets: {join_names(best)}. Name one with --sheet."
        )
    return best[0]
