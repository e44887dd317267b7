"""What the tests of rounds share."""

import openpyxl

from curation.dataset.state import load_state


def round_items(space, name):
    return load_state(space).record.items_of(name).set_index("item_id")


def fill_workbook(path, answer):
    """Fill a workbook in. `answer` takes a row and gives the cells to set."""
    book = openpyxl.load_workbook(path)
    header, *rows = book["Items"].iter_rows()
    for cells in rows:
        row = {title.value: cell for title, cell in zip(header, cells, strict=True)}
        for name, value in answer({name: cell.value for name, cell in row.items()}).items():
            row[name].value = value
    book.save(path)
    return path
