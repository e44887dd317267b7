"""What every way in hands to the intake, and the plan that it gets back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd


@dataclass(frozen=True)
class Delivery:
    """The votes or decisions of one file or server."""

    name: str
    round: str
    """Empty for decisions."""
    rows: pd.DataFrame
    """With the fields of a `Judgment` or a `Decision`, oldest first."""
    has_text: bool = True
    """Whether the rows show which text was seen, and not only an id."""
    has_own_name: bool = True
    """A table in memory has none, and the waves of an adaptive round may share one."""
    rejected: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The `annotator`, `item_id` and `text_hash` of work that was turned down."""
    unread: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The same for votes that the file still has, on texts that are no longer known."""
    tasks: pd.DataFrame | None = None
    """From Label Studio, when each `item_id` was `created` and `updated` there.

    Each row then has its `origin` and `time`, and any `problem` that makes it no vote.
    """
    drafts: int = 0


class IntakeOptions(NamedTuple):
    """What the user said of a delivery."""

    version_of: str | None = None
    new_table: bool = False
    names_round: bool = True
    replace: bool | None = None
    """None where the command has no such option."""


@dataclass(frozen=True)
class Plan:
    """What to append, retract and ask about. The other rows are skipped."""

    round: str = ""
    append: pd.DataFrame = field(default_factory=pd.DataFrame)
    retract: list[str] = field(default_factory=list)
    set_aside: pd.DataFrame = field(default_factory=pd.DataFrame)
    table: dict[str, Any] | None = None
    """The `AddedTable` that owns these lines. Its `content` is None if that is their batch."""
    counts: Counter[str] = field(default_factory=Counter)
    """The rows that are `new`, `edited`, `unchanged` and so on."""
    notices: list[str] = field(default_factory=list)
    question: str | None = None
