"""Every check. A new one is a module and an entry here."""

from collections.abc import Iterable

import pandas as pd

from curation.checks import corrupt_text, unclear_label
from curation.checks.check import Check, Material

CHECKS: dict[str, Check] = {
    module.CHECK.name: module.CHECK for module in (corrupt_text, unclear_label)
}


def run_checks(material: Material, names: Iterable[str]) -> pd.DataFrame:
    """The findings of the named checks: `item` (a position), `check`, `reason` and `score`."""
    found = pd.concat([CHECKS[name].find(material).assign(check=name) for name in names])
    found = found.astype({"check": "str"}).sort_values("item", kind="stable", ignore_index=True)
    return found[["item", "check", "reason", "score"]]
