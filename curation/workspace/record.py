"""The human record: JSON Lines in data/annotations/, only ever added to."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, fields
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import NoReturn

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curation.errors import CurateError, RowErrors, require_format
from curation.files import replacing, write_file
from curation.frames import to_arrow, to_frame
from curation.schema import (
    FLAGS,
    RECORD_FORMAT,
    TASK_OF,
    AddedTable,
    Decision,
    Judgment,
    Line,
    Retraction,
    Round,
    RoundItem,
    SetAside,
    SplitGiven,
    arrow_schema,
)
from curation.text import digest, numbered
from curation.workspace.paths import Workspace

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"
_FILES = {
    Decision: "decisions",
    Retraction: "retractions",
    AddedTable: "tables",
    Round: "rounds",
    RoundItem: "round_items",
    SetAside: "set_aside",
    SplitGiven: "splits",
}
_GIT_ATTRIBUTES = (
    b"# Lines stand alone, so a merge keeps those of both sides.\n*.jsonl merge=union\n"
)
_CHUNK_LINES = 100_000


@dataclass(frozen=True)
class Record:
    """Every line, retracted ones too. Each table is ordered by time and then id."""

    judgments: pd.DataFrame
    decisions: pd.DataFrame
    retractions: pd.DataFrame
    tables: pd.DataFrame
    rounds: pd.DataFrame
    round_items: pd.DataFrame
    set_aside: pd.DataFrame
    splits: pd.DataFrame

    def live(self, lines: pd.DataFrame) -> pd.DataFrame:
        """Those of `lines` that nobody took back."""
        if self.retractions.empty:
            return lines
        return lines[~lines["id"].isin(self.retractions["target"])]

    @property
    def round_names(self) -> list[str]:
        """Those with votes, by first vote, and then those with none yet."""
        return list(dict.fromkeys([*self.judgments["round"].unique(), *self.rounds["name"]]))

    def items_of(self, round: str | None = None) -> pd.DataFrame:
        """The items chosen for one round or for all, in the order shown, with their `round`."""
        rounds = self.rounds if round is None else self.rounds[self.rounds["name"] == round]
        chosen = rounds[["items_digest", "name"]].set_axis(["selection", "round"], axis=1)
        items = self.round_items.drop_duplicates(["selection", "key"]).merge(
            chosen.drop_duplicates()
        )
        return items.sort_values(["round", "position"], ignore_index=True)


def read_record(workspace: Workspace, batches: Mapping[str, list[str]] | None = None) -> Record:
    """The whole record, or only some `batches` of the parts that are named there."""
    folder, only = workspace.annotations, (batches or {}).get
    others = {
        name: _read([folder / f"{name}.jsonl"], kind, only(name)) for kind, name in _FILES.items()
    }
    judgments = _read(
        sorted((folder / "judgments").glob("[!.]*.jsonl")), Judgment, only("judgments")
    )
    return Record(judgments, **others)


def _read(paths: Iterable[Path], kind: type[Line], batches: list[str] | None) -> pd.DataFrame:
    parts = [_read_file(path, kind) for path in paths if path.exists() and path.stat().st_size]
    lines = pa.concat_tables([arrow_schema(kind).empty_table(), *parts])
    if batches is not None:
        lines = lines.filter(pc.is_in(lines["batch"], pa.array(batches, pa.string())))
    frame = to_frame(lines.sort_by([("time", "ascending"), ("id", "ascending")]))
    # Two people who added the same table wrote the same ids.
    return frame[~frame["id"].duplicated()].reset_index(drop=True)


def _read_file(path: Path, kind: type[Line]) -> pa.Table:
    from pyarrow import json

    try:
        lines = json.read_json(
            path,
            json.ReadOptions(block_size=1 << 24),
            json.ParseOptions(arrow_schema(kind), unexpected_field_behavior="ignore"),
        )
        lines.validate(full=True)
    except pa.ArrowInvalid:
        _explain(path, kind)
    required = [column.name for column in fields(kind) if column.default is MISSING]
    allowed: dict[str, list[object]] = {
        "format": [RECORD_FORMAT],
        "label": [*TASK_OF],
        "verdict": [*TASK_OF, *FLAGS],
    }
    used = {name: lines[name] for name in allowed if name in lines.column_names}
    if kind is Judgment:
        allowed["flags"], used["flags"] = [*FLAGS], pc.list_flatten(lines["flags"])
    if any(lines[name].null_count for name in required) or any(
        not set(column.unique().to_pylist()) <= {*allowed[name], None}
        for name, column in used.items()
    ):
        _explain(path, kind)
    return lines


def _explain(path: Path, kind: type[Line]) -> NoReturn:
    """Find the lines that kept a file from being read."""
    from pydantic import TypeAdapter, ValidationError

    adapter, errors = TypeAdapter(kind), RowErrors(str(path), "line")
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.startswith((b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")):
                errors.add(number, "a git conflict marker. Delete it and keep both sides' lines.")
            elif line.strip():
                try:
                    if isinstance(stored := orjson.loads(line), dict):
                        require_format(stored, RECORD_FORMAT, f"{path}, line {number},")
                    adapter.validate_json(line, strict=True)
                except orjson.JSONDecodeError:
                    errors.add(number, "it is cut short or not JSON. Restore it from a copy.")
                except ValidationError as error:
                    fault = error.errors()[0]
                    errors.add(number, f"{''.join(map(str, fault['loc'][:1]))}: {fault['msg']}.")
    errors.check()
    raise CurateError(f"{path} cannot be read as JSON Lines in UTF-8. Restore it from a copy.")


def times_after(earlier: pd.Series, ranks: Iterable[int]) -> list[str]:
    """Times for new lines: now, but after every `earlier` one even if a clock was wrong.

    Each rank adds a microsecond, which orders the lines of one command.
    """
    start, tick = datetime.now(UTC), timedelta(microseconds=1)
    if len(earlier):
        start = max(start, datetime.fromisoformat(earlier.max()) + tick)
    ranks = list(ranks)
    times = {rank: (start + rank * tick).strftime(TIME_FORMAT) for rank in set(ranks)}
    return [times[rank] for rank in ranks]


def _json_lines(table: pa.Table) -> Iterable[bytes]:
    for chunk in table.to_batches(_CHUNK_LINES):
        for row in chunk.to_pylist():
            yield orjson.dumps({key: value for key, value in row.items() if value is not None})


def content_ids(lines: pd.DataFrame, kind: type[Line]) -> list[str]:
    """A digest of what each line says, whenever it was written."""
    shared = {column.name for column in fields(Line)}
    said = pa.schema([column for column in arrow_schema(kind) if column.name not in shared])
    absent = dict.fromkeys(set(said.names) - set(lines.columns))
    table = to_arrow(lines.assign(**absent), said)
    return [sha256(line).hexdigest()[:20] for line in _json_lines(table)]


def append(
    workspace: Workspace, kind: type[Line], lines: pd.DataFrame, existing: pd.DataFrame
) -> None:
    """Add `lines` to the `existing` ones of their kind, all or none. The caller holds the lock.

    Judgments must be of one round. Lines without a `time` get the present one.
    """
    if lines.empty:
        return
    ids = numbered(content_ids(lines, kind), taken=existing["id"].tolist())
    if "time" not in lines:
        lines = lines.assign(time=times_after(existing["time"], [0] * len(lines)))
    schema = arrow_schema(kind)
    lines = lines.assign(format=RECORD_FORMAT, id=ids, batch=digest("".join(sorted(ids)), 12))
    lines = lines.assign(**dict.fromkeys(set(schema.names) - set(lines.columns)))
    name = f"judgments/{lines['round'].iloc[0]}" if kind is Judgment else _FILES[kind]
    path = workspace.annotations / f"{name}.jsonl"
    if not (attributes := workspace.annotations / ".gitattributes").exists():
        write_file(attributes, _GIT_ATTRIBUTES)
    with replacing(path) as file:
        if path.exists() and path.stat().st_size:
            with path.open("rb") as before:
                shutil.copyfileobj(before, file)
                before.seek(-1, 2)
                file.write(b"" if before.read() == b"\n" else b"\n")
        file.writelines(line + b"\n" for line in _json_lines(to_arrow(lines, schema)))


def retract(workspace: Workspace, record: Record, ids: Iterable[str]) -> None:
    append(workspace, Retraction, pd.DataFrame({"target": list(ids)}), record.retractions)
