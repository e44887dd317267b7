"""Commands that make releases."""

import shlex
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

import curation
from curation.cli import completion, terminal
from curation.cli import options as opt
from curation.cli.call import call
from curation.cli.options import argument, listed, option, target
from curation.core.errors import CurateError
from curation.core.messages import count, notice

app = typer.Typer()
Version = Annotated[
    str, argument("VERSION", "A version, latest, or a folder.", completion.versions)
]


def _print_diff(diff: "curation.Diff") -> None:
    from curation.release.reading.changes import KINDS

    counts = [(name, *n.values()) for name, n in diff.counts.items() if name not in diff.left_out]
    terminal.table(["source or set", *KINDS], counts)
    if diff.left_out:
        terminal.say(f"Left out as whole sources: {', '.join(diff.left_out)}.")
    shown = diff.changes[~diff.changes["source"].isin(diff.left_out)]
    shown = shown.groupby("change", sort=False).head(4)
    terminal.show_rows(shown, ["id", "change", "before", "after", "reason"])
    if diff.changes.empty:
        terminal.say("No released item differs.")
    settings = [(key, *sides.values()) for key, sides in diff.policy.items()]
    terminal.table(["setting", "before", "after"], settings)
    alphas = [row for row in diff.agreement if row["source"] not in diff.left_out]
    terminal.show_rows(alphas, ["source", "before", "after"], "Alpha of the released items")


def _release_json(made: "curation.Release") -> dict[str, object]:
    about = {"version": made.version, "path": made.path, "created": made.created}
    about |= {"changes": made.diff.counts} if made.diff else {}
    about |= {"report": made.report} if made.report else {}
    return about | {"sources": made.counts}


def _print_release(made: "curation.Release") -> None:
    if made.diff:
        terminal.say(f"Since {made.manifest['history'][-1]['since']}:", "bold")
        _print_diff(made.diff)
    terminal.show_rows(made.counts, ["source", "imported", "votes", "released", "statuses"])
    sets = made.manifest.get("sets", {})
    for name, counts in sets.items():
        terminal.say(f"The set {name} has {count(sum(counts['sources'].values()), 'item')}.")
    if made.created:
        terminal.say(f"Released {made.version}: {made.path}", "bold")
    else:
        terminal.say(f"Nothing has changed since {made.version}, so no release was made.")
    config = next(iter(sets or made.manifest["configs"]))
    terminal.say(f'In Python: load_dataset("{made.path}", "{config}")')
    if made.report:
        terminal.say(f"Report: {made.report}")


@app.command()
def demo(
    folder: Annotated[Path, argument("[DIR]", "A new folder for the demo.")] = Path("curate-demo"),
    json: opt.Json = False,
) -> None:
    """Run the whole pipeline on a bundled sample, offline."""
    target.folder = target.folder / folder
    made = curation.demo(target.folder)
    about = "The sample is model-labelled, and its votes and decisions are simulated."
    if json:
        notice(about)
        return terminal.print_json(_release_json(made))
    terminal.say(about)
    _print_release(made)
    terminal.next_step("review", "look at the suspects, and decide them in a browser")


@app.command()
def run(sources: opt.Corpora = None, from_: opt.From = None, json: opt.Json = False) -> None:
    """Import the corpora, rank their items, release them and write the report."""
    _print_release(call(curation.run, locals(), to_json=_release_json, sources=sources or ()))
    terminal.next_step("flag", "see the most suspect items")


@app.command()
def release(
    version: Annotated[str | None, argument("[VERSION]", "By default, the next one.")] = None,
    source: opt.Sources = None,
    check: Annotated[
        bool, option("--check", "Write nothing, and exit with 1 if a release would differ.")
    ] = False,
    strict: Annotated[bool, option("--strict", "With --check, also if items are open.")] = False,
    json: opt.Json = False,
) -> None:
    """Build a versioned, cleaned data set in data/curated/."""
    if (strict and not check) or (check and version):
        raise CurateError("--strict goes with --check, which takes no version.")
    if check:
        return _check(source, strict, json)
    made = call(curation.make_release, locals(), without=["check", "strict"], to_json=_release_json)
    _print_release(made)
    terminal.next_step(f"publish {made.version} --repo ORG/NAME --dry-run")


def _check(source: list[str] | None, strict: bool, json: bool) -> None:
    found = curation.check_release(source=source, workspace=target.folder)
    if json:
        terminal.print_json(found)
    elif not found.latest:
        terminal.say("Nothing is released.")
    elif found.differs:
        how = target.command(f"diff {found.latest}")
        terminal.say(f"A release made now would differ from {found.latest}. See {how}")
    else:
        terminal.say(f"Release {found.latest} is up to date.")
    if found.open_items and not json:
        terminal.say(f"{count(found.open_items, 'item')} open: {target.command('review')}")
    raise typer.Exit(int(found.differs or (strict and found.open_items > 0)))


@app.command()
def sets(
    name: Annotated[str | None, argument("[NAME]", "By default, every set.")] = None,
    suggest: Annotated[bool, option("--suggest", "Print definitions to start from.")] = False,
    out: Annotated[Path | None, option("--out FILE", "Write the set's rows.")] = None,
    json: opt.Json = False,
) -> None:
    """Show the test sets of curation.toml, as they would be released."""
    if suggest:
        if name or out:
            raise CurateError("--suggest takes no name and no --out.")
        if not (found := call(curation.suggest_sets, {"json": json})):
            notice("There is no further set to suggest for these sources.")
        return typer.echo("".join(f"\n{text}" for text in found.values()), nl=False)
    rows = terminal.jsonable(call(curation.sets, locals(), without=["suggest"]))
    for row in rows:
        title = f"{row['name']}: {count(row['items'], 'item')}"
        terminal.show_rows(row["funnel"], ["step", "kept"], title)
        for part in ("labels", "sources", "splits"):
            terminal.say(f"{part.capitalize()}: {terminal.cell(row[part]) or 'none'}")
        terminal.say()
    if out:
        terminal.say(f"Its rows are in {out}.")
    if not rows:
        terminal.say("curation.toml declares no set.")
    terminal.next_step("release" if rows else "sets --suggest")


@app.command()
def diff(
    before: Annotated[
        str, argument("A", "A version, original or unreleased.", completion.versions)
    ],
    after: Annotated[str, argument("[B]", "The same.", completion.versions)] = "unreleased",
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """List what changed between two versions, and why."""
    result = call(curation.diff, locals())
    _print_diff(result)
    where = f", in {out}" if out else "; --out FILE lists all"
    terminal.say(f"{count(len(result.changes), 'change')}{where}.")
    terminal.next_step("show ID", "one item's whole history")


@app.command()
def verify(
    version: Version,
    rebuild: Annotated[bool, option("--rebuild", "Also rebuild it from its inputs.")] = False,
    json: opt.Json = False,
) -> None:
    """Check a release's checksums, schema, counts and card."""
    result = call(curation.verify, locals())
    terminal.say(f"{result.version} is intact: {count(result.files, 'file')}.")
    if result.compared == "bytes":
        terminal.say("Its recorded inputs give the same bytes.")
    elif result.compared:
        terminal.say(
            "Its recorded inputs give the same released ids, splits, texts and labels. Another "
            "curate or pyarrow made it, so bytes were not compared, and no check was run again."
        )
    terminal.say(f"Its checksum is {result.checksum}.")
    terminal.next_step(f"publish {result.version} --repo ORG/NAME --dry-run")


@app.command()
def publish(
    version: Version,
    repo: Annotated[str, option("--repo ORG/NAME", "The dataset repository.")],
    public: Annotated[bool, option("--public", "Otherwise it is private.")] = False,
    dry_run: Annotated[bool, option("--dry-run", "Check and list it, with no network.")] = False,
    source: opt.Sources = None,
    set_: opt.Set = None,
    split: Annotated[list[str] | None, listed("--split NAME", "Only this split.")] = None,
    ids_only: Annotated[
        list[str] | None, listed("--ids-only SOURCE", "Send this source without its text.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """Push a release to the Hugging Face Hub, and tag it."""
    sent = call(curation.publish, locals())
    terminal.table(["file", "bytes"], sent.files.items())
    where = f"{repo}, {'private' if sent.private else 'public'}, with the tag {sent.version}"
    if dry_run:
        terminal.say(f"This would go to {where}. Nothing was sent.")
        words = ["publish", version, "--repo", repo, *(["--public"] if public else [])]
        words += ["--set", set_] if set_ else []
        for flag, names in (("--source", source), ("--split", split), ("--ids-only", ids_only)):
            words += [word for name in names or () for word in (flag, name)]
        return terminal.next_step(shlex.join(words))
    terminal.say(f"Published to {where}, and read back.", "bold")
    terminal.next_step(
        f"load {repo}@{sent.version} {[*sent.sets, *sent.sources][0]} --out rows.csv"
    )


@app.command()
def paper(
    version: Annotated[
        str, argument("[RELEASE]", "A version, a folder, or ORG/NAME@VERSION.", completion.versions)
    ] = "latest",
    out: Annotated[Path | None, option("--out DIR", "By default, reports/paper/VERSION.")] = None,
    set_: opt.Set = None,
    replace: Annotated[bool, option("--replace", "Replace files that you edited.")] = False,
    json: opt.Json = False,
) -> None:
    """Write a release's tables, figures, method and BibTeX for a paper."""
    files = call(curation.write_paper, locals(), to_json=lambda files: {"files": files})
    kinds = groupby(files, lambda path: path.stem)
    terminal.table(["", ""], [(stem, [path.suffix for path in own]) for stem, own in kinds])
    terminal.say(f"Wrote {count(len(files), 'file')} in {files[0].parent}.", "bold")
    terminal.say("To see them together, compile preview.tex there: latexmk -pdf preview")
    terminal.next_step(f"score {shlex.quote(version)} FILE --out scores.tex", "a table of results")


@app.command()
def load(
    version_or_repo: Annotated[
        str, argument("RELEASE", "A version, a folder, or ORG/NAME@VERSION.", completion.versions)
    ],
    source: Annotated[
        str, argument("SOURCE", "Or a set, excluded or judgments.", completion.sources)
    ],
    out: Annotated[Path, option("--out FILE", "The table to write.")],
    split: Annotated[str | None, option("--split NAME", "Only this split.")] = None,
    for_: opt.ForReader = None,
    json: opt.Json = False,
) -> None:
    """Write a release's rows out, with your own copy's text where it has only ids."""
    rows = call(
        curation.load, locals(), to_json=lambda rows: {"rows": len(rows), "out": out, **rows.attrs}
    )
    terminal.say(f"Wrote {count(len(rows), 'row')} of version {rows.attrs['version']} to {out}.")
    terminal.next_step(f"diff original {rows.attrs['version']}", "what the cleaning changed")
