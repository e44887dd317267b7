import pytest

from curation.evaluation.contrast.cues import CUES


@pytest.mark.parametrize(
    ("premise", "hypothesis", "cues"),
    [
        ("Ann might have hidden.", "Ann hid.", ["the same verb", "the same subject"]),
        ("It isn't Ann who sang.", "No one danced.", ["negation in", '"no one"', '"it is']),
        ("If Bo knows why Cy fell, it's okay.", "Cy fell.", ["a shared phrase", '"if']),
        ("Both owls hoot.", "Exactly one cat purrs.", ['"exactly" in', '"exactly one"']),
    ],
)
def test_cues(premise, hypothesis, cues):
    result = [name for name, applies in CUES.items() if applies(premise, hypothesis)]
    assert [name[: len(start)] for name, start in zip(result, cues, strict=True)] == cues
