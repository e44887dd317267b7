"""People's work outlasts a new text, and is not contradicted by a copy in another source."""

import shutil

import pandas as pd
import pytest

import curation
from curation import CurateError

from support import FIXTURES, curate, items_of, snapshot, vote, write_csv

INTAKE, OVERLAP = FIXTURES / "intake", FIXTURES / "overlap"


def outcome(space, item):
    row = items_of(space).loc[item]
    return row["status"], None if pd.isna(row["released_label"]) else row["released_label"]


def open_ids(space):
    return curation.open_items(workspace=space)["id"].tolist()


@pytest.fixture
def relabelled(tmp_path):
    curation.add_items(INTAKE / "items.csv", "m", workspace=tmp_path / "space")
    curation.add_votes(INTAKE / "votes.csv", workspace=tmp_path / "space")
    return tmp_path / "space"


@pytest.fixture
def copied(tmp_path):
    space = tmp_path / "space"
    curation.add_items(OVERLAP / "first.csv", "first", annotators=[*"ABC"], workspace=space)
    curation.add_items(OVERLAP / "second.csv", "second", workspace=space)
    return space


@pytest.mark.parametrize("item", [["m:1"], []])
@pytest.mark.slow
def test_a_relabel_is_held_when_its_text_changes_and_is_kept_by_a_carry_over(relabelled, item):
    said = curate(relabelled, "add", "items", INTAKE / "new_version/items.csv", "--source", "m")
    assert "1 item with other text" in said.err
    assert "1 open, of which 1 held" in said.err
    assert (outcome(relabelled, "m:1"), open_ids(relabelled)) == (("held", None), ["m:1"])
    shown = curate(relabelled, "show", "m:1").out
    assert "are off." in shown
    assert "are off!" in shown
    assert curate(relabelled, "decide", *item, "--carry-over").code == 0
    assert (outcome(relabelled, "m:1"), open_ids(relabelled)) == (("relabelled", "no"), [])
    assert curation.add_votes(INTAKE / "votes.csv", workspace=relabelled).added == 0
    curation.make_release(workspace=relabelled)
    curation.decide("m:1", undo=True, workspace=relabelled)
    assert outcome(relabelled, "m:1") == ("held", None)
    assert curation.verify("1.0.0", rebuild=True, workspace=relabelled)


def test_all_at_once_passes_over_a_text_that_says_something_else(relabelled):
    text = (INTAKE / "items.csv").read_text().replace("are off", "are on")
    (path := relabelled.parent / "items.csv").write_text(text)
    curation.add_items(path, "m", workspace=relabelled)
    with pytest.raises(CurateError, match="each text changed much"):
        curation.decide(carry_over=True, workspace=relabelled)
    curation.decide("m:1", "yes", workspace=relabelled)
    assert (outcome(relabelled, "m:1"), open_ids(relabelled)) == (("decided", "yes"), [])


@pytest.mark.slow
def test_work_follows_an_item_without_an_id_through_two_changes_and_new_letters(tmp_path):
    def add(reply, options, label):
        rows = [("question", "utterance", "options", "label"), ("Tea?", reply, options, label)]
        rows += [(f"Door {n}?", "Try it.", "Open|Shut", "a") for n in range(3)]
        curation.add_items(write_csv(tmp_path / "items.csv", rows), "m", workspace=space)
        return items_of(space).query("question == 'Tea?'").index[0]

    space = tmp_path / "space"
    first = add("I am driving.", "Accepts|Declines|Asks", "a")
    vote(space, "v", [(first, who, "b") for who in ("Ann", "Bo", "Cy")])
    add("I am driving!", "Accepts|Declines|Asks", "a")
    last = add("I'm driving!", "Asks|Accepts|Declines", "b")
    assert outcome(space, last) == ("held", None)
    curation.decide(carry_over=True, workspace=space)
    assert outcome(space, last) == ("relabelled", "c")


@pytest.mark.slow
def test_two_adjudicators_who_disagree_open_the_item_until_it_is_decided_again(relabelled):
    for label, by in (("no", "Ann"), ("yes", "Bo")):
        curation.decide("m:2", label, by=by, workspace=relabelled)
    assert (outcome(relabelled, "m:2"), open_ids(relabelled)) == (("decided", "yes"), ["m:2"])
    curation.decide("m:2", "yes", by="Bo", workspace=relabelled)
    assert open_ids(relabelled) == []


def test_an_undone_decision_does_not_return_under_another_name(relabelled):
    curation.decide(from_=INTAKE / "decisions.csv", workspace=relabelled)
    curation.decide("m:2", undo=True, workspace=relabelled)
    copy = shutil.copy(INTAKE / "decisions.csv", relabelled.parent / "copy.csv")
    assert "--new-table" in curate(relabelled, "decide", "--from", copy).err
    assert outcome(relabelled, "m:2") == ("unreviewed", "no")


@pytest.mark.slow
def test_a_copy_is_held_against_its_pairs_relabel_and_takes_it_over(copied):
    assert (outcome(copied, "second:1"), open_ids(copied)) == (("held", None), ["second:1"])
    assert "3 no" in curate(copied, "show", "second:1").out
    card = (curation.make_release(workspace=copied).path / "README.md").read_text()
    assert "3 of the 4 test items of `first` also stand" in card
    part = curation.make_release(source="second", workspace=copied)
    assert part.manifest["sources"]["second"]["statuses"]["held"] == 1
    assert curation.verify(part.version, rebuild=True, workspace=copied)
    curation.decide("second:1", carry_over=True, workspace=copied)
    assert [outcome(copied, f"{name}:1")[1] for name in ("first", "second")] == ["no", "no"]
    assert open_ids(copied) == []
    curation.decide("first:1", exclude="broken", workspace=copied)
    assert "from its pair has changed" in curate(copied, "show", "second:1").out
    curation.decide("second:1", carry_over=True, workspace=copied)
    assert (outcome(copied, "second:1"), open_ids(copied)) == (("broken", None), [])


def test_near_pairs_are_carried_over_only_on_request_and_can_be_previewed(copied):
    with pytest.raises(CurateError, match="--near"):
        curation.decide("second:2", carry_over=True, workspace=copied)
    before, how = snapshot(copied), {"carry_over": True, "source": "second", "workspace": copied}
    preview = curation.decide(near=True, dry_run=True, **how)
    assert preview["from_id"].tolist() == ["first:1", "first:2", "first:3"]
    assert snapshot(copied) == before
    assert curation.decide(**how)["id"].tolist() == ["second:1"]


def test_a_round_does_not_ask_about_a_text_that_another_source_settles(copied):
    said = curate(copied, "round", "new", "r", "--source", "second", "--audit", "0", "--votes", "5")
    assert "saves 5 votes" in said.err


def test_overlap_lists_each_pair_once(copied):
    counts = curation.overlap(out=(out := copied.parent / "pairs.csv"), workspace=copied)
    assert counts.to_numpy()[:, :6].tolist() == [["first", "test", "second", "train", 1, 2]]
    assert pd.read_csv(out)[["id", "other_id", "kind"]].to_numpy().tolist() == [
        [f"first:{n}", f"second:{n}", kind] for n, kind in enumerate(("exact", "near", "near"), 1)
    ]


def test_a_score_is_also_given_without_the_items_that_stand_in_training(copied):
    curation.make_release(workspace=copied)
    rows = curation.load("1.0.0", "first", workspace=copied)
    answers = rows[["id"]].assign(
        prediction=rows["label"].where(rows["seen_in_training"], "neither")
    )
    (row,) = curation.score("1.0.0", answers, model="m", workspace=copied).to_dict("records")
    assert (row["cleaned"], row["cleaned_unseen"], row["seen_in_training"]) == (0.75, 0, 3)


def test_a_set_keeps_the_item_of_a_pair_that_has_more_votes(copied):
    (copied / "curation.toml").write_text('[sets.both]\nsources = ["second", "first"]\n')
    curation.make_release(workspace=copied)
    ids = sorted(curation.load("1.0.0", "both", workspace=copied)["id"])
    assert ids == ["first:1", "first:2", "first:3", "first:4", "second:4"]


@pytest.mark.slow
def test_a_split_narrows_the_suspects_and_a_round(copied):
    assert {*curation.flag(split="train", workspace=copied)["source"]} == {"second"}
    assert curation.new_round("r", split="test", audit=4, gold=0, workspace=copied).items == 4
