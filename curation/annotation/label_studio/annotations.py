"""Parse Label Studio's tasks and annotations, as its API and its exports give them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from curation.annotation.label_studio.form import KEY
from curation.core.errors import quoted
from curation.core.labels import is_missing
from curation.core.messages import notice
from curation.core.schema import FLAGS
from curation.core.text import label_key, parse_number, strip_float_suffix
from curation.dataset.round_view import RoundView
from curation.tables.cells import as_text
from curation.tables.exports.label_studio import parse_submission
from curation.workspace.record import TIME_FORMAT

Json = Mapping[str, Any]


class Annotation(NamedTuple):
    """One person's answer to one task."""

    raw: Json
    user: int | str | None
    email: str | None
    editor: int | str | None
    origin: str
    """Its identity, as ID/USER/CREATED. The id alone is reused after a deletion."""
    time: str
    label: str | None
    flags: list[str]
    note: str | None
    problem: str | None
    """Why it is not a vote, or None if it is one."""

    @property
    def seconds(self) -> float | None:
        text = as_text(self.raw.get("lead_time"))
        if (seconds := parse_number(text.replace(",", "."))) is None and not is_missing(text):
            notice(f"The lead_time {quoted(text)} is no number, so its vote has no seconds.")
        return seconds


class StudioTask(NamedTuple):
    """An item as Label Studio holds it. A flat export has no times for it."""

    key: str
    annotations: list[Annotation]
    drafts: int
    created: str | None = None
    updated: str | None = None
    id: int | None = None
    places: int | None = None
    """How many annotations the server collects for it."""
    is_closed: bool = False


def parse_time(text: str) -> str:
    """Return a server's time in the record's format, which sorts as text."""
    moment = datetime.fromisoformat(text)
    if not 1970 <= moment.year < 9000:
        raise ValueError(f"{text} is not a likely time")
    if len(text) == len("2030-01-31T09:30:00.000000Z") and text.endswith("Z"):
        return text
    return (moment.astimezone(UTC) if moment.tzinfo else moment).strftime(TIME_FORMAT)


def key_of(task: Json) -> str:
    return str(task["data"].get(KEY) or "")


def is_marker(annotation: Json) -> bool:
    """Tell whether `push` made this skip, to keep a task from someone who has judged its text."""
    is_skip = annotation.get("was_cancelled") and not annotation["result"]
    return bool(is_skip) and annotation.get("lead_time") == 0


def count_drafts(task: Json) -> int:
    """Count a task's drafts. An export lists them, but the API only says whether there is one."""
    return len(task.get("drafts") or ()) or int(bool(task.get("draft_exists")))


def _respell(label: str, meanings: Mapping[str, str]) -> str:
    return next((meanings[one] for one in meanings if label_key(one) == label_key(label)), label)


def _parse_annotation(raw: Json, meanings: Mapping[str, str]) -> Annotation:
    """Read an annotation. Text and choices from controls that were added by hand go in its note."""
    user, email, editor, parts, problem = parse_submission(raw)
    origin = f"{strip_float_suffix(raw['id'])}/{user}/{parse_time(raw['created_at'])}"
    labels, ticked, lines = list[str](), list[str](), list[str]()
    for name, _, value in parts:
        if isinstance(value, list):
            (labels if name == "label" else ticked).extend(map(str, value))
        else:
            lines.append(str(value))
    lines += [f"[{choice}]" for choice in ticked if choice not in FLAGS]
    # A spreadsheet may have changed the letter case in a flat export, or 1 to 1.0.
    labels = [meanings.get(name) or _respell(name, meanings) for name in labels]
    label, flags = next(iter(labels), None), [flag for flag in FLAGS if flag in ticked]
    note = "\n".join(map(str, lines)).strip() or None

    if len(labels) > 1 or label not in (None, *meanings):
        problem = problem or "unknown_label"
    problem = problem or (None if label or flags else "empty")
    time = parse_time(raw["updated_at"])
    return Annotation(raw, user, email, editor, origin, time, label, flags, note, problem)


def parse_tasks(view: RoundView, raw_tasks: Sequence[Json]) -> list[StudioTask]:
    """Return the tasks that belong to the round, each with its annotations, oldest first."""
    # Where an item's text is not known, neither is the order in which its options were shown.
    any_label = {} if view.about["shuffled"] else {label: label for label in view.state.labels}
    meanings = dict.fromkeys(view.items["key"].tolist(), any_label) | view.meanings
    tasks = []
    for raw in raw_tasks:
        if labels := meanings.get(key := key_of(raw)):
            found = (
                _parse_annotation(one, labels)
                for one in raw["annotations"] or ()
                if not is_marker(one)
            )
            annotations = sorted(found, key=lambda one: one.time)
            created, updated = (
                parse_time(raw[name]) if "created_at" in raw else None
                for name in ("created_at", "updated_at")
            )
            state = (raw.get("id"), raw.get("overlap"), bool(raw.get("is_labeled")))
            tasks.append(StudioTask(key, annotations, count_drafts(raw), created, updated, *state))
    return tasks


def find_stranded(view: RoundView, tasks: Sequence[StudioTask]) -> dict[str, list[int]]:
    """Map the key of each task that is full but lacks votes to its surplus annotations' ids."""
    record = view.state.record
    # An annotation that was pulled before someone overwrote it is still its author's vote.
    pulled = set(record.live(record.judgments_of(view.name))["origin"].dropna())
    stranded = {}
    for task in tasks:
        taken = [one for one in task.annotations if one.problem != "skipped"]
        votes = {
            one.user: one
            for one in taken
            if not one.problem or (one.problem == "overwritten" and one.origin in pulled)
        }
        if len(votes) < (task.places or 0) <= len(taken):
            stranded[task.key] = [one.raw["id"] for one in taken if votes.get(one.user) is not one]
    return stranded
