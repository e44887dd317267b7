"""`curate score`: answers that were made anywhere."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from curation.core.errors import CurateError, RowErrors
from curation.core.messages import notice, step
from curation.dataset.matching import match_rows
from curation.dataset.predictions import FIELDS, answer_columns, read_answers
from curation.evaluation import harness_logs, results
from curation.evaluation.scoring import provenance, report_gaps, score_source
from curation.release.load import open_release, with_text
from curation.release.stored import Version, as_imported
from curation.tables import TableSource, known_names, read_table
from curation.workspace import WorkspaceLike, open_workspace


def score(
    version: Version,
    file: TableSource,
    *,
    model: str | None = None,
    prompt: str | None = None,
    source: str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> pd.DataFrame:
    """Score a table of answers, or a sample log of lm-evaluation-harness, on a release.

    There is a row for each model and source. `original` is the accuracy on every answered item's
    imported label, `kept` that on released items only, and `cleaned` that on released labels. An
    empty answer is wrong. `missing`, `repeated` and `unknown` count answers that could not be used.
    """
    space = open_workspace(workspace)
    stored = open_release(space, version)
    items = with_text(space, stored, stored.items())
    table = read_table(file, known_names(FIELDS, columns), sheet=sheet, encoding=encoding)
    step(f"Scoring {table.name}")
    if logged := harness_logs.is_log(table):
        table = harness_logs.as_answers(table)
    if not model and not isinstance(file, pd.DataFrame):
        # The harness names a log's folder after the model.
        model = Path(file).resolve().parent.name.replace("__", "/") if logged else Path(file).stem
    found = answer_columns(table, columns)
    errors, strangers = RowErrors(table.name), RowErrors(table.name)
    at = match_rows(table, found, items, source, strangers)
    if (at < 0).any() and items["original_text"].notna().any():
        at = np.where(
            at >= 0, at, match_rows(table, found, as_imported(items), source, RowErrors(""))
        )
    if (at < 0).all():
        strangers.check()
        raise CurateError(f"{table.name} names no item of this release.")
    answers = read_answers(
        table, found, at, items, errors, model or "model", prompt, labels or {}, columns or ()
    )
    errors.check()
    if (at < 0).any():
        row, fault = next(
            (row, fault) for row, fault in sorted(strangers.faults) if row in answers.index[at < 0]
        )
        notice(f"{table.name}, row {row}: {fault}")
    unknown, known = answers["model"][at < 0].value_counts(), answers[at >= 0]
    for name in sorted(set(unknown.index) - set(known["model"])):
        report_gaps(name, {"unknown": int(unknown[name])})
    rows = []
    for name, given in known.groupby(items["source"].take(known["item"].to_numpy()).to_numpy()):
        last = given.drop_duplicates(["item", "model", "prompt"], keep="last")
        for row_of_model in score_source(items, last, seed):
            who = row_of_model["model"]
            theirs = last[last["model"] == who]
            gaps = {
                "missing": _missing(items, theirs),
                "repeated": int((given["model"] == who).sum()) - len(theirs),
                "unknown": int(unknown.get(who, 0)),
            }
            report_gaps(who, gaps)
            about = {"model": who, "source": name, "setting": table.name}
            rows.append(about | row_of_model | gaps | provenance(stored.manifest, who, seed))
    return results.save_results(space, rows, out)


def _missing(items: pd.DataFrame, answers: pd.DataFrame) -> int:
    """Answers that each prompt lacks, to the released items of the splits that were answered."""
    answered = items.loc[answers["item"]]
    due = (
        items["released"]
        & (items["source"] == answered["source"].iloc[0])
        & items["split"].isin(answered["split"])
    )
    return int(due.sum() * answers["prompt"].nunique() - answered["released"].sum())
