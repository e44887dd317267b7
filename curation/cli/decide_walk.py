"""`curate decide` with no item: walk a queue, with a key for each verdict and an item a screen."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from string import ascii_lowercase

import typer
from rich.console import Console
from rich.text import Text

from curation.annotation.sound_text import CorruptTextError
from curation.cli import terminal
from curation.cli.options import target
from curation.core.messages import count
from curation.core.schema import TEXT_FIELDS
from curation.core.tasks.prompts import lettered_options
from curation.core.text import escape_controls
from curation.workflows.review.queues import Filters
from curation.workflows.review.session import ChangedError, Session
from curation.workflows.review.views import Json
from curation.workspace import open_workspace

_EXCLUSIONS = {"i": "no_implicature", "x": "broken"}
_OF_THE_TEXT = ("corrupt_text", "damaged_text")
_MOVES = {"s": "skip", "u": "undo the last", "q": "quit"}
_LABEL_KEYS = [key for key in f"123456789{ascii_lowercase}" if key not in _EXCLUSIONS | _MOVES]
_EVIDENCE_LINES = 5
"""How many lines a long context leaves for the label and the votes."""


def _key(allowed: list[str]) -> str:
    while True:
        try:
            key = typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1) or "q"
        except (EOFError, KeyboardInterrupt):
            return "q"
        if key.lower() in allowed:
            return key.lower()


def _evidence(item: Json) -> Iterator[str]:
    yield f"Source's label: {item['label'] or 'none'} ({item['status']}). {item['outcome']}"
    yield f"Votes: {item['votes'] or 'none'}"
    for vote in item["judgments"]:
        if vote["note"] or vote["flags"]:
            answer = ", ".join(filter(None, [vote["label"], *vote["flags"]]))
            yield f"{vote['annotator'] or 'unnamed'}: {answer}. {vote['note'] or ''}"
    yield from (f"{one['check']}: {one['reason']}" for one in item["findings"])
    if any(found["check"] in _OF_THE_TEXT for found in item["findings"]):
        fix = target.command(f"decide {shlex.quote(item['id'])} --label LABEL --utterance TEXT")
        yield f"To correct its text, skip it and run: {fix}  (or --question and so on)"
    for one in item["other_work"]:
        text = " / ".join(filter(None, map(one.get, TEXT_FIELDS)))
        result = f"{one['label'] or one['status']}; {one['votes']}"
        yield f"Its {one['kind']}, {one['id']}: {text} ({result})"
    yield from (f"Twin {one['id']}: {one['label'] or 'no label'}" for one in item["twins"])
    yield from (
        f"Decided {one['verdict']} by {one['by']}" for one in item["decisions"] if one["stands"]
    )
    yield from (f"Model {one['model']}: {one['label']}" for one in item["predictions"])


def screen(item: Json, heading: str, keys: str, width: int, height: int) -> list[str]:
    """Lay an item out. What does not fit is cut from the evidence, and from a context's start."""

    def wrapped(*texts: str) -> list[str]:
        plain = Text("\n".join(map(escape_controls, "\n".join(texts).splitlines())))
        return [line.plain.rstrip() for line in plain.wrap(Console(), width)] if any(texts) else []

    shown = item | (item["corrected"] or {})
    shown["options"] = shown["options"] and "\n" + lettered_options(shown["options"])
    parts = {
        name: wrapped(f"{title}: {shown[name]}") for name, title in item["fields"] if shown[name]
    }
    context, text = parts.pop("context", []), [line for part in parts.values() for line in part]
    top, bottom, evidence = wrapped(heading), wrapped(keys), wrapped(*_evidence(item))
    more = f"… `curate show {item['id']}` has the rest."[:width]
    room = height - len(top) - len(bottom) - 3
    if len(text) > (fits := max(room - _EVIDENCE_LINES + 1, 2)):
        text = [*text[: fits - 1], more]
    room -= len(text)
    if len(context) > (fits := max(room - min(len(evidence), _EVIDENCE_LINES), 1)):
        context = ["…", *context[len(context) - fits + 1 :]]
    if len(evidence) > (fits := max(room - len(context), 1)):
        evidence = [*evidence[: fits - 1], more]
    return [*top, *context, *text, "", *evidence, "", *bottom]


def walk(filters: Filters, by: str | None) -> None:
    session = Session(open_workspace(target.folder), by, learns=filters.queue != "open")
    state, places = session.ranking.state, session.select(filters)
    texts = state.items.take(places).drop_duplicates(["source", "text_hash"])
    queue, at, said = texts["id"].tolist(), 0, ""
    decided: list[int] = []
    while at < len(queue):
        session.refresh()
        item = session.item(queue[at])
        labels = (label["name"] for label in item["labels"])
        verdicts = dict(zip(_LABEL_KEYS, labels, strict=False)) | _EXCLUSIONS
        keys = "  ".join(f"[{key}] {name}" for key, name in (verdicts | _MOVES).items())
        heading = f"{said}── {at + 1:,} of {len(queue):,}: {item['id']}. {item['why_open'] or ''}"
        Console().clear()
        for line in screen(item, heading, keys, *shutil.get_terminal_size()):
            terminal.say(line, "bold" if line.startswith(("──", "[")) else "")
        if (key := _key([*verdicts, "s", "q", *("u" if decided else "")])) == "q":
            said = ""
            break
        try:
            if key == "u":
                session.undo(session.tab.actions[-1].number)
                at = decided.pop()
                said = f"Undone: {queue[at]}.\n"
                continue
            said = ""
            if key in verdicts:
                written = session.decide([item["id"]], item["version"], verdicts[key])
                decided += [at] if written else []
                said = (
                    f"Saved: {verdicts[key]}.\n" if written else f"It is {verdicts[key]} already.\n"
                )
            at += 1
        except (ChangedError, CorruptTextError) as error:
            said = f"Nothing was saved. {error}\n"
    terminal.say(
        f"{said.replace(chr(10), ' ')}{count(len(decided), 'decision')} saved; "
        f"{len(queue) - len(decided):,} still open."
    )
    terminal.next_step("release")
