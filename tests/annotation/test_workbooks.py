"""Writing workbooks, and reading them back."""

import openpyxl
import pandas as pd
import pytest

import curation
from curation import CurateError

from round_support import fill_workbook
from support import snapshot


def test_workbooks_are_blind_and_each_item_reaches_enough_people(demo):
    curation.new_round("r", budget=40, votes=2, workspace=demo)
    paths = curation.write_sheets("r", ["Ann", "Bo", "Cy"], workspace=demo)["path"]
    sheets = [pd.read_excel(path, "Items", engine="openpyxl") for path in paths]
    assert set(pd.concat(sheets).groupby("key")["annotator"].nunique()) == {2}
    assert not any(
        word in pd.concat(sheets).to_csv() for word in ("demo_", "suspect", "audit", "gold")
    )
    assert sheets[0]["label"].isna().all()
    lists = {
        rule.formula1
        for rule in openpyxl.load_workbook(paths[0])["Items"].data_validations.dataValidation
    }
    assert {'"entailment,neutral,contradiction"', '"no_implicature,broken"'} <= lists


@pytest.mark.slow
def test_a_workbook_reads_back_sorted_part_filled_and_saved_again(space, tmp_path):
    curation.new_round("r", votes=1, workspace=space)
    (path,) = curation.write_sheets("r", ["Ann"], workspace=space)["path"]
    answers = {
        "Like a brick.": {"label": "No "},
        "The ducks are walking on it.": {"note": "Not sure, skipping."},
        "I have just had lunch.": {"flag": "broken", "note": "hm"},
    }
    fill_workbook(path, lambda row: answers.get(row["utterance"], {}))
    curation.write_sheets("r", ["Ann"], workspace=space)
    table = pd.read_excel(path, "Items", engine="openpyxl").sort_values("utterance")
    table.to_csv(tmp_path / "again.csv", sep=";", encoding="utf-16", index=False)

    def pull(file):
        found = curation.pull_round("r", from_=file, workspace=space)
        return found.new, found.edited, found.unchanged

    assert (pull(path), pull(tmp_path / "again.csv")) == ((2, 0, 0), (0, 0, 2))
    assert pull(fill_workbook(path, lambda row: {"label": row["label"] and "yes"})) == (0, 1, 1)
    before = snapshot(space)
    table.assign(key=table["key"].array[::-1]).to_csv(tmp_path / "torn.csv", index=False)
    with pytest.raises(CurateError, match="sorted without the rest"):
        pull(tmp_path / "torn.csv")
    assert snapshot(space) == before


@pytest.mark.slow
def test_an_item_that_changed_blocks_no_workbook(space, tmp_path):
    curation.new_round("r", votes=2, workspace=space)
    paths = curation.write_sheets("r", workspace=space)["path"]
    pulled, late = (fill_workbook(path, lambda row: {"label": "no"}) for path in paths)
    curation.pull_round("r", from_=pulled, workspace=space)
    (items := tmp_path / "items.csv").write_text(items.read_text().replace("brick", "stone"))
    curation.add_items(items, "mine", workspace=space)
    assert curation.pull_round("r", from_=pulled, workspace=space).unchanged == 4
    assert curation.pull_round("r", from_=late, workspace=space).new == 4
    assert curation.export("judgments", workspace=space)["counted"].sum() == 6
