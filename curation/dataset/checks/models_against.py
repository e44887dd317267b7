"""Language models, weighed by how reliable they prove, prefer another label."""

import numpy as np
import pandas as pd

from curation.core.messages import count
from curation.core.tasks.registry import TASKS
from curation.dataset.checks.check import Check, CheckContext, make_findings, rival_table
from curation.stats.estimate import Floats, Integers
from curation.stats.pooling import pool

NAME = "models_against"
_MOST_FOR_LABEL = 1 / 3


def _opinion(answers: pd.DataFrame, size: int, label: Integers, labels: int) -> Floats:
    """One model's log-likelihood of each label: the mean over its prompts that beat chance."""
    total, prompts = np.zeros((size, labels)), np.zeros((size, 1))
    for _, rows in answers.groupby("prompt"):
        item, answer = rows["row"].to_numpy(), rows["answer"].to_numpy()
        known = label[item] >= 0
        seen = np.bincount(label[item][known] * labels + answer[known], minlength=labels**2)
        seen = seen.reshape(labels, labels)
        by_chance = seen.sum(axis=0) @ seen.sum(axis=1) / max(seen.sum(), 1)
        if seen.trace() < by_chance:
            continue
        # Before any evidence, a model is taken to be right more often than not.
        counts = seen + 1 / labels + 2 * np.eye(labels)
        total[item] += np.log(counts / counts.sum(axis=1, keepdims=True)).T[answer]
        prompts[item] += 1
    return np.asarray(total / np.maximum(prompts, 1))


def weigh(answers: pd.DataFrame, label: Integers, prior: Floats) -> pd.DataFrame:
    """What the models make of the items of one source that they answered.

    `answers` has `row`, `model`, `prompt` and `answer` (a class index). Returns, by row, the
    probability of the item's `own` label, the best `rival` with its own, and the models `for` it.
    """
    rows, row = np.unique(answers["row"], return_inverse=True)
    answers, label, labels = answers.assign(row=row), label[rows], prior.shape[1]
    by_model = [group for _, group in answers.groupby("model")]
    opinions = np.stack([_opinion(group, len(rows), label, labels) for group in by_model], axis=2)
    shares, _ = pool(opinions, label, prior[rows], start=len(by_model) ** -0.5)
    table = rival_table(shares, label).set_axis(rows)
    agrees = answers.assign(agrees=answers["answer"] == table["rival"].to_numpy()[row])
    leaning = agrees.groupby(["row", "model"])["agrees"].mean().gt(0.5).groupby("row")
    return table.assign(models=leaning.size().to_numpy(), for_rival=leaning.sum().to_numpy())


def find(context: CheckContext) -> pd.DataFrame:
    if (table := context.opinions.get(NAME)) is None:
        return make_findings([], [], [])
    doubted = (table["own"] < _MOST_FOR_LABEL) & (table["rival_share"] > table["own"])
    table = table[doubted & (table["for_rival"] > 0)]
    about = context.items.loc[table.index]
    reasons = (
        f"{said} of {count(models, 'model')} answer {TASKS[task].scheme.labels[rival]}; "
        f"weighed by reliability, they give its label, {label}, {own:.0%}."
        for said, models, rival, own, task, label in zip(
            *(table[name].tolist() for name in ("for_rival", "models", "rival", "own")),
            about["task"],
            about["label"],
            strict=True,
        )
    )
    return make_findings(table.index, reasons, 1 - table["own"])


CHECK = Check(NAME, "Reliable models prefer another label.", find, uses_model=True, weighed=True)
