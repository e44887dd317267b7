"""Read a sample log of lm-evaluation-harness, or `eval`'s own, as a table of answers."""

import re
from dataclasses import replace
from string import ascii_lowercase
from typing import Any

import numpy as np
import orjson
import pandas as pd

from curation.core.columns import text_series, to_records
from curation.core.errors import RowErrors
from curation.core.labels import task_of_item
from curation.core.schema import TEXT_FIELDS
from curation.core.tasks.registry import DEFAULT_TASK, TASKS
from curation.core.tasks.scheme import Scheme
from curation.models.free_text import after_reasoning
from curation.models.reply import without_thinking
from curation.stats.pooling import softmax
from curation.tables import Table

FILTER = "filter"
_OWN_COLUMNS = {
    "item_id": "id",
    "model": "model",
    "prompt": "prompt",
    "label": "prediction",
    "variant": FILTER,
}


def is_log(table: Table) -> bool:
    """Return whether a table has the columns of the harness's sample log."""
    return {"doc", "filtered_resps"} <= set(table.header)


def is_own_log(table: Table) -> bool:
    """Return whether a table is the file of answers that `eval` writes."""
    return {*_OWN_COLUMNS, "failed", "release_checksum"} <= set(table.header)


def read_own_log(table: Table) -> tuple[Table, pd.Series]:
    """Return the answers, and whether each was given. A parser or a JSON key is as a filter."""
    is_answered = table.column(table.header.index("failed")).str.lower() != "true"
    cells = {at: table.column(table.header.index(name)) for at, name in enumerate(_OWN_COLUMNS)}
    return replace(table, header=[*_OWN_COLUMNS.values()], cells=pd.DataFrame(cells)), is_answered


def _read_prediction(
    doc: dict[str, Any], replies: list[Any], arguments: Any, scheme: Scheme, keeps_text: bool
) -> dict[str, str]:
    """Return the label that a reply names, or that the likelihoods prefer, with their shares."""
    options = doc.get("options") or []
    if isinstance(replies[0], str):
        text = without_thinking(replies[0])
        return {
            "prediction": text
            if keeps_text
            else after_reasoning(text, scheme.labels_for(options)) or ""
        }
    scores = [float(reply[0]) for reply in replies]
    if isinstance(arguments, dict):
        arguments = [list(request.values()) for request in arguments.values()]
    # The continuation's text says which label it is, whatever order the task lists them in.
    texts = [str(request[1]).strip() for request in arguments]
    texts = [ascii_lowercase[options.index(text)] if text in options else text for text in texts]
    found = {"prediction": texts[scores.index(max(scores))]}
    if all(labels := [scheme.read(text) for text in texts]) and np.isfinite(max(scores)):
        shares = dict.fromkeys(labels, 0.0)
        for label, share in zip(labels, softmax(np.array(scores)).tolist(), strict=True):
            shares[label] += share
        found["probabilities"] = orjson.dumps(shares).decode()
    return found


def read_log(table: Table, items: pd.DataFrame, keeps_text: bool, is_respelled: bool) -> Table:
    """Return each sample's id or text, `prediction`, `probabilities`, `prompt` and `filter`.

    Where labels are respelled, the continuations do not say which label a probability is for.
    """
    sources = to_records(items[["source", "scheme"]].drop_duplicates("source"))
    tasks = {one["source"]: task_of_item(one) for one in sources}
    usual = next(iter(tasks.values())) if len(tasks) == 1 else DEFAULT_TASK
    errors, rows = RowErrors(table.name), []
    at = {name: position for position, name in enumerate(table.header)}
    columns = (table.column(at.get(name)) for name in ("doc", "filtered_resps", "arguments"))
    for row, *cells in zip(table.rows, *columns, strict=True):
        try:
            doc, replies, arguments = (orjson.loads(cell or "null") for cell in cells)
            names = ("id",) if ":" in str(doc.get("id")) else TEXT_FIELDS
            item = {name: str(doc[name]) for name in names if doc.get(name)}
            own = tasks.get(doc.get("source") or item.get("id", "").partition(":")[0])
            scheme = (own or TASKS.get(doc.get("task"), usual)).scheme
            rows.append(item | _read_prediction(doc, replies, arguments, scheme, keeps_text))
        except (ValueError, TypeError, KeyError, IndexError, AttributeError):
            errors.add(row, "it is not a sample as the harness logs it. Give its samples_*.jsonl.")
    errors.check()
    prompt = re.sub(r"^samples_|(_\d{4}-\d\d-\d\dT.*)?\.jsonl$", "", table.name)
    frame = pd.DataFrame(rows).fillna("").assign(prompt=prompt)
    frame = frame.drop(columns=(["probabilities"] if is_respelled else []), errors="ignore")
    frame[FILTER] = table.column(at.get(FILTER)).tolist()
    texts = [text_series(frame[name].tolist(), table.cells.index) for name in frame]
    return replace(table, header=list(frame.columns), cells=pd.DataFrame(dict(enumerate(texts))))
