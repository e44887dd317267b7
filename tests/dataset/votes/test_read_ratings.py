"""Any table of votes is read rightly, or refused with the option that settles it."""

import krippendorff
import pytest

import curation
from curation import CurateError

from support import shared

COUNTS = [[3, 0], [1, 2], [0, 2], [1, 0]]
SAME_VOTES = {
    "long": "task,worker,label\n1,a,no\n1,b,No\n1,c,NO \n2,a,no\n2,b,yes\n2,c,yes\n3,a,yes\n3,b,NA\n3,c,yes\n4,a,no",
    "long, unnamed voters": "id,vote\n1,no\n1,no\n1,no\n2,no\n2,yes\n2,yes\n3,yes\n3,yes\n4,no",
    "long, by text, from pandas": ",sentence,rater,tag\n0,p,a,1\n1,p,b,1\n2,p,c,1\n3,q,a,1\n4,q,b,2\n5,q,c,2\n6,r,a,2\n7,r,b,2\n8,s,a,1",
    "long, with a repeat": "id,rater,label\n1,a,2\n1,A,1\n1,b,1\n1,c,1\n2,a,1\n2,b,2\n2,c,2\n3,a,2\n3,b,2\n4,a,1",
    "R's write.csv": '"","Ann","Bo","Cy"\n"1",1,1.0,1\n"2",1,2,2\n"3",2,NA,2\n"4",1,NA,NA',
    "R's write.table": '"Ann" "Bo" "Cy"\n"1" 1 1 1\n"2" 1 2 2\n"3" 2 NA 2\n"4" 1 NA NA',
    "decimal commas": "Ann;Bo;Cy\n1,5;1,5;1,5\n1,5;2,5;2,5\n2,5;;2,5\n1,5;;",
    "numbers as ids": "utt_id,Ann,Bo,Cy,majority_vote\n17,1,1,1,1\n3,1,2,2,2\n25,2,,2,2\n1,1,,,1",
    "numbered labels": "id,label,label_2,label_3\n1,a,a,a\n2,a,b,b\n3,b,,b\n4,a,,",
    "ids in each source": "source,id,rater,label\nx,1,a,1\nx,1,b,1\nx,1,c,1\ny,1,a,1\ny,1,b,2\ny,1,c,2\nx,2,a,2\nx,2,b,2\ny,2,a,1",
    "no item column": "Ann,Bo,Cy\nno,no,no\nno,yes,yes\nyes,,yes\nno,,",
    "an item column of any name": "clip;Ann;Bo;Cy\np;1,0;1;1\nq;1;2,0;2\nr;2;;2\ns;1;;\nTotal;5;3;5",
    "text and gold beside": "text,label,rater1,rater2,rater3,notes\np,no,no,no,no,\nq,no,no,yes,yes,hm\nr,no,yes,,yes,\ns,no,no,,,",
    "joined": "id,judgements\n1,no#no#no\n2,no#yes#yes\n3,yes#yes\n4,no",
    "joined, alone": "votes\nno|no|no\nno|yes|yes\nyes|yes\nno",
    "JSON lists": '{"id":1,"labels":[0,0,0]}\n{"id":2,"labels":[0,1,1]}\n{"id":3,"labels":[1,1]}\n{"id":4,"labels":[0]}',
}  # fmt: skip


def agree(tmp_path, text, **options):
    (tmp_path / "votes.txt").write_text(text)
    return curation.agree(tmp_path / "votes.txt", resamples=0, **options).iloc[0]


def assert_same_votes(row):
    expected = krippendorff.alpha(value_counts=COUNTS, level_of_measurement="nominal")
    assert (row["items"], row["votes"], row["alpha"]) == (4, 9, pytest.approx(expected))


@pytest.mark.parametrize("form", SAME_VOTES)
def test_every_layout_gives_the_same_votes(tmp_path, form):
    assert_same_votes(agree(tmp_path, SAME_VOTES[form]))


@pytest.mark.parametrize(
    ("text", "words", "options"),
    [
        ("id,no,yes\n1,3,0\n2,1,2\n3,,2\n4,1,0", "--layout counts", {"layout": "counts"}),
        ("id,no,yes,all\n1,3,0,3\n2,1,2,3\n3,0,2,2\n4,1,0,1", "--layout", {"layout": "counts"}),
        (
            "Ann,Bo,Cy,length\n1,1,1,40\n1,2,2,17\n2,,2,25\n1,,,9",
            '"length"',
            {"annotators": ["Ann", "Bo", "Cy"]},
        ),
        ("id,a,b\n1,3,0\n2,1,2\n3,0,2\n4,1,0", "--layout counts", {"layout": "counts"}),
        ("rater,p,q,r,s\nAnn,1,1,2,1\nBo,1,2,,\nCy,1,2,2,", "transposed", {"layout": "transposed"}),
        (
            "id,week,rater1,rater2,rater3\n1,30,1,1,1\n2,41,1,2,2\n3,30,2,,2\n4,25,1,,",
            "--annotators",
            {"annotators": ["rater1", "rater2", "rater3"]},
        ),
        ("Ann,Bo,Cy\n1,1,1\n1,2,2\n2,?,2\n1,,", r'row 4: "\?" .* --missing', {"missing": ["?"]}),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(tmp_path, text, words, options):
    with pytest.raises(CurateError, match=words):
        agree(tmp_path, text)
    assert_same_votes(agree(tmp_path, text, **options))


def test_rows_with_one_sum_could_be_counts(tmp_path):
    text = "cat,dog\n3,0\n1,2\n2,1\n"
    with pytest.raises(CurateError, match="every row adds up to 3"):
        agree(tmp_path, text)
    assert [agree(tmp_path, text, layout=kind)["votes"] for kind in ("counts", "wide")] == [9, 6]


def test_what_was_merged_or_dropped_is_said(tmp_path, caplog):
    assert "long" in agree(tmp_path, SAME_VOTES["long"])["read_as"]
    agree(tmp_path, SAME_VOTES["long, with a repeat"])
    for words in ("read as one label", '"NA" read as missing', "Only the last counts"):
        assert words in caplog.text


def test_none_is_a_label_and_so_is_na_if_listed(tmp_path):
    text = "Ann,Bo\nNone,None\nNA,NA\nEU,None\n"
    assert agree(tmp_path, text)["votes"] == 4
    assert agree(tmp_path, text, labels=["None", "NA", "EU"])["votes"] == 6


def test_a_table_without_a_header_is_refused(tmp_path):
    with pytest.raises(CurateError, match="Add a header"):
        agree(tmp_path, "yes,no\nno,no\nyes,yes\n")


def test_the_corporas_own_files_are_tables_of_votes():
    circa = curation.agree(shared("raw/circa/circa-data.tsv"), resamples=0)
    scale = ["definite-no", "probable-no", "uncertain", "probable-yes", "definite-yes"]
    file = shared("raw/de_marneffe/mturk-indirect-answers.combined.csv")
    counts = curation.agree(file, layout="counts", labels=scale, level="ordinal", resamples=0)
    assert [circa["alpha"][0], counts["alpha"][0]] == pytest.approx([0.6060, 0.7361], abs=5e-5)
