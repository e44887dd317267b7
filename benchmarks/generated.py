"""A seeded corpus of any size, with five simulated votes on each item."""

import numpy as np
import pandas as pd

VOTES = 5
LABELS = np.array(["no", "yes", "conditional", "neither"])
CIRCA = np.array(
    ["No", "Yes", "Yes, subject to some conditions", "In the middle, neither yes nor no"]
)
_WORDS = 30_000
_ANNOTATORS = 500


def _sentences(rng, size, length, cue=None):
    """Words fall as Zipf's law has them. A `cue` lets a text model learn something."""
    syllables = np.array([a + b for a in "bdfgklmnprstvz" for b in "aeiou"])
    words = pd.Series(["".join(rng.choice(syllables, 2 + at % 2)) for at in range(_WORDS)])
    weights = 1 / np.arange(1, _WORDS + 1)
    drawn = rng.choice(_WORDS, (length, size), p=weights / weights.sum())
    if cue is not None:
        drawn[1] = 100 + cue * 50 + rng.integers(70, size=size)
    text = words.take(drawn[0]).reset_index(drop=True).str.capitalize()
    for column in drawn[1:]:
        text = text + " " + words.take(column).reset_index(drop=True)
    return text


def write(folder, size, seed=0):
    """items.csv and votes.csv; more.csv, a round on one item in a hundred; and circa-data.tsv,
    which holds the same items and votes as that corpus would.

    A question has ten answers. One label in twenty is wrong, and one text in 200 is a repeat.
    """
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(LABELS), size, p=[0.38, 0.48, 0.08, 0.06])

    def noisy(labels, share):
        wrong = rng.random(len(labels)) < share
        return np.where(wrong, rng.integers(len(LABELS), size=len(labels)), labels)

    text = np.arange(size)
    text[199::200] -= 1
    truth = truth[text]
    label = noisy(truth, 0.05)
    items = pd.DataFrame(
        {
            "id": np.arange(size),
            "context": (_sentences(rng, 10, 9) + ".").take(text // 10 % 10).array,
            "question": (_sentences(rng, size // 10 + 1, 7) + "?").take(text // 10).array,
            "answer": (_sentences(rng, size, 8, truth) + ".").take(text).array,
            "label": LABELS[label],
        }
    )
    items.to_csv(folder / "items.csv", index=False)

    def votes(item, first, given):
        # Each item's voters are distinct: a random one, and those at fixed steps from them.
        people = rng.integers(_ANNOTATORS, size=len(item))[:, None] + 37 * np.arange(VOTES)
        names = pd.Series([f"simulated-{first + at}" for at in range(_ANNOTATORS)])
        return pd.DataFrame(
            {
                "item_id": "generated:" + pd.Series(np.repeat(item, VOTES)).astype("str"),
                "annotator": names.take(people.ravel() % _ANNOTATORS).array,
                "label": LABELS[given],
                "simulated": "true",
            }
        )

    given = noisy(np.repeat(truth, VOTES), 0.2)
    votes(np.arange(size), 0, given).to_csv(folder / "votes.csv", index=False)
    some = np.arange(0, size, 100)
    again = noisy(np.repeat(truth[some], VOTES), 0.6)
    votes(some, _ANNOTATORS, again).to_csv(folder / "more.csv", index=False)
    circa = items.rename(columns={"question": "question-X", "answer": "answer-Y"})
    circa["judgements"] = ["#".join(row) for row in CIRCA[given].reshape(size, VOTES).tolist()]
    circa["goldstandard2"] = CIRCA[label]
    circa.drop(columns="label").to_csv(folder / "circa-data.tsv", sep="\t", index=False)
