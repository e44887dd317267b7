"""Where a table could be a repeat, a correction or new work, the question that settles it."""

from collections.abc import Iterator

import numpy as np

from curation.core.messages import count
from curation.dataset.intake.arrival import Arrival
from curation.dataset.intake.matches import Mask
from curation.sources.corpora.registry import CORPORA


def describe(one: Arrival, rows: Mask) -> str:
    first, more = one.rows[rows].iloc[0], int(rows.sum()) - 1
    whose = f"{first['annotator']}'s vote" if isinstance(first["annotator"], str) else "a vote"
    what = f"{whose if one.of_votes else 'the decision'} on {first['item_id']}"
    return f"{what} (and {more:,} more)" if more else what


def _if_version(one: Arrival, doubt: str, lines: Mask) -> tuple[str, str]:
    remedy = "If it is new work, give --new-table."
    for table in one.tables:
        if (lines & one.lines_of(table)).any():
            version = f"If it is a new version of {table.file}, give --version-of {table.file}."
            return doubt, f"{version} {remedy}"
    return doubt, remedy


def upstream_copies(one: Arrival) -> Iterator[tuple[str, str]]:
    """Ask about unnamed votes that may be those which came with the user's own items."""
    unnamed, state = one.rows["annotator"].isna().to_numpy(), one.state
    if one.options.new_table or not unnamed.any() or one.namesakes or one.options.version_of:
        return
    given = one.rows.loc[unnamed, ["item", "label"]]
    for source in (own for own in state.sources if own.name not in CORPORA):
        came = source.imported.votes.select(["item", "label"]).to_pandas()
        came["item"] += state.spans[source.name].start
        if (rows := unnamed & np.isin(one.rows["item"], came["item"])).any():
            sides = (given, came[came["item"].isin(given["item"])])
            ours, theirs = (
                side.astype({"label": "str"}).value_counts().to_dict() for side in sides
            )
            if "origin" in one.rows or ours == theirs:
                doubt = f"{describe(one, rows)} has no annotator, and its item came with votes."
                yield doubt, "If these are further votes, give --new-table."


def _which_table(one: Arrival) -> Iterator[tuple[str, str]]:
    named = [table for table in one.versions if table not in one.unchanged]
    if one.options.version_of and named[1:] and not any(map(one.is_like, named)):
        yield (
            f"{len(named)} tables were added as {named[0].file}, and it has no row of any.",
            "Keep one row of the table that it corrects as it was. If only a name is wrong, "
            "list both names under same_annotators in curation.toml.",
        )


def other_text(one: Arrival) -> Iterator[tuple[str, str]]:
    same, before = one.same, one.is_stale
    if not (one.delivery.has_text or one.options.new_table):
        rows = same.typed.rows_in(before) | same.item.rows_in(before & one.own)
        if (rows := rows & ~same.said_exactly.rows_in(one.counts) & ~one.on_other_text).any():
            yield (
                f"{describe(one, rows)} may be about the text that the id had before.",
                "Add the text that was seen to the table, with any options, or give --new-table "
                "if every row is about the text as it is now.",
            )


def changed_since(one: Arrival) -> Mask:
    """Return the rows that were taken in before, and would undo what has happened since."""
    same, (agrees, standing) = one.same, one.agree_with(one.counts)
    known = same.said_exactly.rows_in(one.rivals & (~one.taken_back | one.of_votes))
    # A log that has the later vote too knows of it.
    is_aware = np.append(same.said.lines_in(), False)[standing]
    is_new = one.differences[0] & (one.repeated_lines < 0)
    return np.asarray(is_new & one.is_last & known & ~agrees & ~is_aware)


def _going_back(one: Arrival) -> Iterator[tuple[str, str]]:
    is_meant = one.versions and (one.options.replace or one.options.version_of)
    if not is_meant and (rows := changed_since(one)).any():
        doubt = f"{describe(one, rows)} was taken in before, and has been changed or undone since."
        if not one.versions:
            yield _if_version(one, doubt, one.same.said.lines_in(rows))
        name = one.delivery.name
        yield doubt, f"If this is an old copy, leave it. To go back, give --version-of {name}."


def _unnamed_repeats(one: Arrival) -> Iterator[tuple[str, str]]:
    """Ask where votes without names could repeat earlier ones, correct them or add to them."""
    same, options, (new, absent) = one.same, one.options, one.differences
    unnamed_rows, unnamed_lines = (~side for side in same.is_named)
    if one.versions:
        others = absent & one.counts & (not (options.replace or options.version_of))
    else:
        if (rows := unnamed_rows & same.said.rows_in(one.counts & one.rivals)).any():
            doubt = f"{describe(one, rows)} has no annotator, and may have been taken in already."
            yield _if_version(one, doubt, same.said.lines_in(rows) & one.counts)
        others = one.counts & one.rivals & one.lines_in(one.round)
    clash = same.item.lines_in(new & unnamed_rows) | (unnamed_lines & same.item.lines_in(new))
    if (clash := clash & others).any():
        doubt = (
            f"round {one.round} has other votes on {one.lines['item_id'][clash].iloc[0]}, and "
            "without annotators' names these could correct them or add to them."
        )
        if not one.versions:
            yield _if_version(one, doubt, clash)
        yield doubt, "Give --replace to correct them, or --round NAME to add a further round."


def _other_names(one: Arrival) -> Iterator[tuple[str, str]]:
    """Ask about a file that may be an earlier table again, with its annotators' names changed."""
    same, live = one.same, one.is_live & one.rivals
    by_others = ~same.person.lines_in() & same.item.lines_in() & live
    for table in one.tables if by_others.any() and not one.versions else ():
        if not (by_others & (own := one.lines_of(table) & live)).any():
            continue
        new, absent = same.typed.surplus(one.every_row, own)
        more, less = same.unsigned.surplus(new, absent)
        is_namesake = table in one.namesakes and one.delivery.has_own_name
        has_its_answers = new.any() and not less.any() and own.sum() > 1
        lacks_its_people = same.item.lines_in()[own].all() and not same.person.rows_in(own).any()
        lost_its_names = not same.is_named[0].any() and len({*same.person.lines[own]}) > 1
        gained_names = not same.is_named[1][own].any()
        if (is_namesake and one.options.replace and lacks_its_people) or (
            has_its_answers
            and (
                not new.all()
                or ((is_namesake or lost_its_names or gained_names) and not more.any())
            )
        ):
            doubt = f"it may be {table.file} again, with other names, as in {describe(one, new)}."
            yield _if_version(one, doubt, own)


def lacking(one: Arrival) -> str | None:
    """Say which votes of its earlier version a table lacks, unless the user meant that."""
    same, absent = one.same, one.differences[1]
    lines = one.lines[absent & one.counts & ~(same.is_named[1] & same.voter.lines_in())]
    if lines.empty or one.options.replace or one.options.version_of:
        return None
    who, item = lines.iloc[0][["annotator", "item_id"]]
    whose = f"{who}'s" if isinstance(who, str) else "one"
    votes = count(len(lines), "vote")
    return f"it lacks {votes} that the table of its name had, such as {whose} on {item}."


def _missing_votes(one: Arrival) -> Iterator[tuple[str, str]]:
    if one.delivery.has_own_name and (doubt := lacking(one)):
        option = f"--version-of {one.delivery.name}" if one.options.replace is None else "--replace"
        yield doubt, f"Give {option} to retract them, or --new-table to keep them."


QUESTIONS = (_which_table, other_text, _going_back, _unnamed_repeats, _other_names, _missing_votes)
"""Each yields a doubt and its remedy. The first is asked."""
