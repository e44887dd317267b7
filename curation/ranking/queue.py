"""One score for each item, from whatever evidence it has."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curation.core.columns import replace_cells, text_series, to_user_frame
from curation.core.labels import class_indexes, task_of
from curation.core.messages import notice, step
from curation.core.schema import TEXT_COLUMNS
from curation.dataset.checks import models_against, unlikely_label
from curation.dataset.checks.check import possible_labels, rival_table
from curation.dataset.checks.registry import CHECKS, per_item, run_checks
from curation.dataset.checks.votes_against import support
from curation.dataset.state import State, load_state
from curation.dataset.votes.counting import locate
from curation.sources.store import Source
from curation.stats.estimate import Floats
from curation.tables import write_table
from curation.workspace import Workspace, WorkspaceLike, cache, open_workspace
from curation.workspace.predictions import read_predictions

if TYPE_CHECKING:
    from curation.ranking.pretrained import Pretrained

_PRIOR_ODDS = 0.1
"""That a label is wrong, before any evidence."""
_VOTE_ODDS = 9.0
"""What one vote does to those odds: as much as the source's label did."""
_WEAK_ODDS = 3.0
"""The most that a text model does to them where its doubts may be its own mistakes."""
_MOST_VOTES = 5
_NO_LABEL = 0.25
_WHY_NO_MODEL = {
    "small": "is too small to learn from (it takes 100 labelled items, 5 groups and 2 labels)",
    "no gain": "has labels that a trained model predicts no better than chance",
}


def _odds_against(share: Floats) -> Floats:
    share = np.clip(share, 1e-6, 1 - 1e-6)
    return (1 - share) / share


@dataclass(frozen=True)
class Ranking:
    """Of the items of some sources. Without `pretrained`, what `flag` last worked out stands."""

    space: Workspace
    state: State
    names: Sequence[str]
    pretrained: "Pretrained | None" = None
    learns: bool = True
    """Whether to train a text model that is not in data/work/ yet."""

    def _text_model(self, source: Source) -> Floats | None:
        name, stamp = source.name, source.checksums
        kinds = [] if self.pretrained else ["pretrained", "words"]
        recalled = (cache.get(self.space, f"{name}.{kind}", stamp) for kind in kinds)
        table = next((table for table in recalled if table is not None), None)
        if table is None and not self.learns:
            return None
        if table is None:
            from curation.ranking import text_model

            step(f"Learning from {name}")
            items = self.state.items[self.state.spans[name]]
            task = task_of(items)
            vectors = partial(self.pretrained.of, task=task) if self.pretrained else None
            shares = (
                None
                if (small := text_model.too_small(items))
                else text_model.predict(items, vectors)
            )
            table = pa.table(
                {"small" if small else "no gain": [0]}
                if shares is None
                else {str(label): column for label, column in enumerate(shares.T)}
            )
            cache.put(self.space, f"{name}.{'pretrained' if vectors else 'words'}", stamp, table)
        if why := _WHY_NO_MODEL.get(table.column_names[0]):
            if self.learns:
                notice(f"{name} {why}, so its ranking rests on the other checks.")
            return None
        return np.column_stack([column.to_numpy() for column in table.columns])

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Models' readable answers. An answer is about a text, so it counts for twins."""
        stored, twins = read_predictions(self.space).dropna(subset="label"), self.state.twins
        at = locate(stored, self.state.items, "label")
        answers = stored[["model", "prompt"]].assign(
            text=twins[at], answer=class_indexes(stored["label"], self.state.items, at)
        )
        answers = answers[at >= 0].drop_duplicates(["text", "model", "prompt"], keep="last")
        return answers.merge(pd.DataFrame({"text": twins, "item": np.arange(len(twins))}))

    @cached_property
    def _opinions(self) -> dict[str, pd.DataFrame]:
        state = self.state
        tables: dict[str, list[pd.DataFrame]] = {unlikely_label.NAME: [], models_against.NAME: []}
        for source in [source for source in state.sources if source.name in self.names]:
            span = state.spans[source.name]
            items, label = state.items[span], state.context.labels[span]
            prior = possible_labels(items)
            if (shares := self._text_model(source)) is not None:
                table = rival_table(shares, label).set_axis(items.index)
                table["telling"] = unlikely_label.is_telling(table)
                tables[unlikely_label.NAME].append(table)
                prior = prior + np.log(np.maximum(shares, 1e-9))
            answers = self.answers[self.answers["item"].between(span.start, span.stop - 1)]
            if len(answers):
                answers = answers.assign(row=answers["item"] - span.start)
                table = models_against.weigh(answers, label, prior)
                tables[models_against.NAME].append(
                    table.set_axis(table.index + span.start).assign(telling=True)
                )
        return {name: pd.concat(parts) for name, parts in tables.items() if parts}

    @cached_property
    def _opinion(self) -> pd.DataFrame:
        """For each item: the language models', which has the text model's in it, or else that."""
        none = pd.DataFrame({"own": np.nan, "telling": True}, index=self.state.items.index)
        both = pd.concat([none, *(table[["own", "telling"]] for table in self._opinions.values())])
        return both[~both.index.duplicated(keep="last")].sort_index()

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Those of every check, by item, with each item's strongest first."""
        context = replace(self.state.context, opinions=self._opinions)
        modelled = run_checks(context, [n for n, check in CHECKS.items() if check.uses_model])
        found = pd.concat([self.state.findings, modelled])
        found = found[self.state.items["source"].isin(self.names).to_numpy()[found["item"]]]
        return found.sort_values(["item", "score"], ascending=[True, False], ignore_index=True)

    @cached_property
    def scores(self) -> Floats:
        """The odds that the label is wrong, joined with the checks that look at other things."""
        state, context = self.state, self.state.context
        own = self._opinion["own"].to_numpy()
        # A label that is hard to predict as a class is also one that people give by mistake.
        usual = pd.Series(own).groupby([state.items["source"], context.labels]).transform("mean")
        modelled = np.nan_to_num(_odds_against(own) * _odds_against(usual.to_numpy()), nan=1)
        doubtful = self._opinion["telling"].eq(False)
        modelled = np.where(doubtful, 1 / (1 / modelled + 1 / _WEAK_ODDS), modelled)
        supporters, rivals = support(context)
        votes = np.maximum(state.tally.labels.sum(axis=1), _MOST_VOTES)
        # Where people have voted, a model can shift the odds by no more than one vote does.
        bound = np.where(supporters + rivals >= 2, _VOTE_ODDS, np.inf)
        modelled = np.clip(modelled, 1 / bound, bound)
        odds = _PRIOR_ODDS * modelled * _VOTE_ODDS ** ((rivals - supporters) * _MOST_VOTES / votes)
        sound = np.where(context.labels >= 0, 1 / (1 + odds), 1 - _NO_LABEL)
        rules = self.findings[
            self.findings["check"].isin([n for n, c in CHECKS.items() if not c.weighed])
        ]
        np.multiply.at(sound, rules["item"], 1 - rules["score"])
        sound[state.decisions.index] = 1
        return 1 - sound

    @cached_property
    def suspects(self) -> pd.DataFrame:
        """Every item of the sources, most suspect first, indexed by position."""
        state, size = self.state, len(self.state.items)
        reason = pc.binary_join(pa.array(per_item(self.findings, "reason", size)), " ")
        reason = pd.Series(reason, dtype="str")
        reason = reason.mask((reason == "") & state.items["label"].isna(), "It has no label.")
        own = self._opinion["own"]
        weak = own[(reason == "") & (own < 0.5)]
        said = [f"No check fired, but models give its label only {p:.0%}." for p in weak.tolist()]
        reason = replace_cells(reason, weak.index, text_series(said))
        reason = reason.mask(reason == "", "No check fired.")
        decided = state.items.index.isin(state.decisions.index)
        table = state.items[["id", "source"]].assign(
            score=self.scores,
            checks=per_item(self.findings, "check", size),
            reason=reason.mask(decided, state.outcomes["reason"]),
            label=state.items["label"],
            status=state.outcomes["status"],
        )
        table = pd.concat([table, state.items[list(TEXT_COLUMNS)]], axis=1)
        # Equal scores go by text hash, so that the head of the queue is not the head of a file.
        order = np.lexsort(
            (state.items["text_hash"].array.argsort().argsort(), -self.scores, decided)
        )
        return table.take(order[state.items["source"].isin(self.names).to_numpy()[order]])


def flag(
    *,
    source: str | Sequence[str] | None = None,
    top: int | None = None,
    model: str | None = None,
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> pd.DataFrame:
    """Run the checks, and rank the items, most suspect first.

    Exports, rounds and the report use the ranking of the latest call.

    Args:
        source: The sources to rank. By default, all.
        top: How many items to return. By default, all.
        model: A Hugging Face NLI or embedding model to add.
        out: A file to write the table to.
        workspace: The workspace's folder.

    Returns:
        The items, each with a `score` from 0 to 1, the `checks` that found it and a `reason`.

    Raises:
        CurateError: If a source is unknown, or the model cannot be loaded.

    Example:
        >>> curation.flag(top=3)["score"].is_monotonic_decreasing
        True
    """
    space = open_workspace(workspace)
    state = load_state(space)
    names, pretrained = state.names(source), None
    if model is None:
        for name in names:
            with suppress(OSError):
                (space.work / f"{name}.pretrained.parquet").unlink()
    else:
        from curation.ranking.pretrained import Pretrained

        pretrained = Pretrained(space, model)
    ranking = Ranking(space, state, names, pretrained)
    table = ranking.suspects if top is None else ranking.suspects.head(top)
    if out is not None:
        write_table(table, out)
    result = to_user_frame(table)
    result.attrs["findings"] = ranking.findings["check"].value_counts().to_dict()
    return result
