"""An answer in a dialogue, and several options for what it means."""

from curation.core.tasks.prompts import FINISH, Template
from curation.core.tasks.task import Label, Scheme, Task

TASK = Task(
    name="choice",
    fields={
        "context": "Earlier",
        "question": "Question",
        "utterance": "Answer",
        "options": "Options",
    },
    counterpart="options",
    scheme=Scheme(tuple(Label(letter, letter) for letter in "abcd")),
    question="Which option says what the answer means?",
    advice='Read the earlier turns, and choose what the last answer conveys. To "Is the rake in '
    'the shed?", the answer "I lent it to my aunt" conveys "The rake is not in the shed". If no '
    "option fits, the item is broken.",
    direct_example="The answer is one of the options, word for word.",
    templates=(
        Template(
            "0",
            "structured",
            "What does the last answer mean?",
            "Q: {question}\nA: {utterance}\nmeaning:",
        ),
        Template(
            "1", "natural", FINISH, 'Asked "{question}", they said "{utterance}", which means'
        ),
    ),
    harness_prompt="Q: {{ question or '' }}\nA: {{ utterance }}\nThe answer means:",
    partial_input="options",
)
