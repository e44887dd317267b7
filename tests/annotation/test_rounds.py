"""Rounds without a server: choosing items, workbooks, exports and the open queue."""

import io
import json

import openpyxl
import pandas as pd
import pytest
from scipy.stats import binomtest

import curation
from curation import CurateError
from curation.dataset.state import load_state

from support import curate, items_of, shared, snapshot, vote, write_csv


def chosen(space, name):
    return load_state(space).record.items_of(name).set_index("item_id")


def filled(path, answer):
    """Fill a workbook in. `answer` takes a row and gives the cells to set."""
    book = openpyxl.load_workbook(path)
    header, *rows = book["Items"].iter_rows()
    for cells in rows:
        row = {title.value: cell for title, cell in zip(header, cells, strict=True)}
        for name, value in answer({name: cell.value for name, cell in row.items()}).items():
            row[name].value = value
    book.save(path)
    return path


def test_a_round_mixes_suspects_an_audit_and_gold(mamidi):
    made = curate(mamidi, "round", "new", "one", "--json").json
    assert [made[key] for key in ("suspects", "audit", "gold", "votes")] == [70, 20, 10, 300]
    items, first = items_of(mamidi), chosen(mamidi, "one")
    status = items["status"][first.index].groupby(first["kind"]).agg(set)
    assert (status["audit"], status["gold"]) == ({"unreviewed"}, {"confirmed"})
    assert set(items.index[items["status"] == "ambiguous"]) <= set(first.index)
    assert first["text_hash"].is_unique
    assert first["kind"].head(50).nunique() == first["kind"].tail(50).nunique() == 3
    curation.new_round("two", gold=0, workspace=mamidi)
    assert chosen(mamidi, "two").index.intersection(first.index).empty
    assert "already" in curate(mamidi, "round", "new", "ONE").err


def test_suspects_can_be_narrowed_and_the_seed_sets_the_order(demo):
    def ids(name, *words):
        assert curate(demo, "round", "new", name, "--audit", 0, "--gold", 0, *words).code == 0
        return chosen(demo, name).index.tolist()

    assert sorted(ids("a", "--check", "damaged_text")) == ["demo_answers:40"]
    assert len(ids("b", "--status", "conflict")) == 1
    same = ("--source", "demo_readings", "--status", "unreviewed,confirmed")
    assert ids("c", *same) == ids("d", *same) != ids("e", *same, "--seed", 1)


def test_the_audit_estimates_the_errors_left_and_the_card_says_so(mamidi):
    curation.new_round("r", budget=30, audit=20, gold=5, workspace=mamidi)
    items, picked = items_of(mamidi), chosen(mamidi, "r")
    wrong = picked.index[picked["kind"] == "audit"][:3]
    labels = items["label"].mask(items.index.isin(wrong), "neither")[picked.index]
    by_key = dict(zip(picked["key"], labels, strict=True))
    for path in curation.write_sheets("r", workspace=mamidi)["path"]:
        filled(path, lambda row: {"label": by_key[row["key"]]})
    assert curation.pull_round("r", from_=mamidi / "reports/r", workspace=mamidi).new == 90
    status, exact = curation.round_status("r", workspace=mamidi), binomtest(3, 20).proportion_ci()
    assert status.audit["error_rate"] == pytest.approx(
        {"value": 0.15, "low": exact.low, "high": exact.high}
    )
    assert (status.audit["population"], status.annotators["gold_accuracy"].tolist()) == (
        118,
        [1] * 3,
    )
    assert status.agreement["items"].tolist() == [30, 5, 20, 5]
    card = (curation.make_release(workspace=mamidi).path / "README.md").read_text("utf-8")
    assert "| 118 | 20 of 20 | 3 | 0.1500 [0.0321, 0.3789] |" in card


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


def test_a_workbook_reads_back_sorted_part_filled_and_saved_again(space, tmp_path):
    curation.new_round("r", votes=1, workspace=space)
    (path,) = curation.write_sheets("r", ["Ann"], workspace=space)["path"]
    answers = {
        "Like a brick.": {"label": "No "},
        "The ducks are walking on it.": {"note": "Not sure, skipping."},
        "I have just had lunch.": {"flag": "broken", "note": "hm"},
    }
    filled(path, lambda row: answers.get(row["utterance"], {}))
    curation.write_sheets("r", ["Ann"], workspace=space)
    table = pd.read_excel(path, "Items", engine="openpyxl").sort_values("utterance")
    table.to_csv(tmp_path / "again.csv", sep=";", encoding="utf-16", index=False)

    def pull(file):
        found = curation.pull_round("r", from_=file, workspace=space)
        return found.new, found.edited, found.unchanged

    assert (pull(path), pull(tmp_path / "again.csv")) == ((2, 0, 0), (0, 0, 2))
    assert pull(filled(path, lambda row: {"label": row["label"] and "yes"})) == (0, 1, 1)
    before = snapshot(space)
    table.assign(key=table["key"].array[::-1]).to_csv(tmp_path / "torn.csv", index=False)
    with pytest.raises(CurateError, match="sorted without the rest"):
        pull(tmp_path / "torn.csv")
    assert snapshot(space) == before


def test_a_pull_says_whose_votes_a_file_changes_and_lists_every_files_faults(space, tmp_path):
    curation.new_round("r", votes=2, workspace=space)
    ann, bo = curation.write_sheets("r", ["Ann", "Bo"], workspace=space)["path"]
    filled(ann, lambda row: {"label": "Yes, if", "flag": "Broken item"})
    assert curation.pull_round("r", from_=ann, workspace=space).new == 4
    assert set(curation.export("judgments", workspace=space)["label"]) == {"conditional"}
    filled(bo, lambda row: {"label": "no", "annotator": "Ann"})
    assert (
        "Bo.xlsx changes 4 votes that Ann" in curate(space, "round", "pull", "r", "--from", bo).err
    )
    both = ("round", "pull", "r", "--from", space / "reports/r")
    assert "Ann.xlsx, Bo.xlsx: Ann has two votes" in curate(space, *both).err
    for path in (ann, bo):
        filled(path, lambda row: {"label": "nope"})
    assert curate(space, *both).err.count('"nope" is not a label') == 2


def test_an_item_that_changed_does_not_block_a_workbook_that_was_pulled(space, tmp_path):
    curation.new_round("r", votes=2, workspace=space)
    paths = curation.write_sheets("r", workspace=space)["path"]
    pulled, late = (filled(path, lambda row: {"label": "no"}) for path in paths)
    curation.pull_round("r", from_=pulled, workspace=space)
    (items := tmp_path / "items.csv").write_text(items.read_text().replace("brick", "stone"))
    curation.add_items(items, "mine", workspace=space)
    assert curation.pull_round("r", from_=pulled, workspace=space).unchanged == 3
    with pytest.raises(CurateError, match="Bring the item back"):
        curation.pull_round("r", from_=late, workspace=space)


@pytest.fixture
def exported(tmp_path):
    """The real exports, with their keys changed to those of a round of eight items."""
    table = pd.DataFrame({"id": range(1, 9), "question": "Up?", "answer": range(8), "label": "no"})
    curation.add_items(table, "mine", workspace=tmp_path)
    curation.new_round("r", audit=0, votes=2, workspace=tmp_path)

    def pull(name, change=lambda text: text):
        text = shared(f"label-studio/{name}").read_text("utf-8")
        for item, key in chosen(tmp_path, "r")["key"].items():
            text = text.replace(f'"000{item[-1]}"', f'"{key}"')
        (tmp_path / name).write_text(change(text), "utf-8")
        result = curate(tmp_path, "round", "pull", "r", "--from", tmp_path / name, "--json")
        return {kind: number for kind, number in result.json.items() if number}, result.err

    return pull


def counted(space):
    votes = curation.export("judgments", workspace=space).query("counted")
    return votes.assign(item=votes["item_id"].str[5:].astype(int)).sort_values(["item", "time"])


LABELS = [["no", "no"], ["neither", "no"], ["yes"] * 3, ["yes", "yes"], ["yes", "conditional"]]


@pytest.mark.parametrize(
    "name", ["export_all_tasks.json", "snapshot_expanded_users.json", "api_tasks_fields_all.json"]
)
def test_every_case_in_a_real_export(exported, tmp_path, name):
    assert exported(name)[0] == {"new": 12, "skipped": 2, "drafts": 2, "overwritten": 1}
    votes = counted(tmp_path)
    assert [sorted(labels) for labels in votes.groupby("item")["label"].agg(list)] == [
        *map(sorted, LABELS)
    ]
    assert votes[votes["flags"].map(len) > 0]["item"].tolist() == [1, 3, 4, 4]
    assert 'Typed 1 2, "never" clicked Add' in votes["note"].iloc[0]
    assert items_of(tmp_path).loc["mine:4", "status"] == "no_implicature"
    before = snapshot(tmp_path / "data")
    assert exported(name)[0]["unchanged"] == 12
    assert snapshot(tmp_path / "data") == before


@pytest.mark.parametrize("name", ["export_all_tasks.min.json", "export_all_tasks.csv"])
def test_a_flat_export_says_what_it_loses_and_a_full_one_mends_it(exported, tmp_path, name):
    found, said = exported(name)
    assert found == {"new": 13}
    assert "loses skips, drafts" in said
    assert counted(tmp_path)["flags"].map(len).sum() == 4
    exported("snapshot_expanded_users.json")
    votes = counted(tmp_path)
    assert (len(votes), set(votes["annotator"].str.partition("@")[0])) == (
        11,
        {"ana", "ben", "lead"},
    )


def test_an_old_export_takes_nothing_back_and_a_newer_one_does(exported, tmp_path):
    def without_a_vote(changed):
        def change(text):
            tasks = json.loads(text)
            tasks[0] |= {"annotations": tasks[0]["annotations"][:1], "updated_at": changed}
            return json.dumps(tasks)

        return change

    exported("export_all_tasks.json")
    assert (
        "deleted"
        not in exported("export_all_tasks.json", without_a_vote("2026-12-25T05:45:00Z"))[0]
    )
    assert (
        exported("export_all_tasks.json", without_a_vote("2026-12-26T00:00:00Z"))[0]["deleted"] == 1
    )
    exported("export_all_tasks.json")
    assert len(counted(tmp_path)) == 10


def test_a_follow_up_takes_what_one_more_vote_could_change(space):
    curation.new_round("r", audit=0, workspace=space)
    ballots = {1: ["yes"] * 3, 2: ["no", "no", "yes"], 3: ["yes", "yes", "no"]}
    rows = [
        (f"mine:{n}", at, label) for n, some in ballots.items() for at, label in enumerate(some)
    ]
    vote(space, "r", rows)
    assert sorted(curation.round_status("r", workspace=space).pivotal) == ["mine:2", "mine:3"]
    assert curation.new_round("more", follow_up="r", workspace=space).votes == 2


def test_a_decided_item_returns_to_the_queue_when_later_votes_go_against_it(space):
    def queue():
        return curation.open_items(workspace=space)["id"].tolist()

    vote(space, "early", [("mine:1", name, "no") for name in "ab"])
    assert queue() == ["mine:1"]
    curation.decide("mine:1", "yes", workspace=space)
    vote(space, "later", [("mine:1", name, "no") for name in "cd"])
    assert queue() == []
    vote(space, "last", [("mine:1", "e", "yes")])
    assert queue() == ["mine:1"]
    assert curation.new_round("r", ids=["mine:2"], gold=1, workspace=space).gold == 0


def test_the_queue_is_walked_with_a_key_for_each_verdict(space, monkeypatch):
    rows = [
        ("mine:1", "ann", "no", "the ducks fly"),
        ("mine:2", "ann", "broken", ""),
        ("mine:3", "ann", "yes", ""),
    ]
    curation.add_votes(
        write_csv(space.parent / "v.csv", [("id", "rater", "label", "note"), *rows]),
        workspace=space,
    )
    assert curation.open_items(workspace=space)["id"].tolist() == ["mine:2", "mine:1", "mine:3"]
    monkeypatch.setattr("sys.stdin", io.StringIO("1\nux?2"))
    result = curate(space, "decide")
    assert "the ducks fly" in result.out
    assert items_of(space)["status"].tolist()[:3] == ["decided", "broken", "unreviewed"]
