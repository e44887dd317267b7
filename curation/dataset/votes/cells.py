"""The cells of a vote: its label, its flags, seconds, true or false."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from curation.core.columns import map_distinct, text_series, to_list
from curation.core.errors import CurateError, RowErrors, quoted
from curation.core.labels import (
    SAY_WHAT,
    is_missing,
    not_a_label,
    read_flag,
    translate,
    where_task,
)
from curation.core.messages import notice
from curation.core.schema import FLAGS
from curation.core.tasks.registry import ALL_LABELS, TASKS
from curation.core.text import annotator_key, fold, parse_number
from curation.dataset.votes.counting import Integers
from curation.sources.corpora.registry import CORPORA
from curation.tables import Table
from curation.tables.headers import NOTE_NAMES, Fields, split_list

DETAIL_FIELDS: Fields = {
    "flags": ("flag",),
    **dict.fromkeys(FLAGS, ()),
    "flags_offered": (),
    "note": NOTE_NAMES,
    "seconds": ("lead_time", "work_time_in_seconds"),
}
TIME_FIELD: Fields = {"time": ("timestamp", "created_at")}
_SAY_NONE = SAY_WHAT + " An answer that cannot be read is left empty, or given as --label 'TEXT='."
_THE_ITEMS = re.compile(r"gold|truth|original|raw|released|source|status|target")
_YES = ("true", "t", "1", "1.0", "yes", "y", "x", "✓", "✔")
_NO = ("false", "f", "0", "0.0", "no", "n", "none", "-")


def read_labels(
    cells: pd.Series,
    at: Integers,
    items: pd.DataFrame,
    meanings: Mapping[str, str] | None,
    errors: RowErrors,
    *,
    flags: Sequence[str] = FLAGS,
) -> pd.DataFrame:
    """Read each cell as a `label` (with the `raw_label` of a finer scale), a `flag`, or `blank`.

    `meanings` is None where the command has no --label to give them.
    """
    hint = "" if meanings is None else SAY_WHAT if flags else _SAY_NONE
    # A label is read once per source, but an option's text once per item.
    kinds = np.where(
        where_task(items, lambda task: task.has_options),
        items.index,
        -1 - pd.factorize(items["source"])[0],
    )
    codes = pd.factorize(cells)[0]
    case = pd.factorize(np.where(at >= 0, kinds[at], len(items)) * (len(cells) + 1) + codes)[0]
    first = np.unique(case, return_index=True)[1]
    shown = items.take(np.maximum(at[first], 0))
    about = (to_list(shown[name]) for name in ("source", "task", "options"))
    read: list[tuple[Any, ...]] = []
    faults = {}
    for cell, item, source, task, options in zip(cells.iloc[first], at[first], *about, strict=True):
        meant = translate(cell, meanings or {})
        scale = CORPORA[source].scale if source in CORPORA else {}
        raw = next((name for name in scale if fold(name) == fold(meant)), None)
        plain = TASKS[task].scheme.read(meant, options or ())
        label = plain or scale.get(raw or "")
        flag = read_flag(meant) if flags and not label else None
        blank = not label and is_missing(meant)
        if not (label or flag or blank or item < 0):
            faults[len(read)] = (
                not_a_label(cell, [*TASKS[task].scheme.labels_for(options), *flags]) + hint
            )
        read.append((label, raw, flag, blank, source if raw and not plain else None, source))
    for row in np.flatnonzero(np.isin(case, list(faults))).tolist():
        errors.add(cells.index[row], faults[case[row]])
    # "Yes" is on Circa's finer scale too, but was given on it only if the table uses the rest.
    finer = {row[4] for row in read}
    table = pd.DataFrame(
        {
            "label": text_series([row[0] for row in read]),
            "raw_label": text_series([row[1] if row[5] in finer else None for row in read]),
            "flag": text_series([row[2] for row in read]),
            "blank": [row[3] for row in read],
        }
    )
    return table.take(case).set_axis(cells.index)


def is_unset(cell: str) -> bool:
    return is_missing(cell) or cell.lower() in _NO


def read_truths(cells: pd.Series, errors: RowErrors) -> pd.Series:
    plain = cells.str.lower()
    for cell in plain.unique():
        if cell not in (*_YES, *_NO) and not is_missing(cell):
            errors.add_all(cells.index[plain == cell], f"{quoted(cell)} is not true or false.")
    return plain.isin(_YES)


def read_flag_bits(
    cells: Mapping[str, pd.Series], as_label: pd.Series, errors: RowErrors
) -> pd.Series:
    """Read the flags as a bit for each, however the table gives it."""
    listed = cells["flags"]
    named: dict[str, list[str]] = {flag: [] for flag in FLAGS}
    for cell in listed.unique():
        for part in split_list(cell, "|;,+\n"):
            if flag := read_flag(part):
                named[flag].append(cell)
            elif not is_unset(part):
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
    seconds = [parse_number(cell.replace(",", ".")) for cell in distinct]
    for cell, value in zip(distinct, seconds, strict=True):
        if (value is None and not is_missing(cell)) or (value or 0) < 0:
            fault = f"{quoted(cell)} is not a number of seconds. Mend it, or give --column seconds="
            errors.add_all(cells.index[cells == cell], fault)
    return pd.Series(np.array(seconds, dtype=float)[codes], index=cells.index)


def answer_as(table: Table, found: dict[str, int], field: str) -> None:
    """Read `answer` as the `field` beside an id and no question, as in `item, worker, answer`."""
    alone = {"item_id", "utterance"} <= found.keys() and "question" not in found
    if alone and fold(table.header[found["utterance"]]) in ("answer", "response"):
        found[field] = found.pop("utterance")


def require_no_rival(
    table: Table, found: Mapping[str, int], field: str, named: Collection[str]
) -> None:
    """Ask which column to read, if a plain `label` may be the item's and another has labels."""
    if field not in found or field in named or fold(table.header[found[field]]) != "label":
        return
    own = table.column(found[field])
    for name, at in table.other_columns(found.values()).items():
        cells = table.column(at).head(1000)
        filled = [fold(cell) for cell in cells if not is_missing(cell)]
        labels = sum(cell in ALL_LABELS or cell in FLAGS for cell in filled) > 0.8 * len(filled)
        if labels and not _THE_ITEMS.search(fold(name)) and not cells.equals(own.head(1000)):
            raise CurateError(
                f'{table.name}: the columns "label" and {quoted(name)} both hold labels. '
                f"Say which to read, with --column {field}=HEADER."
            )


def in_time_order(votes: pd.DataFrame, cells: pd.Series, name: str) -> pd.DataFrame:
    """Sort votes by their times, which decide which of a person's votes on an item is last."""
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
