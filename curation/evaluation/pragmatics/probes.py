"""What each metric is run on: the bundled probes, a user's table, or a release's items."""

from pathlib import Path
from typing import Any

import pandas as pd

from curation.core.columns import to_records
from curation.core.errors import CurateError, RowErrors
from curation.core.labels import not_a_label
from curation.core.schema import LABELS
from curation.core.tasks.polar import statement
from curation.core.tasks.registry import TASKS
from curation.core.text import clean_turns
from curation.tables import TableSource, find_columns, known_names, read_table
from curation.tables.headers import ITEM_NAMES, TEXT_NAMES

_YES_NO = ("question", "utterance", "label")
NEEDED = {
    "naturalness": ("utterance", "interpretation_a", "interpretation_b"),
    "ssm": ("sentence_a", "sentence_b", "sentence_c"),
    "prc": ("prompt", "expected"),
    "irr": _YES_NO,
    "psi": _YES_NO,
}
_OPTIONAL = ("id", "language", "context", "expected", "nouns")
_NAMES = {
    **TEXT_NAMES,
    "id": ("chain", *ITEM_NAMES),
    "language": ("lang",),
    "expected": ("expected_step",),
}


def bundled(metric: str) -> Path:
    return (
        Path(__file__).with_name("sample")
        / f"{'answers' if metric in ('irr', 'psi') else metric}.csv"
    )


def from_table(metric: str, file: TableSource) -> pd.DataFrame:
    fields = {name: _NAMES.get(name, ()) for name in (*NEEDED[metric], *_OPTIONAL)}
    table = read_table(file, known_names(fields))
    found, errors = find_columns(table, fields, required=NEEDED[metric]), RowErrors(table.name)
    rows = pd.DataFrame({name: table.column(found.get(name)).map(clean_turns) for name in fields})
    for name in NEEDED[metric]:
        errors.add_all(rows.index[rows[name] == ""], f"the {name} is empty. Fill it in.")
    if "label" in rows:
        for row, cell in rows["label"].items():
            if cell and TASKS["polar"].scheme.read(cell) not in ("no", "yes"):
                errors.add(int(str(row)), not_a_label(cell, ("no", "yes")))
        rows["label"] = rows["label"].map(lambda cell: TASKS["polar"].scheme.read(cell))
    if metric in ("naturalness", "ssm"):
        allowed = ("a", "b") if metric == "naturalness" else ("ab", "bc")
        rows["expected"] = rows["expected"].str.lower()
        errors.add_all(
            rows.index[~rows["expected"].isin(["", *allowed])],
            f"expected must be {' or '.join(allowed)}.",
        )
    errors.check()
    numbers = pd.Series(range(1, len(rows) + 1), rows.index).astype("str")
    rows = rows.assign(
        id=rows["id"].mask(rows["id"] == "", numbers),
        language=rows["language"].replace("", "unknown"),
    )
    return rows.reset_index(drop=True)


def _readings(item: dict[str, Any]) -> tuple[str, str]:
    """The right reading of an item, and a wrong one."""
    if item["options"]:
        right = LABELS["choice"].index(item["label"])
        return item["options"][right], item["options"][right - 1]
    yes, no = f"Yes, {statement(item['question'])}", "No, that is not so."
    return (yes, no) if item["label"] == "yes" else (no, yes)


def from_release(metric: str, items: pd.DataFrame) -> pd.DataFrame:
    """Yes/no items suit every metric, and multiple-choice items the first two."""
    suits = items["label"].isin(["no", "yes"]) | (
        (items["task"] == "choice") & (metric in ("naturalness", "ssm"))
    )
    rows = []
    for item in to_records(items[suits]):
        about = {
            "id": item["id"],
            "language": "unknown",
            "context": item["context"] or "",
            "nouns": "",
        }
        exchange = "\n".join(filter(None, (about["context"], item["question"])))
        right, wrong = _readings(item)
        if metric == "naturalness":
            given = {
                "utterance": item["utterance"],
                "interpretation_a": right,
                "interpretation_b": wrong,
            }
            rows.append(about | given | {"context": exchange, "expected": "a"})
        elif metric == "ssm":
            rows.append(
                about
                | {
                    "sentence_a": right,
                    "sentence_b": item["utterance"],
                    "sentence_c": wrong,
                    "expected": "ab",
                }
            )
        elif metric == "prc":
            about["context"] = f"{exchange}\nReply: {item['utterance']}"
            direct = "yes" if "direct_answer" in item["checks"] else "no"
            rows.append(
                about
                | {
                    "prompt": 'Does the reply open with the word "yes" or "no"? Answer yes or no.',
                    "expected": direct,
                }
            )
            rows.append(
                about
                | {
                    "prompt": "Does the reply mean yes or no? Answer yes or no.",
                    "expected": item["label"],
                }
            )
        else:
            rows.append(about | {name: item[name] for name in _YES_NO})
    if not rows:
        raise CurateError(
            f"No item of that source suits {metric}. Name another --source, or a table."
        )
    return pd.DataFrame(rows)
