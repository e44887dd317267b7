"""A release is verified and rebuilt by the checks, columns and rule for `meta` that it records."""

import pytest

import curation
from curation.release import recipe
from curation.release.draft import draft


def test_a_new_release_lists_the_new_check_and_an_old_one_still_rebuilds_without(stored_2):
    made = curation.make_release("1.1.1", workspace=stored_2)
    assert (made.version, made.manifest["format"]) == ("1.1.1", 3)
    for version, checks in (("1.1.0", []), ("1.1.1", ["looks_direct"])):
        assert curation.verify(version, rebuild=True, workspace=stored_2).rebuilt
        excluded = curation.load(version, "excluded", workspace=stored_2)
        assert excluded["checks"].tolist() == [["direct_answer", *checks]]


def release_with(space, monkeypatch, **changes):
    other = recipe.current_recipe({})._replace(**changes)
    with monkeypatch.context() as patch:
        patch.setattr("curation.release.build.draft", lambda state, _: draft(state, other))
        return curation.make_release(workspace=space).version


def test_other_columns_and_another_rule_for_meta_are_followed(space, monkeypatch):
    monkeypatch.setitem(
        recipe._META_RULES, "nothing", lambda items, _: items["meta"].str[:0] + "{}"
    )
    columns = [name for name in recipe.ITEM_COLUMNS if name != "license"]
    version = release_with(space, monkeypatch, item_columns=columns, meta_rule="nothing")
    assert curation.verify(version, rebuild=True, workspace=space).rebuilt
    rows = curation.load(version, workspace=space)
    assert (list(rows), {*rows["meta"]}) == (columns, {"{}"})
    monkeypatch.delitem(recipe._META_RULES, "nothing")
    assert curation.verify(version, workspace=space).version == version
    with pytest.raises(curation.CurateError, match=r'"nothing".*Upgrade curate'):
        curation.verify(version, rebuild=True, workspace=space)
