"""`curate show`: one item's whole history."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from curation.core.columns import to_frame, to_user_frame
from curation.workflows.histories import Histories, with_meta
from curation.workspace import WorkspaceLike, open_workspace


@dataclass(frozen=True)
class History:
    item: dict[str, Any]
    """Its columns, with `status`, `reason` and `released_label`."""
    twins: pd.DataFrame
    judgments: pd.DataFrame
    decisions: pd.DataFrame
    findings: pd.DataFrame


def show(item: str, *, workspace: WorkspaceLike = ".") -> History:
    """Everything known of an item, named by its id or its utterance."""
    tables = Histories(open_workspace(workspace)).tables(item)
    row = with_meta(tables.pop("item").to_pylist()[0])
    return History(row, **{name: to_user_frame(to_frame(table)) for name, table in tables.items()})
