"""Commands for the annotation round trip."""

import signal
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import curation
from curation.cli import completion, terminal
from curation.cli import options as opt
from curation.cli.call import call
from curation.cli.inputs import print_dry_run
from curation.cli.options import (
    argument,
    listed,
    option,
    parse_columns,
    parse_commas,
    parse_pairs,
    target,
)
from curation.core.messages import count

app = typer.Typer()
rounds = typer.Typer(
    help="Send items out to be judged, and bring the votes in.", no_args_is_help=True
)
Name = Annotated[str, argument("NAME", "The round's name.", completion.rounds)]
Names = list[str] | None
Rate = Annotated[float | None, option("--rate PAY", "The pay for an hour, to work out the cost.")]


@app.command()
def studio(
    host: Annotated[str, option("--host", "The address to listen on, for a team.")] = "127.0.0.1",
    port: Annotated[int | None, option("--port", "By default, 8080 or a free one.")] = None,
    json: opt.Json = False,
) -> None:
    """Run a local Label Studio until Ctrl-C, installing it first if need be."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        curation.studio(host=host, port=port, workspace=target.folder) as server,
    ):
        if json:
            shown = ("url", "invitation", "account")
            terminal.print_json({name: getattr(server, name) for name in shown})
        else:
            terminal.say(f"Label Studio is at {server.url}", "bold")
            terminal.say(f"Annotators sign up at {server.invitation}")
            terminal.say(f"The administrator's login is in {server.account}.")
            terminal.say("Ctrl-C stops the server.")
            terminal.next_step("round push NAME", "in another terminal")
        server.wait()


app.add_typer(rounds, name="round")


@rounds.command()
def new(
    name: Name,
    budget: Annotated[int | None, option("--budget N", "Items in all. By default, 100.")] = None,
    source: opt.Sources = None,
    set_: opt.Set = None,
    split: opt.Split = None,
    language: opt.Language = None,
    statuses: Annotated[Names, listed("--status NAME", "Suspects with this status.")] = None,
    checks: Annotated[Names, listed("--check NAME", "Suspects that this check found.")] = None,
    for_: opt.For = None,
    ids: Annotated[Names, option("--id ID", "This item, as a suspect. May be repeated.")] = None,
    follow_up: Annotated[
        str | None, option("--follow-up ROUND", "Its items that one more vote could change.")
    ] = None,
    per_pattern: Annotated[
        int | None, option("--per-pattern N", "N items of each pattern, the largest first.")
    ] = None,
    audit: Annotated[int | None, option("--audit N", "Audit items. By default, a fifth.")] = None,
    gold: Annotated[int | None, option("--gold N", "Gold items. By default, a tenth.")] = None,
    votes: Annotated[
        int | None, option("--votes N", "People for each item. By default, min_votes.")
    ] = None,
    adaptive: Annotated[
        bool, option("--adaptive", "Ask one person, and more only where it matters.")
    ] = False,
    max_votes: Annotated[
        int | None, option("--max-votes N", "The most for a suspect, with --adaptive.")
    ] = None,
    vote_budget: Annotated[
        int | None, option("--vote-budget N", "The most in all, with --adaptive.")
    ] = None,
    gold_ids: Annotated[Names, listed("--gold-id ID", "This item as gold, or ID=LABEL.")] = None,
    guidelines: Annotated[
        Path | None, option("--guidelines FILE", "Your own, in Markdown.")
    ] = None,
    audit_margin: Annotated[
        float | None, option("--audit-margin X", "An audit large enough for ± this, as 0.05.")
    ] = None,
    error_rate: Annotated[float, option("--error-rate X", "What --audit-margin assumes.")] = 0.1,
    rate: Rate = None,
    dry_run: opt.DryRun = False,
    seed: opt.Seed = 0,
    json: opt.Json = False,
) -> None:
    """Choose a round's items: suspects, an audit sample and gold."""
    # An utterance can stand for an id, and is not split at its commas.
    ids = [one for given in ids or () for one in (given.split(",") if ":" in given else [given])]
    plan = call(curation.new_round, locals())
    terminal.say(
        f"Round {name} has {count(plan.items, 'item')}: {count(plan.suspects, 'suspect')}, "
        f"{plan.audit:,} audit (a random sample) and {plan.gold:,} gold."
    )
    if plan.fewest_votes == plan.votes and adaptive:
        work = f"That is {count(plan.votes, 'vote')}: about"
    elif adaptive:
        work = f"That is from {plan.fewest_votes:,} to {count(plan.votes, 'vote')}: at most"
    else:
        each = count(plan.votes_per_item, "vote")
        work = f"With {each} on each, that is {count(plan.votes, 'vote')}: about"
    terminal.say(
        f"{work} {plan.hours:,.{1 if plan.hours >= 1 else 2}f} hours in all, at "
        f"{plan.seconds_per_vote:.0f} seconds a vote."
    )
    if plan.cost is not None:
        terminal.say(f"At {rate:g} an hour, those hours cost {plan.cost:,.2f}.")
    if dry_run:
        return terminal.say("Nothing was stored.")
    terminal.next_step(
        f"round {'watch' if adaptive else 'push'} {name}",
        "with `studio` running; or `round sheets`, or `round batch`",
    )


@rounds.command()
def push(
    name: Name,
    requeue: Annotated[bool, option("--requeue", "Pull, then serve stranded tasks again.")] = False,
    simulated: opt.Simulated = False,
    json: opt.Json = False,
) -> None:
    """Put a round's tasks in Label Studio, each exactly once."""
    result = call(curation.push_round, locals())
    terminal.show_rows(result, list(result.columns))
    terminal.say("Annotators open the project and choose Label All Tasks.")
    terminal.next_step(f"round watch {name}", "or `round pull`, at any time")


@rounds.command()
def watch(
    name: Name,
    every: Annotated[float, option("--every SECONDS", "How often to look.")] = 10,
    simulated: opt.Simulated = False,
    json: opt.Json = False,
) -> None:
    """Pull from Label Studio and ask for the next votes, until the round is done."""
    call(
        curation.watch_round, locals(), on_progress=None if json else partial(_show_progress, set())
    )
    terminal.next_step(f"round status {name}", "the round is done")


def _show_progress(named: set[str], progress: "curation.Progress") -> None:
    for url in sorted({*progress.projects} - named):
        named.add(url)
        terminal.say(f"Annotators open {url} and choose Label All Tasks.")
    counts = f"{count(progress.votes, 'vote')} pulled, and {progress.wanted:,} wanted now."
    terminal.say(f"{time.strftime('%H:%M')}  {counts}")


@rounds.command()
def batch(
    name: Name,
    out: Annotated[Path, option("--out FILE", "A .csv, .xlsx or .jsonl file, or the like.")],
    platform: Annotated[
        str | None, option("--platform NAME", "prolific: a row for each item.")
    ] = None,
    for_: opt.ForReader = None,
    language: opt.Language = None,
    json: opt.Json = False,
) -> None:
    """Write a row for each vote that is wanted now, for any other platform."""
    rows = call(curation.write_batch, locals())
    terminal.say(f"Wrote {count(len(rows), 'row')} to {out}.")
    if rows.empty:
        return terminal.next_step(f"round status {name}", "no more votes are wanted")
    terminal.say(f"The guidelines are in {Path(target.folder, 'reports', f'{name}-batch')}.")
    if platform:
        terminal.say("Make the data set with the schema.json there, which hides the keys.")
        terminal.say(
            f"In the study, set annotators_per_task to {rows.attrs['annotators_per_task']}."
        )
    terminal.next_step(f"round pull {name} --from FILE", "with key, annotator and label")


@rounds.command()
def sheets(
    name: Name,
    people: Annotated[Names, argument("[ANNOTATOR]...", "Who gets a workbook.")] = None,
    annotators: Annotated[str | None, option("--annotators A,B,...", "Or name them so.")] = None,
    out: Annotated[Path | None, option("--out DIR", "By default, reports/NAME/.")] = None,
    language: opt.Language = None,
    again: Annotated[
        bool, option("--again", "Also deal out what is in unreturned workbooks.")
    ] = False,
    json: opt.Json = False,
) -> None:
    """Write a workbook for each annotator, to use without a server."""
    result = call(
        curation.write_sheets,
        locals(),
        without=["people"],
        annotators=parse_commas([*(people or ()), annotators or ""]),
    )
    terminal.show_rows(result, list(result.columns))
    if result.empty:
        return terminal.next_step(f"round status {name}", "there is nothing to deal out")
    terminal.next_step(f"round pull {name} --from FOLDER", "when they come back")


@rounds.command()
def pull(
    name: Name,
    from_: Annotated[
        list[Path] | None,
        option(
            "--from PATH", "An export, a workbook, a batch's results or a folder. May be repeated."
        ),
    ] = None,
    simulated: opt.Simulated = False,
    annotator: opt.Annotator = None,
    columns: opt.Columns = None,
    labels: opt.Meanings = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    version_of: opt.VersionOf = None,
    new_table: opt.NewTable = False,
    dry_run: opt.DryRun = False,
    json: opt.Json = False,
) -> None:
    """Bring in a round's new votes."""
    result = call(
        curation.pull_round, locals(), columns=parse_columns(columns), labels=parse_pairs(labels)
    )
    counts = {kind: n for kind, n in vars(result).items() if kind != "changes"}
    meanings = {
        "edited": "the new version counts",
        "deleted": "retracted",
        "skipped": "not a vote",
        "drafts": "not submitted yet",
        "overwritten": "by someone else: set aside",
    }
    new, unchanged = counts.pop("new"), counts.pop("unchanged")
    others = [(kind, n, meanings.get(kind, "set aside")) for kind, n in counts.items() if n]
    terminal.table(["", "", ""], [("new", new, ""), *others, ("unchanged", unchanged, "")])
    if dry_run:
        return print_dry_run(f"{count(new, 'vote')} would be added", result.changes)
    terminal.next_step(f"round status {name}")


@rounds.command()
def status(name: Name, rate: Rate = None, out: opt.Out = None, json: opt.Json = False) -> None:
    """Show a round's progress, agreement, gold accuracy and audit."""
    state = terminal.jsonable(call(curation.round_status, locals()))
    terminal.say(
        f"Round {name}: {state['votes']:,} of {count(state['votes_wanted'], 'vote')} pulled, and "
        f"{state['complete']:,} of {count(state['items'], 'item')} complete.",
        "bold",
    )
    if budget := state["vote_budget"]:
        spent = sum(row["votes"] for row in state["annotators"])
        unasked = f" It did not reach {count(state['unjudged'], 'item')}."
        is_short = state["unjudged"] and not state["wanted_now"]
        terminal.say(
            f"{spent:,} of its budget of {budget:,} spent." + (unasked if is_short else "")
        )
    for row in state["annotators"]:
        row["annotator"] += " (excluded)" if row["excluded"] else ""
        row |= {name: f"{row[name]:,.2f}" for name in ("hours", "pay") if terminal.cell(row[name])}
    people = ["annotator", "votes", "flags", "skips", "median_seconds", "hours", "pay"]
    people += ["gold_items", "gold_accuracy"]
    known = [
        name for name in people if any(terminal.cell(row[name]) for row in state["annotators"])
    ]
    terminal.show_rows(state["annotators"], known)
    if out:
        terminal.say(f"The table of annotators is in {out}.")
    if state["failed_gold"]:
        terminal.say(
            f"Failed the gold items: {', '.join(state['failed_gold'])}. List someone under "
            "exclude_annotators in curation.toml, and their items want votes again."
        )
    terminal.show_rows(state["agreement"], ["name", "of", "items", "votes", "alpha"])
    if (audit := state["audit"]) and audit["judged"]:
        terminal.say(
            f"Audit: {audit['wrong']:,} of "
            f"{count(audit['judged'] - audit['unsettled'], 'settled item')} wrong, and "
            f"{audit['unsettled']:,} more unsettled. At the draw, the error rate among the "
            f"{audit['population']:,} {audit['of']} was {terminal.cell(audit['error_rate'])}. "
            f"For what is left: {target.command('quality')}"
        )
    if state["stranded"]:
        freeing = target.command(f"round push {name} --requeue")
        terminal.say(f"{count(len(state['stranded']), 'task')} stranded, short of votes: {freeing}")
    if state["pivotal"] and not (state["adaptive"] and state["wanted_now"]):
        terminal.say(
            f"One more vote could change {count(len(state['pivotal']), 'item')}: "
            + target.command(f"round new NAME --follow-up {name}")
        )
    if state["wanted_now"] and state["adaptive"]:
        others = "or `round batch`; pull, and repeat"
        step, why = ("watch", "or `round sheets`") if state["has_server"] else ("sheets", others)
        return terminal.next_step(f"round {step} {name}", why)
    if state["wanted_now"]:
        files = " --from FOLDER" if not state["has_server"] else ""
        why = "when there are more votes; `decide` and `release` need not wait"
        return terminal.next_step(f"round pull {name}{files}", why)
    terminal.next_step("decide", "settle what is open, then `release`")
