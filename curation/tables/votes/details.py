"""What a vote has beside its label: flags, seconds and a time."""

import numpy as np
import pandas as pd

from curation.core.columns import map_distinct
from curation.core.errors import RowErrors, quoted
from curation.core.labels import is_missing, read_flag
from curation.core.messages import notice
from curation.core.schema import FLAGS
from curation.core.text import annotator_key, parse_number
from curation.tables.headers import split_list

_YES = ("true", "t", "1", "1.0", "yes", "y", "x", "✓", "✔")
_NO = ("false", "f", "0", "0.0", "no", "n", "none", "-")


def is_unset(cell: str) -> bool:
    return is_missing(cell) or cell.lower() in _NO


def read_truths(cells: pd.Series, errors: RowErrors) -> pd.Series:
    plain = cells.str.lower()
    for cell in plain.unique():
        if cell not in (*_YES, *_NO) and not is_missing(cell):
            errors.add_all(cells.index[plain == cell], f"{quoted(cell)} is not true or false.")
    return plain.isin(_YES)


def read_flags(votes: pd.DataFrame, as_label: pd.Series, errors: RowErrors) -> pd.DataFrame:
    """Return whether each vote has each flag, however its table gives that, and `flags_offered`."""
    found = pd.DataFrame({flag: (as_label == flag).to_numpy() for flag in FLAGS}, votes.index)
    for cell in votes["flags"].unique() if "flags" in votes else ():
        for part in split_list(cell, "|;,+\n"):
            if flag := read_flag(part):
                found[flag] |= (votes["flags"] == cell).to_numpy()
            elif not is_unset(part):
                fault = f"{quoted(part)} is not a flag. Expected one of: {', '.join(FLAGS)}."
                errors.add_all(votes.index[votes["flags"] == cell], fault)
    for flag in {*FLAGS} & {*votes.columns}:
        found[flag] |= read_truths(votes[flag], errors).to_numpy()
    flagged = found.any(axis=1)
    if "flags_offered" in votes:
        return found.assign(flags_offered=read_truths(votes["flags_offered"], errors) | flagged)
    return found.assign(flags_offered=bool({"flags", *FLAGS} & {*votes.columns} or flagged.any()))


def read_seconds(cells: pd.Series, errors: RowErrors) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    seconds = [parse_number(cell.replace(",", ".")) for cell in distinct]
    for cell, value in zip(distinct, seconds, strict=True):
        if (value is None and not is_missing(cell)) or (value or 0) < 0:
            fault = f"{quoted(cell)} is not a number of seconds. Mend it, or give --column seconds="
            errors.add_all(cells.index[cells == cell], fault)
    return pd.Series(np.array(seconds, dtype=float)[codes], index=cells.index)


def in_time_order(votes: pd.DataFrame, name: str) -> pd.DataFrame:
    """Sort votes by any `time`, which decides which of a person's votes on an item is last."""
    if "time" not in votes:
        return votes
    cells, votes = votes["time"], votes.drop(columns="time")
    if (cells == "").all() or votes["annotator"].isna().all():
        return votes
    times = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    # A time taken, as 2400, is not the year 2400.
    if times.isna().any() or (cells.str.len() < len("20300131")).any():
        if (
            votes.assign(who=map_distinct(votes["annotator"], annotator_key))
            .duplicated(["item", "who"])
            .any()
        ):
            notice(f"{name}: not every time is like 2030-01-31 09:30, so the rows' order counts.")
        return votes
    return votes.iloc[times.argsort(kind="stable")]
