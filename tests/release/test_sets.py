"""Sets: their members, their place in a release, and `--set`. The votes here are simulated."""

import json
import random
import re
import shutil
import tomllib

import pandas as pd
import pytest

import curation
from curation import CurateError
from curation.release.manifest_file import sealed

from release_support import DESIGNS_SET
from support import CAUSAL_MODEL, curate, shared, snapshot

LABELS = ["no", "yes", "conditional"]


def truth():
    """Two sources of 60 items, each with its five votes."""
    rng, rows = random.Random(0), []
    for n in range(120):
        label, agreeing = LABELS[n % 5 // 2], rng.choice([5, 5, 4, 3, 2])
        others = [one for one in LABELS if one != label]
        rows.append(
            {
                "source": ["ours", "theirs"][n % 2],
                "id": str(n),
                "question": f"Is bay {n // 6} free?",
                "answer": "Of course." if n % 11 == 0 else f"Lorry {n} left.",
                "label": label,
                "split": "train" if n < 30 else "test",
                "topic": "abc"[n % 3],
                "votes": [label] * agreeing + (others * 2)[: 5 - agreeing],
            }
        )
    return pd.DataFrame(rows)


def build(folder, rows):
    for source, own in rows.groupby("source"):
        curation.add_items(own.drop(columns=["source", "votes"]), source, workspace=folder)
    votes = rows.explode("votes")
    votes = pd.DataFrame({"id": votes["source"] + ":" + votes["id"], "label": votes["votes"]})
    votes["annotator"] = [f"simulated {n % 5}" for n in range(len(votes))]
    curation.add_votes(votes, workspace=folder)
    return folder


@pytest.fixture(scope="module")
def _two(tmp_path_factory):
    return build(tmp_path_factory.mktemp("two"), truth())


@pytest.fixture
def two(_two, tmp_path):
    return shutil.copytree(_two, tmp_path / "two")


def declare(space, **keys):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {json.dumps(v)}" for key, v in value.items()) + "}"
        return json.dumps(value)

    lines = [f"{key} = {toml(v)}" for key, v in ({"sources": ["ours", "theirs"]} | keys).items()]
    notes = [f'[sources.{name}]\nmeta = ["topic"]\nlicense = "MIT"' for name in ("ours", "theirs")]
    (space / "curation.toml").write_text("\n".join([*notes, "[sets.mine]", *lines]))


def members(space, name="mine"):
    curation.sets(name, out=space / "rows.jsonl", workspace=space)
    return pd.read_json(space / "rows.jsonl", lines=True)


CHOICES = {
    "splits": [["test"], ["train", "test"]],
    "statuses": [["confirmed"], ["confirmed", "ambiguous"]],
    "labels": [
        {"no": "no", "yes": "yes"},
        {"no": "other way", "conditional": "other way", "yes": "y"},
    ],
    "min_votes": [5],
    "min_agreement": [0.6, 0.8],
    "max_agreement": [0.8],
    "without_checks": [["looks_direct"]],
    "where": [{"topic": ["a", "b"]}],
    "max_per_group": [1, 2],
    "balance": [["label"], ["source"], ["label", "source"]],
    "size": [12, 24],
    "seed": [1, 2],
}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_members_obey_every_key_the_funnel_adds_up_and_a_rebuild_is_equal(two, seed):
    rng = random.Random(seed)
    keys = {key: rng.choice(values) for key, values in CHOICES.items() if rng.random() < 0.45}
    has_labels = "ambiguous" not in keys.get("statuses", ())
    if not has_labels:
        keys = {key: value for key, value in keys.items() if key not in ("labels", "balance")}
    declare(two, **keys)
    rows = truth().set_index(truth()["source"] + ":" + truth()["id"])
    share = rows["votes"].map(lambda votes: max(map(votes.count, votes)) / 5)
    due = rows[
        rows["split"].isin(keys.get("splits", ["train", "test"]))
        & rows["label"].isin([*keys.get("labels", LABELS)])
        & share.between(
            max(keys.get("min_agreement", 0), 0.6 * has_labels), keys.get("max_agreement", 1)
        )
        & ((rows["answer"] != "Of course.") | ("without_checks" not in keys))
        & ((rows["topic"] != "c") | ("where" not in keys))
    ]
    if (found := curate(two, "sets", "--json")).code:
        assert re.search(r"size = \d+ cannot be met: \w+ ran short", found.err)
        most = int(re.search(r"can be had is (\d+)", found.err)[1])
        declare(two, **(keys := keys | {"size": most}))
    (listed,) = curate(two, "sets", "--json").json
    version = curation.make_release(workspace=two).version
    held = curation.load(version, "mine", workspace=two).set_index("id")
    kept = [step["kept"] for step in listed["funnel"]]
    assert (kept[0], kept[-1], kept) == (120, len(held), sorted(kept, reverse=True))
    assert len(due) in kept
    assert {*held.index} <= {*due.index}
    labels = due["label"][held.index].replace(keys.get("labels", {}))
    assert held["label"].fillna("").tolist() == (labels if has_labels else labels.str[:0]).tolist()
    assert held.groupby(["source", "question"]).size().max() <= keys.get("max_per_group", 3)
    assert held[keys.get("balance", ["task"])].value_counts().nunique() == 1
    assert len(held) == keys.get("size", len(held))
    assert held["vote_shares"].map(sum).tolist() == pytest.approx([1] * len(held))
    assert curation.verify(version, rebuild=True, workspace=two).compared == "bytes"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"sise": 3}, 'Did you mean "size"'),
        ({"sources": ["our"]}, "Expected one of: ours, theirs"),
        ({"labels": {"maybe": "no"}}, "Expected one of: no, yes"),
        ({"statuses": ["held"]}, "Expected one of: confirmed"),
        ({"without_checks": ["models_against"]}, "may not depend on a model"),
        ({"where": {"file": "x"}}, "Expected one of: subset, topic"),
        ({"where": {"topic": "z"}}, "Expected one of: a"),
        ({"splits": ["validation"]}, "splits ran short"),
        ({"balance": ["label"], "size": 10}, "Give 9 or 12"),
        ({"labels": {"no": "no", "neither": "neither"}, "balance": ["label"]}, 'left of "neither"'),
    ],
)
def test_a_definition_that_cannot_be_met_names_the_choices_and_stops_a_release(two, keys, said):
    declare(two, **keys)
    before = snapshot(two)
    assert said in curate(two, "release").err
    assert snapshot(two) == before


@pytest.mark.slow
def test_row_order_changes_nothing_and_an_exclusion_little(two, tmp_path):
    other = build(tmp_path / "other", truth().sample(frac=1, random_state=1))
    for space in (two, other):
        declare(space, max_per_group=1, balance=["label"], size=12)
    first = members(two)["id"].tolist()
    assert members(other)["id"].tolist() == first
    curation.make_release(workspace=two)
    curation.decide(first[0], exclude="broken", by="simulated", workspace=two)
    assert 1 <= len({*first} - {*members(two)["id"]}) <= 3
    declare(other, size=12)
    curation.make_release(workspace=other)
    declare(other, size=13)
    made = curation.make_release(workspace=other)
    assert made.version == "1.1.0"
    assert curation.diff("1.0.0", "1.1.0", workspace=other).changes[
        ["source", "change"]
    ].values.tolist() == [["mine", "added"]]


def test_verify_finds_a_set_that_is_not_its_definitions(two, tmp_path):
    declare(two, size=12)
    path = curation.make_release(workspace=two).path / "manifest.json"
    document = json.loads(path.read_text())
    document["set_definitions"]["mine"]["seed"] = 5
    path.write_bytes(sealed(document))
    with pytest.raises(CurateError, match="not what its definition gives"):
        curation.verify(shutil.copytree(path.parent, tmp_path / "copy"), workspace=tmp_path)


@pytest.mark.slow
def test_scores_on_a_set_stand_beside_the_whole(two):
    declare(two, labels={"no": "nay", "yes": "aye"}, where={"topic": "a"})
    curation.make_release(workspace=two)
    rows = pd.concat(curation.load("latest", name, workspace=two) for name in ("ours", "theirs"))
    inside = rows["id"].isin(members(two)["id"])
    answers = rows[["id"]].assign(prediction=rows["label"].where(inside, "neither"))
    (row,) = curation.score("latest", answers, set_="mine", workspace=two).to_dict("records")
    assert (row["source"], row["cleaned"], row["whole"]) == (
        "mine",
        1,
        pytest.approx(inside.mean()),
    )
    alone = curation.score("latest", answers[inside], set_="mine", workspace=two)
    assert alone["whole"].isna().all()
    part = curation.score("latest", answers[inside][1:], set_="mine", workspace=two)
    assert f"on {inside.sum() - 1} of the set's {inside.sum()} items" in part["warnings"][0][0]


@pytest.mark.slow
@pytest.mark.extras("transformers")
def test_a_model_is_asked_only_the_members_of_a_set(two):
    declare(two, labels={"no": "no", "yes": "yes"}, splits=["test"], size=4)
    curation.make_release(workspace=two)
    (row,) = curation.run_eval("latest", CAUSAL_MODEL, set_="mine", workspace=two).to_dict(
        "records"
    )
    assert row["source"] == "mine"
    assert {*pd.read_csv(row["answers_file"])["item_id"]} == {*members(two)["id"]}


@pytest.mark.slow
def test_a_set_of_disputed_items_has_shares_and_no_labels(two):
    declare(two, statuses=["ambiguous"])
    made = curation.make_release(workspace=two)
    assert not (made.path / "lm_eval/curate_mine.yaml").exists()
    answers = curation.load("latest", "mine", workspace=two)[["id", "original_label"]]
    answers = answers.set_axis(["id", "prediction"], axis=1)
    row = curation.score("latest", answers, set_="mine", workspace=two).iloc[0]
    assert (pd.isna(row["cleaned"]), row["total_variation"]) == (True, pytest.approx(0.6))
    both = pd.concat(answers.assign(model=name) for name in "ab")
    row = curation.score("latest", both, set_="mine", workspace=two).iloc[0]
    assert (row["tied_with"], row["comparisons"][0]["p_holm"]) == ([], None)
    assert pd.isna([row["whole"], row["rank_cleaned"]]).all()


@pytest.mark.slow
def test_other_commands_keep_to_a_set(two):
    declare(two, min_agreement=1)
    ids = {*members(two)["id"]}
    assert {*curation.flag(set_="mine", workspace=two)["id"]} == ids
    agreed = curate(two, "agree", "--set", "mine", "--json").json[0]
    assert (agreed["alpha"]["value"], "chosen for agreement" in agreed["of"]) == (1, True)
    curation.new_round("r", set_="mine", statuses=["confirmed"], budget=9, workspace=two)
    lines = pd.read_json(two / "data/annotations/round_items.jsonl", lines=True)
    assert {*lines["item_id"]} <= ids
    card = (curation.make_release(workspace=two).path / "README.md").read_text()
    assert "chosen for how far people agree" in card
    files = {path.name: path for path in curation.write_paper(set_="mine", workspace=two)}
    assert f"of {len(ids)} items" in files["method.md"].read_text()
    assert "set.tex" in files


@pytest.mark.slow
def test_a_set_published_alone_has_nothing_else_and_still_works(hub, two, tmp_path):
    declare(two, size=12)
    curation.make_release(workspace=two)
    sent = curation.publish("1.0.0", "lab/alone", set_="mine", public=True, workspace=two)
    assert {path.split("/")[1] for path in sent.files if path.startswith("data/")} == {"mine"}
    rows = curation.load("lab/alone@1.0.0", "mine", workspace=tmp_path)
    answers = rows[["id"]].assign(prediction=rows["label"])
    assert curation.score("lab/alone@1.0.0", answers, workspace=tmp_path)["cleaned"].tolist() == [1]
    assert curation.write_paper("lab/alone@1.0.0", workspace=tmp_path)
    curation.publish("1.0.0", "lab/bare", set_="mine", ids_only=["ours"], workspace=two)
    assert curation.load("lab/bare@1.0.0", "mine", workspace=two)["utterance"].equals(
        rows["utterance"]
    )


@pytest.mark.slow
def test_check_writes_nothing_and_the_cards_table_of_errors_is_taken(demo):
    before = snapshot(demo)
    assert [curate(demo, "release", "--check", *more).code for more in ([], ["--strict"])] == [0, 1]
    assert snapshot(demo) == before
    with (demo / "curation.toml").open("a") as file:
        file.write('[release]\ncontact = "errors@example.org"')
    assert curate(demo, "release", "--check").code == 1
    made = curation.make_release(workspace=demo)
    table = re.search(r"(?s)```csv\n(.*?)```", (made.path / "README.md").read_text())[1]
    shutil.rmtree(demo / "data/curated")
    assert not curation.check_release(workspace=demo).differs
    (demo / "report.csv").write_text(table)
    assert curate(demo, "add", "votes", demo / "report.csv").code == 0
    assert curation.export("judgments", workspace=demo)["flags"].iloc[-1] == ["broken"]


@pytest.mark.slow
def test_the_designs_example_and_the_suggestions_on_the_corpora(corpora, tmp_path):
    space = shutil.copytree(corpora, tmp_path / "copy")
    suggested = curate(space, "sets", "--suggest").out
    assert [*tomllib.loads(suggested)["sets"]] == [
        "indirect",
        "disputed",
        "grice_by_pattern",
        "imppres_without_controls",
    ]
    direct = '[sets.rest]\nsources = ["george_mamidi"]\nwithout_checks = ["looks_direct"]\n'
    (space / "curation.toml").write_text(direct + DESIGNS_SET)
    row = curation.sets("indirect", workspace=space).iloc[0]
    assert row["labels"] == {"no": 500, "yes": 500}
    assert 3500 < row["funnel"][-3]["kept"] < 4100
    version = curation.make_release(workspace=space).version
    answers = shared("predictions/george_mamidi-14-models.csv.gz")
    on_set, on_all = (
        curation.score(version, answers, set_=name, workspace=space).set_index("model")
        for name in ("rest", None)
    )
    assert on_set["whole"].to_dict() == pytest.approx(on_all["cleaned"].to_dict())
