"""A premise, and a hypothesis that it may imply or presuppose."""

from curation.core.tasks.prompts import FINISH, Template
from curation.core.tasks.scheme import Label, Scheme
from curation.core.tasks.task import Task

TASK = Task(
    name="nli",
    fields={"context": "Situation", "utterance": "Someone says", "hypothesis": "Second sentence"},
    counterpart="hypothesis",
    scheme=Scheme(
        (
            Label(
                "entailment",
                "It is true",
                '"Some of the kites are red." implies "Not all of the kites are red."',
                ("entails",),
            ),
            Label(
                "neutral",
                "It could be either",
                '"The kite is red." leaves "The kite is new." open.',
            ),
            Label(
                "contradiction",
                "It is false",
                '"My kite is not red." takes for granted that "I have no kite." is false.',
                ("contradicts",),
            ),
        )
    ),
    question="If someone says the first sentence, what follows about the second?",
    advice="Count what a helpful speaker would imply or take for granted, and not only strict "
    "logic.",
    direct_example='The second sentence only repeats the first. "The kite is red." '
    '"The kite is red."',
    templates=(
        Template(
            "0",
            "structured",
            "How does the hypothesis relate to the premise?",
            "premise: {utterance}\nhypothesis: {hypothesis}\nrelation:",
        ),
        Template(
            "1", "natural", FINISH, 'Given "{utterance}", the claim "{hypothesis}" is a case of'
        ),
    ),
    harness_prompt="Premise: {{ utterance }}\nHypothesis: {{ hypothesis }}\nRelation:",
    partial_input="hypothesis",
    articles_matter=True,  # Presuppositions turn on them.
)
