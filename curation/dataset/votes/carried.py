"""Move votes and decisions from an item's earlier text to its later one, as carry-overs say."""

from copy import copy
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from curation.core.columns import (
    is_categorical,
    list_series,
    replace_cells,
    text_series,
    to_categorical,
    to_records,
    to_text_series,
)
from curation.core.schema import CARRY_OVER
from curation.dataset.pairs import relettered


class Carried:
    """The carry-overs that stand. One from a text that its item has again has no effect."""

    def __init__(self, decisions: pd.DataFrame, items: pd.DataFrame) -> None:
        lines = decisions[decisions["verdict"] == CARRY_OVER]
        here = items[items["id"].isin(lines["carried_from"])] if len(lines) else items[:0]
        present = {*zip(here["id"], here["text_hash"], strict=True)}
        self._moves = {
            text: line
            for line in to_records(lines)
            if (text := (line["carried_from"], line["carried_hash"])) not in present
        }
        self.earlier_hashes = sorted({text_hash for _, text_hash in self._moves})

    def keeping_names(self) -> "Carried":
        """Return the carry-overs after which an item's id and letters mean what they did."""
        kept = copy(self)
        kept._moves = {
            text: move
            for text, move in self._moves.items()
            if move["item_id"] == text[0] and not move["carried_labels"]
        }
        return self if len(kept._moves) == len(self._moves) else kept

    def _moved(self, line: dict[str, Any], label: str) -> dict[str, Any]:
        passed = set()
        while (text := (line["item_id"], line["text_hash"])) in self._moves and text not in passed:
            passed.add(text)
            move = self._moves[text]
            line |= {name: move[name] for name in ("item_id", "text_hash")}
            line[label] = relettered(line[label], letters := move["carried_labels"])
            if letters and line.get("options"):
                corrected = dict(zip(letters, line["options"], strict=True))
                line["options"] = [corrected[one] for one in ascii_lowercase if one in corrected]
        return line

    def move(self, lines: pd.DataFrame, label: str) -> pd.DataFrame:
        """Return some lines of the record with the id, text and `label` that they now count for."""
        if not self._moves:
            return lines
        at = np.flatnonzero(lines["text_hash"].isin(self.earlier_hashes))
        names = [name for name in ("item_id", "text_hash", label, "options") if name in lines]
        moved, columns = [self._moved(one, label) for one in to_records(lines[names].take(at))], {}
        for name in names:
            cells, column = [line[name] for line in moved], lines[name]
            if name == "options":
                columns[name] = replace_cells(column, at, list_series(cells).astype(column.dtype))
                continue
            new = replace_cells(to_text_series(column), at, text_series(cells))
            columns[name] = (
                to_categorical(new).set_axis(new.index) if is_categorical(column) else new
            )
        return lines.assign(**columns)
