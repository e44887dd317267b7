"""A round's recorded items and votes, matched to the workspace's current items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from curation.core.columns import from_categorical, list_series, map_distinct, to_records
from curation.core.errors import CurateError, unknown_name
from curation.core.labels import task_of_item
from curation.core.languages import language_of
from curation.core.messages import count, notice
from curation.core.tasks.task import Task
from curation.core.text import digest
from curation.dataset.former_items import former_items
from curation.dataset.state import State
from curation.dataset.votes.counting import latest_votes, locate, source_of
from curation.workspace.paths import require_name


@dataclass(frozen=True)
class RoundView:
    """One round of a workspace. Making a view of a round that does not exist is an error."""

    state: State
    name: str

    def __post_init__(self) -> None:
        if not self.selections:
            fault = unknown_name("round", self.name, self.state.record.rounds["name"].unique())
            raise CurateError(f"{fault} `curate round new NAME` makes one.")
        require_name("round", self.name)  # The record may be someone else's, and this names files.
        if len(self.selections) > 1:
            notice(
                f"Merged copies of the record each made a round {self.name}. It has the items of "
                "them all, and the audit and the votes per item of the first."
            )

    @cached_property
    def selections(self) -> list[str]:
        """Return the digests of the round's item lists. Only a merged record has several."""
        rounds = self.state.record.rounds
        return list(dict.fromkeys(rounds["items_digest"][rounds["name"] == self.name]))

    @cached_property
    def about(self) -> dict[str, Any]:
        """Return the round's line in the record, with settings such as `votes_per_item`."""
        rounds = self.state.record.rounds.astype({"max_votes": "Int64", "vote_budget": "Int64"})
        return to_records(rounds[rounds["name"] == self.name])[0]

    @cached_property
    def items(self) -> pd.DataFrame:
        """Return the round's items in the order shown.

        `item` is the position among the current items, or -1 if it is gone or its text has changed.
        """
        items = self.state.record.items_of(self.name)
        return items.assign(item=locate(items, self.state.items, "gold"))

    @cached_property
    def present(self) -> pd.DataFrame:
        """Return the round's items that still exist with the same text."""
        if gone := int((self.items["item"] < 0).sum()):
            notice(f"Left out {count(gone, 'item')} of {self.name}, now removed or reworded.")
        return self.items[self.items["item"] >= 0]

    @property
    def is_adaptive(self) -> bool:
        return self.about["max_votes"] is not None

    def _order(self, key: str, options: Sequence[str] | None) -> list[int]:
        """Return the source's place of each option, in the order in which they are shown."""
        places = range(len(options or ()))
        return sorted(places, key=lambda n: digest(f"{key}/{n}") if self.about["shuffled"] else n)

    def _shuffled(self, rows: pd.DataFrame) -> pd.DataFrame:
        options = [
            one["options"] and [one["options"][n] for n in self._order(one["key"], one["options"])]
            for one in to_records(rows[["key", "options"]])
        ]
        return rows.assign(options=list_series(options))

    def _current(self, items: pd.DataFrame) -> pd.DataFrame:
        rows = self.state.items.take(items["item"].to_numpy()).reset_index(drop=True)
        return rows.assign(**{name: items[name].array for name in ("key", "selection")})

    @cached_property
    def shown(self) -> pd.DataFrame:
        """Return the present items as annotators see them, with their `key` and `selection`."""
        rows = self._shuffled(self._current(self.present))
        return rows.assign(language=map_distinct(rows["source"], self.state.languages.get))

    @cached_property
    def sent(self) -> pd.DataFrame:
        """Return the items as annotators saw them, even if they have changed since.

        Left out are those whose source is gone, or whose text changed before texts were recorded.
        """
        is_gone, keys = self.items["item"] < 0, self.items[["key", "item_id", "text_hash"]]
        former = keys[is_gone].rename(columns={"item_id": "id"}).merge(former_items(self.state))
        present = self._current(self.items[~is_gone])[former.columns]
        return self._shuffled(pd.concat([present, former], ignore_index=True))

    @cached_property
    def is_divided_by_language(self) -> bool:
        """Whether each language has its own projects. Before format 3, they shared them."""
        sources = {*source_of(self.items["item_id"])} & self.state.languages.keys()
        return self.about["format"] >= 3 and len({*map(self.state.languages.get, sources)}) > 1

    def task_of(self, item: Mapping[str, Any]) -> Task:
        """Return the task of an item that is `shown`, in any wording for its language."""
        for code, wording in self.state.settings.languages.items():
            if language_of([code]) == item["language"]:
                return task_of_item(item).worded(**vars(wording))
        return task_of_item(item)

    @cached_property
    def meanings(self) -> dict[str, dict[str, str]]:
        """Return, by key, the source's label for each label that an annotator can give."""
        meanings = {}
        for item in to_records(self.sent[["key", "scheme", "options"]]):
            labels = task_of_item(item).scheme.labels_for(item["options"])
            order = self._order(item["key"], item["options"]) or range(len(labels))
            meanings[item["key"]] = {one: labels[n] for one, n in zip(labels, order, strict=True)}
        return meanings

    def require_items(self) -> None:
        if self.present.empty:
            raise CurateError(f"No item of {self.name} is left to send out. Make a new round.")

    def guidelines(self, task: Task) -> list[str]:
        """Return the built-in paragraphs that go with the round's own guidelines, if it has any."""
        return task.guidelines(advice=not self.about["guidelines"])

    @cached_property
    def votes(self) -> pd.DataFrame:
        """Return each person's latest vote on each item of this round, counted or not."""
        votes, twins = self.state.all_votes, self.state.twins
        votes = votes[(votes["round"] == self.name) & (votes["item"] >= 0)]
        votes = latest_votes(votes, twins[votes["item"]]).assign(text=lambda v: twins[v["item"]])
        items = self.present[["key", "kind", "gold"]].assign(text=twins[self.present["item"]])
        return from_categorical(votes).merge(items, on="text")

    @cached_property
    def kept_votes(self) -> pd.DataFrame:
        """Return the round's votes, less those of the annotators that the settings exclude."""
        return self.votes[~self.votes["person"].isin(self.state.settings.excluded_people)]

    @cached_property
    def judged(self) -> pd.DataFrame:
        """Return the suspects and audit items that have a vote."""
        present = self.present
        return present[present["key"].isin(self.votes["key"]) & (present["kind"] != "gold")]
