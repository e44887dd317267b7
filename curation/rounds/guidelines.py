"""What annotators are told. The examples are invented, so they give no item away."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from curation.labels import lettered_options
from curation.schema import LABELS


class Guide(NamedTuple):
    question: str
    advice: str
    labels: dict[str, tuple[str, str]]
    """Each label's short name, and what it means with an example."""
    parts: dict[str, str]
    """The heading of each part of the text that is shown."""
    direct: str


_DIALOGUE = {"context": "Situation", "question": "Question", "utterance": "Answer"}
GUIDES = {
    "polar": Guide(
        "What does the answer mean?",
        "Choose what the person who asked would take the answer to mean. To a negative question "
        '("Aren\'t you cold?"), yes means that the thing is so ("I am cold").',
        {
            "no": ("No", 'No, or probably no. "Is the oven on?" "I could store ice cream in it."'),
            "yes": ("Yes", 'Yes, or probably yes. "Do you knit?" "I made this scarf."'),
            "conditional": ("Yes, if", 'Yes, on a condition. "Will you sing?" "If you play."'),
            "neither": (
                "Neither",
                'In between, or you cannot tell. "Is it a good town?" "Parts of it are."',
            ),
            "other": ("Not an answer", 'It has no bearing on the question. "Is it late?" "Teal."'),
        },
        _DIALOGUE,
        '"Do you knit?" "Yes, I do."',
    ),
    "nli": Guide(
        "If someone says the first sentence, what follows about the second?",
        "Count what a helpful speaker would imply or take for granted, and not only strict logic.",
        {
            "entailment": (
                "It is true",
                '"Some of the kites are red." implies "Not all of the kites are red."',
            ),
            "neutral": ("It could be either", '"The kite is red." leaves "The kite is new." open.'),
            "contradiction": (
                "It is false",
                '"My kite is not red." takes for granted that "I have no kite." is false.',
            ),
        },
        {"context": "Situation", "utterance": "Someone says", "hypothesis": "Second sentence"},
        'The second sentence only repeats the first. "The kite is red." "The kite is red."',
    ),
    "choice": Guide(
        "Which option says what the answer means?",
        'Read the earlier turns, and choose what the last answer conveys. To "Is the rake in the '
        'shed?", the answer "I lent it to my aunt" conveys "The rake is not in the shed". If no '
        "option fits, the item is broken.",
        {label: (label, "") for label in LABELS["choice"]},
        _DIALOGUE | {"context": "Earlier", "options": "Options"},
        "The answer is one of the options, word for word.",
    ),
}
FLAG_NAMES = {"no_implicature": "No implicature", "broken": "Broken item"}


def paragraphs(task: str) -> list[str]:
    guide = GUIDES[task]
    return [
        f"{guide.question} {guide.advice}",
        *(
            f"{name} ({label}): {meaning}"
            for label, (name, meaning) in guide.labels.items()
            if meaning
        ),
        f"No implicature: the meaning is said outright, so nothing is implied. {guide.direct}",
        "Broken item: the text is cut off or garbled, or cannot be judged at all.",
        "With either flag you need not choose a label. Add a note if something is worth knowing.",
        "Work alone, and go by your first careful reading. Do not look at anyone else's answers.",
    ]


def shown(item: Mapping[str, Any]) -> dict[str, str]:
    """The parts of an item that an annotator sees. None is null, which Label Studio refuses."""
    parts = {**item, "options": lettered_options(item["options"])}
    return {name: parts[name] or "" for name in GUIDES[item["task"]].parts}
