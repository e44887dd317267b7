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


def _is_metadata(name: str) -> bool:
    """Tell whether a folded header names something other than a vote, such as text or gold."""
    return name in _NOT_VOTES or bool(_ABOUT_VOTES.search(name))


class Layout(NamedTuple):
    """Where a table keeps its items and votes. Columns are given by position."""

    kind: str
    item: list[int]
    """The columns that together name an item; none if each row is one."""
    votes: list[int]
    fields: dict[str, int]
    """The columns that were recognised by their headers."""
    joiner: str = ""


@dataclass(frozen=True)
class LayoutDetector:
    """Works out a table's layout from its cells and the options that the user gave."""

    table: Table
    spelling: Spelling
    kind: str | None
    annotators: Sequence[str]
    columns: Mapping[str, str]

    def detect(self) -> Layout:
        """Return the table's layout, or raise with the option that would settle it."""
        fields, kind = dict(self._fields), self.kind
        if self.annotators:
            votes = list(dict.fromkeys(position_of(self.table, name) for name in self.annotators))
            return Layout("wide", [at for at in self._item if at not in votes], votes, {})
        if kind == "transposed":
            people = fields.get("annotator", 0)
            items = [*self.table.other_columns([people]).values()]
            return Layout(kind, [], items, {"annotator": people})
        if kind == "long" or (kind is None and self._is_long()):
            return self._long_layout(fields)
        if kind in (None, "joined") and (joined := self._joined_layout()):
            return joined
        item, rest = self._item, self._candidates
        if kind == "counts":
            named = {label_key(label) for label in self.spelling.labels}
            listed = [at for at, name in enumerate(self.table.header) if label_key(name) in named]
            words = [at for at in rest if self._is_free_text(at) or self._is_total(at, rest)]
            return Layout(kind, item, listed or [at for at in rest if at not in words], {})
        if kind is None and len(rest) < 2 and "label" in fields:
            return Layout("long", item, [fields["label"]], fields)
        # As in label, label_2, label_3.
        stems = {re.sub(r"_?\d+$", "", self._folded[at]) for at in rest}
        if "label" in fields and self._folded[fields["label"]] in stems:
            rest = sorted([fields["label"], *rest])
        votes = self._find_annotator_columns(rest)
        if kind is None:
            self._refuse_counts(votes)
        return Layout("wide", item, votes, {})

    def _stop(self, problem: str) -> NoReturn:
        raise CurateError(f"{self.table.name}: {problem}")

    def _list_headers(self, columns: Sequence[int]) -> str:
        return join_names(quoted(self.table.header[at]) for at in columns)

    @cached_property
    def _folded(self) -> list[str]:
        return [fold(name) for name in self.table.header]

    @cached_property
    def _fields(self) -> dict[str, int]:
        columns, names = dict(self.columns), self._folded
        if "item_id" in names and "item" not in names:  # Beside it, `id` is the vote's own.
            columns.setdefault("item", "item_id")
        fields = find_columns(self.table, FIELDS, columns)
        if "item" not in columns and "item" not in fields and names[0] in _UNNAMED:
            fields |= {"item": 0} if self._keys[0].notna().any() else {}
        return fields

    @cached_property
    def _keys(self) -> list[pd.Series]:
        """A sample of each column's filled cells as labels."""
        sample = self.table.cells.iloc[:: max(1, len(self.table.cells) // _SAMPLE_ROWS)]
        return [map_distinct(sample[at], self.spelling.key).dropna() for at in sample]

    @cached_property
    def _unclaimed(self) -> list[int]:
        columns = self.table.other_columns(self._fields.values()).values()
        return [at for at in columns if self.table.header[at] or len(self._keys[at])]

    def _is_numeric(self, at: int) -> bool:
        keys = self._keys[at]
        return 2 * sum(parse_number(key) is not None for key in keys) > len(keys)

    def _is_free_text(self, at: int) -> bool:
        keys = self._keys[at]
        return len(keys) > 2 and keys.nunique() > 0.7 * len(keys) and not self._is_numeric(at)

    def _is_total(self, at: int, columns: list[int]) -> bool:
        """Tell whether a column is the sum of two or more others on every row."""
        parsed = {column: self._keys[column].map(parse_number) for column in columns}
        numbers = pd.concat(parsed, axis=1).astype(float).fillna(0)
        return len(columns) > 2 and bool((2 * numbers[at] == numbers.sum(axis=1)).all())

    def _resembles(self, at: int, others: Sequence[int]) -> bool:
        """Tell whether a column's cells are like those of the other columns."""
        others = [other for other in others if other != at]
        if self._is_numeric(at) or self._keys[at].empty:
            return self._keys[at].empty or any(map(self._is_numeric, others))
        used = {key for other in others for key in self._keys[other].unique()}
        return bool(self._keys[at].isin(used).mean() >= 0.3)

    @cached_property
    def _item(self) -> list[int]:
        """The item's column: by its header, or a first column that plainly names the rows."""
        if "item" in self._fields or "item" in self.columns:
            return [self._fields["item"]] if "item" in self._fields else []
        if 0 not in self._unclaimed or _PERSON.fullmatch(self._folded[0]):
            return []
        if _IDENTIFIER.fullmatch(self._folded[0]):
            return [0]
        keys, others = self._keys[0], self._unclaimed[1:]
        if len(keys) < 3 or not keys.is_unique or not self.table.column(0).ne("").all():
            return []
        if not self._is_numeric(0) or not self._resembles(0, others):
            return [] if self._resembles(0, others) else [0]
        serial = all(key.isdigit() for key in keys) and keys.map(int).is_monotonic_increasing
        repeats = all(self._keys[at].nunique() < 0.7 * len(keys) for at in others)
        return [0] if serial and repeats and len(others) > 1 else []

    @cached_property
    def _candidates(self) -> list[int]:
        """The columns that could hold votes."""
        names = {at: self._folded[at] for at in self._unclaimed if at not in self._item}
        return [at for at, name in names.items() if not _is_metadata(name)]

    def _is_long(self) -> bool:
        fields = self._fields
        if "annotator" in fields and "votes" not in fields:
            return "label" in fields or not self._resembles(fields["annotator"], self._candidates)
        return (
            "label" in fields
            and "item" in fields
            and not self.table.column(fields["item"]).is_unique
        )

    def _long_layout(self, fields: dict[str, int]) -> Layout:
        rest = self._unclaimed
        if "label" not in fields:
            answers = [at for at in rest if self._folded[at] in ("answer", "response")]
            candidates = [fields["votes"]] if "votes" in fields else self._candidates or answers
            if len(candidates) != 1:
                self._stop(
                    "which column holds the label? Give --column label=HEADER. If each column "
                    "is an item, give --layout transposed."
                )
            fields["label"] = candidates[0]
        require_columns(self.table, fields, ["label"])
        rest = [at for at in rest if at != fields["label"]]
        item = [fields["item"]] if "item" in fields else []
        # R and pandas save row numbers as an unnamed column, and they are not a long table's items.
        if item and self._folded[item[0]] in _UNNAMED and self.table.column(item[0]).is_unique:
            item = [] if rest else item
        if not item and "item" not in self.columns:
            item = [at for at in rest if self._folded[at] in _TEXT] or rest
            if len(item) > 1 and self._folded[item[0]] not in _TEXT:
                self._stop(
                    f"which of {self._list_headers(rest)} is the item? Give --column item=HEADER."
                )
        require_no_rival(self.table, fields, "label", self.columns)
        sources = [at for at in rest if self._folded[at] == "source"]
        for at in sources if item and "annotator" in fields else []:
            # Ids that start again in each source would look like repeated votes.
            cells, who = self.table.cells, [*item, fields["annotator"]]
            if cells.duplicated(who).sum() > cells.duplicated([at, *who]).sum():
                item = [at, *item]
        return Layout("long", item, [fields["label"]], fields)

    def _joined_layout(self) -> Layout | None:
        fields, expected = self._fields, self.kind or "votes" in self._fields
        named = [fields[name] for name in ("votes", "label") if name in fields]
        for at in named[:1] or (self._candidates if len(self._candidates) == 1 else []):
            keys = self._keys[at]
            for joiner in ["[", *_JOINERS, *(" /" if expected else "")]:
                holds = keys.str.contains(r"^\[" if joiner == "[" else re.escape(joiner))
                if holds.any() and (holds.mean() >= 0.5 or expected):
                    return Layout("joined", self._item, [at], {}, joiner)
        if self.kind:
            self._stop("no column holds joined votes. Name it with --column votes=HEADER.")
        return None

    def _is_out_of_range(self, at: int, votes: list[int]) -> bool:
        """Tell whether most of a column's numbers lie beyond all the others', as ids would."""
        if len(votes) < 3 or not all(map(self._is_numeric, votes)) or self._keys[at].nunique() < 3:
            return False
        numbers = {column: self._keys[column].map(parse_number).dropna() for column in votes}
        own, others = numbers.pop(at), pd.concat(numbers.values())
        return bool(own.between(others.min(), others.max()).mean() < 0.5)

    def _find_annotator_columns(self, rest: list[int]) -> list[int]:
        header = self.table.header
        named = [at for at in rest if _PERSON.fullmatch(self._folded[at])]
        alike = [at for at in rest if self._resembles(at, rest)] or rest
        if len(named) > 1:
            votes = [at for at in named if at in alike or not self._is_free_text(at)]
            others = [at for at in rest if at not in named and len(self._keys[at])]
            doubtful = [at for at in others if self._resembles(at, named)]
        else:
            votes = alike
            doubtful = [at for at in rest if at not in alike and not self._is_free_text(at)]
            if len({self._is_numeric(at) for at in votes if len(self._keys[at])}) > 1:
                doubtful += [at for at in votes if self._is_numeric(at)]
        doubtful += [at for at in votes if not header[at] or self._is_out_of_range(at, votes)]
        # As in rater1_label and rater1_time.
        pairs = [pair for at in named for pair in re.findall(r"(\d+)_(\w+)$", self._folded[at])]
        if len({suffix for _, suffix in pairs}) > 1 and len(dict(pairs)) < len(pairs):
            doubtful += named
        if doubtful:
            self._stop(
                f"it is not clear whether {self._list_headers(doubtful)} holds an annotator's "
                "votes. List the annotators' columns with --annotators A,B,C."
            )
        if not votes:
            self._stop(
                f"no column holds votes among {self._list_headers(range(len(header)))}. "
                "Name them with --annotators A,B,C, or --column label=HEADER."
            )
        filled = [at for at in votes if len(self._keys[at])]
        if len(filled) > 1 and all(label_key(header[at]) in set(self._keys[at]) for at in filled):
            self._stop("its first row looks like votes. Add a header that names each annotator.")
        return votes

    def _refuse_counts(self, votes: list[int]) -> None:
        """Stop if the columns could be counts of votes as well as annotators' ratings."""
        names = [self._folded[at] for at in votes]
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
            f"the columns {self._list_headers(votes)} could be counts of votes, since {why}. Give "
            "--layout counts if they are, or --layout wide if each is an annotator's ratings."
        )
