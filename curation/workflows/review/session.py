"""A workspace that stays loaded, so that a verdict costs the same however many items it has."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from curation.annotation.carry_over import record_carry_over, work_for_item
from curation.annotation.decisions import read_verdict
from curation.annotation.pattern_decisions import decide_pattern, take_back
from curation.annotation.record_decisions import (
    decider,
    filled_in,
    last_lines,
    record_decisions,
    retract,
)
from curation.annotation.sound_text import require_sound_text
from curation.core.columns import positions, text_series, to_records
from curation.core.errors import CurateError, quoted
from curation.core.messages import count
from curation.core.schema import CARRY_OVER, Decision
from curation.core.text import digest
from curation.dataset.part import Part
from curation.dataset.patterns.members import CONFIRM, members_of
from curation.dataset.state import State, load_state
from curation.dataset.votes.counting import Integers
from curation.ranking.queue import Ranking
from curation.workflows.review.history import Action, Tab
from curation.workflows.review.patterns import PatternQueue, is_pattern, pattern_of, pattern_version
from curation.workflows.review.queues import Filters, Queues
from curation.workflows.review.views import Json, item_of, rows_of, version_of
from curation.workspace import Workspace, record
from curation.workspace.additions import Additions, append

_CHANGED = "A vote, a decision or the text has changed since it was shown. Look again."
_OVERTAKEN = "Something else has been done since. Look at what Undo now says."


class ChangedError(CurateError):
    """What a verdict is about has changed since it was shown."""


class Session:
    """Nothing here is safe across threads. Items go by their position in `ranking.state`."""

    def __init__(self, space: Workspace, by: str | None, learns: bool = True) -> None:
        self.space, self._by, self._learns = space, by, learns
        self.stamp = ""
        """Of the files as they were last read or written. It changes whenever they do."""
        self.tab = Tab()
        """The one whose request is being answered."""
        self.refresh()

    def _stamp_now(self) -> str:
        space, facts = self.space, []
        files = [*space.raw.glob("*/*"), *space.annotations.rglob("*.jsonl"), space.settings]
        for path in sorted([*files, *space.predictions.glob("*.parquet")]):
            with suppress(FileNotFoundError):
                facts.append(
                    (path, (found := path.stat()).st_mtime_ns, found.st_size, found.st_ino)
                )
        return digest(ascii(facts))

    def refresh(self) -> None:
        """Load the workspace anew if anything else has changed it."""
        if (stamp := self._stamp_now()) != self.stamp:
            self.stamp = ""
            for large in (
                "ranking",
                "queues",
                "patterns",
                "_record",
            ):  # Two copies may not fit in memory.
                vars(self).pop(large, None)
            state = load_state(self.space)
            self.ranking = Ranking(self.space, state, state.names(None), self._learns)
            self.queues, self._record, self.stamp = Queues(self.ranking), state.record, stamp

    @cached_property
    def patterns(self) -> PatternQueue:
        is_as_loaded = self._record is self.ranking.state.record
        return PatternQueue(self.ranking.state if is_as_loaded else self.state)

    @property
    def state(self) -> State:
        """Return the whole workspace with the page's decisions, which is slow to work out."""
        return replace(self.ranking.state, record=self._record)

    def find(self, ids: Sequence[str]) -> Integers:
        every = self.ranking.state.items["id"]
        # Comparing with one id is far quicker than making a lookup of them all.
        found = (
            np.flatnonzero(every == ids[0]) if len(ids) == 1 else positions(text_series(ids), every)
        )
        if len(found) < len(ids) or (found < 0).any():
            lost = ids[int(found.argmin()) if len(found) else 0]
            raise ChangedError(f"There is no item {quoted(lost)} here.")
        return found

    def select(self, filters: Filters) -> Integers:
        decisions = self._record.live(self._record.decisions)
        if filters.words:
            decisions = self.ranking.state.carried.move(decisions, "verdict")
        return self.queues.select(filters, decisions)

    def _part(self, places: Integers) -> Part:
        return Part.of(self.ranking.state, self._record, places)

    def rows(self, places: Integers) -> list[Json]:
        return rows_of(self.ranking, self._part(places), places) if len(places) else []

    def item(self, item_id: str) -> Json:
        return item_of(self.ranking, self._part(places := self.find([item_id])), int(places[0]))

    def _members(self, name: str) -> Integers:
        if name not in self.patterns.rows:
            raise ChangedError(f"There is no pattern {quoted(name)} here.")
        source, _, pattern = name.partition("/")
        return members_of(self.ranking.state, pattern, source)

    def pattern(self, name: str, shown: int) -> Json:
        part = self._part(members := self._members(name))
        self.patterns.update(name, part)
        return pattern_of(self.ranking, part, members, self.patterns.rows[name], shown)

    def version(self, ids: Sequence[str]) -> str:
        return version_of(self._part(self.find(ids)))

    def _places(self, names: Sequence[str]) -> Integers:
        return self._members(names[0]) if is_pattern(names[0]) else self.find(names)

    @contextmanager
    def _changing(
        self, names: Sequence[str], version: str | None, what: str | None
    ) -> Iterator[tuple[Additions, Part, Integers]]:
        """Yield some items, or a pattern's, as they are on disk, if they still have a `version`.

        What the block adds is written, and becomes an action that can be undone if it has a `what`.
        """
        with self.space.writing():
            self.refresh()
            part, before = self._part(places := self._places(names)), self._record
            now = pattern_version(part) if is_pattern(names[0]) else version_of(part)
            if version not in (None, now):
                raise ChangedError(_CHANGED)
            with append(self.space, before) as additions:
                yield additions, part, part.at(places)
            self._record = part.with_lines(**record.read_decisions(self.space)).record
            self.stamp = self._stamp_now()
        action = Action.between(what or "", names[0], before, self._record)
        if action and what:
            self.tab.actions.append(action)
        if action and (pd.concat([action.made, action.taken_back])["verdict"] == CARRY_OVER).any():
            self.stamp = ""  # Votes have moved, which a part does not follow.
            return self.refresh()
        self.queues.update(part := self._part(places))
        if is_pattern(names[0]):
            self.patterns.update(names[0], part)
        return None

    def decide_pattern(self, name: str, version: str, verdict: str, why: str | None) -> int:
        """Record a verdict on a pattern, and return how many of its items that changes."""
        with self._changing([name], version, f"{verdict} on {name}") as (additions, part, at):
            if verdict != CONFIRM:
                (item,) = to_records(part.items.take(at[:1]))
                verdict = read_verdict(item, verdict, None, {})["verdict"]
            rows = decide_pattern(additions, part, at, verdict, decider(self._by), why)
            if rows["passed_over"].notna().all():
                reasons = " or ".join(rows["passed_over"].unique())
                raise CurateError(f"That verdict covers no item, since each {reasons}.")
        return int(rows["changed"].sum())

    def decide(
        self,
        ids: Sequence[str],
        version: str,
        verdict: str | None,
        why: str | None = None,
        corrections: Mapping[str, str] | None = None,
        text_is_sound: bool = False,
    ) -> int:
        """Record a verdict on some items, or with None each one's own label. Return how many."""
        name = "the carry-over" if verdict == CARRY_OVER else verdict or "confirming"
        what = f"{name} on {count(len(ids), 'item') if ids[1:] else ids[0]}"
        with self._changing(ids, version, what) as (additions, part, at):
            if verdict == CARRY_OVER:
                work = work_for_item(state := self.state, int(part.places[at[0]]), near=True)
                return len(record_carry_over(additions, state, work, self._by, why, text_is_sound))
            wanted = _verdicts(part, at, verdict, corrections or {})
            return len(record_decisions(additions, part, wanted, self._by, why, text_is_sound))

    def take_back(self, names: Sequence[str], version: str) -> int:
        """Take back the last thing that was decided on a pattern or some items. Return how many."""
        what = f"taking back {count(len(names), 'item') if names[1:] else names[0]}"
        with self._changing(names, version, what) as (additions, part, at):
            if is_pattern(names[0]):
                source, _, pattern = names[0].partition("/")
                return len(take_back(additions, self.space, part, pattern, source))
            retract(additions, self.space, ids := _last_batch(part, at)["id"].unique().tolist())
            return len(ids)

    def undo(self, number: int) -> Action:
        """Undo the last action, if it has this number: its own lines, whatever has come since."""
        if not self.tab.actions or (action := self.tab.actions[-1]).number != number:
            raise ChangedError(_OVERTAKEN)
        here = self.ranking.state.items["id"]
        names = [action.shown] if is_pattern(action.shown) else [*here[here.isin(action.item_ids)]]
        with self._changing(names or [here[0]], None, None) as (additions, _, _):
            retract(additions, self.space, self._record.live(action.made)["id"])
            # A decision that comes back has its own time, so that it overrules nothing later.
            additions.add(Decision, action.taken_back.drop(columns=["format", "id", "batch"]))
        return self.tab.actions.pop()

    def preview(self, ids: Sequence[str], verdict: str | None, undo: bool) -> list[Json]:
        """Count what a verdict on some items, or taking theirs back, would make of them."""
        part = self._part(places := self.find(ids))
        if undo:
            lines, last = part.record.decisions, _last_batch(part, part.at(places))
            after = part.with_lines(decisions=lines[~lines["id"].isin(last["id"])]).outcomes
        else:
            wanted = _verdicts(part, part.at(places), verdict, {})
            require_sound_text(part, filled_in(part, wanted, self._by, None, {}))
            by_text = {part.twins[at]: one["verdict"] for at, one in wanted.items()}
            verdicts = text_series([by_text[text] for text in part.twins])
            after = part.outcomes_with(verdicts=verdicts)
        changes = Counter(zip(_described(part.outcomes), _described(after), strict=True))
        return [
            {"before": was, "after": now, "items": n} for (was, now), n in changes.most_common()
        ]


def _last_batch(part: Part, at: Integers) -> pd.DataFrame:
    """Return the decisions on some items that the last command or action on them wrote."""
    if (
        lines := last_lines(part, at.tolist()).sort_values(["time", "order"], na_position="first")
    ).empty:
        raise CurateError("None of these items has a decision.")
    return lines[lines["batch"].isin(lines["batch"][-1:])]


def _verdicts(
    part: Part, at: Integers, verdict: str | None, corrections: Mapping[str, str]
) -> dict[int, Json]:
    """Return a decision for each text among some items."""
    items = part.items.take(at[~pd.Index(part.twins[at]).duplicated()])
    if not verdict and items["label"].isna().any():
        raise CurateError(f"{items['id'][items['label'].isna()].iloc[0]} has no label to keep.")
    return {
        n: read_verdict(item, verdict or item["label"], None, corrections)
        for n, item in zip(items.index, to_records(items), strict=True)
    }


def _described(outcomes: pd.DataFrame) -> list[str]:
    return (outcomes["status"] + ", " + outcomes["released_label"].fillna("left out")).tolist()
