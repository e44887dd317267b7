"""Circa: crowd-written indirect answers, each with five anonymous votes."""

from collections.abc import Sequence
from functools import cache

from curation.labels import is_missing, not_a_label
from curation.sources.corpus import (
    Corpus,
    Imported,
    Items,
    RawFile,
    Text,
    UpstreamTable,
    Vote,
    github,
)
from curation.text import fold

_COLUMNS = ("id", "context", "question-X", "answer-Y", "judgements", "goldstandard2")
_SCALE = {
    "Yes": "yes",
    "Probably yes / sometimes yes": "yes",
    "Yes, subject to some conditions": "conditional",
    "In the middle, neither yes nor no": "neither",
    "I am not sure how X will interpret Y’s answer": "neither",
    "Probably no": "no",
    "No": "no",
    "Other": "other",
}
_FOLDED = {fold(name): name for name in _SCALE}


@cache
def _on_scale(cell: str) -> str | None:
    return _FOLDED.get(fold(cell))


@cache
def _votes(cell: str) -> tuple[Vote, ...]:
    names = [_on_scale(vote) or vote for vote in cell.split("#")] if cell else []
    return tuple((None, _SCALE[name], name) for name in names)


def read(files: Sequence[RawFile]) -> Imported:
    items = Items("circa", "polar")
    for file in files:
        table = UpstreamTable(file, _COLUMNS)
        for meta, key, context, question, answer, votes, gold in table.rows(*_COLUMNS):
            # The text "NA" means that no label had a majority.
            if not (named := _on_scale(gold)) and not (gold and is_missing(gold)):
                table.errors.add(meta["row"], not_a_label(gold, [*_SCALE, "NA"]))
            text = Text.of(context, question, answer)
            item = items.add(
                text, key=key, label=_SCALE.get(named or ""), raw_label=gold, meta=meta
            )
            try:
                items.add_votes(item, _votes(votes))
            except KeyError as error:
                table.errors.add(meta["row"], not_a_label(error.args[0], [*_SCALE]))
        table.errors.check()
    return items.build()


CORPUS = Corpus(
    name="circa",
    title="Circa",
    description="Yes/no questions and indirect answers, written and judged by crowd workers.",
    license="CC-BY-SA-4.0",
    license_note="Upstream's text says CC BY 4.0, and its link goes to CC BY-SA 4.0. "
    "The stricter one is assumed.",
    credit="Collected by Annie Louis, Dan Roth and Filip Radlinski, with crowd workers' votes.",
    citation='Annie Louis, Dan Roth and Filip Radlinski. 2020. "I\'d rather just go to bed": '
    "Understanding indirect answers. EMNLP.",
    pins=github(
        "google-research-datasets/circa",
        "02ad965518ab2fbd8bb24463d312ebb03bac5368",
        {
            "circa-data.tsv": ("98454df6b716dd7ff5f83a3db298849f05414688e81c2ee21b8e5a548ed897aa"),
        },
    ),
    patterns=("circa*.tsv",),
    read=read,
    scale=_SCALE,
)
