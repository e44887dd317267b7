"""What a check is given, and what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from curation.frames import strings
from curation.schema import TEXT_FIELDS


@dataclass(frozen=True)
class Material:
    """What there is to check."""

    items: pd.DataFrame

    @cached_property
    def texts(self) -> dict[str, pd.Series]:
        """Each part of the items' text, "" where there is none. Options are one to a line."""
        options = pc.binary_join(pa.array(self.items["options"]), "\n")
        parts = {name: self.items[name] for name in TEXT_FIELDS}
        parts["options"] = pd.Series(options, index=self.items.index, dtype="str")
        return {name: part.fillna("") for name, part in parts.items()}

    def matches(self, pattern: str) -> Iterable[tuple[int, str, str]]:
        """The position, part and text of everything that an RE2 pattern is found in."""
        for name, part in self.texts.items():
            found = np.asarray(pc.match_substring_regex(pa.array(part), pattern), dtype=bool)
            for at, text in zip(np.flatnonzero(found).tolist(), part[found].tolist(), strict=True):
                yield at, name, text


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    find: Callable[[Material], pd.DataFrame]
    holds: bool = False
    """Whether its findings keep an item out of the release until someone decides."""


def findings(items: ArrayLike, reasons: Iterable[str], scores: ArrayLike) -> pd.DataFrame:
    """A check's result: each item's position, why it is suspect, and how much from 0 to 1."""
    found = pd.DataFrame({"item": np.asarray(items, np.int64), "reason": strings(list(reasons))})
    return found.assign(score=np.asarray(scores, float)).drop_duplicates("item")
