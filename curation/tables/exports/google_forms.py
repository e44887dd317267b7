"""Google Forms' responses: the time of each, and then a column headed by each question."""

import re
from collections.abc import Sequence
from dataclasses import replace

from curation.core.columns import text_series
from curation.core.digests import number_repeats
from curation.core.text import fold
from curation.tables.exports.export import Export, ExportFormat
from curation.tables.exports.surveys import naming_columns, with_respondents
from curation.tables.headers import VOTE_NAMES
from curation.tables.table import Table
from curation.tables.votes.columns import TIMESTAMP
from curation.tables.votes.fields import ITEM_TIERS, PERSON, TEXT_HEADERS

_OF_OTHER_TABLES = {*VOTE_NAMES, "label", *TEXT_HEADERS, *(n for tier in ITEM_TIERS for n in tier)}
_OF_A_QUIZ = re.compile(r"(?i)(total )?score|.* \[(score|feedback)\]")


def read(table: Table, label: Sequence[str]) -> Export | None:
    # The time's header is in the language of the form's owner, so only its cells are looked at.
    first = table.cells.iloc[0, :3]
    at = next((n for n, cell in enumerate(first) if TIMESTAMP.match(cell.strip())), None)
    if at is None or _OF_OTHER_TABLES.intersection(map(fold, table.header)):
        return None
    if not (times := table.column(at))[times != ""].str.match(TIMESTAMP.pattern).all():
        return None
    naming = naming_columns(table, dict(enumerate(table.header)))
    rest = table.other_columns([at, *naming]).values()
    answers = [n for n in rest if not _OF_A_QUIZ.fullmatch(table.header[n])]
    headers = [table.header[n] for n in answers]
    are_questions = any(
        re.search(r"[\d ?]", text) and not PERSON.fullmatch(fold(text)) for text in headers
    )
    if len(answers) < 2 or answers[0] < at or not (naming or are_questions):
        return None
    # Questions may share a title, as when each shows a picture.
    table = replace(table, header=number_repeats(text_series(table.header)).tolist())
    table, people = with_respondents(table, naming, number_repeats("response at " + times))
    return Export(table=table, answers=answers, fields={"annotator": people}, by_person=True)


FORMAT = ExportFormat("google_forms", "Google Forms responses", ["Timestamp"], read)
