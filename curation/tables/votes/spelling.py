"""Tell which cells of a user's table are missing votes, and which spellings are one label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import pandas as pd

from curation.core.columns import map_distinct
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.labels import is_missing
from curation.core.messages import count, notice
from curation.core.text import clean, parse_number

# "1,500" could be a thousand and a half, so a comma before three digits is not a decimal one.
_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(\d{1,2}|\d{4,}))")
_SPREADSHEET_ERROR = re.compile(r"#(div/0!|value!|ref!|name\?|num!|null!)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_STRAY_SHARE = 0.2


def label_key(cell: str) -> str:
    """Return the form that `Yes`, `yes ` and `YES.` share, as do `1`, `1.0` and `1,0`."""
    key = clean(normalize("NFKC", _COLOUR.sub("", cell))).casefold().replace("\u2212", "-")
    value = parse_number(key.replace(",", ".") if _DECIMAL_COMMA.fullmatch(key) else key)
    if value is None:
        return key.rstrip(".") or key
    if key.isdigit():  # A long code is more exact than a float.
        return key.lstrip("0") or "0"
    return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)


@dataclass(frozen=True)
class Spelling:
    """The labels and the marks for a missing vote that the user listed, if any."""

    labels: Sequence[str] = ()
    missing: Sequence[str] = ()

    def key(self, cell: str) -> str | None:
        """Return a cell's `label_key`, or None if it is a missing vote."""
        key = label_key(cell)
        if key in map(label_key, self.labels):
            return key
        return None if is_missing(cell) or key in map(label_key, self.missing) else key

    @property
    def order(self) -> list[str] | None:
        """The listed labels in their order, or None if none were listed."""
        keys = [label_key(label) for label in self.labels]
        if len(set(keys)) < len(keys):
            raise CurateError("--labels names a label twice. Give each once.")
        named = zip(keys, self.labels, strict=True)
        return [label if parse_number(key) is None else key for key, label in named] or None

    def read(self, cells: pd.Series, file: str) -> pd.Series:
        """Return the labels in cells indexed by row number, each in one spelling."""
        counts = {str(cell): uses for cell, uses in cells.value_counts().items()}
        forms = defaultdict(list)
        for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
            forms[self.key(cell)].append(cell)
        absent = [cell for cell in forms.pop(None, []) if cell]
        self._refuse_strays(cells, {str(key): same for key, same in forms.items()}, counts, file)
        if absent:
            total = count(sum(counts[cell] for cell in absent), "cell")
            notice(f"{file}: {total} with {join_names(map(quoted, absent))} read as missing votes.")
        if merged := [" = ".join(map(quoted, same)) for same in forms.values() if len(same) > 1]:
            notice(f"{file}: read as one label: {join_names(merged, 6)}.")
        chosen = {label_key(label): label for label in self.order or ()}
        names = {
            cell: chosen.get(key) or (key if parse_number(key) is not None else clean(same[0]))
            for key, same in forms.items()
            if key is not None
            for cell in same
        }
        return map_distinct(cells, names.get)

    def _refuse_strays(
        self, cells: pd.Series, forms: dict[str, list[str]], counts: dict[str, int], file: str
    ) -> None:
        """Refuse labels that were not listed or, with no list, a few words among numbers."""
        words = [key for key in forms if parse_number(key) is None]
        if self.labels:
            strays = sorted(forms.keys() - set(map(label_key, self.labels)))
            fault = f"is not among --labels ({join_names(self.labels)}). Add it there"
        else:
            uses = {key: sum(counts[cell] for cell in same) for key, same in forms.items()}
            share = sum(uses[key] for key in words) / max(sum(uses.values()), 1)
            strays = [key for key in words if share < _STRAY_SHARE or _SPREADSHEET_ERROR.match(key)]
            fault = "is unlike the other votes. Mend it, list every label in --labels"
        errors = RowErrors(file)
        wrong = cells[cells.isin([cell for key in strays for cell in forms[key]])]
        errors.add_each(wrong.map(lambda cell: f"{quoted(cell)} {fault}, or give it to --missing."))
        errors.check()
