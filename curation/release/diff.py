"""`curate diff`."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple

import pandas as pd

from curation.release.changes import COLUMNS, compare, tally
from curation.release.manifest import Manifest
from curation.release.stored import Version, as_imported, item_frame, open_local
from curation.tables import write_table
from curation.workspace import Workspace, WorkspaceLike, open_workspace

ORIGINAL = "original"
_UNRELEASED = ("unreleased", "current")


@dataclass(frozen=True)
class Diff:
    changes: pd.DataFrame
    """`id`, `source`, `change`, `before`, `after`, `status`, `reason`, `votes` and `text`."""
    counts: dict[str, dict[str, int]]
    policy: dict[str, dict[str, Any]]
    """Each setting that differs, `before` and `after`."""
    agreement: list[dict[str, Any]]
    """Each source whose alpha over its released items differs."""


class Side(NamedTuple):
    items: pd.DataFrame
    manifest: Manifest
    cleaned: bool = True

    def alpha(self, source: str) -> dict[str, Any] | None:
        about = self.manifest["sources"].get(source)
        return about["agreement"]["after" if self.cleaned else "before"]["alpha"] if about else None


def diff(
    before: Version,
    after: Version = "unreleased",
    *,
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
) -> Diff:
    """What changed from one version to another. Either may be `original` or `unreleased`."""
    space = open_workspace(workspace)
    sides = {name: _side(space, name) for name in {before, after} - {ORIGINAL}}
    if ORIGINAL in (before, after):
        side = next(iter(sides.values()), None) or _side(space, "unreleased")
        sides[ORIGINAL] = side._replace(items=as_imported(side.items), cleaned=False)
    found = between(sides[before], sides[after])
    if out is not None:
        write_table(found.changes, out)
    return found


def between(old: Side, new: Side) -> Diff:
    changes = compare(old.items, new.items)
    policies = [side.manifest["policy"] for side in (old, new)]
    policy = {
        key: {"before": policies[0].get(key), "after": value}
        for key, value in policies[1].items()
        if policies[0].get(key) != value
    }
    agreement = [
        {"source": source, "before": old.alpha(source), "after": new.alpha(source)}
        for source in old.manifest["sources"] | new.manifest["sources"]
        if (old.alpha(source) or {}).get("value") != (new.alpha(source) or {}).get("value")
    ]
    return Diff(changes, tally(changes), policy, agreement)


def _side(space: Workspace, name: Version) -> Side:
    if name not in _UNRELEASED:
        stored = open_local(space, name)
        return Side(stored.items(COLUMNS), stored.manifest)
    from curation.dataset.state import load_state
    from curation.release.draft import draft

    made = draft(load_state(space))
    return Side(item_frame(made.tables, made.manifest, COLUMNS), made.manifest)
