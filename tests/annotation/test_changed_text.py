"""Work that comes in, or comes again, after its item's text has changed."""

import json
import shutil

import pytest

import curation
from curation import CurateError

from round_support import fill_workbook
from support import curate, write_csv

OPTIONS = ["Accepts", "Declines", "Asks", "Jokes"]
IDS = [f"m:{n}" for n in range(6)]


def add(space, mark, options=OPTIONS):
    rows = [(n, f"Tea at {n}?", f"I am driving{mark}", "|".join(options)) for n in range(6)]
    header = ("id", "question", "utterance", "options")
    table = write_csv(space.parent / "items.csv", [header, *rows])
    curation.add_items(table, "m", replace=True, workspace=space)


def reorder(space):
    """Move "Declines" from b to d."""
    add(space, ".", ["Asks", "Jokes", "Accepts", "Declines"])


def counted(space):
    votes = curation.export("judgments", workspace=space).query("counted")
    return sorted(zip(votes["item_id"], votes["label"], strict=True))


@pytest.fixture
def space(tmp_path):
    add(tmp_path / "space", ".")
    return tmp_path / "space"


def returned(space, way):
    """Send a round out, and return a file in which Ann chose "Declines" wherever it was shown."""
    curation.new_round("r", ids=IDS, audit=0, gold=0, workspace=space)
    batch = curation.write_batch("r", space.parent / "batch.csv", workspace=space)
    letters = {
        key: next(line[0] for line in options.splitlines() if "Declines" in line)
        for key, options in zip(batch["key"], batch["options"], strict=True)
    }
    assert {*letters.values()} != {"b"}
    if way == "batch":
        rows = [(key, "Ann", letter) for key, letter in letters.items()]
        return write_csv(space.parent / "back.csv", [("key", "annotator", "label"), *rows])
    if way == "workbook":
        (path,) = curation.write_sheets("r", ["Ann"], workspace=space)["path"]
        path = shutil.copy(path, space.parent / "back.xlsx")
        return fill_workbook(path, lambda row: {"label": letters[row["key"]]})
    times = dict.fromkeys(("created_at", "updated_at"), "2020-01-02T00:00:00.000000Z")
    tasks = [
        {"id": n, "project": 1, "data": {"item_key": key}, "annotations": [annotation], **times}
        for n, (key, letter) in enumerate(letters.items())
        for result in [{"from_name": "label", "type": "choices", "value": {"choices": [letter]}}]
        for annotation in [
            {"id": n, "completed_by": {"id": 1, "email": "Ann"}, "result": [result], **times}
        ]
    ]
    (path := space.parent / "back.json").write_text(json.dumps(tasks))
    return path


@pytest.mark.parametrize("way", ["batch", "workbook", "studio"])
@pytest.mark.slow
def test_a_late_vote_is_kept_with_the_text_and_the_options_that_were_seen(space, way):
    path = returned(space, way)
    add(space, "!", ["Asks", "Jokes", "Accepts", "Declines"])
    assert "6 votes on m:" in curate(space, "round", "pull", "r", "--from", path).err
    assert counted(space) == []
    curation.decide(carry_over=True, workspace=space)
    assert counted(space) == [(one, "d") for one in IDS]
    assert curation.pull_round("r", from_=path, workspace=space).unchanged == 6


@pytest.mark.parametrize("state", ["changed", "carried", "unknown"])
@pytest.mark.slow
def test_a_new_version_of_a_file_retracts_no_vote_that_it_still_has(space, state):
    curation.pull_round("r", from_=(path := returned(space, "batch")), workspace=space)
    add(space, "!")
    if state == "carried":
        curation.decide(carry_over=True, workspace=space)
    if state == "unknown":  # As in a workspace of 0.4.0.
        (space / "data/annotations/former_texts.jsonl").unlink()
    again = curation.pull_round("r", from_=path, version_of=path.name, workspace=space)
    assert (again.new, again.edited, again.deleted) == (0, 0, 0)
    add(space, ".")
    assert counted(space) == [(one, "b") for one in IDS]


def test_a_new_vote_is_not_guessed_where_the_order_of_its_options_is_unknown(space):
    path = returned(space, "batch")
    add(space, "!")
    (space / "data/annotations/former_texts.jsonl").unlink()
    with pytest.raises(CurateError, match="gone or has other text"):
        curation.pull_round("r", from_=path, workspace=space)


def test_one_of_two_like_unnamed_votes_on_earlier_text_can_be_dropped(space):
    rows = [("id", "label"), ("m:1", "a"), ("m:0", "b"), ("m:0", "b")]
    curation.add_votes(write_csv(path := space.parent / "v.csv", rows), workspace=space)
    add(space, "!")
    assert curation.add_votes(write_csv(path, rows[:3]), replace=True, workspace=space).retracted
    curation.decide(carry_over=True, workspace=space)
    assert counted(space) == [("m:0", "b"), ("m:1", "a")]


@pytest.mark.parametrize(("mark", "counts"), [(".", []), ("!", [("m:0", "b")])])
def test_a_table_moves_its_vote_to_the_new_text_only_if_it_shows_that_text(space, mark, counts):
    def table(mark):
        rows = [("id", "utterance", "annotator", "label"), (0, f"I am driving{mark}", "Ann", "b")]
        return write_csv(space.parent / "v.csv", rows)

    curation.add_votes(table("."), workspace=space)
    add(space, "!")
    curation.add_votes(table(mark), workspace=space)
    assert counted(space) == counts


def test_a_table_that_shows_only_what_did_not_change_moves_no_vote(space):
    rows = [("id", "question", "annotator", "label"), ("m:0", "Tea at 0?", "Ann", "b")]
    curation.add_votes(path := write_csv(space.parent / "v.csv", rows), workspace=space)
    add(space, "!")
    assert curation.add_votes(path, workspace=space).added == 0
    assert counted(space) == []


@pytest.mark.parametrize("reply", ["It is late!", "The shop has shut."])
@pytest.mark.slow
def test_unnamed_votes_by_text_stay_with_it_when_the_id_changes_too(tmp_path, reply):
    def add_with(reply):
        rows = [("question", "answer"), ("Tea?", reply), *((f"Door {n}?", "Try.") for n in "ab")]
        curation.add_items(write_csv(tmp_path / "items.csv", rows), "m", workspace=space)

    space, header = tmp_path / "space", ("question", "answer", "label")
    votes = write_csv(tmp_path / "v.csv", [header, ("Tea?", "It is late.", "no")])
    add_with("It is late.")
    curation.add_votes(votes, workspace=space)
    add_with(reply)
    assert curation.add_votes(votes, workspace=space).added == 0
    assert counted(space) == []
    curation.decide(reply, carry_over=True, workspace=space)
    assert curation.add_votes(votes, workspace=space).added == 0
    assert [label for _, label in counted(space)] == ["no"]


def test_an_old_table_of_decisions_does_not_decide_the_new_text(space):
    rows = [("id", "utterance", "decision"), ("m:0", "I am driving.", "b")]
    curation.decide(from_=(path := write_csv(space.parent / "d.csv", rows)), workspace=space)
    add(space, "!")
    with pytest.raises(CurateError, match="changed or gone since it was decided, in row 2"):
        curation.decide(from_=path, workspace=space)
    curation.decide(from_=write_csv(path, [*rows, ("m:1", "I am driving!", "a")]), workspace=space)
    assert curation.open_items(workspace=space)["id"].tolist() == ["m:0"]


@pytest.fixture
def voted(space):
    """A table in which Ann gave `b` on `m:0`, and that was added."""
    rows = [("id", "annotator", "label"), ("m:0", "Ann", "b"), ("m:1", "Ann", "a")]
    curation.add_votes(path := write_csv(space.parent / "v.csv", rows), workspace=space)
    return path


@pytest.mark.slow
def test_old_letters_are_not_read_anew_after_a_carry_over(space, voted):
    decisions = write_csv(space.parent / "d.csv", [("id", "decision", "by"), ("m:2", "b", "Di")])
    curation.decide(from_=decisions, workspace=space)
    reorder(space)
    curation.decide(carry_over=True, workspace=space)
    assert curation.add_votes(voted, workspace=space).added == 0
    assert curation.decide(from_=decisions, workspace=space)["released_label"].tolist() == ["d"]
    with pytest.raises(CurateError, match="text that the id had before"):
        curation.add_votes(shutil.copy(voted, space.parent / "copy.csv"), workspace=space)
    assert counted(space) == [("m:0", "d"), ("m:1", "c")]


def test_old_ids_are_not_read_anew_after_a_carry_over(space, voted):
    rows = [((n + 3) % 6, f"Tea at {n}?", "I am driving.", "|".join(OPTIONS)) for n in range(6)]
    table = write_csv(
        space.parent / "items.csv", [("id", "question", "utterance", "options"), *rows]
    )
    curation.add_items(table, "m", workspace=space)
    curation.decide(carry_over=True, workspace=space)
    assert curation.add_votes(voted, workspace=space).added == 0
    assert counted(space) == [("m:3", "b"), ("m:4", "a")]


def test_a_table_that_shows_the_old_options_corrects_a_vote_on_them(space, voted):
    reorder(space)
    rows = [(one, "|".join(OPTIONS), "Ann", "a") for one in IDS[:2]]
    write_csv(voted, [("id", "options", "annotator", "label"), *rows])
    assert curation.add_votes(voted, workspace=space).added == 1
    curation.decide(carry_over=True, workspace=space)
    assert counted(space) == [("m:0", "c"), ("m:1", "c")]


def test_a_letter_among_options_in_another_order_is_refused(space):
    rows = [{"id": "m:0", "options": "|".join(OPTIONS[::-1]), "label": "c"}]
    with pytest.raises(CurateError, match="another order"):
        curation.add_votes(rows, workspace=space)
    curation.add_votes([rows[0] | {"label": "Declines"}], workspace=space)
    assert counted(space) == [("m:0", "b")]


def test_an_export_that_was_filled_in_before_a_change_decides_nothing(space):
    table = curation.export("items", workspace=space).assign(decision="b")
    add(space, "?")
    with pytest.raises(CurateError, match="text_hash is not its item's"):
        curation.decide(from_=table, workspace=space)


def test_text_that_fits_only_roughly_is_named(space, caplog):
    curation.add_votes([{"id": "m:0", "utterance": "i am driving", "label": "b"}], workspace=space)
    assert "in case or punctuation" in caplog.text


@pytest.mark.slow
def test_a_correction_after_a_carry_over_is_about_the_text_that_was_seen(space, voted):
    add(space, "!")
    curation.decide(carry_over=True, workspace=space)
    voted.write_text(voted.read_text().replace("Ann,b", "Ann,c"))
    curation.add_votes(voted, workspace=space)
    assert counted(space) == [("m:0", "c"), ("m:1", "a")]
    curation.decide("m:0", undo=True, workspace=space)
    assert counted(space) == [("m:1", "a")]
    add(space, ".")
    assert counted(space) == [("m:0", "c"), ("m:1", "a")]


def test_a_table_comes_again_after_its_item_was_removed(space, voted):
    lines = (items := space.parent / "items.csv").read_text().splitlines()
    items.write_text("\n".join([lines[0], *lines[2:]]))
    curation.add_items(items, "m", workspace=space)
    again = curation.add_votes(voted, replace=True, workspace=space)
    assert (again.added, again.retracted) == (0, 0)


def test_neither_a_carry_over_nor_a_correction_releases_corrupt_text(space):
    with pytest.raises(CurateError, match="m:1 would be released with corrupt text"):
        curation.decide("m:1", "a", corrections={"utterance": "#REF!"}, workspace=space)
    curation.decide("m:0", "a", workspace=space)
    add(space, " #VALUE!")
    with pytest.raises(CurateError, match="m:1 would be released with corrupt text"):
        curation.decide("m:1", "a", corrections={"question": "Tea?"}, workspace=space)
    with pytest.raises(CurateError, match="m:0 would be released with corrupt text"):
        curation.decide("m:0", carry_over=True, workspace=space)
    done = curation.decide("m:0", carry_over=True, text_is_sound=True, workspace=space)
    assert done["status"].tolist() == ["decided"]
