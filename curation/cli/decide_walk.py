"""`curate decide` with no arguments: walk the open queue, a key for each verdict."""

import shlex
import sys
from string import ascii_lowercase

import typer

import curation
from curation.cli import terminal
from curation.cli.inspect import print_history
from curation.cli.options import target
from curation.core.messages import count
from curation.workflows.show import history_of, stored_ranking

_EXCLUSIONS = {"i": "no_implicature", "x": "broken"}
_OF_THE_TEXT = ("corrupt_text", "damaged_text")
_MOVES = {"s": "skip", "u": "undo the last", "q": "quit"}
_LABEL_KEYS = [key for key in f"123456789{ascii_lowercase}" if key not in _EXCLUSIONS | _MOVES]


def _key(allowed: list[str]) -> str:
    while True:
        try:
            key = typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1) or "q"
        except (EOFError, KeyboardInterrupt):
            return "q"
        if key.lower() in allowed:
            return key.lower()


def walk(source: str | None, by: str | None) -> None:
    queue = curation.open_items(source=source, workspace=target.folder)
    # A decision changes no other text's history, and an undo brings back the one that is here.
    ranking = stored_ranking(target.folder)
    decided: list[int] = []
    at = 0
    while at < len(queue):
        item = queue["id"][at]
        history = terminal.jsonable(history_of(ranking, item))
        terminal.say(f"── {at + 1:,} of {len(queue):,}. {queue['why'][at]}", "cyan")
        print_history(history)
        if any(found["check"] in _OF_THE_TEXT for found in history["findings"]):
            fix = target.command(f"decide {shlex.quote(item)} --label LABEL --utterance TEXT")
            terminal.say(f"To correct its text, skip it and run: {fix}  (or --question and so on)")
        scheme = ranking.state.tasks[history["item"]["source"]].scheme
        labels = scheme.labels_for(history["item"]["options"])
        verdicts = dict(zip(_LABEL_KEYS, labels, strict=False)) | _EXCLUSIONS
        terminal.say(
            "   ".join(f"[{key}] {name}" for key, name in (verdicts | _MOVES).items()), "bold"
        )
        key = _key([*verdicts, "s", "q", *("u" if decided else "")])
        if key == "q":
            break
        if key == "u":
            at = decided.pop()
            curation.decide(queue["id"][at], undo=True, workspace=target.folder)
            terminal.say(f"Undone: {queue['id'][at]}.", "green")
            continue
        if key in verdicts:
            saved = curation.decide(item, verdicts[key], by=by, workspace=target.folder)
            if not saved["changed"].iloc[0]:  # It has been decided so since the walk began.
                terminal.say(f"It is {verdicts[key]} already.")
                at += 1
                continue
            decided.append(at)
            terminal.say(f"Saved: {verdicts[key]}.", "green")
        at += 1
    terminal.say(
        f"{count(len(decided), 'decision')} saved; {len(queue) - len(decided):,} still open."
    )
    terminal.next_step("release")
