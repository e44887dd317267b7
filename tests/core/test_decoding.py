import pytest

from curation import CurateError
from curation.core.decoding import decode

TEXT = "id,answer\n1,Voilà le café\n2,ça va très bien\n"


@pytest.mark.parametrize(
    ("text", "saved_as", "name"),
    [
        ("id,answer\n1,Yes\n", "ascii", "utf-8"),
        ("id,answer\n1,\x1b[31mYes\x1b[0m\n", "ascii", "utf-8"),
        ("id,answer\n" + "1,Yes\n" * 500 + "2,\x1b[31mNo\n", "ascii", "utf-8"),
        ('id,answer\n1,<meta charset="cp1251">\n', "ascii", "utf-8"),
        ('id,answer\n1,<meta charset="utf-16">\n', "ascii", "utf-8"),
        ('id,answer\n1,<meta charset="utf-16"> \n', "ascii", "utf-8"),
        ("BMI,answer\n1,Köln\n", "utf-8", "utf-8"),
        ("id,answer\n1,Yes\n2,No\n", "utf-16-le", "utf-16-le"),
        (TEXT, "utf-8", "utf-8"),
        (TEXT, "utf-8-sig", "utf-8"),
        (TEXT, "utf-16", "utf-16"),
        (TEXT, "utf-32", "utf-32"),
    ],
    ids=lambda value: value[:12],
)
def test_unicode_is_read_without_a_notice_and_again_by_its_name(text, saved_as, name, caplog):
    data = text.encode(saved_as)
    assert decode(data, "t") == decode(data, "t", name) == (text, name)
    assert not caplog.text


@pytest.mark.parametrize("name", ["cp1252", "mac_roman", "cp850", "gb18030"])
def test_a_given_encoding_is_obeyed_without_a_notice(name, caplog):
    text = "id,answer\n1,café\n"
    assert decode(text.encode(name), "t", name) == (text, name)
    assert not caplog.text


@pytest.mark.parametrize("rows", [3, 400])
@pytest.mark.parametrize("name", ["Muñoz", "Åsa", "Inès", "Anaïs", "Håkon", "Søren", "£20"])
def test_a_western_name_is_not_read_as_an_eastern_one(name, rows):
    text = "id,annotator,label\n" + "".join(f"{n},{name},yes\n" for n in range(rows))
    assert decode(text.encode("cp1252"), "t") == (text, "cp1252")


def test_a_guess_shows_each_word_that_depends_on_it(caplog):
    text, _ = decode(TEXT.encode("cp1252"), "t")  # Too short to be sure of a right guess.
    words = [word for word in text.replace(",", " ").split() if not word.isascii()]
    assert len(words) == 4
    assert ", ".join(f'"{word}"' for word in words) in caplog.text


def test_a_guess_shows_words_that_stand_far_down(caplog):
    text, _ = decode(("0,plain\n" * 100_000 + TEXT).encode("cp1252"), "t")
    assert f'"{text.split()[-2]}"' in caplog.text


def test_a_byte_that_does_not_fit_the_given_encoding_is_named():
    with pytest.raises(CurateError, match="line 3: this is not utf-8"):
        decode("id,answer\n1,é è à\n2,".encode() + b"\xff\n", "t", "utf-8")


def test_a_stray_byte_in_utf_8_gives_a_notice_that_shows_the_garbled_words(caplog):
    text, _ = decode(TEXT.encode() + b"3,\xff\n", "t")
    assert "--encoding" in caplog.text
    assert text.splitlines()[1].rpartition(" ")[2] in caplog.text


def test_an_unknown_encoding_is_named():
    with pytest.raises(CurateError, match='no encoding "latin-99"'):
        decode(b"id", "t", "latin-99")
