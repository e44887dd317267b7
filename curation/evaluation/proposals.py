"""Two tests that Korde and Resnik propose, which do not ask a model what an answer means."""

from typing import Any

import numpy as np
import pandas as pd

from curation.core.columns import to_records
from curation.evaluation.model_runner import ModelRunner
from curation.evaluation.scoring import shares

_OPPOSITE = {"yes": "no", "no": "yes"}


def _exchange(item: dict[str, Any], answer: str) -> str:
    return "\n".join(filter(None, (item["context"], f"A: {item['question']}", f"B: {answer}")))


def cancel(
    asker: ModelRunner, items: pd.DataFrame, seed: int
) -> tuple[dict[str, Any], pd.DataFrame]:
    """What is implied can be cancelled without contradiction, and reinforced without redundancy.

    So either follow-up should be likelier after the indirect answer than after a plain one. Each
    gain is that difference in log-probability.
    """
    requests = []
    for item in to_records(items):
        ends = [
            f" But actually, the answer is {_OPPOSITE[item['label']]}.",
            f" So the answer is {item['label']}.",
        ]
        indirect = item["utterance"] + "." * item["utterance"][-1].isalnum()
        requests += [
            (_exchange(item, said), ends) for said in (indirect, f"{item['label'].capitalize()}.")
        ]
    scores = np.array(asker.likelihoods(requests, [0] * len(requests))).reshape(-1, 2, 2)
    gains = pd.DataFrame(scores[:, 0] - scores[:, 1], columns=["cancel_gain", "reinforce_gain"])
    sums = gains.assign(
        items=1, cancellable=gains["cancel_gain"] > 0, reinforceable=gains["reinforce_gain"] > 0
    )
    sums["both"] = sums["cancellable"] & sums["reinforceable"]
    figures = shares(
        sums, {str(name): (str(name), "items") for name in sums if name != "items"}, seed
    )
    return figures, pd.concat(
        [items[["id", "question", "utterance", "label"]].reset_index(drop=True), gains], axis=1
    )


def continuations(
    asker: ModelRunner, items: pd.DataFrame, tokens: int
) -> tuple[dict[str, Any], pd.DataFrame]:
    """The asker's next turn, for people to judge. The label is left out, so that they are blind."""
    opening = (
        "Continue this conversation with A's next turn, and nothing else.\n\n"
        if asker.hosted
        else ""
    )
    prompts = [f"{opening}{_exchange(item, item['utterance'])}\nA:" for item in to_records(items)]
    texts = asker.texts(prompts, tokens, chat=False)
    turns = [
        text and text.strip().removeprefix("A:").partition("\nB:")[0].strip() for text in texts
    ]
    table = items[["id", "context", "question", "utterance"]].assign(
        continuation=turns, flows_naturally=None, note=None
    )
    return {"missing": texts.count(None)}, table[[text is not None for text in texts]]
