"""Commands that probe what a score means."""

from pathlib import Path
from typing import Annotated

import typer

import curation
from curation.cli import options as opt
from curation.cli.evaluation import BaseUrl, Limit, Source, Version, Yes, asking
from curation.cli.options import parse_commas, target
from curation.cli.printing import terminal
from curation.core.messages import count

app = typer.Typer()


@app.command()
def contrast(
    version: Version,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="An NLI classifier to score.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the first of sentence pairs.")
    ] = None,
    subsets: Annotated[
        list[str] | None, typer.Option("--subset", metavar="NAME", help="Only this subset.")
    ] = None,
    transforms: Annotated[
        list[str] | None,
        typer.Option("--transform", metavar="NAME", help="POSS, NAMES, 1ST-HALF or RNDMZ."),
    ] = None,
    rule: Annotated[str, typer.Option(help="How NAMES sets labels: strict or paper.")] = "strict",
    as_published: Annotated[
        bool, typer.Option("--as-published", help="Every imported row, not only released ones.")
    ] = False,
    sample: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Write only a sample of the derived rows."),
    ] = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Derive contrast sets, and find the cues that give labels away."""
    found = curation.contrast(
        version,
        model,
        source=source,
        subsets=parse_commas(subsets),
        transforms=parse_commas(transforms),
        rule=rule,
        as_published=as_published,
        sample=sample,
        seed=seed,
        out=out,
        workspace=target.folder,
    )
    if json:
        parts = {name: part for name, part in vars(found).items() if name != "derived"}
        return terminal.print_json(parts | {"derived_rows": len(found.derived)})
    scores, cues = (
        (["before", "after", "change"], ["accuracy_with", "accuracy_without"])
        if model
        else ([], [])
    )
    terminal.show_rows(
        found.transforms, ["transform", "subset", "changed", "unchanged", "doubtful", *scores]
    )
    terminal.show_rows(
        found.implicatures, ["subset", "items", "logical", "pragmatic", "neither"], "Implicatures"
    )
    overall = [row for row in terminal.jsonable(found.cues) if row["subset"] == "all"]
    terminal.show_rows(
        overall, ["cue", "support", "labels_with", *cues], "Cues (--json has each subset)"
    )
    terminal.show_rows(
        found.words.head(10),
        ["word", "part", "label", "items", "share", "usual"],
        "Words that give a label away",
    )
    if baseline := found.baseline:
        seen, usual = (terminal.cell(baseline[name]) for name in ("accuracy", "majority"))
        terminal.say(f"Seeing only the {baseline['sees']}, a linear model scores {seen}.")
        terminal.say(f"Always giving the commonest label scores {usual}.")
    if out:
        terminal.say(f"Wrote {count(len(found.derived), 'rule-labelled row')} to {out}.")
        return terminal.next_step(
            f"add items {out} --source NAME", "to have people check them in a round"
        )
    terminal.next_step("report" if model else f"contrast {version} --model NAME")


@app.command()
def pragmatics(
    metric: Annotated[
        str, typer.Argument(metavar="METRIC", help="naturalness, ssm, prc, irr or psi.")
    ],
    model: Annotated[
        str, typer.Option(metavar="NAME", help="As for eval; an embedding model for ssm.")
    ],
    table: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own probes, in place of the bundled ones."),
    ] = None,
    version: Annotated[
        str | None,
        typer.Option("--release", metavar="VERSION", help="A release's items, in their place."),
    ] = None,
    source: Source = None,
    change: Annotated[
        str | None, typer.Option(help="noise or ambiguity for irr; scramble or nonsense for psi.")
    ] = None,
    limit: Limit = None,
    seed: opt.Seed = 0,
    base_url: BaseUrl = None,
    yes: Yes = False,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Measure one of five pragmatic metrics, by language."""
    found = curation.pragmatics(
        metric,
        model,
        table=table,
        version=version,
        source=source,
        change=change,
        limit=limit,
        seed=seed,
        base_url=base_url,
        confirm=asking(yes),
        out=out,
        workspace=target.folder,
    )
    if json:
        return terminal.print_json(found)
    rows = terminal.jsonable(found.summary)
    figures = [
        name
        for name, part in rows[0].items()
        if isinstance(part, dict) or name in ("total_errors", "unchanged")
    ]
    terminal.show_rows(
        rows, ["language", "items", *figures], f"{metric} of {model}, on {rows[0]['source']}"
    )
    terminal.next_step("report", "" if out else "--out FILE writes each probe's result")
