"""`annotators` and `consensus`."""

import json
from collections import Counter

import krippendorff
import numpy as np
import pandas as pd
import pytest

import curation
from curation.stats.consensus import dawid_skene

from support import curate, shared

METHODS = ["dawid-skene", "mace", "majority"]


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
def test_equal_annotators_are_rarely_accused(items):
    assert sum(profile(crowd(seed, items))["needs_look"].any() for seed in range(60)) <= 3


def test_a_hurried_annotator_is_named():
    votes = (
        pd.DataFrame(crowd(0)).stack().rename_axis(["item", "rater"]).rename("label").reset_index()
    )
    found = curation.annotators(votes.assign(seconds=np.where(votes["rater"] == 3, 1, 9)))
    assert found.loc[0, ["annotator", "median_seconds", "needs_look"]].tolist() == ["3", 1, True]


def test_the_workspaces_annotators(corpora):
    rows = curate(corpora, "annotators", "--json").json
    assert [row["votes"] for row in rows] == [150] * 20


@pytest.mark.parametrize(("name", "peer"), [("rte", 0.9275), ("duck", 0.8889), ("sentiment", 0.96)])
def test_the_default_consensus_is_as_accurate_as_crowd_kits(name, peer):
    truth = pd.read_csv(shared(f"crowd/{name}-truth.csv"), dtype=str).set_index("item")["truth"]
    found = curation.consensus(shared(f"crowd/{name}-votes.csv")).set_index("item")["label"]
    assert (found[truth.index] == truth).mean() >= peer - 0.005


def test_dawid_and_skenes_anaesthetists():
    example = json.loads(shared("agreement/dawid_skene1979.json").read_text())
    file, expected = shared("agreement/dawid_skene1979.csv"), example["expected"]
    found = curation.consensus(file).set_index("item")
    assert found["label"].to_dict() == expected["labels"]
    fit = dawid_skene(*(pd.read_csv(file).to_numpy().T - 1), labels=4)
    close = {"abs": example["tolerance"]}
    assert fit.posteriors == pytest.approx(np.array([*expected["posteriors"].values()]), **close)
    assert fit.posteriors.mean(axis=0) == pytest.approx(expected["priors"], **close)
    confusion = np.array([*expected["confusion_true_by_observed"].values()])
    assert fit.confusion == pytest.approx(confusion, **close)


@pytest.mark.parametrize("method", METHODS[:2])
def test_a_model_sees_through_spammers(method):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    matrix = np.where(
        rng.random((300, 7)) < [0.9] * 3 + [0] * 4, truth[:, None], rng.integers(3, size=(300, 7))
    )
    table = pd.DataFrame(matrix).add_prefix("rater")
    model, plain = (
        (curation.consensus(table, method=m)["label"].astype(int) == truth).mean()
        for m in (method, "majority")
    )
    assert model > 0.96 > plain


@pytest.mark.parametrize("method", METHODS)
def test_a_tie_shows_and_does_not_follow_the_rows(method):
    rows = [
        (1, "a", "yes"),
        (1, "b", "no"),
        (2, "a", "yes"),
        (2, "b", "yes"),
        (3, "a", "no"),
        (3, "b", "no"),
    ]
    for order in (rows, rows[::-1]):
        table = pd.DataFrame(order, columns=["item", "worker", "label"])
        found = curation.consensus(table, method=method).set_index("item")
        assert found.loc["1"].tolist() == ["no", pytest.approx(0.5)]


def test_unnamed_votes_get_a_majority(tmp_path):
    (tmp_path / "v.csv").write_text("id,votes\n007,a|b|b\n")
    assert (
        "majority" in curate(".", "consensus", tmp_path / "v.csv", "--out", tmp_path / "o.csv").err
    )
    assert (tmp_path / "o.csv").read_text().split() == [
        "item,label,confidence",
        "007,b,0.666666667",
    ]
    assert curate(".", "consensus", tmp_path / "v.csv", "--method", "mace").code == 1
