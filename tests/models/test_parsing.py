import pytest

from curation.models.parsing import after_reasoning, from_json, last_word, whole_word


@pytest.mark.parametrize(
    ("text", "last", "whole"),
    [
        ("I don't know", None, None),
        ("Probably not", None, None),
        ("Nobody, in their eyes", None, None),
        ("no-one", None, None),
        ("Yes and no", "no", None),
        ('The answer is: "**Yes**."\n', "yes", "yes"),
        ("No, he did not. No way.", None, "no"),
        ("", None, None),
        ("...", None, None),
    ],
)
def test_the_two_parsers(text, last, whole):
    assert (last_word(text, ("no", "yes")), whole_word(text, ("no", "yes"))) == (last, whole)


def test_the_other_parsers():
    assert whole_word("It is a clear case of B.", ["a", "b", "c"]) == "b"
    assert after_reasoning("No boats ran, so... **Answer:** yes\nNo more.", ("no", "yes")) == "yes"
    replies = ['```json\n{"k": false}\n```', '{"k": "Yes"}', '{"k": 1}', '{"k": tr', "[]"]
    assert [from_json(text, ("no", "yes")) for text in replies] == ["no", "yes", None, None, None]
