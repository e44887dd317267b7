"""Commands that measure annotators."""

from typing import Annotated

import typer

import curation
from curation.cli import options as opt
from curation.cli.options import commas, place
from curation.cli.printing import terminal

app = typer.Typer()


@app.command()
def agree(
    source: opt.Source = None,
    round_: opt.Round = None,
    scale: Annotated[str, typer.Option(help="task, or raw for upstream's finer scale.")] = "task",
    level: Annotated[str, typer.Option(help="nominal, ordinal, interval or ratio.")] = "nominal",
    labels: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Every label, lowest first.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """How well the annotators agree."""
    from curation.stats.estimate import Estimate

    result = curation.agree(
        source=source,
        round=round_,
        scale=scale,
        level=level,
        labels=commas(labels),
        workspace=place.folder,
    )
    if json:
        return terminal.print_json(result)
    rows = [row | {"alpha": Estimate(**row["alpha"]).text()} for row in terminal.jsonable(result)]
    terminal.show_rows(rows, ["name", "items", "votes", "annotators", "alpha"])
    terminal.next_step("release")
