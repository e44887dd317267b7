"""Options that several commands share."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from curation.cli import completion
from curation.core.errors import CurateError, quoted


@dataclass
class _Place:
    """The workspace that `-C` named."""

    folder: Path = Path()

    def command(self, words: str) -> str:
        """A command that the user can paste. dev.py says how it was called."""
        folder = "" if self.folder == Path() else f" -C {shlex.quote(str(self.folder))}"
        return f"{os.environ.get('CURATE_COMMAND', 'curate')}{folder} {words}"


target = _Place()
CORPORA = ("george_mamidi", "circa", "grice", "de_marneffe", "imppres")
"""The registry's names, which would take too long to import."""

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Corpora = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SOURCE]...",
        help=f"{', '.join(CORPORA)}.",
        autocompletion=completion.one_of(*CORPORA),
    ),
]
From = Annotated[
    Path | None,
    typer.Option("--from", metavar="PATH", help="A local file or folder, in place of a download."),
]
Source = Annotated[
    str | None,
    typer.Option(
        "--source", metavar="NAME", help="Only this source.", autocompletion=completion.sources
    ),
]
Sources = Annotated[
    list[str] | None,
    typer.Option(
        "--source",
        metavar="NAME",
        help="Only this source. May be repeated.",
        autocompletion=completion.sources,
    ),
]
Round = Annotated[
    str | None,
    typer.Option(
        "--round", metavar="NAME", help="Only this round.", autocompletion=completion.rounds
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write a table: .csv, .xlsx, .jsonl, .parquet, .md, .tex."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="FIELD=HEADER", help="Name a column. May be repeated."),
]
Meanings = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="FROM=TO", help="Say what a label means, as in 1=yes."),
]
Annotators = Annotated[
    str | None, typer.Option(metavar="COL,...", help="The columns that each hold a person's votes.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The file's encoding, if the guess is wrong.")
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="Whose answers, where the table does not say.")
]
Prompt = Annotated[
    str | None, typer.Option(metavar="NAME", help="To which prompt, where the table does not say.")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The seed of anything random.")]


def parse_pairs(given: list[str] | None) -> dict[str, str]:
    """`A=B` options as a mapping."""
    for pair in given or ():
        if "=" not in pair:
            raise CurateError(f"{quoted(pair)} has no equals sign. Write it as NAME=VALUE.")
    return {name.strip(): value.strip() for name, value in (p.split("=", 1) for p in given or ())}


def parse_commas(given: str | list[str] | None) -> list[str] | None:
    """`A,B,C`, given once or several times, as a list. A part with a comma goes in quotes."""
    import csv

    lines = [given] if isinstance(given, str) else given or []
    rows = csv.reader(lines, skipinitialspace=True)
    return [part.strip() for row in rows for part in row if part.strip()] or None
