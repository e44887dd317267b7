import json

import pandas as pd
import pytest

import curation
from curation import CurateError

from support import curate, items_of, snapshot, write_csv


def test_the_latest_decision_stands_and_undo_brings_back_the_one_before(space):
    def status(*words):
        (row,) = curate(space, "decide", "mine:1", *words, "--json").json
        return row["status"], row["released_label"]

    assert status("--label", "No") == ("decided", "no")
    assert status("--exclude", "broken") == ("broken", None)
    assert status("--undo") == ("decided", "no")
    assert status("--undo") == ("unreviewed", "yes")
    assert status("--label", "No") == ("decided", "no")
    assert curation.export("decisions", workspace=space)["undone"].tolist() == [True, True, False]


def test_a_table_of_decisions_is_recorded_once_and_can_be_undone(space):
    rows = [("id", "decision"), ("mine:1", "no implicature"), ("mine:2", ""), ("mine:4", "no")]
    file = write_csv(space.parent / "d.csv", rows)
    for changed in (True, False):
        assert curation.decide(from_=file, workspace=space)["changed"].tolist() == [changed] * 2
    assert items_of(space)["status"].tolist()[::3] == ["no_implicature", "decided"]
    curation.decide(from_=file, undo=True, workspace=space)
    assert items_of(space)["status"].tolist()[::3] == ["unreviewed", "unlabelled"]


def test_an_export_decides_only_what_its_decision_column_says(space):
    table = curation.export("items", workspace=space)
    with pytest.raises(CurateError, match="no decision column"):
        curation.decide(from_=table, workspace=space)
    result = curation.decide(from_=table.assign(decision=["", "yes", "", ""]), workspace=space)
    assert result["id"].tolist() == ["mine:2"]


def test_corrected_text_is_released_beside_the_original(space):
    before = items_of(space).loc["mine:4"]
    curation.decide(
        "Like a brick.", "no", corrections={"utterance": "Like a stone."}, workspace=space
    )
    path = curation.make_release(workspace=space).path / "data/mine/test.parquet"
    row = pd.read_parquet(path).set_index("id").loc["mine:4"]
    assert (row["utterance"], row["text_hash"]) == ("Like a stone.", before["text_hash"])
    assert json.loads(row["original_text"]) == {"utterance": "Like a brick."}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("mine:1", "--label", "entailment"), "is not a label"),
        (("mine:1", "--exclude", "boring"), "broken"),
        (("mine:1", "--label", "no", "--exclude", "broken"), "either"),
        (("mine:9", "--label", "no"), "No item"),
        (("mine:1", "--undo"), "no decision to undo"),
    ],
)
def test_a_mistaken_decision_changes_nothing(space, words, message):
    before = snapshot(space)
    result = curate(space, "decide", *words)
    assert (result.code, snapshot(space)) == (1, before)
    assert message in result.err


def test_two_rows_cannot_disagree(space):
    file = write_csv(space.parent / "d.csv", [("id", "label"), ("1", "no"), ("mine:1", "yes")])
    with pytest.raises(CurateError, match="row 3: row 2 decides the same text otherwise"):
        curation.decide(from_=file, workspace=space)


def test_releasing_corrupt_text_comes_with_a_warning(tmp_path):
    table = pd.DataFrame({"id": [1], "question": "Paid?", "answer": "He forgot his wall\ufffdt."})
    curation.add_items(table, "mine", workspace=tmp_path)
    words = ("decide", "mine:1", "--label", "no")
    assert "corrupt text" not in curate(tmp_path, *words, "--utterance", "He forgot.").err
    said = curate(tmp_path, *words).err
    assert "brings the old text back" in said
    assert "released with corrupt text" in said
