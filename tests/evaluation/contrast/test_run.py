import pytest

import curation
from curation import CurateError
from curation.evaluation.contrast.transforms import POSS_SUBSET

from support import CAUSAL_MODEL, NLI_MODEL, curate


@pytest.mark.slow
def test_a_derived_sample_can_go_to_a_round(corpora, tmp_path):
    release, out = corpora / "data/curated/1.0.0", tmp_path / "derived.xlsx"
    words = ["--subset", POSS_SUBSET, "--as-published", "--sample", 20, "--out", out, "--json"]
    result = curate(tmp_path, "contrast", release, *words).json
    poss = result["transforms"][0]
    assert (poss["changed"], poss["labels_after"]["neutral"]) == (1900, 1)
    # As Table 2 of the paper has them.
    assert poss["labels_before"] == pytest.approx(
        {"entailment": 0.263, "contradiction": 0.316, "neutral": 0.421}, abs=1e-3
    )
    assert ("n't", "contradiction") in [(row["word"], row["label"]) for row in result["words"]]
    assert result["baseline"]["accuracy"]["low"] > result["baseline"]["majority"]["high"]
    curation.add_items(out, "derived", workspace=tmp_path)
    assert curation.new_round("check", workspace=tmp_path).items == 20
    assert (
        curation.export("items", workspace=tmp_path)["meta"]
        .str.contains('"label_origin":"rule"')
        .all()
    )


@pytest.mark.slow
def test_words_and_a_baseline_for_a_source_of_answers(corpora, tmp_path):
    result = curation.contrast(corpora / "data/curated/1.0.0", source="circa", workspace=tmp_path)
    assert ("if", "conditional") in zip(result.words["word"], result.words["label"], strict=True)
    assert (result.baseline["sees"], len(result.derived)) == ("utterance", 0)


@pytest.mark.slow
@pytest.mark.extras("transformers")
def test_a_real_model_before_and_after(corpora, tmp_path):
    options = {"subsets": [POSS_SUBSET], "transforms": ["poss"], "as_published": True}
    result = curation.contrast(
        corpora / "data/curated/1.0.0", NLI_MODEL, workspace=tmp_path, **options
    )
    row = result.transforms.iloc[0]
    assert row["before"] == pytest.approx(0.702, abs=5e-4)
    assert row["after"] == pytest.approx(
        sum(moves["neutral"] for moves in row["moves"].values()) / 1900
    )
    assert row["change_low"] < row["after"] - row["before"] < row["change_high"]
    message = curate(
        tmp_path, "contrast", corpora / "data/curated/1.0.0", "--model", CAUSAL_MODEL
    ).err
    assert "This needs an NLI classifier" in message


def pairs_in(space, language):
    rows = [
        {"premise": f"Anna hat {n} Hunde im Garten.", "hypothesis": f"Anna hat Tier {n}."}
        | {"label": ["entailment", "neutral"][n % 2], "split": ["train", "test"][n < 4]}
        for n in range(10)
    ]
    curation.add_items(rows, "own", language=language, workspace=space)
    (space / "curation.toml").write_text('[sets.few]\nsources = ["own"]\nsplits = ["test"]')
    curation.make_release(workspace=space)


@pytest.mark.slow
def test_rules_for_english_do_not_run_on_another_language(tmp_path):
    pairs_in(tmp_path, "de")
    result = curation.contrast("latest", workspace=tmp_path)
    assert ({*result.transforms["transform"]}, len(result.cues)) == ({"1ST-HALF", "RNDMZ"}, 0)
    with pytest.raises(CurateError, match="NAMES rests on English"):
        curation.contrast("latest", transforms=["NAMES"], workspace=tmp_path)


@pytest.mark.slow
def test_a_set_limits_the_rows(tmp_path):
    pairs_in(tmp_path, "de")
    result = curation.contrast("latest", set_="few", transforms=["1ST-HALF"], workspace=tmp_path)
    assert sorted(result.derived["utterance"]) == [f"Anna hat {n}" for n in range(4)]
