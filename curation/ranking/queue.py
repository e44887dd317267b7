"""The items of some sources in order of suspicion, each with its scores and the reasons."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from curation.core.columns import (
    map_distinct,
    replace_cells,
    text_series,
    to_records,
    to_text_series,
)
from curation.core.errors import join_names, quoted, require_one_of
from curation.core.labels import class_indexes
from curation.core.languages import ENGLISH, UNKNOWN
from curation.core.messages import count, notice
from curation.core.schema import TEXT_COLUMNS
from curation.core.statuses import KNOWN_DEFECT
from curation.core.text import in_words
from curation.dataset.checks.check import NO_IMPLICATURE, QUESTIONS, WRONG_LABEL
from curation.dataset.checks.registry import CHECKS, per_item, run_checks
from curation.dataset.state import State
from curation.dataset.votes.counting import locate
from curation.ranking.combine import SourceScores
from curation.ranking.evidence import SourceView
from curation.ranking.lenders import Lenders
from curation.ranking.pairs import hash_ranks, too_small
from curation.ranking.signals import pattern_members
from curation.ranking.source_faults import find_source_faults
from curation.sources.corpora.registry import CORPORA
from curation.stats.estimate import Integers
from curation.workspace import Workspace
from curation.workspace.predictions import read_predictions

_NO_LABEL = 0.25
_DIRECT_WEIGHT = 0.45
"""What a direct reply adds to `score`. They are common, and would otherwise fill the queue."""
_REASON_LENGTH = 300
_NO_EVIDENCE = "There is no evidence on its label either way."


def read_question(given: str | None) -> str | None:
    """Return the score that `--for` names."""
    return given and require_one_of("score", given.replace("-", "_"), QUESTIONS)


@dataclass(frozen=True)
class Ranking:
    """The evidence on some sources, worked out when it is first used."""

    space: Workspace
    state: State
    names: Sequence[str]
    learns: bool = True
    """Whether to train a model of words that is not in data/work/ yet."""
    without: Collection[str] = ()
    """Models to leave out, beside those that the settings do."""
    among: NDArray[np.bool_] | None = None
    """Which of the workspace's items are listed. By default, all of those sources'."""

    @cached_property
    def listed(self) -> NDArray[np.bool_]:
        inside = self.state.items["source"].isin(self.names).to_numpy()
        return inside if self.among is None else self.among

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Return models' readable answers by `item`. Each is about a text, so twins share it."""
        state, stored = self.state, read_predictions(self.space).dropna(subset="label")
        if absent := sorted({*state.settings.exclude_models} - {*stored["model"].unique()}):
            names = join_names(map(quoted, absent))
            notice(f"curation.toml: exclude_models names {names}, with no answers.")
        stored = stored[~stored["model"].isin([*state.settings.exclude_models, *self.without])]
        at, twins = locate(stored, state.items, "label"), state.twins
        answers = stored.drop(columns=["item_id", "text_hash"]).assign(
            chosen=stored["chosen"].fillna(False).astype(bool),
            text=twins[at],
            answer=class_indexes(stored["label"], state.items, at),
        )
        answers = answers[at >= 0].drop_duplicates(["text", "model", "prompt"], keep="last")
        return answers.merge(pd.DataFrame({"text": twins, "item": np.arange(len(twins))}))

    @cached_property
    def sources(self) -> list[SourceScores]:
        state, answers = self.state, self.answers
        lenders = cache(partial(Lenders, state))
        scored = []
        for name, span in state.spans.items():
            if name in self.names:
                own = answers[answers["item"].between(span.start, span.stop - 1)]
                own, key = own.assign(row=own["item"] - span.start), state.scheme_keys[name]
                view = SourceView(
                    self.space, state, name, own, lenders(key, state.languages[name]), self.learns
                )
                scored.append(SourceScores(view))
        return scored

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Return the findings of every check, by item, with each item's strongest first."""
        names = [name for name, check in CHECKS.items() if check.uses_model]
        opinions = {
            name: pd.concat(parts)
            for name in names
            if (parts := [one.for_checks[name] for one in self.sources if name in one.for_checks])
        }
        modelled = run_checks(replace(self.state.context, opinions=opinions), names)
        found = pd.concat([self.state.findings, modelled])
        found = found[self.listed[found["item"]]]
        return found.sort_values(["item", "score"], ascending=[True, False], ignore_index=True)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Return the sources' `SourceScores.table`, with `score` and `suspect`, by position."""
        state, table = self.state, pd.concat(one.table for one in self.sources)
        others = [name for name, check in CHECKS.items() if check.about is None]
        faults = self.findings[self.findings["check"].isin(others)]
        sound = np.where(state.items["label"].isna(), 1 - _NO_LABEL, 1.0)
        np.multiply.at(sound, faults["item"], 1 - faults["score"])
        sound = sound[table.index]
        direct = _DIRECT_WEIGHT * table[NO_IMPLICATURE] * table[f"suspect_{NO_IMPLICATURE}"]
        table["score"] = 1 - sound * (1 - table[WRONG_LABEL]) * (1 - direct)
        table["faulty"] = sound < 1
        table["suspect"] = table.filter(like="suspect_").any(axis=1) | table["faulty"]
        decided = table.index.isin(state.decisions.index)
        table.loc[decided, ["score", *QUESTIONS]] = 0.0
        table.loc[decided, table.select_dtypes(bool).columns] = False
        return table

    def is_settled(self, question: str | None) -> NDArray[np.bool_]:
        """Return whether each item needs no more work on a question. None asks of its label."""
        state, is_known = self.state, self.state.has_reason(KNOWN_DEFECT)
        if question == NO_IMPLICATURE:
            passed = state.tally.offered - state.tally.flagged >= state.settings.min_votes
            passed &= state.tally.no_implicature == 0
            return np.asarray(state.has_status("closed") | is_known | passed)
        return state.has_status("settled") | is_known

    @cached_property
    def _ties(self) -> Integers:
        return hash_ranks(self.state.items[["text_hash"]].take(self.scores.index.to_numpy()))

    def order(self, question: str | None = None) -> pd.Series:
        """Return whether each item is a suspect, by position, open and most suspect items first.

        Equal scores go by text hash, so that the head of the queue is not the head of a file.
        """
        scores, at = self.scores, self.scores.index.to_numpy()
        suspect = scores[f"suspect_{question}" if question else "suspect"]
        decided = scores.index.isin(self.state.decisions.index)
        score = scores[question or "score"].round(9)
        keys = (self._ties, -score, self.is_settled(question)[at], decided)
        suspect = suspect.take(np.lexsort(keys))
        return suspect[self.listed[suspect.index]]

    def open_suspects(self, question: str | None) -> Integers:
        """Return the suspects on a question that people have not settled, most suspect first."""
        suspect = self.order(question)
        at = suspect.index[suspect].to_numpy()
        return np.asarray(at[~self.is_settled(question)[at]])

    @cached_property
    def reasons(self) -> pd.Series:
        """Return why each item stands where it does in the queue."""
        state, size = self.state, len(self.state.items)
        listed = pc.binary_join(pa.array(per_item(self.findings, "reason", size)), " ")
        reason = pd.Series(listed, dtype="str")
        reason = reason.mask((reason == "") & state.items["label"].isna(), "It has no label.")
        scores = self.scores
        named = self.findings["check"].isin(
            [n for n, c in CHECKS.items() if c.about == WRONG_LABEL]
        )
        by_pattern = {one: pattern_members.reasons(state, one) for one in QUESTIONS}
        weak = scores.index[scores[f"suspect_{WRONG_LABEL}"]].difference(
            by_pattern[WRONG_LABEL].index.union(pd.Index(self.findings["item"][named]))
        )
        leaning = {
            one.source.name: f"Its label is doubted by {one.models}." for one in self.sources
        }
        for sentences in by_pattern.values():
            reason = _add_sentences(reason, sentences)
        reason = _add_sentences(reason, map_distinct(state.items["source"][weak], leaning.get))
        sure = self.answers[self.answers["reason"].isna() & (self.answers["direct"] > 0.5)]
        sure = sure[sure["item"].isin(scores.index[scores[f"suspect_{NO_IMPLICATURE}"]])]
        models = sure.groupby("item")["model"].first().astype("str")
        reason = _add_sentences(reason, models + " is surer of its answer than of most replies'.")
        flags = pd.Series(state.tally.no_implicature)
        flagged = flags[flags > 0].map(lambda n: f"It has {count(n, 'flag')} for no implicature.")
        reason = _add_sentences(reason, flagged)
        judged = self.answers.dropna(subset="reason").sort_values("model")
        sentences = text_series(
            [*map(_describe_judgment, to_records(judged))], pd.Index(judged["item"])
        )
        reason = _add_sentences(reason, sentences.groupby(level=0).agg(" ".join))
        unexamined = state.items.index.isin(scores.index[scores["unexamined"]])
        reason = reason.mask((reason == "") & unexamined, _NO_EVIDENCE).replace(
            "", "No check fired."
        )
        return reason.mask(state.items.index.isin(state.decisions.index), state.outcomes["reason"])

    def table(self, question: str | None = None) -> pd.DataFrame:
        """Return every item of the sources in the queue's order, indexed by position."""
        state, suspect = self.state, self.order(question)
        table = state.items[["id", "source"]].assign(
            score=self.scores["score"],
            checks=per_item(self.findings, "check", len(state.items)),
            reason=self.reasons,
            label=state.items["label"],
            status=state.outcomes["status"],
        )
        table = pd.concat([table, state.items[list(TEXT_COLUMNS)]], axis=1).loc[suspect.index]
        return table.assign(
            **{name: self.scores[name] for name in QUESTIONS},
            suspect=suspect,
            pattern=to_text_series(state.patterns["pattern"]),
        )

    @cached_property
    def notes(self) -> list[str]:
        """Return what the user should know of whole sources: their faults, and lack of evidence."""
        return [
            note
            for one in self.sources
            for note in (*find_source_faults(one.source), *self._describe_gaps(one))
        ]

    def _describe_gaps(self, scores: SourceScores) -> list[str]:
        source, notes = scores.source, []
        if scores.has_useless_models:
            notes.append(
                f"{source.name}: the models' answers fit its labels no better than chance, so they "
                "are not used."
            )
        language = self.state.languages[source.name]
        if language != ENGLISH:
            rules = in_words(name for name, check in CHECKS.items() if check.english)
            notes.append(
                f"{source.name} is not in English, so the word rules of {rules} were left out."
            )
        if language == UNKNOWN:
            notes.append(f"State its `language` under [sources.{source.name}] in curation.toml.")
        if unexamined := int(self.scores["unexamined"][source.items.index].sum()):
            why = (
                "It is too small to learn from (that takes 100 labelled items, 5 groups, 2 labels)"
                if too_small(source.items)
                else "A word model predicts its labels no better than chance"
            )
            can_borrow = source.is_small and not source.task.family and language == ENGLISH
            remedies = [
                f"`curate import {name}` brings items to learn from"
                for name, corpus in CORPORA.items()
                if can_borrow
                and corpus.lends_to == source.task.name
                and name not in self.state.spans
            ]
            remedies.append(f"`curate flag --source {source.name} --model auto` asks a model")
            notes.append(
                f"{source.name}: there is nothing to go on for the labels of "
                f"{count(unexamined, 'item')} of {len(source.items):,}, so none of those is "
                f"suspected of a wrong label. {why}. {', and '.join(remedies)}."
            )
        return notes


def _describe_judgment(answer: dict[str, object]) -> str:
    direct = answer["direct"]
    manner = " and calls it direct" if isinstance(direct, float) and direct > 0.5 else ""
    reason = quoted(str(answer["reason"]), _REASON_LENGTH)
    return f"The model {answer['model']} answers {answer['label']}{manner}: {reason}"


def _add_sentences(reasons: pd.Series, sentences: pd.Series) -> pd.Series:
    if sentences.empty:
        return reasons
    joined = (reasons[sentences.index] + " " + sentences.astype("str")).str.lstrip()
    return replace_cells(reasons, sentences.index, joined)
