"""`curate eval`: put a release's items to a model."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from curation.core.decoding import decode
from curation.core.errors import CurateError, require_one_of
from curation.core.files import read_bytes
from curation.core.labels import task_of
from curation.core.tasks import nli, polar
from curation.core.tasks.prompts import Template
from curation.core.tasks.task import Task
from curation.core.text import digest, listed
from curation.dataset.outputs import check_out
from curation.evaluation import results
from curation.evaluation.model_runs import PROPOSALS, Run, run_together
from curation.evaluation.sample import Sample
from curation.evaluation.scoring import with_directness
from curation.evaluation.templates import parse_template, reword
from curation.models.options import ModelOptions
from curation.models.runner import ModelRunner
from curation.release.reading.load import open_release, with_text
from curation.release.reading.set_items import only_set, set_items
from curation.release.reading.stored import Version
from curation.workspace import WorkspaceLike, open_workspace

MODES = ("likelihood", "completion", "structured", "reasoning", "classifier", "cancel", "continue")
_TASK_OF_MODE = {"classifier": nli.TASK, **dict.fromkeys(PROPOSALS, polar.TASK)}
_MODES_OF_KIND = {
    "causal": [mode for mode in MODES if mode != "classifier"],
    "hosted": ["completion", "structured", "reasoning", "continue"],
    "nli": ["classifier"],
}


def run_eval(
    version: Version,
    model: str | Sequence[str],
    *,
    source: str | Sequence[str] | None = None,
    set_: str | None = None,
    split: str | None = None,
    mode: str | None = None,
    templates: Sequence[str] | None = None,
    wording: str = "original",
    shots: int = 0,
    keys: Sequence[str] | None = None,
    yes_no: bool = False,
    limit: int | None = None,
    released_only: bool = False,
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
) -> pd.DataFrame:
    """Run models on some sources of a release, and score them as `score` does.

    Replies are saved as they come, so a run that stopped asks only for what is missing. The answers
    are also stored for `flag`, and the results for the report.

    Args:
        version: A version, `latest`, a release's folder, or `ORG/NAME@VERSION` on the Hub.
        model: A Hugging Face name or folder, or a hosted model's name after `openai:`,
            `anthropic:`, `google:`, `cohere:`, `ollama:` or `server:`. Or a list of those.
        source: The sources to run. By default, the release's first.
        set_: A set to run, in place of a source.
        split: The split to score. By default, the last, which is `test` where there is one.
        mode: `likelihood`, `completion`, `structured`, `reasoning`, `classifier`, `cancel` or
            `continue`. By default, the first of these that the model can do.
        templates: Templates' names, the groups `structured` and `natural`, or files of your own.
            By default, all of the task's templates.
        wording: `original`, or `modified` for Korde and Resnik's wording.
        shots: The number of examples in each prompt.
        keys: The JSON keys to ask for in the `structured` mode.
        yes_no: Whether to ask only about the items that are labelled yes or no.
        limit: The size of a seeded sample of the items. By default, all are asked.
        released_only: Whether to leave the excluded items out, and so the original score.
        seed: The seed of the sample, the examples and the intervals.
        max_tokens: The longest reply, with its thinking. By default, there is room for that.
        effort: How hard a reasoning model thinks: `none`, `minimal`, `low`, `medium`, `high`,
            `xhigh` or `max`. By default, the model's own choice.
        base_url: A hosted model's address.
        concurrency: The number of hosted calls that are made at once.
        per_minute: The most hosted calls in a minute.
        temperature: A hosted model's temperature, or None to send none.
        device: Where a local model runs, such as `cpu` or `cuda:1`. By default, on any GPU.
        dtype: `float32`, `bfloat16`, `float16`, or `auto` for the checkpoint's own type. By
            default that on a GPU, and `float32` on a CPU.
        reuse: Whether to use any saved reply, also of a finished run of a `server:` or `ollama:`
            model, whose weights may have changed since.
        confirm: A function that is shown the size of a hosted run, and returns whether to go on.
        out: A file to write the table to, without its nested columns.
        workspace: The workspace's folder.

    Returns:
        A row for each source, model and parser or JSON key, with the columns of `score`. A model's
        first row is its headline. The `cancel` and `continue` modes give rows of their own figures.
        `answers_file` has the answer to every item. Replies that are `cut_off`, `refused`,
        `filtered` or `failed` count as wrong. `model_revision` is a local model's commit or digest,
        or the model that a service reports. `reused` counts the replies that earlier runs saved.

    Raises:
        CurateError: The release or the model cannot be loaded, an option does not suit the model or
            the source, `confirm` refuses, or a hosted call failed that may succeed another time.

    Example:
        >>> model = "cross-encoder/nli-MiniLM2-L6-H768"
        >>> scores = curation.run_eval("1.0.0", model, source="demo_inferences", limit=4)
        >>> scores[["mode", "items"]].values.tolist()
        [['classifier', 4]]
    """
    check_out(out, workspace, *listed(templates))
    options, models = ModelOptions.among(locals()), [*dict.fromkeys(listed(model))]
    if min(shots, seed) < 0 or (limit is not None and limit < 1) or not models:
        raise CurateError("Name a model. The limit starts from 1, and the shots and seed from 0.")
    space = open_workspace(workspace)
    stored = open_release(space, version)
    manifest, set_ = stored.manifest, only_set(stored.manifest, set_)
    if set_ and source:
        raise CurateError("Give either --set or --source.")
    every = set_items(stored, set_) if set_ else stored.items()
    released = [set_] if set_ else [name for name in manifest.sources if name in manifest.configs]
    named = {*manifest.set_definitions[set_].labels.values()} if set_ else set()
    # Everything is checked before the first model is run or paid for.
    plans: list[list[Run]] = []
    for name in dict.fromkeys(listed(source) or released[:1] or [""]):
        splits = [*manifest.configs[require_one_of("source", name, released)]]
        items = with_directness(
            with_text(space, stored, every if set_ else every[every["source"] == name]), manifest
        )
        scored = require_one_of("split", split or splits[-1], splits)
        labels = tuple(one for one in task_of(items).scheme.labels if one in named)
        sample = Sample(
            items,
            scored,
            shots,
            seed,
            limit,
            yes_no or mode in PROPOSALS,
            set_,
            labels,
            released_only,
        )
        setting = f"{scored}, {shots}-shot" + (", yes/no only" if yes_no else "")
        setting += ", released only" if released_only else ""
        setting += (f", {limit} items" if limit else "") + (f", effort {effort}" if effort else "")
        plans.append([])
        for runner in (ModelRunner(space.replies, one, options) for one in models):
            own = _choose_mode(runner, mode, sample.task, shots)
            if effort and not runner.hosted and own not in ("completion", "reasoning"):
                raise CurateError(
                    f"A local model does not think in the {own} mode. Leave --effort out."
                )
            chosen = [] if own in PROPOSALS else _choose_templates(sample, templates, wording, own)
            plans[-1].append(Run(runner, sample, own, chosen, keys, f"{own}, {setting}", effort))
    rows = [row for runs in plans for row in run_together(space, stored, runs)]
    return results.save_results(space, rows, out)


def _choose_mode(runner: ModelRunner, mode: str | None, task: Task, shots: int) -> str:
    """Return the mode, or the model's default one, if it suits the model and the task."""
    has_tokens = bool(runner.hosted and runner.hosted.has_probabilities)
    possible = _MODES_OF_KIND[runner.kind] + (["likelihood"] if has_tokens else [])
    mode = require_one_of("mode", mode or possible[0], MODES)
    if mode not in possible:
        hosted = runner.hosted and mode != "classifier"
        lack = (
            f"gives no likelihoods{' of sentences' if has_tokens else ''}"
            if hosted
            else "cannot do that"
        )
        raise CurateError(f"{runner.name} {lack}. Use --mode {' or '.join(possible)}.")
    if (needed := _TASK_OF_MODE.get(mode)) and (shots or not _suits(task, needed)):
        raise CurateError(
            f"The {mode} mode is for {needed.name} items with that task's labels, and takes no "
            "examples. Check --source."
        )
    return mode


def _suits(task: Task, needed: Task) -> bool:
    """Return whether a source has the task that a mode is for, and the labels that it reads."""
    if needed.scheme.polarity:
        return task.name == needed.name and task.scheme.polarity == needed.scheme.polarity
    return task.name == needed.name and {*task.scheme.labels} == {*needed.scheme.labels}


def _choose_templates(
    sample: Sample, names: Sequence[str] | None, wording: str, mode: str
) -> list[Template]:
    """Return the templates that `names` give by name, by group or as files, in order of name."""
    if mode == "classifier":
        return [Template("pair", "none", "", "")]
    known, chosen, groups = sample.task.templates, [], ("structured", "natural")
    for name in listed(names) or groups:
        if fitting := [template for template in known if name in (template.name, template.group)]:
            chosen += fitting
        elif (path := Path(name)).is_file():
            text = decode(read_bytes(path), path.name)[0]
            chosen.append(parse_template(f"{path.stem}-{digest(text, 6)}", text))
        else:
            require_one_of("template or file", name, [*(one.name for one in known), *groups])
    if require_one_of("wording", wording, ("original", "modified")) == "modified":
        if not sample.asks_yes_or_no:
            raise CurateError(
                "The modified wording asks for a yes or a no. Give --yes-no, on a polar source."
            )
        chosen = [reword(template) if template in known else template for template in chosen]
    return sorted(set(chosen), key=lambda template: template.name)
