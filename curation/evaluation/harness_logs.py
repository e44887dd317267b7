"""The sample logs of lm-evaluation-harness (`--log_samples`), as a table of answers."""

import re
from dataclasses import replace
from typing import Any

import orjson
import pandas as pd

from curation.core.columns import text_series
from curation.core.errors import RowErrors
from curation.core.schema import LABELS, TEXT_FIELDS
from curation.core.tasks.registry import TASKS
from curation.evaluation.parsing import whole_word
from curation.tables import Table


def is_log(table: Table) -> bool:
    return {"doc", "filtered_resps"} <= set(table.header)


def _prediction(doc: dict[str, Any], replies: list[Any], arguments: Any) -> str:
    if isinstance(replies[0], str):
        task = doc["task"] if doc.get("task") in LABELS else "polar"
        return whole_word(replies[0], TASKS[task].scheme.labels_for(doc.get("options"))) or ""
    scores = [float(reply[0]) for reply in replies]
    best = scores.index(max(scores))
    asked = (
        [list(one.values()) for one in arguments.values()]
        if isinstance(arguments, dict)
        else arguments
    )
    # The choice's own text says which label it is, whatever order the task lists them in.
    choice, options = str(asked[best][1]).strip(), doc.get("options") or []
    return LABELS["choice"][options.index(choice)] if choice in options else choice


def as_answers(table: Table) -> Table:
    errors, rows = RowErrors(table.name), []
    columns = (
        table.column(table.header.index(n) if n in table.header else None)
        for n in ("doc", "filtered_resps", "arguments")
    )
    for row, *cells in zip(table.rows, *columns, strict=True):
        try:
            doc, replies, arguments = (orjson.loads(cell or "null") for cell in cells)
            by_id = ":" in str(doc.get("id"))
            named = {
                name: str(doc[name])
                for name in (("id",) if by_id else TEXT_FIELDS)
                if doc.get(name)
            }
            rows.append(named | {"prediction": _prediction(doc, replies, arguments)})
        except (ValueError, TypeError, KeyError, IndexError, AttributeError):
            errors.add(row, "it is not a sample as the harness logs it. Give its samples_*.jsonl.")
    errors.check()
    task = re.sub(r"^samples_|(_\d{4}-\d\d-\d\dT.*)?\.jsonl$", "", table.name)
    frame = pd.DataFrame(rows).fillna("").assign(prompt=task)
    cells_by_position = {
        at: text_series(frame[name].tolist(), table.cells.index) for at, name in enumerate(frame)
    }
    return replace(table, header=list(frame.columns), cells=pd.DataFrame(cells_by_position))
