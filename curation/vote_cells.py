"""The cells that may stand beside a vote's label: flags, seconds, true or false."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from curation.errors import RowErrors, quoted
from curation.labels import is_missing, read_flag
from curation.schema import FLAGS
from curation.tables.columns import Fields, split_list
from curation.text import number

DETAIL_FIELDS: Fields = {
    "flags": ("flag",),
    **dict.fromkeys(FLAGS, ()),
    "flags_offered": (),
    "note": ("notes", "comment", "comments", "remark", "remarks"),
    "seconds": ("lead_time", "work_time_in_seconds"),
}
_YES = ("true", "t", "1", "1.0", "yes", "y", "x", "✓", "✔")
_NO = ("false", "f", "0", "0.0", "no", "n", "none", "-")


def read_truths(cells: pd.Series, errors: RowErrors) -> pd.Series:
    plain = cells.str.lower()
    for cell in plain.unique():
        if cell not in (*_YES, *_NO) and not is_missing(cell):
            errors.add_all(cells.index[plain == cell], f"{quoted(cell)} is not true or false.")
    return plain.isin(_YES)


def read_flag_bits(
    cells: Mapping[str, pd.Series], as_label: pd.Series, errors: RowErrors
) -> pd.Series:
    """A bit for each flag, however the table gives it."""
    listed = cells["flags"]
    named: dict[str, list[str]] = {flag: [] for flag in FLAGS}
    for cell in listed.unique():
        for part in split_list(cell, "|;,+\n"):
            if flag := read_flag(part):
                named[flag].append(cell)
            elif not is_missing(part) and part.lower() not in _NO:
                fault = f"{quoted(part)} is not a flag. Expected one of: {', '.join(FLAGS)}."
                errors.add_all(listed.index[listed == cell], fault)
    bits = pd.Series(0, index=listed.index)
    for bit, flag in enumerate(FLAGS):
        bits += (
            listed.isin(named[flag]) | (as_label == flag) | read_truths(cells[flag], errors)
        ) * 2**bit
    return bits


def read_seconds(cells: pd.Series, errors: RowErrors) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    seconds = [number(cell.replace(",", ".")) for cell in distinct]
    for cell, value in zip(distinct, seconds, strict=True):
        if (value is None and not is_missing(cell)) or (value or 0) < 0:
            fault = f"{quoted(cell)} is not a number of seconds. Mend it, or give --column seconds="
            errors.add_all(cells.index[cells == cell], fault)
    return pd.Series(np.array(seconds, dtype=float)[codes], index=cells.index)
