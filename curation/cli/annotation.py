"""Commands for the annotation round trip."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import curation
from curation.cli import completion
from curation.cli import options as opt
from curation.cli.options import parse_commas, target
from curation.cli.printing import terminal
from curation.core.messages import count

app = typer.Typer()
rounds = typer.Typer(
    help="Send items out to be judged, and bring the votes in.", no_args_is_help=True
)
Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The round's name.", autocompletion=completion.rounds)
]
Simulated = Annotated[
    bool, typer.Option("--simulated", help="The votes are scripted, not people's.")
]


@app.command()
def studio(
    host: Annotated[str, typer.Option(help="The address to listen on, for a team.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(help="By default, 8080 or a free one.")] = None,
    json: opt.Json = False,
) -> None:
    """Run a local Label Studio until Ctrl-C, installing it first if need be."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        curation.studio(host=host, port=port, workspace=target.folder) as server,
    ):
        if json:
            terminal.print_json(
                {name: getattr(server, name) for name in ("url", "invitation", "account")}
            )
        else:
            terminal.say(f"Label Studio is at {server.url}", "bold")
            terminal.say(f"Annotators sign up at {server.invitation}")
            terminal.say(
                f"The administrator's login is in {server.account}. Ctrl-C stops the server."
            )
            terminal.next_step("round push NAME", "in another terminal")
        server.wait()


app.add_typer(rounds, name="round")


def _among(flag: str, metavar: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        flag, metavar=metavar, help=f"{text} May be repeated."
    )
    return option


@rounds.command()
def new(
    name: Name,
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="Items in all. By default, 100.")
    ] = None,
    sources: opt.Sources = None,
    statuses: Annotated[
        list[str] | None, _among("--status", "NAME", "Suspects with this status.")
    ] = None,
    checks: Annotated[
        list[str] | None, _among("--check", "NAME", "Suspects that this check found.")
    ] = None,
    ids: Annotated[list[str] | None, _among("--id", "ID", "This item, as a suspect.")] = None,
    follow_up: Annotated[
        str | None, typer.Option(metavar="ROUND", help="Its items that one more vote could change.")
    ] = None,
    audit: Annotated[
        int | None, typer.Option(metavar="N", help="Audit items. By default, a fifth.")
    ] = None,
    gold: Annotated[
        int | None, typer.Option(metavar="N", help="Gold items. By default, a tenth.")
    ] = None,
    votes: Annotated[
        int | None, typer.Option(metavar="N", help="People for each item. By default, min_votes.")
    ] = None,
    seed: opt.Seed = 0,
    json: opt.Json = False,
) -> None:
    """Choose a round's items: suspects, an audit sample and gold."""
    made = curation.new_round(
        name,
        budget=budget,
        source=parse_commas(sources),
        statuses=parse_commas(statuses),
        checks=parse_commas(checks),
        ids=[one for given in ids or () for one in (given.split(",") if ":" in given else [given])],
        follow_up=follow_up,
        audit=audit,
        gold=gold,
        votes=votes,
        seed=seed,
        workspace=target.folder,
    )
    if json:
        return terminal.print_json(made)
    terminal.say(
        f"Round {name} has {count(made.items, 'item')}: {count(made.suspects, 'suspect')}, "
        f"{made.audit:,} audit and {made.gold:,} gold."
    )
    terminal.say(
        f"With {count(made.votes_per_item, 'vote')} on each, that is {count(made.votes, 'vote')}: "
        f"about {made.hours:.1f} hours in all, at {made.seconds_per_vote:.0f} seconds a vote."
    )
    terminal.next_step(f"round push {name}", "with `studio` running; or `round sheets`")


@rounds.command()
def push(
    name: Name,
    requeue: Annotated[
        bool, typer.Option("--requeue", help="Pull, then serve stranded tasks again.")
    ] = False,
    simulated: Simulated = False,
    json: opt.Json = False,
) -> None:
    """Put a round's tasks in Label Studio, each exactly once."""
    result = curation.push_round(
        name, requeue=requeue, simulated=simulated, workspace=target.folder
    )
    if json:
        return terminal.print_json(result)
    terminal.show_rows(result, list(result.columns))
    terminal.say("Annotators open the project and choose Label All Tasks.")
    terminal.next_step(f"round pull {name}", "at any time")


@rounds.command()
def sheets(
    name: Name,
    people: Annotated[
        list[str] | None, typer.Argument(metavar="[ANNOTATOR]...", help="Who gets a workbook.")
    ] = None,
    annotators: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The same, as an option.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, reports/NAME/.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """Write a workbook for each annotator, to use without a server."""
    names = parse_commas([*(people or ()), annotators or ""])
    result = curation.write_sheets(name, names, out=out, workspace=target.folder)
    if json:
        return terminal.print_json(result)
    terminal.show_rows(result, list(result.columns))
    terminal.next_step(f"round pull {name} --from FOLDER", "when they come back")


@rounds.command()
def pull(
    name: Name,
    from_: Annotated[
        list[Path] | None, _among("--from", "PATH", "An export, a workbook, or a folder of them.")
    ] = None,
    simulated: Simulated = False,
    encoding: opt.Encoding = None,
    json: opt.Json = False,
) -> None:
    """Bring in a round's new votes."""
    found = terminal.jsonable(
        curation.pull_round(
            name, from_=from_, simulated=simulated, encoding=encoding, workspace=target.folder
        )
    )
    if json:
        return terminal.print_json(found)
    meanings = {
        "edited": "the new version counts",
        "deleted": "retracted",
        "skipped": "not a vote",
        "drafts": "not submitted yet",
        "overwritten": "by someone else: set aside",
    }
    rows = [
        (kind, number, meanings.get(kind, "set aside")) for kind, number in found.items() if number
    ]
    rows = [("new", found["new"], ""), *(row for row in rows if row[0] not in ("new", "unchanged"))]
    terminal.table(["", "", ""], [*rows, ("unchanged", found["unchanged"], "")])
    terminal.next_step(f"round status {name}")


@rounds.command()
def status(name: Name, json: opt.Json = False) -> None:
    """A round's progress, agreement, gold accuracy and audit."""
    found = terminal.jsonable(curation.round_status(name, workspace=target.folder))
    if json:
        return terminal.print_json(found)
    terminal.say(
        f"Round {name}: {found['votes']:,} of {count(found['votes_wanted'], 'vote')} pulled, and "
        f"{found['complete']:,} of {count(found['items'], 'item')} complete.",
        "bold",
    )
    people = ["annotator", "votes", "flags", "median_seconds", "gold_items", "gold_accuracy"]
    terminal.show_rows(found["annotators"], people)
    terminal.show_rows(found["agreement"], ["name", "items", "votes", "alpha"])
    if (audit := found["audit"]) and audit["judged"]:
        terminal.say(
            f"Audit: {audit['wrong']:,} of {count(audit['judged'], 'judged item')} wrong. "
            f"The error rate among the {audit['population']:,} that were unreviewed is "
            f"{terminal.cell(audit['error_rate'])}."
        )
    if found["stranded"]:
        freeing = target.command(f"round push {name} --requeue")
        terminal.say(f"{count(len(found['stranded']), 'task')} stranded, short of votes: {freeing}")
    if found["pivotal"]:
        terminal.say(
            f"One more vote could change {count(len(found['pivotal']), 'item')}: "
            + target.command(f"round new NAME --follow-up {name}")
        )
    if found["complete"] < found["items"]:
        files = " --from FOLDER" * (found["stranded"] is None)
        why = "when there are more votes; `decide` and `release` need not wait"
        return terminal.next_step(f"round pull {name}{files}", why)
    terminal.next_step("decide", "settle what is open, then `release`")
