"""Commands that score models on a release."""

from pathlib import Path
from typing import Annotated, Any

import typer

import curation
from curation.cli import completion, terminal
from curation.cli import options as opt
from curation.cli.call import call, confirmation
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
_MODES = "likelihood, completion, structured, reasoning, classifier, cancel or continue."
_GAPS = ("cut_off", "refused", "filtered", "failed", "no_label_in_top")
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
    "js_distance": "Jensen-Shannon distance from the votes; 0 is best",
    "total_variation": "total variation distance from the votes",
}


def _basis(row: dict[str, Any]) -> str:
    """Say what a row's distances from the votes were measured on."""
    graded = row["answers_with_probabilities"]
    how = f"the probabilities of {count(graded, 'answer')}" if graded else "labels alone"
    return (
        f"Distances on {row['source']} are over {count(row['voted_items'], 'item')} with votes, "
        f"{row['disputed_items']:,} of them disputed, from {how}."
    )


def _print_scores(rows: list[dict[str, Any]]) -> None:
    from curation.evaluation.scoring import BREAKDOWNS

    for row in rows:
        spread = row["across_prompts"]["cleaned"]
        row["prompts"] = spread and f"{spread['mean']:.3f} ± {spread['deviation']:.3f}"
        row["rank"] = f"{row['rank_original']} → {row['rank_cleaned']}"
    if len(rows) == 1 or "variant" in rows[0]:
        for row in rows:
            lines = [(name, meaning, row[name]) for name, meaning in _DETAILS.items()]
            lines.append(("prompts", "cleaned: mean and deviation", row["prompts"]))
            gaps = {name.replace("_", " "): row[name] for name in _GAPS if row.get(name)}
            lines += [("not scored", terminal.cell(gaps), row["missing"])] * bool(gaps)
            title = f"{row['model']} on {row['source']}: {row['setting']}"
            terminal.table(["", "", ""], lines, title)
        for part in BREAKDOWNS:
            if len(breakdown := rows[0][f"by_{part}"]) > 1:
                title = f"By {part}" + f" ({rows[0].get('variant')})" * (len(rows) > 1)
                terminal.show_rows(breakdown, ["name", "items", "original", "cleaned"], title)
    else:
        columns = [
            "model",
            "source",
            "original",
            "kept",
            "cleaned",
            "js_distance",
            "prompts",
            "rank",
        ]
        short = [row | {"js_distance": row["js_distance"]["value"]} for row in rows]
        terminal.show_rows(short, columns)
        parts = [row | part for row in rows for part in row["by_directness"]]
        if len({part["name"] for part in parts}) > 1:
            terminal.show_rows(
                parts, ["model", "source", "name", "items", "cleaned"], "By directness"
            )
        moved = any(row["ranking_changed"] for row in rows)
        terminal.say(f"Cleaning {'changes' if moved else 'does not change'} the models' ranking.")
    for basis in dict.fromkeys(_basis(row) for row in rows if row["voted_items"]):
        terminal.say(basis)
    checksum = rows[0]["release_checksum"][:12]
    terminal.say(f"Release {rows[0]['version']} ({checksum}), 95% intervals.")


@app.command()
def score(
    version: Version,
    file: Annotated[Path, argument("FILE", "Answers, or a harness sample log.")],
    model: opt.Model = None,
    prompt: opt.Prompt = None,
    source: opt.Source = None,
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
        str, option("--model NAME", "A Hugging Face name or folder, or PROVIDER:NAME.")
    ],
    source: Source = None,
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
    seed: opt.Seed = 0,
    max_tokens: opt.MaxTokens = None,
    effort: opt.Effort = None,
    base_url: opt.BaseUrl = None,
    concurrency: opt.Concurrency = 4,
    per_minute: opt.PerMinute = None,
    no_temperature: opt.NoTemperature = False,
    yes: opt.Yes = False,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Run a local or hosted model on a release, and score it."""
    result = call(
        curation.run_eval,
        locals(),
        without=["no_temperature", "yes"],
        temperature=None if no_temperature else 0.0,
        confirm=confirmation(yes),
    )
    rows = terminal.jsonable(result)
    if "cleaned" in rows[0]:
        _print_scores(rows)
    else:
        figures = [(key, v) for key, v in rows[0].items() if key == "items" or isinstance(v, dict)]
        terminal.table(["", ""], figures, f"{model} on {rows[0]['source']}: {rows[0]['setting']}")
    terminal.say(f"Each item's result is in {rows[0]['answers_file']}.")
    terminal.next_step("report", "plots and breakdowns; `flag` weighs the answers too")
