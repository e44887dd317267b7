import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, binom, binomtest

import curation
from curation.stats.shares import estimate_share


def interval(*shares):
    pairs = [
        (np.asarray(hits, float), np.broadcast_to(float(of), len(hits))) for hits, of in shares
    ]
    found = estimate_share(*pairs, undefined="")
    return found.low, found.high


@pytest.mark.parametrize("items", [1, 5, 20, 200])
def test_one_answer_to_an_item_gets_clopper_and_pearsons_interval(items):
    counts = np.arange(items + 1)
    low, high = np.array([interval((np.arange(items) < hits, 1)) for hits in counts]).T
    exact = np.array([binomtest(hits, items).proportion_ci() for hits in counts])
    assert np.c_[low, high] == pytest.approx(exact, abs=1e-9)
    for truth in np.linspace(0.01, 0.99, 50):
        assert binom.pmf(counts, items, truth) @ ((low <= truth) & (truth <= high)) >= 0.95


@pytest.mark.parametrize("items", [5, 20, 200])
@pytest.mark.parametrize("truth", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("likeness", [0.1, 0.9])
def test_several_prompts_on_each_item_are_covered_and_no_wider(items, truth, likeness):
    rng, size = np.random.default_rng(0), 1 / likeness - 1
    hits = rng.binomial(6, rng.beta(truth * size, (1 - truth) * size, (500, items)))
    low, high = np.array([interval((one, 6)) for one in hits]).T
    assert ((low <= truth) & (truth <= high)).mean() >= 0.93
    right, wrong = hits.sum(axis=1) / 6, items - hits.sum(axis=1) / 6
    lowest = np.nan_to_num(beta.ppf(0.025, right, wrong + 1))
    highest = np.nan_to_num(beta.ppf(0.975, right + 1, wrong), nan=1)
    assert (high - low).mean() <= (highest - lowest).mean() + 1e-9


@pytest.mark.parametrize("items", [5, 20, 200])
@pytest.mark.parametrize(("only_first", "only_second"), [(0.01, 0), (0.1, 0.02), (0.4, 0.3)])
def test_a_paired_difference_is_covered(items, only_first, only_second):
    rng, truth = np.random.default_rng(0), only_first - only_second
    kinds = rng.choice(3, (500, items), p=[only_first, only_second, 1 - only_first - only_second])
    low, high = np.array([interval((one != 1, 1), (one != 0, 1)) for one in kinds]).T
    assert ((low <= truth) & (truth <= high)).mean() >= 0.93


def test_three_of_three_is_not_certain_anywhere(space):
    curation.make_release(workspace=space)
    answers = pd.DataFrame({"id": [1, 2, 3], "prediction": ["yes", "no", "no"]})
    row = curation.score("1.0.0", answers, workspace=space).iloc[0]
    lowest = binomtest(3, 3).proportion_ci().low
    assert (row["cleaned_low"], row["by_prompt"][0]["cleaned"]["low"]) == pytest.approx(
        [lowest] * 2
    )
    assert row["change_low"] < -0.3
    votes = pd.DataFrame({"item": [1, 2, 3] * 2, "annotator": [*"aaabbb"], "label": [*"xyy"] * 2})
    row = curation.agree(votes).iloc[0]
    assert row["percent_agreement_low"] == pytest.approx(lowest)
    assert (row["alpha"], np.isnan(row["alpha_low"])) == (1, True)
