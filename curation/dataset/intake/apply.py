"""Carry out the plans for some deliveries, or show what they would change."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from curation.core.errors import CurateError
from curation.core.messages import notice
from curation.core.schema import AddedTable, Decision, Judgment, SetAside
from curation.dataset.intake import reports
from curation.dataset.intake.arrival import in_round
from curation.dataset.intake.delivery import Delivery, IntakeOptions, Plan
from curation.dataset.intake.matches import repeats, voter_and_text
from curation.dataset.intake.plan import plan_intake
from curation.dataset.state import State
from curation.workspace.additions import Additions, append
from curation.workspace.paths import Workspace
from curation.workspace.taken_tables import taken_tables


def apply_plan(plan: Plan, state: State, additions: Additions) -> None:
    """Add a plan's lines, or raise its question."""
    if plan.question:
        raise CurateError(plan.question)
    if plan.round and len(plan.append):
        votes, ranks = in_round(plan.append, plan.round), repeats(plan.append)
        written = additions.add(Judgment, votes, ranks)
        reports.report_repeats(votes[ranks > 0])
        known = filter(None, state.record.judgments.distinct("annotator"))
        reports.report_alike_names(votes["annotator"].dropna().unique(), known, state.settings)
    else:
        written = additions.add(Decision, plan.append)
    additions.add(SetAside, plan.set_aside)
    written += additions.retract(plan.retract)
    if plan.table and (batches := {*plan.table["batches"], *written}):
        entry = plan.table | {"batches": sorted(batches)}
        entry["content"] = entry["content"] or written[0]
        beside = None if entry["beside"] is None else frozenset(entry["beside"])
        held = ((t.file, t.batches, t.beside) for t in taken_tables(state.record, bool(plan.round)))
        if (plan.table["file"], frozenset(batches), beside) not in held:
            additions.add(AddedTable, pd.DataFrame([entry]))
    for said in plan.notices:
        notice(said)


def take_in(
    space: Workspace,
    state: State,
    deliveries: Iterable[Delivery],
    options: IntakeOptions,
    dry_run: bool = False,
) -> tuple[list[Plan], Additions]:
    """Record some deliveries in turn, all or none. Unless `dry_run`, the caller holds the lock."""
    plans: list[tuple[str, Plan]] = []
    with append(space, state.record, dry_run) as additions:
        for delivery in deliveries:
            state = state.with_record(additions.record) if plans else state
            plan = plan_intake(delivery, state, options)
            if delivery.tasks is None:
                plan = replace(plan, question=plan.question or _clash(delivery.name, plan, plans))
            apply_plan(plan, state, additions)
            if len(plan.append) and len(state.record.former_texts):
                votes = state.carried.move(plan.append, "label")
                reports.report_earlier_texts(delivery.name, votes, state.items)
            plans.append((delivery.name, plan))
    return [plan for _, plan in plans], additions


def _clash(name: str, plan: Plan, earlier: list[tuple[str, Plan]]) -> str | None:
    """Ask about files that disagree on what a person answered, since they are in no order."""
    for other_name, other in earlier:
        if len(plan.append) and len(other.append) and other.table:
            sides = (plan.append, other.append)
            ours, theirs = (
                side.assign(who=who, flags=side["flags"].astype(str)).drop_duplicates(
                    "who", keep="last"
                )
                for side, who in zip(sides, voter_and_text(*sides), strict=True)
            )
            same = ours.merge(theirs[["who", "label", "flags"]].assign(is_same=True), how="left")
            for row in same[same["who"].isin(theirs["who"]) & same["is_same"].isna()].itertuples():
                return (
                    f"{other_name}, {name}: {row.annotator} has two votes on {row.item_id}. If "
                    "they are two people's, correct the annotator column; if not, pull the files "
                    "one at a time, the newer last."
                )
    return None
