"""`curate diff`: what changed between two versions."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple

import pandas as pd

from curation.dataset.state import load_state
from curation.release.changes import COLUMNS, compare, count_changes
from curation.release.draft import draft
from curation.release.manifest import Manifest
from curation.release.stored import Version, as_imported, item_frame, open_local
from curation.tables import write_table
from curation.workspace import Workspace, WorkspaceLike, open_workspace

ORIGINAL = "original"
_UNRELEASED = ("unreleased", "current")


@dataclass(frozen=True)
class Diff:
    """What changed between two versions.

    Attributes:
        changes: A row for each change to a released item, with the columns `id`, `source`,
            `change`, `before`, `after`, `status`, `reason`, `votes` and `text`.
        counts: For each source with changes, how many items were `added`, `removed`,
            `relabelled`, `corrected` and `moved` to another split.
        policy: Each setting that differs, with its value `before` and `after`.
        agreement: Each `source` whose alpha over its released items differs, `before` and `after`.
        left_out: The sources that only the first version has. Their items count as `removed`.
    """

    changes: pd.DataFrame
    counts: dict[str, dict[str, int]]
    policy: dict[str, dict[str, Any]]
    agreement: list[dict[str, Any]]
    left_out: list[str] = field(default_factory=list)


class Side(NamedTuple):
    """One of two versions to compare. It is not `cleaned` if it has the items as imported."""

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
    """List what changed from one version to another, and why.

    Args:
        before: A version, `latest` or a release's folder; `original` for the items as imported;
            or `unreleased` for what the workspace would release now.
        after: The version to compare it with, named in the same way.
        out: A file to write the table of changes to.
        workspace: The workspace's folder.

    Returns:
        A `Diff`, with the changed items, settings and agreement.

    Raises:
        CurateError: A version does not exist, or its files do not match their checksums.

    Example:
        >>> changes = curation.diff("original", "1.0.0").changes.set_index("id")
        >>> changes.loc["demo_answers:15", ["change", "before", "after"]].tolist()
        ['relabelled', 'yes', 'no']
    """
    space = open_workspace(workspace)
    sides = {name: _side(space, name) for name in {before, after} - {ORIGINAL}}
    if ORIGINAL in (before, after):
        side = next(iter(sides.values()), None) or _side(space, "unreleased")
        sides[ORIGINAL] = side._replace(items=as_imported(side.items), cleaned=False)
    result = between(sides[before], sides[after])
    if out is not None:
        write_table(result.changes, out)
    return result


def between(old: Side, new: Side) -> Diff:
    """Compare the items, settings and agreement of two versions."""
    changes = compare(old.items, new.items)
    policies = [side.manifest["policy"] for side in (old, new)]
    policy = {
        key: {"before": policies[0].get(key), "after": value}
        for key, value in (dict.fromkeys(policies[0]) | policies[1]).items()
        if policies[0].get(key) != value
    }
    agreement = [
        {"source": source, "before": old.alpha(source), "after": new.alpha(source)}
        for source in old.manifest["sources"] | new.manifest["sources"]
        if (old.alpha(source) or {}).get("value") != (new.alpha(source) or {}).get("value")
    ]
    left_out = [name for name in old.manifest["sources"] if name not in new.manifest["sources"]]
    return Diff(changes, count_changes(changes), policy, agreement, left_out)


def _side(space: Workspace, name: Version) -> Side:
    if name not in _UNRELEASED:
        stored = open_local(space, name)
        return Side(stored.items(COLUMNS), stored.manifest)
    made = draft(load_state(space))
    return Side(item_frame(made.tables, made.manifest, COLUMNS), made.manifest)
