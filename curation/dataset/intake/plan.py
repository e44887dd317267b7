"""Plan what a delivery of votes or decisions does to the record. No I/O."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from curation.core.columns import from_categorical
from curation.core.messages import count
from curation.dataset.intake import questions, reports
from curation.dataset.intake.arrival import Arrival
from curation.dataset.intake.delivery import Delivery, IntakeOptions, Plan
from curation.dataset.intake.edits import plan_edits
from curation.dataset.intake.matches import Mask
from curation.dataset.state import State
from curation.workspace.taken_tables import TakenTable, batches_of


def plan_intake(delivery: Delivery, state: State, options: IntakeOptions) -> Plan:
    """Return what to append and to retract, or else the question to ask."""
    if delivery.tasks is not None:
        return plan_edits(delivery, delivery.tasks, state.record)
    one, size = _arrival(delivery, state, options), len(delivery.rows)
    is_first = one.lines.empty and not (one.namesakes or options.version_of)
    if not is_first and (copied := _copied_table(one)):
        said = (
            f"{delivery.name} holds the same as {copied.file}, which was added. If it is new "
            "work, give --new-table."
        )
        return Plan(copied.round, counts=Counter(unchanged=size), notices=[said])
    for ask in (questions.upstream_copies, *(() if is_first else questions.QUESTIONS)):
        for doubt, remedy in ask(one):
            return Plan(question=f"{delivery.name}: {doubt} Nothing was changed. {remedy}")
    if not is_first:
        return _plan_changes(one)
    is_own_batch = delivery.round not in state.record.round_names and one.of_votes
    table = _table(one, delivery.round, [], None if is_own_batch else one.content(delivery.round))
    return Plan(delivery.round, delivery.rows, table=table, counts=Counter(new=size))


def _arrival(delivery: Delivery, state: State, options: IntakeOptions) -> Arrival:
    """Set a table beside the record. Old ids and letters are compared with lines as written."""
    one = Arrival(delivery, state, options, state.carried)
    if delivery.has_text or (plain := state.carried.keeping_names()) is state.carried:
        return one
    as_written = replace(one, carried=plain)
    is_old = as_written.on_other_text.any() or any(questions.other_text(as_written))
    return as_written if is_old else one


def _copied_table(one: Arrival) -> TakenTable | None:
    """Return the table that had just these rows, under another name, if they all still stand."""
    same, live = one.same, one.is_live & one.rivals
    if one.versions or not same.whole.rows_in(live).all() or questions.changed_since(one).any():
        return None
    parts = ((table, one.lines_of(table) & live) for table in one.tables)
    return next((t for t, own in parts if same.whole.are_the_same(one.every_row, own)), None)


def _table(
    one: Arrival, round: str, versions: list[TakenTable], content: str | None
) -> dict[str, Any]:
    others = [t for t in one.tables if t.beside is not None and t not in versions]
    has_unnamed = one.rows["annotator"].isna().any()
    return {
        "file": one.delivery.name,
        "round": round,
        "content": content,
        "batches": batches_of(versions),
        "beside": sorted(min(table.batches) for table in others) if has_unnamed else None,
    }


def _retracted(one: Arrival) -> Mask:
    same, options = one.same, one.options
    lines = one.differences[1] & bool(options.replace or options.version_of)
    if options.replace:
        theirs = same.person.lines_in() & same.is_named[1] & one.lines_in(one.round)
        lines |= theirs & ~one.own & ~same.whole.lines_in()
    return np.asarray((lines | one.rejected) & one.is_live)


def _plan_changes(one: Arrival) -> Plan:
    same, line, retracted = one.same, one.repeated_lines, _retracted(one)
    is_copy = (line >= 0) & (np.append(same.whole.lines, -1)[line] == same.whole.rows)
    is_copy &= ~np.append(one.own, False)[line]
    # A copy is written only so that it outlasts a correction of the table that had it first.
    is_needless = is_copy & ~np.append(one.lines_of(*one.tables), False)[line]
    new = one.differences[0] & ~is_needless & np.append(one.is_live, True)[line]
    lines, is_lost = one.placed(new, is_copy), bool(new.any() and one.unchanged and one.of_votes)
    if is_lost:  # As from a torn file. Votes that came after the table stay the later ones.
        lines = lines.assign(time=one.unchanged[0].time, order=np.nan)
    agrees, standing = one.agree_with(one.counts)
    changes = new & one.is_last & (standing >= 0) & ~agrees & (line < 0) & (not is_lost)
    edited = new & ~is_copy & same.voter.rows_in(one.is_live & one.lines_in(one.round))
    edited &= same.is_named[0]
    counts = Counter(edited=int(edited.sum()), deleted=int(retracted.sum()))
    counts["new"] = int((new & ~is_copy & ~edited).sum())
    counts["unchanged"] = len(one.rows) - counts["new"] - counts["edited"]
    table = None
    if new.any() or retracted.any() or one.options.version_of or one.options.new_table:
        table = _table(one, one.round, one.versions, one.content(one.round))
    before = from_categorical(one.lines.take(standing[changes]))
    gone = from_categorical(one.lines[retracted])
    notices = [
        *reports.overridden(one.delivery.name, before, one.rows[changes], one.of_votes),
        *reports.retracted(one.delivery.name, gone[~gone["id"].isin(before["id"])]),
        *_passed_over(one, ~new & ~agrees),
    ]
    return Plan(one.round, lines, gone["id"].tolist(), table=table, counts=counts, notices=notices)


def _passed_over(one: Arrival, without_effect: Mask) -> Iterator[str]:
    name = one.delivery.name
    if one.on_other_text.any():
        yield (
            f"{name}: {questions.describe(one, one.on_other_text)} was taken in when the id had "
            "other text. It stays with that text."
        )
    if lack := questions.lacking(one):
        yield f"{name}: {lack} They still count."
    if overruled := int((without_effect & one.is_last & ~one.on_other_text).sum()):
        yield (
            f"{name}: {count(overruled, 'row')} left out, as taken in before and since changed "
            "or undone."
        )
