"""Commands that bring data and people's work in."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import curation
from curation.cli import completion
from curation.cli import options as opt
from curation.cli.options import parse_commas, parse_pairs, target
from curation.cli.printing import terminal
from curation.core.errors import join_names
from curation.core.messages import count

app = typer.Typer()
add = typer.Typer(help="Bring your own tables.", no_args_is_help=True)
File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, JSON or Parquet.")]


@app.command("import")
def import_(sources: opt.Corpora = None, from_: opt.From = None, json: opt.Json = False) -> None:
    """Download the built-in corpora, or take them from --from."""
    result = curation.import_sources(sources or (), from_=from_, workspace=target.folder)
    if json:
        return terminal.print_json(result)
    terminal.show_rows(result, ["source", "items", "votes", "files", "changed"])
    terminal.next_step("run", "rank, release and report")


app.add_typer(add, name="add")


@add.command()
def items(
    file: File,
    source: Annotated[str, typer.Option(metavar="NAME", help="Your name for these items.")],
    task: Annotated[
        str | None, typer.Option(help="polar, nli or choice. Inferred from the columns.")
    ] = None,
    columns: opt.Columns = None,
    labels: opt.Meanings = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Take the place of all the source's tables.")
    ] = False,
    json: opt.Json = False,
) -> None:
    """Add a table of your own items."""
    result = curation.add_items(
        file,
        source,
        task=task,
        columns=parse_pairs(columns),
        labels=parse_pairs(labels),
        sheet=sheet,
        encoding=encoding,
        replace=replace,
        workspace=target.folder,
    )
    if json:
        return terminal.print_json(result)
    terminal.say(f"Read as: {result.read_as}.")
    done = f"Added {count(result.added, 'item')}" if result.changed else "Nothing new"
    terminal.say(f"{done}. {source} has {count(result.items, f'{result.task} item')}.")
    terminal.next_step(f"flag --source {source}", "or bring votes with `add votes FILE`")


@add.command()
def votes(
    file: File,
    round_: Annotated[
        str | None,
        typer.Option("--round", metavar="NAME", help="The round. By default, the file's name."),
    ] = None,
    source: opt.Source = None,
    annotator: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose votes, where the table does not say.")
    ] = None,
    annotators: opt.Annotators = None,
    columns: opt.Columns = None,
    labels: opt.Meanings = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="The votes are scripted, not people's.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Retract these people's votes that it lacks.")
    ] = False,
    json: opt.Json = False,
) -> None:
    """Add a table of labels, flags and notes."""
    result = curation.add_votes(
        file,
        round=round_,
        source=source,
        annotator=annotator,
        annotators=parse_commas(annotators),
        columns=parse_pairs(columns),
        labels=parse_pairs(labels),
        sheet=sheet,
        encoding=encoding,
        simulated=simulated,
        replace=replace,
        workspace=target.folder,
    )
    if json:
        return terminal.print_json(result)
    terminal.say(f"Read as: {result.read_as}.")
    terminal.say(
        f"Round {result.round}: {count(result.added, 'new vote')} of {result.votes:,} in the table"
        + (f", {result.retracted:,} retracted." if result.retracted else ".")
    )
    terminal.next_step("status", "see what they change")


@add.command()
def predictions(
    file: File,
    model: opt.Model = None,
    prompt: opt.Prompt = None,
    source: opt.Source = None,
    columns: opt.Columns = None,
    labels: opt.Meanings = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    json: opt.Json = False,
) -> None:
    """Add a table of models' answers, for `flag` to weigh."""
    result = curation.add_predictions(
        file,
        model=model,
        prompt=prompt,
        source=source,
        columns=parse_pairs(columns),
        labels=parse_pairs(labels),
        sheet=sheet,
        encoding=encoding,
        workspace=target.folder,
    )
    if json:
        return terminal.print_json(result)
    terminal.say(f"Read as: {result.read_as}.")
    terminal.say(
        f"{count(result.added, 'new answer')} of {result.answers:,} in the table, from "
        f"{count(len(result.models), 'model')}; {result.unreadable:,} with no label."
    )
    terminal.next_step("flag", "rank the items with them")


def _corrected(part: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="TEXT", help=f"The corrected {part}.")
    return option


@app.command()
def decide(
    item: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="An item's id, or its utterance.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="The final label.", autocompletion=completion.labels)
    ] = None,
    exclude: Annotated[
        str | None, typer.Option(help="broken or no_implicature.", autocompletion=completion.flags)
    ] = None,
    why: Annotated[str | None, typer.Option(help="Kept in the record, never released.")] = None,
    by: Annotated[str | None, typer.Option(help="Who decides. By default, your login.")] = None,
    context: Annotated[str | None, _corrected("context")] = None,
    question: Annotated[str | None, _corrected("question")] = None,
    utterance: Annotated[str | None, _corrected("answer or premise")] = None,
    hypothesis: Annotated[str | None, _corrected("hypothesis")] = None,
    options: Annotated[str | None, _corrected("options, joined by |")] = None,
    from_: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="A table of decisions.")
    ] = None,
    source: opt.Source = None,
    columns: opt.Columns = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest decision.")] = False,
    json: opt.Json = False,
) -> None:
    """Give an item its final label, or exclude it. With no item, walk the open queue."""
    if item is None and from_ is None and not (label or exclude or undo):
        if json:
            return terminal.print_json(curation.open_items(source=source, workspace=target.folder))
        from curation.cli.decide_walk import walk

        return walk(source, by)
    text = {
        "context": context,
        "question": question,
        "utterance": utterance,
        "hypothesis": hypothesis,
        "options": options,
    }
    result = curation.decide(
        item,
        label,
        exclude=exclude,
        why=why,
        by=by,
        corrections={name: new for name, new in text.items() if new is not None},
        from_=from_,
        source=source,
        columns=parse_pairs(columns),
        sheet=sheet,
        encoding=encoding,
        undo=undo,
        workspace=target.folder,
    )
    if json:
        return terminal.print_json(result)
    terminal.show_rows(result.head(20), ["id", "status", "released_label", "reason"])
    done = count(int(result["changed"].sum()), "decision")
    terminal.say(f"{done} {'undone' if undo else 'recorded'}.")
    back = (
        shlex.quote(result["id"].iloc[0]) if from_ is None else f"--from {shlex.quote(str(from_))}"
    )
    terminal.next_step("release", "" if undo else f"or take it back: decide {back} --undo")


@app.command()
def repair(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the lines, and move none.")
    ] = False,
    json: opt.Json = False,
) -> None:
    """Set torn lines and conflict markers in the human record aside."""
    moved = curation.repair(dry_run=dry_run, workspace=target.folder)
    if json:
        return terminal.print_json(moved)
    terminal.show_rows(moved.head(40), ["file", "line", "fault", "recovered", "text"])
    if moved.empty:
        terminal.say("Every line of the record can be read.")
    elif dry_run:
        terminal.say(f"{count(len(moved), 'line')} would be set aside.")
        return terminal.next_step("repair")
    else:
        kept_in = join_names(moved["kept_in"].unique())
        terminal.say(f"{count(len(moved), 'line')} set aside, in {kept_in}.")
    if (moved["fault"] == "torn").any():
        terminal.say(
            "A torn line does not count, nor do any that were lost after it. Adding their table "
            "again, or pulling their round again, brings those votes back."
        )
    terminal.next_step("status")
