"""Which of a source's other columns go into `meta`, and whether a release names an annotator."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import orjson
import pandas as pd

from curation.core.errors import CurateError, join_names, quoted, unknown_name
from curation.core.labels import read_flag
from curation.core.messages import notice
from curation.core.personal import People, is_personal_header, is_personal_value
from curation.core.tasks.task import Task
from curation.core.text import fold
from curation.dataset.state import State
from curation.sources.corpora.registry import CORPORA
from curation.tables.votes.fields import GOLD
from curation.workspace.record import Record

Cells = dict[str, set[str]]
"""The distinct cells of each column."""
_PLACE = ("file", "row")


def annotators_in(stored: Record) -> list[str]:
    return [*filter(None, stored.judgments.distinct("annotator"))]


def people_of(state: State) -> People:
    """Return those who voted or decided, in the record or in a user's own tables."""
    own = (source.imported.votes for source in state.sources if source.name not in CORPORA)
    upstream = (name for votes in own for name in votes["annotator"].unique().to_pylist() if name)
    aliases = (name for names in state.settings.same_annotators for name in names)
    return People(
        [*annotators_in(state.record), *state.record.decisions["by"].unique(), *upstream, *aliases]
    )


def is_as_published(name: str, checksums: Iterable[str]) -> bool:
    """Tell whether a source is a built-in corpus, from nothing but its pinned files."""
    return name in CORPORA and {*checksums} <= {pin.sha256 for pin in CORPORA[name].pins}


def cells_of(metas: Iterable[str | None]) -> Cells:
    cells: Cells = defaultdict(set)
    for meta in metas:
        for name, cell in orjson.loads(meta or "{}").items():
            if not isinstance(cell, int):
                cells[name].add(cell if isinstance(cell, str) else orjson.dumps(cell).decode())
            elif name not in cells:
                cells[name] = set()
    return cells


def _looks_like_votes(name: str, cells: Collection[str], task: Task) -> bool:
    """Tell whether a column holds the source's labels, and is not headed as the item's own."""
    if name in _PLACE or GOLD.search(fold(name)) or fold(name) in ("label", "prediction"):
        return False
    sample = sorted(cells)[:200]
    return 2 * sum(bool(task.scheme.read(cell) or read_flag(cell)) for cell in sample) > len(sample)


def is_personal(name: str, cells: Collection[str], task: Task, people: People) -> bool:
    """Tell whether a column says who someone is, or was or looks like somebody's votes."""
    if is_personal_header(name) or people.are_in(name) or _looks_like_votes(name, cells, task):
        return True
    return any(
        is_personal_value(cell) or people.is_one(cell) or people.are_in(cell, surely=name != "file")
        for cell in cells
    )


def _report_named_ids(source: str, ids: pd.Series, people: People) -> None:
    """Point out ids such as `ann-12`, which files that are named after people lead to."""
    numbered = ids[ids.str.contains("-[0-9]+$")].str.replace("^[^:]*:|-[0-9]+$", "", regex=True)
    if named := [*filter(people.are_in, numbered.unique())]:
        notice(
            f"The ids of {source} are released, and some begin with an annotator's name: "
            f"{join_names(map(quoted, named))}. To keep that private, add the items with other ids."
        )


def choose_meta(state: State) -> dict[str, dict[str, bool]]:
    """Return each source's other columns, and whether each is released.

    A corpus that is as its authors published it is left out: all that it has is public.
    """
    people, chosen = people_of(state), {}
    for source in state.sources:
        notes, task = state.settings.sources.get(source.name), state.tasks[source.name]
        listed = notes.meta if notes else None
        if listed is None and is_as_published(source.name, source.checksums.values()):
            continue
        _report_named_ids(source.name, state.items["id"][state.spans[source.name]], people)
        columns = cells_of(source.imported.items["meta"].to_pylist())
        if unknown := [name for name in listed or () if name not in columns]:
            fault = unknown_name("column", unknown[0], columns)
            raise CurateError(f"curation.toml, sources.{source.name}.meta: {fault}")
        chosen[source.name] = {
            name: not is_personal(name, cells, task, people) if listed is None else name in listed
            for name, cells in columns.items()
        }
    return chosen


def require_no_annotator(source: str, metas: pd.Series, people: People) -> None:
    """Raise if `meta` has an annotator's name or address as a whole key or value."""
    columns = cells_of(metas.dropna().tolist())
    if found := [n for n, cells in columns.items() if any(map(people.is_one, (n, *cells)))]:
        raise CurateError(
            f"The meta of {source} names an annotator, in {join_names(map(quoted, found))}. "
            "Nothing "
            "was sent. Run `curate release`, which leaves such columns out unless "
            f"sources.{source}.meta in curation.toml lists them, and publish that version."
        )
