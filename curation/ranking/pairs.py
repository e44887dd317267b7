"""Items as the pairs of texts that models are trained on, in an order that only the text sets."""

import numpy as np
import pandas as pd

from curation.core.columns import to_list
from curation.core.labels import class_indexes, task_of
from curation.core.schema import TEXT_FIELDS
from curation.stats.estimate import Floats, Integers

FOLDS = 5
_FEWEST_ITEMS = 100


def too_small(items: pd.DataFrame) -> bool:
    """Return whether there are too few labelled items, groups or labels to learn from."""
    labelled = items.loc[items["label"].notna(), ["group", "label"]]
    enough = len(labelled) >= _FEWEST_ITEMS and labelled["group"].nunique() >= FOLDS
    return not enough or labelled["label"].nunique() < 2


def hash_ranks(items: pd.DataFrame) -> Integers:
    """Number the texts by their hashes: a shuffle that no name, id or row order affects."""
    return np.asarray(pd.factorize(items["text_hash"], sort=True)[0])


def folds_of(items: pd.DataFrame) -> Integers:
    """Deal the groups out in the order of their texts' hashes. Twins share a fold."""
    text = hash_ranks(items)
    group = pd.Series(text).groupby(pd.factorize(items["group"])[0]).transform("min")
    group_codes = pd.factorize(group, sort=True)[0]
    first = pd.Series(group_codes).groupby(text).transform("min").to_numpy()
    joined = np.arange(group_codes.max() + 1)
    np.minimum.at(joined, group_codes, first)
    return np.asarray(joined[group_codes] % FOLDS)


def make_pairs(items: pd.DataFrame) -> pd.DataFrame:
    """Return an `utterance` and its `counterpart` for each item, or for each of its options.

    `item` is a row of `items`. `target` is its class, or whether the option is the right one, or
    -1 where there is no label.
    """
    task, label = task_of(items), class_indexes(items["label"], items)
    text = items[list(TEXT_FIELDS)].fillna("").reset_index(drop=True)
    if not task.has_options:
        pairs = text[["utterance"]].assign(counterpart=text[task.counterpart])
        return pairs.assign(item=pairs.index, target=label)
    options = pd.Series(to_list(items["options"])).explode().astype("str")
    item, option = options.index.to_numpy(), options.groupby(level=0).cumcount().to_numpy()
    utterance = (text["question"] + "? " + text["utterance"]).take(item)
    target = np.where(label[item] < 0, -1, label[item] == option)
    columns = {"utterance": utterance.array, "counterpart": options.array, "option": option}
    return pd.DataFrame(columns | {"item": item, "target": target})


def by_item(items: pd.DataFrame, pairs: pd.DataFrame, scores: Floats) -> Floats:
    """Turn each pair's score for each target into each item's score for each label."""
    table = np.full((len(items), len(task_of(items).scheme.labels)), -1.0)
    if "option" in pairs:
        table[pairs["item"], pairs["option"]] = scores[:, 1]
    else:
        table[:, : scores.shape[1]] = scores
    return table
