"""Refuse a verdict that would release corrupt text."""

import numpy as np
import pandas as pd

from curation.core.columns import to_records
from curation.core.errors import CurateError, join_names
from curation.core.schema import FLAGS, TEXT_COLUMNS
from curation.dataset.checks import corrupt_text
from curation.dataset.checks.check import CheckContext
from curation.dataset.rows import with_corrections
from curation.dataset.state import State


class CorruptTextError(CurateError):
    """A label would release an item whose text is corrupt."""

    def __init__(self, items: str, is_carried: bool) -> None:
        self.fault = f"{items} would be released with corrupt text."
        remedy = "Decide it anew, and correct it" if is_carried else "Correct it"
        super().__init__(
            f"{self.fault} Nothing was changed. {remedy} with --question, --utterance or the "
            "like, or give --text-is-sound."
        )


def _releases(lines: pd.DataFrame) -> pd.Series:
    return lines["verdict"].notna() & ~lines["verdict"].isin(FLAGS)


def require_sound_text(state: State, lines: pd.DataFrame, is_carried: bool = False) -> None:
    """Check some new decisions, by item, on their text as they correct it.

    Text that the standing decision already releases was passed then.
    """
    old = state.decisions.reindex(lines.index)
    fixes, old_fixes = (to_records(side[[*TEXT_COLUMNS]]) for side in (lines, old))
    is_passed = _releases(old) & np.array(
        [a == b for a, b in zip(fixes, old_fixes, strict=True)], bool
    )
    if not len(rows := np.flatnonzero(_releases(lines) & ~is_passed)):
        return
    items = state.items.take(at := lines.index.to_numpy()[rows]).reset_index(drop=True)
    items = with_corrections(items, lines.take(rows).reset_index(drop=True))
    found = corrupt_text.find(CheckContext(items, np.arange(len(at)), state.tally.take(at)))
    if len(found):
        raise CorruptTextError(
            join_names(items["id"].take(found["item"].to_numpy()), 5), is_carried
        )
