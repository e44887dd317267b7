"""A lone utterance, with or without a context."""

from curation.core.tasks.prompts import FINISH, Template
from curation.core.tasks.scheme import Label, Scheme
from curation.core.tasks.task import Task

TASK = Task(
    name="utterance",
    fields={"context": "Situation", "utterance": "Someone says"},
    counterpart="context",
    scheme=Scheme(
        (
            Label("literal", "Literally", 'It means what it says. "The bus was an hour late."'),
            Label(
                "nonliteral",
                "Not literally",
                'It means something else, or more. "The bus took its own sweet time."',
                ("non literal",),
            ),
        )
    ),
    question="How is the utterance meant?",
    advice="Choose how a listener in that situation would take it.",
    direct_example='The speaker spells the meaning out. "I am being ironic: I hated it."',
    templates=(
        Template(
            "0", "structured", "How is the utterance meant?", "utterance: {utterance}\nlabel:"
        ),
        Template("1", "natural", FINISH, 'Someone said "{utterance}", which is best described as'),
    ),
    harness_prompt="Utterance: {{ utterance }}\nLabel:",
    partial_input="utterance",
)
