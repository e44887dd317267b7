"""`flag --model` with real NLI and embedding models."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import curation

from ranking_support import scores, source
from support import EMBEDDING_MODEL, NLI_MODEL, curate

pytestmark = [pytest.mark.slow, pytest.mark.extras("transformers")]


@pytest.mark.parametrize("model", [NLI_MODEL, EMBEDDING_MODEL])
def test_a_pretrained_model_is_used_and_never_run_twice(tmp_path, monkeypatch, model):
    table, _, flipped = source(200)
    curation.add_items(table, "mine", workspace=tmp_path)
    plain, helped = scores(tmp_path)["score"], scores(tmp_path, model=model)["score"]
    assert average_precision_score(flipped, helped) > 0.9
    assert not np.allclose(plain, helped)
    assert curation.export("suspects", workspace=tmp_path)["score"].max() == helped.max()
    monkeypatch.delattr("curation.models.encoder.Encoder.run")
    assert scores(tmp_path, model=model)["score"].equals(helped)
    shutil.rmtree(tmp_path / "data/work")
    assert scores(tmp_path)["score"].equals(helped)


def test_an_nli_model_needs_no_labels_to_learn_from_and_uses_any_that_there_are(tmp_path):
    table, _, flipped = source(24, flips=0.15)
    table["answer"] = table["answer"].str.replace(r"\d+", "it.", regex=True)
    table["question"] = [f"Do you like poem {n}?" for n in range(24)]
    curation.add_items(table, "mine", workspace=tmp_path)
    assert "no labelled items to learn" in curate(tmp_path, "flag", "--model", EMBEDDING_MODEL).err
    found = scores(tmp_path, model=NLI_MODEL)
    assert average_precision_score(flipped, found["wrong_label"]) > 0.8
    curation.add_items(source(120)[0], "large", workspace=tmp_path)
    found = scores(tmp_path, model=[NLI_MODEL, EMBEDDING_MODEL])
    assert {NLI_MODEL, EMBEDDING_MODEL} < {*found.attrs["evidence"]["mine"]}
    prompts = curation.export("predictions", workspace=tmp_path)["prompt"]
    assert {*prompts} == {"zero-shot", "zero-shot on the exchange", "head from other sources"}


def test_it_reads_pairs_and_options_too(tmp_path):
    text, same, opposite = "The door is open.", "A door is open.", "The door is shut."
    pairs = pd.DataFrame({"premise": text, "hypothesis": [same, opposite]})
    options = [f"{same}|{opposite}", f"{opposite}|Owls sing.|{same}"]
    curation.add_items(pairs, "pairs", workspace=tmp_path)
    curation.add_items(pd.DataFrame({"answer": text, "options": options}), "z", workspace=tmp_path)
    curation.flag(model=NLI_MODEL, workspace=tmp_path)
    answers = curation.export("predictions", workspace=tmp_path)["label"]
    assert answers.tolist() == ["entailment", "contradiction", "a", "c"]


def test_a_model_of_the_wrong_kind_is_refused(space):
    sentiment = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    assert "This needs an NLI classifier" in curate(space, "flag", "--model", sentiment).err
