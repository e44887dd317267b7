"""Qualtrics' responses: below the header, a row of questions and a row of import ids.

A workbook has only the first of those. Previews, tests and spam are marked in `Status`, as words or
as numbers, and -99 is a question that was seen and not answered.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from curation.core.text import fold, header_key
from curation.tables.exports.export import Export, ExportFormat, find
from curation.tables.exports.surveys import naming_columns, with_respondents
from curation.tables.table import Table

_HEADERS = (
    "StartDate", "EndDate", "Status", "IPAddress", "Progress", "Duration (in seconds)", "Finished",
    "RecordedDate", "ResponseId", "RecipientLastName", "RecipientFirstName", "RecipientEmail",
    "ExternalReference", "LocationLatitude", "LocationLongitude", "DistributionChannel",
    "UserLanguage",
)  # fmt: skip
_OWN = {*map(header_key, _HEADERS)}
_QUESTION = re.compile(r'"ImportId":\s*"(\d+_)?Q(ID)?\d')
_ABOUT_A_QUESTION = re.compile(
    r"(^|_)(do|text|first_click|last_click|page_submit|click_count|browser|version|resolution"
    r"|operating_system|os|recaptchascore|session_id|study_id)(_|$)"
)
_NOT_A_RESPONSE = r"(?i).*(?:preview|spam|test).*|[129]|8|12|17"


def read(table: Table, label: Sequence[str]) -> Export | None:
    top = table.cells.head(2)
    ids = [n for n in range(len(top)) if top.iloc[n].str.contains('"ImportId"', regex=False).any()]
    own = find(table, id="ResponseId", status="Status", start="StartDate", recorded="RecordedDate")
    if not ids and not ("id" in own and own.keys() & {"start", "recorded"}):
        return None
    has_wording = ids[0] if ids else int(header_key(top[own["id"]].iloc[0]) == "responseid")
    body = table.cells.iloc[has_wording + len(ids) :]
    if body.empty:
        return None
    wording = dict(enumerate(top.iloc[0].tolist() if has_wording else table.header))
    imports = top.iloc[ids[0]].tolist() if ids else table.header
    rest = [
        at for at in table.other_columns(()).values() if header_key(table.header[at]) not in _OWN
    ]
    table = replace(table, cells=body.replace("-99", ""))
    contact = find(table, email="RecipientEmail", reference="ExternalReference").values()
    naming = naming_columns(table, {at: table.header[at] for at in [*rest, *contact]})
    naming += naming_columns(table, {at: wording[at] for at in rest if at not in naming})
    asked = [at for at in rest if not ids or _QUESTION.search(imports[at])] or rest
    answers = [
        at for at in asked if at not in naming and not _ABOUT_A_QUESTION.search(fold(imports[at]))
    ]
    responses = table.column(own.get("id"))
    numbers = "row " + body.index.astype("str")
    table, people = with_respondents(table, naming, responses.mask(responses == "", numbers))
    unreal = table.column(own.get("status")).str.fullmatch(_NOT_A_RESPONSE)
    return Export(
        table=table,
        answers=answers,
        fields={"annotator": people},
        left_out={"preview, test or spam response": unreal.to_numpy()},
        by_person=True,
        wording=wording,
    )


FORMAT = ExportFormat("qualtrics", "Qualtrics responses", [*_HEADERS[:2], "ResponseId"], read)
