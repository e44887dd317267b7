"""Answers from an NLI or embedding model: zero-shot, and from heads trained on its vectors."""

import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from curation.core.errors import CurateError
from curation.core.files import write_file
from curation.core.labels import task_of
from curation.core.messages import step
from curation.core.tasks import nli, polar
from curation.core.tasks.task import Task
from curation.core.text import SEPARATOR, digest
from curation.models.encoder import Encoder, Vectors
from curation.ranking import text_model
from curation.ranking.auto import ASKED_ONCE
from curation.ranking.evidence import SourceView
from curation.ranking.pairs import by_item, make_pairs, too_small
from curation.stats.estimate import Floats, Integers
from curation.stats.pooling import pool, softmax
from curation.workspace import Workspace

_SAVE_EVERY = 256
_SCALE_ITEMS = 100
_LENT_PAIRS = 4000
"""How many of the other sources' pairs a head is trained on."""


class Pretrained:
    """An encoder whose vectors are kept in data/work/, so that a stopped run resumes."""

    def __init__(
        self, workspace: Workspace, name: str, device: str | None = None, dtype: str | None = None
    ) -> None:
        self.encoder = Encoder(name, device=device, dtype=dtype)
        self._folder = (
            workspace.work
            / "models"
            / digest(f"{name}@{self.encoder.revision}{self.encoder.where.suffix}")
        )
        self._known: dict[str, Vectors] = {}
        for path in self._folder.glob("*.npz"):
            with (
                suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
                np.load(path) as saved,
            ):
                self._known.update(zip(saved["keys"].tolist(), saved["vectors"], strict=True))

    def encode(self, texts: Sequence[tuple[str, ...]]) -> Vectors:
        keys = [digest(SEPARATOR.join(text)) for text in texts]
        wanted = {
            key: text for key, text in zip(keys, texts, strict=True) if key not in self._known
        }
        missing = sorted(wanted, key=lambda key: sum(map(len, wanted[key])))
        for start in range(0, len(missing), _SAVE_EVERY):
            step(f"Running {self.encoder.name}: {start:,} of {len(missing):,} texts")
            chunk = missing[start : start + _SAVE_EVERY]
            vectors = self.encoder.run([wanted[key] for key in chunk]).astype(np.float16)
            self._known.update(zip(chunk, vectors, strict=True))
            np.savez(file := io.BytesIO(), keys=np.array(chunk), vectors=vectors)
            with suppress(CurateError):
                write_file(self._folder / f"{digest(''.join(chunk))}.npz", file.getvalue())
        return np.stack([self._known[key] for key in keys]).astype(np.float32)

    def of(self, pairs: pd.DataFrame, task: Task) -> Vectors:
        """Return a vector for each pair. An NLI model's starts with its three logits."""
        utterances, counterparts = pairs["utterance"].tolist(), pairs["counterpart"].tolist()
        if self.encoder.kind == "nli":
            hypotheses = map(task.as_hypothesis, counterparts)
            return self.encode(list(zip(utterances, hypotheses, strict=True)))
        one, two = (self.encode([(text,) for text in side]) for side in (utterances, counterparts))
        return np.hstack([one, two, one * two, np.abs(one - two)])


def _from_logits(items: pd.DataFrame, pairs: pd.DataFrame, logits: Vectors) -> Floats | None:
    """Read NLI logits as scores for a task's labels; None if they mean nothing for that task."""
    task, (entailment, neutral, contradiction) = task_of(items), logits[:, :3].T
    if task.has_options:
        fit = entailment - np.logaddexp(neutral, contradiction)
        return by_item(items, pairs, np.c_[-fit, fit])
    meanings = dict(zip(nli.TASK.scheme.labels, logits.T, strict=False))
    if task.scheme.polarity:
        meanings = dict.fromkeys(task.scheme.keys, neutral)
        meanings |= zip(polar.TASK.scheme.polarity, (contradiction, entailment), strict=True)
    if not meanings.keys() >= set(task.scheme.keys):
        return None
    return np.column_stack([meanings[key] for key in task.scheme.keys])


def _on_exchanges(
    model: Pretrained, pairs: pd.DataFrame, ask: Callable[[str, str], tuple[str, ...]]
) -> Vectors:
    return model.encode([*map(ask, pairs["counterpart"], pairs["utterance"])])


def _directness(logits: Vectors, usual: Vectors) -> Floats:
    """Return how direct each reply is: the surer the model is of a yes or a no, the more.

    Models differ in how sure they ever are, so the scale is set by the source's `usual` replies.
    """
    own, scale = (np.logaddexp(one[:, 0], one[:, 2]) - one[:, 1] for one in (logits, usual))
    return np.asarray(1 / (1 + np.exp(np.quantile(scale, 0.75) - own)), float)


def _zero_shot(model: Pretrained, source: SourceView, rows: Integers) -> Iterator[pd.DataFrame]:
    task, is_once = source.task, model.encoder.name in ASKED_ONCE
    pairs = make_pairs(items := source.items.take(rows))

    def answers(logits: Vectors, prompt: str, **more: Floats) -> Iterator[pd.DataFrame]:
        if (scores := _from_logits(items, pairs, logits)) is not None:
            shares = softmax(scores + source.prior[rows])
            yield source.make_answers(rows, shares, prompt).assign(**more)

    if not (is_once and task.exchange_pair):
        yield from answers(model.of(pairs, task), "zero-shot")
    # A large source learns more from its own labels than a second pass would add.
    if task.exchange_pair and (source.is_small or is_once):
        logits = usual = _on_exchanges(model, pairs, task.exchange_pair)
        if len(rows) < len(source.items) / 2:  # A few suspects are not like the rest.
            some = source.items.sample(min(_SCALE_ITEMS, len(source.items)), random_state=0)
            usual = _on_exchanges(model, make_pairs(some), task.exchange_pair)
        yield from answers(logits, "zero-shot on the exchange", direct=_directness(logits, usual))


def _heads(
    model: Pretrained, source: SourceView, items: pd.DataFrame
) -> Iterator[tuple[str, Floats]]:
    vectors = partial(model.of, task=source.task)
    if source.is_small and len(rows := source.lenders.rows_for(source.items)[:_LENT_PAIRS]):
        lent, pairs = source.lenders.pairs.take(rows), make_pairs(items)
        head = text_model.fit(vectors(lent), lent["target"].to_numpy(), lent["target"].max() + 1)
        yield "head from other sources", by_item(items, pairs, head(vectors(pairs)))
    if not too_small(items):
        yield "head from its own source", text_model.held_out_scores(items, vectors)[0]


def ask_encoder(model: Pretrained, source: SourceView, rows: Integers) -> Iterator[pd.DataFrame]:
    """Yield a table of answers on some rows of a source, for each way of using the model."""
    items, prior = source.items.take(rows), source.prior[rows]
    if model.encoder.kind == "nli":
        yield from _zero_shot(model, source, rows)
    for prompt, scores in () if model.encoder.name in ASKED_ONCE else _heads(model, source, items):
        # A head's scores are margins, which the source's labels put on the scale of probabilities.
        shares = pool(scores[:, :, None], source.best_labels[rows], prior, np.array([2.0]))[0]
        yield source.make_answers(rows, shares, prompt)
