"""Two copies of the human record, merged by git; and the repair of one that is damaged."""

import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import curation
from curation import CurateError
from curation.dataset.state import load_state

from support import FIXTURES, curate, items_of, snapshot, vote

BY = {"by": "simulated adjudicator"}


def git(folder, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.run(["git", *who, *words], cwd=folder, capture_output=True).returncode


def commit(folder):
    assert git(folder, "add", "-A") == git(folder, "commit", "-m", "Work") == 0


def lines_of(space):
    files = (space / "data/annotations").rglob("*.jsonl")
    return {line for path in files for line in path.read_bytes().splitlines()}


def two_copies(ours, conflicts):
    """Both add one table alike, and each adds votes, a decision and a round `third` of its own."""
    if conflicts:
        (ours / "data/annotations/.gitattributes").write_text("")
    git(ours, "init", "-b", "main")
    commit(ours)
    git(ours.parent, "clone", ours.name, "theirs")
    theirs = ours.with_name("theirs")
    for space, who, item in ((ours, "simulated-8", "talk:3"), (theirs, "simulated-9", "talk:8")):
        vote(space, "both", [("talk:1", "no")] * 2, ("id", "label"), simulated=True)
        vote(space, "first", [("talk:7", who, "no")], simulated=True)
        curation.decide(item, "no", workspace=space, **BY)
        curation.decide("talk:6", undo=True, workspace=space)
        curation.new_round("third", ids=["talk:2", item], audit=0, gold=0, workspace=space)
        commit(space)
    return theirs


@pytest.mark.parametrize("style", ["union", "merge", "diff3"])
def test_two_copies_merge_with_nothing_lost_or_doubled(stored, style):
    theirs = two_copies(stored, conflicts=style != "union")
    every = lines_of(stored) | lines_of(theirs)
    markers = ["-c", f"merge.conflictStyle={style}"] * (style != "union")
    assert git(stored, *markers, "pull", "--no-rebase", "--no-edit", theirs) == (style != "union")
    if style != "union":
        assert "decisions.jsonl, line 3: a git conflict marker" in curate(stored, "status").err
        assert {row["fault"] for row in curate(stored, "repair", "--json").json} == {
            "conflict marker"
        }
    assert lines_of(stored) == every
    votes = curation.export("judgments", workspace=stored)
    assert votes["round"].value_counts().to_dict() == {"first": 15, "second": 3, "both": 2}
    status = items_of(stored)["status"]
    assert status.index[status == "decided"].tolist() == ["talk:3", "talk:8"]
    third = load_state(stored).record.items_of("third")
    assert sorted(third["item_id"]) == ["talk:2", "talk:3", "talk:8"]
    assert curate(stored, "status").code == 0
    assert curation.write_sheets("third", workspace=stored)["items"].tolist() == [3, 3, 3]
    assert curation.verify("1.1.0", rebuild=True, workspace=stored).rebuilt


def test_a_merge_gives_one_release_whoever_makes_it(stored):
    theirs = two_copies(stored, conflicts=False)
    shutil.copytree(stored / "data/curated", theirs / "data/curated")
    ours = shutil.copytree(stored, stored.with_name("ours"))
    for space, other in ((stored, theirs), (theirs, ours)):
        assert git(space, "pull", "--no-rebase", "--no-edit", other, "main") == 0
    one, two = (curation.make_release(workspace=space) for space in (stored, theirs))
    assert one.created
    assert snapshot(one.path) == snapshot(two.path)


def test_a_torn_line_is_named_and_set_aside_and_its_vote_can_be_added_again(space):
    rows = [("mine:1", name, "no") for name in ("ann", "bo", "cy")]
    vote(space, "week", rows)
    path = space / "data/annotations/judgments/week.jsonl"
    path.write_bytes(torn := path.read_bytes()[:-40])
    said = curate(space, "release").err
    assert "week.jsonl, line 3: it is cut short" in said
    assert "curate repair" in said
    assert len(curation.repair(dry_run=True, workspace=space)) == 1
    assert path.read_bytes() == torn
    (moved,) = curate(space, "repair", "--json").json
    assert path.read_bytes() + (space / moved["kept_in"]).read_bytes() == torn
    assert curation.repair(workspace=space).empty
    assert vote(space, "week", rows).added == 1
    assert items_of(space)["votes"]["mine:1"] == 3


def test_a_line_that_someone_can_mend_is_not_set_aside(stored):
    path = stored / "data/annotations/decisions.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"no"', b'"nope"') + b"=======\n")
    before = snapshot(stored)
    with pytest.raises(CurateError, match="line 1: verdict"):
        curation.repair(workspace=stored)
    assert snapshot(stored) == before


@given(cut=st.integers(1, 200), junk=st.sampled_from([b"", b"\n", b"\0" * 30, b"\xff\r\n"]))
def test_whole_lines_after_a_torn_one_are_recovered(tmp_path_factory, cut, junk):
    whole = (FIXTURES / "format-1/data/annotations/judgments/first.jsonl").read_bytes()
    space = tmp_path_factory.mktemp("torn")
    (path := space / "data/annotations/judgments/first.jsonl").parent.mkdir(parents=True)
    path.write_bytes(whole[:cut] + junk + whole)
    (kept_in,) = curation.repair(workspace=space)["kept_in"]
    assert path.read_bytes() == whole
    assert (space / kept_in).read_bytes().startswith(whole[:cut] + junk)


@pytest.mark.parametrize(
    ("tables", "lost"),
    [(["yes no"], [0]), (["yes no"], [1]), (["yes no"], [0, 1]), (["no", "yes", "no"], [2])],
)
def test_restored_lines_leave_the_last_vote_standing(space, tables, lost):
    for labels in tables:
        vote(space, "week", rows := [("mine:1", "ann", label) for label in labels.split()])
    path = space / "data/annotations/judgments/week.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(line for at, line in enumerate(lines) if at not in lost))
    assert vote(space, "week", rows).added
    assert not vote(space, "week", rows).added
    assert curation.export("judgments", workspace=space).query("counted")["label"].tolist() == [
        "no"
    ]


def test_restored_lines_do_not_overrule_a_later_vote(space):
    vote(space, "week", rows := [("mine:1", "ann", "no")])
    vote(space, "later", [("mine:1", "ann", "yes")], round="week")
    assert not vote(space, "week", rows).added
    path = space / "data/annotations/judgments/week.jsonl"
    path.write_bytes(path.read_bytes().splitlines()[1])
    assert vote(space, "week", rows).added
    assert curation.export("judgments", workspace=space).query("counted")["label"].tolist() == [
        "yes"
    ]


def test_lines_that_arrive_after_a_kill_outlast_its_journal(space, monkeypatch):
    theirs = shutil.copytree(space, space.with_name("theirs"))
    vote(theirs, "week", [("mine:1", "bo", "no")])
    with monkeypatch.context() as patch:
        patch.setattr("curation.workspace.journal.move", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            vote(space, "week", [("mine:1", "ann", "no")])
    shutil.copytree(theirs / "data/annotations", space / "data/annotations", dirs_exist_ok=True)
    assert sorted(curation.export("judgments", workspace=space)["annotator"]) == ["ann", "bo"]
