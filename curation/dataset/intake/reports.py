"""Say whose votes changed, and which names may be one person's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from unicodedata import normalize

import pandas as pd

from curation.core.columns import to_records
from curation.core.errors import join_names, quoted
from curation.core.messages import count, notice
from curation.core.schema import Policy
from curation.dataset.votes.counting import locate

_SHOWN = 10


def _answer(label: str | None, flags: list[str]) -> str:
    return " and ".join(filter(None, [label, *flags]))


def _whose(line: dict[str, Any]) -> str:
    return f"{line['annotator'] or 'unnamed'} on {line['item_id']}"


def _listed(described: Iterable[str], total: int) -> str:
    more = [f"and {total - _SHOWN:,} more"] if total > _SHOWN else []
    return "; ".join([*described, *more])


def overridden(file: str, lines: pd.DataFrame, rows: pd.DataFrame, of_votes: bool) -> Iterator[str]:
    """Say which standing votes some rows of a table change."""
    pairs = zip(to_records(lines.head(_SHOWN)), to_records(rows.head(_SHOWN)), strict=True)
    described = (
        f"{_whose(old)}, {_answer(old['label'], old['flags'])} (round {old['round']}) to "
        + _answer(new["label"], new["flags"])
        for old, new in pairs
    )
    if len(lines) and of_votes:
        listed = _listed(described, len(lines))
        yield f"{file} changes {count(len(lines), 'earlier vote')}: {listed}."


def retracted(file: str, lines: pd.DataFrame) -> Iterator[str]:
    if len(lines):
        rows = to_records(lines.head(_SHOWN))
        described = (f"{_whose(one)}, {_answer(one['label'], one['flags'])}" for one in rows)
        yield f"{file} retracts {count(len(lines), 'vote')}: {_listed(described, len(lines))}."


def report_repeats(votes: pd.DataFrame) -> None:
    if len(votes):
        described = map(_whose, to_records(votes.head(_SHOWN)))
        listed = _listed(described, len(votes))
        notice(f"Some people answered more than once, and only the last answer counts: {listed}.")


def report_earlier_texts(file: str, votes: pd.DataFrame, items: pd.DataFrame) -> None:
    if len(ids := votes["item_id"][locate(votes, items, "label") < 0]):
        notice(
            f"{file} has {count(len(ids), 'vote')} on {join_names(ids.unique(), 5)}, whose text "
            "has changed or gone. Such a vote counts after `curate decide ID --carry-over`."
        )


def report_alike_names(
    new: Iterable[str], known: Iterable[str] = (), policy: Policy | None = None
) -> None:
    """Point out names that differ only by accents, spacing or punctuation, if one is `new`."""
    person, new = (policy or Policy()).person, sorted(new)
    alike: dict[str, dict[str, str]] = defaultdict(dict)

    def bare(name: str) -> str:
        # Between digits, punctuation tells numbers apart.
        return re.sub(
            r"[\u0300-\u036f]|(?<!\d)[\W_]|[\W_](?!\d)", "", normalize("NFKD", name).casefold()
        )

    for name in [*known, *new]:
        alike[bare(name)].setdefault(person(name), name)
    groups = [
        [*alike[key].values()]
        for key in dict.fromkeys(map(bare, new))
        if key and len(alike[key]) > 1
    ]
    if groups:
        names = join_names((" and ".join(map(quoted, group)) for group in groups), 5)
        remedy = (
            "list them under same_annotators in curation.toml" if policy else "spell them alike"
        )
        notice(f"{names} count as different people. If they are one, {remedy}.")
