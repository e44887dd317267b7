"""Take the votes out of a table whose layout is known, with a row for each."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from curation.core.columns import map_distinct, text_series, to_chunked
from curation.core.errors import CurateError, RowErrors, join_names, quoted
from curation.core.labels import is_missing
from curation.core.text import annotator_key, fold, label_key
from curation.tables.cells import as_text, parse_nested
from curation.tables.headers import columns_called, find_columns, split_list
from curation.tables.in_memory import from_records
from curation.tables.paths import with_paths
from curation.tables.table import Table
from curation.tables.votes.counts import MOST_VOTES, read_counts, rise_together
from curation.tables.votes.fields import (
    ANSWER_NAMES,
    PERSON,
    TIME_FIELD,
    VAGUE_NAMES,
    VOTE_FIELDS,
    Layout,
    VoteOptions,
)
from curation.tables.votes.rivals import require_own_label

_OF_A_VOTE = {
    name: others for name, others in {**VOTE_FIELDS, **TIME_FIELD}.items() if name != "votes"
}


def _objects_in(cell: str) -> list[Any]:
    """Return a list of objects, or an object of lists as one, if a list in it is of labels."""
    value = parse_nested(cell)
    if isinstance(value, dict) and {*map(fold, value)} & {"label", *VOTE_FIELDS["label"]}:
        lists = {key: member for key, member in value.items() if isinstance(member, list)}
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=False)]
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def open_objects(table: Table, options: VoteOptions) -> tuple[Table, VoteOptions]:
    """Turn a column with a list of objects, one for each vote, into a list for each field."""
    usual = [] if options.layout == "long" else ["votes", "annotators", *VOTE_FIELDS["votes"]]
    for at in (
        at for name in options.named("votes") or usual for at in columns_called(table, name)
    ):
        cells = table.column(at)
        sample = cells[cells.str.match(r"\[\s*\{|\{[^:]*:\s*\[")].head(1000)
        if not (objects := [one for cell in sample for one in _objects_in(cell)]):
            continue
        root, inner = table.header[at], replace(from_records(objects), name=table.name)
        named = {
            k: [h.removeprefix(f"{root}.") for h in options.named(k)]
            for k in options.about(_OF_A_VOTE)
        }
        if not options.named("votes") and any(
            columns_called(table, h) and "." not in h for h in options.named("label")
        ):
            break
        inner = with_paths(inner, (header for headers in named.values() for header in headers))
        fields = {
            **_OF_A_VOTE,
            "label": (*_OF_A_VOTE["label"], *ANSWER_NAMES, *VAGUE_NAMES, "choice"),
        }
        found = find_columns(inner, fields, named, required=["label"])
        if "label" not in named:
            require_own_label(inner, found["label"], found.values(), "label")
        paths = {name: f"{root}.{inner.header[place]}" for name, place in found.items()}
        columns = {**options.columns, **dict.fromkeys(VOTE_FIELDS, ""), **paths}
        table = with_paths(table, paths.values())
        return table, replace(
            options, layout="joined", columns=columns, ignore=[*options.ignore, root]
        )
    return table, options


def _stacked(columns: Iterable[pd.Series]) -> Any:
    chunks = [
        chunk.cast(pa.large_string()) for cells in columns for chunk in to_chunked(cells).chunks
    ]
    return pd.Series(pa.chunked_array(chunks, pa.large_string()), dtype="str").str.strip().array


def _split(cells: pd.Series, joiner: str) -> tuple[np.ndarray, pd.Series]:
    """Return the number of parts in each cell, and all the parts."""
    codes, distinct = pd.factorize(cells)
    parts = [[] if is_missing(cell) else split_list(cell, joiner) for cell in distinct]
    lists = pa.array(parts, pa.large_list(pa.large_string())).take(codes)
    return np.asarray(lists.value_lengths()), pd.Series(lists.flatten(), dtype="str")


def _from_joined(table: Table, layout: Layout) -> tuple[np.ndarray, dict[str, Any]]:
    joiner = layout.joiner.replace("[", ",")
    sizes, labels = _split(table.column(layout.votes[0]), joiner)
    columns, errors = {"label": labels.array}, RowErrors(table.name)
    for name, at in layout.fields.items():
        cells = table.column(at)
        if (listed := cells.str.startswith("[")).any() and (listed | (cells == "")).all():
            # A field that no vote of an item has gives no list for that item.
            blanks = text_series([json.dumps([""] * size) for size in sizes.tolist()])
            lengths, parts = _split(cells.where(listed, blanks.array), joiner)
            fault = f"{quoted(table.header[at])} must have an entry for each vote."
            errors.add_all(cells.index[lengths != sizes], fault)
            columns[name] = parts.array
    errors.check()
    return np.repeat(np.arange(len(sizes)), sizes), columns


def _from_objects(table: Table, at: int, kind: str) -> tuple[np.ndarray, dict[str, Any]]:
    """Read objects that count each label's votes, or that give each person's label."""
    errors, pairs = RowErrors(table.name), []
    for place, (row, cell) in enumerate(zip(table.rows, table.column(at), strict=True)):
        if isinstance(given := parse_nested(cell), dict):
            pairs += [(place, as_text(key), as_text(value)) for key, value in given.items()]
        elif not is_missing(cell):
            errors.add(
                row, f"{quoted(cell)} is not an object, as the other cells of its column are."
            )
    errors.check()
    rows, keys, values = (np.array([pair[n] for pair in pairs], object) for n in range(3))
    counts = [label_key(value) or "0" for value in values]
    are_people = kind == "wide" or (
        kind != "counts" and any(PERSON.fullmatch(fold(key)) for key in {*keys})
    )
    if are_people or not all(count.isdigit() and len(count) < 10 for count in counts):
        if not are_people and all(count.replace(".", "").isdigit() for count in counts):
            raise CurateError(
                f"{table.name}: {quoted(table.header[at])} holds shares or scores, and not counts "
                "of votes. Name a column of votes with --column votes=HEADER."
            )
        return rows.astype(int), {
            "annotator": text_series(keys).array,
            "label": text_series(values).array,
        }
    if (times := np.array(counts, np.int64)).sum() > MOST_VOTES:
        raise CurateError(f"{table.name} counts over {MOST_VOTES:,} votes. Give a part of it.")
    cells = pd.DataFrame({"row": rows, "key": keys, "n": times}).pivot_table(
        "n", "row", "key", "sum"
    )
    if kind != "counts" and rise_together(cells.to_numpy(float)):
        raise CurateError(
            f"{table.name}: the numbers in {quoted(table.header[at])} rise and fall together. Give "
            "--layout wide if each is a person's rating, or --layout counts if they count votes."
        )
    return np.repeat(rows.astype(int), times), {"label": text_series(np.repeat(keys, times)).array}


def _require_distinct(table: Table, headers: Sequence[str]) -> None:
    if len({*map(annotator_key, headers)}) < len(headers):
        twice = pd.Series(headers)[pd.Series([*map(annotator_key, headers)]).duplicated()]
        raise CurateError(
            f"{table.name} has two columns with one header, {join_names(map(quoted, twice), 3)}. "
            "Rename one."
        )


def extract_votes(table: Table, layout: Layout) -> pd.DataFrame:
    """Return each vote's cells as typed, by row number.

    `at` is its row's position, and `column` which of the layout's columns it is in, where that
    names its item.
    """
    size, headers = len(table.cells), text_series([table.header[at] for at in layout.votes])
    columns: dict[str, Any]
    if layout.kind == "long":
        rows = np.arange(size)
        columns = {"label": table.column(next(iter(layout.votes), None)).array}
    elif layout.joiner == "{":
        rows, columns = _from_objects(table, layout.votes[0], layout.kind)
    elif layout.kind == "joined":
        rows, columns = _from_joined(table, layout)
    else:
        column, rows = np.divmod(np.arange(size * len(headers)), size)
        if layout.kind == "counts":
            counts = read_counts(table, layout.votes).ravel()
            rows, columns = (
                np.repeat(rows, counts),
                {"label": headers.array.take(column.repeat(counts))},
            )
        else:
            _require_distinct(table, headers.tolist())
            columns = {"label": _stacked(table.cells[at] for at in layout.votes)}
            wide = layout.kind == "wide"
            columns |= {"annotator": headers.array.take(column)} if wide else {"column": column}
    for name, at in layout.fields.items():
        if name not in columns:
            cells = table.column(at).array
            columns[name] = cells if layout.kind == "long" else cells.take(rows)
    return pd.DataFrame({"at": rows, **columns}, table.cells.index[rows], copy=False)


def as_sets(labels: pd.Series, table: Table) -> pd.Series:
    """Write each list of labels in one order, and a list of one as that label."""
    errors = RowErrors(table.name)

    def plain(cell: str) -> str:
        if (value := parse_nested(cell)) is None:
            return cell
        if isinstance(value, dict) or any(isinstance(member, dict) for member in value):
            fault = (
                f"{quoted(cell)} is an object, and not a label. Name the label in it by its path, "
                "as in --column label=HEADER.KEY."
            )
            errors.add_all(labels.index[labels == cell][:1], fault)
            errors.check()
        members = {label_key(text): text for text in map(as_text, value) if text.strip()}
        ordered = [members[key].strip() for key in sorted(members)]
        return ordered[0] if len(ordered) == 1 else json.dumps(ordered, ensure_ascii=False)

    return map_distinct(labels, plain) if labels.str.startswith(("[", "{")).any() else labels
