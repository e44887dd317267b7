"""Commands that make releases."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curation
from curation.cli import completion
from curation.cli import options as opt
from curation.cli.options import parse_commas, target
from curation.cli.printing import terminal
from curation.core.messages import count

if TYPE_CHECKING:
    from curation.release.build import Release
    from curation.release.diff import Diff

app = typer.Typer()
Version = Annotated[
    str,
    typer.Argument(
        metavar="VERSION",
        help="A version, latest, or a release's folder.",
        autocompletion=completion.versions,
    ),
]


def _print_diff(found: "Diff") -> None:
    from curation.release.changes import KINDS

    terminal.table(
        ["source", *KINDS], [(name, *counts.values()) for name, counts in found.counts.items()]
    )
    shown = found.changes.groupby("change", sort=False).head(4)
    terminal.show_rows(shown, ["id", "change", "before", "after", "reason"])
    if found.changes.empty:
        terminal.say("No released item differs.")
    terminal.table(
        ["setting", "before", "after"],
        [(key, *sides.values()) for key, sides in found.policy.items()],
    )
    terminal.show_rows(
        found.agreement, ["source", "before", "after"], "Alpha of the released items"
    )


def _print_release(made: "Release", json: bool, then: tuple[str, str]) -> None:
    if json:
        about = {"version": made.version, "path": made.path, "created": made.created}
        about |= {"changes": made.diff.counts} if made.diff else {}
        about |= {"report": made.report} if made.report else {}
        return terminal.print_json(about | {"sources": made.counts})
    if made.diff:
        terminal.say(f"Since {made.manifest['history'][-1]['since']}:", "bold")
        _print_diff(made.diff)
    terminal.show_rows(made.counts, ["source", "imported", "votes", "released", "statuses"])
    if made.created:
        terminal.say(f"Released {made.version}: {made.path}", "bold")
    else:
        terminal.say(f"Nothing has changed since {made.version}, so no release was made.")
    terminal.say(
        f'In Python: load_dataset("{made.path}", "{next(iter(made.manifest["configs"]))}")'
    )
    if made.report:
        terminal.say(f"Report: {made.report}")
    terminal.next_step(*then)


@app.command()
def demo(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="A new folder for the demo's workspace.")
    ] = Path("curate-demo"),
    json: opt.Json = False,
) -> None:
    """The whole pipeline on a bundled sample, offline."""
    from curation.core.messages import notice

    target.folder = target.folder / folder
    made = curation.demo(target.folder)
    about = "The sample is model-labelled, and its votes and decisions are simulated."
    (notice if json else terminal.say)(about)
    _print_release(made, json, ("show demo_answers:15", "see why a label changed"))


@app.command()
def run(sources: opt.Corpora = None, from_: opt.From = None, json: opt.Json = False) -> None:
    """Import the corpora, rank their items, release them and write the report."""
    made = curation.run(sources or (), from_=from_, workspace=target.folder)
    _print_release(made, json, ("flag", "see the most suspect items"))


@app.command()
def release(
    version: Annotated[
        str | None, typer.Argument(metavar="[VERSION]", help="By default, the next one.")
    ] = None,
    sources: opt.Sources = None,
    json: opt.Json = False,
) -> None:
    """Build a versioned, cleaned data set in data/curated/."""
    made = curation.make_release(version, source=parse_commas(sources), workspace=target.folder)
    _print_release(made, json, (f"publish {made.version} --repo ORG/NAME --dry-run", ""))


@app.command()
def diff(
    before: Annotated[
        str,
        typer.Argument(
            metavar="A",
            help="A version, original or unreleased.",
            autocompletion=completion.versions,
        ),
    ],
    after: Annotated[
        str, typer.Argument(metavar="[B]", help="The same.", autocompletion=completion.versions)
    ] = "unreleased",
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """What changed between two versions, and why."""
    found = curation.diff(before, after, out=out, workspace=target.folder)
    if json:
        return terminal.print_json(found)
    _print_diff(found)
    terminal.say(
        count(len(found.changes), "change") + (f", in {out}." if out else "; --out FILE lists all.")
    )
    terminal.next_step("show ID", "one item's whole history")


@app.command()
def verify(
    version: Version,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Also make it again from its recorded inputs.")
    ] = False,
    json: opt.Json = False,
) -> None:
    """Check a release's checksums, schema, counts and card."""
    found = curation.verify(version, rebuild=rebuild, workspace=target.folder)
    if json:
        return terminal.print_json(found)
    again = " Its recorded inputs give the same again." * rebuild
    terminal.say(f"{found.version} is whole: {count(found.files, 'file')}.{again}")
    terminal.say(f"Its checksum is {found.checksum}.")
    terminal.next_step(f"publish {found.version} --repo ORG/NAME --dry-run")


@app.command()
def publish(
    version: Version,
    repo: Annotated[str, typer.Option(metavar="ORG/NAME", help="The dataset repository.")],
    public: Annotated[bool, typer.Option("--public", help="Otherwise it is private.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and list it, with no network.")
    ] = False,
    sources: opt.Sources = None,
    splits: Annotated[
        list[str] | None,
        typer.Option("--split", metavar="NAME", help="Only this split. May be repeated."),
    ] = None,
    ids_only: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Send this source without its text.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """Push a release to the Hugging Face Hub, and tag it."""
    sent = curation.publish(
        version,
        repo,
        public=public,
        dry_run=dry_run,
        source=parse_commas(sources),
        split=parse_commas(splits),
        ids_only=parse_commas(ids_only),
        workspace=target.folder,
    )
    if json:
        return terminal.print_json(sent)
    terminal.table(["file", "bytes"], sent.files.items())
    where = f"{repo}, {'private' if sent.private else 'public'}, with the tag {sent.version}"
    if dry_run:
        terminal.say(f"This would go to {where}. Nothing was sent.")
        words = ["publish", version, "--repo", repo, *["--public"] * public]
        for flag, names in (("--source", sources), ("--split", splits), ("--ids-only", ids_only)):
            words += [word for name in names or () for word in (flag, name)]
        return terminal.next_step(shlex.join(words))
    terminal.say(f"Published to {where}, and read back.", "bold")
    terminal.next_step(f"load {repo}@{sent.version} {sent.sources[0]} --out rows.csv")


@app.command()
def load(
    version: Annotated[
        str,
        typer.Argument(
            metavar="RELEASE",
            help="A version, a folder, or ORG/NAME@VERSION.",
            autocompletion=completion.versions,
        ),
    ],
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="Or excluded, or judgments.", autocompletion=completion.sources
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write.")],
    split: Annotated[str | None, typer.Option(metavar="NAME", help="Only this split.")] = None,
    json: opt.Json = False,
) -> None:
    """Write a release's rows out, with your own copy's text where it has only ids."""
    rows = curation.load(version, source, split, out=out, workspace=target.folder)
    if json:
        return terminal.print_json({"rows": len(rows), "out": out, **rows.attrs})
    terminal.say(f"Wrote {count(len(rows), 'row')} of version {rows.attrs['version']} to {out}.")
    terminal.next_step(f"diff original {rows.attrs['version']}", "what the cleaning changed")
