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
from curation.stats.estimate import as_json, estimates_frame
from curation.tables import write_table
from curation.workspace import Workspace

FORMAT = 1
_IDENTITY = ("model", "source", "setting", "release_checksum", "seed")


def save_results(
    space: Workspace, rows: Sequence[dict[str, Any]], out: str | PathLike[str] | None = None
) -> pd.DataFrame:
    """Store results, in place of any earlier ones of the same run, and return them as a table."""
    table = estimates_frame(rows)
    if out is not None:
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
