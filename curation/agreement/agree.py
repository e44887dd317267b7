"""`curate agree`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from curation.agreement.ratings import NeedsOrderError
from curation.agreement.selection import select
from curation.agreement.summary import COEFFICIENTS, Method, measure, sizes
from curation.errors import require_one_of
from curation.messages import step
from curation.state import load_state
from curation.stats.coefficients import LEVELS
from curation.stats.estimate import Estimate, estimates_frame
from curation.workspace import Place


def agree(
    *,
    source: str | None = None,
    round: str | None = None,
    scale: str = "task",
    level: str = "nominal",
    labels: Sequence[str] | None = None,
    workspace: Place = ".",
) -> pd.DataFrame:
    """Agreement on a workspace: a row for each source, and for each round apart."""
    method = Method(require_one_of("level", level, LEVELS))
    rows: list[dict[str, Any]] = []
    for ratings in select(load_state(workspace), source, None, round, scale):
        step(f"Measuring {ratings.name}")
        ratings = replace(ratings, order=labels or ratings.order)
        try:
            found = measure(ratings, method)
        except NeedsOrderError as error:
            if source:
                raise
            found = dict.fromkeys(COEFFICIENTS, Estimate.undefined(str(error)))
        rows.append(sizes(ratings) | {"level": level} | found)
    return estimates_frame(rows)
