"""Every item's history, kept in data/work/ so that one is found without pandas or the policy."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING, Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from curation.core.errors import CurateError
from curation.core.files import write_file
from curation.core.messages import notice
from curation.workspace import Workspace, cache

if TYPE_CHECKING:
    from curation.dataset.state import State

PARTS = ("items", "judgments", "decisions", "findings")
_ROWS = 8192


class Histories:
    """As the workspace stood when this was made. `state` saves reading it again."""

    def __init__(self, space: Workspace, state: "State | None" = None) -> None:
        self._space, self._state = space, state
        self._stamp = cache.stamp_of_files(space, *cache.RANKING_FILES)
        kept = {part: cache.open_table(space, f"histories/{part}", self._stamp) for part in PARTS}
        notices = cache.recall_value(space, "histories/notices", self._stamp)
        whole = notices is not None and all(kept.values())
        self._files: dict[str, pq.ParquetFile] = kept if whole else self._build()
        for message in notices if whole else ():
            notice(message)

    def _build(self) -> dict[str, pq.ParquetFile]:
        from curation.dataset.state import load_state
        from curation.workflows.history_tables import history_tables

        space, files = self._space, {}
        tables = history_tables(space, state := self._state or load_state(space))
        unchanged = self._stamp == cache.stamp_of_files(space, *cache.RANKING_FILES)
        for part, parts in tables.items():
            cache.write_table(data := BytesIO(), self._stamp, parts, _ROWS)
            files[part] = pq.ParquetFile(pa.BufferReader(stored := data.getvalue()))
            if unchanged:  # Readers take no lock.
                with suppress(CurateError):
                    write_file(cache.path_of(space, f"histories/{part}"), stored)
        if unchanged:
            cache.keep_value(space, "histories/notices", self._stamp, state.notices)
        return files

    def tables(self, item: str) -> dict[str, pa.Table]:
        """The `item` named by an id or an utterance, and its `twins` and other parts."""
        try:
            return self._read(item)
        except (OSError, ValueError, pa.ArrowException):
            self._files = self._build()
            return self._read(item)

    def of(self, item: str) -> dict[str, Any]:
        """The same as lists of dictionaries, with `item` as one."""
        parts = {name: table.to_pylist() for name, table in self.tables(item).items()}
        return parts | {"item": with_meta(parts["item"][0])}

    def _read(self, item: str) -> dict[str, pa.Table]:
        named = self._files["items"].read(["text", "id"])
        try:
            at = named["id"].to_pylist().index(item.strip())
        except ValueError:
            from curation.core.columns import to_frame
            from curation.dataset.matching import find_item

            columns = ["id", "source", "utterance", "text_hash"]
            at = find_item(to_frame(self._files["items"].read(columns)), item)
        text, own = named["text"][at].as_py(), named["id"][at].as_py()
        found = {part: _about(file, text) for part, file in self._files.items()}
        twins = _where(found["items"], lambda row: row["id"] != own)
        return {
            "item": _where(found["items"], lambda row: row["id"] == own),
            "twins": twins.select(["id", "split", "label", "status"]),
            # A round's vote is about the text, and upstream's about the item.
            "judgments": _where(
                found["judgments"], lambda row: row["round"] or row["item_id"] == own
            ),
            "decisions": found["decisions"],
            "findings": _where(found["findings"], lambda row: row["item_id"] == own),
        }


def with_meta(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"meta": orjson.loads(row["meta"])}


def _about(file: pq.ParquetFile, text: int) -> pa.Table:
    """The rows of one text. They are in order of text, so few are read."""
    ranges = (file.metadata.row_group(at).column(0).statistics for at in range(file.num_row_groups))
    groups = [at for at, held in enumerate(ranges) if held and held.min <= text <= held.max]
    rows = file.read_row_groups(groups)
    texts = rows["text"].to_pylist()
    rows = rows[bisect_left(texts, text) : bisect_right(texts, text)]
    return rows.drop_columns("text").replace_schema_metadata()


def _where(table: pa.Table, wanted: Callable[[dict[str, Any]], object]) -> pa.Table:
    """Arrow's own filter would import pandas, to look at the mask."""
    rows = (table.slice(at, 1) for at, row in enumerate(table.to_pylist()) if wanted(row))
    return pa.concat_tables([table.slice(0, 0), *rows])
