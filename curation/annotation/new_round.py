"""`curate round new`: choose what people will judge."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curation.annotation.open_queue import gold_labels, pivotal
from curation.annotation.round_view import RoundView
from curation.core.columns import positions
from curation.core.errors import CurateError, require_one_of
from curation.core.messages import count, notice
from curation.core.schema import STATUSES, Round, RoundItem
from curation.core.text import digest, listed
from curation.dataset.checks.check import NO_IMPLICATURE, WRONG_LABEL
from curation.dataset.checks.registry import CHECKS
from curation.dataset.matching import find_item
from curation.dataset.state import State, load_state
from curation.dataset.votes.counting import Integers, locate
from curation.ranking.queue import CLOSED, Ranking, read_question
from curation.workspace import Workspace, WorkspaceLike, open_workspace, record
from curation.workspace.paths import require_name

BUDGET = 100
_AUDIT_SHARE, _GOLD_SHARE = 0.2, 0.1
_NOTHING_FITS = (
    "No item fits. Settled items and those of earlier rounds are left out, unless --status or --id "
    "names them."
)
_GUESSED_SECONDS = 20.0


@dataclass(frozen=True)
class NewRound:
    """A round that `new_round` has chosen, and the work that it will take.

    Attributes:
        name: Its name.
        items: How many items it has in all.
        suspects: How many are suspects.
        audit: How many are a random sample of the unreviewed items.
        gold: How many have a known label, to measure the annotators.
        votes_per_item: How many people should judge each.
        votes: How many votes that makes.
        seconds_per_vote: The median of the votes recorded so far, or else a guess.
        hours: The time that all the votes will take.
    """

    name: str
    items: int
    suspects: int
    audit: int
    gold: int
    votes_per_item: int
    votes: int
    seconds_per_vote: float
    hours: float


def new_round(
    name: str,
    *,
    budget: int | None = None,
    source: str | Sequence[str] | None = None,
    statuses: Sequence[str] | None = None,
    checks: Sequence[str] | None = None,
    for_: str | None = None,
    ids: Sequence[str] | None = None,
    follow_up: str | None = None,
    audit: int | None = None,
    gold: int | None = None,
    votes: int | None = None,
    seed: int = 0,
    workspace: WorkspaceLike = ".",
) -> NewRound:
    """Choose a round's items: the top suspects, a random audit sample, and gold items.

    Where the suspects run out, the audit sample grows to fill the budget.

    Args:
        name: A name that no round has yet.
        budget: How many items in all. By default 100, or enough for those that `ids` or `follow_up`
            name.
        source: The sources to draw from. By default, all.
        statuses: Only suspects with one of these statuses.
        checks: Only suspects that one of these checks found.
        for_: `wrong_label` or `no_implicature`, to draw from that list alone. By default, two
            likely wrong labels are taken for each reply that looks direct.
        ids: These items, as the suspects.
        follow_up: An earlier round. The suspects are its items that one more vote could change.
        audit: How many audit items. By default, a fifth.
        gold: How many gold items. By default, a tenth.
        votes: How many people should judge each item. By default, `min_votes`.
        seed: The seed of the samples and the order.
        workspace: The workspace's folder.

    Returns:
        What was chosen, as a `NewRound`.

    Raises:
        CurateError: If the name is taken, or no item fits.

    Example:
        >>> chosen = curation.new_round("third", budget=10, audit=0, gold=0)
        >>> chosen.suspects, chosen.votes
        (10, 30)
    """
    space = open_workspace(workspace)
    statuses, checks, ids = map(listed, (statuses, checks, ids))
    if (
        min(budget or 1, votes or 1) < 1
        or 0 in (budget, votes)
        or min(audit or 0, gold or 0, seed) < 0
    ):
        raise CurateError("The budget and the votes start from 1, and the other numbers from 0.")
    with space.writing():
        state = load_state(space)
        if require_name("round", name).casefold() in map(str.casefold, state.record.round_names):
            raise CurateError(f"There is a round {name} already. Give the new one another name.")
        named = _named(state, ids, follow_up)
        sources = state.names(
            source or (None if named is None else list(state.items["source"].take(named)))
        )
        ranking = Ranking(space, state, sources, learns=named is None or budget is not None)
        queue = _queue(ranking, named, statuses, checks, read_question(for_))
        size = budget or (
            BUDGET if named is None else round(len(queue) / (1 - _AUDIT_SHARE - _GOLD_SHARE))
        )
        votes = votes or (1 if follow_up else state.settings.min_votes)
        wanted = {
            "audit": (0 if follow_up else int(size * _AUDIT_SHARE)) if audit is None else audit,
            "gold": int(size * _GOLD_SHARE) if gold is None else gold,
        }
        named_count = len(queue) if named is not None and budget is None else None
        fills = named is None and not (statuses or checks)
        picked, population = _pick(
            state, sources, queue, size, wanted, named_count, fills, np.random.default_rng(seed)
        )
        if named is None:
            _report_gaps(ranking, picked)
        _warn(state, picked, wanted, votes, follow_up)
        answers = ranking.answers if ranking.learns else ranking.answers[:0]
        models = sorted(
            answers["model"][
                answers["item"].isin(picked["item"][picked["kind"] == "suspect"])
            ].unique()
        )
        _store(
            space,
            state,
            name,
            picked,
            population,
            {"votes_per_item": votes, "seed": seed, "models": models},
        )
    timed = state.record.judgments.rows(columns=["seconds"])["seconds"].dropna()
    seconds = float(timed.median()) if len(timed) >= 20 else _GUESSED_SECONDS
    kinds = Counter(picked["kind"])
    total = len(picked) * votes
    return NewRound(
        name=name,
        items=len(picked),
        suspects=kinds["suspect"],
        audit=kinds["audit"],
        gold=kinds["gold"],
        votes_per_item=votes,
        votes=total,
        seconds_per_vote=seconds,
        hours=total * seconds / 3600,
    )


def _named(state: State, ids: Sequence[str] | None, follow_up: str | None) -> Integers | None:
    if follow_up is not None:
        at = RoundView(state, follow_up).judged["item"].to_numpy()
        if not len(at := at[pivotal(state)[at]]):
            raise CurateError(
                f"One more vote would change no item of {follow_up}. Make a new round."
            )
        return np.asarray(at)
    if not ids:
        return None
    found = positions(pd.Series(list(ids), dtype="str"), state.items["id"])
    return np.array(
        [
            at if at >= 0 else find_item(state.items, name)
            for at, name in zip(found, ids, strict=True)
        ]
    )


def _sent_before(state: State) -> np.ndarray:
    at = locate(state.record.items_of(), state.items, "gold")
    return np.isin(state.twins, state.twins[at[at >= 0]])


def _from_both_lists(ranking: Ranking, question: str | None, is_free: np.ndarray) -> Integers:
    """Return the open suspects, with two doubted labels or texts for each direct reply."""
    if question:
        return np.compress(is_free[at := ranking.open_suspects(question)], at)
    direct, others = ranking.open_suspects(NO_IMPLICATURE), ranking.open_suspects(None)
    # A fault of the text stays in the first list, even where the reply is direct too.
    others = others[ranking.scores.loc[others, [f"suspect_{WRONG_LABEL}", "faulty"]].any(axis=1)]
    others, direct = others[is_free[others]], direct[is_free[direct]]
    turns = np.r_[np.arange(len(others)), 1 + 2 * np.arange(len(direct))]
    return np.asarray(np.r_[others, direct][np.argsort(turns, kind="stable")])


def _queue(
    ranking: Ranking,
    named: Integers | None,
    statuses: Sequence[str] | None,
    checks: Sequence[str] | None,
    question: str | None,
) -> Integers:
    """Return the candidates for suspects, most suspect first, with one item for each text."""
    state, status = ranking.state, ranking.state.outcomes["status"]
    if statuses:
        allowed = status.isin([require_one_of("status", name, STATUSES) for name in statuses])
    elif named is None:
        settled = [*CLOSED, "relabelled", "labelled"] if checks else CLOSED
        allowed = ~status.isin(settled) & ~_sent_before(state)
    else:
        allowed = pd.Series(True, status.index)
    if named is None and not (statuses or checks):
        at = _from_both_lists(ranking, question, allowed.to_numpy())
    else:
        if named is not None:
            allowed &= status.index.isin(named)
        if checks:
            fired = ranking.findings["check"].isin(
                [require_one_of("check", name, CHECKS) for name in checks]
            )
            allowed &= status.index.isin(ranking.findings["item"][fired])
        at = ranking.order(question).index.to_numpy()
        if not len(at := at[allowed.to_numpy()[at]]):
            raise CurateError(_NOTHING_FITS)
    return np.asarray(at[~state.items["text_hash"].take(at).duplicated().to_numpy()])


def _pick(
    state: State,
    sources: Sequence[str],
    queue: Integers,
    size: int,
    wanted: dict[str, int],
    named_count: int | None,
    fills: bool,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the round's items in the order shown, and the population of its audit sample."""
    items, golden = state.items, gold_labels(state)
    inside = items["source"].isin(sources)
    unreviewed = inside & (state.outcomes["status"] == "unreviewed") & ~_sent_before(state)
    golden = golden[inside[golden.index]]
    # What cannot be had of one kind goes to the suspects.
    others = min(wanted["audit"], int(unreviewed.sum())) + min(wanted["gold"], len(golden))
    if named_count is None and others > size:
        raise CurateError(f"The audit and gold items are more than the budget of {size}. Raise it.")
    suspects = queue[: size - others if named_count is None else named_count]

    def free(among: pd.Series, taken: Integers) -> pd.DataFrame:
        rows = items.loc[among & ~items["text_hash"].isin(items["text_hash"].take(taken))]
        return rows[["id", "source", "text_hash"]].sort_values("id").drop_duplicates("text_hash")

    def draw(rows: pd.DataFrame, number: int) -> Integers:
        return rng.choice(rows.index.to_numpy(np.int64), min(number, len(rows)), replace=False)

    population = free(unreviewed, suspects)
    spare = size - others - len(suspects) if fills else 0
    audit = draw(population, wanted["audit"] + spare)
    if not len(queue) + len(audit):
        raise CurateError(_NOTHING_FITS)
    if spare:
        found = f"only {count(len(suspects), 'suspect')}" if len(suspects) else "no suspects"
        sample = f"a random sample of {count(len(audit), 'unreviewed item')}, which is its audit"
        rest = sample if len(audit) else "no unreviewed items to add at random"
        notice(f"The evidence points to {found} that people have not seen. The round has {rest}.")
    both = np.concatenate([suspects, audit])
    # Gold from a source that the round has nothing else from would stand out.
    alike = items["source"].isin(items["source"].take(both)) & items.index.isin(golden.index)
    gold = draw(free(alike, both), wanted["gold"])
    kinds = ["suspect"] * len(suspects) + ["audit"] * len(audit) + ["gold"] * len(gold)
    picked = pd.DataFrame({"item": np.concatenate([both, gold]), "kind": kinds})
    if picked.empty:
        raise CurateError("That leaves the round with no items. Raise the budget.")
    picked["gold"] = (
        golden.reindex(picked["item"]).set_axis(picked.index).where(picked["kind"] == "gold")
    )
    return picked.take(rng.permutation(len(picked))), population


def _report_gaps(ranking: Ranking, picked: pd.DataFrame) -> None:
    for note in ranking.notes:
        notice(note)
    suspects = picked["item"][picked["kind"] == "suspect"]
    if unfounded := int((~ranking.scores["suspect"][suspects]).sum()):
        notice(
            f"{unfounded:,} of the {count(len(suspects), 'suspect')} only have the status that you "
            "named, with no evidence against them. Where there is none at all, they are in effect "
            "a random sample."
        )


def _warn(
    state: State, picked: pd.DataFrame, wanted: dict[str, int], votes: int, follow_up: str | None
) -> None:
    among = {
        "audit": "unreviewed and not suspects. A lower --budget leaves more to sample",
        "gold": "decided or unanimous",
    }
    for kind, needs in among.items():
        if (found := int((picked["kind"] == kind).sum())) < wanted[kind]:
            notice(f"{count(found, f'{kind} item')} of {wanted[kind]}: no more are {needs}.")
    if follow_up:
        notice(f"A person counts once per item, so ask people who were not in {follow_up}.")
    elif votes < state.settings.min_votes:
        notice(f"An item with no votes yet needs {state.settings.min_votes} to be settled.")


def _store(
    space: Workspace,
    state: State,
    name: str,
    picked: pd.DataFrame,
    population: pd.DataFrame,
    about: dict[str, object],
) -> None:
    rows = state.items.take(picked["item"].to_numpy())
    # The letter keeps a spreadsheet from taking a key for a number.
    keys = [f"k{digest(f'{name}/{text_hash}', 12)}" for text_hash in rows["text_hash"]]
    selection = digest("".join([*keys, *rows["id"], *picked["kind"]]))
    lines = picked.assign(
        selection=selection,
        position=np.arange(len(keys)),
        key=keys,
        item_id=rows["id"].array,
        text_hash=rows["text_hash"].array,
    )
    header = about | {
        "name": name,
        "population": len(population),
        "population_sources": sorted(population["source"].unique()),
        "population_digest": digest("\n".join(population["id"])),
        "items_digest": selection,
    }
    with record.append(space, state.record) as additions:
        additions.add(RoundItem, lines)
        additions.add(Round, pd.DataFrame([header]))
