"""Items as the text that a model is given."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from curation.errors import CurateError, listing
from curation.labels import lettered_options
from curation.schema import TEXT_COLUMNS

_AUXILIARY = (
    "am|is|are|was|were|do|does|did|have|has|had|can|could|will|would|shall|should|may|might|must"
)
_SUBJECT = (
    r"(?:the|your|my|our|his|her|their|a|an) (?:(?:new|old|current|last|next|first|other) )?\w+|\w+"
)
_QUESTION = re.compile(rf"(?:.*[.,;] )?({_AUXILIARY})(?:n['’]t)? ({_SUBJECT})\b(.*)", re.IGNORECASE)
_OTHER_SIDE = {"you": "me", "your": "my", "yours": "mine", "yourself": "myself", "me": "you"}
_OTHER_SIDE |= {"my": "your", "i": "you"}


def statement(question: str) -> str:
    """What a yes would assert, in the answerer's words: "Do you swim?" gives "I swim."

    It is rough, and for English. Any other question only loses its question mark.
    """
    question = question.rstrip("?!. ")
    if not (parts := _QUESTION.fullmatch(question)):
        return f"{question}."
    verb, subject, rest = parts[1].lower(), parts[2], parts[3]

    def turned(text: str) -> str:
        return re.sub(r"\w+", lambda word: _OTHER_SIDE.get(word[0].lower(), word[0]), text)

    if subject.lower() == "you":
        subject, verb = "I", {"are": "am", "were": "was"}.get(verb, verb)
    else:
        subject, verb = turned(subject), "are" if verb == "am" else verb
    said = f"{subject}{'' if verb == 'do' else f' {verb}'}{turned(rest)}."
    return said[0].upper() + said[1:]


_PLACE = re.compile(rf"\{{({'|'.join(TEXT_COLUMNS)})\}}")
_FINISH = "Finish the following text:"
_EXAMPLES = "The following are examples of the task:"


@dataclass(frozen=True)
class Template:
    name: str
    group: str
    instruction: str
    text: str
    """With `{utterance}` and the like. The answer follows it after a space."""
    before_examples: str = _EXAMPLES

    def filled(self, item: Mapping[str, Any], lettered: bool) -> str:
        """One pass, so that braces in an item's text stay text."""
        parts = {**item, "options": lettered_options(item["options"])}
        above = [
            parts[name]
            for name, wanted in (("context", True), ("options", lettered))
            if wanted and parts[name] and f"{{{name}}}" not in self.text
        ]
        return "\n".join([*above, _PLACE.sub(lambda found: parts[found[1]] or "", self.text)])

    def prompt(
        self,
        item: Mapping[str, Any],
        examples: Sequence[tuple[Mapping[str, Any], str]] = (),
        request: str = "",
        lettered: bool = False,
    ) -> str:
        """`examples` come with their answers, and `request` is added to the instruction."""
        shown = [f"{self.filled(example, lettered)} {answer}" for example, answer in examples]
        instruction = f"{self.instruction} {request}".strip()
        parts = [
            self.before_examples if shown else "",
            *shown,
            instruction,
            self.filled(item, lettered),
        ]
        return "\n\n".join(filter(None, parts))


def _structured(name: str, word: str, instruction: str, before_examples: str) -> Template:
    text = f"question: {{question}}\nresponse: {{utterance}}\n{word}:"
    return Template(name, "structured", instruction, text, before_examples)


def _natural(name: str, asker: str, answerer: str) -> Template:
    text = f'{asker} asked "{{question}}" and {answerer} responded "{{utterance}}", which means'
    return Template(name, "natural", _FINISH, text)


_INTENT = "What is the intent of the following response, yes or no?"
TEMPLATES = {
    # The six of Ruis et al. (2023), word for word, so that scores can be set beside published ones.
    "polar": (
        _structured(
            "0",
            "implicature",
            "Does the following response to the question imply yes or no?",
            "Each following response to the question implies yes or no:",
        ),
        _natural("1", "Esther", "Juan"),
        _structured(
            "2",
            "meaning",
            "Is the implied meaning of the following response yes or no:",
            "Is the implied meaning of the following responses yes or no:",
        ),
        _structured("3", "intent", _INTENT, _INTENT),
        _natural("4", "Karen", "William"),
        _natural("5", "Bob", "Alice"),
    ),
    "nli": (
        Template(
            "0",
            "structured",
            "How does the hypothesis relate to the premise?",
            "premise: {utterance}\nhypothesis: {hypothesis}\nrelation:",
        ),
        Template(
            "1", "natural", _FINISH, 'Given "{utterance}", the claim "{hypothesis}" is a case of'
        ),
    ),
    "choice": (
        Template(
            "0",
            "structured",
            "What does the last answer mean?",
            "Q: {question}\nA: {utterance}\nmeaning:",
        ),
        Template(
            "1", "natural", _FINISH, 'Asked "{question}", they said "{utterance}", which means'
        ),
    ),
}


def modified(template: Template) -> Template:
    """Korde and Resnik's wording, which asks the natural templates for a yes or a no."""
    if template.instruction != _FINISH:
        return template
    instruction = "Finish the following text with yes or no:"
    return replace(template, name=f"{template.name}m", instruction=instruction)


def own_template(name: str, text: str) -> Template:
    """The paragraphs before the first placeholder's are the instruction."""
    text = text.replace("\r\n", "\n").strip()
    if strange := sorted(set(re.findall(r"\{(\w+)\}", text)) - set(TEXT_COLUMNS)):
        raise CurateError(
            f"{name} has the placeholder {listing(strange)}. Use {listing(TEXT_COLUMNS)}."
        )
    if "{utterance}" not in text or not (first := _PLACE.search(text)):
        raise CurateError(f"{name} has no {{utterance}}. Put it where the answer or premise goes.")
    instruction = text[: first.start()].rpartition("\n\n")[0]
    return Template(name, "own", instruction, text[len(instruction) :].lstrip("\n"))
