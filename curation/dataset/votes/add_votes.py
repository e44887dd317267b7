"""`curate add votes`: a table of votes becomes a round."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import PurePath

import pandas as pd

from curation.core.columns import is_in
from curation.core.errors import CurateError
from curation.core.messages import notice, step
from curation.core.notebook import Result
from curation.core.schema import UPSTREAM
from curation.dataset.changes import changed_items
from curation.dataset.former_items import former_items
from curation.dataset.intake.apply import take_in
from curation.dataset.intake.delivery import Delivery, IntakeOptions
from curation.dataset.state import SIMULATED_VOTES, load_state
from curation.dataset.votes.read_judgments import read_judgments
from curation.tables import TableSource
from curation.tables.headers import Columns
from curation.tables.votes.fields import VoteOptions
from curation.tables.votes.read import VoteTable, read_vote_file
from curation.workspace import WorkspaceLike, open_workspace, record
from curation.workspace.paths import require_name


@dataclass(frozen=True)
class AddedVotes(Result):
    """What `add_votes` did.

    Attributes:
        round: The round that the votes went into.
        votes: How many the table holds.
        added: How many of them were new.
        retracted: How many earlier votes were taken back.
        read_as: How the table was read, as a sentence.
        changes: In a dry run, the items whose status or released label would change.
    """

    round: str
    votes: int
    added: int
    retracted: int
    read_as: str
    changes: pd.DataFrame | None = None


def add_votes(
    file: TableSource,
    *,
    round: str | None = None,
    source: str | None = None,
    annotator: str | None = None,
    annotators: Sequence[str] | None = None,
    columns: Columns | None = None,
    layout: str | None = None,
    ignore: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    simulated: bool = False,
    replace: bool = False,
    version_of: str | None = None,
    new_table: bool = False,
    upstream: bool = False,
    dry_run: bool = False,
    workspace: WorkspaceLike = ".",
) -> AddedVotes:
    """Record the labels, flags and notes in a table. Adding it again changes nothing.

    Args:
        file: A file, another tool's export, or a table in memory.
        round: The round to put them in. By default, it is named after the file.
        source: The source that the rows are about, where ids or texts could be in several.
        annotator: Whose votes they are, where the table does not say.
        annotators: The columns that each hold one person's votes.
        columns: The header of each field's column, where it is not recognised. `""` means none.
        layout: `long`, `wide`, `joined`, `counts` or `transposed`, where two would fit.
        ignore: Columns to leave out.
        labels: What your own spellings of labels mean, as in `{"1": "yes"}`.
        sheet: The sheet of a workbook.
        encoding: The file's code page, such as `cp1252`, where it is not UTF-8.
        simulated: Whether the votes are scripted, and not people's work.
        replace: Whether to retract the votes that the table lacks: those of its earlier version,
            and its named annotators' others in the round.
        version_of: The name of an earlier file, whose votes this one replaces.
        new_table: Whether the votes are new work, however like an earlier table's they are.
        upstream: Whether the votes came with the corpus, and are not a round's.
        dry_run: Whether to record nothing, and say what would change.
        workspace: The workspace's folder.

    Returns:
        What was recorded, as `AddedVotes`.

    Raises:
        CurateError: If any row is at fault, or the table could be a repeat or a correction as well
            as new work. Nothing is recorded then.

    Example:
        >>> import pandas as pd
        >>> votes = pd.DataFrame([{"id": "demo_answers:1", "label": "yes"}])
        >>> curation.add_votes(votes, round="late", annotator="simulated-9", simulated=True).added
        1
    """
    space = open_workspace(workspace)
    if new_table and version_of:
        raise CurateError("A table is either new or a version of another. Give one of the options.")
    options = VoteOptions.checked(layout, annotators, columns, ignore)

    read = read_vote_file(file, options, sheet, encoding)
    with space.writing(dry_run):
        state = load_state(space)
        step(f"Reading {read.name}")
        _require_no_round(read, state.record)
        votes = read_judgments(
            read,
            state.items,
            options,
            former=former_items(state),
            source=source,
            annotator=annotator,
            labels=labels or {},
        )
        name, read_as = read.name, read.read_as
        del read  # With millions of rows, its cells are a fifth of the memory.
        votes["simulated"] |= simulated
        if upstream:
            votes["origin"] = UPSTREAM
        into = round_name(round or _default_round(name), state.record)
        has_text = bool(votes.pop("has_text").all())
        delivery = Delivery(name, into, votes, has_text, isinstance(file, str | PathLike))
        step("Recording the votes")
        how = IntakeOptions(version_of, new_table, bool(round), replace)
        (plan,), additions = take_in(space, state, [delivery], how, dry_run)
    if votes["simulated"].any() and not state.settings.count_simulated:
        notice(SIMULATED_VOTES)
    changes = changed_items(state, state.with_record(additions.record)) if dry_run else None
    added = plan.counts["new"] + plan.counts["edited"]
    return AddedVotes(plan.round, len(votes), added, len(plan.retract), read_as, changes)


def _require_no_round(read: VoteTable, stored: record.Record) -> None:
    """Refuse a round's own file where only a pull knows its annotators, or its options' order."""
    titles = [title.casefold() for title in read.items.titles]
    for header in ("item_key", "key") if len(stored.rounds) else ():
        if header in titles:
            keys, sent = read.items.column(titles.index(header)), stored.items_of()
            if not (read.export and header == "item_key"):
                sent = sent[
                    sent["round"].isin(stored.rounds["name"][stored.rounds["shuffled"].notna()])
                ]
            for name in sent["round"][is_in(sent["key"], keys)].head(1):
                raise CurateError(
                    f"{read.name} belongs to round {name}. Bring it in with `curate round pull "
                    f"{name} --from FILE`, so that each vote counts once, for the label that was "
                    "meant."
                )


def _default_round(file: str) -> str:
    stem = PurePath(file.removesuffix(".gz")).stem
    return re.sub(r"[^\w-]+", "-", stem).strip("-")[:64] or "votes"


def round_name(name: str, stored: record.Record) -> str:
    """Match a name to an existing round whatever its case, as some file systems do."""
    spelled = {known.casefold(): known for known in stored.round_names}
    return str(spelled.get(name.casefold(), require_name("round", name)))
