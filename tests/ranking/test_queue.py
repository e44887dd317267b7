"""The ranking, on invented sources with labels flipped at known places."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import curation
from curation import CurateError
from curation.ranking.text_model import folds_of

from support import EMBEDDING_MODEL, NLI_MODEL, curate, snapshot, write_csv

WORDS = {
    "English": (["I love", "I adore", "I enjoy"], ["I hate", "I avoid", "I dread"], " "),
    "Chinese": (["我喜欢", "我热爱"], ["我讨厌", "我害怕"], ""),
}


def source(size=400, language="English", flips=0.06):
    rng, (good, bad, gap) = np.random.default_rng(0), WORDS[language]
    truth, flipped = rng.random(size) < 0.5, rng.random(size) < flips
    answers = [f"{rng.choice(good if yes else bad)}{gap}{at}" for at, yes in enumerate(truth)]
    table = pd.DataFrame({"id": range(size), "answer": answers, "label": truth ^ flipped})
    table = table.assign(question=[f"Do you like thing {at // 4}?" for at in range(size)])
    return table.replace({"label": {True: "yes", False: "no"}}), truth, flipped


def scores(folder, **options):
    found = curation.flag(workspace=folder, **options)
    return found.set_index(found["id"].str[5:].astype(int)).sort_index()


@pytest.mark.parametrize("language", WORDS)
def test_the_text_alone_finds_flipped_labels_whatever_the_row_order(tmp_path, language):
    table, _, flipped = source(language=language)
    for name, rows in (("one", table), ("two", table[::-1])):
        curation.add_items(rows, "mine", workspace=tmp_path / name)
    one, two = (scores(tmp_path / name)["score"] for name in ("one", "two"))
    assert average_precision_score(flipped, one) > 0.95
    assert one.tolist() == pytest.approx(two.tolist(), abs=1e-6)
    assert one.between(0, 1).all()


def test_a_source_beyond_the_training_sample_is_scored_all_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("curation.ranking.text_model._TRAINING_PAIRS", 200)
    table, _, flipped = source(800)
    curation.add_items(table, "mine", workspace=tmp_path)
    assert average_precision_score(flipped, scores(tmp_path)["score"]) > 0.9


def test_a_wrong_choice_is_found(tmp_path):
    rng = np.random.default_rng(0)
    right, flipped = rng.integers(3, size=400), rng.random(400) < 0.06
    table = pd.DataFrame({"id": range(400), "label": np.array([*"abc"])[(right + flipped) % 3]})
    table["answer"] = [f"it is in room{at}x{k}" for at, k in enumerate(right)]
    table["options"] = ["|".join(f"in room{at}x{k}" for k in range(3)) for at in range(400)]
    curation.add_items(table, "mine", workspace=tmp_path)
    assert average_precision_score(flipped, scores(tmp_path)["score"]) > 0.95


def test_random_labels_raise_no_alarm(tmp_path, caplog):
    curation.add_items(source(flips=0.5)[0], "mine", workspace=tmp_path)
    assert scores(tmp_path)["score"].max() < 0.1
    assert "predicts no better than chance" in caplog.text


def test_folds_keep_groups_and_twins_together():
    items = pd.DataFrame({"group": [f"g{at // 3}" for at in range(60)], "text_hash": range(60)})
    items.loc[59, "text_hash"] = 0
    folds = pd.Series(folds_of(items))
    assert folds.groupby(items["group"]).nunique().max() == 1
    assert (folds[0], folds.nunique()) == (folds[59], 5)


def with_models(folder, models):
    """Items whose text tells nothing, and each model's accuracy and number of like prompts."""
    table, truth, flipped = source(600)
    curation.add_items(table.assign(answer=table["id"]), "mine", workspace=folder)
    for seed, (accuracy, prompts) in enumerate(models):
        right = np.random.default_rng(seed + 1).random(600) < accuracy
        answers = table[["id"]].assign(label=np.where(truth == right, "yes", "no"))
        for prompt in range(prompts):
            curation.add_predictions(
                answers, model=f"m{seed}", prompt=str(prompt), workspace=folder
            )
    return scores(folder), flipped


def test_a_reliable_model_outweighs_several_bad_ones(tmp_path):
    found, flipped = with_models(tmp_path, [(0.97, 1), (0.3, 3), (0.5, 3), (0.55, 3)])
    assert average_precision_score(flipped, found["score"]) > 0.6
    assert found["checks"][flipped].map(lambda checks: "models_against" in checks).mean() > 0.9


def test_six_prompts_of_one_model_are_one_opinion(tmp_path):
    once, six = (with_models(tmp_path / str(n), [(0.9, 1), (0.7, n)])[0] for n in (1, 6))
    assert six["score"].tolist() == pytest.approx(once["score"].tolist(), abs=1e-4)


def test_predictions_are_stored_once_and_are_never_votes(space):
    rows = [
        ("id", "label", "prediction", "p_yes", "p_no"),
        ("1", "yes", "no", "0.2", "0.8"),
        ("2", "no", "", "", ""),
    ]
    file = write_csv(space.parent / "p.csv", rows)
    assert "--model" in curate(space, "add", "predictions", file).err
    assert curation.add_predictions(file, model="m", workspace=space).unreadable == 1
    before = snapshot(space)
    assert curation.add_predictions(file, model="m", workspace=space).added == 0
    with pytest.raises(CurateError, match=r"row 2: .* not probabilities"):
        curation.add_predictions(
            write_csv(file, [rows[0], (*rows[1][:4], "80")]), model="m", workspace=space
        )
    assert snapshot(space) == before
    stored = curation.export("predictions", workspace=space).iloc[0]
    assert (stored["label"], stored["probabilities"]) == ("no", [0.8, 0.2, 0, 0, 0])
    assert curation.status(workspace=space)["votes"].tolist() == [0]


@pytest.mark.parametrize("model", [NLI_MODEL, EMBEDDING_MODEL])
@pytest.mark.slow
@pytest.mark.extras("transformers")
def test_a_pretrained_model_is_used_and_never_run_twice(tmp_path, monkeypatch, model):
    table, _, flipped = source(200)
    curation.add_items(table, "mine", workspace=tmp_path)
    plain, helped = scores(tmp_path)["score"], scores(tmp_path, model=model)["score"]
    assert average_precision_score(flipped, helped) > 0.9
    assert not np.allclose(plain, helped)
    assert curation.export("suspects", workspace=tmp_path)["score"].max() == helped.max()
    monkeypatch.delattr("curation.models.encoder.Encoder.run")
    assert scores(tmp_path, model=model)["score"].equals(helped)


@pytest.mark.slow
@pytest.mark.extras("transformers")
def test_a_model_of_the_wrong_kind_is_refused(space):
    assert (
        "This needs an NLI classifier"
        in curate(space, "flag", "--model", "distilbert/distilgpt2").err
    )
