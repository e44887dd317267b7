"""Every item's row as a release would have it, and the sets that are chosen from those rows."""

from collections.abc import Sequence

import numpy as np
import orjson
import pandas as pd

from curation.core.columns import (
    map_distinct,
    replace_cells,
    text_series,
    to_records,
    to_share_lists,
    to_text_series,
)
from curation.core.errors import CurateError, require_one_of, unknown_name
from curation.core.labels import per_task
from curation.core.schema import TEXT_COLUMNS
from curation.dataset import splits
from curation.dataset.checks.registry import CHECKS, MODEL_FREE, per_item
from curation.dataset.leaks import seen_in_training
from curation.dataset.pairs import pair_names
from curation.dataset.public_meta import released_meta
from curation.dataset.sets.select import Selection, select_set
from curation.dataset.state import State
from curation.sources.corpora.registry import CORPORA


def license_of(state: State, source: str) -> str | None:
    """Return the licence that curation.toml states for a source, or else its corpus's."""
    stated = state.settings.notes_on(source).license
    return stated or (CORPORA[source].license if source in CORPORA else None)


def with_corrections(items: pd.DataFrame, fixes: pd.DataFrame) -> pd.DataFrame:
    """Return some items with the corrected parts in `fixes`, which is indexed by position."""
    parts = ((name, fixes[name].dropna()) for name in TEXT_COLUMNS)
    return items.assign(
        **{name: replace_cells(items[name], new.index, new) for name, new in parts if len(new)}
    )


def corrected_items(state: State) -> pd.DataFrame:
    """Return the items in their splits, with corrected text, and `original_text` for the old."""
    items, columns = state.items, list(TEXT_COLUMNS)
    fixes = state.decisions[columns].dropna(how="all")
    originals = [
        orjson.dumps({name: was[name] for name in columns if new[name] is not None}).decode()
        for new, was in zip(
            to_records(fixes), to_records(items.loc[fixes.index, columns]), strict=True
        )
    ]
    original_text = text_series(originals, fixes.index).reindex(items.index)
    return with_corrections(items, fixes).assign(
        original_text=original_text, split=splits.assign(state)
    )


def item_rows(state: State) -> pd.DataFrame:
    """Return the items by position. An item that is not `released` keeps its imported label."""
    items, counts = corrected_items(state), state.tally.labels
    widths = per_task(items, lambda task: len(task.scheme.labels))
    return items.assign(
        label=state.outcomes["released_label"].fillna(items["label"]),
        original_label=items["label"],
        status=state.outcomes["status"],
        reason=state.outcomes["reason"],
        votes=(votes := counts.sum(axis=1)),
        vote_shares=to_share_lists(counts / np.maximum(votes, 1)[:, None], widths),
        checks=per_item(state.findings, "check", len(items)),
        pattern=to_text_series(state.patterns["pattern"]),
        pair=pair_names(items, state.pairs),
        seen_in_training=seen_in_training(state, items["split"]),
        license=map_distinct(items["source"], lambda source: license_of(state, source)),
        meta=released_meta(state),
        released=state.has_status("released"),
    )


def select_sets(
    state: State, names: Sequence[str] | None = None, rows: pd.DataFrame | None = None
) -> dict[str, Selection]:
    """Return some of the workspace's sets, or all. `rows` saves working out `item_rows` again."""
    declared, chosen = state.settings.sets, {}
    for name in declared if names is None else names:
        if not declared:
            raise CurateError("curation.toml has no sets. `curate sets --suggest` prints some.")
        wanted = declared[require_one_of("set", name, declared)]
        if name.casefold() in map(str.casefold, state.spans):
            raise CurateError(f"curation.toml, sets.{name}: A source has that name. Give another.")
        for check in {*wanted.without_checks} - {*MODEL_FREE}:
            why = " A set may not depend on a model." if check in CHECKS else ""
            fault = unknown_name("model-free check", check, MODEL_FREE)
            raise CurateError(f"curation.toml, sets.{name}.without_checks: {fault}{why}")
        rows = item_rows(state) if rows is None else rows
        chosen[name] = select_set(name, wanted, rows, state.scheme_keys)
    return chosen
