import json
import random
import shutil
from hashlib import sha256

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import curation
from curation import CurateError
from curation.release.manifest import manifest_bytes

from support import ITEMS, curate, snapshot, vote, write_csv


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


@pytest.mark.slow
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
