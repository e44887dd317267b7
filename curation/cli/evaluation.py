"""Commands that score models on a release."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import curation
from curation.cli import completion
from curation.cli import options as opt
from curation.cli.options import parse_commas, parse_pairs, target
from curation.cli.printing import terminal

app = typer.Typer()
Version = Annotated[
    str,
    typer.Argument(
        metavar="VERSION",
        help="A version, latest, a folder, or ORG/NAME@VERSION.",
        autocompletion=completion.versions,
    ),
]
Source = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="By default, the release's first.", autocompletion=completion.sources
    ),
]
Limit = Annotated[int | None, typer.Option(metavar="N", help="A seeded sample of the items.")]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="A hosted model's address.")]
Yes = Annotated[bool, typer.Option("--yes", help="Make hosted calls without asking.")]
_DETAILS = {
    "original": "all answered items, imported labels",
    "kept": "released items, imported labels",
    "cleaned": "released items, released labels",
    "from_dropping": "change from dropping items",
    "from_relabelling": "change from relabelling",
    "completion_accuracy": "answers that could be read",
    "majority_baseline": "always the commonest label",
    "human": "people's votes, where there are any",
    "over_human": "the model less people, on those items",
}


def asking(yes: bool) -> Callable[[str], bool] | None:
    """How a hosted run is agreed to. With nobody at the terminal, it is not."""
    return None if yes else lambda _: sys.stdin.isatty() and terminal.confirm("Go ahead?")


def _print_scores(rows: list[dict[str, Any]]) -> None:
    for row in rows:
        spread = row["across_prompts"]["cleaned"]
        row["prompts"] = spread and f"{spread['mean']:.3f} ± {spread['deviation']:.3f}"
        row["rank"] = f"{row['rank_original']} → {row['rank_cleaned']}"
    if len(rows) == 1 or "mode" in rows[0]:
        for row in rows:
            lines = [(name, meaning, row[name]) for name, meaning in _DETAILS.items()]
            lines.append(("prompts", "cleaned: mean and deviation", row["prompts"]))
            terminal.table(
                ["", "", ""], lines, f"{row['model']} on {row['source']}: {row['setting']}"
            )
        for part in ("prompt", "group", "class", "subset", "type"):
            if len(rows[0][f"by_{part}"]) > 1:
                title = f"By {part}" + f" ({rows[0].get('variant')})" * (len(rows) > 1)
                terminal.show_rows(
                    rows[0][f"by_{part}"], ["name", "items", "original", "cleaned"], title
                )
    else:
        columns = ["model", "source", "original", "kept", "cleaned", "prompts", "rank"]
        terminal.show_rows(rows, columns)
        moved = any(row["ranking_changed"] for row in rows)
        terminal.say(f"Cleaning {'changes' if moved else 'does not change'} the models' ranking.")
    terminal.say(
        f"Release {rows[0]['version']} ({rows[0]['release_checksum'][:12]}), 95% intervals."
    )


@app.command()
def score(
    version: Version,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Answers, or a harness sample log.")],
    model: opt.Model = None,
    prompt: opt.Prompt = None,
    source: opt.Source = None,
    columns: opt.Columns = None,
    labels: opt.Meanings = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Score answers made anywhere, on the original and the cleaned labels."""
    result = curation.score(
        version,
        file,
        model=model,
        prompt=prompt,
        source=source,
        columns=parse_pairs(columns),
        labels=parse_pairs(labels),
        sheet=sheet,
        encoding=encoding,
        seed=seed,
        out=out,
        workspace=target.folder,
    )
    if json:
        return terminal.print_json(result)
    _print_scores(terminal.jsonable(result))
    terminal.next_step("report", "plots and breakdowns; --json has every figure")


@app.command("eval")
def eval_(
    version: Version,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="A Hugging Face name or folder, or PROVIDER:NAME.")
    ],
    source: Source = None,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="By default, test.")] = None,
    mode: Annotated[
        str | None,
        typer.Option(
            help="likelihood, completion, structured, reasoning, classifier, cancel or continue."
        ),
    ] = None,
    templates: Annotated[
        list[str] | None,
        typer.Option(
            "--template",
            metavar="NAME",
            help="0 to 5, structured, natural, or a file. May be repeated.",
        ),
    ] = None,
    wording: Annotated[str, typer.Option(help="original or modified.")] = "original",
    shots: Annotated[int, typer.Option(metavar="N", help="Examples in each prompt.")] = 0,
    keys: Annotated[
        list[str] | None,
        typer.Option("--key", metavar="NAME", help="A JSON key for structured output."),
    ] = None,
    yes_no: Annotated[
        bool, typer.Option("--yes-no", help="Only items labelled yes or no.")
    ] = False,
    limit: Limit = None,
    seed: opt.Seed = 0,
    max_tokens: Annotated[int | None, typer.Option(metavar="N", help="The longest reply.")] = None,
    base_url: BaseUrl = None,
    concurrency: Annotated[int, typer.Option(metavar="N", help="Hosted calls at once.")] = 4,
    per_minute: Annotated[
        float | None, typer.Option(metavar="N", help="The most hosted calls a minute.")
    ] = None,
    no_temperature: Annotated[
        bool, typer.Option("--no-temperature", help="For a model that refuses temperature 0.")
    ] = False,
    yes: Yes = False,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Run a local or hosted model on a release, and score it."""
    result = curation.run_eval(
        version,
        model,
        source=source,
        split=split,
        mode=mode,
        templates=parse_commas(templates),
        wording=wording,
        shots=shots,
        keys=parse_commas(keys),
        yes_no=yes_no,
        limit=limit,
        seed=seed,
        max_tokens=max_tokens,
        base_url=base_url,
        concurrency=concurrency,
        per_minute=per_minute,
        temperature=None if no_temperature else 0.0,
        confirm=asking(yes),
        out=out,
        workspace=target.folder,
    )
    if json:
        return terminal.print_json(result)
    rows = terminal.jsonable(result)
    if "cleaned" in rows[0]:
        _print_scores(rows)
    else:
        figures = [
            (name, part)
            for name, part in rows[0].items()
            if name == "items" or isinstance(part, dict)
        ]
        terminal.table(["", ""], figures, f"{model} on {rows[0]['source']}: {rows[0]['setting']}")
    terminal.say(f"Each item's result is in {rows[0]['answers_file']}.")
    terminal.next_step("report", "plots and breakdowns; `flag` weighs the answers too")
