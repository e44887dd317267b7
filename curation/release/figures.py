"""The counts and agreement that a release reports."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curation.agreement.audit import audit
from curation.agreement.selection import (
    by_kind,
    by_round,
    count_adaptive_votes,
    main_votes,
    make_ratings,
    source_votes,
)
from curation.agreement.summary import sizes
from curation.core.columns import to_records
from curation.core.personal import has_contact_or_secret
from curation.core.schema import RELEASED, STATUSES
from curation.dataset.state import State
from curation.dataset.votes.counting import source_of
from curation.dataset.votes.ratings import Ratings
from curation.release.about import unix_lines
from curation.release.contents import Pseudonyms
from curation.release.layout import EXCLUDED, JUDGMENTS
from curation.release.privacy import people_of
from curation.sources.corpora.registry import CORPORA
from curation.stats.coefficients import estimate_alpha
from curation.stats.estimate import as_json


def _of_source(table: pa.Table, source: str, columns: list[str]) -> pa.Table:
    return table.select(columns).filter(pc.equal(table["source"], source))


def count_source(
    tables: Mapping[str, pa.Table], source: str, imported: int, task: str
) -> dict[str, Any]:
    """Count a source's items, statuses and votes in a release's own tables."""
    parts = {
        name: _of_source(tables[config], source, ["status"])
        for name, config in (("released", source), ("excluded", EXCLUDED))
    }
    rows = pa.concat_tables(parts.values())
    statuses = {row["values"]: row["counts"] for row in rows["status"].value_counts().to_pylist()}
    votes = _of_source(tables[JUDGMENTS], source, ["simulated"])
    return {
        "task": task,
        "imported": imported,
        **{name: len(part) for name, part in parts.items()},
        "unreviewed_share": statuses.get("unreviewed", 0) / max(len(parts["released"]), 1),
        "votes": len(votes),
        "simulated_votes": pc.sum(votes["simulated"]).as_py() or 0,
        "statuses": {status: statuses[status] for status in STATUSES if status in statuses},
    }


def alpha_figures(ratings: Ratings) -> dict[str, Any]:
    """Return nominal alpha, with the numbers of items, votes and annotators behind it."""
    size = sizes(ratings)
    figures = {key: size[key] for key in ("items", "votes", "annotators")}
    return figures | {"alpha": estimate_alpha(ratings.patterns).as_json()}


def summarise_audits(state: State, names: Pseudonyms) -> list[dict[str, Any]]:
    """Return what each round's audit sample says of the items that nobody has reviewed."""
    audits = ((names.rounds.get(name), audit(state, name)) for name in state.record.round_names)
    return [
        {"round": name} | as_json(figures)
        for name, figures in audits
        if name and figures and figures["judged"] and set(figures["sources"]) <= state.spans.keys()
    ]


def measure_agreement(state: State, names: Pseudonyms, source: str) -> dict[str, Any]:
    """Measure alpha before and after cleaning, on upstream's own scale, and for each round."""

    def alpha(votes: pd.DataFrame, scale: str = "task") -> dict[str, Any]:
        return alpha_figures(make_ratings(state, source, votes, scale, source=source))

    every = source_votes(state, source)
    main, origin = main_votes(every)
    released = state.outcomes["status"].isin(RELEASED).to_numpy()
    if origin == "rounds":  # These votes are about a text, whichever twin was kept.
        released = pd.Series(released).groupby(state.twins).transform("any").to_numpy()
    finer = source in CORPORA and CORPORA[source].scale
    before = alpha(main)
    rounds = {
        names.rounds[name]: (before if len(votes) == len(every) else alpha(votes))
        | {"kinds": {kind: alpha(part) for kind, part in by_kind(state, name, votes)}}
        for name, votes in by_round(every)
    }
    return {
        "votes_from": origin,
        "before": before,
        "after": alpha(main[released[main["item"]]]),
        "raw_scale": alpha(main, "raw") if finer else None,
        "rounds": {name: rounds[name] for name in names.rounds.values() if name in rounds},
    } | ({"adaptive_votes": left_out} if (left_out := count_adaptive_votes(state, source)) else {})


def describe_rounds(state: State, names: Pseudonyms) -> dict[str, dict[str, Any]]:
    """Return how each round with votes chose its items, and what its annotators were told.

    Votes that were added from a table have no such round. Guidelines are withheld if the settings
    say so, or if they seem to name someone who voted or to hold something private.
    """
    described = {}
    for about in to_records(state.record.rounds.drop_duplicates("name")):
        if about["name"] not in names.rounds:
            continue
        items = state.record.items_of(about["name"])
        items = items[items["selection"] == about["items_digest"]]
        kinds = items["kind"].groupby(source_of(items["item_id"]).to_numpy())
        chosen = {str(name): dict(sorted(Counter(own).items())) for name, own in kinds}
        text = unix_lines(about["guidelines"] or "")
        is_private = state.settings.release.withhold_guidelines or (
            text and (has_contact_or_secret(text) or people_of(state).are_hinted_in(text))
        )
        described[names.rounds[about["name"]]] = {
            "chosen": chosen,
            **{key: about[key] for key in ("votes_per_item", "max_votes", "models")},
            "own_guidelines": bool(text),
            "guidelines": None if is_private else text or None,
        }
    return rounds_of(described, state.spans)


def rounds_of(rounds: Mapping[str, Any], sources: Collection[str]) -> dict[str, dict[str, Any]]:
    """Keep the rounds about some sources. Guidelines that may quote any other are withheld."""
    kept = {}
    for name, about in rounds.items():
        if chosen := {key: kinds for key, kinds in about["chosen"].items() if key in sources}:
            withheld = {"guidelines": None} if chosen != about["chosen"] else {}
            kept[name] = about | {"chosen": chosen} | withheld
    return kept
