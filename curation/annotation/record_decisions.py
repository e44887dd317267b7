"""Add decisions to the record, one by one or from a table, and take them back."""

import getpass
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from curation.annotation.decision_tables import Wanted
from curation.annotation.sound_text import require_sound_text
from curation.core.columns import to_frame, to_records
from curation.core.errors import CurateError, join_names
from curation.core.messages import count, notice
from curation.core.schema import (
    CARRY_OVER,
    TEXT_COLUMNS,
    AddedTable,
    Decision,
    Retraction,
    arrow_schema,
)
from curation.core.text import clean
from curation.dataset.intake.apply import apply_plan
from curation.dataset.intake.delivery import Delivery, IntakeOptions
from curation.dataset.intake.plan import plan_intake
from curation.dataset.open_queue import disputed_decisions
from curation.dataset.state import State
from curation.dataset.votes.counting import locate, standing_decisions
from curation.workspace import Workspace
from curation.workspace.additions import Additions
from curation.workspace.record import copies_of
from curation.workspace.taken_tables import batches_of, tables_named, taken_tables

_SAID = ("verdict", "by", "why", *TEXT_COLUMNS)


def decider(by: str | None) -> str:
    try:
        return clean(by or "") or getpass.getuser()
    except (OSError, KeyError):
        raise CurateError("Say who decides, with --by NAME.") from None


def _by_item(lines: pd.DataFrame) -> Wanted:
    return dict(zip(lines.index, to_records(lines), strict=True))


def decision_lines(state: State, at: list[int], said: list[dict[str, Any]]) -> pd.DataFrame:
    """Return the decisions on some items as lines of the record, by the items' positions."""
    lines = to_frame(pa.Table.from_pylist(said, arrow_schema(Decision))).set_axis(at)
    items = state.items.take(at)
    lines = lines.drop(columns=["format", "id", "batch", "time", "order"])
    return lines.assign(item_id=items["id"].array, text_hash=items["text_hash"].array)


def filled_in(
    state: State, wanted: Wanted, by: str | None, why: str | None, earlier: Wanted
) -> pd.DataFrame:
    """Fill what decisions leave out: from an `earlier` line, or with the standing corrections."""
    standing, said = _by_item(state.decisions[state.decisions.index.isin([*wanted])]), {}
    for at, one in wanted.items():
        known = earlier.get(at) or {name: standing.get(at, {}).get(name) for name in TEXT_COLUMNS}
        said[at] = {name: known[name] for name in TEXT_COLUMNS} | one
        said[at]["by"] = decider(one.get("by") or by or known.get("by"))
        said[at]["why"] = (one.get("why") or why or "").strip() or known.get("why")
    return decision_lines(state, [*said], [*said.values()])


def _checked(state: State, lines: pd.DataFrame, text_is_sound: bool) -> pd.DataFrame:
    """Refuse to release corrupt text, say who is overruled, and mark what settles a dispute."""
    old = state.decisions.reindex(lines.index)
    if not text_is_sound:
        require_sound_text(state, lines)
    overruled = old[old["verdict"].notna() & (old["verdict"] != lines["verdict"])]
    if len(overruled):
        names = (
            lines["item_id"][overruled.index]
            + " ("
            + overruled["by"]
            + ": "
            + overruled["verdict"]
            + ")"
        )
        notice(f"This overrules the earlier decision on {join_names(names, 10)}.")
    disputed = disputed_decisions(state) if old["verdict"].notna().any() else lines.index[:0]
    others = overruled["by"].ne(lines["by"][overruled.index]) & overruled["carried_from"].isna()
    if opened := int((others & ~overruled.index.isin(disputed)).sum()):
        notice(f"Adjudicators now disagree on {count(opened, 'item')}, open until decided again.")
    return lines.assign(settles=np.where(lines.index.isin(disputed), True, np.array(None)))


def record_decisions(
    additions: Additions,
    state: State,
    wanted: Wanted,
    by: str | None,
    why: str | None,
    text_is_sound: bool = False,
) -> list[int]:
    """Add the decisions that change something or uphold a disputed one. Return their items."""
    lines = _checked(state, filled_in(state, wanted, by, why, {}), text_is_sound)
    old = state.decisions.reindex(lines.index)
    said = (to_records(side[[*_SAID, "carried_from"]]) for side in (old, lines))
    lines = lines[lines["settles"].notna() | np.array([a != b for a, b in zip(*said, strict=True)])]
    additions.add(Decision, lines)
    return lines.index.tolist()


def _taken_before(state: State, wanted: Wanted) -> Wanted:
    """Return the latest line from any table that says what each row does, even if it was undone."""
    stored = state.record
    lines = stored.decisions[
        stored.decisions["batch"].isin(batches_of(taken_tables(stored, False)))
    ]
    lines = state.carried.move(lines, "verdict")
    at = locate(lines, state.items, "verdict")
    return {
        one: line
        for one, line in zip(at.tolist(), to_records(lines), strict=True)
        if one in wanted and line["verdict"] == wanted[one]["verdict"]
    }


def record_table(
    additions: Additions,
    state: State,
    wanted: Wanted,
    table: Delivery,
    options: IntakeOptions,
    by: str | None,
    why: str | None,
    text_is_sound: bool,
) -> list[int]:
    """Add the new decisions of a `table`, whose rows are those `wanted`. Return their items."""
    earlier = {} if options.new_table else _taken_before(state, wanted)
    rows = filled_in(state, wanted, by, why, earlier).reset_index(names="item")
    plan = plan_intake(replace(table, rows=rows), state, options)
    if len(plan.append):
        new = plan.append.set_index("item")
        # A row that only repeats a line is placed beside it, and overrules nobody.
        is_fresh = new["time"].isna() if "time" in new else np.ones(len(new), bool)
        plan = replace(
            plan,
            append=new.assign(settles=_checked(state, new[is_fresh], text_is_sound)["settles"]),
        )
    apply_plan(plan, state, additions)
    return plan.append.index.tolist()


def last_lines(state: State, items: Collection[int]) -> pd.DataFrame:
    """Return what undoing takes back on some items: the latest decision, or a later carry-over."""
    live = state.record.live(state.record.decisions)
    live = live[live["for_pattern"].isna()]
    last = standing_decisions(live, state.items, state.twins)
    last = last[last.index.isin([*items])]
    # One carry-over has a line for each of the earlier texts.
    moves = live[(live["verdict"] == CARRY_OVER) & live["batch"].isin(last["batch"])]
    at = locate(moves, state.items, "verdict")
    texts = state.twins[last.index[last["verdict"] == CARRY_OVER]]
    moves = moves.set_axis(at)[(at >= 0) & np.isin(state.twins[at], texts)]
    return pd.concat([last[last["verdict"] != CARRY_OVER], moves])


def retract(additions: Additions, space: Workspace, ids: Collection[str]) -> list[str]:
    """Take back some decisions, and return the batch of that."""
    return additions.add(Retraction, copies_of(space, ids))


def undo_decisions(
    additions: Additions,
    space: Workspace,
    state: State,
    wanted: Wanted,
    file: str | None = None,
    version_of: str | None = None,
) -> list[int]:
    """Take back the last decision on some items, or those that a `file` last recorded."""
    lines, tables = last_lines(state, wanted), taken_tables(state.record, of_votes=False)
    every = state.carried.move(state.record.decisions, "verdict")
    every = every.set_axis(locate(every, state.items, "verdict"))
    every = every[every.index.isin([*wanted])]
    named = (
        tables_named(tables, version_of) if version_of else [t for t in tables if t.file == file]
    )
    if versions := [table for table in named if table.batches & {*every["batch"]}]:
        lines = state.record.live(every[every["batch"].isin(batches_of(versions))])
        lines = lines[lines["batch"].isin(lines["batch"][-1:])]
    elif file:  # It was not taken in as a table, or it is only a list of items.
        given = [wanted.get(at, {}).get("verdict") for at in lines.index]
        lines = lines.loc[
            [new in (None, old) for new, old in zip(given, lines["verdict"], strict=True)]
        ]
    if lines.empty and not file:
        for pattern in state.pattern_decisions["for_pattern"].reindex([*wanted]).dropna():
            raise CurateError(
                f"Only its pattern was decided. `curate decide --pattern {pattern} --undo` takes "
                "that back, and a decision on the item alone overrules it."
            )
    if lines.empty:
        names = join_names(state.items["id"].take([*wanted]), 3)
        own = " from this table" if file else ""
        raise CurateError(f"There is no decision{own} to undo on {names}. See `curate show ID`.")
    written = retract(additions, space, lines["id"])
    if versions:
        entry = {
            "file": file,
            "content": "",
            "round": "",
            "batches": sorted([*batches_of(versions), *written]),
        }
        additions.add(AddedTable, pd.DataFrame([entry]))
    return lines.index.tolist()
