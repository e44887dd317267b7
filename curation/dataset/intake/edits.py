"""Plan for annotations that have an identity and a time of their own, as Label Studio's do."""

from collections import Counter, defaultdict
from typing import Any

import pandas as pd

from curation.core.columns import to_records
from curation.core.errors import join_names
from curation.dataset.intake.delivery import Delivery, Plan
from curation.workspace.record import Record

Row = dict[str, Any]
_ANSWER = ("label", "flags", "note")


def _cancels(row: Row, line: Row) -> bool:
    """Tell whether an annotation that is no vote cancels one of its own recorded versions.

    When another person overwrites it, the author's earlier versions are still votes.
    """
    if row["problem"] == "overwritten":
        return bool(line["time"] == row["time"])
    return bool(row["problem"] and line["time"] <= row["time"])


def _what_became_of(row: Row, was_pulled: bool) -> str | None:
    name = row["annotator"]
    if row["problem"] == "overwritten":
        result = "The earlier version still counts" if was_pulled else "It is set aside"
        return f"{row['editor']} overwrote {name}'s answer. {result}"
    if row["problem"] != "skipped":
        return f"{name}'s answer has no label that the item can have, and is set aside"
    if was_pulled:
        return f"{name} answered and then pressed Skip, which withdraws the vote"
    if row["label"] or row["flags"]:
        return f"{name} chose an answer but pressed Skip, so it is no vote"
    return None


def plan_edits(delivery: Delivery, tasks: pd.DataFrame, stored: Record) -> Plan:
    pulled, aside = stored.judgments_of(delivery.round).dropna(subset="origin"), stored.set_aside
    known_aside = {*zip(aside["origin"], aside["edited"], strict=True)}
    known = {*zip(pulled["origin"], pulled["time"], strict=True)} | known_aside
    live: dict[str, list[Row]] = defaultdict(list)
    for line in to_records(stored.live(pulled)):
        live[line["origin"]].append(line)
    append, retract, set_aside = list[Row](), list[Row](), list[Row]()
    counts, events = Counter[str](), defaultdict(list)
    for row in (rows := to_records(delivery.rows)):
        before, version = live.get(row["origin"], []), (row["origin"], row["time"])
        cancelled = [line for line in before if _cancels(row, line)]
        retract += cancelled
        if before and before[-1]["annotator"] != row["annotator"]:  # A number has got its name.
            name = {"annotator": row["annotator"]}
            append += [line | name for line in before if line not in cancelled]
            retract += before
        if row["problem"]:
            counts[row["problem"]] += 1
            if version not in known_aside:
                set_aside.append(row | {"why": row["problem"], "edited": row["time"], "time": None})
                events[_what_became_of(row, bool(before))].append(row["item_id"])
        elif version in known or (before and all(row[n] == before[-1][n] for n in _ANSWER)):
            counts["unchanged"] += 1
        else:
            counts["edited" if before else "new"] += 1
            append.append(row)
            if before and any(row[name] != before[-1][name] for name in ("label", "flags")):
                events[f"{row['annotator']} changed their answer"].append(row["item_id"])
    # A vote was deleted if this very task had it, and has changed since. So a project that was
    # lost and pushed again, a restored backup and an old export retract nothing.
    spans, present = {t["item_id"]: t for t in to_records(tasks)}, {row["origin"] for row in rows}
    for origin, lines in live.items():
        task = spans.get((last := lines[-1])["item_id"])
        was_on_task = task and task["created"] <= origin.split("/")[2]
        if origin not in present and task and was_on_task and last["time"] < task["updated"]:
            counts["deleted"] += 1
            retract += lines
            event = f"{last['annotator']}'s vote was deleted, and is retracted"
            events[event].append(last["item_id"])
    return Plan(
        delivery.round,
        pd.DataFrame(append),
        [*dict.fromkeys(line["id"] for line in retract)],
        pd.DataFrame(set_aside),
        counts=counts,
        notices=[f"{join_names(ids, 10)}: {event}." for event, ids in events.items() if event],
    )
