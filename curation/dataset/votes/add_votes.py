"""`curate add votes`: a table of votes becomes a round."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pandas as pd

from curation.core.columns import from_categorical, is_in, map_distinct, text_series, to_categorical
from curation.core.digests import (
    count_earlier,
    digest_of_sorted,
    number_repeats,
    strip_repeat_numbers,
)
from curation.core.errors import CurateError
from curation.core.messages import count, notice, step
from curation.core.schema import UPSTREAM, AddedTable, Judgment
from curation.core.text import annotator_key
from curation.dataset.state import SIMULATED_VOTES, load_state
from curation.dataset.votes.counting import Integers, source_of
from curation.dataset.votes.read_judgments import read_judgments
from curation.tables import TableSource
from curation.tables.headers import Columns
from curation.tables.votes.fields import VoteOptions
from curation.tables.votes.read import VoteTable, read_vote_file
from curation.workspace import Workspace, WorkspaceLike, open_workspace, record
from curation.workspace.paths import require_name


@dataclass(frozen=True)
class AddedVotes:
    """What `add_votes` did.

    Attributes:
        round: The round that the votes went into.
        votes: How many the table holds.
        added: How many of them were new.
        retracted: How many earlier votes `replace` took back.
        read_as: How the table was read, as a sentence.
    """

    round: str
    votes: int
    added: int
    retracted: int
    read_as: str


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
    upstream: bool = False,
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
        encoding: The file's encoding, where the guess is wrong.
        simulated: Whether the votes are scripted, and not people's work.
        replace: Whether to retract these annotators' votes in the round that the table lacks.
        upstream: Whether the votes came with the corpus, and are not a round's.
        workspace: The workspace's folder.

    Returns:
        What was recorded, as `AddedVotes`.

    Raises:
        CurateError: If any row is at fault, or unnamed votes could be either corrections or new.
            Nothing is recorded then.

    Example:
        >>> import pandas as pd
        >>> votes = pd.DataFrame([{"id": "demo_answers:1", "label": "yes"}])
        >>> curation.add_votes(votes, round="late", annotator="simulated-9", simulated=True).added
        1
    """
    space = open_workspace(workspace)
    options = VoteOptions.checked(layout, annotators, columns, ignore)
    read = read_vote_file(file, options, sheet, encoding)
    with space.writing():
        state = load_state(space)
        step(f"Reading {read.name}")
        _require_no_round(read, state.record)
        votes = read_judgments(
            read, state.items, options, source=source, annotator=annotator, labels=labels or {}
        )
        stored, file_name, read_as = state.record, read.name, read.read_as
        del read  # With millions of rows, its cells are a fifth of the memory.
        if upstream:
            votes["origin"] = UPSTREAM
        votes["simulated"] |= simulated
        content = digest_of_sorted(record.content_ids(votes, Judgment))[:16]
        name = round_name(round or _default_round(file_name), stored)
        earlier = stored.tables.drop_duplicates(["file", "round"], keep="last")
        earlier = earlier[
            (earlier["content"] == content) & ((earlier["round"] == name) | (not round))
        ]
        if len(earlier) and not replace:
            same = earlier.iloc[0]
            if same["file"] != file_name:
                notice(
                    f"{file_name} holds the same votes as {same['file']}, which was added. "
                    "If they are another person's, give --annotator NAME."
                )
            restored = _restore(space, stored, _in_round(votes, same["round"]), same["time"])
            return AddedVotes(same["round"], len(votes), restored, 0, read_as)
        votes = _in_round(votes, name)
        new, absent = reconcile(votes, stored)
        # Other people's files may have had the same name, and so be in the same round.
        whose, theirs = (map_distinct(rows["annotator"], annotator_key) for rows in (absent, votes))
        if replace:
            absent = absent[whose.isna() | is_in(whose, theirs.drop_duplicates())]
        _require_no_doubling(new, absent, file_name, name, replace)
        step("Recording the votes")
        ranks = repeats(votes)
        with record.append(space, stored) as additions:
            additions.add(Judgment, new, ranks if len(new) == len(votes) else repeats(new))
            additions.retract(absent["id"].tolist() if replace else ())
            if len(new) or (replace and len(absent)) or not len(earlier):
                entry = {"file": file_name, "content": content, "round": name}
                additions.add(AddedTable, pd.DataFrame([entry]))
    if again := int((ranks > 0).sum()):
        notice(f"{count(again, 'vote')} repeat an annotator on a text. The last one counts.")
    if votes["simulated"].any() and not state.settings.count_simulated:
        notice(SIMULATED_VOTES)
    return AddedVotes(name, len(votes), len(new), len(absent) * replace, read_as)


def _require_no_round(read: VoteTable, stored: record.Record) -> None:
    """Refuse the export of a round's project, whose annotators a pull knows by other names."""
    if read.export and "item_key" in read.items.titles:
        keys, sent = read.items.column(read.items.titles.index("item_key")), stored.items_of()
        for name in sent["round"][is_in(sent["key"], keys)].head(1):
            raise CurateError(
                f"{read.name} is an export of round {name}. Bring it in with "
                f"`curate round pull {name} --from FILE`, so that no vote counts twice."
            )


def _in_round(votes: pd.DataFrame, name: str) -> pd.DataFrame:
    return votes.assign(
        round=to_categorical(text_series([name])).take(np.zeros(len(votes), int)).array
    )


def _restore(space: Workspace, stored: record.Record, votes: pd.DataFrame, time: str) -> int:
    """Add the lines of a known table that the record has lost, as to a torn file.

    They get the `time` at which the table was added, so that later votes stay the later ones.
    """
    recorded = stored.judgments_of(votes["round"].iloc[0], packed=True)
    contents = record.content_ids(votes, Judgment)
    missing = ~is_in(number_repeats(contents), recorded["id"])
    recorded = stored.live(recorded)
    keys, keys_before = map(pd.Index, voter_and_text(votes, recorded))
    latest = ~keys_before.duplicated(keep="last")
    earlier = (
        latest & map_distinct(recorded["time"], lambda own: own if own < time else None).notna()
    )
    others = earlier & ~is_in(strip_repeat_numbers(recorded["id"]), contents)
    # A person's last vote goes in again if one before it does, or if an older one now stands.
    again = keys.isin(keys[missing]) | keys.isin(keys_before[others])
    lost = votes[missing | (again & (keys >= 0) & ~keys.duplicated(keep="last"))]
    with record.append(space, stored) as additions:
        additions.add(Judgment, lost, repeats(lost), time)
    return len(lost)


def _default_round(file: str) -> str:
    stem = PurePath(file.removesuffix(".gz")).stem
    return re.sub(r"[^\w-]+", "-", stem).strip("-")[:64] or "votes"


def round_name(name: str, stored: record.Record) -> str:
    """Match a name to an existing round whatever its case, as some file systems do."""
    spelled = {known.casefold(): known for known in stored.round_names}
    return str(spelled.get(name.casefold(), require_name("round", name)))


def voter_and_text(*tables: pd.DataFrame) -> list[Integers]:
    """Number each table's votes by annotator and text. An unnamed vote gets -1."""

    def joined(name: str) -> pd.Series:
        return pd.concat([table[name] for table in tables], ignore_index=True)

    item, ids = pd.factorize(joined("item_id"))
    source = pd.factorize(source_of(pd.Series(ids, dtype="str")))[0][item]
    text = pd.factorize(joined("text_hash"))[0] * (source.max(initial=0) + 1) + source
    who = map_distinct(
        to_categorical(*(table["annotator"] for table in tables)), annotator_key
    ).cat.codes.to_numpy()
    keys = np.where(who >= 0, text * (int(who.max(initial=0)) + 1) + who, -1)
    return np.split(keys, np.cumsum([len(table) for table in tables[:-1]], dtype=np.int64))


def repeats(votes: pd.DataFrame) -> Integers:
    """Count, for each vote, the earlier ones by its annotator on its text."""
    (keys,) = voter_and_text(votes)
    return np.where(keys >= 0, count_earlier(keys), 0)


def reconcile(votes: pd.DataFrame, lines: record.Record) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the votes that the round lacks, and the round's votes that the table lacks."""
    recorded = lines.live(lines.judgments_of(votes["round"].iloc[0], packed=True))
    if recorded.empty:
        return votes, from_categorical(recorded)
    ids = pd.concat(record.content_ids(rows, Judgment) for rows in (votes, recorded))
    contents, stored = np.split(pd.factorize(ids)[0], [len(votes)])
    # Votes with no annotator can be alike, and then each line stands for one row.
    new = count_earlier(contents) >= np.bincount(stored, minlength=len(ids))[contents]
    absent = count_earlier(stored) >= np.bincount(contents, minlength=len(ids))[stored]
    keys, keys_before = map(pd.Index, voter_and_text(votes, recorded))
    last = (keys >= 0) & ~keys.duplicated(keep="last")
    stands = np.isin(contents, stored[~keys_before.duplicated(keep="last")]) & ~keys.isin(keys[new])
    # A person who went back to an earlier vote needs a new line, for it to be the latest.
    return votes[new | (last & ~stands)], from_categorical(recorded[absent])


def _require_no_doubling(
    new: pd.DataFrame, absent: pd.DataFrame, file: str, round: str, replace: bool
) -> None:
    """Refuse unnamed votes that could be either corrections or further votes."""
    unnamed = new["annotator"].isna()
    clash = is_in(absent["item_id"], new["item_id"][unnamed]) | (
        absent["annotator"].isna() & is_in(absent["item_id"], new["item_id"])
    )
    if clash.any() and not replace:
        raise CurateError(
            f"Round {round} already has other votes on {absent['item_id'][clash].iloc[0]}, and "
            f"without annotators' names {file} could correct them or add to them. Nothing was "
            "changed. Give --replace to correct them, or --round NAME to add a further round."
        )
