"""Items as the text that a model is given."""

import re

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
