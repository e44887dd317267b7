"""What a release's own rows say of its labels, its voters and its limits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curation.core.columns import has_any
from curation.core.languages import ENGLISH
from curation.core.statuses import CARRIED, statuses_that_are
from curation.dataset.checks import looks_direct
from curation.release.layout import JUDGMENTS
from curation.release.manifest import Contents
from curation.release.manifest_figures import Profile, Spread, Voters

_VOTE_COLUMNS = ["item_id", "text_hash", "annotator", "flags_offered", "round", "simulated"]


def says_which_look_direct(contents: Contents, source: str) -> bool:
    """Tell whether the rules for direct replies were run on a source, and apply to it."""
    was_run = looks_direct.CHECK.name in contents.recipe.checks
    is_english = contents.language_of(source) == ENGLISH
    return was_run and is_english and contents.task_of(source).answers_a_question


def _where(rows: Any, mask: pa.ChunkedArray) -> Any:
    """Filter a table or a column, without copying millions of votes that all pass."""
    return rows if pc.all(mask, skip_nulls=False).as_py() else rows.filter(mask)


def _voters(votes: pa.Table) -> Voters:
    per_item = votes["item_id"].value_counts().field("counts").to_numpy()
    return Voters(
        votes=len(votes),
        simulated_votes=pc.sum(votes["simulated"]).as_py() or 0,
        could_flag=pc.sum(votes["flags_offered"]).as_py() or 0,
        anonymous_votes=votes["annotator"].null_count,
        annotators=pc.count_distinct(votes["annotator"]).as_py(),
        items=len(per_item),
        per_item=Spread(*np.quantile(per_item, [0, 0.5, 1]).tolist()) if len(votes) else None,
    )


def _profile(contents: Contents, source: str, items: pa.Table, votes: pa.Table) -> Profile:
    labels = contents.task_of(source).scheme.labels
    classes = np.bincount(items["label"].to_numpy(), minlength=len(labels)).tolist()
    offered = _where(votes["text_hash"], votes["flags_offered"]).unique()
    checked = pc.or_(
        pc.is_in(items["text_hash"], offered),
        pc.and_not(
            pc.is_in(items["status"], pa.array(statuses_that_are("checked"))),
            pc.starts_with(items["reason"], CARRIED),
        ),
    )
    is_known = says_which_look_direct(contents, source)
    rounds = sorted(votes["round"].unique().drop_null().to_pylist(), key=lambda n: (len(n), n))
    parts = {"upstream": votes["round"].is_null()}
    parts |= {name: pc.equal(votes["round"], name) for name in rounds}
    origins = {
        name: _voters(_where(votes, rows)) for name, rows in parts.items() if pc.any(rows).as_py()
    }
    return Profile(
        labels=dict(zip(labels, classes, strict=True)),
        changed=pc.sum(pc.not_equal(items["label"], items["original_label"])).as_py() or 0,
        unchecked=len(items) - (pc.sum(checked).as_py() or 0),
        look_direct=int(has_any(items["checks"], [looks_direct.CHECK.name]).sum())
        if is_known
        else None,
        voters=next(iter(origins.values())) if len(origins) == 1 else _voters(votes),
        origins=origins,
    )


def profile_sources(contents: Contents, tables: Mapping[str, pa.Table]) -> dict[str, Profile]:
    """Describe each source of a release."""
    votes, profiles = tables[JUDGMENTS], {}
    for name in contents.sources:
        own = _where(votes.select(_VOTE_COLUMNS), pc.equal(votes["source"], name))
        profiles[name] = _profile(contents, name, tables[name], own)
    return profiles
