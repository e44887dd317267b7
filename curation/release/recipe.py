"""What a release has in it: its checks, its columns, and its rule for `meta`.

A manifest records these, so that a release still verifies and rebuilds after they have changed.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa

from curation.core.columns import map_distinct, replace_cells, text_series
from curation.core.errors import CurateError, join_names, quoted
from curation.core.schema import Item, arrow_schema
from curation.dataset.checks.registry import MODEL_FREE
from curation.sources.corpora.registry import CORPORA

ITEM_COLUMNS = {
    **{column.name: column.type for column in arrow_schema(Item) if column.name != "meta"},
    **dict.fromkeys(("original_label", "status", "reason"), pa.string()),
    "votes": pa.int64(),
    "vote_shares": pa.list_(pa.float64()),
    "checks": pa.list_(pa.string()),
    **dict.fromkeys(("original_text", "license", "meta"), pa.string()),
}
JUDGMENT_COLUMNS = {
    **dict.fromkeys(("item_id", "source", "split", "text_hash"), pa.string()),
    "annotator": pa.int64(),
    **dict.fromkeys(("label", "raw_label"), pa.string()),
    "flags": pa.list_(pa.string()),
    "flags_offered": pa.bool_(),
    "round": pa.string(),
    "simulated": pa.bool_(),
}
_PRIVATE_WORDS = (
    "annotator|worker|rater|coder|judge|reviewer|label+er|author|e.?mail|note|comment|remark|by$"
)
_ADDRESS = re.compile(r"\w@[\w-]+\.\w")
_PRIVATE = re.compile(f"(?<![a-z])(?:{_PRIVATE_WORDS})", re.IGNORECASE)


def _without_names_and_notes(items: pd.DataFrame) -> pd.Series:
    """Return `meta` as versions up to 0.2.0 released it. `core/personal.py` has today's rule."""

    def public(meta: str) -> str:
        cells = orjson.loads(meta)
        private = {k for k in cells if _PRIVATE.search(k) or _ADDRESS.search(str(cells[k]))}
        return orjson.dumps({key: cells[key] for key in cells if key not in private}).decode()

    meta = items["meta"]
    own = meta[~items["source"].isin(list(CORPORA))]
    private = own[own.str.contains(f"(?i)@|{_PRIVATE_WORDS.removesuffix('$')}")]
    return meta.mask(meta.index.isin(private.index), map_distinct(private, public))


class Recipe(NamedTuple):
    checks: list[str]
    item_columns: list[str]
    judgment_columns: list[str]
    meta_rule: str
    meta_columns: dict[str, list[str]] | None = None
    """Under the rule `listed_columns`, those of each source. One that is not here keeps all."""


def _listed_columns(items: pd.DataFrame, recipe: Recipe) -> pd.Series:
    def only(kept: list[str], meta: str) -> str:
        return orjson.dumps({k: v for k, v in orjson.loads(meta).items() if k in kept}).decode()

    meta = items["meta"]
    for source, kept in (recipe.meta_columns or {}).items():
        at = np.flatnonzero(items["source"] == source)
        meta = replace_cells(
            meta, at, text_series([only(kept, one) for one in meta.take(at).tolist()])
        )
    return meta


_META_RULES: dict[str, Callable[[pd.DataFrame, Recipe], pd.Series]] = {
    "without_names_and_notes": lambda items, _: _without_names_and_notes(items),
    "listed_columns": _listed_columns,
}
"""Each rule that a release has used, by name. One that changes needs a new name."""


def released_meta(items: pd.DataFrame, recipe: Recipe) -> pd.Series:
    return _META_RULES[recipe.meta_rule](items, recipe)


def current_recipe(chosen: Mapping[str, Mapping[str, bool]]) -> Recipe:
    """Return the recipe of a new release, given whether each column of each source is in it."""
    meta = {source: sorted(filter(columns.get, columns)) for source, columns in chosen.items()}
    return Recipe(MODEL_FREE, [*ITEM_COLUMNS], [*JUDGMENT_COLUMNS], "listed_columns", meta)


_UNTIL_0_2 = Recipe(
    [
        "corrupt_text",
        "unclear_label",
        "votes_against",
        "split_votes",
        "twin_labels",
        "leaked_text",
        "direct_answer",
        "unmentioned_option",
        "damaged_text",
    ],
    [
        "id",
        "source",
        "subset",
        "split",
        "group",
        "task",
        "context",
        "question",
        "utterance",
        "hypothesis",
        "options",
        "label",
        "raw_label",
        "text_hash",
        "original_label",
        "status",
        "reason",
        "votes",
        "vote_shares",
        "checks",
        "original_text",
        "license",
        "meta",
    ],
    [
        "item_id",
        "source",
        "split",
        "text_hash",
        "annotator",
        "label",
        "raw_label",
        "flags",
        "flags_offered",
        "round",
        "simulated",
    ],
    "without_names_and_notes",
)


def recipe_of(manifest: Mapping[str, Any]) -> Recipe:
    """Return the recipe that a manifest records. One that has none was made as 0.2.0 made them."""
    if (stored := manifest.get("recipe")) is None:
        return _UNTIL_0_2
    recipe = Recipe(*map(stored.get, Recipe._fields))
    unknown = {*recipe.item_columns} - ITEM_COLUMNS.keys()
    _require_known(unknown | ({*recipe.judgment_columns} - JUDGMENT_COLUMNS.keys()), "column")
    return recipe


def require_rebuildable(recipe: Recipe) -> None:
    """Raise unless this version has the recipe's checks and its rule for `meta`."""
    _require_known({*recipe.checks} - {*MODEL_FREE}, "check")
    _require_known({recipe.meta_rule} - _META_RULES.keys(), "rule for meta")


def _require_known(unknown: set[str], kind: str) -> None:
    if unknown:
        raise CurateError(
            f"The release has the {kind} {join_names(map(quoted, sorted(unknown)))}, which this "
            "version of curate does not know. Upgrade curate."
        )
