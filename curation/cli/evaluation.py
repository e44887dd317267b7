"""Commands that score models on a release."""

from pathlib import Path
from typing import Annotated, Any

import typer

import curation
from curation.cli import completion, terminal
from curation.cli import options as opt
from curation.cli.call import call, call_with_model
from curation.cli.options import argument, listed, option, parse_columns, parse_pairs
from curation.core.messages import count

app = typer.Typer()
Version = Annotated[
    str,
    argument("VERSION", "A version, latest, a folder, or ORG/NAME@VERSION.", completion.versions),
]
Source = Annotated[
    str | None, option("--source NAME", "By default, the release's first.", completion.sources)
]
Limit = Annotated[int | None, option("--limit N", "A seeded sample of the items.")]
_MOST_COMPARED = 5
_MODES = "likelihood, completion, structured, reasoning, classifier, cancel or continue."


def _basis(row: dict[str, Any]) -> str:
    """Say what a row's distances from the votes were measured on."""
    graded = row["answers_with_probabilities"]
    how = f"the probabilities of {count(graded, 'answer')}" if graded else "labels alone"
    return (
        f"Distances on {row['source']} are over {count(row['voted_items'], 'item')} with votes, "
        f"{row['disputed_items']:,} of them disputed, from {how}."
    )


def _print_one_model(rows: list[dict[str, Any]]) -> None:
    """Print the headline result in full, and those of any other parser, key or filter beside it."""
    from curation.evaluation.figures import DETAILS
    from curation.evaluation.scoring import BREAKDOWNS

    row = rows[0]
    shown = [name for name in DETAILS if row["unanswered"] or name != "cleaned_answered"]
    lacking = ("original", "from_dropping") if "set" in row else ("whole", "over_whole")
    optional = ("estimated", "cleaned_unseen")
    shown = [name for name in shown if name not in optional or row[name]["value"] is not None]
    lines = [(name, DETAILS[name], row[name]) for name in shown if name not in lacking]
    lines.append(("prompts", "cleaned: mean and deviation", row["prompts"]))
    lines.append(("items", "of those released in the split", row["covers"]))
    terminal.table(["", "", ""], lines, f"{row['model']} on {row['source']}: {row['setting']}")
    if "set" in row and row["whole"]["value"] is None:
        terminal.say(f"whole: {row['whole']['reason']}")
    if rows[1:]:
        columns = ["variant", "original", "cleaned", "completion_accuracy"]
        terminal.show_rows(rows, columns, "Each way of asking or reading")
    for part in BREAKDOWNS:
        if len(breakdown := row[f"by_{part}"]) > 1:
            terminal.show_rows(breakdown, ["name", "items", "original", "cleaned"], f"By {part}")


def _print_comparisons(rows: list[dict[str, Any]]) -> None:
    """Print every pair of a few models, or each with the next of many, and then the ties."""
    pairs, ties = [], []
    for row in rows:
        ranks = {one["model"]: at for at, one in enumerate(rows) if one["source"] == row["source"]}
        below = [one for one in row["comparisons"] if ranks[one["model"]] > ranks[row["model"]]]
        for one in below[: None if len(ranks) <= _MOST_COMPARED else 1]:
            pairs.append(one | {"first": row["model"], "second": one["model"]})
        if tied := [one["model"] for one in below if one["model"] in row["tied_with"]]:
            ties.append(
                f"On {row['source']}, {row['model']} cannot be told apart from {', '.join(tied)}."
            )
    columns = ["first", "second", "difference", "p_holm"]
    columns += ["estimated"] if any(one["estimated"]["value"] is not None for one in pairs) else []
    terminal.show_rows(pairs, columns, "Paired differences in cleaned (--json has every pair)")
    for line in dict.fromkeys(ties):
        terminal.say(line)


def _print_scores(rows: list[dict[str, Any]]) -> None:
    from curation.evaluation.results import coverage, footnotes

    for row in rows:
        spread, before = row["across_prompts"]["cleaned"], row["rank_original"]
        row["prompts"] = spread and f"{spread['mean']:.3f} ± {spread['deviation']:.3f}"
        row["rank"] = (f"{before} → " if before else "") + str(row["rank_cleaned"] or "")
        row["covers"], row["on_answered"] = coverage(row), row["cleaned_answered"]["value"]
    if len({(row["model"], row["source"]) for row in rows}) == 1:
        _print_one_model(rows)
    else:
        columns = [
            "model",
            "source",
            *(["variant"] if any(row.get("variant") for row in rows) else []),
        ]
        figures = ["cleaned", "whole"] if "set" in rows[0] else ["original", "kept", "cleaned"]
        if any(row["estimated"]["value"] is not None for row in rows):
            figures = [*(name for name in figures if name != "kept"), "estimated"]
        columns += ["covers", *figures]
        columns += ["on_answered"] if any(row["unanswered"] for row in rows) else []
        short = [row | {"js_distance": row["js_distance"]["value"]} for row in rows]
        terminal.show_rows(short, [*columns, "js_distance", "prompts", "rank"])
        parts = [row | part for row in rows for part in row["by_directness"]]
        if len({part["name"] for part in parts}) > 1:
            terminal.show_rows(
                parts,
                [*columns[: columns.index("covers")], "name", "items", "cleaned"],
                "By directness",
            )
        _print_comparisons(rows)
        if all(row["rank_original"] for row in rows):
            moved = any(row["ranking_changed"] for row in rows)
            terminal.say(
                f"Cleaning {'changes' if moved else 'does not change'} the models' ranking."
            )
    for note in footnotes(rows):
        terminal.say(note)
    for basis in dict.fromkeys(_basis(row) for row in rows if row["voted_items"]):
        terminal.say(basis)
    checksum = rows[0]["release_checksum"][:12]
    terminal.say(f"Release {rows[0]['version']} ({checksum}), 95% intervals.")


@app.command()
def score(
    version: Version,
    file: Annotated[list[Path], argument("FILE", "Answers, or harness sample logs.")],
    model: opt.Model = None,
    prompt: opt.Prompt = None,
    source: opt.Source = None,
    set_: opt.Set = None,
    columns: opt.Columns = None,
    labels: opt.Meanings = None,
    parser: opt.Parser = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Score answers made anywhere, on the original and the cleaned labels."""
    result = call(
        curation.score, locals(), columns=parse_columns(columns), labels=parse_pairs(labels)
    )
    _print_scores(terminal.jsonable(result))
    terminal.next_step("report", "plots and breakdowns; --json has every figure")


@app.command("eval")
def eval_(
    version: Version,
    model: Annotated[
        list[str],
        option("--model NAME", "A Hugging Face name or folder, or PROVIDER:NAME. May be repeated."),
    ],
    source: Annotated[
        list[str] | None,
        listed("--source NAME", "By default, the release's first.", completion.sources),
    ] = None,
    set_: opt.Set = None,
    split: Annotated[str | None, option("--split NAME", "By default, test.")] = None,
    mode: Annotated[str | None, option("--mode", _MODES)] = None,
    templates: Annotated[
        list[str] | None, listed("--template NAME", "0 to 5, structured, natural, or a file.")
    ] = None,
    wording: Annotated[str, option("--wording", "original or modified.")] = "original",
    shots: Annotated[int, option("--shots N", "Examples in each prompt.")] = 0,
    keys: Annotated[list[str] | None, listed("--key NAME", "A key of structured output.")] = None,
    yes_no: Annotated[bool, option("--yes-no", "Only items labelled yes or no.")] = False,
    limit: Limit = None,
    released_only: Annotated[
        bool, option("--released-only", "Ask about no excluded item.")
    ] = False,
    seed: opt.Seed = 0,
    max_tokens: opt.MaxTokens = None,
    effort: opt.Effort = None,
    base_url: opt.BaseUrl = None,
    concurrency: opt.Concurrency = 4,
    per_minute: opt.PerMinute = None,
    no_temperature: opt.NoTemperature = False,
    device: opt.Device = None,
    dtype: opt.Dtype = None,
    reuse: opt.Reuse = False,
    yes: opt.Yes = False,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Run local or hosted models on a release, and score them."""
    rows = terminal.jsonable(call_with_model(curation.run_eval, locals()))
    if "cleaned" in rows[0]:
        _print_scores(rows)
    for row in rows if "cleaned" not in rows[0] else ():
        figures = [(key, v) for key, v in row.items() if key == "items" or isinstance(v, dict)]
        terminal.table(["", ""], figures, f"{row['model']} on {row['source']}: {row['setting']}")
    for path in dict.fromkeys(row["answers_file"] for row in rows):
        terminal.say(f"Each item's result is in {path}.")
    terminal.next_step("report", "plots and breakdowns; `flag` weighs the answers too")
