"""`curate contrast`: does a score survive small changes to the items?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import orjson
import pandas as pd

from curation.core.columns import to_user_frame
from curation.core.errors import CurateError, require_one_of
from curation.core.messages import step
from curation.core.schema import LABELS
from curation.evaluation import results
from curation.evaluation.contrast import cues
from curation.evaluation.contrast.transforms import TRANSFORMS, derive
from curation.evaluation.model_runner import ModelRunner
from curation.evaluation.scoring import Share, provenance, shares
from curation.models.loading import kind_of
from curation.release.load import open_release, with_text
from curation.release.stored import Version, as_imported
from curation.stats.estimate import as_json, estimates_frame
from curation.tables import write_table
from curation.workspace import WorkspaceLike, open_workspace


@dataclass(frozen=True)
class Contrast:
    derived: pd.DataFrame
    """The changed rows, each tied to its original and rule-labelled."""
    transforms: pd.DataFrame
    """For each transform and subset: the rows changed, and with a model its accuracy."""
    implicatures: pd.DataFrame
    """Where the two labels differ, how often the model gives the logical or the pragmatic one."""
    cues: pd.DataFrame
    words: pd.DataFrame
    baseline: dict[str, Any] | None


def contrast(
    version: Version,
    model: str | None = None,
    *,
    source: str | None = None,
    subsets: Sequence[str] | None = None,
    transforms: Sequence[str] | None = None,
    rule: str = "strict",
    as_published: bool = False,
    sample: int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> Contrast:
    """Derive contrast sets from an NLI source, and look for cues in any source.

    `model` is an NLI classifier to score on them. `rule` is `strict` or `paper`. `as_published`
    takes every imported row, with its imported label. `out` gets the derived rows, or a `sample`.
    """
    space = open_workspace(workspace)
    stored = open_release(space, version)
    sources = stored.manifest["sources"]
    pairs = [name for name, about in sources.items() if about["task"] == "nli"]
    source = require_one_of("source", source or [*pairs, *sources][0], sources)
    names = [
        require_one_of("transform", name.upper(), TRANSFORMS) for name in transforms or TRANSFORMS
    ]
    require_one_of("rule", rule, ("strict", "paper"))
    if source not in pairs and (model or transforms or out):
        raise CurateError(
            f"{source} has no sentence pairs. Only its words and baseline can be given."
        )
    if model:
        kind_of(model, ("nli",))
    items = with_text(space, stored, stored.items().query("source == @source"))
    items = as_imported(items).dropna(subset="label") if as_published else items[items["released"]]
    items = items.assign(subset=items["subset"].fillna(source))
    if subsets:
        items = items[
            items["subset"].isin(
                [require_one_of("subset", s, items["subset"].unique()) for s in subsets]
            )
        ]
    if items.empty:
        raise CurateError(
            f"{source} has no released items. Give --as-published, or another source."
        )
    logical = items["meta"].map(lambda meta: orjson.loads(meta).get("gold_label_log"))
    plain_rows = items[logical.isna()] if source in pairs else items[:0]
    sets = [derive(plain_rows, name, rule, seed) for name in names if len(plain_rows)]
    implicatures = []
    if model:
        asker = ModelRunner(space, model, None, None)
        differ = logical.notna() & (logical != items["label"])
        items = items.assign(prediction=_predict(asker, items[logical.isna() | differ]))
        plain_rows = items.loc[plain_rows.index]
        sets = [
            rows.assign(prediction=_predict(asker, rows), before=plain_rows["prediction"])
            for rows in sets
        ]
        implicatures = _implicatures(items[differ].assign(logical=logical), seed)
    step("Looking for cues")
    measured = [
        _measure(rows, seed) | {"rule": rule} for each in sets for _, rows in each.groupby("subset")
    ]
    if model:
        about = {"model": model, "source": source} | provenance(stored.manifest, model, seed)
        rows_are = "as published" if as_published else "released"
        named = [(row, f"{row['transform']} ({rule})") for row in measured if row["changed"]]
        named += [(row, "implicatures") for row in implicatures]
        results.save_results(
            space,
            [
                about | row | {"setting": f"contrast: {kind}, {row['subset']}, {rows_are}"}
                for row, kind in named
            ],
            None,
        )
    derived = (
        pd.concat(sets or [pd.DataFrame({"changed": []})])
        .query("changed == True")
        .drop(columns="changed")
    )
    if sample is not None:
        derived = derived.sample(min(sample, len(derived)), random_state=seed)
    if out is not None:
        write_table(derived.drop(columns=["prediction", "before"], errors="ignore"), out)
    return Contrast(
        to_user_frame(derived),
        estimates_frame(measured),
        estimates_frame(implicatures),
        estimates_frame(cues.cue_rows(plain_rows, seed)),
        pd.DataFrame(cues.giveaways(items)),
        as_json(cues.partial_baseline(items, seed)),
    )


def _predict(asker: ModelRunner, rows: pd.DataFrame) -> pd.Series:
    scores = asker.classify(list(zip(rows["utterance"], rows["hypothesis"], strict=True)))
    return pd.Series([LABELS["nli"][row.index(max(row))] for row in scores], rows.index, "str")


def _measure(rows: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Of one transform on one subset. Rows that it cannot change count on both sides."""
    changed = int(rows["changed"].sum())
    found: dict[str, Any] = {
        "transform": rows["transform"].iloc[0],
        "subset": rows["subset"].iloc[0],
        "items": len(rows),
        "changed": changed,
        "unchanged": len(rows) - changed,
        "doubtful": int((rows["paper_label"] != rows["strict_label"]).sum()),
        "labels_before": cues.distribution(rows["original_label"]),
        "labels_after": cues.distribution(rows["label"]),
    }
    if "prediction" not in rows:
        return found
    sides = {
        "before": (rows["before"], rows["original_label"]),
        "after": (rows["prediction"], rows["label"]),
    }
    right = pd.DataFrame({side: said == truth for side, (said, truth) in sides.items()})
    sums = right.assign(items=1, paper=rows["prediction"] == rows["paper_label"])
    before, after = ("before", "items"), ("after", "items")
    wanted: dict[str, Share | tuple[Share, Share]] = {
        "before": before,
        "after": after,
        "change": (after, before),
        "after_by_papers_rule": ("paper", "items"),
    }
    found |= shares(sums, wanted, seed)
    for side, (said, truth) in sides.items():
        found[f"predictions_{side}"] = cues.distribution(said)
        found[f"by_class_{side}"] = right[side].groupby(truth).mean().to_dict()
    moves = Counter(zip(rows["before"], rows["prediction"], strict=True))
    return found | {
        "moves": {old: {new: moves[old, new] for new in LABELS["nli"]} for old in LABELS["nli"]}
    }


def _implicatures(items: pd.DataFrame, seed: int) -> list[dict[str, Any]]:
    rows = []
    for subset, part in items.groupby("subset"):
        follows = {
            kind: part["prediction"] == part[column]
            for kind, column in (("logical", "logical"), ("pragmatic", "label"))
        }
        sums = pd.DataFrame(follows).assign(
            neither=lambda t: ~(t["logical"] | t["pragmatic"]), items=1
        )
        found = shares(sums, {kind: (kind, "items") for kind in (*follows, "neither")}, seed)
        rows.append({"subset": subset, "items": len(part), **found})
    return rows
