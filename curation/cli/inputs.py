"""Commands that bring data and people's work in."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import curation
from curation.cli import completion, terminal
from curation.cli import options as opt
from curation.cli.call import call
from curation.cli.options import argument, listed, option, parse_columns, parse_pairs, target
from curation.core.errors import CurateError, join_names
from curation.core.messages import count
from curation.core.tasks.registry import TASKS

app = typer.Typer()
add = typer.Typer(help="Bring your own tables.", no_args_is_help=True)
File = Annotated[Path, argument("FILE", "CSV, TSV, xlsx, JSON or Parquet.")]
_SHOWN = 40
_TASK_HELP = f"One of: {', '.join(TASKS)}. By default, inferred from the columns."


def _parsed(options: dict[str, Any]) -> dict[str, Any]:
    """Return a command's options, with `--column` and `--label` as mappings."""
    return options | {
        "columns": parse_columns(options["columns"]),
        "labels": parse_pairs(options["labels"]),
    }


def print_dry_run(done: str, changes: Any) -> None:
    def outcome(row: dict[str, Any], when: str) -> str:
        label = row[f"{when}released_label"]
        return str(row[f"{when}status"] or "not there") + (f", {label}" if label else "")

    rows = terminal.jsonable(changes.head(_SHOWN))
    terminal.table(
        ["id", "before", "after"],
        [(r["id"], outcome(r, "previous_"), outcome(r, "")) for r in rows],
    )
    more = " (--json lists them all)" if len(changes) > _SHOWN else ""
    terminal.say(f"{done}. {count(len(changes), 'item')} would change{more}. Nothing was stored.")


@app.command("import")
def import_(sources: opt.Corpora = None, from_: opt.From = None, json: opt.Json = False) -> None:
    """Download the built-in corpora, or take them from --from."""
    result = call(curation.import_sources, locals(), sources=sources or ())
    terminal.show_rows(result, ["source", "items", "votes", "files", "changed"])
    terminal.next_step("run", "rank, release and report")


app.add_typer(add, name="add")


@add.command()
def items(
    file: Annotated[
        list[str], argument("FILE", "One or more tables or exports, or hf://datasets/ORG/NAME.")
    ],
    source: Annotated[str, option("--source NAME", "Your name for these items.")],
    task: Annotated[str | None, option("--task", _TASK_HELP)] = None,
    scheme: Annotated[
        list[str] | None, listed("--scheme A,B,...", "The source's own labels, in class order.")
    ] = None,
    split: Annotated[
        str | None, option("--split NAME", "By default, as the file or sheet is named, or test.")
    ] = None,
    columns: opt.Columns = None,
    ignore: opt.Ignore = None,
    labels: opt.Meanings = None,
    constant_label: Annotated[
        str | None, option("--constant-label LABEL", "Every item's label, or right option.")
    ] = None,
    free_text: Annotated[
        bool, option("--free-text", 'Read the label that starts a text, as in "Yes. It does."')
    ] = False,
    id_prefix: Annotated[str | None, option("--id-prefix TEXT", "Put this before each id.")] = None,
    annotators: opt.Annotators = None,
    layout: opt.Layout = None,
    sheet: Annotated[
        list[str] | None, option("--sheet NAME", "A workbook's sheet. May be repeated.")
    ] = None,
    encoding: opt.Encoding = None,
    language: Annotated[
        str | None, option("--language CODE", "Such as tr, if not English.")
    ] = None,
    skip_unusable: Annotated[
        bool, option("--skip-unusable", "Leave out rows that are at fault.")
    ] = False,
    replace: Annotated[bool, option("--replace", "Replace all of the source's tables.")] = False,
    version_of: opt.VersionOf = None,
    new_table: opt.NewTable = False,
    dry_run: opt.DryRun = False,
    json: opt.Json = False,
) -> None:
    """Add your own items, with any votes that came with them."""
    result = call(curation.add_items, _parsed(locals()))
    terminal.say(f"Read as: {result.read_as}.")
    if result.changes is not None:
        return print_dry_run(f"{count(result.added, 'item')} would be added", result.changes)
    done = f"Added {count(result.added, 'item')}" if result.changed else "Nothing new"
    done += f", and {result.removed:,} replaced or removed" if result.removed else ""
    votes = f", with {count(result.votes, 'vote')} from upstream" if result.votes else ""
    terminal.say(f"{done}. {source} has {count(result.items, f'{result.task} item')}{votes}.")
    terminal.next_step(f"flag --source {source}", "or bring votes with `add votes FILE`")


@add.command()
def votes(
    file: File,
    round: Annotated[str | None, option("--round NAME", "By default, the file's name.")] = None,
    source: opt.Source = None,
    annotator: opt.Annotator = None,
    annotators: opt.Annotators = None,
    layout: opt.Layout = None,
    columns: opt.Columns = None,
    ignore: opt.Ignore = None,
    labels: opt.Meanings = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    simulated: opt.Simulated = False,
    replace: Annotated[bool, option("--replace", "Retract the votes that it now lacks.")] = False,
    version_of: opt.VersionOf = None,
    new_table: opt.NewTable = False,
    dry_run: opt.DryRun = False,
    upstream: Annotated[
        bool, option("--upstream", "The votes came with the corpus, and are no round's.")
    ] = False,
    json: opt.Json = False,
) -> None:
    """Add a table of labels, flags and notes."""
    result = call(curation.add_votes, _parsed(locals()))
    terminal.say(f"Read as: {result.read_as}.")
    if result.changes is not None:
        done = f"{count(result.added, 'vote')} would be added, and {result.retracted:,} retracted"
        return print_dry_run(done, result.changes)
    whose = "Upstream" if upstream else f"Round {result.round}"
    terminal.say(
        f"{whose}: {count(result.added, 'new vote')} of {result.votes:,} in the table"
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
    parser: opt.Parser = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    json: opt.Json = False,
) -> None:
    """Add a table of models' answers, for `flag` to weigh."""
    result = call(curation.add_predictions, _parsed(locals()))
    terminal.say(f"Read as: {result.read_as}.")
    terminal.say(
        f"{count(result.added, 'new answer')} of {result.answers:,} in the table, from "
        f"{count(len(result.models), 'model')}; {result.unreadable:,} with no label."
    )
    terminal.next_step("flag", "rank the items with them")


@app.command()
def decide(
    item: Annotated[str | None, argument("[ID]", "An item's id, or its utterance.")] = None,
    label: Annotated[str | None, option("--label", "The final label.", completion.labels)] = None,
    exclude: Annotated[
        str | None, option("--exclude", "broken or no_implicature.", completion.flags)
    ] = None,
    pattern: Annotated[str | None, option("--pattern P", "Decide a whole pattern.")] = None,
    confirm: Annotated[bool, option("--confirm", "The pattern's items keep their labels.")] = False,
    carry_over: Annotated[
        bool, option("--carry-over", "Keep the work on an earlier text, or take over a pair's.")
    ] = False,
    near: Annotated[bool, option("--near", "Carry over from near pairs too.")] = False,
    text_is_sound: Annotated[
        bool, option("--text-is-sound", "Label it, though a check takes its text for corrupt.")
    ] = False,
    why: Annotated[str | None, option("--why", "Kept in the record, never released.")] = None,
    by: Annotated[str | None, option("--by", "Who decides. By default, your login.")] = None,
    context: Annotated[str | None, option("--context TEXT", "The corrected context.")] = None,
    question: Annotated[str | None, option("--question TEXT", "The corrected question.")] = None,
    utterance: Annotated[
        str | None, option("--utterance TEXT", "The corrected answer or premise.")
    ] = None,
    hypothesis: Annotated[
        str | None, option("--hypothesis TEXT", "The corrected hypothesis.")
    ] = None,
    options: Annotated[
        str | None, option("--options TEXT", "The corrected options, joined by |.")
    ] = None,
    from_: Annotated[Path | None, option("--from FILE", "A table of decisions.")] = None,
    source: opt.Source = None,
    columns: opt.Columns = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    undo: Annotated[bool, option("--undo", "Take back the latest decision.")] = False,
    version_of: opt.VersionOf = None,
    new_table: opt.NewTable = False,
    dry_run: opt.DryRun = False,
    queue: Annotated[
        str | None,
        option("--queue NAME", "Walk open, wrong_label, no_implicature, decided or all."),
    ] = None,
    round: Annotated[
        str, option("--round NAME", "Walk this round's items.", completion.rounds)
    ] = "",
    check: Annotated[str, option("--check NAME", "Walk the items that this check found.")] = "",
    search: Annotated[str, option("--search WORDS", "Walk the items with these words.")] = "",
    json: opt.Json = False,
) -> None:
    """Give an item or a pattern its final label, or exclude it. With neither, walk a queue."""
    is_walk = (item, pattern, from_) == (None,) * 3 and not (
        label or exclude or confirm or undo or dry_run or carry_over or near
    )
    if (queue or round or check or search) and (json or not is_walk):
        raise CurateError("--queue, --round, --check and --search choose a walk. Give them alone.")
    if is_walk:
        if json:
            return terminal.print_json(curation.open_items(source=source, workspace=target.folder))
        from curation.cli.decide_walk import walk
        from curation.workflows.review.queues import Filters

        name = (queue or ("all" if round or check or search else "open")).replace("-", "_")
        return walk(Filters(name, source or "", check=check, round=round, words=search), by)
    given = locals() | {"columns": parse_columns(columns)}
    from curation.core.schema import TEXT_COLUMNS

    corrections = {name: given[name] for name in TEXT_COLUMNS if given[name] is not None}
    result = call(
        curation.decide,
        given,
        without=[*TEXT_COLUMNS, "is_walk", "queue", "round", "check", "search"],
        corrections=corrections,
    )
    done = count(int(result["changed"].sum()), "decision")
    if "passed_over" in result:
        terminal.show_rows(
            result.drop_duplicates("text").head(5),
            ["id", "text"],
            f"Of its {count(len(result), 'item')}",
        )
        for reason, number in result["passed_over"].value_counts().items():
            terminal.say(f"It passes over {count(number, 'item')}, each of which {reason}.")
    if carry_over:
        differing = result[result["text"] != result["from_text"]][: None if near else _SHOWN]
        terminal.show_rows(
            differing, ["id", "text", "from_id", "from_text"], "Where the text differs"
        )
    if dry_run:
        now, before = (
            result[[f"{w}status", f"{w}released_label"]].fillna("") for w in ("", "previous_")
        )
        changes = result[(now.to_numpy() != before.to_numpy()).any(axis=1)]
        return print_dry_run(f"{done} would be {'undone' if undo else 'recorded'}", changes)
    if pattern:
        terminal.say(
            f"Its items are now {terminal.cell(result['status'].value_counts().to_dict())}."
        )
    else:
        terminal.show_rows(result.head(20), ["id", "status", "released_label", "reason"])
    terminal.say(f"{done} {'undone' if undo else 'recorded'}.")
    named = ["--pattern", pattern] if pattern else ["--from", str(from_)] if from_ else []
    same = shlex.join(named or result["id"][:1])
    can_undo = not undo and not (carry_over and item is None) and result["changed"].any()
    terminal.next_step("release", f"or take it back: decide {same} --undo" if can_undo else "")


@app.command()
def repair(
    dry_run: Annotated[bool, option("--dry-run", "List the lines, and move none.")] = False,
    json: opt.Json = False,
) -> None:
    """Set torn lines and conflict markers in the human record aside."""
    moved = call(curation.repair, locals())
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
