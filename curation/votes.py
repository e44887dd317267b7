"""Which votes and decisions count, and for which items. No I/O."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curation.frames import map_distinct, positions, strings
from curation.schema import CLASS_INDEX, FLAGS, LABELS, TASK_OF, Policy
from curation.text import person

MOST_LABELS = max(map(len, LABELS.values()))
Integers = NDArray[np.int64]
_KEPT = ["annotator", "label", "raw_label", "round", "flags_offered", "simulated", "seconds"]
READS = [*_KEPT, "item_id", "text_hash", "flags"]
"""The fields of a judgment that `gather` needs."""


def twin_groups(items: pd.DataFrame) -> Integers:
    """For each item, the position of the first item with its source and text."""
    keys = items["source"] + items["text_hash"]
    return positions(keys, keys)


def source_of(item_ids: pd.Series) -> pd.Series:
    return item_ids.str.replace(r"(?s):.*", "", regex=True)


def class_indexes(labels: pd.Series) -> Integers:
    """Each label's place in its task's scheme; -1 for none."""
    return np.array([*CLASS_INDEX.values(), -1])[positions(labels, [*CLASS_INDEX])]


def locate(lines: pd.DataFrame, items: pd.DataFrame, label: str) -> Integers:
    """The item that each line of the record is about; -1 where it is gone or has other text."""
    at = positions(lines["item_id"], items["id"])
    if items.empty or lines.empty:
        return at
    found = items[["text_hash", "task"]].take(at).set_axis(lines.index)
    task = map_distinct(lines[label], TASK_OF.get)
    same = (found["text_hash"] == lines["text_hash"]) & (task.isna() | (task == found["task"]))
    return np.where(same, at, -1)


def gather(items: pd.DataFrame, upstream: pd.DataFrame, judgments: pd.DataFrame) -> pd.DataFrame:
    """Upstream's votes and then the judgments, oldest first, as one table.

    `item` is a position in `items`, `line` a row of the record (-1 for upstream's), and `person`
    the annotator's identity.
    """
    flags = pa.table([pa.array(judgments["flags"])], ["flags"])["flags"].combine_chunks()
    owners, names = np.asarray(pc.list_parent_indices(flags)), pc.list_flatten(flags)
    rounds = judgments[_KEPT].assign(item=locate(judgments, items, "label"), line=judgments.index)
    for flag in FLAGS:
        rounds[flag] = np.isin(np.arange(len(rounds)), owners[np.asarray(pc.equal(names, flag))])
    unset = dict.fromkeys(("flags_offered", "simulated", *FLAGS), False)
    first = upstream.assign(round=strings([None] * len(upstream)), seconds=np.nan, line=-1, **unset)
    votes = pd.concat([first, rounds], ignore_index=True)
    return votes.assign(person=map_distinct(votes["annotator"], person))


def admitted(votes: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """The votes that are on a present item, and that the policy does not leave out."""
    out = (
        (votes["item"] < 0)
        | votes["person"].isin([person(name) for name in policy.exclude_annotators])
        | votes["round"].isin(policy.exclude_rounds)
        | (votes["simulated"] & (not policy.count_simulated))
    )
    return votes[~out] if out.any() else votes


def latest(votes: pd.DataFrame, units: Integers) -> pd.DataFrame:
    """Only the last vote of each named annotator on each unit."""
    people, names = pd.factorize(votes["person"])
    named, superseded = people >= 0, np.zeros(len(votes), bool)
    superseded[named] = pd.Index(units[named] * len(names) + people[named]).duplicated("last")
    return votes[~superseded] if superseded.any() else votes


def counted(votes: pd.DataFrame, twins: Integers) -> pd.DataFrame:
    """The votes that count for each item. A round's vote also counts, as a `copy`, for twins.

    `vote` is the row of `votes` that each came from.
    """
    votes = votes.assign(copy=False, vote=votes.index)
    has_twin = np.bincount(twins, minlength=len(twins))[twins] > 1
    shared = votes[has_twin[votes["item"]] & (votes["line"] >= 0)]
    if len(shared):
        members = pd.DataFrame({"text": twins[has_twin], "twin": np.flatnonzero(has_twin)})
        pairs = shared.assign(text=twins[shared["item"]], order=shared.index).merge(members)
        copies = pairs[pairs["item"] != pairs["twin"]].set_index("order")
        copies = copies.assign(item=copies["twin"], copy=True)[votes.columns]
        votes = pd.concat([votes, copies]).sort_index(kind="stable")
    return latest(votes, votes["item"].to_numpy()).reset_index(drop=True)


def standing_decisions(
    decisions: pd.DataFrame, items: pd.DataFrame, twins: Integers
) -> pd.DataFrame:
    """The latest decision on each item's text, indexed by the item's position."""
    at = locate(decisions, items, "verdict")
    current = np.full(len(items), -1)
    np.maximum.at(current, twins[at[at >= 0]], np.flatnonzero(at >= 0))
    decided = np.flatnonzero(current[twins] >= 0)
    return decisions.take(current[twins][decided]).set_axis(decided)


@dataclass(frozen=True)
class Tally:
    """Counts for each item. `labels` and `round_labels` have a column per class index."""

    labels: Integers
    round_labels: Integers
    offered: Integers
    flagged: Integers
    no_implicature: Integers
    broken: Integers


def tally(votes: pd.DataFrame, size: int) -> Tally:
    item, label = votes["item"].to_numpy(), class_indexes(votes["label"])

    def per_label(which: NDArray[np.bool_]) -> Integers:
        cells = item[which] * MOST_LABELS + label[which]
        return np.bincount(cells, minlength=size * MOST_LABELS).reshape(size, MOST_LABELS)

    def per_item(which: pd.Series) -> Integers:
        return np.bincount(item[which.to_numpy(dtype=bool)], minlength=size)

    return Tally(
        labels=per_label(label >= 0),
        round_labels=per_label((label >= 0) & (votes["line"].to_numpy() >= 0)),
        offered=per_item(votes["flags_offered"]),
        flagged=per_item(votes["no_implicature"] | votes["broken"]),
        no_implicature=per_item(votes["no_implicature"]),
        broken=per_item(votes["broken"]),
    )
