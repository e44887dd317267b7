"""`curate run` and `curate demo`: the whole path in one call."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from curation.errors import CurateError
from curation.files import write_file
from curation.release.build import Release, current_release, make_release
from curation.release.layout import releases
from curation.report.page import make_report
from curation.rounds.add_votes import add_votes
from curation.rounds.chosen import Chosen
from curation.rounds.decisions import decide
from curation.rounds.queue import open_queue
from curation.sources.adding import add_items
from curation.sources.importing import import_sources
from curation.sources.store import source_names
from curation.state import checked_settings, load_state
from curation.suspects.adding import add_predictions
from curation.views.status import status, summarise
from curation.workspace import Place, Workspace, open_workspace

_SAMPLE = Path(__file__).with_name("sample")
_DEMO_SOURCES = ("demo_answers", "demo_inferences", "demo_readings")


class Overview(NamedTuple):
    sources: pd.DataFrame
    latest: str | None
    up_to_date: bool
    open_items: int = 0
    unfinished: Sequence[str] = ()
    """Rounds that lack votes."""


def overview(workspace: Place) -> Overview:
    """The status table, the latest release, and whether anything has changed since."""
    space = open_workspace(workspace)
    latest = next((folder.name for folder in reversed(releases(space))), None)
    if not source_names(space):
        return Overview(status(workspace=space), latest, False)
    state = load_state(space)
    rounds = [Chosen(state, name) for name in state.record.rounds["name"].unique()]
    short = [r.name for r in rounds if len(r.votes) < len(r.present) * r.about["votes_per_item"]]
    current = current_release(space, state) is not None
    return Overview(summarise(state), latest, current, len(open_queue(state)), short)


def run(
    sources: str | Sequence[str] = (),
    *,
    from_: str | PathLike[str] | None = None,
    workspace: Place = ".",
) -> Release:
    """Import the corpora, rank the items, release them if anything changed, and write the report.

    With no sources and no `from_`, a workspace that has items uses those, and an empty one
    downloads all five corpora.
    """
    space = open_workspace(workspace)
    checked_settings(space)  # A mistake in them must stop the run before anything is imported.
    with space.writing():
        if sources or from_ is not None or not source_names(space):
            import_sources(sources, from_=from_, workspace=space)
        return _release_and_report(space)


def _release_and_report(space: Workspace) -> Release:
    made = make_release(workspace=space)
    return replace(made, report=make_report(workspace=space))


def demo(folder: str | PathLike[str] = "curate-demo") -> Release:
    """Run everything on the bundled sample, offline, in a workspace of its own.

    The sample is model-labelled, and its votes, decisions and models are simulated.
    """
    space, settings = open_workspace(folder), (_SAMPLE / "curation.toml").read_bytes()
    ours = space.settings.exists() and b"[sources.demo_answers]" in space.settings.read_bytes()
    if not ours and any(not path.name.startswith(".") for path in space.root.glob("*")):
        raise CurateError(
            f"{space.root} is not empty, and simulated votes must not mix with real work. "
            "Give the demo a new folder: curate demo FOLDER"
        )
    if not ours:
        write_file(space.settings, settings)
    with space.writing():
        for source in _DEMO_SOURCES:
            add_items(_SAMPLE / f"{source}.csv", source, workspace=space)
        for name in ("first_votes", "second_votes"):
            add_votes(_SAMPLE / f"{name}.csv", simulated=True, workspace=space)
        if not (space.annotations / "decisions.jsonl").exists():
            decide(from_=_SAMPLE / "decisions.csv", by="simulated adjudicator", workspace=space)
        add_predictions(_SAMPLE / "predictions.csv", workspace=space)
        return _release_and_report(space)
