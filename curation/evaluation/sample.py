"""Which items of a release are put to a model, and with which examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from curation.core.columns import to_records
from curation.core.errors import CurateError
from curation.core.messages import count, notice
from curation.core.schema import LABELS
from curation.core.tasks.registry import TASKS
from curation.core.text import digest

Row = dict[str, Any]
_SPARE_EXAMPLES = 10


def _shuffled(rows: pd.DataFrame, seed: int, purpose: str) -> pd.DataFrame:
    """By a hash of each text, so that an item's place is the same in every version."""
    return rows.sort_values(
        "text_hash",
        key=lambda hashes: hashes.map(lambda h: digest(f"{purpose}{seed}{h}")),
        kind="stable",
    )


@dataclass(frozen=True)
class Sample:
    items: pd.DataFrame
    """Of one source, excluded ones too."""
    split: str
    shots: int
    seed: int
    limit: int | None
    yes_no: bool

    @cached_property
    def task(self) -> str:
        return str(self.items["task"].iloc[0])

    @cached_property
    def labels(self) -> Sequence[str]:
        """What the model chooses among. A yes/no source is not asked about further labels."""
        if self.task != "polar":
            return LABELS[self.task]
        used = set() if self.yes_no else set(self.items["label"][self.items["released"]])
        return [label for label in LABELS["polar"] if label in used | {"no", "yes"}]

    def labels_of(self, item: Row) -> Sequence[str]:
        return (
            TASKS["choice"].scheme.labels_for(item["options"]) if item["options"] else self.labels
        )

    @cached_property
    def _usable(self) -> pd.DataFrame:
        return self.items[self.items["label"].isin(list(self.labels))]

    @cached_property
    def _reserves(self) -> bool:
        return not (self._usable["released"] & (self._usable["split"] != self.split)).any()

    @cached_property
    def _pool(self) -> list[Row]:
        """Examples in order, one to a group, with the labels taking turns."""
        rows = self._usable[
            self._usable["released"] & (self._reserves | (self._usable["split"] != self.split))
        ]
        rows = _shuffled(rows, self.seed, "example").drop_duplicates("group")
        rows = rows.iloc[rows.groupby("label").cumcount().argsort(kind="stable")]
        return to_records(rows.head(self.shots + (0 if self._reserves else _SPARE_EXAMPLES)))

    def examples(self, item: Row) -> list[Row]:
        apart = [
            one
            for one in self._pool
            if one["group"] != item["group"] and one["text_hash"] != item["text_hash"]
        ]
        if len(apart) < self.shots:
            raise CurateError(
                f"The source has too few groups for {self.shots} examples. Use fewer."
            )
        return apart[: self.shots]

    @cached_property
    def scored(self) -> pd.DataFrame:
        rows = self._usable[self._usable["split"] == self.split]
        if self._reserves and self.shots:
            taken = rows["group"].isin([one["group"] for one in self._pool]) | rows[
                "text_hash"
            ].isin([one["text_hash"] for one in self._pool])
            notice(
                f"The source has one split, so {count(int(taken.sum()), 'item')} in the examples' "
                "groups are reserved and not scored."
            )
            rows = rows[~taken]
        if rows.empty:
            raise CurateError(
                f"No item of the {self.split} split is left to score. Use fewer examples."
            )
        return (
            rows
            if self.limit is None
            else _shuffled(rows, self.seed, "limit").head(self.limit).sort_index()
        )
