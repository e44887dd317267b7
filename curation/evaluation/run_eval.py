"""`curate eval`: put a release's items to a model."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from curation.core.columns import text_series, to_records
from curation.core.decoding import decode
from curation.core.errors import CurateError, require_one_of
from curation.core.files import read_bytes
from curation.core.schema import LABELS
from curation.core.tasks.prompts import Template
from curation.core.tasks.registry import TASKS
from curation.core.text import digest, fold
from curation.evaluation import proposals, results
from curation.evaluation.model_runner import ModelRunner
from curation.evaluation.parsing import PARSERS
from curation.evaluation.sample import Row, Sample
from curation.evaluation.scoring import provenance, report_gaps, score_source
from curation.evaluation.templates import modified, own_template
from curation.models.hosted import Hosted, is_hosted
from curation.release.load import open_release, with_text
from curation.release.stored import Version
from curation.stats.pooling import softmax
from curation.tables import write_table
from curation.workspace import Workspace, WorkspaceLike, open_workspace
from curation.workspace.predictions import append_predictions

MODES = ("likelihood", "completion", "structured", "reasoning", "classifier", "cancel", "continue")
JSON_KEYS = ("answer_is_yes", "implicature_is_yes", "implicature_value")
_TOKENS = {"completion": 50, "structured": 50, "reasoning": 400, "continue": 60}
_CAN = {
    "causal": [mode for mode in MODES if mode != "classifier"],
    "hosted": ["completion", "structured", "reasoning", "continue"],
    "nli": ["classifier"],
}


def run_eval(
    version: Version,
    model: str,
    *,
    source: str | None = None,
    split: str | None = None,
    mode: str | None = None,
    templates: Sequence[str] | None = None,
    wording: str = "original",
    shots: int = 0,
    keys: Sequence[str] | None = None,
    yes_no: bool = False,
    limit: int | None = None,
    seed: int = 0,
    max_tokens: int | None = None,
    base_url: str | None = None,
    concurrency: int = 4,
    per_minute: float | None = None,
    temperature: float | None = 0.0,
    confirm: Callable[[str], bool] | None = None,
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> pd.DataFrame:
    """Run a model on one source of a release, and score it as `score` does.

    `model` is a Hugging Face name or folder, or `openai:`, `anthropic:`, `google:`, `cohere:`,
    `ollama:` or `server:` and a name. `confirm` is shown the size of a hosted run, and may refuse
    it. Each row's `answers_file` has the model's answer to every item.
    """
    if (
        min(concurrency, limit or 1, max_tokens or 1) < 1
        or limit == 0
        or min(shots, seed, per_minute or 0) < 0
    ):
        raise CurateError("The limit, tokens and concurrency start from 1; other numbers from 0.")
    space = open_workspace(workspace)
    stored = open_release(space, version)
    released = [name for name in stored.manifest["sources"] if name in stored.manifest["configs"]]
    source = require_one_of("source", source or next(iter(released), ""), released)
    splits = list(stored.manifest["configs"][source])
    items = with_text(space, stored, stored.items().query("source == @source"))
    hosted = (
        Hosted(model, base_url, concurrency, per_minute, temperature) if is_hosted(model) else None
    )
    asker = ModelRunner(space, model, hosted, confirm)
    mode = _mode(asker, mode, items["task"].iloc[0], shots)
    split = require_one_of("split", split or splits[-1], splits)
    sample = Sample(items, split, shots, seed, limit, yes_no or mode in ("cancel", "continue"))
    setting = (
        [mode, split, f"{shots}-shot"] + ["yes/no only"] * yes_no + [f"{limit} items"] * bool(limit)
    )
    about = {"model": model, "source": source, "mode": mode, "shots": shots}
    tokens = max_tokens or _TOKENS.get(mode, 0)
    if mode in ("cancel", "continue"):
        rows = sample.scored[sample.scored["released"]]
        figures, answers = (
            proposals.cancel(asker, rows, seed)
            if mode == "cancel"
            else proposals.continuations(asker, rows, tokens)
        )
        found = [about | {"setting": ", ".join(setting), "items": len(answers)} | figures]
    else:
        chosen = _templates(sample, templates, wording, mode)
        setting.append(f"prompts {' '.join(template.name for template in chosen)}")
        answers = _answers(asker, sample, mode, chosen, keys, tokens)
        found = []
        for variant, given in answers.groupby("variant", sort=False):
            answered = given[~given["failed"]].assign(model=model)
            if answered.empty:
                raise CurateError(f"Every call to {model} failed. Run the command again.")
            report_gaps(model, gaps := {"missing": int(given["failed"].sum())})
            named = {
                "setting": ", ".join(filter(None, [*setting, str(variant)])),
                "variant": variant,
            }
            found.append(about | named | score_source(items, answered, seed)[0] | gaps)
        _feed_flag(space, answers, model, f"{mode}/{shots}-shot" + f"/seed {seed}" * bool(shots))
        answers = answers.drop(columns=["item", "probabilities"])
    recorded = provenance(stored.manifest, model, seed)
    run = digest(repr([found[0]["setting"], model, source, recorded]), 8)
    path = space.report_path(
        f"answers/{fold(model)[-60:]}-{source}-{mode}-{run}"
        + (".xlsx" if mode == "continue" else ".csv")
    )
    if not (mode == "continue" and path.exists()):  # People may have judged in it.
        write_table(answers.assign(model=model, **recorded), path)
    return results.save_results(
        space, [row | recorded | {"answers_file": str(path)} for row in found], out
    )


def _mode(asker: ModelRunner, mode: str | None, task: str, shots: int) -> str:
    can = _CAN[asker.kind]
    mode = require_one_of("mode", mode or can[0], MODES)
    if mode not in can:
        lack = "gives no likelihoods" if asker.hosted and mode != "classifier" else "cannot do that"
        raise CurateError(f"{asker.name} {lack}. Use --mode {' or '.join(can)}.")
    needed = {"classifier": "nli", "cancel": "polar", "continue": "polar"}.get(mode)
    if needed and (task != needed or shots):
        raise CurateError(
            f"The {mode} mode is for {needed} items, with no examples. Check --source."
        )
    return mode


def _templates(
    sample: Sample, names: Sequence[str] | None, wording: str, mode: str
) -> list[Template]:
    if mode == "classifier":
        return [Template("pair", "none", "", "")]
    known, chosen = TASKS[sample.task].templates, []
    for name in [names] if isinstance(names, str) else names or ("structured", "natural"):
        if fitting := [template for template in known if name in (template.name, template.group)]:
            chosen += fitting
        elif (path := Path(name)).is_file():
            text = decode(read_bytes(path), path.name)[0]
            chosen.append(own_template(f"{path.stem}-{digest(text, 6)}", text))
        else:
            require_one_of(
                "template or file", name, [*(t.name for t in known), "structured", "natural"]
            )
    reword = require_one_of("wording", wording, ("original", "modified")) == "modified"
    if reword and len(sample.labels) > 2:
        raise CurateError(
            "The modified wording asks for a yes or a no. Give --yes-no, on a polar source."
        )
    return sorted(
        {modified(t) if reword and t in known else t for t in chosen}, key=lambda t: t.name
    )


def _prompt(sample: Sample, template: Template, item: Row, mode: str) -> str:
    by_text = mode == "likelihood" and sample.task == "choice"
    labels = sample.labels_of(item)
    request = (
        "" if by_text or len(sample.labels) == 2 else f"Answer with one of: {', '.join(labels)}."
    )
    if mode == "reasoning":
        request = f'Think step by step, and end with "Answer:" and one of: {", ".join(labels)}.'
    examples = [
        (one, one["options"][LABELS["choice"].index(one["label"])] if by_text else one["label"])
        for one in sample.examples(item)
    ]
    return template.prompt(item, examples, request, lettered=not by_text)


def _schema(key: str, labels: Sequence[str]) -> dict[str, Any]:
    form = (
        {"type": "boolean"}
        if "yes" in labels and len(labels) == 2
        else {"type": "string", "enum": labels}
    )
    return {
        "type": "object",
        "properties": {key: form},
        "required": [key],
        "additionalProperties": False,
    }


def _answers(
    asker: ModelRunner,
    sample: Sample,
    mode: str,
    templates: Sequence[Template],
    keys: Sequence[str] | None,
    tokens: int,
) -> pd.DataFrame:
    """A row for each item, template and `variant`: a parser, or a JSON key."""
    rows = to_records(sample.scored.assign(item=sample.scored.index))
    cases = [(template, item) for template in templates for item in rows]
    labels = [sample.labels_of(item) for _, item in cases]
    prompts = [_prompt(sample, template, item, mode) for template, item in cases]
    base = pd.DataFrame(
        [(i["item"], i["id"], i["text_hash"], t.name, t.group) for t, i in cases],
        columns=["item", "item_id", "text_hash", "prompt", "group"],
    )
    if mode in ("likelihood", "classifier"):
        if mode == "classifier":
            scores = asker.classify([(item["utterance"], item["hypothesis"]) for item in rows])
        else:
            ends = [[f" {end}" for end in item["options"] or sample.labels] for _, item in cases]
            scores = asker.likelihoods(
                list(zip(prompts, ends, strict=True)), [t.name for t, _ in cases]
            )
        given = [
            dict(zip(names, softmax(np.array(s)).tolist(), strict=True))
            for names, s in zip(labels, scores, strict=True)
        ]
        return base.assign(
            variant="",
            label=[names[s.index(max(s))] for names, s in zip(labels, scores, strict=True)],
            failed=False,
            probabilities=pd.Series(
                [[one.get(label, 0.0) for label in LABELS[sample.task]] for one in given]
            ),
        )
    if mode == "structured":
        keys = keys or (JSON_KEYS if len(sample.labels) == 2 else ["answer"])
        replies = asker.texts(
            prompts * len(keys), tokens, [_schema(key, names) for key in keys for names in labels]
        )
        variants = [
            (key, PARSERS[mode]["json"], replies[at * len(cases) :][: len(cases)])
            for at, key in enumerate(keys)
        ]
    else:
        replies = asker.texts(prompts, tokens)
        variants = [(name, parser, replies) for name, parser in PARSERS[mode].items()]
    return pd.concat(
        (
            base.assign(
                variant=name,
                label=text_series(
                    [parse(text or "", names) for text, names in zip(texts, labels, strict=True)]
                ),
                failed=[text is None for text in texts],
                probabilities=None,
                reply=text_series(texts),
            )
            for name, parse, texts in variants
        ),
        ignore_index=True,
    )


def _feed_flag(space: Workspace, answers: pd.DataFrame, model: str, setting: str) -> None:
    """Two parsers read one reply, so only the first is an answer of the model's."""
    answers = answers[~answers["failed"] & (answers["variant"] != "last_word")]
    prompts = (answers["prompt"] + f"/{setting}/" + answers["variant"]).str.rstrip("/")
    with space.writing():
        append_predictions(space, answers.assign(model=model, prompt=prompts))
