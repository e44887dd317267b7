"""What `curate status` prints. It is kept until a file changes, and then needs nothing heavy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from curation.core.messages import collecting_notices, notice
from curation.workspace import Workspace, WorkspaceLike, cache, open_workspace

if TYPE_CHECKING:
    from curation.dataset.state import State

_FILES = (*cache.STATE_FILES, "data/curated/[!.]*/manifest.json", "data/work/unchanged.json")


class Overview(NamedTuple):
    sources: Sequence[dict[str, Any]]
    """The rows of `curation.status`."""
    latest: str | None = None
    up_to_date: bool = False
    open_items: int = 0
    unfinished: Sequence[str] = ()
    """Rounds that lack votes."""


def overview(workspace: WorkspaceLike, state: "State | None" = None) -> Overview:
    """The status table, the latest release, and whether anything has changed since."""
    space = open_workspace(workspace)
    stamp = cache.stamp_of_files(space, *_FILES)
    if kept := cache.recall_value(space, "overview", stamp):
        for message in kept["notices"]:
            notice(message)
        return Overview(**kept["found"])
    with collecting_notices() as notices:
        notices += state.notices if state else ()
        found = _work_out(space, state)
    if found.sources and stamp == cache.stamp_of_files(space, *_FILES):  # Readers take no lock.
        cache.keep_value(space, "overview", stamp, {"found": found._asdict(), "notices": notices})
    return found


def _work_out(space: Workspace, state: "State | None") -> Overview:
    from curation.annotation.open_queue import open_queue
    from curation.annotation.round_view import RoundView
    from curation.core.columns import to_records
    from curation.dataset.state import checked_settings, load_state
    from curation.release.build import current_release
    from curation.release.layout import releases
    from curation.sources.store import source_names
    from curation.workflows.status import summarise

    if not source_names(space):
        checked_settings(space)
        return Overview([])
    state = state or load_state(space)
    rounds = [RoundView(state, name) for name in state.record.rounds["name"].unique()]
    return Overview(
        to_records(summarise(state)),
        latest=next((folder.name for folder in reversed(releases(space))), None),
        up_to_date=current_release(space, state) is not None,
        open_items=len(open_queue(state)),
        unfinished=[
            r.name for r in rounds if len(r.votes) < len(r.present) * r.about["votes_per_item"]
        ],
    )
