import pandas as pd
import pytest

import curation

from support import curate

SPLITS = "[splits]\ntrain = {}\nvalidation = 0.1\ntest = {}\nseed = {}"


@pytest.mark.slow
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


def test_a_split_that_one_huge_group_leaves_empty_is_named(tmp_path):
    rows = [{"question": "So?", "answer": f"{n}.", "label": "no"} for n in range(50)]
    curation.add_items(rows, "one", workspace=tmp_path)
    (tmp_path / "curation.toml").write_text("[splits]\ntrain = 0.5\ntest = 0.5")
    assert "50 of its 50 items are in the largest" in curate(tmp_path, "release").err
