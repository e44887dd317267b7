"""The list of versions that each manifest carries, with what changed in each."""

from collections.abc import Collection, Mapping, Sequence

from curation.release.manifest import Manifest


def with_whole_sources(
    history: Sequence[Manifest], sources: Mapping[str, Collection[str]]
) -> list[Manifest]:
    """Say of a source that a version `left_out` or had `back`, and do not count its items.

    `sources` has the sources of each version that is known.
    """
    entries: list[Manifest] = []
    seen: set[str] = set()
    for entry in history:
        if entry["since"] in sources and entry["version"] in sources:
            before, now = sources[entry["since"]], sources[entry["version"]]
            whole = {
                "left_out": [name for name in before if name not in now],
                "back": [name for name in now if name not in before and name in seen],
            }
            seen |= {*before}
            named = {*whole["left_out"], *whole["back"]}
            changes = entry["changes"] and {
                name: counts for name, counts in entry["changes"].items() if name not in named
            }
            entry = entry | {"changes": changes} | {key: v for key, v in whole.items() if v}
        entries.append(entry)
    return entries


def history_of(history: Sequence[Manifest], sources: Collection[str]) -> list[Manifest]:
    """Return a history that speaks only of some sources."""
    entries = []
    for entry in history:
        changes = entry["changes"] and {n: c for n, c in entry["changes"].items() if n in sources}
        whole = {
            key: [name for name in entry[key] if name in sources]
            for key in ("left_out", "back")
            if key in entry
        }
        entries.append(entry | {"changes": changes} | whole)
    return entries
