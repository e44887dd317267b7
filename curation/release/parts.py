"""A part of a release to publish: some sources or splits, or a source without its text."""

from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from typing import Any

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curation.core.columns import positions, text_series, to_frame, to_records
from curation.core.errors import CurateError
from curation.core.schema import SPLITS, TEXT_COLUMNS
from curation.dataset.votes.ratings import Ratings
from curation.release import figures
from curation.release.draft import Draft
from curation.release.history import history_of
from curation.release.layout import EXCLUDED, JUDGMENTS
from curation.release.manifest import edition_of
from curation.release.profile import profile_sources
from curation.release.recipe import recipe_of
from curation.release.stored import StoredRelease, text_columns

_WITHHELD = (*TEXT_COLUMNS, "raw_label", "meta")


def part_files(
    stored: StoredRelease,
    sources: Collection[str],
    splits: Collection[str],
    ids_only: Collection[str],
) -> dict[str, bytes]:
    """Return the files of a smaller release, with a card and a manifest to match."""
    full, tables = stored.manifest, {}
    wanted = pc.field("source").isin(list(sources)) & pc.field("split").isin(list(splits))
    for config in (*sources, EXCLUDED, JUDGMENTS):
        table = stored.table(config).filter(wanted)
        tables[config] = table if config == JUDGMENTS else _without_text(table, ids_only)
    about = {}
    for name in sources:
        source = full["sources"][name]
        counts = figures.count_source(tables, name, 0, source["task"])
        counts["imported"] = counts["released"] + counts["excluded"]
        if not counts["imported"]:
            continue
        about[name] = counts | {
            key: source[key] for key in ("labels", "agreement") if key in source
        }
        is_adaptive = "adaptive_votes" in source["agreement"]
        is_adaptive &= source["agreement"]["votes_from"] == "rounds"
        if counts["imported"] < source["imported"] and is_adaptive:
            # The rows do not say which votes were stopped early, and so would bias alpha.
            about[name]["agreement"] = source["agreement"] | {"of_all_splits": True}
        elif counts["imported"] < source["imported"]:
            about[name]["agreement"] = _agreement(tables, name, source["agreement"]["votes_from"])
        if name in ids_only:
            about[name]["ids_only"] = True
    if not about:
        raise CurateError("Those sources have no rows in those splits. Choose others.")
    manifest = {
        "part_of": full["checksum"],
        "software": full["software"],
        "inputs": full["inputs"]
        | {"raw": [f for f in full["inputs"]["raw"] if f["source"] in about]},
        "policy": full["policy"],
        "recipe": recipe_of(full)._asdict(),
        "chosen_with_models": full["chosen_with_models"],
        "credits": {name: full["credits"][name] for name in about},
        **({"about": full["about"]} if "about" in full else {}),
        "sources": about,
        "audits": [audit for audit in full["audits"] if set(audit["sources"]) <= about.keys()],
    }
    divided = {
        name for name in about if about[name]["imported"] < full["sources"][name]["imported"]
    }
    manifest |= {"splits": [name for name in SPLITS if name in splits]} if divided else {}
    # Guidelines may quote items.
    rounds = figures.rounds_of(full.get("rounds", {}), about)
    for one in rounds.values():
        if one["chosen"].keys() & {*ids_only, *divided}:
            one["guidelines"] = None
    manifest |= {"rounds": rounds} if "rounds" in full else {}
    manifest["profile"] = profile_sources(manifest, tables)
    edition = edition_of(full) | {"history": history_of(full["history"], about)}
    if len(about) < len(full["sources"]):
        edition["partial"] = True
    return Draft(manifest, tables).files(edition)


def _agreement(tables: Mapping[str, pa.Table], source: str, votes_from: str) -> dict[str, Any]:
    """Measure alpha on the rows that are left in the part."""
    votes = to_frame(tables[JUDGMENTS].filter(pc.field("source") == source))
    upstream = votes_from == "upstream"
    unit, column = ("item_id", "id") if upstream else ("text_hash", "text_hash")
    votes = votes[votes["round"].isna() == upstream].assign(item=lambda rows: rows[unit])
    released = votes[votes["item"].isin(tables[source][column].to_pylist())]
    before, after = (figures.alpha_figures(Ratings(source, rows)) for rows in (votes, released))
    return {
        "votes_from": votes_from,
        "before": before,
        "after": after,
        "raw_scale": None,
        "rounds": {},
    }


def _joined(part: str | list[str] | None) -> str:
    return "\n".join(part) if isinstance(part, list) else part or ""


def _without_text(table: pa.Table, sources: Collection[str]) -> pa.Table:
    """Remove these sources' text. A correction becomes a list of edits, in `original_text`."""
    withheld = pc.is_in(table["source"], pa.array(list(sources), pa.string()))
    if not pc.any(withheld).as_py():
        return table
    edits = table["original_text"].to_pylist()
    for at in pc.indices_nonzero(pc.and_(withheld, table["original_text"].is_valid())).to_pylist():
        (row,), scripts = table.slice(at, 1).to_pylist(), {}
        for name, was in orjson.loads(row["original_text"]).items():
            old, new = _joined(was), _joined(row[name])
            steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
            scripts[name] = [[a, b, new[c:d]] for kind, a, b, c, d in steps if kind != "equal"]
        edits[at] = orjson.dumps(scripts).decode()
    columns = {name: table[name] for name in table.column_names}
    for name in _WITHHELD:
        columns[name] = pc.if_else(withheld, pa.scalar(None, table[name].type), table[name])
    return pa.table(columns | {"original_text": edits}, schema=table.schema)


def with_own_text(rows: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Fill in rows that were published without text, from the reader's copy of their source."""
    at = positions(rows["text_hash"], own["text_hash"])
    if (at < 0).any():
        raise CurateError(
            f"Your copy lacks the text of {int((at < 0).sum()):,} items, such as "
            f"{rows['id'][at < 0].iloc[0]}. Import the files that the release's manifest names."
        )
    same_id = positions(rows["id"] + rows["text_hash"], own["id"] + own["text_hash"])
    at[same_id >= 0] = same_id[same_id >= 0]
    texts, originals = to_records(own[list(_WITHHELD)].take(at)), []
    for text, scripts in zip(texts, rows["original_text"].fillna("{}"), strict=True):
        was = {name: text[name] for name in orjson.loads(scripts)}
        for name, steps in orjson.loads(scripts).items():
            new = _joined(text[name])
            for start, end, insert in reversed(steps):
                new = new[:start] + insert + new[end:]
            text[name] = new.split("\n") if name == "options" else new
        originals.append(orjson.dumps(was).decode() if was else None)
    columns = text_columns(texts, _WITHHELD, rows.index)
    return rows.assign(**columns, original_text=text_series(originals, rows.index))
