"""Read a table of decisions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from curation.core.columns import to_list, to_records
from curation.core.errors import CurateError, RowErrors, join_names
from curation.core.labels import task_of_item
from curation.core.messages import count, notice
from curation.core.schema import TEXT_COLUMNS
from curation.core.text import clean, cleaner_of
from curation.dataset.former_items import former_items, has_letters, match_any_text
from curation.dataset.matching import NAMING_FIELDS
from curation.dataset.state import State
from curation.dataset.votes.cells import read_labels
from curation.tables import Table, find_columns, split_list
from curation.tables.headers import Columns, Fields
from curation.tables.votes.details import is_unset
from curation.tables.votes.rivals import require_own_label

FIELDS: Fields = {
    **NAMING_FIELDS,
    "verdict": ("decision", "final_label", "new_label", "corrected_label"),
    "label": (),
    "exclude": ("exclusion",),
    "by": ("who", "adjudicator", "decided_by"),
    "why": ("note", "notes", "comment", "rationale"),
    "reason": (),
    **{f"corrected_{name}": (f"new_{name}",) for name in TEXT_COLUMNS},
}
Wanted = dict[int, dict[str, Any]]
"""The decision to record on each item."""


def corrected_parts(item: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the corrected parts of an item's text, with None for one that is as imported."""
    given = dict(given)
    if strange := [name for name in given if name not in TEXT_COLUMNS]:
        raise CurateError(
            f"{join_names(strange)} cannot be corrected; {join_names(TEXT_COLUMNS)} can."
        )
    if isinstance(given.get("options"), str):
        given["options"] = split_list(given["options"], "|\n")
    text = {
        name: [*map(clean, new)] if name == "options" else cleaner_of(name)(new)
        for name, new in given.items()
    }
    for name in given:
        if not text[name] or not all(text[name]):
            raise CurateError(f"The corrected {name} is empty. Give its text.")
    if "options" in given and len(text["options"]) != len(item["options"] or ()):
        raise CurateError(f"{item['id']} has {len(item['options'] or ())} options. Give as many.")
    if "hypothesis" in given and "hypothesis" not in task_of_item(item).fields:
        raise CurateError(f"{item['id']} has no hypothesis. Correct another part.")
    return {name: None if text[name] == item[name] else text[name] for name in given}


def read_decisions(
    state: State, table: Table, source: str | None, columns: Columns | None, undo: bool
) -> tuple[Wanted, bool]:
    """Return a table's decisions, and whether it shows the text that was seen."""
    found = find_columns(table, FIELDS, columns)
    errors = RowErrors(table.name)
    by_letter = has_letters(table.column(found.get("verdict", found.get("label"))))
    at, has_text = match_any_text(
        table, found, state.items, former_items(state), source, errors, by_letter
    )
    if (is_former := at >= len(state.items)).any():
        old = join_names(map(str, table.cells.index[is_former]), 5)
        said = f"{table.name}: the text has changed or gone since it was decided, in row {old}"
        if is_former.all():
            raise CurateError(f"{said}. Give the text as it is now, or use --carry-over.")
        notice(f"{said}. Such rows are left out.")
        table, at = table.rows_where(~is_former), at[~is_former]
    # NA is what R writes for an empty cell.
    cells = {name: table.column(found.get(name)).replace("NA", "") for name in FIELDS}
    # An export has the source's `label` and the policy's `reason`, and they decide nothing.
    exported = {"status", "checks", "text_hash"} & {name.lower() for name in table.header}
    given = cells["verdict" if "verdict" in found or exported else "label"]
    deciding = found.keys() & ({"verdict", "exclude"} | (set() if exported else {"label"}))
    if not deciding and not undo:
        raise CurateError(
            f"{table.name} has no decision column. Add one that holds a label, broken or "
            "no_implicature, or name it with --column verdict=HEADER."
        )
    if "verdict" not in found and not exported and "label" in found.keys() - {*(columns or ())}:
        require_own_label(table, found["label"], found.values(), "label")
    excluded = ~cells["exclude"].map(is_unset).astype(bool)
    errors.add_all(
        given.index[excluded & (given != "")], "it has both a label and an exclusion. Keep one."
    )
    read = read_labels(given.mask(excluded, cells["exclude"]), at, state.items, None, errors)
    why = cells["why" if "why" in found or exported else "reason"]
    wanted: Wanted = {}
    first: dict[int, tuple[int, dict[str, Any]]] = {}
    rows = zip(
        table.rows,
        at.tolist(),
        to_records(state.items.take(np.maximum(at, 0))),
        to_list(read["label"].fillna(read["flag"])),
        to_records(pd.DataFrame({name: cells[f"corrected_{name}"] for name in TEXT_COLUMNS})),
        to_records(pd.DataFrame({"by": cells["by"], "why": why})),
        strict=True,
    )
    for row, position, item, verdict, text, who in rows:
        try:
            decision = {
                "verdict": verdict,
                **corrected_parts(item, {k: v for k, v in text.items() if v}),
            }
        except CurateError as error:
            errors.add(row, str(error))
            continue
        if position < 0 or (verdict is None and (deciding or not undo)):
            if verdict is None and any(decision.values()):
                errors.add(row, "it has corrected text but no decision. Add the label.")
            continue
        other, before = first.setdefault(state.twins[position], (row, decision))
        if before != decision:
            errors.add(row, f"row {other} decides the same text otherwise. Keep one of them.")
        elif other == row:
            wanted[position] = decision | who
    errors.check()
    if not wanted:
        raise CurateError(f"{table.name} holds no decisions: every one is empty. Fill some in.")
    if deciding and (skipped := int(read["blank"].sum())):
        notice(f"{table.name}: {count(skipped, 'row')} with no decision left as they are.")
    return wanted, has_text
