import random

from curation.evaluation.pragmatics import changes, probes


def test_every_bundled_answer_is_changed_in_every_language():
    rows = probes.from_table("psi", probes.bundled("psi"))
    assert set(rows["language"]) == {"en", "es", "de", "zh"}
    for row in rows.itertuples():
        nouns, rng = changes.find_nouns(row.utterance, row.nouns), random.Random(0)
        assert sorted(noisy := changes.add_typos(row.utterance, row.language, rng)) == sorted(
            row.utterance
        )
        assert noisy != row.utterance
        assert not any(
            noun in changes.swap_nouns(row.utterance, nouns, ["x"], rng) for noun in nouns
        )
