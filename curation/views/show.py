"""`curate show`: one item's whole history."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from curation.frames import plain, to_frame
from curation.views.histories import Histories, with_meta
from curation.workspace import Place, open_workspace


@dataclass(frozen=True)
class History:
    item: dict[str, Any]
    """Its columns, with `status`, `reason` and `released_label`."""
    twins: pd.DataFrame
    judgments: pd.DataFrame
    decisions: pd.DataFrame
    findings: pd.DataFrame


def show(item: str, *, workspace: Place = ".") -> History:
    """Everything known of an item, named by its id or its utterance."""
    tables = Histories(open_workspace(workspace)).tables(item)
    row = with_meta(tables.pop("item").to_pylist()[0])
    return History(row, **{name: plain(to_frame(table)) for name, table in tables.items()})
