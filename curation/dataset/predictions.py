"""Read a table of models' answers."""

import math
from collections.abc import Collection, Mapping

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa

from curation.core.columns import map_distinct, text_series
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.labels import is_missing
from curation.core.tasks.registry import ALL_LABELS, TASKS
from curation.core.tasks.task import Scheme
from curation.core.text import clean, parse_number
from curation.dataset.matching import NAMING_FIELDS
from curation.dataset.votes.cells import answer_as, read_labels, require_no_rival
from curation.dataset.votes.counting import Integers
from curation.tables import Table, find_columns
from curation.tables.headers import Fields, require_columns

FIELDS: Fields = {
    **NAMING_FIELDS,
    "model": ("model_name", "model_id", "system"),
    "prompt": ("prompt_id", "prompt_name", "template"),
    # Beside a prediction, `label` is the item's own.
    "prediction": (
        "predicted",
        "pred",
        "predicted_label",
        "model_answer",
        "output",
        "model_output",
    ),
    "label": (),
    "probabilities": ("probs",),
    **{f"p_{label}": (f"prob_{label}", f"probability_{label}") for label in ALL_LABELS},
}


def answer_columns(table: Table, columns: Mapping[str, str] | None) -> dict[str, int]:
    found = find_columns(table, FIELDS, columns)
    if found.keys() <= {*NAMING_FIELDS, "model", "prompt"}:
        answer_as(table, found, "prediction")
    return found


def read_answers(
    table: Table,
    found: Mapping[str, int],
    at: Integers,
    items: pd.DataFrame,
    errors: RowErrors,
    model: str | None,
    prompt: str | None,
    meanings: Mapping[str, str],
    named: Collection[str],
) -> pd.DataFrame:
    """Read each row as a prediction, with `item` as `at` has it. Faults go to `errors`."""
    if "model" not in found and not model:
        raise CurateError(f"{table.name} has no model column. Add one, or give --model NAME.")
    if "prediction" not in found:
        require_no_rival(table, found, "label", named)
    about = items[["id", "text_hash", "task"]].take(np.maximum(at, 0)).set_axis(table.cells.index)
    shares = _probabilities(table, found, about["task"].where(at >= 0), errors)
    column = found.get("prediction", found.get("label"))
    if column is None and not any(shares):
        require_columns(table, found, ["prediction"])
    label = read_labels(table.column(column), at, items, meanings, errors, flags=())["label"]
    if column is None:
        errors.add_all(
            [row for row, p in zip(table.rows, shares, strict=True) if p and max(p) < 1 - sum(p)],
            "its probabilities leave the likeliest label open. Give them all, or a prediction.",
        )
        best = (
            p and TASKS[task].scheme.labels[p.index(max(p))]
            for p, task in zip(shares, about["task"], strict=True)
        )
        label = text_series([name or None for name in best], label.index)
    models = map_distinct(table.column(found.get("model")), lambda name: clean(name) or model)
    errors.add_all(models.index[models.isna()], "the model is empty. Fill it in, or give --model.")
    prompts = table.column(found.get("prompt"))
    return pd.DataFrame(
        {
            "item": at,
            "item_id": about["id"],
            "text_hash": about["text_hash"],
            "model": models,
            "prompt": map_distinct(prompts, lambda name: clean(name) or prompt or "default"),
            "label": label,
            "probabilities": pd.arrays.ArrowExtensionArray(
                pa.array(shares, pa.list_(pa.float64()))
            ),
        }
    )


def _probabilities(
    table: Table, found: Mapping[str, int], tasks: pd.Series, errors: RowErrors
) -> list[list[float] | None]:
    """Read probabilities from a column for each label, or one that holds a JSON list or object."""
    columns = {
        label: table.column(found[f"p_{label}"]).tolist()
        for label in ALL_LABELS
        if f"p_{label}" in found
    }
    if not columns and "probabilities" not in found:
        return [None] * len(tasks)
    listed: list[list[float] | None] = []
    joined = table.column(found.get("probabilities"))
    for at, (row, task, cell) in enumerate(zip(table.rows, tasks.fillna(""), joined, strict=True)):
        given: object = {
            label: cells[at] for label, cells in columns.items() if not is_missing(cells[at])
        }
        cell = "" if is_missing(cell) else cell
        listed.append(None)
        if task and (cell or given):
            try:
                listed[-1] = _shares(orjson.loads(cell) if cell else given, TASKS[task].scheme)
            except ValueError:
                errors.add(
                    row,
                    f"{quoted(cell or str(given))} are not probabilities of "
                    f"{join_names(TASKS[task].scheme.labels)}. "
                    "Give numbers that add up to no more than 1.",
                )
    return listed


def _shares(given: object, scheme: Scheme) -> list[float]:
    labels = scheme.labels
    if isinstance(given, list) and len(given) <= len(labels):
        given = dict(zip(labels, given, strict=False))
    if not isinstance(given, dict) or not given.keys() <= set(labels):
        raise ValueError
    found = [parse_number(str(given.get(label, 0)).replace(",", ".")) for label in labels]
    shares = [math.nan if share is None else share for share in found]
    if len(given) == 1 and given.keys() <= set(scheme.polarity):  # One probability of two.
        (other,) = set(scheme.polarity) - given.keys()
        shares[labels.index(other)] = 1 - sum(shares)
    if not (min(shares) >= 0 and 0 < sum(shares) <= 1.02):
        raise ValueError
    return shares
