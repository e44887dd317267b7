import pandas as pd
import pytest

import curation
from curation.evaluation.contrast.cues import CUES
from curation.evaluation.contrast.transforms import POSS_SUBSET, derive

from support import CAUSAL_MODEL, NLI_MODEL, curate


def derived(transform, pairs, rule="strict", seed=0):
    items = pd.DataFrame(pairs, columns=["utterance", "hypothesis"])
    items = items.assign(
        id=[f"s:{at}" for at in items.index], subset=POSS_SUBSET, group="g", label="entailment"
    )
    return derive(items, transform, rule, seed)


@pytest.mark.parametrize(
    "expected",
    [
        {
            "Ann's tea cups do shine.": "Ann does shine.",
            "Do Ann's tea cups shine?": "Does Ann shine?",
        },
        {"If the girls' kite doesn't fly, it's okay.": "If the girls don't fly, it's okay."},
        {"The children's cat might have left.": "The children might have left."},
        {"It rains.": "It rains."},
    ],
)
def test_poss_removes_the_possessed_and_mends_the_verb(expected):
    rows = derived("POSS", [(premise, "Ann has cups.") for premise in expected])
    assert rows["utterance"].tolist() == [*expected.values()]
    assert (rows["label"] == "neutral").equals(rows["changed"])


def test_names_under_both_rules():
    pairs = [
        ("It is Zelda who sang in Spain.", "Someone sang in Spain."),
        ("Zelda's dog bit Zelda.", "Zelda has a dog."),
        ("Guests met the Borgias at Harvard University.", "Guests met."),
    ]
    rows = derived("NAMES", pairs)
    assert rows["label"].tolist() == ["entailment", "neutral", "entailment"]
    assert derived("NAMES", pairs, "paper")["label"].tolist() == [
        "neutral",
        "neutral",
        "entailment",
    ]
    assert rows["utterance"].str.fullmatch(r"It is (?!Zelda)\w+ who sang in Spain\.")[0]
    assert len({word.removesuffix("'s").strip(".") for word in rows["utterance"][1].split()}) == 3
    assert rows["changed"].tolist() == [True, True, False]


def test_the_corrupting_transforms_keep_labels_and_follow_the_seed():
    pairs = [("one two three four five", "six seven eight nine")]
    assert derived("1ST-HALF", pairs).loc[0, ["utterance", "label"]].tolist() == [
        "one two three",
        "entailment",
    ]
    first, again, other = (derived("RNDMZ", pairs, seed=seed).iloc[0] for seed in (0, 0, 1))
    assert first.equals(again)
    assert first["utterance"] != other["utterance"]
    assert [sorted(first[part].split()) for part in ("utterance", "hypothesis")] == [
        sorted(text.split()) for text in pairs[0]
    ]


@pytest.mark.parametrize(
    ("premise", "hypothesis", "cues"),
    [
        ("Ann might have hidden.", "Ann hid.", ["the same verb", "the same subject"]),
        ("It isn't Ann who sang.", "No one danced.", ["negation in", '"no one"', '"it is']),
        ("If Bo knows why Cy fell, it's okay.", "Cy fell.", ["a shared phrase", '"if']),
        ("Both owls hoot.", "Exactly one cat purrs.", ['"exactly" in', '"exactly one"']),
    ],
)
def test_cues(premise, hypothesis, cues):
    found = [name for name, applies in CUES.items() if applies(premise, hypothesis)]
    assert [name[: len(start)] for name, start in zip(found, cues, strict=True)] == cues


def test_a_derived_sample_can_go_to_a_round(corpora, tmp_path):
    release, out = corpora / "data/curated/1.0.0", tmp_path / "derived.xlsx"
    words = ["--subset", POSS_SUBSET, "--as-published", "--sample", 20, "--out", out, "--json"]
    found = curate(tmp_path, "contrast", release, *words).json
    poss = found["transforms"][0]
    assert (poss["changed"], poss["labels_after"]["neutral"]) == (1900, 1)
    # As Table 2 of the paper has them.
    assert poss["labels_before"] == pytest.approx(
        {"entailment": 0.263, "contradiction": 0.316, "neutral": 0.421}, abs=1e-3
    )
    assert ("n't", "contradiction") in [(row["word"], row["label"]) for row in found["words"]]
    assert found["baseline"]["accuracy"]["low"] > found["baseline"]["majority"]["high"]
    curation.add_items(out, "derived", workspace=tmp_path)
    assert curation.new_round("check", workspace=tmp_path).items == 20
    assert (
        curation.export("items", workspace=tmp_path)["meta"]
        .str.contains('"label_origin":"rule"')
        .all()
    )


def test_words_and_a_baseline_for_a_source_of_answers(corpora, tmp_path):
    found = curation.contrast(corpora / "data/curated/1.0.0", source="circa", workspace=tmp_path)
    assert ("if", "conditional") in zip(found.words["word"], found.words["label"], strict=True)
    assert (found.baseline["sees"], len(found.derived)) == ("utterance", 0)


@pytest.mark.extras("transformers")
def test_a_real_model_before_and_after(corpora, tmp_path):
    options = {"subsets": [POSS_SUBSET], "transforms": ["poss"], "as_published": True}
    found = curation.contrast(
        corpora / "data/curated/1.0.0", NLI_MODEL, workspace=tmp_path, **options
    )
    row = found.transforms.iloc[0]
    assert row["before"] == pytest.approx(0.702, abs=5e-4)
    assert row["after"] == pytest.approx(
        sum(moves["neutral"] for moves in row["moves"].values()) / 1900
    )
    assert row["change_low"] < row["after"] - row["before"] < row["change_high"]
    said = curate(tmp_path, "contrast", corpora / "data/curated/1.0.0", "--model", CAUSAL_MODEL).err
    assert "This needs an NLI classifier" in said
