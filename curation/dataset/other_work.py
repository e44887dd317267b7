"""People's work that bears on an item and does not count for it: on its earlier text, or its pair.

Each function returns a row for each piece of such work, with the `item` that it bears on, the
`id` and `text_hash` that it was about, that text, and the `status`, `label` and `votes` that it
gave. `letters` says where the options have moved, and `holds` whether the item would be released
against that work.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from curation.core.columns import positions, text_series, to_records
from curation.core.labels import class_indexes
from curation.core.schema import CARRY_OVER, FLAGS, SPLIT_VOTES, TEXT_COLUMNS
from curation.core.statuses import statuses_that_are
from curation.dataset.checks.check import CheckContext
from curation.dataset.pairs import letters_between, relettered
from curation.dataset.policy import Rulings, judge_some
from curation.dataset.votes import counting
from curation.stats.estimate import Integers

if TYPE_CHECKING:
    from curation.dataset.state import State

EARLIER_TEXT = "People's work on its earlier text has not been carried over."
AGAINST_PAIR = "People's work on the same text in another source goes against it."
_COLUMNS = [
    "item",
    "id",
    "text_hash",
    *TEXT_COLUMNS,
    "status",
    "label",
    "votes",
    "letters",
    "holds",
]
_UNJUDGED = (*statuses_that_are("unjudged"), "held")


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=_COLUMNS, dtype=object).astype({"item": int, "holds": bool})


def _heirs(state: "State", texts: list[tuple[str, str]]) -> list[dict[str, Any]]:
    """Return, for each earlier id and hash, any known text and the `item` in its place, or -1."""
    former = {
        (one["item_id"], one["text_hash"]): one for one in to_records(state.record.former_texts)
    }
    rows, heirs = [], []
    for text in texts:
        known, passed = former.get(text, {}), set()
        rows.append({"id": text[0], "text_hash": text[1]} | {n: known.get(n) for n in TEXT_COLUMNS})
        while text not in passed and former.get(text, {}).get("successor"):
            passed.add(text)
            text = former[text]["successor"], former[text]["successor_hash"]
        heirs.append(text[0])
    at = positions(text_series(heirs), state.items["id"])
    for row, one, item in zip(rows, at.tolist(), to_records(state.items.take(at)), strict=True):
        is_same = (item["id"], item["text_hash"]) == (row["id"], row["text_hash"])
        row["item"] = -1 if is_same else one
        row["letters"] = letters_between(row["options"], item["options"])
    return rows


def on_earlier_texts(state: "State") -> pd.DataFrame:
    """Return the work on texts that items no longer have."""
    votes, decisions = state.all_votes, state.live_decisions
    is_stale = votes["item"] < 0
    decisions = decisions[counting.locate(decisions, state.items, "verdict") < 0]
    if decisions.empty and not is_stale.any():
        return _table([])
    votes = counting.admit_votes(votes[is_stale].assign(item=0), state.settings)
    shown = state.record.judgments.rows(votes["line"].to_numpy(), ["item_id", "text_hash", "label"])
    sides = state.carried.move(shown, "label"), decisions
    of_vote, of_decision = ([*zip(one["item_id"], one["text_hash"], strict=True)] for one in sides)
    texts = [*dict.fromkeys(of_vote + of_decision)]
    if not (rows := [row for row in _heirs(state, texts) if row["item"] >= 0]):
        return _table([])
    place = {(row["id"], row["text_hash"]): at for at, row in enumerate(rows)}
    votes = votes.assign(item=np.array([place.get(text, -1) for text in of_vote], np.int64))
    decisions = decisions.set_axis([place.get(text, -1) for text in of_decision])
    return _judged(state, rows, votes[votes["item"] >= 0], decisions)


def _judged(
    state: "State", rows: list[dict[str, Any]], votes: pd.DataFrame, decisions: pd.DataFrame
) -> pd.DataFrame:
    """Give each earlier text its outcome. A vote's `item` and a decision's index name its row."""
    heirs = state.items.take([row["item"] for row in rows]).reset_index(drop=True)
    # The work is judged under its own letters, against the label that the item has now.
    labels = [
        relettered(item["label"], letters_between(item["options"], row["options"]))
        for row, item in zip(rows, to_records(heirs), strict=True)
    ]
    then, each = heirs.assign(label=text_series(labels)), np.arange(len(rows))
    tally = counting.tally_votes(counting.latest_votes(votes, votes["item"].to_numpy()), then, each)
    own, by_pattern = (
        one["verdict"][~one.index.duplicated("last")]
        for is_own in (True, False)
        for one in [decisions[decisions["for_pattern"].isna() == is_own]]
    )
    nothing = text_series([])
    outcomes = judge_some(
        each, then, tally, Rulings(own, nothing, by_pattern, nothing), state.settings
    )
    told = CheckContext(then, each, tally).votes_text(each)
    is_corrected = decisions[list(TEXT_COLUMNS)].notna().any(axis=1).groupby(level=0).last()
    for at, (row, outcome) in enumerate(zip(rows, outcomes, strict=True)):
        row |= {"status": outcome.status, "label": outcome.label, "votes": told[at]}
        differs = outcome.label != labels[at] or is_corrected.get(at, False)
        row["holds"] = outcome.status not in _UNJUDGED and differs
    return _table(rows)


def has_own_work(state: "State") -> np.ndarray:
    decided = state.decisions.index.union(state.pattern_decisions.index)
    return np.asarray((state.tally.voters > 0) | state.items.index.isin(decided))


def on_pairs(state: "State", among: Integers, near: bool = False) -> pd.DataFrame:
    """Return the work that settled or disputed a pair of some items, in another source.

    Of several pairs, an exact one is taken, and then one that was decided or has the most votes.
    """
    items, decisions = state.items, state.decisions
    if len(state.sources) < 2 or not len(among):
        return _table([])
    if len(among) == 1 and np.count_nonzero(state.pairs == state.pairs[among[0]]) == 1:
        return _table([])
    keys = state.pairs if near else positions(items["text_hash"], items["text_hash"])
    is_read = has_own_work(state) & np.isin(keys, keys[among])
    is_read[decisions.index[decisions["carried_from"].notna()]] = False
    read = np.flatnonzero(is_read)
    asking, giving = (
        items[["source", "task", "text_hash"]].take(at).assign(key=keys[at], at=at)
        for at in (among, read)
    )
    both = asking.merge(giving, on=["key", "task"], suffixes=("", "_of"))
    both = both[both["source"] != both["source_of"]]
    if both.empty:
        return _table([])
    read = np.unique(both["at_of"])
    rulings = state.own_rulings
    outcomes = dict(
        zip(read, judge_some(read, items, state.tally, rulings, state.settings), strict=True)
    )
    both = both[[outcomes[one].status not in _UNJUDGED for one in both["at_of"]]]
    both = both.assign(
        is_exact=both["text_hash"] == both["text_hash_of"],
        is_decided=both["at_of"].isin(decisions.index),
        voters=state.tally.voters[both["at_of"]],
    )
    both = both.sort_values(["is_exact", "is_decided", "voters"], kind="stable", ascending=False)
    both = both.drop_duplicates("at").sort_values("at")
    ours, theirs, rows = both["at"].to_numpy(), both["at_of"].to_numpy(), []
    fixed = decisions.index[decisions[list(TEXT_COLUMNS)].notna().any(axis=1)]
    told = state.context.votes_text(theirs)
    for at, item, other, pair, votes in zip(
        ours,
        to_records(items.take(ours)),
        theirs,
        to_records(items.take(theirs)),
        told,
        strict=True,
    ):
        outcome, letters = outcomes[other], letters_between(pair["options"], item["options"])
        differs = relettered(outcome.label, letters) != item["label"] or outcome.label is None
        said = {"status": outcome.status, "label": outcome.label, "votes": votes}
        holds = (differs or other in fixed) and item["label"] is not None
        rows.append(pair | said | {"item": at, "letters": letters, "holds": holds})
    found = _table(rows)
    # A label that the item's own source does not have says nothing of it.
    labels = text_series(found["label"], found.index)
    return found[labels.isna() | (class_indexes(labels, items, found["item"].to_numpy()) >= 0)]


def verdict_of(work: dict[str, Any]) -> str:
    """Return the verdict by which an item takes over its pair's work."""
    if work["status"] in FLAGS:
        return str(work["status"])
    return relettered(work["label"], work["letters"]) or SPLIT_VOTES


def carried_in_vain(state: "State") -> list[int]:
    """Return the items that took over a pair's work, which now comes to something else."""
    verdicts = state.decisions["verdict"][state.decisions["carried_from"].notna()]
    work = on_pairs(state, verdicts.index[verdicts != CARRY_OVER].to_numpy(), near=True)
    rows = to_records(work.astype({"item": object}))
    return [one["item"] for one in rows if verdict_of(one) != verdicts[one["item"]]]
