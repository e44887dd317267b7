"""A table beside the record: which earlier table it is a version of, and which rows are new."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from curation.core.columns import is_in, text_series, to_categorical, to_text_series
from curation.core.digests import number_repeats
from curation.core.schema import Decision, Judgment
from curation.dataset.intake.delivery import Delivery, IntakeOptions
from curation.dataset.intake.matches import Mask, Matches, as_votes, voter_and_text
from curation.dataset.state import State
from curation.dataset.votes.carried import Carried
from curation.dataset.votes.counting import Integers, locate
from curation.workspace.additions import batch_of, content_ids
from curation.workspace.taken_tables import TakenTable, batches_of, tables_named, taken_tables


def in_round(votes: pd.DataFrame, name: str) -> pd.DataFrame:
    names = to_categorical(text_series([name])).take(np.zeros(len(votes), int))
    return votes.assign(round=names.array)


@dataclass(frozen=True)
class Arrival:
    """A `Mask` here is of the table's rows or of the record's `lines`, as its docstring says."""

    delivery: Delivery
    state: State
    options: IntakeOptions
    carried: Carried

    @property
    def of_votes(self) -> bool:
        return bool(self.delivery.round)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The table's rows, on the texts that they count for."""
        rows = self.delivery.rows
        return self.carried.move(rows, "label") if self.of_votes else as_votes(rows)

    @cached_property
    def tables(self) -> list[TakenTable]:
        return taken_tables(self.state.record, self.of_votes)

    @cached_property
    def namesakes(self) -> list[TakenTable]:
        name, round, is_named = self.delivery.name, self.delivery.round, self.options.names_round
        return [t for t in self.tables if t.file == name and (t.round == round or not is_named)]

    @cached_property
    def lines(self) -> pd.DataFrame:
        """The record's lines that bear on the table, retracted ones too.

        They are on the texts that they count for. A vote's `seen` is the hash that it was cast on.
        """
        stored, carried = self.state.record, self.carried
        if not self.of_votes:
            lines = carried.move(stored.decisions, "verdict")
            own = lines["for_pattern"].isna() & is_in(lines["item_id"], self.rows["item_id"])
            own |= lines["for_pattern"].isna() & is_in(lines["text_hash"], self.rows["text_hash"])
            return as_votes(lines[own & lines["carried_from"].isna()]).reset_index(drop=True)
        earlier, judgments = [*self.namesakes, *self._named], stored.judgments
        bears = judgments.have("batch", batches_of(earlier))
        bears = bears | judgments.have("text_hash", carried.earlier_hashes)
        for name in ("item_id", "text_hash") if len(judgments) else ():
            bears |= judgments.have(name, self.rows[name].unique())
        if self.options.replace or len(self.delivery.rejected):
            bears |= judgments.have("round", [self.delivery.round, *(t.round for t in earlier)])
        lines = judgments.rows(np.flatnonzero(bears), packed=True)
        return carried.move(lines.assign(seen=lines["text_hash"]), "label").reset_index(drop=True)

    @cached_property
    def same(self) -> Matches:
        return Matches(self.rows, self.lines, self.state.settings)

    @cached_property
    def every_row(self) -> Mask:
        return np.ones(len(self.rows), bool)

    @cached_property
    def is_live(self) -> Mask:
        return self.lines.index.isin(self.state.record.live(self.lines).index)

    @cached_property
    def is_stale(self) -> Mask:
        """The lines on text that their item has lost, unless the table is about that text too."""
        return (locate(self.lines, self.state.items, "label") < 0) & ~self.same.text.lines_in()

    @cached_property
    def counts(self) -> Mask:
        return self.is_live & ~self.is_stale

    def lines_of(self, *tables: TakenTable) -> Mask:
        return self.lines["batch"].isin(batches_of(tables)).to_numpy()

    def lines_in(self, round: str) -> Mask:
        return (self.lines["round"] == round).to_numpy()

    @cached_property
    def rivals(self) -> Mask:
        """The lines that a row may be a repeat of. The user can say that there are none."""
        inside = self.lines_in(self.delivery.round) | (not self.options.names_round)
        return inside & (not self.options.new_table)

    def content(self, round: str) -> str:
        """Digest the rows, as the batch that they would be in an empty round."""
        kind = Judgment if self.of_votes else Decision
        return batch_of(number_repeats(content_ids(in_round(self.delivery.rows, round), kind)))

    @cached_property
    def unchanged(self) -> list[TakenTable]:
        """Any table that has its name, and held just these rows."""
        digests = {round: self.content(round) for round in {t.round for t in self.namesakes}}
        return [one for one in self.namesakes if one.content == digests[one.round]][-1:]

    @cached_property
    def _named(self) -> list[TakenTable]:
        if not (name := self.options.version_of):
            return []
        is_renamed = all(one.file != name for one in self.tables) and self.unchanged
        return self.unchanged if is_renamed else tables_named(self.tables, name)

    def is_like(self, table: TakenTable) -> bool:
        """Tell whether a table has one of its rows, or else its people and one of their items."""
        same, lines = self.same, self.lines_of(table) & (self.is_live | (not self.of_votes))
        if same.typed.rows_in(lines).any():
            return True
        if same.person.lines_in()[lines].all() and same.voter.rows_in(lines).any():
            return True
        had_no_names = not same.is_named[1][lines].any()
        return had_no_names and same.unsigned.are_the_same(self.every_row, lines)

    @cached_property
    def versions(self) -> list[TakenTable]:
        """The tables that this one is a new version of."""
        options, found = self.options, self.namesakes
        if options.new_table:
            return self.unchanged
        if options.version_of:
            named = [*filter(self.is_like, self._named)] or self._named
            return [*dict.fromkeys([*self.unchanged, *named])]
        if options.replace and options.names_round and not self.same.is_named[0].any():
            found = found or [one for one in self.tables if one.round == self.delivery.round]
        fitting = [*filter(self.is_like, found)]
        return fitting if len(fitting) == 1 else self.unchanged or fitting

    @property
    def round(self) -> str:
        is_kept = self.versions and not self.options.names_round
        return self.versions[-1].round if is_kept else self.delivery.round

    @cached_property
    def taken_back(self) -> Mask:
        """The lines that its own earlier versions retracted."""
        retractions = self.state.record.retractions
        targets = retractions["target"][retractions["batch"].isin(batches_of(self.versions))]
        return is_in(self.lines["id"], targets)

    @cached_property
    def own(self) -> Mask:
        """The lines that its earlier versions brought in, even if someone else retracted them."""
        is_anew = self.options.new_table and not self.of_votes
        return self.lines_of(*self.versions) & ~self.taken_back & (not is_anew)

    def _lines_about(self, work: pd.DataFrame) -> Mask:
        if work.empty:
            return np.zeros(len(self.lines), bool)
        work = self.carried.move(work.assign(label=None).reset_index(drop=True), "label")
        named, recorded = voter_and_text(work, self.lines)
        return np.isin(recorded, named) & self.lines_in(self.round)

    @cached_property
    def rejected(self) -> Mask:
        """The lines of the work that the table turns down."""
        return self._lines_about(self.delivery.rejected)

    @cached_property
    def _paired_with_stale(self) -> tuple[Mask, Mask]:
        """The rows that were taken in when their id had other text, and their lines."""
        stale = self.is_stale & self.own
        if self.delivery.has_text or self.options.new_table or not stale.any():
            return ~self.every_row, np.zeros_like(stale)
        rows, _ = self.same.said.surplus(self.every_row, self.counts & self.own)
        more, fewer = self.same.typed.surplus(rows, stale)
        return rows & ~more, stale & ~fewer

    @property
    def on_other_text(self) -> Mask:
        return self._paired_with_stale[0]

    @cached_property
    def is_last(self) -> Mask:
        """The named rows that no later row of the table overrides."""
        return self.same.is_named[0] & ~pd.Index(self.same.voter.rows).duplicated("last")

    def agree_with(self, lines: Mask) -> tuple[Mask, Integers]:
        """Return whether each row agrees with its person's latest of some lines, and that line."""
        latest = self.same.voter.latest_line(lines)
        agrees = np.append(self.same.answer.lines, -1)[latest] == self.same.answer.rows
        return agrees & self.same.is_named[0], latest

    @cached_property
    def differences(self) -> tuple[Mask, Mask]:
        """The rows that its earlier versions lack, and their lines that it lacks."""
        same, wanted = self.same, ~self.on_other_text
        new, absent = same.whole.surplus(wanted, self.own)
        latest = same.voter.latest_line(self.own)
        stands = (latest >= 0) & (np.append(same.whole.lines, -1)[latest] == same.whole.rows)
        stands &= ~np.isin(same.voter.rows, same.voter.rows[new])
        # A person who went back to an earlier vote needs a new line, for it to be the latest.
        new |= wanted & self.is_last & ~stands
        absent &= ~(self._paired_with_stale[1] | self._lines_about(self.delivery.unread))
        absent &= ~self.rejected
        return new, absent & self.of_votes

    @cached_property
    def repeated_lines(self) -> Integers:
        """For each new row that only says again what a line does, that line; else -1."""
        alone = self.differences[0] & ~pd.Index(self.same.voter.rows).duplicated(False)
        as_own, own = self.agree_with(self.own & ~self.is_stale)
        as_standing, standing = self.agree_with(self.counts)
        # A decision that was given by hand is upheld by a table, and not repeated.
        rivals = self.rivals & (self.lines_of(*self.tables) | self.of_votes)
        as_standing &= np.append(rivals, False)[standing]
        return np.where(alone & as_own, own, np.where(alone & as_standing, standing, -1))

    def placed(self, rows: Mask, is_copy: Mask) -> pd.DataFrame:
        """Return some rows to write. One that repeats a line has its time, and overrules nobody."""
        lines, line = self.delivery.rows[rows], self.repeated_lines[rows]
        if not self.delivery.has_text and (corrected := self.differences[1] & self.counts).any():
            # A correction is about the text of the vote that it corrects, though that was carried.
            seen = self.lines["seen"].reindex(self.same.item.latest_line(corrected)[rows])
            seen = to_text_series(seen).set_axis(lines.index)
            lines = lines.assign(text_hash=seen.fillna(lines["text_hash"]))
        if (line < 0).all():
            return lines
        beside = self.lines[["time", "order"]].reindex(line).set_axis(lines.index)
        order = beside["order"].fillna(0) + np.where(is_copy[rows], -1, 1)
        return lines.assign(time=to_text_series(beside["time"]), order=order.where(line >= 0))
