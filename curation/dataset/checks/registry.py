"""Every check. A new one is a module and an entry here."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from curation.core.columns import list_series
from curation.dataset.checks import (
    corrupt_text,
    damaged_text,
    direct_answer,
    leaked_text,
    looks_direct,
    models_against,
    split_votes,
    twin_labels,
    unclear_label,
    unlikely_label,
    unmentioned_option,
    votes_against,
)
from curation.dataset.checks.check import Check, CheckContext

CHECKS: dict[str, Check] = {
    module.CHECK.name: module.CHECK
    for module in (
        corrupt_text,
        unclear_label,
        votes_against,
        split_votes,
        twin_labels,
        leaked_text,
        direct_answer,
        looks_direct,
        unmentioned_option,
        damaged_text,
        models_against,
        unlikely_label,
    )
}
MODEL_FREE = [name for name, check in CHECKS.items() if not check.uses_model]


def run_checks(context: CheckContext, names: Iterable[str]) -> pd.DataFrame:
    """Run the named checks, and return `item` (a position), `check`, `reason` and `score`."""
    return join_findings({name: CHECKS[name].find(context) for name in names})


def join_findings(by_check: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    found = pd.concat([own.assign(check=name) for name, own in by_check.items()])
    found = found.astype({"check": "str"}).sort_values("item", kind="stable", ignore_index=True)
    return found[["item", "check", "reason", "score"]]


def per_item(found: pd.DataFrame, column: str, size: int) -> pd.Series:
    """Gather a column of findings, sorted by item, into a list for each of `size` items."""
    offsets = np.searchsorted(found["item"], np.arange(size + 1)).astype(np.int32)
    return list_series(
        pa.ListArray.from_arrays(offsets, pa.array(found[column].tolist(), pa.string()))
    )
