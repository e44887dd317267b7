import math

import pandas as pd
import pytest

import curation
from curation.evaluation.pragmatics import probes

from support import CAUSAL_MODEL, EMBEDDING_MODEL, curate


@pytest.mark.slow
@pytest.mark.extras("transformers")
def test_surprisal_is_the_models_own_loss(tmp_path):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    row = curation.pragmatics("naturalness", CAUSAL_MODEL, workspace=tmp_path).probes.iloc[2]
    tokenizer = AutoTokenizer.from_pretrained(CAUSAL_MODEL)
    model = AutoModelForCausalLM.from_pretrained(CAUSAL_MODEL, dtype=torch.float32)

    def bits(text):
        ids = tokenizer(f"\n{text}", return_tensors="pt").input_ids
        return model(ids, labels=ids).loss.item() * (ids.shape[1] - 1) / math.log(2)

    a, b = (abs(bits(row["utterance"]) - bits(row[f"interpretation_{x}"])) for x in "ab")
    assert (row["difference_a"], row["difference_b"]) == pytest.approx((a, b), abs=1e-2)
    assert row["preferred_interpretation"] == "ab"[b < a]


@pytest.mark.slow
@pytest.mark.extras("transformers")
def test_similarities_are_cosines_of_mean_states(tmp_path):
    from scipy.spatial.distance import cosine
    from transformers import pipeline

    result = curation.pragmatics("ssm", EMBEDDING_MODEL, workspace=tmp_path)
    row, embed = result.probes.iloc[1], pipeline("feature-extraction", EMBEDDING_MODEL)
    a, b, c = (pd.DataFrame(embed(row[f"sentence_{x}"])[0]).mean() for x in "abc")
    expected = {"similarity_ab": 1 - cosine(a, b), "similarity_bc": 1 - cosine(b, c)}
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)
    assert row["ranking"] == sorted(expected, key=expected.get, reverse=True)
    assert result.summary["language"].tolist() == ["all", "de", "en", "es", "zh"]


@pytest.mark.parametrize("metric", probes.NEEDED)
@pytest.mark.slow
@pytest.mark.extras("transformers")
def test_each_metric_runs_a_real_model_on_a_release(demo, metric):
    model, wrong = (EMBEDDING_MODEL, CAUSAL_MODEL)[:: 1 if metric == "ssm" else -1]
    words = ["pragmatics", metric, "--release", "1.0.0", "--limit", 2, "--model"]
    assert "This needs" in curate(demo, *words, wrong).err
    summary, by_language = curate(demo, *words, model, "--json").json["summary"]
    assert by_language["language"] == "en"
    assert (summary["items"], summary["version"]) == (2, "1.0.0")
    if metric == "irr":
        assert (summary["irr"]["value"] is None) == (summary["total_errors"] == 0)
    assert metric in curate(demo, *words, model).out
    assert f"{metric}, " in curation.make_report(workspace=demo).read_text("utf-8")
