import pandas as pd
import pytest

from curation.evaluation.contrast.transforms import POSS_SUBSET, derive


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
