"""`curate pragmatics`."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from curation.core.errors import CurateError, require_one_of
from curation.core.messages import count, notice
from curation.core.text import digest
from curation.evaluation import results
from curation.evaluation.model_runner import ModelRunner
from curation.evaluation.pragmatics import metrics, probes
from curation.evaluation.scoring import provenance, shares
from curation.models.encoder import Encoder
from curation.models.hosted import Hosted, is_hosted
from curation.models.loading import kind_of
from curation.release.load import open_release, with_text
from curation.release.stored import Version
from curation.stats.estimate import Estimate
from curation.tables import TableSource, write_table
from curation.workspace import WorkspaceLike, open_workspace

_CHANGES = {"irr": ("noise", "ambiguity"), "psi": ("scramble", "nonsense")}
_COUNTS = ("successful_recoveries", "total_errors", "unchanged")


@dataclass(frozen=True)
class Pragmatics:
    summary: pd.DataFrame
    """A row for `all` the probes, and one for each language."""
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
    base_url: str | None = None,
    confirm: Callable[[str], bool] | None = None,
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> Pragmatics:
    """Measure `naturalness`, `ssm`, `prc`, `irr` or `psi`, on a `table` or a release's source.

    With neither, it uses the bundled probes, which are model-labelled. `change` is `noise` or
    `ambiguity` for IRR, and `scramble` or `nonsense` for PSI. `out` gets each probe's result.
    """
    space, metric = (
        open_workspace(workspace),
        require_one_of("metric", metric.lower(), probes.NEEDED),
    )
    if table is not None and version is not None:
        raise CurateError("Give a table or a release, not both.")
    if change or metric in _CHANGES:
        change = require_one_of(
            f"change for {metric}", change or _CHANGES[metric][0], _CHANGES.get(metric, ())
        )
    hosted = Hosted(model, base_url) if is_hosted(model) else None
    if hosted and metric in ("naturalness", "ssm"):
        raise CurateError(
            f"{model} gives no likelihoods or embeddings. {metric} needs a local model."
        )
    if not hosted:
        kind_of(model, ("embedding",) if metric == "ssm" else ("causal",))
    about: dict[str, Any]
    if version is None:
        rows = probes.from_table(metric, probes.bundled(metric) if table is None else table)
        name = (
            "the bundled probes (model-labelled)"
            if table is None
            else "a table"
            if isinstance(table, pd.DataFrame)
            else Path(table).name
        )
        about = {
            "source": name,
            "version": None,
            "release_checksum": digest(rows.to_csv(), 64),
            "seed": seed,
        }
    else:
        stored = open_release(space, version)
        source = require_one_of(
            "source", source or next(iter(stored.manifest["sources"])), stored.manifest["sources"]
        )
        items = with_text(space, stored, stored.items().query("source == @source and released"))
        rows = probes.from_release(
            metric,
            items[items["split"].isin(list(stored.manifest["configs"].get(source, ()))[-1:])],
        )
        about = {"source": source} | provenance(stored.manifest, model, seed)
    if limit is not None:
        ids = rows["id"].drop_duplicates()
        rows = rows[
            rows["id"].isin(ids.sample(min(max(limit, 1), len(ids)), random_state=seed))
        ].reset_index(drop=True)
    if metric == "ssm":
        found = metrics.ssm(Encoder(model), rows)
    else:
        asker = ModelRunner(space, model, hosted, confirm)
        found = getattr(metrics, metric)(asker, rows, *((change, seed) if change else ()))
    if missing := len(rows) - len(found.probes):
        notice(
            f"{count(missing, 'probe')} left out, because a call failed. Run it again for those."
        )
    summary = []
    for language, part in [("all", found.probes), *found.probes.groupby("language")]:
        # The steps of one chain are resampled together.
        sums = (
            found.sums.loc[part.index]
            .astype(float)
            .groupby(part["id"] if metric == "prc" else part.index)
            .sum()
        )
        figures = shares(sums, found.figures, seed)
        if metric == "irr" and figures["irr"].value is None:
            figures["irr"] = Estimate.undefined("The change caused no errors to recover from.")
        setting = ", ".join(
            filter(None, (metric, change, f"language {language}", f"{limit} probes" * bool(limit)))
        )
        counts = {name: int(sums[name].sum()) for name in _COUNTS if name in sums}
        summary.append(
            {
                "model": model,
                "metric": metric,
                "language": language,
                "setting": setting,
                "items": len(sums),
            }
            | figures
            | counts
            | about
        )
    if out is not None:
        write_table(found.probes, out)
    return Pragmatics(results.save_results(space, summary, None), found.probes)
