"""`curate decide`: an adjudicator's last word on an item."""

import getpass
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from curation.annotation.open_queue import open_queue
from curation.core.columns import to_list, to_records, to_user_frame
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.labels import not_a_label, read_flag, task_of_item
from curation.core.messages import count, notice
from curation.core.schema import FLAGS, TEXT_COLUMNS, Decision, Retraction
from curation.core.text import clean, cleaner_of
from curation.dataset.matching import NAMING_FIELDS, find_item, match_rows
from curation.dataset.state import State, load_state
from curation.dataset.votes.cells import read_labels
from curation.tables import Table, TableSource, find_columns, known_names, read_table, split_list
from curation.tables.headers import Columns, Fields
from curation.tables.votes.details import is_unset
from curation.tables.votes.rivals import require_own_label
from curation.workspace import Workspace, WorkspaceLike, open_workspace, record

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


def decide(
    item: str | None = None,
    label: str | None = None,
    *,
    exclude: str | None = None,
    why: str | None = None,
    by: str | None = None,
    corrections: Mapping[str, str | Sequence[str]] | None = None,
    from_: TableSource | None = None,
    source: str | None = None,
    columns: Columns | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    undo: bool = False,
    workspace: WorkspaceLike = ".",
) -> pd.DataFrame:
    """Give one item, or each in a table, its final label or exclusion; or undo that.

    Args:
        item: An item's id or utterance.
        label: Its final label.
        exclude: `broken` or `no_implicature`, in place of a label.
        why: A reason, which is recorded and never released.
        by: Who decides. By default, your login.
        corrections: New text, by field.
        from_: A table of decisions, in place of `item`.
        source: The source that the rows are about, where ids or texts could be in several.
        columns: The header of each field's column, where it is not recognised. `""` means none.
        sheet: The sheet of a workbook.
        encoding: The file's encoding, where the guess is wrong.
        undo: Whether to take back the decisions that stand on these items.
        workspace: The workspace's folder.

    Returns:
        Each item's `id`, whether its decision `changed`, and its `status`, `released_label` and
        `reason`.

    Raises:
        CurateError: If an item or a label is unknown, or there is nothing to undo. Nothing is
            recorded then.

    Example:
        >>> decided = curation.decide("demo_answers:1", "no", by="simulated adjudicator")
        >>> decided.loc[0, ["status", "released_label"]].tolist()
        ['decided', 'no']
    """
    if (item is None) == (from_ is None):
        raise CurateError("Name one item, or give a table of decisions with --from FILE.")
    if (undo or item is None) and (label or exclude or corrections):
        raise CurateError("A label, an exclusion or new text goes with one item, and no --undo.")
    space = open_workspace(workspace)
    with space.writing():
        state = load_state(space)
        if from_ is not None:
            table = read_table(
                from_, known_names(FIELDS, columns), sheet=sheet, encoding=encoding, columns=columns
            )
            wanted = _from_table(state, table, source, columns, undo)
        else:
            at = find_item(state.items, item or "")
            wanted = {
                at: {} if undo else _from_options(state, at, label, exclude, corrections or {})
            }
        changed = _undo(space, state, wanted) if undo else _record(space, state, wanted, by, why)
        after = state.with_lines(
            decisions=record.read_lines_of(space, Decision),
            retractions=record.read_lines_of(space, Retraction),
        )
    result = after.outcomes.loc[list(wanted), ["status", "released_label", "reason"]]
    result.insert(0, "changed", result.index.isin(changed))
    result.insert(0, "id", state.items["id"])
    return result.reset_index(drop=True)


def open_items(*, source: str | None = None, workspace: WorkspaceLike = ".") -> pd.DataFrame:
    """List the items that wait for a decision, with one item for each text.

    Args:
        source: The source to list. By default, all.
        workspace: The workspace's folder.

    Returns:
        Each item's `id`, `status`, `why` it is open, and its text.

    Raises:
        CurateError: If the source is unknown.

    Example:
        >>> curation.open_items().loc[0, "why"]
        'No rule can settle it.'
    """
    state = load_state(workspace)
    why = open_queue(state)
    items = state.items.loc[why.index].assign(status=state.outcomes["status"], why=why)
    return to_user_frame(
        items.loc[items["source"].isin(state.names(source)), ["id", "status", "why", *TEXT_COLUMNS]]
    )


def _from_options(
    state: State,
    at: int,
    label: str | None,
    exclude: str | None,
    corrections: Mapping[str, str | Sequence[str]],
) -> dict[str, Any]:
    item = to_records(state.items.loc[[at]])[0]
    if (label is None) == (exclude is None):
        raise CurateError(f"Give either --label, or --exclude with {' or '.join(FLAGS)}.")
    options = item["options"] or ()
    verdict = read_flag(label or exclude or "") or task_of_item(item).scheme.read(
        label or "", options
    )
    if verdict is None and label is None:
        raise CurateError(f"{quoted(exclude or '')} is no exclusion. Use {' or '.join(FLAGS)}.")
    if verdict is None:
        raise CurateError(not_a_label(label or "", task_of_item(item).scheme.labels_for(options)))
    return {"verdict": verdict, **_corrected(item, corrections)}


def _corrected(item: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parts of the text that the corrections change."""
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
    return {name: text[name] for name in given if text[name] != item[name]}


def _from_table(
    state: State, table: Table, source: str | None, columns: Columns | None, undo: bool
) -> Wanted:
    found = find_columns(table, FIELDS, columns)
    errors = RowErrors(table.name)
    at = match_rows(table, found, state.items, source, errors)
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
                **_corrected(item, {k: v for k, v in text.items() if v}),
            }
        except CurateError as error:
            errors.add(row, str(error))
            continue
        if position < 0 or (verdict is None and (deciding or not undo)):
            if verdict is None and len(decision) > 1:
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
    if skipped := int(read["blank"].sum()) * bool(deciding):
        notice(f"{table.name}: {count(skipped, 'row')} with no decision left as they are.")
    return wanted


def _record(
    space: Workspace, state: State, wanted: Wanted, by: str | None, why: str | None
) -> list[int]:
    standing = dict(zip(state.decisions.index, to_records(state.decisions), strict=True))
    ids, hashes = (state.items[name].take(list(wanted)).tolist() for name in ("id", "text_hash"))
    lines, corrupt = {}, set(state.holds["item"][state.holds["check"] == "corrupt_text"])
    for (at, decision), item_id, text_hash in zip(wanted.items(), ids, hashes, strict=True):
        line = dict.fromkeys(TEXT_COLUMNS) | decision
        line["by"] = clean(decision.get("by") or by or "") or _login()
        line["why"] = (decision.get("why") or why or "").strip() or None
        before = standing.get(at, {})
        if dropped := [name for name in TEXT_COLUMNS if before.get(name) and not line[name]]:
            notice(
                f"{item_id}: an earlier decision corrected the {join_names(dropped)}, and this one "
                "brings the old text back. To keep the correction, give it again."
            )
        if at in corrupt and line["verdict"] not in FLAGS and not any(map(line.get, TEXT_COLUMNS)):
            notice(
                f"{item_id} will be released with corrupt text. To correct that, decide it again "
                "with --question, --utterance or the like."
            )
        if any(before.get(name) != value for name, value in line.items()):
            lines[at] = line | {"item_id": item_id, "text_hash": text_hash}
    with record.append(space, state.record) as additions:
        additions.add(Decision, pd.DataFrame(list(lines.values())))
    return list(lines)


def _undo(space: Workspace, state: State, wanted: Wanted) -> list[int]:
    standing = state.decisions["id"][state.decisions.index.isin(list(wanted))]
    if standing.empty:
        names = join_names(state.items["id"].take(list(wanted)), 3)
        raise CurateError(f"There is no decision to undo on {names}. See `curate show ID`.")
    with record.append(space, state.record) as additions:
        additions.retract(standing.unique())
    return standing.index.tolist()


def _login() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        raise CurateError("Say who decides, with --by NAME.") from None
