"""Commands that measure annotators."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import curation
from curation.cli import options as opt
from curation.cli import terminal
from curation.cli.call import call
from curation.cli.options import argument, listed, option, parse_columns
from curation.core.messages import count

app = typer.Typer()
Votes = Annotated[Path | None, argument("[FILE]", "Any table of votes. By default, the workspace.")]
_LEVELS = "nominal, ordinal, interval, ratio or set."
Level = Annotated[str, option("--level", _LEVELS)]
Labels = Annotated[list[str] | None, listed("--labels A,B,...", "Every label, lowest first.")]
Missing = Annotated[list[str] | None, listed("--missing A,B,...", "Marks of no vote, as in -99.")]
_SHOWN = 5


def _parsed(options: dict[str, Any]) -> dict[str, Any]:
    """Return a command's options, with `--column` as a mapping."""
    return options | {"columns": parse_columns(options["columns"])}


def _with_file(command: str, file: Path | None) -> str:
    return command if file is None else f"{command} {shlex.quote(str(file))}"


@app.command()
def agree(
    file: Votes = None,
    source: opt.Source = None,
    set_: opt.Set = None,
    subset: Annotated[str | None, option("--subset NAME", "Only this subset.")] = None,
    round: opt.Round = None,
    scale: Annotated[str, option("--scale", "task, or raw for upstream's finer scale.")] = "task",
    level: Annotated[str | None, option("--level", _LEVELS)] = None,
    weights: Annotated[
        str | None, option("--weights", "linear, quadratic or ratio, for weighted kappa and AC2.")
    ] = None,
    labels: Labels = None,
    layout: opt.Layout = None,
    annotators: opt.Annotators = None,
    columns: opt.Columns = None,
    ignore: opt.Ignore = None,
    missing: Missing = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    resamples: Annotated[int, option("--resamples N", "Resamples for each interval.")] = 1000,
    seed: opt.Seed = 0,
    pairs: Annotated[int, option("--pairs N", "The most pairs to give Cohen's kappa for.")] = 50,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Measure how well the annotators agree, with 95% intervals."""
    rows = terminal.jsonable(call(curation.agree, _parsed(locals()), brief=not json))
    if len(rows) > 1:
        terminal.show_rows(
            rows,
            [
                "name",
                *(["of"] if any(row["of"] for row in rows) else []),
                "items",
                "votes",
                "annotators",
                "alpha",
                "percent_agreement",
            ],
        )
    if len(rows) == 1 or source or set_ or round:
        _print_details(rows[0])
        return terminal.next_step(_with_file("annotators", file), "who needs a look")
    for row in rows:
        if row["votes"] or row["votes_from"] == "rounds":
            terminal.say(f"{row['name']}: {row['sentence']}")
    terminal.next_step(f"agree --source {rows[0]['source']}", "every coefficient, and the details")


def _print_details(row: dict[str, Any]) -> None:
    from curation.agreement.summary import COEFFICIENTS, ORDERED_ALPHAS

    if "read_as" in row:
        terminal.say(f"Read as: {row['read_as']}.")
    people = f", {count(row['annotators'], 'annotator')}" if row["annotators"] else ""
    of = f" ({row.get('of')})" if row.get("of") else ""
    how = {"alpha": row["level"], "weighted_kappa": row["weights"], "gwet_ac2": row["weights"]}
    ordered = {name: title for name, title in ORDERED_ALPHAS.items() if name in row}
    terminal.table(
        ["coefficient", "value [95% interval]"],
        [
            (title + (f" ({how[name]})" if name in how else ""), row[name])
            for name, title in ({"alpha": ""} | ordered | COEFFICIENTS).items()
            if row[name]["value"] is not None or name == "alpha"
        ],
        f"{row['name']}{of}: {count(row['items'], 'item')}, {count(row['votes'], 'vote')}{people}",
    )
    if any(row[name]["value"] is not None for name in ordered):
        terminal.say(
            "The votes are numbers. If they are a scale, give --level ordinal or interval.\n"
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
    file: Votes = None,
    source: opt.Source = None,
    round: opt.Round = None,
    level: Level = "nominal",
    labels: Labels = None,
    layout: opt.Layout = None,
    annotators: opt.Annotators = None,
    columns: opt.Columns = None,
    ignore: opt.Ignore = None,
    missing: Missing = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Compare each annotator with the others, and list those who need a look."""
    result = call(curation.annotators, _parsed(locals()))
    from curation.agreement.annotators import ENOUGH_VOTES

    if "read_as" in result:
        terminal.say(f"Read as: {result['read_as'].iloc[0]}.")
    shown = ["votes", "agreement", "alpha_without", "bias_label", "bias", "median_seconds"]
    for name, rows in result.groupby("name", sort=False):
        alpha = terminal.cell(float(rows["alpha"].max())) or "undefined"
        title = f"{name}: alpha {alpha} with everyone, on all the items that have votes"
        title += f"; 40 of {len(rows):,} annotators (--out has all)" if len(rows) > 40 else ""
        filled = [column for column in shown if rows[column].notna().any()]
        terminal.show_rows(rows.head(40), ["annotator", *filled], title)
    doubted = result[result["needs_look"]]
    terminal.show_rows(doubted, ["annotator", "evidence"], "Needs a look")
    if doubted.empty:
        terminal.say(f"Nobody stands out. It takes {ENOUGH_VOTES} votes beside two others to tell.")
    if file is None:
        return terminal.next_step("agree", "exclude_annotators in curation.toml leaves someone out")
    terminal.next_step(f"{_with_file('consensus', file)} --out labels.csv")


@app.command()
def consensus(
    file: Annotated[Path, argument("FILE", "Any table of votes.")],
    method: Annotated[
        str | None,
        option("--method", "dawid-skene (the default), mace, majority or plain-dawid-skene."),
    ] = None,
    labels: Labels = None,
    layout: opt.Layout = None,
    annotators: opt.Annotators = None,
    columns: opt.Columns = None,
    ignore: opt.Ignore = None,
    missing: Missing = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Give each item one label from its votes, with a confidence."""
    result = call(curation.consensus, _parsed(locals()))
    terminal.say(f"Read as: {result.attrs['read_as']}.")
    terminal.show_rows(result.nsmallest(10, "confidence"), [*result.columns], "Least sure")
    written = f", in {out}" if out else "; --out FILE writes them"
    terminal.say(f"{count(len(result), 'item')} labelled by {result.attrs['method']}{written}.")
    terminal.next_step(_with_file("agree", file), "how far the votes can be trusted")


@app.command()
def quality(out: opt.Out = None, json: opt.Json = False) -> None:
    """Estimate from the audits how many errors are left in each source and set."""
    rows, kinds = (
        terminal.jsonable(call(curation.quality, locals())),
        ["wrong_label", "no_implicature", "broken"],
    )
    shown = [row | {k: "not audited" for k in kinds if row[k]["high"] is None} for row in rows]
    columns = ["name", "population", "judged", "unsettled", *kinds]
    terminal.show_rows(shown, columns, "Shares left in what would be released, with 95% intervals")
    for row in rows:
        if row["audits"] and row["not_covered"]:
            rest = f"{row['not_covered']:,} of its {count(row['items'], 'item')}"
            terminal.say(f"{row['name']}: no audit covers {rest}.")
        if row["audits"] and row["population"] > row["items"]:
            terminal.say(
                f"{row['name']} has {count(row['items'], 'item')} now. Its population is what the "
                "audit drew from: the released items then, or a set's candidates before any caps."
            )
        if row["audits"]:
            terminal.say(
                f"{row['name']}: the interval would narrow most with {row['narrowed_by']}."
            )
    terminal.next_step("round new NAME --audit-margin 0.05", "an audit; --json has what was found")
