"""Number the rows of a table of votes and the lines of the record, so that alike ones match."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curation.core.columns import list_series, map_distinct, text_series, to_categorical, to_records
from curation.core.digests import count_earlier
from curation.core.schema import TEXT_COLUMNS, UPSTREAM, Policy
from curation.core.text import annotator_key
from curation.dataset.votes.counting import Integers, source_of

Mask = NDArray[np.bool_]


class Codes(NamedTuple):
    """A number for each of a table's `rows`, and for each of the record's `lines`."""

    rows: Integers
    lines: Integers

    def rows_in(self, lines: Mask) -> Mask:
        """Return whether each row is like one of some lines."""
        return np.isin(self.rows, self.lines[lines])

    def lines_in(self, rows: Mask | slice = slice(None)) -> Mask:
        """Return whether each line is like one of some rows."""
        return np.isin(self.lines, self.rows[rows])

    def surplus(self, rows: Mask, lines: Mask) -> tuple[Mask, Mask]:
        """Pair some rows off with lines that are alike, and return those that are left over."""
        size = max(self.rows.max(initial=0), self.lines.max(initial=0)) + 1
        sides = [(self.rows[rows], rows.copy()), (self.lines[lines], lines.copy())]
        for (own, left), (other, _) in (sides, sides[::-1]):
            left[left] = count_earlier(own) >= np.bincount(other, minlength=size)[own]
        return sides[0][1], sides[1][1]

    def are_the_same(self, rows: Mask, lines: Mask) -> bool:
        return bool(rows.any()) and np.array_equal(
            np.sort(self.rows[rows]), np.sort(self.lines[lines])
        )

    def latest_line(self, lines: Mask) -> Integers:
        """Return, for each row, the last of some lines that is like it, or -1."""
        last = np.full(max(self.rows.max(initial=0), self.lines.max(initial=0)) + 1, -1)
        np.maximum.at(last, self.lines[lines], np.flatnonzero(lines))
        return np.asarray(last[self.rows])


@dataclass(frozen=True)
class Matches:
    """A table's votes beside some of the record's lines, which are in order of time."""

    rows: pd.DataFrame
    lines: pd.DataFrame
    policy: Policy

    def _texts(self, name: str) -> pd.Series:
        sides = (one.get(name, pd.Series(None, one.index)) for one in (self.rows, self.lines))
        return to_categorical(*(s if s.notna().any() else s.astype("str") for s in sides))

    def _of(self, name: str) -> Integers:
        return np.asarray(pd.factorize(pd.concat([self.rows[name], self.lines[name]]))[0])

    def _combined(self, *parts: Integers | Codes | pd.Series) -> Codes:
        codes = np.zeros(len(self.rows) + len(self.lines), np.int64)
        for part in parts:
            part = np.concatenate(part) if isinstance(part, Codes) else part
            own = np.asarray(part.cat.codes if isinstance(part, pd.Series) else part, np.int64) + 1
            if own.min(initial=0) != own.max(initial=0):
                codes = pd.factorize(codes * (own.max() + 1) + own)[0]
        return Codes(*np.split(codes, [len(self.rows)]))

    @cached_property
    def _people(self) -> pd.Series:
        return map_distinct(self._texts("annotator"), self.policy.person)

    @cached_property
    def is_named(self) -> tuple[Mask, Mask]:
        rows, lines = np.split(self._people.notna().to_numpy(), [len(self.rows)])
        return rows, lines

    @cached_property
    def person(self) -> Codes:
        return self._combined(self._people)

    @cached_property
    def item(self) -> Codes:
        return self._combined(self._of("item_id"))

    @cached_property
    def text(self) -> Codes:
        sources = map_distinct(to_categorical(self.rows["item_id"], self.lines["item_id"]), _source)
        return self._combined(sources, self._of("text_hash"))

    @cached_property
    def answer(self) -> Codes:
        """The label and the flags."""
        flags = (pc.binary_join(pa.array(one["flags"]), " ") for one in (self.rows, self.lines))
        return self._combined(
            self._texts("label"), to_categorical(*(pa.table([f], ["f"])["f"] for f in flags))
        )

    @cached_property
    def voter(self) -> Codes:
        """The person and the text. Of a named person's votes on a text, one counts."""
        return self._combined(self.person, self.text)

    @cached_property
    def unsigned(self) -> Codes:
        """The item and the answer, whoever gave it."""
        return self._combined(self.item, self.answer)

    @cached_property
    def typed(self) -> Codes:
        """What a row says, whatever text its id then had."""
        return self._combined(self.unsigned, self.person)

    @cached_property
    def said(self) -> Codes:
        return self._combined(self.typed, self.text)

    @cached_property
    def said_exactly(self) -> Codes:
        """What was said, on any finer scale."""
        return self._combined(self.said, self._texts("raw_label"))

    @cached_property
    def whole(self) -> Codes:
        """What was said, with its note, its seconds and the rest."""
        is_upstream = np.asarray(self._texts("origin") == UPSTREAM, np.int64)
        details = map(self._of, ("flags_offered", "seconds", "simulated"))
        return self._combined(self.said_exactly, self._texts("note"), *details, is_upstream)


def _source(item_id: str) -> str:
    return item_id.partition(":")[0]


def voter_and_text(*tables: pd.DataFrame) -> list[Integers]:
    """Number each table's votes by annotator and text. An unnamed vote gets -1."""

    def joined(name: str) -> pd.Series:
        return pd.concat([table[name] for table in tables], ignore_index=True)

    item, ids = pd.factorize(joined("item_id"))
    source = pd.factorize(source_of(pd.Series(ids, dtype="str")))[0][item]
    text = pd.factorize(joined("text_hash"))[0] * (source.max(initial=0) + 1) + source
    who = map_distinct(
        to_categorical(*(table["annotator"] for table in tables)), annotator_key
    ).cat.codes.to_numpy()
    keys = np.where(who >= 0, text * (int(who.max(initial=0)) + 1) + who, -1)
    return np.split(keys, np.cumsum([len(table) for table in tables[:-1]], dtype=np.int64))


def apart_from(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Return the rows whose annotator and text are not those of any of the others."""
    if rows.empty or others.empty:
        return rows
    ours, theirs = voter_and_text(rows, others)
    return rows[~np.isin(ours, theirs)].reset_index(drop=True)


def repeats(votes: pd.DataFrame) -> Integers:
    """Count, for each vote, the earlier ones by its annotator on its text."""
    (keys,) = voter_and_text(votes)
    return np.where(keys >= 0, count_earlier(keys), 0)


def as_votes(decisions: pd.DataFrame) -> pd.DataFrame:
    """Give decisions the fields of one person's votes, since only the latest on a text counts."""
    details = to_records(decisions[["why", *TEXT_COLUMNS]])
    return decisions.assign(
        annotator="adjudicator",
        label=decisions["verdict"],
        raw_label=decisions["by"],
        note=text_series([*map(repr, details)], decisions.index),
        flags=list_series([[]] * len(decisions), decisions.index),
        **dict.fromkeys(("flags_offered", "seconds", "simulated"), False),
        round="",
    )
