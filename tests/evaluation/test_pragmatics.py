import math
import random

import pandas as pd
import pytest

import curation
from curation.evaluation.pragmatics import changes, metrics, probes

from support import CAUSAL_MODEL, EMBEDDING_MODEL, curate


class Scripted:
    """A model whose replies a test sets."""

    hosted = True

    def __init__(self, reply):
        self.texts = lambda prompts, tokens: [reply(prompt) for prompt in prompts]


def figure(measured, name):
    above, below = measured.figures[name]
    return measured.sums[above].sum() / measured.sums[below].sum()


def yes_no(*answers):
    table = pd.DataFrame({"question": [f"q{at}" for at in range(len(answers))], "answer": answers})
    return probes.from_table("irr", table.assign(label="Yes", language="en"))


@pytest.mark.parametrize(
    ("response", "expected", "exact", "partial"),
    [
        ("Not all.", "not all", 1, 1),
        ("all", "not all", 0, 0),
        ("not all", "all", 0, 0),
        ("not all of them", "not all", 0, 2 / 3),
        ("所有", "不是所有", 0, 0),
        ("是所有", "所有", 0, 0.8),
        ("", "all", 0, 0),
    ],
)
def test_matching(response, expected, exact, partial):
    assert metrics.exact_match(response, expected) == exact
    assert metrics.partial_match(response, expected) == pytest.approx(partial)


def test_prc_scores_each_step_after_the_expected_ones():
    rows = pd.DataFrame(
        {"chain": "c", "prompt": ["One?", "Two?", "Three?"], "expected": ["all", "no", "not all"]}
    )
    found = metrics.prc(
        Scripted({"One?": "All.", "One? all\nTwo?": "no way"}.get), probes.from_table("prc", rows)
    )
    assert found.probes["step_score"].tolist() == [1, 0]  # The third call failed.
    assert figure(found, "partial_accuracy") == pytest.approx((1 + 2 / 3) / 2)


def test_irr_counts_only_errors_that_the_change_caused():
    def reply(prompt):
        hedged, again = "hard to say" in prompt, "garbled" in prompt
        wrong = "q0" in prompt or (hedged and "q1" not in prompt and not (again and "q2" in prompt))
        return "no" if wrong else "yes"

    found = metrics.irr(Scripted(reply), yes_no(*"abcde"), "ambiguity", 0)
    assert (found.probes["error"].sum(), figure(found, "irr")) == (3, 1 / 3)


@pytest.mark.parametrize("change", ["scramble", "nonsense"])
def test_psi_is_accuracy_before_less_after(change):
    model = Scripted(lambda prompt: "yes" if "q0" in prompt or "Feed the cat" in prompt else "no")
    found = metrics.psi(
        model, yes_no("In my boat", "Feed the cat", "By the pond", "On a hill"), change, 0
    )
    assert (figure(found, "original_accuracy"), figure(found, "changed_accuracy")) == (0.5, 0.25)


def test_every_bundled_answer_is_changed_in_every_language():
    rows = probes.from_table("psi", probes.bundled("psi"))
    assert set(rows["language"]) == {"en", "es", "de", "zh"}
    for row in rows.itertuples():
        nouns, rng = changes.nouns_of(row.utterance, row.nouns), random.Random(0)
        assert sorted(noisy := changes.noisy(row.utterance, row.language, rng)) == sorted(
            row.utterance
        )
        assert noisy != row.utterance
        assert not any(
            noun in changes.scrambled(row.utterance, nouns, ["x"], rng) for noun in nouns
        )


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


@pytest.mark.extras("transformers")
def test_similarities_are_cosines_of_mean_states(tmp_path):
    from scipy.spatial.distance import cosine
    from transformers import pipeline

    found = curation.pragmatics("ssm", EMBEDDING_MODEL, workspace=tmp_path)
    row, embed = found.probes.iloc[1], pipeline("feature-extraction", EMBEDDING_MODEL)
    a, b, c = (pd.DataFrame(embed(row[f"sentence_{x}"])[0]).mean() for x in "abc")
    expected = {"similarity_ab": 1 - cosine(a, b), "similarity_bc": 1 - cosine(b, c)}
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)
    assert row["ranking"] == sorted(expected, key=expected.get, reverse=True)
    assert found.summary["language"].tolist() == ["all", "de", "en", "es", "zh"]


@pytest.mark.parametrize("metric", probes.NEEDED)
@pytest.mark.extras("transformers")
def test_each_metric_runs_a_real_model_on_a_release(demo, metric):
    model, wrong = (EMBEDDING_MODEL, CAUSAL_MODEL)[:: 1 if metric == "ssm" else -1]
    words = ["pragmatics", metric, "--release", "1.0.0", "--limit", 2, "--model"]
    assert "This needs" in curate(demo, *words, wrong).err
    summary = curate(demo, *words, model, "--json").json["summary"][0]
    assert (summary["items"], summary["version"]) == (2, "1.0.0")
    if metric == "irr":
        assert (summary["irr"]["value"] is None) == (summary["total_errors"] == 0)
    assert metric in curate(demo, *words, model).out
    assert f"{metric}, " in curation.make_report(workspace=demo).read_text("utf-8")
