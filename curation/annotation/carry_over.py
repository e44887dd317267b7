"""Carry people's work over to an item, from its earlier text or from its pair in another source."""

from typing import Any

import numpy as np
import pandas as pd

from curation.annotation.record_decisions import decider, decision_lines
from curation.annotation.sound_text import require_sound_text
from curation.core.columns import list_series, text_series, to_records
from curation.core.errors import CurateError, quoted
from curation.core.messages import count, notice
from curation.core.schema import CARRY_OVER, TEXT_COLUMNS, TEXT_FIELDS, Decision
from curation.dataset.other_work import has_own_work, on_pairs, verdict_of
from curation.dataset.pairs import find_pairs, whole_text
from curation.dataset.state import State
from curation.workspace.additions import Additions


def _as_items(state: State, work: pd.DataFrame) -> pd.DataFrame:
    """Return the items that some work bears on, with the text that the work was about."""
    texts = {name: text_series(work[name]) for name in (*TEXT_FIELDS, "text_hash")}
    items = state.items.take(work["item"].to_numpy()).reset_index(drop=True)
    return items.assign(**texts, options=list_series([*work["options"]]))


def _is_nearly_the_same(state: State, work: pd.DataFrame) -> np.ndarray:
    if work.empty:
        return np.zeros(0, bool)
    sides = [_as_items(state, work), state.items.take(work["item"].to_numpy())]
    then, now = np.split(find_pairs(pd.concat(sides, ignore_index=True)), 2)
    return np.asarray(then == now)


def work_for_item(state: State, at: int, near: bool) -> pd.DataFrame:
    """Return the work that could be carried over to one item, or raise."""
    earlier, name = state.all_earlier_work, state.items["id"][at]
    if len(work := earlier[earlier["item"].isin(np.flatnonzero(state.twins == state.twins[at]))]):
        return work.assign(kind="earlier")
    if (work := on_pairs(state, np.array([at]), near=True)).empty:
        raise CurateError(
            f"There is no work to carry over to {name}: none on an earlier text of it, and none "
            "that settles a pair of it in another source."
        )
    if not near and work["text_hash"].iloc[0] != state.items["text_hash"][at]:
        ours, theirs = (
            whole_text(one).iloc[0] for one in (state.items.take([at]), _as_items(state, work))
        )
        raise CurateError(
            f"{name} is {quoted(ours)}, and {work['id'].iloc[0]} is {quoted(theirs)}. If they "
            "mean the same, give --near."
        )
    return work.assign(kind="pair")


def work_for_all(state: State, source: str | None, near: bool) -> pd.DataFrame:
    """Return the work on earlier texts that are nearly the same, and that on a source's pairs."""
    inside = state.items["source"].isin(state.names(source)).to_numpy()
    earlier = state.earlier_work[inside[state.earlier_work["item"]]]
    is_alike = _is_nearly_the_same(state, earlier)
    if left := earlier["item"][~is_alike].nunique():
        notice(
            f"It passes over {count(left, 'item')} whose text changed more. Name each by its id."
        )
    is_free = inside & ~has_own_work(state) & ~state.items.index.isin(earlier["item"])
    paired = on_pairs(state, np.flatnonzero(is_free & bool(source)), near=True)
    is_exact = (
        paired["text_hash"].to_numpy()
        == state.items["text_hash"].take(paired["item"].to_numpy()).to_numpy()
    )
    if not near and (left := int((~is_exact).sum())):
        notice(f"It passes over {count(left, 'near pair')}. --near --dry-run shows their texts.")
    paired = paired[is_exact | near]
    paired = paired[~pd.Index(state.twins[paired["item"]]).duplicated()]
    work = pd.concat([earlier[is_alike].assign(kind="earlier"), paired.assign(kind="pair")])
    if work.empty:
        if len(earlier):
            first = state.items["id"][earlier["item"].iloc[0]]
            raise CurateError(
                "Nothing was carried over, since each text changed much. Compare the texts with "
                f"`curate show {first}`, and then give its id."
            )
        remedy = "" if source else " To take over the work on a source's pairs, give --source."
        raise CurateError(f"There is no work to carry over.{remedy}")
    return work


def _line(work: dict[str, Any], corrections: dict[str, Any]) -> dict[str, Any]:
    line = {"carried_from": work["id"], "carried_hash": work["text_hash"]}
    if "" in (work["letters"] or ()):
        raise CurateError(f"{work['id']} had an option that is gone. Decide the item anew.")
    if work["kind"] == "earlier":
        return line | {"verdict": CARRY_OVER, "carried_labels": work["letters"]}
    if work["letters"] and corrections.get("options"):
        moved = sorted(zip(work["letters"], corrections["options"], strict=True))
        corrections = corrections | {"options": [text for _, text in moved]}
    return line | corrections | {"verdict": verdict_of(work)}


def record_carry_over(
    additions: Additions,
    state: State,
    work: pd.DataFrame,
    by: str | None,
    why: str | None,
    text_is_sound: bool,
) -> pd.DataFrame:
    """Add the decisions that carry some work over. Return each item's `from_id` and both texts."""
    who = {"by": decider(by), "why": (why or "").strip() or None}
    decided = state.decisions[[*TEXT_COLUMNS]].dropna(how="all")
    fixes = dict(zip(state.items["id"][decided.index], to_records(decided), strict=True))
    rows = to_records(work.astype({"item": object}))
    lines = [_line(one, fixes.get(one["id"], {})) | who for one in rows]
    additions.add(Decision, decision_lines(state, at := work["item"].tolist(), lines))
    if not text_is_sound:
        decided = state.with_record(additions.record).decisions
        require_sound_text(state, decided[decided.index.isin(at)], is_carried=True)
    about = {
        "changed": True,
        "text": whole_text(state.items.take(at)).array,
        "from_id": work["id"].array,
        "from_text": whole_text(_as_items(state, work)).array,
    }
    found = pd.DataFrame(about, at)
    return found[~found.index.duplicated("last")]
