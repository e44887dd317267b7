"""A round as it was view, beside the workspace as it now is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from curation.core.columns import from_categorical, to_records
from curation.core.errors import CurateError, unknown_name
from curation.core.messages import count, notice
from curation.dataset.state import State
from curation.dataset.votes.counting import latest_votes, locate
from curation.workspace.paths import require_name


@dataclass(frozen=True)
class RoundView:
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
        rounds = self.state.record.rounds
        return list(dict.fromkeys(rounds["items_digest"][rounds["name"] == self.name]))

    @cached_property
    def about(self) -> dict[str, Any]:
        rounds = self.state.record.rounds
        return to_records(rounds[rounds["name"] == self.name])[0]

    @cached_property
    def items(self) -> pd.DataFrame:
        """In the order shown. `item` is a position, or -1 where it is gone or has other text."""
        view = self.state.record.items_of(self.name)
        return view.assign(item=locate(view, self.state.items, "gold"))

    @cached_property
    def present(self) -> pd.DataFrame:
        if gone := int((self.items["item"] < 0).sum()):
            notice(f"{count(gone, 'item')} of {self.name} left out: gone, or with other text now.")
        return self.items[self.items["item"] >= 0]

    def to_show(self) -> list[dict[str, Any]]:
        """The items that can be sent out, each with its `key` and `selection`."""
        if self.present.empty:
            raise CurateError(f"No item of {self.name} is left to send out. Make a new round.")
        rows = self.state.items.take(self.present["item"].to_numpy())
        return to_records(
            rows.assign(**{name: self.present[name].array for name in ("key", "selection")})
        )

    @cached_property
    def votes(self) -> pd.DataFrame:
        """Each person's latest vote in this round on each of its items, counted or not."""
        votes, twins = self.state.all_votes, self.state.twins
        votes = votes[(votes["round"] == self.name) & (votes["item"] >= 0)]
        votes = latest_votes(votes, twins[votes["item"]]).assign(text=lambda v: twins[v["item"]])
        view = self.present[["key", "kind", "gold"]].assign(text=twins[self.present["item"]])
        return from_categorical(votes).merge(view, on="text")

    @cached_property
    def judged(self) -> pd.DataFrame:
        """The suspects and audit items that have a vote."""
        present = self.present
        return present[present["key"].isin(self.votes["key"]) & (present["kind"] != "gold")]
