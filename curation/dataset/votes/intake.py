"""Tell what a table of votes is to the record: a repeat, a correction or new work. Or ask."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from curation.core.columns import from_categorical, map_distinct, to_text_series
from curation.core.errors import CurateError
from curation.core.messages import count, notice
from curation.dataset.state import State
from curation.dataset.votes.comparison import Comparison, Mask
from curation.dataset.votes.counting import locate
from curation.sources.corpora.registry import CORPORA
from curation.workspace.record import moved
from curation.workspace.taken_tables import (
    TakenTable,
    batches_of,
    still_taken,
    tables_named,
)


class Request(NamedTuple):
    """A table's name, and what the user said of it."""

    file: str
    round: str
    names_round: bool
    replace: bool
    version_of: str | None
    new_table: bool
    has_text: bool
    """Whether its rows give their items' text, and so show which text was seen."""
    is_file: bool
    """A table in memory has no name, so it need not have all the rows of an earlier one."""


class Intake(NamedTuple):
    """What taking a table in adds to the record."""

    round: str
    votes: pd.DataFrame
    """The lines to write. One that only says again what stands has the `time` of that."""
    added: int
    retracted: pd.DataFrame
    overridden: pd.DataFrame
    """The standing votes that change, each with the `new_label` and the `new_flags`."""
    batches: list[str]
    """Those of the table's earlier versions."""
    is_whole: bool = True
    """Whether its round then has a line for each row, so that a missing one must have been lost."""


def _tally(votes: pd.DataFrame) -> dict[Hashable, int]:
    return from_categorical(votes).value_counts().to_dict()


@dataclass(frozen=True)
class IntakePlanner:
    votes: pd.DataFrame
    state: State
    tables: Sequence[TakenTable]
    request: Request

    def plan(self) -> Intake:
        votes, lines, request = self.votes, self._lines, self.request
        self._require_no_upstream_copy()
        if lines.empty and not request.version_of:
            return Intake(request.round, votes, len(votes), lines, lines, [])
        wanted = ~self._on_other_text()
        new, absent = self._differences(wanted)
        if not (self._versions or self._is_new_work):
            if copied := self._copied_table():
                notice(
                    f"{request.file} holds the same votes as {copied.file}, which was added. If "
                    "they "
                    "are new work, give --annotator NAME or --new-table."
                )
                return Intake(copied.round, votes[:0], 0, lines[:0], lines[:0], [])
            self._require_no_doubt()
        round = (
            self._versions[-1].round
            if self._versions and not request.names_round
            else request.round
        )
        self._require_no_doubling(new, absent, round)
        if not (request.replace or request.version_of):
            self._require_nothing_missing(new, absent)
            absent &= False
        if request.replace:
            same, theirs = self._same, self._same.person.lines_in() & self._same.is_named[1]
            absent |= theirs & self._in_round(round) & ~self._is_own & ~same.whole.lines_in()
        times, is_echo = self._times_of_repeats(new)
        written = votes[new] if times is None else votes.assign(time=times.array)[new]
        retracted = from_categorical(lines[absent & self._is_live])
        is_whole = bool(wanted.all() and self._in_round(round)[self._is_own].all())
        added, batches = int((new & ~is_echo).sum()), batches_of(self._versions)
        return Intake(
            round, written, added, retracted, self._overridden(new, times), batches, is_whole
        )

    def _ask(self, doubt: str, options: str) -> NoReturn:
        raise CurateError(f"{self.request.file}: {doubt} Nothing was changed. {options}")

    def _ask_if_version(self, doubt: str, lines: Mask) -> NoReturn:
        tables = [table for table in self.tables if (lines & self._from(table)).any()]
        version = (
            f"If it is a new version of {tables[0].file}, give --version-of {tables[0].file}. "
            if tables
            else ""
        )
        self._ask(doubt, f"{version}If its votes are new work, give --new-table.")

    def _describe(self, rows: Mask) -> str:
        first = self.votes[rows].iloc[0]
        whose = f"{first['annotator']}'s vote" if pd.notna(first["annotator"]) else "a vote"
        return f"{whose} on {first['item_id']}" + f" (and {rows.sum() - 1:,} more)" * bool(
            rows.sum() > 1
        )

    @cached_property
    def _namesakes(self) -> list[TakenTable]:
        request = self.request
        if request.version_of:
            return tables_named(self.tables, request.version_of)
        fitting = [t for t in self.tables if not request.names_round or t.round == request.round]
        return [] if request.new_table else [t for t in fitting if t.file == request.file]

    @cached_property
    def _lines(self) -> pd.DataFrame:
        """The record's lines that bear on the table, retracted ones too."""
        judgments = self.state.record.judgments
        bears = judgments.have("batch", batches_of(self._namesakes))
        for name in ("item_id", "text_hash") if len(judgments) else ():
            bears = bears | judgments.have(name, self.votes[name].unique())
        if self.request.replace:
            bears = bears | judgments.have(
                "round", [self.request.round, *(t.round for t in self._namesakes)]
            )
        return judgments.rows(np.flatnonzero(bears), packed=True).reset_index(drop=True)

    @cached_property
    def _same(self) -> Comparison:
        return Comparison(self.votes, self._lines, self.state.settings)

    @cached_property
    def _all_rows(self) -> Mask:
        return np.ones(len(self.votes), bool)

    @cached_property
    def _is_live(self) -> Mask:
        return self._lines.index.isin(self.state.record.live(self._lines).index)

    @cached_property
    def _is_stale(self) -> Mask:
        return locate(self._lines, self.state.items, "label") < 0

    @cached_property
    def _counts(self) -> Mask:
        return self._is_live & ~self._is_stale

    def _from(self, *tables: TakenTable) -> Mask:
        return self._lines["batch"].isin(batches_of(tables)).to_numpy()

    def _in_round(self, name: str) -> Mask:
        return (self._lines["round"] == name).to_numpy()

    def _shares_a_row(self, table: TakenTable) -> bool:
        return bool(self._same.typed.rows_in(self._from(table) & self._is_live).any())

    def _is_reworked(self, table: TakenTable) -> bool:
        """Tell whether a table with no row in common has its people and one of its items."""
        same, lines = self._same, self._from(table) & self._is_live
        if same.person.lines_in()[lines].all() and same.voter.rows_in(lines).any():
            return True
        names_were_added = not same.is_named[1][lines].any()
        return names_were_added and same.unsigned.are_the_same(self._all_rows, lines)

    @cached_property
    def _versions(self) -> list[TakenTable]:
        """The tables that this one is a new version of."""
        request, found = self.request, self._namesakes
        if request.replace and request.names_round and not self._same.is_named[0].any():
            found = found or [table for table in self.tables if table.round == request.round]
        fitting = [one for one in found if self._shares_a_row(one) or self._is_reworked(one)]
        if request.version_of and not fitting and len(found) > 1:
            self._ask(
                f"{len(found)} tables were added as {found[0].file}, and it has no row of any.",
                "Keep one row of the table that it corrects as it was. If only a name is wrong, "
                "list both names under same_annotators in curation.toml.",
            )
        return fitting or found * bool(request.version_of)

    @cached_property
    def _is_own(self) -> Mask:
        """The lines that its earlier versions brought in, and have not taken back."""
        own, every = batches_of(self._versions), batches_of(self.tables)
        taken = still_taken(self.state.record, self._lines, own, every)
        return self._from(*self._versions) & taken.to_numpy()

    @cached_property
    def _is_new_work(self) -> bool:
        """Whether the user said so, or named a round that has none of its rows."""
        request = self.request
        if request.new_table or not request.names_round:
            return request.new_table
        return not self._same.said.rows_in(self._in_round(request.round)).any()

    def _on_other_text(self) -> Mask:
        """Return the rows that were taken in when their id had other text."""
        same, before = self._same, self._is_stale & self._is_live
        if self.request.has_text or self.request.new_table or not before.any():
            return ~self._all_rows
        fresh = ~same.said.rows_in(self._counts)
        repeated = same.typed.rows_in(before & self._is_own)
        repeated &= ~same.said.rows_in(self._counts & self._is_own)
        doubted = same.typed.rows_in(before) | same.item.rows_in(before & self._is_own)
        if (doubted := doubted & fresh & ~repeated).any():
            self._ask(
                f"{self._describe(doubted)} may be about the text that the id had before.",
                "Add the items' text to the table, or give --new-table if every row is about "
                "the text as it is now.",
            )
        if repeated.any():
            notice(
                f"{self.request.file}: {self._describe(repeated)} was taken in when the id had "
                "other "
                "text. It stays with that text."
            )
        return np.asarray(repeated)

    @cached_property
    def _is_last(self) -> Mask:
        """The named rows that no later row of the table overrides."""
        return self._same.is_named[0] & ~pd.Index(self._same.voter.rows).duplicated("last")

    def _differences(self, wanted: Mask) -> tuple[Mask, Mask]:
        """Return the rows that its earlier versions lack, and their lines that it lacks."""
        same, own = self._same, self._is_own
        new, absent = same.whole.surplus(wanted, own)
        latest = same.voter.latest_line(own)
        stands = (latest >= 0) & (np.append(same.whole.lines, -1)[latest] == same.whole.rows)
        stands &= ~np.isin(same.voter.rows, same.voter.rows[new])
        # A person who went back to an earlier vote needs a new line, for it to be the latest.
        new |= wanted & self._is_last & ~stands
        return new, absent & ~(self._is_stale & same.typed.lines_in(~wanted))

    def _is_as(self, lines: Mask) -> tuple[Mask, np.ndarray]:
        """Return whether each row agrees with its person's latest of some lines, and that line."""
        same = self._same
        latest = same.voter.latest_line(lines)
        agrees = np.append(same.answer.lines, -1)[latest] == same.answer.rows
        return agrees & same.is_named[0], latest

    @cached_property
    def _changed_since(self) -> Mask:
        """The rows that were taken in before, and whose person now says something else."""
        known = self._same.said.rows_in(np.ones(len(self._lines), bool))
        return self._is_last & known & ~self._is_as(self._counts)[0]

    def _copied_table(self) -> TakenTable | None:
        if self._changed_since.any() or not self._same.whole.rows_in(self._is_live).all():
            return None
        parts = ((table, self._from(table) & self._is_live) for table in self.tables)
        return next(
            (t for t, own in parts if self._same.whole.are_the_same(self._all_rows, own)), None
        )

    def _require_no_upstream_copy(self) -> None:
        """Ask about unnamed votes that may be those which came with the user's own items."""
        unnamed, state = self.votes["annotator"].isna().to_numpy(), self.state
        if self.request.new_table or not unnamed.any() or self._namesakes:
            return
        given = self.votes.loc[unnamed, ["item", "label"]]
        for source in (one for one in state.sources if one.name not in CORPORA):
            came = source.imported.votes.select(["item", "label"]).to_pandas()
            came["item"] += state.spans[source.name].start
            rows = unnamed & np.isin(self.votes["item"], came["item"])
            if rows.any() and (
                "origin" in self.votes
                or _tally(came[came["item"].isin(given["item"])]) == _tally(given)
            ):
                doubt = f"{self._describe(rows)} has no annotator, and its item came with votes."
                self._ask(doubt, "If these are further votes, give --new-table.")

    def _require_no_doubt(self) -> None:
        """Ask about a file with a new name that may be an earlier table again."""
        same, counts = self._same, self._counts
        if (rows := self._changed_since).any():
            doubt = f"{self._describe(rows)} was taken in before, and has been changed since."
            self._ask_if_version(doubt, same.said.lines_in(rows))
        if (rows := ~same.is_named[0] & same.said.rows_in(counts)).any():
            doubt = f"{self._describe(rows)} has no annotator, and may have been taken in already."
            self._ask_if_version(doubt, same.said.lines_in(rows) & counts)
        by_others = ~same.person.lines_in() & same.item.lines_in() & self._is_live
        for table in self.tables if by_others.any() else ():
            if (by_others & (own := self._from(table) & self._is_live)).any():
                self._require_no_renaming(table, own)

    def _require_no_renaming(self, table: TakenTable, own: Mask) -> None:
        """Ask about a file that may be a table of other people's votes, with its names changed.

        One person's table is not asked about, since a second person may well agree on every item.
        """
        same, is_namesake = self._same, table in self._namesakes and self.request.is_file
        new, absent = same.typed.surplus(self._all_rows, own)
        more, less = same.unsigned.surplus(new, absent)
        has_its_votes = new.any() and not less.any()
        is_same = has_its_votes and not more.any()
        is_unnamed = not same.is_named[0].any()
        has_its_items, has_its_people = (
            same.item.lines_in()[own].all(),
            same.person.rows_in(own).any(),
        )
        several = len(np.unique(same.person.lines[own])) > 1
        if (
            (is_namesake and self.request.replace and has_its_items and not has_its_people)
            or (has_its_votes and not new.all())
            or (is_same and several and (is_namesake or is_unnamed))
        ):
            doubt = f"it may be {table.file} again, with other names, as in {self._describe(new)}."
            self._ask_if_version(doubt, own)
        if has_its_votes and own.sum() > 1 and (is_namesake or not same.is_named[1][own].any()):
            remedy = "list both names under same_annotators"
            if not same.is_named[1][own].any():
                remedy = f"put round {table.round} under exclude_rounds"
            notice(
                f"{self.request.file} has every answer of {table.file} under other names, and both "
                f"count. If they are the same people's, {remedy} in curation.toml."
            )

    def _require_no_doubling(self, new: Mask, absent: Mask, round: str) -> None:
        """Ask where votes without names could either correct the round's or add to them."""
        same, request = self._same, self.request
        others = self._counts & self._in_round(round) & ~self._is_own & (not self._versions)
        rivals = others | (absent & self._counts & (not (request.replace or request.version_of)))
        unnamed_rows, unnamed_lines = (~side for side in same.is_named)
        clash = rivals & (
            same.item.lines_in(new & unnamed_rows) | (unnamed_lines & same.item.lines_in(new))
        )
        if clash.any() and not request.new_table:
            doubt = (
                f"round {round} has other votes on {self._lines['item_id'][clash].iloc[0]}, and "
                "without annotators' names these could correct them or add to them."
            )
            if not self._versions:
                self._ask_if_version(doubt, clash)
            self._ask(
                doubt, "Give --replace to correct them, or --round NAME to add a further round."
            )

    def _require_nothing_missing(self, new: Mask, absent: Mask) -> None:
        """Ask about a new version that has new rows and lacks old ones."""
        same = self._same
        missing = absent & self._counts & ~(same.is_named[1] & same.voter.lines_in())
        if not missing.any():
            return
        first = self._lines[missing].iloc[0]
        whose = f"{first['annotator']}'s " if pd.notna(first["annotator"]) else "one "
        lack = (
            f"it lacks {count(int(missing.sum()), 'vote')} that the table of its name had, such as "
            f"{whose}on {first['item_id']}."
        )
        if self.request.is_file and new.any() and any(map(self._shares_a_row, self._versions)):
            self._ask(lack, "Give --replace to retract them, or --new-table to keep them.")
        notice(f"{self.request.file}: {lack} They still count, and --replace retracts them.")

    def _times_of_repeats(self, new: Mask) -> tuple[pd.Series | None, Mask]:
        """Return a time for new rows that only say again what a line does, and which add nothing.

        Such a row is written, so that its table owns it, but must not overrule what came since.
        """
        same, alone = self._same, new & ~pd.Index(self._same.voter.rows).duplicated(False)
        as_own, own = self._is_as(self._is_own & ~self._is_stale)
        as_standing, standing = self._is_as(self._counts)
        as_standing &= not self._is_new_work
        if not (repeats := alone & (as_own | as_standing)).any():
            return None, repeats
        line = np.where(as_own, own, standing)
        is_echo = repeats & ~as_own & (same.whole.lines[line] == same.whole.rows)
        times = to_text_series(self._lines["time"].take(line)).reset_index(drop=True)
        earlier, later = (map_distinct(times, partial(moved, ticks=n)) for n in (-1, 1))
        return earlier.where(is_echo, later).where(repeats), is_echo

    def _overridden(self, new: Mask, times: pd.Series | None) -> pd.DataFrame:
        agrees, standing = self._is_as(self._counts)
        changes = new & self._is_last & (standing >= 0) & ~agrees
        changes &= True if times is None else times.isna().to_numpy()
        rows, before = self.votes[changes], from_categorical(self._lines.take(standing[changes]))
        return before.assign(new_label=rows["label"].array, new_flags=rows["flags"].array)
