"""Printing. Everything goes out as plain text, so that no one's data is taken for markup."""

import logging
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from curation.cli.options import target
from curation.core.errors import quoted
from curation.core.messages import logger
from curation.core.text import escape_controls

_QUIET_SECONDS = 1.0
_PIPED_WIDTH = 160
_FIGURE = re.compile(r"-?[\d,.]+%?( \[.*\])?|undefined|")


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    if hasattr(console.file, "reconfigure"):
        console.file.reconfigure(errors="backslashreplace")
    return console


class _Reporter(logging.Handler):
    """Prints notices at once, and progress when work has taken a second."""

    def __init__(self) -> None:
        super().__init__()
        self.console = _console(stderr=True)
        self.spinner = self.console.status("")
        self.doing = self.told = ""
        self.seen: set[str] = set()
        self.over = threading.Event()
        self.ticker = threading.Thread(target=self._tick, daemon=True)

    def emit(self, record: logging.LogRecord) -> None:
        message = escape_controls(record.getMessage())
        if record.levelno < logging.WARNING:
            self.doing = message
        elif message not in self.seen:
            self.seen.add(message)
            self.console.print(Text.assemble(("Note: ", "yellow"), message), soft_wrap=True)

    def _tick(self) -> None:
        wait = _QUIET_SECONDS
        while not self.over.wait(wait):
            if self.doing != self.told:
                self.told = self.doing
                if self.console.is_terminal:
                    self.spinner.update(Text(self.doing))
                    self.spinner.start()
                    wait = 0.1
                else:
                    self.console.print(Text(f"{self.doing}…"), soft_wrap=True)

    def finish(self) -> None:
        self.over.set()
        self.ticker.join()
        self.spinner.stop()


@contextmanager
def reporting() -> Iterator[None]:
    reporter = _Reporter()
    logger.addHandler(reporter)
    logger.setLevel(logging.INFO)
    reporter.ticker.start()
    try:
        yield
    finally:
        reporter.finish()
        logger.removeHandler(reporter)


def _output() -> Console:
    """Standard output, once the progress line is out of the way."""
    for handler in logger.handlers:
        if isinstance(handler, _Reporter):
            handler.finish()
    return _console()


def complain(error: Exception) -> None:
    message = str(error)
    if isinstance(error, OSError):
        message = f"{error.filename or 'A file'}: {error.strerror}. Mend that and try again."
    elif isinstance(error, UnicodeEncodeError):
        message = f"{quoted(error.object)} is not valid text. Type it again, in UTF-8."
    elif isinstance(error, MemoryError):
        message = "There is not enough memory. Close other programs, or work on fewer rows at once."
    _console(stderr=True).print(
        Text.assemble(("Error: ", "bold red"), escape_controls(message)), soft_wrap=True
    )


def confirm(question: str) -> bool:
    """Ask on standard error, with the progress line out of the way for a moment."""
    import typer

    for handler in logger.handlers:
        if isinstance(handler, _Reporter):
            handler.doing = handler.told
            handler.spinner.stop()
    return typer.confirm(question, err=True)


def say(text: str = "", style: str = "") -> None:
    console = _output()
    console.print(Text(escape_controls(text), style), soft_wrap=not console.is_terminal)


def cell(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
    if isinstance(value, Mapping) and {"value", "low", "high"} <= value.keys():
        from curation.stats.estimate import Estimate

        return Estimate(**value).text()
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {cell(part)}" for key, part in value.items())
    return ", ".join(map(cell, value)) if isinstance(value, list | tuple) else str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    cells = [[escape_controls(cell(value)) for value in row] for row in rows]
    if not cells:
        return
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(header))
    drawn.padding = (0, 1, 0, 0)
    for at, name in enumerate(header):
        figures = all(_FIGURE.fullmatch(row[at]) for row in cells)
        drawn.add_column(
            Text(escape_controls(name)), justify="right" if figures else "left", overflow="fold"
        )
    for row in cells:
        drawn.add_row(*map(Text, row))
    if title:
        say(title, "bold")
    _output().print(drawn)
    say()


def show_rows(rows: Any, columns: Sequence[str], title: str = "") -> None:
    """Print some columns of a pandas table or a list of dictionaries."""
    listed = ([row.get(name) for name in columns] for row in jsonable(rows))
    table([name.replace("_", " ") for name in columns], listed, title)


def next_step(words: str, why: str = "") -> None:
    line = Text.assemble(("Next: ", "bold"), (escape_controls(target.command(words)), "cyan"))
    _output().print(line + Text(f"  ({why})" if why else ""), soft_wrap=True)


def jsonable(value: Any) -> Any:
    """A library result as lists, dictionaries and plain values."""
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "as_json"):
        return value.as_json()
    # Until something has imported pandas, nothing is one of its tables.
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame):
        from curation.core.columns import to_records
        from curation.stats.estimate import nest_estimates

        return [jsonable(nest_estimates(row)) for row in to_records(value)]
    if is_dataclass(value):
        return {field.name: jsonable(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: jsonable(part) for key, part in value.items()}
    return [jsonable(part) for part in value] if isinstance(value, list | tuple) else value


def print_json(value: Any) -> None:
    import json

    _output()
    sys.stdout.write(json.dumps(jsonable(value), indent=2, default=str, allow_nan=False) + "\n")
    sys.stdout.flush()
