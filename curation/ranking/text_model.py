"""What the rest of a source says each item's label should be.

Linear models score each item from folds that hold none of its group. A second, small model turns
those scores, and the labels of the item's group mates, into probabilities.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import LinearSVC

from curation.core.columns import to_list
from curation.core.labels import class_indexes, task_of
from curation.dataset.checks.check import possible_labels
from curation.ranking.features import Features
from curation.stats.estimate import Floats, Integers
from curation.stats.pooling import pool

FOLDS = 5
FEWEST_ITEMS = 100
_TRAINING_PAIRS = 40_000
_CHUNK_PAIRS = 50_000
_LEAST_GAIN = 0.02
Vectors = Callable[[pd.DataFrame], Any]
"""From pairs of texts to a pretrained model's row for each."""


def _pairs(items: pd.DataFrame) -> pd.DataFrame:
    """`said` and what it is `about`: a row for each item, or for each option of a choice."""
    task, label = task_of(items), class_indexes(items["label"], items)
    text = items[["question", "utterance", "hypothesis"]].fillna("").reset_index(drop=True)
    if not task.has_options:
        about = text[task.counterpart]
        pairs = pd.DataFrame({"said": text["utterance"], "about": about})
        return pairs.assign(item=pairs.index, target=label)
    options = pd.Series(to_list(items["options"])).explode().astype("str")
    item, option = options.index.to_numpy(), options.groupby(level=0).cumcount().to_numpy()
    said = (text["question"] + "? " + text["utterance"]).take(item)
    target = np.where(label[item] < 0, -1, label[item] == option)
    columns = {"said": said.array, "about": options.array, "item": item, "option": option}
    return pd.DataFrame(columns | {"target": target})


def folds_of(items: pd.DataFrame) -> Integers:
    """Groups are dealt out in the order of their hashes, so row order does not matter."""
    group = pd.factorize(pd.util.hash_pandas_object(items["group"], index=False), sort=True)[0]
    # Twins that were given different groups must not tell each other's label.
    first = pd.Series(group).groupby(items["text_hash"].to_numpy()).transform("min").to_numpy()
    joined = np.arange(group.max() + 1)
    np.minimum.at(joined, group, first)
    return np.asarray(joined[group] % FOLDS)


def _out_of_fold(
    pairs: pd.DataFrame,
    sample: pd.DataFrame,
    seen: Any,
    features: Vectors,
    model: Callable[[], Any],
) -> Floats:
    """Each pair's score for each target, from the model that did not see its fold."""
    target, fold = sample["target"].to_numpy(), sample["fold"].to_numpy()

    def train(held_out: int) -> Any:
        rest = np.flatnonzero(fold != held_out)
        return model().fit(seen[rest], target[rest]) if len(set(target[rest])) > 1 else None

    models = [train(held_out) for held_out in range(FOLDS)]
    scores = np.full((len(pairs), target.max() + 1), -1.0)

    def score(rows: pd.DataFrame, matrix: Any) -> None:
        for held_out, fitted in enumerate(models):
            if fitted is not None and len(part := np.flatnonzero(rows["fold"] == held_out)):
                found = fitted.decision_function(matrix[part])
                found = np.column_stack([-found, found]) if found.ndim == 1 else found
                scores[rows.index.to_numpy()[part, None], fitted.classes_] = found

    score(sample, seen)
    rest = pairs.drop(index=sample.index)
    for start in range(0, len(rest), _CHUNK_PAIRS):
        score(chunk := rest.iloc[start : start + _CHUNK_PAIRS], features(chunk))
    return scores


def _group_mates(items: pd.DataFrame, label: Integers, labels: int) -> Floats:
    """The log share of each label among the other texts of an item's group."""
    given = (label[:, None] == np.arange(labels)).astype(float)
    totals = [pd.DataFrame(given).groupby(keys.to_numpy()).transform("sum").to_numpy()
              for keys in (items["group"], items["group"] + items["text_hash"])]  # fmt: skip
    counts = totals[0] - totals[1] + 2 * (given.sum(axis=0) + 1) / (given.sum() + labels)
    return np.asarray(np.log(counts / counts.sum(axis=1, keepdims=True)))


def too_small(items: pd.DataFrame) -> bool:
    labelled = items[items["label"].notna()]
    enough = len(labelled) >= FEWEST_ITEMS and labelled["group"].nunique() >= FOLDS
    return not enough or labelled["label"].nunique() < 2


def _pairs_and_sample(items: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    pairs = _pairs(items)
    pairs["fold"] = folds_of(items)[pairs["item"]]
    order = items["id"].array.argsort().argsort()  # So that the order of the file does not matter.
    shuffled = np.random.default_rng(0).permutation(len(items))[order][pairs["item"]]
    sample = (
        pairs.iloc[np.argsort(shuffled, kind="stable")].query("target >= 0").head(_TRAINING_PAIRS)
    )
    return pairs, sample


def _word_scores(pairs: pd.DataFrame, sample: pd.DataFrame) -> Floats:
    words = Features(sample["said"], sample["about"])
    return _out_of_fold(
        pairs,
        sample,
        words.matrix,
        lambda rows: words.of(rows["said"], rows["about"]),
        lambda: LinearSVC(C=0.1, dual=True, tol=0.3, random_state=0),
    )


def guess(items: pd.DataFrame) -> Integers:
    """Each item's likeliest class by its words alone, from folds that hold none of its group."""
    pairs, sample = _pairs_and_sample(items)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        scores = _word_scores(pairs, sample)
    if "option" in pairs:
        scores, by_option = possible_labels(items), scores[:, 1]
        scores[pairs["item"], pairs["option"]] = by_option
    return np.asarray(scores.argmax(axis=1))


def predict(items: pd.DataFrame, pretrained: Vectors | None = None) -> Floats | None:
    """Each label's probability for the items of one source; None if guessing is as good."""
    label = class_indexes(items["label"], items)
    pairs, sample = _pairs_and_sample(items)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        scores = [_word_scores(pairs, sample)]
        if pretrained is not None:
            seen = pretrained(sample)
            spread = seen.std(axis=0) + 1e-6
            scores.append(
                _out_of_fold(
                    pairs,
                    sample,
                    seen / spread,
                    lambda rows: pretrained(rows) / spread,
                    lambda: RidgeClassifier(alpha=seen.shape[1]),
                )
            )
        shares = _calibrate(items, pairs, scores, label, np.unique(sample["item"]))
    known = np.flatnonzero(label >= 0)
    guessing = np.log(np.bincount(label[known])[label[known]] / len(known)).mean()
    fitted = np.log(shares[known, label[known]]).mean()
    return shares if fitted > guessing * (1 - _LEAST_GAIN) + shares.shape[1] / len(known) else None


def _calibrate(
    items: pd.DataFrame,
    pairs: pd.DataFrame,
    scores: list[Floats],
    label: Integers,
    sample: Integers,
) -> Floats:
    possible = possible_labels(items)
    if "option" in pairs:
        opinions = np.zeros((*possible.shape, len(scores)))
        opinions[pairs["item"], pairs["option"]] = np.column_stack([part[:, 1] for part in scores])
        return pool(opinions, label, possible, start=1)[0]
    evidence = np.hstack([*scores, _group_mates(items, label, possible.shape[1])])
    model = LogisticRegression(solver="newton-cholesky").fit(evidence[sample], label[sample])
    shares = np.full(possible.shape, 1e-6)
    shares[:, model.classes_] += model.predict_proba(evidence)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
