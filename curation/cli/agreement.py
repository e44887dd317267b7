"""Commands that measure annotators."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import curation
from curation.cli import options as opt
from curation.cli.options import parse_commas, parse_pairs, target
from curation.cli.printing import terminal
from curation.core.messages import count

if TYPE_CHECKING:
    from curation.dataset.votes.read_ratings import FileOptions

app = typer.Typer()
Votes = Annotated[
    Path | None, typer.Argument(metavar="[FILE]", help="Any table of votes; else the workspace.")
]
Level = Annotated[str, typer.Option(help="nominal, ordinal, interval or ratio.")]
Labels = Annotated[str | None, typer.Option(metavar="A,B,...", help="Every label, lowest first.")]
Missing = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="What else marks a missing vote, such as -99.")
]
Layout = Annotated[
    str | None, typer.Option(help="long, wide, joined, counts or transposed. By default, detected.")
]
_SHOWN = 5


def _reading(context: typer.Context) -> "FileOptions":
    given = context.params
    return {
        "layout": given["layout"],
        "annotators": parse_commas(given["annotators"]),
        "columns": parse_pairs(given["columns"]),
        "labels": parse_commas(given["labels"]),
        "missing": parse_commas(given["missing"]),
        "sheet": given["sheet"],
        "encoding": given["encoding"],
    }


def _with_file(command: str, file: Path | None) -> str:
    return command if file is None else f"{command} {shlex.quote(str(file))}"


@app.command()
def agree(
    context: typer.Context,
    file: Votes = None,
    source: opt.Source = None,
    subset: Annotated[str | None, typer.Option(metavar="NAME", help="Only this subset.")] = None,
    round_: opt.Round = None,
    scale: Annotated[str, typer.Option(help="task, or raw for upstream's finer scale.")] = "task",
    level: Level = "nominal",
    weights: Annotated[
        str | None, typer.Option(help="linear, quadratic or ratio, for weighted kappa and AC2.")
    ] = None,
    labels: Labels = None,
    layout: Layout = None,
    annotators: opt.Annotators = None,
    columns: opt.Columns = None,
    missing: Missing = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    resamples: Annotated[int, typer.Option(metavar="N", help="Behind each interval.")] = 1000,
    seed: opt.Seed = 0,
    most_pairs: Annotated[
        int, typer.Option("--pairs", metavar="N", help="The most pairs to give Cohen's kappa for.")
    ] = 50,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """How well the annotators agree, with 95% intervals."""
    result = curation.agree(
        file,
        source=source,
        subset=subset,
        round=round_,
        scale=scale,
        level=level,
        weights=weights,
        resamples=resamples,
        seed=seed,
        pairs=most_pairs,
        out=out,
        workspace=target.folder,
        **_reading(context),
    )
    if json:
        return terminal.print_json(result)
    rows = terminal.jsonable(result)
    if len(rows) > 1:
        terminal.show_rows(
            rows, ["name", "items", "votes", "annotators", "alpha", "percent_agreement"]
        )
    if len(rows) == 1 or source or round_:
        _print_details(rows[0])
        return terminal.next_step(_with_file("annotators", file), "who needs a look")
    for row in rows:
        if row["votes"]:
            terminal.say(f"{row['name']}: {row['sentence']}")
    terminal.next_step(f"agree --source {rows[0]['source']}", "every coefficient, and the details")


def _print_details(row: dict[str, Any]) -> None:
    from curation.agreement.summary import COEFFICIENTS

    if "read_as" in row:
        terminal.say(f"Read as: {row['read_as']}.")
    people = f", {count(row['annotators'], 'annotator')}" if row["annotators"] else ""
    how = {"alpha": row["level"], "weighted_kappa": row["weights"], "gwet_ac2": row["weights"]}
    terminal.table(
        ["coefficient", "value [95% interval]"],
        [
            (title + (f" ({how[name]})" if name in how else ""), row[name])
            for name, title in COEFFICIENTS.items()
            if row[name]["value"] is not None or name == "alpha"
        ],
        f"{row['name']}: {count(row['items'], 'item')}, {count(row['votes'], 'vote')}{people}",
    )
    terminal.show_rows(row["labels"], ["label", "votes", "alpha"], "Each label against the rest")
    terminal.show_rows(row["flags"], ["flag", "offered", "set", "alpha"], "Flags")
    if len(row["labels"]) > 2:
        terminal.show_rows(row["confusions"][:_SHOWN], ["labels", "share"], "Most confused")
    terminal.show_rows(row["disputed"][:_SHOWN], ["item", "votes"], "Most disputed")
    if row["annotators"] != 2:
        kappas = ["cohen_kappa", "weighted_kappa"] if row["weights"] else ["cohen_kappa"]
        title = "The pairs who share most items (--json has more)"
        terminal.show_rows(row["pairs"][:10], ["annotators", "items", *kappas], title)
    if row.get("simulated_votes"):
        terminal.say(f"{count(row['simulated_votes'], 'vote')} here: simulated, not people's work.")
    terminal.say(row["sentence"], "bold")


@app.command()
def annotators(
    context: typer.Context,
    file: Votes = None,
    source: opt.Source = None,
    round_: opt.Round = None,
    level: Level = "nominal",
    labels: Labels = None,
    layout: Layout = None,
    annotators: opt.Annotators = None,
    columns: opt.Columns = None,
    missing: Missing = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Who agrees with the others, and who needs a look."""
    from curation.agreement.annotators import ENOUGH_VOTES

    result = curation.annotators(
        file,
        source=source,
        round=round_,
        level=level,
        out=out,
        workspace=target.folder,
        **_reading(context),
    )
    if json:
        return terminal.print_json(result)
    if "read_as" in result:
        terminal.say(f"Read as: {result['read_as'].iloc[0]}.")
    wanted = [
        "annotator",
        "votes",
        "agreement",
        "alpha_without",
        "bias_label",
        "bias",
        "median_seconds",
    ]
    for name, rows in result.groupby("name", sort=False):
        alpha = terminal.cell(float(rows["alpha"].iloc[0])) or "undefined"
        title = f"{name}: alpha {alpha} with everyone"
        title += f"; 40 of {len(rows):,} annotators (--out has all)" * (len(rows) > 40)
        terminal.show_rows(rows.head(40), [c for c in wanted if rows[c].notna().any()], title)
    doubted = result[result["needs_look"]]
    terminal.show_rows(doubted, ["annotator", "evidence"], "Needs a look")
    if doubted.empty:
        terminal.say(f"Nobody stands out. It takes {ENOUGH_VOTES} votes beside two others to tell.")
    if file is None:
        return terminal.next_step("agree", "exclude_annotators in curation.toml leaves someone out")
    terminal.next_step(f"{_with_file('consensus', file)} --out labels.csv")


@app.command()
def consensus(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Any table of votes.")],
    method: Annotated[
        str | None, typer.Option(help="dawid-skene (the default), mace or majority.")
    ] = None,
    labels: Labels = None,
    layout: Layout = None,
    annotators: opt.Annotators = None,
    columns: opt.Columns = None,
    missing: Missing = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """One label for each item, with a confidence."""
    result = curation.consensus(file, method=method, out=out, **_reading(context))
    if json:
        return terminal.print_json(result)
    terminal.say(f"Read as: {result.attrs['read_as']}.")
    terminal.show_rows(result.nsmallest(10, "confidence"), [*result.columns], "Least sure")
    written = f", in {out}" if out else "; --out FILE writes them"
    terminal.say(f"{count(len(result), 'item')} labelled by {result.attrs['method']}{written}.")
    terminal.next_step(_with_file("agree", file), "how far the votes can be trusted")
