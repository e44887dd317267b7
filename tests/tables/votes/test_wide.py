"""Tables that look wide: each is read rightly or asked about, and never gives another number."""

import krippendorff
import pytest

import curation
from curation import CurateError

VOTES = ["yes,yes,no", "no,no,no", "yes,yes,yes", "no,yes,no", "no,no,no", "yes,no,yes"]
ALPHA = krippendorff.alpha(
    value_counts=[[row.count("no"), row.count("yes")] for row in VOTES],
    level_of_measurement="nominal",
)


def agree(tmp_path, header, row, **options):
    rows = (
        row.format(*votes.split(","), n=n, kind=["food", "work"][n % 2])
        for n, votes in enumerate(VOTES)
    )
    (tmp_path / "v.csv").write_text("\n".join([header, *rows]))
    return curation.agree(tmp_path / "v.csv", resamples=0, **options)["alpha"][0]


@pytest.mark.parametrize("name", ["category", "class", "label", "rating"])
def test_a_column_about_the_item_is_not_the_votes(tmp_path, name):
    assert agree(tmp_path, f"id,Ann,Bo,Cy,{name}", "{n},{0},{1},{2},{kind}") == pytest.approx(ALPHA)


@pytest.mark.parametrize("header", ["coder,coder2,coder3", "annotator,annotator.1,reviewer"])
def test_a_column_headed_by_a_role_is_an_annotator(tmp_path, header):
    assert agree(tmp_path, f"id,{header}", "{n},{0},{1},{2}") == pytest.approx(ALPHA)


@pytest.mark.parametrize(
    ("header", "row", "words"),
    [
        ("id,worker1,label1,worker2,label2", "{n},Ann,{0},Bo,{1}", "--annotators"),
        ("id,Ann_label,Bo_label,Ann_sure,Bo_sure", "{n},{0},{1},{2},yes", "--annotators"),
        ("Email,a,b,c", "p{n}@example.org,{0},{1},{2}", "--layout transposed"),
        ("Name,Q1,Q2,Q3", "person {n},{0},{1},{2}", "--layout transposed"),
    ],
)
def test_it_asks(tmp_path, header, row, words):
    with pytest.raises(CurateError, match=words):
        agree(tmp_path, header, row)


def test_ratings_by_person_in_an_object_are_not_counts():
    ratings = [[4, 4, 5], [1, 2, 1], [3, 3, 3], [5, 5, 4]]
    rows = [{"ratings": dict(zip(["Ann", "Bo", "Cy"], row, strict=True))} for row in ratings]
    with pytest.raises(CurateError, match="--layout wide"):
        curation.agree(rows)
    expected = krippendorff.alpha([*zip(*ratings, strict=True)], level_of_measurement="nominal")
    assert curation.agree(rows, layout="wide")["alpha"][0] == pytest.approx(expected)
