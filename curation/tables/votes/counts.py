"""Columns that count the votes for each label."""

from collections.abc import Sequence

import numpy as np

from curation.core.columns import map_distinct
from curation.core.errors import CurateError, RowErrors, quoted
from curation.core.labels import is_missing
from curation.core.tasks.registry import ALL_LABELS
from curation.core.text import fold, label_key
from curation.tables.table import Table
from curation.tables.votes.columns import Column

MOST_VOTES = 50_000_000
_LABEL_WORDS = {
    *(label for label in ALL_LABELS if len(label) > 1),
    "positive", "negative", "pos", "neg", "true", "false", "low", "medium", "high", "maybe",
    "unsure", "uncertain", "agree", "disagree", "good", "bad", "present", "absent",
}  # fmt: skip


def why_counts(columns: Sequence[Column], labels: Sequence[str]) -> str | None:
    """Say why some columns could be counts as well as annotators' ratings, if they could."""
    if len(columns) < 2 or all(column.is_person for column in columns):
        return None
    if not all(key.isdigit() and len(key) < 10 for column in columns for key in column.uses):
        return None
    cells = np.nan_to_num(np.column_stack([column.numbers for column in columns]))
    known, sums = _LABEL_WORDS | {*map(fold, labels)}, cells.sum(axis=1)
    # Letters and digits name annotators as often as labels, so the cells must look the part.
    like_counts = any("0" in column.uses for column in columns) and cells.max() > 1
    named = sum(column.name.rpartition("_")[2] in known for column in columns) >= 2
    if named or (like_counts and all(len(column.name) == 1 for column in columns)):
        return "their headers look like labels"
    if len(sums) > 1 and max(len({*sums[:-1]}), len({*sums}) - (len(sums) > 3)) == 1:
        return f"every row adds up to {sums[0]:g}"
    # Annotators' ratings rise and fall together. A vote for one label is a vote against the rest.
    together = sums.var() / max(cells.var(axis=0).sum(), 1e-9)
    mostly_empty = (cells == 0).mean() >= 0.45 and cells.max() > 2
    if like_counts and together < (1 if mostly_empty else 0.5):
        return "one is high where the others are low"
    return None


def rise_together(cells: np.ndarray) -> bool:
    """Tell whether the columns of some numbers look like ratings of the rows, and not counts."""
    filled = np.nan_to_num(cells - np.nanmean(cells, axis=0))
    has_one_sum = len({*np.nansum(cells, axis=1)}) == 1
    return not has_one_sum and bool(filled.sum(axis=1).var() > filled.var(axis=0).sum())


def without_totals(columns: Sequence[Column]) -> list[Column]:
    """Leave out a column that is the sum of two or more others on every row."""
    if len(columns) < 3:
        return list(columns)
    cells = np.nan_to_num(np.column_stack([column.numbers for column in columns]))
    is_total = (2 * cells == cells.sum(axis=1, keepdims=True)).all(axis=0)
    return [column for column, total in zip(columns, is_total, strict=True) if not total]


def read_counts(table: Table, columns: Sequence[int]) -> np.ndarray:
    """Return the counts in some columns, with a row for each column."""
    errors, counts = RowErrors(table.name), []
    for at in columns:
        cells = table.column(at)
        keys = map_distinct(cells, lambda cell: "0" if is_missing(cell) else label_key(cell))
        is_count = keys.str.fullmatch(r"[0-9]{1,9}")
        for row, cell in cells[~is_count].items():
            errors.add(
                int(str(row)),
                f"{quoted(cell)} under {quoted(table.header[at])} is not a count. Mend it, or "
                "leave the column out with --ignore HEADER.",
            )
        counts.append(keys.where(is_count, "0").astype("int64").to_numpy())
    errors.check()
    if (found := np.array(counts)).sum() > MOST_VOTES:
        raise CurateError(
            f"{table.name} has over {MOST_VOTES:,} votes. Leave out what is not a count, with "
            "--ignore HEADER."
        )
    return found
