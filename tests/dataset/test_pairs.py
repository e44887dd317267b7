import pandas as pd
import pytest

import curation
from curation import CurateError
from curation.dataset.state import load_state

from support import FIXTURES


@pytest.mark.parametrize(
    ("one", "other", "is_pair"),
    [
        ("I will come tomorrow.", "i will come tommorow", True),
        ("Um, I do not drive the van.", "I don't drive a van!", True),
        ("The garden needs water.", "Teh gadren needs water.", True),
        ("It cost 1,000.", "It cost 1000", True),
        ("The lights are off.", "The lights are on.", False),
        ("I can swim.", "I can't swim.", False),
        ("It was 1.5 metres.", "It was 15 metres.", False),
        ("It was -3 outside.", "It was 3 outside.", False),
        ("I saw the cat.", "I saw the car.", False),
        ("Mi hijo viene mañana.", "Mi hija viene mañana.", False),
        ("?", "!", False),
    ],
)
def test_a_pair_differs_only_in_what_cannot_change_its_meaning(tmp_path, one, other, is_pair):
    rows = [{"question": "Well?", "utterance": text} for text in (one, other)]
    curation.add_items(rows, "m", workspace=tmp_path)
    assert len(curation.overlap(workspace=tmp_path)) == is_pair


@pytest.mark.slow
def test_options_in_another_order_are_compared_by_their_text(tmp_path):
    curation.add_items(FIXTURES / "items/reordered_options.jsonl", "m", workspace=tmp_path)
    found = curation.export("findings", workspace=tmp_path).groupby("check")["item_id"].agg(sorted)
    assert (found["leaked_text"], found["twin_labels"]) == (["m:1", "m:3"], ["m:4", "m:5"])


@pytest.mark.parametrize("source", ["grice", "imppres"])
def test_generated_minimal_pairs_are_no_pairs(corpora, source):
    state = load_state(corpora)
    items = state.items.assign(pair=state.pairs)[state.spans[source]]
    parts = (items[name].fillna("") for name in ("context", "question", "utterance", "hypothesis"))
    letters = (
        pd.concat(parts, axis=1).sum(axis=1).str.lower().str.replace(r"\bthe |\W", "", regex=True)
    )
    assert letters.groupby(items["pair"]).nunique().max() == 1


@pytest.mark.slow
def test_new_splits_keep_a_passages_questions_together(tmp_path):
    (tmp_path / "curation.toml").write_text("[splits]\ntrain = 0.6\ntest = 0.4\n")
    rows = [
        {
            "context": f"Story {n % 12}.",
            "question": f"Is {n} in it?",
            "utterance": "Read it.",
            "label": "no",
        }
        for n in range(60)
    ]
    curation.add_items(rows, "m", workspace=tmp_path)
    curation.make_release(workspace=tmp_path)
    released = curation.load("1.0.0", "m", workspace=tmp_path)
    assert released["split"].nunique() == 2
    assert released.groupby("context")["split"].nunique().max() == 1
    curation.add_items([row | {"context": "One story."} for row in rows], "one", workspace=tmp_path)
    with pytest.raises(CurateError, match="`group`"):
        curation.make_release(workspace=tmp_path)
