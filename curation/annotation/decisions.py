"""`curate decide`: an adjudicator's last word on an item."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from curation.annotation.carry_over import record_carry_over, work_for_all, work_for_item
from curation.annotation.decision_tables import FIELDS, corrected_parts, read_decisions
from curation.annotation.pattern_decisions import decide_pattern, take_back
from curation.annotation.record_decisions import (
    decider,
    record_decisions,
    record_table,
    undo_decisions,
)
from curation.core.columns import to_records, to_user_frame
from curation.core.errors import CurateError, quoted
from curation.core.labels import not_a_label, read_flag, task_of_item
from curation.core.schema import FLAGS, TEXT_COLUMNS
from curation.dataset.intake.delivery import Delivery, IntakeOptions
from curation.dataset.matching import find_item
from curation.dataset.open_queue import open_queue
from curation.dataset.patterns.members import CONFIRM, members_of
from curation.dataset.state import State, load_state
from curation.tables import TableSource, known_names, read_table
from curation.tables.headers import Columns
from curation.workspace import WorkspaceLike, open_workspace
from curation.workspace.additions import append


def decide(
    item: str | None = None,
    label: str | None = None,
    *,
    exclude: str | None = None,
    pattern: str | None = None,
    confirm: bool = False,
    carry_over: bool = False,
    near: bool = False,
    text_is_sound: bool = False,
    why: str | None = None,
    by: str | None = None,
    corrections: Mapping[str, str | Sequence[str]] | None = None,
    from_: TableSource | None = None,
    source: str | None = None,
    columns: Columns | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    undo: bool = False,
    version_of: str | None = None,
    new_table: bool = False,
    dry_run: bool = False,
    workspace: WorkspaceLike = ".",
) -> pd.DataFrame:
    """Give an item, a pattern, or each item in a table its final label or exclusion; or undo it.

    Args:
        item: An item's id or utterance.
        label: Its final label.
        exclude: `broken` or `no_implicature`, in place of a label.
        pattern: A pattern, in place of `item`. The verdict passes over members with their own
            decision or contrary votes, and a label also over those that are held.
        confirm: Whether each of the pattern's members keeps its label.
        carry_over: Whether to keep the work on the item's earlier text, or else take over that on
            its pair in another source. With no item, it covers every text that is nearly as it
            was, and the pairs of any `source`.
        near: Whether to carry work over from near pairs too, and not only from exact ones.
        text_is_sound: Whether a label may release text that a check takes for corrupt.
        why: A reason, which is recorded and never released.
        by: Who decides. By default, your login.
        corrections: New text, by field. An earlier decision's corrections are kept, and giving
            the imported text takes one back.
        from_: A table of decisions, in place of `item`.
        source: The source that the rows are about, where ids, texts or patterns are in several.
        columns: The header of each field's column, where it is not recognised. `""` means none.
        sheet: The sheet of a workbook.
        encoding: The file's code page, such as `cp1252`, where it is not UTF-8.
        undo: Whether to take back the item's decision, or those that the table last recorded.
        version_of: The name of an earlier file, of which the table is a new version.
        new_table: Whether every row is a new decision, however like an earlier one.
        dry_run: Whether to record nothing, and say what would change.
        workspace: The workspace's folder.

    Returns:
        Each item's `id`, whether its decision `changed`, and its `status`, `released_label` and
        `reason`, with the `previous_status` and the `previous_released_label`. A pattern's
        members come in a seeded order, with their `text` and why any was `passed_over`. A
        carry-over has each item's `text`, and the `from_id` and `from_text` of the work.

    Raises:
        CurateError: If an item or a label is unknown, or there is nothing to undo. Nothing is
            recorded then.

    Example:
        >>> decided = curation.decide("demo_answers:1", "no", by="simulated adjudicator")
        >>> decided.loc[0, ["status", "released_label"]].tolist()
        ['decided', 'no']
    """
    named = sum(one is not None for one in (item, pattern, from_))
    actions = sum(map(bool, (label or exclude, confirm, undo, carry_over)))
    faults = {
        "Name one item or one --pattern, or give a table with --from FILE.": named > 1
        or not (named or carry_over),
        "Text is corrected one item at a time, and not by --pattern.": pattern and corrections,
        "A pattern takes one of --label, --exclude, --confirm and --undo.": pattern is not None
        and (actions != 1 or carry_over),
        "--confirm goes with --pattern. Give one item its --label.": confirm and pattern is None,
        "--carry-over takes no table, verdict or new text.": carry_over
        and (actions > 1 or corrections or from_ is not None),
        "--near goes with --carry-over.": near and not carry_over,
        "A label, an exclusion or new text goes with one item, and no --undo.": (
            undo or from_ is not None
        )
        and (label or exclude or corrections),
        "Give either --version-of or --new-table, and only with --from FILE.": (
            version_of or new_table
        )
        and (from_ is None or (version_of and new_table)),
    }
    for fault in filter(faults.get, faults):
        raise CurateError(fault)
    space = open_workspace(workspace)
    with space.writing(dry_run), append(space, (state := load_state(space)).record, dry_run) as new:
        at = None if item is None else find_item(state.items, item)
        if carry_over:
            work = (
                work_for_all(state, source, near) if at is None else work_for_item(state, at, near)
            )
            rows = record_carry_over(new, state, work, by, why, text_is_sound)
        elif pattern is not None and undo:
            rows = take_back(new, space, state, pattern, source)
        elif pattern is not None:
            members = members_of(state, pattern, source)
            (row,) = to_records(state.items.take(members[:1]))
            verdict = CONFIRM if confirm else read_verdict(row, label, exclude, {})["verdict"]
            rows = decide_pattern(new, state, members, verdict, decider(by), why)
        else:
            table, how = None, IntakeOptions(version_of, new_table, names_round=False)
            if from_ is not None:
                known = known_names(FIELDS, columns)
                read = read_table(from_, known, sheet=sheet, encoding=encoding, columns=columns)
                wanted, has_text = read_decisions(state, read, source, columns, undo)
                table = Delivery(read.name, "", pd.DataFrame(), has_text)
            elif at is not None:
                (row,) = to_records(state.items.take([at]))
                wanted = {at: {} if undo else read_verdict(row, label, exclude, corrections or {})}
            if undo:
                changed = undo_decisions(
                    new, space, state, wanted, table.name if table else None, version_of
                )
            elif table:
                changed = record_table(new, state, wanted, table, how, by, why, text_is_sound)
            else:
                changed = record_decisions(new, state, wanted, by, why, text_is_sound)
            rows = pd.DataFrame({"changed": pd.Index([*wanted]).isin(changed)}, [*wanted])
    return _compared(state, state.with_record(new.record).outcomes, rows)


def _compared(state: State, after: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Give some rows, which are by position, their ids and their outcomes before and after."""
    result = state.items.loc[rows.index, ["id"]].join(rows["changed"])
    result = result.join(after[["status", "released_label", "reason"]])
    result = result.join(state.outcomes[["status", "released_label"]].add_prefix("previous_"))
    return result.join(rows.drop(columns="changed")).reset_index(drop=True)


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


def read_verdict(
    item: Mapping[str, Any],
    label: str | None,
    exclude: str | None,
    corrections: Mapping[str, str | Sequence[str]],
) -> dict[str, Any]:
    """Return what a decision on an item says: its `verdict`, and any corrected text."""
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
    return {"verdict": verdict, **corrected_parts(item, corrections)}
