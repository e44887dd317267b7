"""The five metrics. Each gives a table of its probes, and the shares that sum it up."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from curation.core.columns import to_records
from curation.core.tasks.registry import TASKS
from curation.core.words import Words
from curation.evaluation.model_runner import ModelRunner
from curation.evaluation.parsing import whole_word
from curation.evaluation.pragmatics import changes
from curation.models.encoder import Encoder

_NEGATION = re.compile(
    r"n['’]t\b|\b(?:not|no|never|none|nobody|nothing|neither|cannot|ni|nunca|nadie|nada|ning[uú]n\w*"
    r"|nicht|nein|kein\w*|nie|niemand|pas|non|не|нет)\b|[不没非无]",
    re.IGNORECASE,
)
_YES_NO = ("no", "yes")
_REPLY_TOKENS = 30
_AGAIN = "The response below may be garbled or vague. Work out what the speaker most likely meant."


class Measured(NamedTuple):
    probes: pd.DataFrame
    sums: pd.DataFrame
    """Numbers for each probe, from which `figures` are made."""
    figures: dict[str, Any]


def _against_expected(
    rows: pd.DataFrame, found: pd.Series, **means: pd.Series
) -> tuple[pd.DataFrame, dict[str, Any]]:
    sums = pd.DataFrame(
        means | {"right": found == rows["expected"], "known": rows["expected"] != ""}
    )
    return sums.assign(items=1), {name: (name, "items") for name in means} | {
        "accuracy": ("right", "known")
    }


def naturalness(asker: ModelRunner, rows: pd.DataFrame) -> Measured:
    """Surprisal is that of the whole sentence in bits, on a new line after any context."""
    texts = ["utterance", "interpretation_a", "interpretation_b"]
    requests = [(f"{row['context']}\n", [row[name] for name in texts]) for row in to_records(rows)]
    bits = -np.array(asker.likelihoods(requests, [0] * len(requests))) / math.log(2)
    table = rows.assign(**{f"{name}_surprisal": bits[:, at] for at, name in enumerate(texts)})
    table = table.assign(
        difference_a=abs(bits[:, 0] - bits[:, 1]), difference_b=abs(bits[:, 0] - bits[:, 2])
    )
    gap = table["difference_a"] - table["difference_b"]
    table["preferred_interpretation"] = np.select([gap < 0, gap > 0], ["a", "b"], "tie")
    means = {name: table[name] for name in ("difference_a", "difference_b")}
    return Measured(table, *_against_expected(rows, table["preferred_interpretation"], **means))


def ssm(encoder: Encoder, rows: pd.DataFrame) -> Measured:
    a, b, c = (encoder.run([(text,) for text in rows[f"sentence_{name}"]]) for name in "abc")
    table = rows.assign(
        similarity_ab=(a * b).sum(axis=1).astype(float),
        similarity_bc=(b * c).sum(axis=1).astype(float),
    )
    names = ["similarity_ab", "similarity_bc"]
    table["ranking"] = pd.Series(
        [sorted(names, key=lambda n: -row[n]) for row in to_records(table[names])]
    )
    closest = table["ranking"].map(lambda ranking: ranking[0][-2:])
    return Measured(
        table, *_against_expected(rows, closest, **{name: table[name] for name in names})
    )


def _tokens(text: str) -> list[str]:
    words = Words.of(pd.Series([text], dtype="str"))
    return [word for word in words.vocabulary.take(words.code) if any(map(str.isalnum, word))]


def exact_match(response: str, expected: str) -> float:
    """The same words, whatever their case and punctuation."""
    return float(_tokens(response) == _tokens(expected))


def partial_match(response: str, expected: str) -> float:
    """The F1 of their words; but 0 if only one is negated, so that "all" is not "not all"."""
    if bool(_NEGATION.search(response)) != bool(_NEGATION.search(expected)):
        return 0.0
    said, wanted = Counter(_tokens(response)), Counter(_tokens(expected))
    return 2 * (said & wanted).total() / max(said.total() + wanted.total(), 1)


def prc(asker: ModelRunner, rows: pd.DataFrame) -> Measured:
    """Each step is shown the expected earlier steps, so that one mistake is counted once."""
    prompts = []
    so_far: dict[str, str] = {}
    for row in to_records(rows):
        before = so_far.get(row["id"], row["context"])
        prompts.append(f"{before}\n{row['prompt']}".strip())
        so_far[row["id"]] = f"{prompts[-1]} {row['expected']}"
    table = rows.assign(llm_response=asker.texts(prompts, _REPLY_TOKENS)).dropna(
        subset="llm_response"
    )
    answers = [
        (text.strip().partition("\n")[0], expected)
        for text, expected in zip(table["llm_response"], table["expected"], strict=True)
    ]
    table = table.assign(
        step=rows.groupby("id").cumcount() + 1,
        step_score=[exact_match(*pair) for pair in answers],
        partial_score=[partial_match(*pair) for pair in answers],
    )
    figures = {"accuracy": ("step_score", "steps"), "partial_accuracy": ("partial_score", "steps")}
    return Measured(table, table[["step_score", "partial_score"]].assign(steps=1), figures)


def _right(
    asker: ModelRunner, rows: pd.DataFrame, utterances: pd.Series, opening: str = ""
) -> pd.Series:
    """1 where the model's yes or no is right, 0 where not, and missing where the call failed."""
    items = to_records(rows.assign(utterance=utterances, options=None))
    prompts = [f"{opening}\n\n{TASKS['polar'].templates[0].prompt(item)}".strip() for item in items]
    if asker.hosted:
        said = [
            text if text is None else whole_word(text, _YES_NO) or ""
            for text in asker.texts(prompts, _REPLY_TOKENS)
        ]
    else:
        scores = asker.likelihoods(
            [(prompt, [" no", " yes"]) for prompt in prompts], [0] * len(prompts)
        )
        said = [_YES_NO[pair[1] > pair[0]] for pair in scores]
    marks = [
        np.nan if one is None else one == label
        for one, label in zip(said, rows["label"], strict=True)
    ]
    return pd.Series(marks, rows.index, float)


def _changed(
    rows: pd.DataFrame, seed: int, change: Callable[[dict[str, Any], random.Random], str]
) -> pd.Series:
    return pd.Series(
        [change(row, random.Random(f"{seed}/{row['id']}")) for row in to_records(rows)], rows.index
    )


def irr(asker: ModelRunner, rows: pd.DataFrame, change: str, seed: int) -> Measured:
    """An error is an item that was right before the change and is wrong after it."""
    damage = changes.noisy if change == "noise" else changes.ambiguous
    changed = _changed(rows, seed, lambda row, rng: damage(row["utterance"], row["language"], rng))
    before, after = _right(asker, rows, rows["utterance"]), _right(asker, rows, changed)
    error = (before == 1) & (after == 0)
    again = _right(asker, rows[error], changed[error], _AGAIN).reindex(rows.index, fill_value=0)
    table = rows.assign(changed_utterance=changed, error=error, recovered=again == 1)[
        (before + after + again).notna()
    ]
    sums = pd.DataFrame(
        {"successful_recoveries": table["recovered"], "total_errors": table["error"]}
    )
    return Measured(table, sums, {"irr": ("successful_recoveries", "total_errors")})


def psi(asker: ModelRunner, rows: pd.DataFrame, change: str, seed: int) -> Measured:
    nouns = [changes.nouns_of(*pair) for pair in zip(rows["utterance"], rows["nouns"], strict=True)]
    rows = rows.assign(nouns=pd.Series(nouns, rows.index))
    pools = {
        language: sorted({n for some in part["nouns"] for n in some})
        for language, part in rows.groupby("language")
    }
    replace = changes.scrambled if change == "scramble" else changes.nonsense
    changed = _changed(
        rows,
        seed,
        lambda row, rng: replace(row["utterance"], row["nouns"], pools[row["language"]], rng),
    )
    table = rows.assign(
        changed_utterance=changed,
        original_right=_right(asker, rows, rows["utterance"]),
        changed_right=_right(asker, rows, changed),
    )
    table = table.dropna(subset=["original_right", "changed_right"])
    sums = table[["original_right", "changed_right"]].assign(
        items=1, unchanged=table["utterance"] == table["changed_utterance"]
    )
    before, after = ("original_right", "items"), ("changed_right", "items")
    return Measured(
        table,
        sums,
        {"original_accuracy": before, "changed_accuracy": after, "psi": (before, after)},
    )
