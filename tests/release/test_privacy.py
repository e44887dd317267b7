"""Nothing that identifies an annotator reaches a release."""

import io
import json
import shutil

import pandas as pd
import pytest

import curation
from curation import CurateError
from curation.core.personal import People, is_personal_header

import export_support
from support import FIXTURES, curate, vote, write_csv

PLANTED = {
    "PROLIFIC_PID": "5f1e2d3c4b5a69788796a5b4",
    "IPAddress": "192.0.2.77",
    "RecipientLastName": "Zylberg",
    "Your name": "Quenby",
    "seen at": "2001:db8::8a2e:370:7334",
    "contact": "write to xq@example.org",
    "code": "A2ZQ7XK9PLM4TR",
    "details": json.dumps({"worker": "Vashti"}),
    "checker": "Maria Lopez",
    "remembered": "as Tom Chen said",
    "Oyelaran": "yes",
    "Maria Lopez": "yes",
    "Tom Chen": "no",
}
SECRETS = [
    *("5f1e2d3c", "192.0.2.77", "Zylberg", "Quenby", "8a2e", "xq@example", "A2ZQ7XK9", "Vashti"),
    *("Lopez", "Chen", "Oyelaran", "Ximena", "Wojtek", "Ulrike", "Thaddeus", "Ann@example"),
]


def everything_in(folder):
    """The bytes of each file, with Parquet unpacked."""
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        yield path.name.encode() + (data := path.read_bytes())
        if path.suffix == ".parquet":
            yield pd.read_parquet(io.BytesIO(data)).to_json(force_ascii=False).encode()


def test_no_planted_name_address_or_id_is_in_any_byte(tmp_path):
    space, item = (
        tmp_path / "space",
        {"id": 1, "question": "Up?", "answer": "Hm.", "topic": "sleep"},
    )
    row = item | {"label": "yes"} | PLANTED
    file = write_csv(tmp_path / "from Ximena.csv", [[*row], [*row.values()]])
    curation.add_items(file, "m", workspace=space)
    curation.add_votes(file, annotators=["Maria Lopez", "Tom Chen"], workspace=space)
    vote(
        space,
        "Wojtek",
        [("m:1", "Ximena", "no", "Ulrike agrees")],
        ("id", "rater", "label", "note"),
    )
    curation.add_items([item | {"Wojtek": "no"}], "up", annotators=["Wojtek"], workspace=space)
    votes = [("i1", "Ann", "no"), ("i1", "Ximena", "yes")]
    for form in ("Label Studio", "Label Studio CSV"):
        (file := tmp_path / f"{form}.txt").write_text(export_support.WRITERS[form](votes))
        curation.add_items(file, f"ls{len(form)}", workspace=space)
    curation.decide("m:1", "no", by="Thaddeus", why="Ulrike said so.", workspace=space)
    (space / "curation.toml").write_text(
        'exclude_annotators = ["Ximena"]\nsame_annotators = [["Maria Lopez", "Tom Chen"]]'
    )
    said = curate(space, "release").err
    held = b"".join(everything_in(space / "data/curated")).lower()
    assert [secret for secret in SECRETS if secret.lower().encode() in held] == []
    assert json.loads(curation.load("1.0.0", "m", workspace=space)["meta"][0]) == {
        "row": 2,
        "topic": "sleep",
    }
    assert 'm: meta has "row", "topic". Withheld: "file", "PROLIFIC_PID"' in said
    assert curation.verify("1.0.0", rebuild=True, workspace=space).rebuilt


@pytest.mark.parametrize("file", ["personal.csv", "names_in_headers.csv"])
def test_the_cases(tmp_path, file):
    curation.add_items(FIXTURES / "record" / file, "m", workspace=tmp_path)
    curation.make_release(workspace=tmp_path)
    assert json.loads(curation.load("1.0.0", workspace=tmp_path)["meta"][0]).keys() == {
        "file",
        "row",
    }


@pytest.mark.parametrize("header", ["model_name", "type", "trigger", "zipf", "tip", "promptID"])
def test_a_header_about_a_thing_is_not_personal(header):
    assert not is_personal_header(header)


def test_the_settings_give_the_exact_list_and_publish_still_refuses_a_name(tmp_path):
    rows = [{"id": 1, "question": "Up?", "answer": "Hm.", "by": "Bo", "note": "Fine.", "n": "3"}]
    curation.add_items(rows, "m", workspace=tmp_path)
    vote(tmp_path, "v", [(1, "bo", "no"), (1, "3", "no")])
    for listed, version in (('"note", "n"', "1.0.0"), ('"by"', "1.0.1")):
        (tmp_path / "curation.toml").write_text(f"[sources.m]\nmeta = [{listed}]")
        assert curation.make_release(workspace=tmp_path).version == version
    assert (
        curation.load("1.0.0", "excluded", workspace=tmp_path)["meta"][0]
        == '{"note":"Fine.","n":"3"}'
    )
    assert curation.publish("1.0.0", "lab/m", dry_run=True, workspace=tmp_path).sources == ["m"]
    with pytest.raises(CurateError, match='names an annotator, in "by"'):
        curation.publish("1.0.1", "lab/m", dry_run=True, workspace=tmp_path)


def test_an_earlier_versions_release_with_a_name_is_not_published(tmp_path):
    space = shutil.copytree(FIXTURES / "format-2-names", tmp_path / "space")
    assert curation.verify("1.0.0", rebuild=True, workspace=space).rebuilt
    with pytest.raises(CurateError, match='names an annotator, in "Maria Lopez", "Tom Chen"'):
        curation.publish("1.0.0", "lab/m", dry_run=True, workspace=space)
    assert curation.make_release(workspace=space).version == "1.0.1"
    assert curation.publish("1.0.1", "lab/m", dry_run=True, workspace=space).version == "1.0.1"


@pytest.mark.parametrize(
    "cell",
    ["Marta|Zoltan", "ok per Marta", "/home/marta/x.csv", "marta_1", "Kowalski, Piotr", "Jose"],
)
def test_a_name_is_found_among_other_words(cell):
    people = People(["Marta", "Piotr Kowalski", "José", "Will"])
    assert people.are_in(cell, surely=True)
    assert not people.are_in("it will rain on Martha", surely=True)
