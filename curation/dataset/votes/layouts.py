"""Tell how a table of votes is laid out. Where it could be two things, stop and ask."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, NoReturn

import pandas as pd

from curation.core.columns import map_distinct
from curation.core.errors import CurateError, join_names, quoted
from curation.core.tasks.registry import ALL_LABELS
from curation.core.text import fold, parse_number
from curation.dataset.votes.cells import DETAIL_FIELDS, require_no_rival
from curation.dataset.votes.spelling import Spelling, label_key
from curation.sources.corpora.registry import CORPORA
from curation.tables import Table, find_columns, known_names
from curation.tables.headers import (
    ANNOTATOR_NAMES,
    ITEM_NAMES,
    TEXT_NAMES,
    VOTE_NAMES,
    Fields,
    position_of,
    require_columns,
)

LAYOUTS = ("long", "wide", "joined", "counts", "transposed")
FIELDS: Fields = {
    "item": (
        *ITEM_NAMES, "item_id", "task", "subject", "subject_id", "patient", "case", "doc", "doc_id",
        "document", "sample", "instance", "stimulus", "question_id", "hit_id",
    ),
    "annotator": ANNOTATOR_NAMES,
    "label": (*VOTE_NAMES, "score", "code", "class", "value"),
    "votes": ("judgements", "judgments", "labels", "annotations", "ratings", "annotator_labels"),
    **DETAIL_FIELDS,
}  # fmt: skip
SUMMARIES = ("total", "totals", "grand_total", "sum", "mean", "average", "avg", "median")
_TEXT = known_names({**TEXT_NAMES, "text": ("sentence", "prompt", "dialogue", "title")})
_NOT_VOTES = {
    *_TEXT, *SUMMARIES, "gold", "gold_label", "truth", "ground_truth", "true_label", "majority",
    "consensus", "final", "agreement", "source", "split", "subset", "batch", "round", "date",
    "time", "timestamp", "index", "row", "age", "n_votes", "count",
}  # fmt: skip
_ABOUT_VOTES = re.compile(r"(^|_)(gold|truth|majority|consensus|agreement|conf|confidence)($|_)")
_IDENTIFIER = re.compile(r".+_(id|no|nr|num|number)|nr|num|number")
_LABEL_WORDS = {
    *(label for label in ALL_LABELS if len(label) > 1),
    *(fold(name) for corpus in CORPORA.values() for name in corpus.scale),
    "positive", "negative", "pos", "neg", "true", "false", "low", "medium", "high", "maybe",
    "unsure", "agree", "disagree", "good", "bad", "present", "absent",
}  # fmt: skip
_PERSON = re.compile(r"(annotator|rater|coder|judge|worker|observer|reviewer|labell?er)_?\w+")
_UNNAMED = ("", "unnamed_0")
_JOINERS = "#|;,\n"
_SAMPLE_ROWS = 5000


class Layout(NamedTuple):
    kind: str
    item: list[int]
    """The columns that together name an item; none if each row is one."""
    votes: list[int]
    found: dict[str, int]
    joiner: str = ""


@dataclass(frozen=True)
class LayoutDetector:
    """A table, and what the user said about it."""

    table: Table
    spelling: Spelling
    kind: str | None = None
    annotators: Sequence[str] = ()
    columns: Mapping[str, str] | None = None

    def layout(self) -> Layout:
        found, kind = dict(self._found), self.kind
        if self.annotators:
            votes = list(dict.fromkeys(position_of(self.table, name) for name in self.annotators))
            return Layout("wide", [at for at in self._item if at not in votes], votes, {})
        if kind == "transposed":
            people = found.get("annotator", 0)
            items = [*self.table.other_columns([people]).values()]
            return Layout(kind, [], items, {"annotator": people})
        if kind == "long" or (kind is None and self._is_long()):
            return self._long(found)
        if kind in (None, "joined") and (joined := self._joined()):
            return joined
        item, rest = self._item, self._rest
        if kind == "counts":
            named = {label_key(label) for label in self.spelling.labels}
            listed = [at for at, name in enumerate(self.table.header) if label_key(name) in named]
            words = [at for at in rest if self._is_free_text(at) or self._is_total(at, rest)]
            return Layout(kind, item, listed or [at for at in rest if at not in words], {})
        if kind is None and len(rest) < 2 and "label" in found:
            return Layout("long", item, [found["label"]], found)
        # As in label, label_2, label_3.
        stems = {re.sub(r"_?\d+$", "", fold(self.table.header[at])) for at in rest}
        if "label" in found and fold(self.table.header[found["label"]]) in stems:
            rest = sorted([found["label"], *rest])
        votes = self._annotator_columns(rest)
        if kind is None:
            self._refuse_counts(votes)
        return Layout("wide", item, votes, {})

    def _stop(self, problem: str) -> NoReturn:
        raise CurateError(f"{self.table.name}: {problem}")

    def _names(self, columns: Sequence[int]) -> str:
        return join_names(quoted(self.table.header[at]) for at in columns)

    @cached_property
    def _found(self) -> dict[str, int]:
        columns, names = dict(self.columns or {}), [fold(name) for name in self.table.header]
        if "item_id" in names and "item" not in names:  # Beside it, `id` is the vote's own.
            columns.setdefault("item", "item_id")
        found = find_columns(self.table, FIELDS, columns)
        if "item" not in columns and "item" not in found and names[0] in _UNNAMED:
            found |= {"item": 0} if self._keys[0].notna().any() else {}
        return found

    @cached_property
    def _keys(self) -> list[pd.Series]:
        """A sample of each column's filled cells as labels."""
        sample = self.table.cells.iloc[:: max(1, len(self.table.cells) // _SAMPLE_ROWS)]
        return [map_distinct(sample[at], self.spelling.key).dropna() for at in sample]

    @cached_property
    def _unclaimed(self) -> list[int]:
        columns = self.table.other_columns(self._found.values()).values()
        return [at for at in columns if self.table.header[at] or len(self._keys[at])]

    def _is_numeric(self, at: int) -> bool:
        keys = self._keys[at]
        return 2 * sum(parse_number(key) is not None for key in keys) > len(keys)

    def _is_free_text(self, at: int) -> bool:
        keys = self._keys[at]
        return len(keys) > 2 and keys.nunique() > 0.7 * len(keys) and not self._is_numeric(at)

    def _is_total(self, at: int, columns: list[int]) -> bool:
        """Whether a column is the sum of two or more others on every row."""
        numbers = (
            pd.concat({c: self._keys[c].map(parse_number) for c in columns}, axis=1)
            .astype(float)
            .fillna(0)
        )
        return len(columns) > 2 and bool((2 * numbers[at] == numbers.sum(axis=1)).all())

    def _shared(self, at: int, others: Sequence[int]) -> bool:
        """Whether a column's cells are like those of other columns."""
        others = [other for other in others if other != at]
        if self._is_numeric(at) or self._keys[at].empty:
            return self._keys[at].empty or any(map(self._is_numeric, others))
        used = {key for other in others for key in self._keys[other].unique()}
        return bool(self._keys[at].isin(used).mean() >= 0.3)

    @cached_property
    def _item(self) -> list[int]:
        """The item's column: by its header, or a first column that plainly names the rows."""
        if "item" in self._found or "item" in (self.columns or {}):
            return [self._found["item"]] if "item" in self._found else []
        if 0 not in self._unclaimed or _PERSON.fullmatch(fold(self.table.header[0])):
            return []
        if _IDENTIFIER.fullmatch(fold(self.table.header[0])):
            return [0]
        keys, others = self._keys[0], self._unclaimed[1:]
        if len(keys) < 3 or not keys.is_unique or not self.table.column(0).ne("").all():
            return []
        if not self._is_numeric(0) or not self._shared(0, others):
            return [] if self._shared(0, others) else [0]
        serial = all(key.isdigit() for key in keys) and keys.map(int).is_monotonic_increasing
        repeats = all(self._keys[at].nunique() < 0.7 * len(keys) for at in others)
        return [0] if serial and repeats and len(others) > 1 else []

    @cached_property
    def _rest(self) -> list[int]:
        """The columns that could hold votes."""
        header = self.table.header
        return [
            at
            for at in self._unclaimed
            if at not in self._item
            and fold(header[at]) not in _NOT_VOTES
            and not _ABOUT_VOTES.search(fold(header[at]))
        ]

    def _is_long(self) -> bool:
        found = self._found
        if "annotator" in found and "votes" not in found:
            return "label" in found or not self._shared(found["annotator"], self._rest)
        return (
            "label" in found and "item" in found and not self.table.column(found["item"]).is_unique
        )

    def _long(self, found: dict[str, int]) -> Layout:
        rest, header = list(self._unclaimed), self.table.header
        if "label" not in found:
            answers = [at for at in rest if fold(header[at]) in ("answer", "response")]
            candidates = [found["votes"]] if "votes" in found else self._rest or answers
            if len(candidates) != 1:
                self._stop(
                    "which column holds the label? Give --column label=HEADER. If each column "
                    "is an item, give --layout transposed."
                )
            found["label"] = candidates[0]
        require_columns(self.table, found, ["label"])
        rest = [at for at in rest if at != found["label"]]
        item = [found["item"]] if "item" in found else []
        # R and pandas save row numbers as an unnamed column, and they are not a long table's items.
        if item and fold(header[item[0]]) in _UNNAMED and self.table.column(item[0]).is_unique:
            item = [] if rest else item
        if not item and "item" not in (self.columns or {}):
            item = [at for at in rest if fold(header[at]) in _TEXT] or rest
            if len(item) > 1 and fold(header[item[0]]) not in _TEXT:
                self._stop(f"which of {self._names(rest)} is the item? Give --column item=HEADER.")
        require_no_rival(self.table, found, "label", self.columns or ())
        for at in [
            at for at in rest if fold(header[at]) == "source" and item and "annotator" in found
        ]:
            # Ids that start again in each source would look like repeated votes.
            cells, who = self.table.cells, [*item, found["annotator"]]
            if cells.duplicated(who).sum() > cells.duplicated([at, *who]).sum():
                item = [at, *item]
        return Layout("long", item, [found["label"]], found)

    def _joined(self) -> Layout | None:
        found = self._found
        named = [found[name] for name in ("votes", "label") if name in found]
        for at in named[:1] or (self._rest if len(self._rest) == 1 else []):
            keys = self._keys[at]
            for joiner in ["[", *_JOINERS, *(" /" if self.kind or "votes" in found else "")]:
                holds = (
                    keys.str.startswith("[")
                    if joiner == "["
                    else keys.str.contains(joiner, regex=False)
                )
                if holds.any() and (holds.mean() >= 0.5 or self.kind or "votes" in found):
                    return Layout("joined", self._item, [at], {}, joiner)
        if self.kind:
            self._stop("no column holds joined votes. Name it with --column votes=HEADER.")
        return None

    def _out_of_range(self, at: int, votes: list[int]) -> bool:
        """Whether most of a column's numbers lie beyond all the others', as ids would."""
        if len(votes) < 3 or not all(map(self._is_numeric, votes)) or self._keys[at].nunique() < 3:
            return False
        numbers = {column: self._keys[column].map(parse_number).dropna() for column in votes}
        own, others = numbers.pop(at), pd.concat(numbers.values())
        return bool(own.between(others.min(), others.max()).mean() < 0.5)

    def _annotator_columns(self, rest: list[int]) -> list[int]:
        header = self.table.header
        named = [at for at in rest if _PERSON.fullmatch(fold(header[at]))]
        alike = [at for at in rest if self._shared(at, rest)] or rest
        if len(named) > 1:
            votes = [at for at in named if at in alike or not self._is_free_text(at)]
            doubtful = [
                at
                for at in rest
                if at not in named and len(self._keys[at]) and self._shared(at, named)
            ]
        else:
            votes = alike
            doubtful = [at for at in rest if at not in alike and not self._is_free_text(at)]
            if len({self._is_numeric(at) for at in votes if len(self._keys[at])}) > 1:
                doubtful += [at for at in votes if self._is_numeric(at)]
        doubtful += [at for at in votes if not header[at] or self._out_of_range(at, votes)]
        # As in rater1_label and rater1_time.
        numbered = [found for at in named if (found := re.search(r"\d+_(\w+)$", fold(header[at])))]
        if len({found[1] for found in numbered}) > 1 and len(
            {found[0].partition("_")[0] for found in numbered}
        ) < len(numbered):
            doubtful += named
        if doubtful:
            self._stop(
                f"it is not clear whether {self._names(doubtful)} holds an annotator's votes. "
                "List the annotators' columns with --annotators A,B,C."
            )
        if not votes:
            self._stop(
                f"no column holds votes among {self._names(range(len(header)))}. Name them with "
                "--annotators A,B,C, or --column label=HEADER."
            )
        filled = [at for at in votes if len(self._keys[at])]
        if len(filled) > 1 and all(label_key(header[at]) in set(self._keys[at]) for at in filled):
            self._stop("its first row looks like votes. Add a header that names each annotator.")
        return votes

    def _refuse_counts(self, votes: list[int]) -> None:
        names = [fold(self.table.header[at]) for at in votes]
        if len(votes) < 2 or all(_PERSON.fullmatch(name) for name in names):
            return
        if not all(key.isdigit() and len(key) < 10 for at in votes for key in self._keys[at]):
            return
        cells = pd.concat([self._keys[at].map(int) for at in votes], axis=1).astype(float)
        known = _LABEL_WORDS | {fold(label) for label in self.spelling.labels}
        sums = cells.sum(axis=1)
        # Letters and digits name annotators as often as labels, so the cells must look the part.
        brief = all(len(name) == 1 for name in names) and cells.min(axis=None) == 0
        if sum(name in known for name in names) >= 2 or (brief and cells.to_numpy().max() > 1):
            why = "their headers look like labels"
        elif len(sums) > 1 and max(sums[:-1].nunique(), sums.nunique() - (len(sums) > 3)) == 1:
            why = f"every row adds up to {sums.iloc[0]:g}"
        else:
            return
        self._stop(
            f"the columns {self._names(votes)} could be counts of votes, since {why}. Give "
            "--layout counts if they are, or --layout wide if each is an annotator's ratings."
        )
