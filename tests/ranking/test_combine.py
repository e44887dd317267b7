"""On a small, skewed source, only a model that tells items apart makes suspects."""

import pandas as pd
import pytest

import curation

from ranking_support import scores

LABELS = ["yes"] * 13 + ["no"] * 7
WRONG = [2, 9, 15]
TRUTH = [(label == "yes") != (n in WRONG) for n, label in enumerate(LABELS)]


def ranked(folder, says_yes):
    items = pd.DataFrame({"id": range(20), "question": "Well?", "label": LABELS})
    curation.add_items(
        items.assign(answer=items["id"].map("Thing {} stands.".format)), "mine", workspace=folder
    )
    answers = pd.DataFrame(
        {"id": range(len(says_yes)), "p_yes": [0.05 + 0.9 * one for one in says_yes]}
    )
    curation.add_predictions(answers, model="simulated", workspace=folder)
    return scores(folder)


@pytest.mark.parametrize("asked", [6, 16, 20])
def test_a_good_model_puts_what_it_disputes_above_what_it_was_not_asked(tmp_path, asked):
    found, disputed = ranked(tmp_path, TRUTH[:asked]), [n for n in WRONG if n < asked]
    assert found.index[found["suspect"]].tolist() == disputed
    assert found["wrong_label"][disputed].min() > 1 / 11 > found["wrong_label"][[0, 1]].max()


@pytest.mark.parametrize("says_yes", [[True] * 20, [not one for one in TRUTH]])
def test_a_model_that_never_varies_or_always_errs_makes_none(tmp_path, caplog, says_yes):
    assert not ranked(tmp_path, says_yes)["suspect"].any()
    assert "no better than chance" in caplog.text
