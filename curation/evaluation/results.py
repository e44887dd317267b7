"""What evaluators store: results for the report, and models' replies."""

from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import orjson
import pandas as pd

from curation.core.errors import CurateError, require_format
from curation.core.files import write_file
from curation.core.messages import notice
from curation.core.text import digest
from curation.stats.estimate import Estimate, as_json, estimates_frame
from curation.tables import write_table
from curation.tables.write import is_for_reading
from curation.workspace import Workspace

FORMAT = 1
_IDENTITY = ("model", "source", "setting", "release_checksum", "seed")
_FOR_A_PAPER = {
    "original": "Original",
    "cleaned": "Cleaned [95% CI]",
    "cleaned_direct": "Direct",
    "cleaned_rest": "Rest",
    "js_distance": "JS distance",
}


def _for_a_paper(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return the main figures as text, with an interval for the one that is usually quoted."""
    columns = {"Model": [row["model"] for row in rows]}
    for name in ("source", "variant"):
        if len({*(cells := [row.get(name) or "" for row in rows])}) > 1:
            columns[name.capitalize()] = cells
    columns["Items"] = [f"{row['released_items']:,}" for row in rows]
    if any(row["missing"] for row in rows):
        columns["Missing"] = [f"{row['missing']:,}" for row in rows]
    for name, title in _FOR_A_PAPER.items():
        shown = (row[name] if name == "cleaned" else Estimate(row[name].value) for row in rows)
        if name == "cleaned" or any(row[name].value is not None for row in rows):
            columns[title] = [one.text(3) for one in shown]
    return pd.DataFrame(columns, dtype=object)


def save_results(
    space: Workspace, rows: Sequence[dict[str, Any]], out: str | PathLike[str] | None = None
) -> pd.DataFrame:
    """Store results, in place of any earlier ones of the same run, and return them as a table."""
    table = estimates_frame(rows)
    if out is not None and is_for_reading(out) and "cleaned" in rows[0]:
        write_table(_for_a_paper(rows), out)
    elif out is not None:
        nested = [name for name, cell in rows[0].items() if isinstance(cell, list | dict)]
        write_table(table.drop(columns=nested), out)
    try:
        for row in rows:
            name = digest(repr([row[key] for key in _IDENTITY]))
            content = orjson.dumps({"format": FORMAT} | as_json(row))
            write_file(space.report_path(f"results/{name}.json"), content)
    except CurateError as error:
        notice(f"The report will not have these results. {error}")
    return table


def load_results(space: Workspace) -> list[dict[str, Any]]:
    """Return every stored result, skipping a file that is not valid JSON."""
    rows = []
    for path in sorted(space.reports.glob("results/*.json")):
        with suppress(orjson.JSONDecodeError):
            require_format(row := orjson.loads(path.read_bytes()), FORMAT, str(path))
            rows.append(row)
    return rows
