"""Say whose votes changed, and which names may be one person's."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import pandas as pd

from curation.core.columns import to_records
from curation.core.errors import join_names, quoted
from curation.core.messages import count, notice
from curation.core.schema import Policy

_SHOWN = 10


def _answer(label: str | None, flags: list[str]) -> str:
    return " and ".join(filter(None, [label, *flags]))


def _whose(line: dict[str, Any]) -> str:
    return f"{line['annotator'] or 'unnamed'} on {line['item_id']}"


def _listed(described: Iterable[str], total: int) -> str:
    return "; ".join(described) + f"; and {total - _SHOWN:,} more" * (total > _SHOWN)


def report_overridden(file: str, lines: pd.DataFrame) -> None:
    if len(lines):
        described = (
            f"{_whose(one)}, {_answer(one['label'], one['flags'])} (round {one['round']}) to "
            + _answer(one["new_label"], one["new_flags"])
            for one in to_records(lines.head(_SHOWN))
        )
        notice(
            f"{file} changes {count(len(lines), 'earlier vote')}: {_listed(described, len(lines))}."
        )


def report_retracted(file: str, lines: pd.DataFrame) -> None:
    if len(lines):
        rows = to_records(lines.head(_SHOWN))
        described = (f"{_whose(one)}, {_answer(one['label'], one['flags'])}" for one in rows)
        notice(f"{file} retracts {count(len(lines), 'vote')}: {_listed(described, len(lines))}.")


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
