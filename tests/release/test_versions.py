"""Choosing versions and splits, `diff` and `verify`."""

import json
import random
import shutil
from hashlib import sha256

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import curation
from curation import CurateError
from curation.release.manifest import manifest_bytes

from support import ITEMS, curate, snapshot, vote, write_csv

SPLITS = "[splits]\ntrain = {}\nvalidation = 0.1\ntest = {}\nseed = {}"


def test_the_version_says_whether_scores_can_move(space):
    def release():
        made = curation.make_release(workspace=space)
        return made.created and made.version

    assert release() == "1.0.0"
    vote(space, "one", [("mine:1", "ann", "yes")])
    assert release() == "1.0.1"
    curation.decide("mine:1", "no", workspace=space)
    curation.decide("mine:1", undo=True, workspace=space)
    assert not release()
    assert "1.0.1 is up to date" in curate(space, "status").out
    curation.decide("mine:1", "no", workspace=space)
    said = curate(space, "release").out
    assert said.index("relabelled") < said.index("Released 1.1.0")
    card = (space / "data/curated/1.1.0/README.md").read_text("utf-8")
    assert "| 1.1.0 | 1.0.1 | `mine` | 0 | 0 | 1 | 0 | 0 |" in card
    assert "| 1.0.1 | 1.0.0 | no released item changed |" in card


def test_diff_gives_each_change_with_what_is_behind_it(space):
    curation.make_release(workspace=space)
    vote(space, "v", [("mine:3", name, "yes") for name in "abc"])
    curation.decide("mine:1", exclude="broken", workspace=space)
    curation.decide("mine:2", "no", corrections={"utterance": "I just ate."}, workspace=space)
    curation.decide("mine:4", "no", workspace=space)
    (space / "curation.toml").write_text("min_flags = 3")
    pending = curation.diff("1.0.0", workspace=space)
    curation.make_release(workspace=space)
    found = curation.diff("1.0.0", "1.1.0", out=space / "d.xlsx", workspace=space)
    assert found.changes.equals(pending.changes)
    assert found.changes[["id", "change", "before", "after", "votes"]].fillna(
        ""
    ).to_numpy().tolist() == [
        ["mine:4", "added", "", "no", ""],
        ["mine:1", "removed", "yes", "", ""],
        ["mine:3", "relabelled", "no", "yes", "3 yes"],
        [
            "mine:2",
            "corrected",
            "Are you hungry? / I have just had lunch.",
            "Are you hungry? / I just ate.",
            "",
        ],
    ]
    assert found.policy == {"min_flags": {"before": 2, "after": 3}}
    back = curate(space, "diff", "1.1.0", "original", "--json").json["counts"]["mine"]
    assert back == {"added": 1, "removed": 0, "relabelled": 2, "corrected": 1, "moved": 0}


def test_the_corpora_against_their_originals(corpora):
    found = curation.diff("original", "1.0.0", workspace=corpora)
    assert found.changes["change"].value_counts().to_dict() == {"removed": 1592, "relabelled": 29}
    assert round(found.agreement[0]["before"]["value"], 4) == 0.7172


def test_a_release_of_chosen_sources(demo):
    made = curation.make_release(source="demo_inferences", workspace=demo)
    assert list(made.manifest["configs"]) == ["demo_inferences", "excluded", "judgments"]
    assert set(curation.load("latest", "judgments", workspace=demo)["source"]) == {
        "demo_inferences"
    }
    assert made.diff.counts["demo_readings"]["removed"] == 8
    assert curation.verify(made.version, rebuild=True, workspace=demo).rebuilt


def test_new_splits_keep_groups_and_twins_together_and_last(tmp_path):
    def add(numbers):
        table = pd.DataFrame({"id": numbers, "question": "Up?", "label": "no"})
        table = table.assign(
            answer=table["id"] - table["id"] % 30 // 29 * 9, group=table["id"] % 900 // 3
        )
        curation.add_items(table, "mine", workspace=tmp_path)

    def release(*settings):
        (tmp_path / "curation.toml").write_text(SPLITS.format(*settings))
        version = curation.make_release(workspace=tmp_path).version
        curation.verify(version, rebuild=True, workspace=tmp_path)
        rows = pd.concat(
            curation.load(version, name, workspace=tmp_path) for name in ("mine", "excluded")
        )
        assert all(
            rows.groupby(key)["split"].nunique().max() == 1 for key in ("group", "text_hash")
        )
        return rows.set_index("id")["split"].sort_index()

    add(range(900))
    first = release(0.7, 0.2, 0)
    assert first.value_counts(normalize=True).to_dict() == pytest.approx(
        {"train": 0.7, "validation": 0.1, "test": 0.2}, abs=0.07
    )
    add(range(900, 1200))
    assert release(0.2, 0.7, 0)[first.index].equals(first)
    assert not release(0.7, 0.2, 1)[first.index].equals(first)


@pytest.mark.parametrize("text", ["[splits]\ntrain = 0.8\ntest = 0.1", "[splits]\ntest-hard = 1"])
def test_wrong_splits_are_refused(space, text):
    (space / "curation.toml").write_text(text)
    assert "curation.toml" in curate(space, "release").err


def test_one_changed_byte_in_any_file_fails_and_is_named(demo, tmp_path):
    folder, rng = shutil.move(demo / "data/curated/1.0.0", tmp_path / "alone"), random.Random(0)
    assert curate(tmp_path, "verify", folder).code == 0
    for name, data in snapshot(folder).items():
        for at in [-1, *rng.sample(range(len(data)), 40 if name == "manifest.json" else 1)]:
            changed = bytearray(data)
            changed[at] ^= 1
            (folder / name).write_bytes(changed)
            with pytest.raises(CurateError, match=name):
                curation.verify(folder)
        (folder / name).write_bytes(data)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.slice(1), "do not add up"),
        (lambda t: t.drop_columns("reason"), "columns of a release"),
        (lambda t: t.take([0, 0, 1]), "more than one row"),
        (
            lambda t: t.set_column(t.column_names.index("label"), "label", pa.array([0, 1, 7])),
            "out of range",
        ),
        (lambda t: t, "README.md: its configs"),
    ],
)
def test_a_release_with_matching_checksums_must_still_make_sense(space, change, words):
    folder, name = curation.make_release(workspace=space).path, "data/mine/test.parquet"
    pq.write_table(change(pq.read_table(folder / name)), folder / name)
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["files"][name]["sha256"] = sha256((folder / name).read_bytes()).hexdigest()
    (folder / "manifest.json").write_bytes(manifest_bytes(manifest))
    with pytest.raises(CurateError, match=words):
        curation.verify(folder)


def test_a_release_is_rebuilt_after_the_workspace_has_moved_on(space):
    vote(space, "first", [("mine:3", name, "yes") for name in "abcd"])
    vote(space, "bad", [("mine:3", "e", "no")])
    curation.decide("mine:4", "no", workspace=space)
    (space / "curation.toml").write_text('exclude_annotators = ["D"]\nexclude_rounds = ["bad"]')
    curation.make_release(workspace=space)
    (space / "curation.toml").write_text("min_votes = 5")
    vote(space, "first", [("mine:3", "a", "no")], replace=True)
    curation.decide("mine:4", undo=True, workspace=space)
    curation.add_items(write_csv(space.parent / "items.csv", ITEMS[:3]), "mine", workspace=space)
    curation.make_release(workspace=space)
    assert all(
        curation.verify(v, rebuild=True, workspace=space).rebuilt for v in ("1.0.0", "1.1.0")
    )
    record = space / "data/annotations/decisions.jsonl"
    record.write_text(record.read_text().replace('"no"', '"yes"'))
    assert (
        "test.parquet is not what the recorded inputs give"
        in curate(space, "verify", "1.0.0", "--rebuild").err
    )
    record.unlink()
    assert "lacks some of the decisions" in curate(space, "verify", "1.0.0", "--rebuild").err


def test_columns_of_names_and_notes_stay_out_of_a_release(tmp_path):
    table = pd.DataFrame([ITEMS[1]], columns=ITEMS[0]).assign(
        Annotator="zelda", notes="zelda", topic="ice", checked_by="zelda", contact="z@example.org"
    )
    curation.add_items(table, "mine", workspace=tmp_path)
    curation.make_release(workspace=tmp_path)
    assert set(json.loads(curation.load("1.0.0", workspace=tmp_path)["meta"][0])) == {
        "file",
        "row",
        "topic",
    }
