"""Commands that make releases."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curation
from curation.cli import options as opt
from curation.cli.options import place
from curation.cli.printing import terminal

if TYPE_CHECKING:
    from curation.release.build import Release

app = typer.Typer()


def _print_release(made: "Release", json: bool, then: tuple[str, str]) -> None:
    if json:
        about = {"version": made.version, "path": made.path, "created": made.created}
        about |= {"report": made.report} if made.report else {}
        return terminal.print_json(about | {"sources": made.counts})
    terminal.show_rows(made.counts, ["source", "imported", "votes", "released", "statuses"])
    if made.created:
        terminal.say(f"Released {made.version}: {made.path}", "bold")
    else:
        terminal.say(f"Nothing has changed since {made.version}, so no release was made.")
    terminal.say(
        f'In Python: load_dataset("{made.path}", "{next(iter(made.manifest["configs"]))}")'
    )
    if made.report:
        terminal.say(f"Report: {made.report}")
    terminal.next_step(*then)


@app.command()
def demo(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="A new folder for the demo's workspace.")
    ] = Path("curate-demo"),
    json: opt.Json = False,
) -> None:
    """The whole pipeline on a bundled sample, offline."""
    from curation.messages import notice

    place.folder = place.folder / folder
    made = curation.demo(place.folder)
    about = "The sample is model-labelled, and its votes and decisions are simulated."
    (notice if json else terminal.say)(about)
    _print_release(made, json, ("show demo_answers:15", "see why a label changed"))


@app.command()
def run(sources: opt.Corpora = None, from_: opt.From = None, json: opt.Json = False) -> None:
    """Import the corpora, rank their items, release them and write the report."""
    made = curation.run(sources or (), from_=from_, workspace=place.folder)
    _print_release(made, json, ("flag", "see the most suspect items"))


@app.command()
def release(
    version: Annotated[
        str | None, typer.Argument(metavar="[VERSION]", help="By default, the next one.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """Build a versioned, cleaned data set in data/curated/."""
    made = curation.make_release(version, workspace=place.folder)
    _print_release(made, json, ("status", ""))
