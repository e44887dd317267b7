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
from curation.core.languages import ENGLISH
from curation.core.messages import notice, step
from curation.core.notebook import Result
from curation.core.tasks import nli
from curation.core.tasks.task import Task
from curation.core.text import listed
from curation.dataset.outputs import check_out
from curation.evaluation import results
from curation.evaluation.contrast import cues
from curation.evaluation.contrast.transforms import TRANSFORMS, derive
from curation.evaluation.scoring import Figures, estimate_means, estimate_shares, provenance
from curation.models.loading import kind_of
from curation.models.options import ModelOptions
from curation.models.runner import ModelRunner
from curation.release.reading.load import open_release, with_text
from curation.release.reading.set_items import only_set, set_items
from curation.release.reading.stored import Version, as_imported
from curation.stats.estimate import as_json, estimates_frame
from curation.tables import write_table
from curation.workspace import WorkspaceLike, open_workspace

_LABELS = nli.TASK.scheme.labels
_ENGLISH_ONLY = ("POSS", "NAMES")


@dataclass(frozen=True)
class Contrast(Result):
    """What `contrast` found in one source.

    Attributes:
        derived: The changed rows, each tied to its original and labelled by a rule.
        transforms: For each transform and subset, the rows changed and any model's accuracy.
        implicatures: For each subset, how often the model gives the logical or the pragmatic label
            where the two differ.
        cues: The labels, and any model's accuracy, with and without each known cue.
        words: The words whose presence predicts a label.
        baseline: The accuracy of a linear model that sees only part of each item, or None if the
            source is too small.
    """

    derived: pd.DataFrame
    transforms: pd.DataFrame
    implicatures: pd.DataFrame
    cues: pd.DataFrame
    words: pd.DataFrame
    baseline: dict[str, Any] | None


def contrast(
    version: Version,
    model: str | None = None,
    *,
    source: str | None = None,
    set_: str | None = None,
    subsets: Sequence[str] | None = None,
    transforms: Sequence[str] | None = None,
    rule: str = "strict",
    as_published: bool = False,
    sample: int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> Contrast:
    """Derive contrast sets from an NLI source, and look for cues to the label in any source.

    Args:
        version: A version, `latest`, a release's folder, or `ORG/NAME@VERSION` on the Hub.
        model: An NLI classifier to score before and after each transform.
        source: The source to examine. By default, the first that has sentence pairs.
        set_: A set to use, in place of a source.
        subsets: The subsets to examine. By default, all.
        transforms: Any of `POSS`, `NAMES`, `1ST-HALF` and `RNDMZ`. By default, all.
        rule: How `NAMES` sets labels. `paper` makes every changed pair neutral, and `strict` only
            those whose hypothesis has a replaced name.
        as_published: Whether to take every imported row with its imported label, in place of the
            released rows.
        sample: The size of a seeded sample of the derived rows. By default, all are given.
        seed: The seed of the transforms, the sample and the intervals.
        out: A file to write the derived rows to.
        workspace: The workspace's folder.

    Returns:
        The derived rows, their figures, and the cues that were found.

    Raises:
        CurateError: The release cannot be read, a name is unknown, the model is not an NLI
            classifier, or `model`, `transforms` or `out` is given for a source without pairs.

    Example:
        >>> result = curation.contrast("1.0.0", transforms=["1ST-HALF"])
        >>> result.derived[["original_utterance", "utterance"]].iloc[0].tolist()
        ['Some of the lanterns are lit.', 'Some of the']
    """
    check_out(out, workspace)
    space = open_workspace(workspace)
    stored = open_release(space, version)
    subsets, transforms = listed(subsets), listed(transforms)
    manifest, set_ = stored.manifest, only_set(stored.manifest, set_)
    if set_ and (source or as_published):
        raise CurateError("--set goes without --source and --as-published.")
    tasks = {name: manifest.classes_of(name) for name in ([set_] if set_ else manifest.sources)}
    pairs = [name for name, task in tasks.items() if task and _has_nli_labels(task)]
    source = require_one_of("source", source or [*pairs, *tasks][0], tasks)
    names = [require_one_of("transform", t.upper(), TRANSFORMS) for t in transforms or TRANSFORMS]
    require_one_of("rule", rule, ("strict", "paper"))
    if source not in pairs and (model or transforms or out):
        raise CurateError(
            f"{source} has no sentence pairs. Only its words and baseline can be given."
        )
    if model:
        kind_of(model, ("nli",))
    items = set_items(stored, set_) if set_ else stored.items()
    items = with_text(space, stored, items[items["member"] if set_ else items["source"] == source])
    items = as_imported(items).dropna(subset="label") if as_published else items[items["released"]]
    items = items.assign(subset=items["subset"].fillna(source))
    if subsets:
        known = items["subset"].unique()
        items = items[items["subset"].isin([require_one_of("subset", s, known) for s in subsets])]
    if items.empty:
        raise CurateError(
            f"{source} has no released items. Give --as-published, or another source."
        )
    is_english = {*map(manifest.language_of, items["source"].unique())} == {ENGLISH}
    if source in pairs and not is_english:
        names = _for_any_language(names, source, is_chosen=bool(transforms))
    logical = items["meta"].map(lambda meta: orjson.loads(meta).get("gold_label_log"))
    plain_rows = items[logical.isna()] if source in pairs else items[:0]
    sets = [derive(plain_rows, name, rule, seed) for name in names if len(plain_rows)]
    implicatures = []
    if model:
        runner = ModelRunner(space.replies, model, ModelOptions())
        differ = logical.notna() & (logical != items["label"])
        items = items.assign(prediction=_predict(runner, items[logical.isna() | differ]))
        plain_rows = items.loc[plain_rows.index]
        for rows in sets:
            rows["prediction"], rows["before"] = _predict(runner, rows), plain_rows["prediction"]
        implicatures = _measure_implicatures(items[differ].assign(logical=logical), seed)
    step("Looking for cues")
    measured = [_measure(rows, rule, seed) for one in sets for _, rows in one.groupby("subset")]
    if model:
        about = {"model": model, "source": source} | provenance(stored.manifest, model, seed)
        about["model_revision"] = runner.revision
        rows_are = "as published" if as_published else "released"
        named = [(row, f"{row['transform']} ({rule})") for row in measured if row["changed"]]
        named += [(row, "implicatures") for row in implicatures]
        to_save = []
        for row, kind in named:
            setting = f"contrast: {kind}, {row['subset']}, {rows_are}"
            to_save.append(about | row | {"setting": setting})
        results.save_results(space, to_save)
    derived = pd.concat(sets or [pd.DataFrame({"changed": []})])
    derived = derived.query("changed == True").drop(columns="changed")
    if sample is not None:
        derived = derived.sample(min(sample, len(derived)), random_state=seed)
    if out is not None:
        write_table(derived.drop(columns=["prediction", "before"], errors="ignore"), out)
    return Contrast(
        to_user_frame(derived),
        estimates_frame(measured),
        estimates_frame(implicatures),
        estimates_frame(cues.measure_cues(plain_rows, seed) if is_english else []),
        pd.DataFrame(cues.find_giveaways(items)),
        as_json(cues.score_partial_input(items, seed)),
    )


def _for_any_language(transforms: list[str], source: str, is_chosen: bool) -> list[str]:
    """Leave out the transforms that rest on English, or refuse them if they were asked for."""
    if is_chosen and (refused := [name for name in transforms if name in _ENGLISH_ONLY]):
        raise CurateError(
            f"{refused[0]} rests on English, and {source} is not in it. Leave it out."
        )
    notice(f"{source} is not in English, so POSS, NAMES and the known cues are left out.")
    return [name for name in transforms if name not in _ENGLISH_ONLY]


def _predict(runner: ModelRunner, rows: pd.DataFrame) -> pd.Series:
    scores = runner.classify(list(zip(rows["utterance"], rows["hypothesis"], strict=True)))
    return pd.Series([_LABELS[row.index(max(row))] for row in scores], rows.index, "str")


def _measure(rows: pd.DataFrame, rule: str, seed: int) -> dict[str, Any]:
    """Measure one transform on one subset. Rows that it cannot change count on both sides."""
    changed = int(rows["changed"].sum())
    result: dict[str, Any] = {
        "transform": rows["transform"].iloc[0],
        "subset": rows["subset"].iloc[0],
        "items": len(rows),
        "changed": changed,
        "unchanged": len(rows) - changed,
        "doubtful": int((rows["paper_label"] != rows["strict_label"]).sum()),
        "labels_before": cues.label_shares(rows["original_label"]),
        "labels_after": cues.label_shares(rows["label"]),
    }
    if "prediction" not in rows:
        return result | {"rule": rule}
    sides = {
        "before": (rows["before"], rows["original_label"]),
        "after": (rows["prediction"], rows["label"]),
    }
    right = pd.DataFrame({side: predicted == truth for side, (predicted, truth) in sides.items()})
    sums = right.assign(items=1, paper=rows["prediction"] == rows["paper_label"])
    before, after = ("before", "items"), ("after", "items")
    figures: Figures = {"before": before, "after": after, "change": (after, before)}
    result |= estimate_shares(sums, {**figures, "after_by_papers_rule": ("paper", "items")}, seed)
    for side, (predicted, truth) in sides.items():
        result[f"predictions_{side}"] = cues.label_shares(predicted)
        result[f"by_class_{side}"] = right[side].groupby(truth).mean().to_dict()
    moves = Counter(zip(rows["before"], rows["prediction"], strict=True))
    result["moves"] = {old: {new: moves[old, new] for new in _LABELS} for old in _LABELS}
    return result | {"rule": rule}


def _measure_implicatures(items: pd.DataFrame, seed: int) -> list[dict[str, Any]]:
    """Return how often the model gives the logical label or the pragmatic one, by subset."""
    rows = []
    for subset, part in items.groupby("subset"):
        logical, pragmatic = (part["prediction"] == part[name] for name in ("logical", "label"))
        follows = {"logical": logical, "pragmatic": pragmatic, "neither": ~(logical | pragmatic)}
        rows.append({"subset": subset, "items": len(part), **estimate_means(follows, seed)})
    return rows


def _has_nli_labels(task: Task) -> bool:
    return task.name == nli.TASK.name and {*task.scheme.labels} <= {*_LABELS}
