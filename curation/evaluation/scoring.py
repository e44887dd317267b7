"""Accuracy before and after cleaning. Intervals resample items, and comparisons are paired."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import pandas as pd

from curation.core.columns import to_list
from curation.core.labels import class_indexes
from curation.core.messages import count, notice
from curation.core.tasks.registry import MOST_LABELS
from curation.core.text import fold
from curation.release.manifest import Manifest
from curation.stats.estimate import Estimate, Floats, Statistic, bootstrap, ratio

Share = tuple[str, str]
"""The columns of a numerator and a denominator."""
_ORIGINAL, _KEPT, _CLEANED = (
    ("original", "of_original"),
    ("kept", "of_kept"),
    ("cleaned", "of_cleaned"),
)


def shares(
    sums: pd.DataFrame, wanted: Mapping[str, Share | tuple[Share, Share]], seed: int
) -> dict[str, Estimate]:
    """Shares, and differences of two shares, from one set of resamples of the rows (items)."""
    undefined = "No answered item has the label or the votes that it needs."
    if sums.empty:
        return dict.fromkeys(wanted, Estimate.undefined(undefined))
    kinds, items = np.unique(sums.to_numpy(float), axis=0, return_counts=True)
    columns = dict(zip(sums.columns, kinds.T, strict=True))

    def share(weights: Floats, parts: Any) -> Floats:
        if isinstance(parts[0], str):
            return ratio(weights @ columns[parts[0]], weights @ columns[parts[1]])
        return share(weights, parts[0]) - share(weights, parts[1])

    def statistic(parts: Any) -> Statistic:
        return lambda weights: share(weights, parts)

    statistics = {name: statistic(parts) for name, parts in wanted.items()}
    return bootstrap(statistics, items, seed=seed, undefined=undefined)


def _marks(items: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """For each answer, whether it counts towards each figure, and whether it is right."""
    about = items.loc[answers["item"]].set_axis(answers.index)
    given, released = answers["label"], about["released"]
    votes = np.zeros((len(about), MOST_LABELS + 1))
    for row, listed in enumerate(to_list(about["vote_shares"])):
        votes[row, : len(listed or ())] = listed or ()
    rows, voted = np.arange(len(about)), released & (about["votes"] > 0)
    commonest = about.loc[released, ["id", "label"]].drop_duplicates()["label"].mode().min()
    marks = {
        "original": given == about["original_label"],
        "of_original": about["original_label"].notna(),
        "kept": released & (given == about["original_label"]),
        "of_kept": released & about["original_label"].notna(),
        "cleaned": released & (given == about["label"]),
        "of_cleaned": released,
        "read": given.notna(),
        "of_read": True,
        "majority": released & (about["label"] == commonest),
        "voted": voted & (given == about["label"]),
        "of_voted": voted,
        "human": voted * votes[rows, class_indexes(about["label"], about)],
        "with_votes": voted * votes[rows, class_indexes(given, about)],
    }
    return pd.DataFrame(marks).astype(float).assign(item=answers["item"])


_FIGURES: dict[str, Share | tuple[Share, Share]] = {
    "original": _ORIGINAL,
    "kept": _KEPT,
    "cleaned": _CLEANED,
    "change": (_CLEANED, _ORIGINAL),
    "from_dropping": (_KEPT, _ORIGINAL),
    "from_relabelling": (_CLEANED, _KEPT),
    "completion_accuracy": ("read", "of_read"),
    "majority_baseline": ("majority", "of_cleaned"),
    "over_majority": (_CLEANED, ("majority", "of_cleaned")),
    "human": ("human", "of_voted"),
    "over_human": (("voted", "of_voted"), ("human", "of_voted")),
    "agreement_with_votes": ("with_votes", "of_voted"),
}


def _by(marks: pd.DataFrame, keys: pd.Series, seed: int) -> list[dict[str, Any]]:
    rows = []
    for name, part in marks.groupby(keys.array):
        sums = part.groupby("item")[[*_ORIGINAL, *_CLEANED]].sum()
        found = shares(sums, {"original": _ORIGINAL, "cleaned": _CLEANED}, seed)
        rows.append({"name": name, "items": int((sums["of_cleaned"] > 0).sum()), **found})
    return rows


def _one_model(
    items: pd.DataFrame, answers: pd.DataFrame, seed: int
) -> tuple[dict[str, Any], pd.DataFrame]:
    marks = _marks(items, answers)
    sums, about = marks.groupby("item").sum(), items.loc[answers["item"]]
    prompts = _by(marks, answers["prompt"], seed)
    spread = {}
    for name in ("original", "cleaned"):
        each = [row[name].value for row in prompts if row[name].value is not None]
        # The population's deviation, as published tables have it.
        spread[name] = (
            {"mean": float(np.mean(each)), "deviation": float(np.std(each))} if each else None
        )
    kinds = about["meta"].map(lambda meta: orjson.loads(meta).get("type"), na_action="ignore")
    return {
        "items": len(sums),
        "released_items": int((sums["of_cleaned"] > 0).sum()),
        "answers": len(answers),
        **shares(sums, _FIGURES, seed),
        "across_prompts": spread,
        "by_prompt": prompts,
        "by_group": _by(marks, answers["group"], seed) if "group" in answers else [],
        "by_class": _by(marks, about["label"], seed),
        "by_subset": _by(marks, about["subset"], seed),
        "by_type": _by(marks, kinds, seed),
    }, sums


def score_source(items: pd.DataFrame, answers: pd.DataFrame, seed: int) -> list[dict[str, Any]]:
    """A row for each `model` in one source's answers, best first on the cleaned labels."""
    found = {str(model): _one_model(items, rows, seed) for model, rows in answers.groupby("model")}
    rows = {model: {"model": model, **row} for model, (row, _) in found.items()}
    for name in ("original", "cleaned"):
        ranks = pd.Series({m: row[name].value for m, row in rows.items()}, dtype=float).round(12)
        for model, rank in zip(
            rows, ranks.rank(ascending=False, method="min", na_option="bottom"), strict=True
        ):
            rows[model][f"rank_{name}"] = int(rank)
    order = sorted(rows, key=lambda model: rows[model]["rank_cleaned"])
    changed = any(row["rank_original"] != row["rank_cleaned"] for row in rows.values())
    for row in rows.values():
        row |= {
            "ranking_changed": changed,
            "next_model": None,
            "over_next": Estimate.undefined("It is last."),
        }
    for better, worse in pairwise(order):
        ahead, behind = (found[model][1][[*_CLEANED]] for model in (better, worse))
        both = ahead.join(behind.add_suffix("_next"), how="inner")
        lead = shares(both, {"over_next": (_CLEANED, ("cleaned_next", "of_cleaned_next"))}, seed)
        rows[better] |= {"next_model": worse, **lead}
    return [rows[model] for model in order]


def provenance(manifest: Manifest, model: str, seed: int) -> dict[str, Any]:
    """What every result records. It warns of a model that had a hand in the cleaning."""

    def bare(name: str) -> str:
        return fold(name.rpartition("/")[2].rpartition(":")[2])

    flattered = bare(model) in map(bare, manifest["chosen_with_models"])
    if flattered:
        notice(
            f"The answers of {model} helped to choose a round's items. Labels that it disputed "
            "were checked and others were not, so its cleaned score flatters it."
        )
    about = {"version": manifest["version"], "release_checksum": manifest["checksum"]}
    return about | {"seed": seed, "helped_choose_items": flattered}


def report_gaps(model: str, gaps: Mapping[str, int]) -> None:
    meanings = {
        "missing": "missing, and not scored",
        "repeated": "repeated, with the last one scored",
        "unknown": "for no item of this release",
    }
    for kind, number in gaps.items():
        if number:
            notice(f"{model}: {count(number, 'answer')} {meanings[kind]}.")
