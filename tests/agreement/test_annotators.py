from collections import Counter

import krippendorff
import numpy as np
import pandas as pd
import pytest

import curation

from support import curate


def crowd(seed, items=150, raters=5):
    """Simulated raters who are all alike, on items of mixed difficulty."""
    rng = np.random.default_rng(seed)
    knows = rng.random((items, raters)) < rng.uniform(0.5, 1, (items, 1))
    return np.where(knows, rng.integers(3, size=(items, 1)), rng.integers(3, size=(items, raters)))


def profile(matrix, **options):
    table = pd.DataFrame(matrix).add_prefix("rater")
    return curation.annotators(table, **options).set_index("annotator").sort_index()


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_each_figure_leaves_the_annotators_own_vote_out(level):
    matrix = np.where(np.random.default_rng(1).random((150, 5)) < 0.4, np.nan, crowd(0))
    for at, row in enumerate(profile(matrix, level=level).itertuples()):
        others = np.delete(matrix, at, axis=1)
        expected = krippendorff.alpha(others.T, level_of_measurement=level)
        matches = []
        for own, rest in zip(matrix[:, at], others, strict=True):
            top = Counter(rest[~np.isnan(rest)]).most_common(2)
            if top and not np.isnan(own) and (len(top) == 1 or top[0][1] > top[1][1]):
                matches.append(own == top[0][0])
        assert (row.alpha_without, row.agreement) == pytest.approx((expected, np.mean(matches)))
        assert row.compared == len(matches)


def test_a_careless_annotator_is_named_with_evidence_but_not_on_a_handful():
    matrix = crowd(0).astype(float)
    matrix[:, 2] = 1
    found = profile(matrix)
    assert found.index[found["needs_look"]].tolist() == ["rater2"]
    assert "They chose 1 for 100% of 150 items" in found.loc["rater2", "evidence"]
    matrix[12:, 2] = np.nan
    assert not profile(matrix)["needs_look"].any()


@pytest.mark.parametrize("items", [20, 150])
@pytest.mark.slow
def test_equal_annotators_are_rarely_accused(items):
    assert sum(profile(crowd(seed, items))["needs_look"].any() for seed in range(60)) <= 3


def test_a_hurried_annotator_is_named():
    votes = (
        pd.DataFrame(crowd(0)).stack().rename_axis(["item", "rater"]).rename("label").reset_index()
    )
    found = curation.annotators(votes.assign(seconds=np.where(votes["rater"] == 3, 1, 9)))
    assert found.loc[0, ["annotator", "median_seconds", "needs_look"]].tolist() == ["3", 1, True]


@pytest.mark.slow
def test_the_workspaces_annotators(corpora):
    rows = curate(corpora, "annotators", "--json").json
    assert [row["votes"] for row in rows] == [150] * 20
