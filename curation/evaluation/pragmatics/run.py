"""`curate pragmatics`: run one of the five metrics, and sum it up by language."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from curation.core.errors import CurateError, require_one_of
from curation.core.notebook import Result
from curation.core.text import digest
from curation.dataset.outputs import check_out
from curation.evaluation import results
from curation.evaluation.pragmatics import metrics, probes
from curation.evaluation.scoring import estimate_shares, provenance
from curation.models.encoder import Encoder
from curation.models.hosted import is_hosted
from curation.models.loading import kind_of
from curation.models.options import ModelOptions
from curation.models.runner import ModelRunner
from curation.release.reading.load import open_release, with_text
from curation.release.reading.stored import Version
from curation.stats.estimate import Estimate
from curation.tables import TableSource, write_table
from curation.tables.write import NOTES
from curation.workspace import WorkspaceLike, open_workspace

_CHANGES = {"irr": ("noise", "ambiguity"), "psi": ("scramble", "nonsense")}
_COUNTS = ("successful_recoveries", "total_errors", "unchanged")


@dataclass(frozen=True)
class Pragmatics(Result):
    """What `pragmatics` measured.

    Attributes:
        summary: The metric's figures, in a row for `all` the probes and one for each language.
        probes: Each probe, with the model's result on it.
    """

    summary: pd.DataFrame
    probes: pd.DataFrame


def pragmatics(
    metric: str,
    model: str,
    *,
    table: TableSource | None = None,
    version: Version | None = None,
    source: str | None = None,
    change: str | None = None,
    limit: int | None = None,
    seed: int = 0,
    max_tokens: int | None = None,
    effort: str | None = None,
    base_url: str | None = None,
    concurrency: int = 4,
    per_minute: float | None = None,
    temperature: float | None = 0.0,
    device: str | None = None,
    dtype: str | None = None,
    reuse: bool = False,
    confirm: Callable[[str], bool] | None = None,
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> Pragmatics:
    """Measure a model on one of five metrics of pragmatic competence.

    With neither a `table` nor a `version`, it uses the bundled probes, which are model-labelled.

    Args:
        metric: `naturalness`, `ssm`, `prc`, `irr` or `psi`.
        model: A model's name, as for `run_eval`. `naturalness` needs a local causal model, and
            `ssm` an embedding model.
        table: Your own probes, as a file or a pandas table.
        version: A release whose items are made into probes.
        source: The source of that release. By default, its first.
        change: `noise` (the default) or `ambiguity` for `irr`, and `scramble` (the default) or
            `nonsense` for `psi`.
        limit: The size of a seeded sample of the probes. By default, all are used.
        seed: The seed of the sample, the changes and the intervals.
        max_tokens: The longest reply, with its thinking. By default, there is room.
        effort: How hard a reasoning model thinks: `none`, `minimal`, `low`, `medium`, `high`,
            `xhigh` or `max`. By default, the model's own choice.
        base_url: A hosted model's address.
        concurrency: How many hosted calls to make at once.
        per_minute: The most hosted calls in a minute.
        temperature: A hosted model's temperature, or None to send none.
        device: Where a local model runs, such as `cpu` or `cuda:1`. By default, on any GPU.
        dtype: `float32`, `bfloat16`, `float16`, or `auto` for the checkpoint's own type. By
            default that on a GPU, and `float32` on a CPU.
        reuse: Whether to use any saved reply, as for `run_eval`.
        confirm: A function that is shown the size of a hosted run, and returns whether to go on.
        out: A file to write each probe's result to.
        workspace: The workspace's folder.

    Returns:
        The summary by language, and each probe's result.

    Raises:
        CurateError: Both a table and a release are given, the probes cannot be read, the model or
            the source does not suit the metric, or `confirm` refuses.

    Example:
        >>> result = curation.pragmatics("ssm", "sentence-transformers/all-MiniLM-L6-v2")
        >>> result.summary["language"].tolist()
        ['all', 'de', 'en', 'es', 'zh']
    """
    check_out(out, workspace)
    space = open_workspace(workspace)
    metric = require_one_of("metric", metric.lower(), probes.NEEDED)
    options = ModelOptions.among(locals())
    if table is not None and version is not None:
        raise CurateError("Give a table or a release, not both.")
    if change or metric in _CHANGES:
        allowed = list(_CHANGES.get(metric, ()))
        change = require_one_of(f"change for {metric}", change or allowed[0], allowed)
    hosted = is_hosted(model)
    if hosted and metric in ("naturalness", "ssm"):
        raise CurateError(
            f"{model} gives no likelihoods of sentences, and no embeddings. "
            f"{metric} needs a local model."
        )
    if not hosted:
        _, config = kind_of(model, ("embedding",) if metric == "ssm" else ("causal",))
        if metric == "naturalness" and config.is_encoder_decoder:
            raise CurateError(f"{model} is an encoder-decoder model. Surprisal needs a causal one.")
    about: dict[str, Any]
    if version is None:
        rows = probes.from_table(metric, probes.bundled(metric) if table is None else table)
        name = "the bundled probes (model-labelled)"
        if table is not None:
            name = Path(table).name if isinstance(table, str | PathLike) else "a table"
        checksum = digest(rows.to_csv(), 64)
        about = {"source": name, "version": None, "release_checksum": checksum, "seed": seed}
    else:
        stored = open_release(space, version)
        sources = stored.manifest.sources
        source = require_one_of("source", source or next(iter(sources)), sources)
        items = with_text(space, stored, stored.items().query("source == @source and released"))
        last_split = list(stored.manifest.configs.get(source, ()))[-1:]
        rows = probes.from_release(metric, items[items["split"].isin(last_split)])
        rows["language"] = stored.manifest.language_of(source)
        about = {"source": source} | provenance(stored.manifest, model, seed)
    if limit is not None:
        ids = rows["id"].drop_duplicates()
        ids = ids.sample(min(max(limit, 1), len(ids)), random_state=seed)
        rows = rows[rows["id"].isin(ids)].reset_index(drop=True)
    if metric == "ssm":
        measured = metrics.ssm(encoder := Encoder(model), rows)
        about["model_revision"] = encoder.revision
    else:
        runner = ModelRunner(space.replies, model, options)
        measured = getattr(metrics, metric)(runner, rows, *((change, seed) if change else ()))
        about |= runner.about
        runner.finish()
    summary = []
    for language, part in [("all", measured.probes), *measured.probes.groupby("language")]:
        setting = [metric, change, f"language {language}", f"{limit} probes" if limit else ""]
        setting.append(effort and f"effort {effort}")
        row = {"model": model, "metric": metric, "language": language}
        row["setting"] = ", ".join(filter(None, setting))
        unanswered = int((~part["answered"]).sum()) if "answered" in part else 0
        gaps = {"missing": unanswered, "unanswered": unanswered}
        summary.append(row | _estimate_figures(metric, measured, part, seed) | gaps | about)
    figures = results.save_results(space, summary)
    if out is not None:
        measured.probes.attrs[NOTES] = figures["warnings"][0]
        write_table(measured.probes, out)
    return Pragmatics(figures, measured.probes)


def _estimate_figures(
    metric: str, measured: metrics.Measured, part: pd.DataFrame, seed: int
) -> dict[str, Any]:
    """Return a metric's figures on some of its probes. A chain's steps are resampled together."""
    units = part["id"] if metric == "prc" else part.index
    sums = measured.sums.loc[part.index].astype(float).groupby(units).sum()
    figures = estimate_shares(sums, measured.figures, seed)
    if metric == "irr" and figures["irr"].value is None:
        figures["irr"] = Estimate.undefined("The change caused no errors to recover from.")
    counts = {name: int(sums[name].sum()) for name in _COUNTS if name in sums}
    return {"items": len(sums), **figures, **counts}
