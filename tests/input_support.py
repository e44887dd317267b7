"""A small invented file for each reader, with the command that reads it."""

import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd

from support import FIXTURES

ITEMS = 'id,question,answer,label,split\n1,Is the pond frozen?,"Ducks walk on it, café-bound.",yes,dev\n2,Hungry?,I just ate.,no,\n'
CHOICES = 'id,question,answer,options,label\n1,where is it,I lent it,"[""away"", ""here""]",a\n'
VOTES = "id,annotator,label,flags,seconds,time,note\ntalk:1,Ann,no,,4.5,2030-01-31 09:30,Hm.\ntalk:2,Bo,,broken,3,2030-01-31 09:31,\n"
WIDE = "item,Ann,Bo,Cy\n1,yes,yes,no\n2,no,no,no\n3,yes,,yes\n4,no,yes,no\n"
ANSWERS = 'id,model,label,probabilities\ntalk:1,m,yes,"[0.1, 0.9]"\ntalk:2,m,no,\n'
DECISIONS = (
    "id,decision,why,corrected_utterance\ntalk:3,no,Sarcasm.,I took the stairs.\ntalk:8,broken,,\n"
)
CIRCA = "id\tcontext\tquestion-X\tanswer-Y\tjudgements\tgoldstandard2\n0\tAt a lake.\tDo you fish?\tI own no rod.\tNo#No#Yes\tNo\n"
MAMIDI = "Context utterance,Response utterance,Implicature\nIs it far?,Pack a lunch.,Yes. It is.\nCold?,I am melting.,No.\n"
MARNEFFE = "HITId,Classification,Question,Answer,TriDominantAnswer,definite-no,probable-no,uncertain,probable-yes,definite-yes\nH1,adjectives.txt,A: Is it warm?,B: It is boiling.,yes,0,0,1,2,3\n"
TURN = {
    "question": "where is it",
    "answer": "I lent it",
    "option": ["away", "here"],
    "answer_index": 0,
}
GRICE = {
    "split": "test",
    "data": {"dialogs": [{"dialog_id": 1, "dialog": [TURN, TURN], "question": []}]},
}
IMPPRES = '{"sentence1": "Some owls left.", "sentence2": "All owls left.", "gold_label": "contradiction", "paradigmID": 0}\n'
LOG = {
    "doc": {"id": "talk:1"},
    "filtered_resps": [["-2", "False"], ["-1", "True"]],
    "arguments": [["q", " no"], ["q", " yes"]],
}
EXPORT = (FIXTURES / "label-studio-export.json").read_text()
KEY = json.loads(EXPORT)[0]["data"]["item_key"]
FLAT = f"item_key,annotation_id,annotator,created_at,updated_at,lead_time,label,flags\n{KEY},9,9,2026-12-25T11:00:00Z,2026-12-25T11:00:00Z,2.5,no,broken\n"
SHEET = f"question,utterance,label,flag,note,annotator,key\nAre the plums ripe?,The wasps think so.,yes,,Hm.,Ann,{KEY}\n"


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def workbook(text, **cells):
    book, table = openpyxl.Workbook(), frame(text).fillna("")
    for row in [list(table), *table.to_numpy().tolist()]:
        book.active.append(row)
    for name, value in cells.items():
        book.active[name] = value
    book.save(file := io.BytesIO())
    return file.getvalue()


def stored(name):
    return (FIXTURES / "format-1" / name).read_bytes()


_ADD, _PULL = "add items {} --source new", "round pull second --from {} --simulated"
READERS = {
    "items.csv": (ITEMS, _ADD),
    "choices.csv": (CHOICES, _ADD),
    "items.json": (frame(ITEMS).to_json(orient="split"), _ADD),
    "items.jsonl": (frame(ITEMS).to_json(orient="records", lines=True), _ADD),
    "items.parquet": (frame(ITEMS).to_parquet(compression=None), _ADD),
    "items.xlsx": (workbook(ITEMS), _ADD),
    "items.csv.gz": (gzip.compress(ITEMS.encode(), mtime=0), _ADD),
    "votes.csv": (VOTES, "add votes {}"),
    "long.csv": (VOTES, "agree {} --resamples 2"),
    "wide.csv": (WIDE, "consensus {}"),
    "answers.csv": (ANSWERS, "add predictions {}"),
    "samples.jsonl": (json.dumps(LOG) + "\n" + json.dumps(LOG), "score 1.1.0 {}"),
    "decisions.csv": (DECISIONS, "decide --from {} --by Ann"),
    "sheet.csv": (SHEET, _PULL),
    "export.json": (EXPORT, _PULL),
    "export.csv": (FLAT, _PULL),
    "circa.tsv": (CIRCA, "import circa --from {}"),
    "mamidi.csv": (MAMIDI, "import george_mamidi --from {}"),
    "marneffe.csv": (MARNEFFE, "import de_marneffe --from {}"),
    "grice.json": (json.dumps(GRICE), "import grice --from {}"),
    "imppres.zip": (zipped({"implicature/owls.jsonl": IMPPRES}), "import imppres --from {}"),
    **{
        name: (stored(name), "status")
        for name in (
            "curation.toml",
            "data/raw/talk/source.json",
            "data/annotations/judgments/second.jsonl",
            "data/annotations/decisions.jsonl",
            "data/annotations/rounds.jsonl",
            "data/annotations/round_items.jsonl",
        )
    },
}
