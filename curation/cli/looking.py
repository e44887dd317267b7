"""Commands that show a workspace."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import curation
from curation.cli import options as opt
from curation.cli.options import commas, place
from curation.cli.printing import terminal
from curation.messages import count

app = typer.Typer()


@app.command()
def status(json: opt.Json = False) -> None:
    """The workspace at a glance, and the next step."""
    from curation.pipeline import overview

    view = overview(place.folder)
    if json:
        return terminal.print_json(view.sources)
    if view.sources.empty:
        terminal.say(f"There are no items in {place.folder.resolve()} yet.")
        return terminal.next_step("run", "the five corpora; or `add items FILE`, or `demo`")
    terminal.show_rows(view.sources, ["source", "items", "votes", "released", "statuses"])
    if left_out := int(view.sources["left_out_votes"].sum()):
        terminal.say(
            f"{count(left_out, 'vote')} left out: simulated, or excluded in curation.toml."
        )
    if not view.up_to_date:
        since = f"There are changes since {view.latest}." if view.latest else "Nothing is released."
        terminal.say(since)
        return terminal.next_step("release")
    terminal.say(f"Release {view.latest} is up to date.")
    terminal.next_step("export items --out items.xlsx", "then `add votes` or `decide`")


@app.command()
def show(
    item: Annotated[str, typer.Argument(metavar="ID", help="An item's id, or its utterance.")],
    json: opt.Json = False,
) -> None:
    """One item's whole history."""
    history = terminal.jsonable(curation.show(item, workspace=place.folder))
    row = history.pop("item")
    if json:
        return terminal.print_json(row | history)
    options = (f"{name}. {text}" for name, text in zip("abcd", row["options"] or (), strict=False))
    shown = row | {"options": "\n".join(options), "source's label": row["label"]}
    shown["from"] = f"{row['meta']['file']}, row {row['meta']['row']}"
    parts = ["context", "question", "utterance", "hypothesis", "options", "source's label"]
    parts += ["status", "released_label", "reason", "split", "subset", "from"]
    lines = [(name.replace("_", " "), shown[name]) for name in parts if shown[name]]
    terminal.table(["", ""], lines, row["id"])
    for vote in history["judgments"]:
        vote["round"] = (vote["round"] or "upstream") + " (simulated)" * vote["simulated"]
    tables = {
        "judgments": ["round", "annotator", "label", "raw_label", "flags", "note", "counted"],
        "decisions": ["time", "verdict", "by", "why", *parts[:5], "undone", "stands"],
        "findings": ["check", "reason"],
        "twins": ["id", "split", "label", "status"],
    }
    for name, columns in tables.items():
        filled = [c for c in columns if any(r[c] not in (None, []) for r in history[name])]
        terminal.show_rows(history[name], filled, name.capitalize())
    terminal.next_step(f"decide {shlex.quote(row['id'])} --label LABEL", "if you disagree")


@app.command()
def export(
    table: Annotated[
        str, typer.Argument(metavar="TABLE", help="items, judgments, decisions or findings.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help=".csv, .tsv, .xlsx, .json, .jsonl or .parquet.")
    ],
    sources: opt.Sources = None,
    json: opt.Json = False,
) -> None:
    """Write a table out."""
    rows = len(curation.export(table, out, source=commas(sources), workspace=place.folder))
    if json:
        return terminal.print_json({"table": table, "rows": rows, "out": out})
    terminal.say(f"Wrote {count(rows, 'row')} to {out}.")
    terminal.next_step("show ID", "look at one of them")
