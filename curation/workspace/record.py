"""The human record: JSON Lines in data/annotations/, only ever added to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curation.core.columns import is_in, to_frame
from curation.core.schema import (
    AddedTable,
    Decision,
    FormerText,
    Handout,
    Judgment,
    Line,
    Retraction,
    Round,
    RoundItem,
    SetAside,
    SplitGiven,
    Stratum,
    arrow_schema,
)
from curation.workspace.judgments import Judgments, Lines, in_order, judgment_files, load_judgments
from curation.workspace.lines import read_lines
from curation.workspace.paths import Workspace
from curation.workspace.upgrades import upgrade_tables

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"
FILES: dict[type[Line], str] = {
    Decision: "decisions",
    FormerText: "former_texts",
    Handout: "handouts",
    Retraction: "retractions",
    AddedTable: "tables",
    Round: "rounds",
    RoundItem: "round_items",
    Stratum: "strata",
    SetAside: "set_aside",
    SplitGiven: "splits",
}


@dataclass(frozen=True)
class Record:
    """Every line, retracted ones too. Each table is ordered by time, order and id."""

    judgments: Judgments
    decisions: pd.DataFrame
    former_texts: pd.DataFrame
    handouts: pd.DataFrame
    retractions: pd.DataFrame
    tables: pd.DataFrame
    rounds: pd.DataFrame
    round_items: pd.DataFrame
    strata: pd.DataFrame
    set_aside: pd.DataFrame
    splits: pd.DataFrame

    def live(self, lines: pd.DataFrame) -> pd.DataFrame:
        """Return the lines that nobody took back."""
        if self.retractions.empty:
            return lines
        return lines[~is_in(lines["id"], self.retractions["target"])]

    @cached_property
    def live_lines(self) -> Lines | None:
        """Return the lines of the judgments that nobody took back, or None if that is all."""
        if self.retractions.empty:
            return None
        taken_back = self.judgments.have("id", self.retractions["target"].tolist())
        return np.flatnonzero(~taken_back) if taken_back.any() else None

    def judgments_of(self, round: str, packed: bool = False) -> pd.DataFrame:
        """Return the judgments of one round, retracted ones too, indexed by line."""
        return self.judgments.rows(
            np.flatnonzero(self.judgments.have("round", [round])), packed=packed
        )

    @cached_property
    def round_names(self) -> list[str]:
        """Return the rounds with votes, by first vote, and then those with none yet."""
        return list(dict.fromkeys([*self.judgments.distinct("round"), *self.rounds["name"]]))

    def items_of(self, round: str | None = None) -> pd.DataFrame:
        """Return the items of one round or of all, in the order shown, with their `round`.

        If two merged copies of the record each made a round of one name, it has the items of both.
        """
        rounds = self.rounds if round is None else self.rounds[self.rounds["name"] == round]
        chosen = rounds[["items_digest", "name"]].set_axis(["selection", "round"], axis=1)
        items = self.round_items.merge(chosen.drop_duplicates().reset_index(names="made"))
        items = items.sort_values(["round", "made", "position"]).drop(columns="made")
        return items.drop_duplicates(["round", "key"], ignore_index=True)


def record_files(workspace: Workspace) -> list[tuple[Path, type[Line]]]:
    """Return each file of the record, with the kind of line that it holds."""
    others = [(_path_of(workspace, kind), kind) for kind in FILES]
    files = [*((path, Judgment) for path in judgment_files(workspace)), *others]
    return [(path, kind) for path, kind in files if path.exists()]


def read_record(
    workspace: Workspace, batches: Mapping[str, list[str]] | None = None, as_written: bool = False
) -> Record:
    """Read the whole record, or only some `batches` of the parts that are named there."""
    return workspace.read_whole(lambda: _read_record(workspace, batches or {}, as_written))


def _read_record(
    workspace: Workspace, batches: Mapping[str, list[str]], as_written: bool
) -> Record:
    only = batches.get
    decisions = read_decisions(workspace, only("decisions"), only("retractions"), as_written)
    others = {
        name: read_lines_of(workspace, kind, only(name))
        for kind, name in FILES.items()
        if kind not in (Decision, Retraction)
    }
    judgments = load_judgments(workspace, only("judgments"))
    others["tables"] = upgrade_tables(others["tables"], judgments.table_batches)
    return Record(judgments, **others, **decisions)


def read_decisions(
    workspace: Workspace,
    batches: list[str] | None = None,
    retraction_batches: list[str] | None = None,
    as_written: bool = False,
) -> dict[str, pd.DataFrame]:
    """Return the `decisions` and the `retractions`.

    Two copies of the record that made one decision give it one id. If only one took it back, the
    other's stands and the retraction is left out, unless it is wanted `as_written`.
    """
    if not any(_path_of(workspace, kind).exists() for kind in (Decision, Retraction)):
        return {FILES[kind]: read_lines_of(workspace, kind) for kind in (Decision, Retraction)}
    made, taken_back = (
        to_frame(_read_copies(workspace, kind, only))
        for kind, only in ((Decision, batches), (Retraction, retraction_batches))
    )
    undone = is_in(made["id"] + made["time"], taken_back["target"] + taken_back["target_time"])
    if not as_written:
        spared = made["id"][~undone]
        made = made[~(undone & is_in(made["id"], spared))]
        taken_back = taken_back[
            taken_back["target_time"].isna() | ~is_in(taken_back["target"], spared)
        ]
    parts = {"decisions": made, "retractions": taken_back}
    return {
        name: lines.fillna({"order": 0})
        .sort_values(["time", "order", "id"])
        .drop_duplicates("id", ignore_index=True)
        for name, lines in parts.items()
    }


def copies_of(workspace: Workspace, decisions: Iterable[str]) -> pd.DataFrame:
    """Return the retractions that take back some decisions, whichever copies of them there are."""
    made = to_frame(_read_copies(workspace, Decision))[["id", "time"]].drop_duplicates()
    return made[made["id"].isin(list(decisions))].set_axis(["target", "target_time"], axis=1)


def read_lines_of(
    workspace: Workspace, kind: type[Line], batches: list[str] | None = None
) -> pd.DataFrame:
    """Read one part of the record, other than the judgments."""
    if not _path_of(workspace, kind).exists():
        return _no_lines(arrow_schema(kind)).copy(deep=False)
    return to_frame(in_order(_read_copies(workspace, kind, batches)))


@cache
def _no_lines(schema: pa.Schema) -> pd.DataFrame:
    return to_frame(schema.empty_table())


def _path_of(workspace: Workspace, kind: type[Line]) -> Path:
    return workspace.annotations / f"{FILES[kind]}.jsonl"


def _read_copies(
    workspace: Workspace, kind: type[Line], batches: list[str] | None = None
) -> pa.Table:
    path = _path_of(workspace, kind)
    parts = read_lines(path, kind) if path.exists() else ()
    lines = pa.concat_tables([arrow_schema(kind).empty_table(), *parts])
    if batches is not None:
        lines = lines.filter(pc.is_in(lines["batch"], pa.array(batches, pa.string())))
    return lines
