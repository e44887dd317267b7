"""Read what a metric is run on: the bundled probes, a user's table, or a release's items."""

from pathlib import Path
from typing import Any

import pandas as pd

from curation.core.columns import to_records
from curation.core.errors import CurateError, RowErrors
from curation.core.labels import not_a_label, task_of_item, where_task
from curation.core.tasks import polar
from curation.core.text import clean_turns
from curation.tables import TableSource, find_columns, known_names, read_table
from curation.tables.headers import ITEM_NAMES, TEXT_NAMES

_NO, _YES = _YES_NO = polar.TASK.scheme.polarity
_ANSWER_FIELDS = ("question", "utterance", "label")
NEEDED = {
    "naturalness": ("utterance", "interpretation_a", "interpretation_b"),
    "ssm": ("sentence_a", "sentence_b", "sentence_c"),
    "prc": ("prompt", "expected"),
    "irr": _ANSWER_FIELDS,
    "psi": _ANSWER_FIELDS,
}
_CHOICES = {"naturalness": ("a", "b"), "ssm": ("ab", "bc")}
"""The metrics that choose between two readings, and what `expected` may be in each."""
_OPTIONAL = ("id", "language", "context", "expected", "nouns")
_NAMES = {
    **TEXT_NAMES,
    "id": ("chain", *ITEM_NAMES),
    "language": ("lang",),
    "expected": ("expected_step",),
}


def bundled(metric: str) -> Path:
    """Return the file of a metric's bundled probes, which are model-labelled."""
    name = "answers" if metric in ("irr", "psi") else metric
    return Path(__file__).with_name("sample") / f"{name}.csv"


def from_table(metric: str, file: TableSource) -> pd.DataFrame:
    """Read and check a table of probes. A row with no id gets its number."""
    fields = {name: _NAMES.get(name, ()) for name in (*NEEDED[metric], *_OPTIONAL)}
    table = read_table(file, known_names(fields))
    columns, errors = find_columns(table, fields, required=NEEDED[metric]), RowErrors(table.name)
    rows = pd.DataFrame({key: table.column(columns.get(key)).map(clean_turns) for key in fields})
    for name in NEEDED[metric]:
        errors.add_all(rows.index[rows[name] == ""], f"the {name} is empty. Fill it in.")
    if "label" in rows:
        cells, rows["label"] = rows["label"], rows["label"].map(polar.TASK.scheme.read)
        for row, cell in cells[(cells != "") & ~rows["label"].isin(_YES_NO)].items():
            errors.add(int(str(row)), not_a_label(cell, _YES_NO))
    if allowed := _CHOICES.get(metric):
        rows["expected"] = rows["expected"].str.lower()
        wrong = rows.index[~rows["expected"].isin(["", *allowed])]
        errors.add_all(wrong, f"expected must be {' or '.join(allowed)}.")
    errors.check()
    numbers = pd.Series(range(1, len(rows) + 1), rows.index).astype("str")
    rows["id"] = rows["id"].mask(rows["id"] == "", numbers)
    rows["language"] = rows["language"].replace("", "unknown")
    return rows.reset_index(drop=True)


def _readings(item: dict[str, Any]) -> tuple[str, str]:
    """Return the right reading of an item, and a wrong one."""
    if item["options"]:
        right = task_of_item(item).scheme.labels.index(item["label"])
        return item["options"][right], item["options"][right - 1]
    yes, no = f"Yes, {polar.statement(item['question'])}", "No, that is not so."
    return (yes, no) if item["label"] == _YES else (no, yes)


def _make_probes(metric: str, item: dict[str, Any]) -> list[dict[str, str]]:
    """Return an item's probe, or for `prc` the two steps of its chain."""
    utterance, (right, wrong) = item["utterance"], _readings(item)
    exchange = "\n".join(filter(None, (item["context"], item["question"])))
    probe = {"id": item["id"], "context": item["context"] or "", "nouns": ""}
    if metric == "naturalness":
        probe.update(context=exchange, utterance=utterance)
        return [probe | {"interpretation_a": right, "interpretation_b": wrong, "expected": "a"}]
    if metric == "ssm":
        probe.update(sentence_a=right, sentence_b=utterance, sentence_c=wrong, expected="ab")
        return [probe]
    if metric == "prc":
        probe["context"] = f"{exchange}\nReply: {utterance}"
        direct = _YES if "direct_answer" in item["checks"] else _NO
        steps = {'open with the word "yes" or "no"': direct, "mean yes or no": item["label"]}
        return [
            probe | {"prompt": f"Does the reply {step}? Answer yes or no.", "expected": expected}
            for step, expected in steps.items()
        ]
    return [probe | {name: item[name] for name in _ANSWER_FIELDS}]


def from_release(metric: str, items: pd.DataFrame) -> pd.DataFrame:
    """Make probes of released items. Those with options suit only `naturalness` and `ssm`."""
    yes_no = items["label"].isin(_YES_NO) & where_task(
        items, lambda task: task.scheme.polarity == _YES_NO
    )
    suits = yes_no | where_task(items, lambda task: task.has_options and metric in _CHOICES)
    if not suits.any():
        raise CurateError(
            f"No item of that source suits {metric}. Name another --source, or a table."
        )
    return pd.DataFrame(
        [probe for item in to_records(items[suits]) for probe in _make_probes(metric, item)]
    )
